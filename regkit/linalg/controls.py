"""Controls, the terms that `unpenalized` keeps out of the penalty, and a design without them.

Whatever the penalised weights w are, the controls' best weights are a least-squares fit to the
residuals. So w minimises the same objective on the part of the rows that the controls cannot
explain, and the controls' weights follow from w (Frisch, Waugh and Lovell). A free intercept is
the simplest case, and `Design` has already taken it out.
"""

import numpy as np

from regkit.linalg.design import RANK_TOLERANCE, WELL_CONDITIONED, Design
from regkit.linalg.polynomial import dense
from regkit.support.arrays import Array, column_norms, or_one
from regkit.support.lazy import lazy


def partial_out(design: Design) -> Design:
    """The design for a fit under a penalty. Without controls, that is the design itself."""
    return PartialledDesign(design) if len(design.controls) else design


class PartialledDesign(Design):
    """`a` and `z` are what the controls leave unexplained of the penalised terms and the targets.

    Where the controls are collinear, theirs are the smallest weights that fit.
    """

    def __init__(self, design: Design) -> None:
        super().__init__(design.scaling, design.degree, design.seed)

        # 1. The controls as polynomials, (terms, controls). Their centred terms span the same
        #    functions and are better conditioned, but differ by constants, which must be free.
        if self.scaling.intercept == "penalised":
            polynomials = dense(self.scaling.shift[: self.n_terms, self.controls])
        else:
            polynomials = np.zeros((self.n_terms, len(self.controls)))
            polynomials[self.controls, np.arange(len(self.controls))] = 1
        r = self.factor.matrix[: self.n_factor_rows, : self.n_terms]
        polynomials = polynomials / or_one(column_norms(r @ polynomials))

        # 2. An SVD splits the factor's rows into what the controls can explain, and the rest.
        u, s, vt = np.linalg.svd(r[self.factor_rows] @ polynomials)
        rank = np.count_nonzero(s > RANK_TOLERANCE)
        self._explained, self._unexplained = u[:, :rank].T, u[:, rank:].T

        # 3. The mixture of controls that fits each explained direction, (controls, rank), and the
        #    mixtures that are 0 on every row. Adding those can make the weights smaller.
        fitting, redundant = vt[:rank].T / s[:rank], vt[rank:].T
        self._control_weights = self.to_weights(self.controls)
        weights = self._control_weights @ polynomials
        least_norm = redundant @ np.linalg.pinv(weights @ redundant)
        self._fitting_polynomials = polynomials @ fitting
        self._redundant_polynomials = polynomials @ least_norm
        self._fitting_weights = weights @ (fitting - least_norm @ weights @ fitting)
        self._fitting_weights[self.multiplier[self.controls] == 0] = 0

        # 4. A term that the controls explain wholly is left out like a constant one. They can do
        #    its work for nothing, so its weight is 0.
        columns = np.flatnonzero(self.penalised & (self.multiplier != 0))
        terms = self.scaling.matrix[self.factor_rows, columns]
        rest = self._unexplained @ terms
        adds_something = column_norms(rest) > RANK_TOLERANCE * column_norms(terms)
        self.columns, self.unknowns = columns[adds_something], np.flatnonzero(self.penalised)
        self._explained_a = self._explained @ terms[:, adds_something]
        self._explained_z = self._explained @ self.z
        self.a, self.z = rest[:, adds_something], self._unexplained @ self.z

    @property
    def free_dof(self) -> int:
        return super().free_dof + len(self._explained)

    def as_rows_of_a(self, x: Array) -> tuple[Array, Array]:
        (rows, leverage), terms = super().as_rows_of_a(x), self.basis.expand(x)
        if self.has_free_intercept:
            terms -= self.factor.matrix[0, : self.n_terms] / self.factor.matrix[0, 0]
        explained = terms @ self._fitting_polynomials
        return rows - explained @ self._explained_a, leverage + column_norms(explained.T) ** 2

    @lazy
    def balanced(self) -> tuple[Array, Array]:
        terms, lengths = self._balanced_terms()
        return self._unexplained @ terms, lengths

    def can_refine_ridge(self, lam: float) -> bool:
        """No penalty tames the controls' raw powers, so they must be well conditioned as it is."""
        lengths = column_norms(self.scaling.matrix[self.factor_rows, self.controls])
        condition = np.linalg.norm(lengths[:, None] * self._fitting_weights)
        has_only_controls = not len(self.columns)
        return bool(condition < WELL_CONDITIONED) and (
            has_only_controls or super().can_refine_ridge(lam)
        )

    def ridge_step(self, gradient: Array, lam: float) -> Array:
        """By block elimination, in which aᵀa + λI is the Schur complement of the controls."""
        explained = self._fitting_weights.T @ gradient[self.controls]
        reduced = gradient.copy()
        reduced[self.columns] -= self._explained_a.T @ explained
        step = super().ridge_step(reduced, lam)
        left = explained - self._explained_a @ step[self.columns]
        step[self.controls] = self._fitting_weights @ left
        return step

    def complete(self, w: Array) -> Array:
        weights = super().complete(w)
        residuals = self._explained_z[:, None] - np.tensordot(self._explained_a, w, 1)
        weights[self.controls] = np.tensordot(self._fitting_weights, residuals, 1)
        return self.set_intercept(weights, self.scaling.matrix)

    def fit_free_terms(self, polynomial: Array) -> Array:
        explained_r = self._explained @ self.factor.matrix[self.factor_rows, : self.n_terms]
        residuals = self._explained_z[:, None] - np.tensordot(explained_r, polynomial, 1)
        polynomial += np.tensordot(self._fitting_polynomials, residuals, 1)
        weights = np.tensordot(self._control_weights, polynomial, 1)
        polynomial -= np.tensordot(self._redundant_polynomials, weights, 1)
        return super().fit_free_terms(polynomial)
