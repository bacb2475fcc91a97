"""What a solver is given: one fit's scaled terms at one degree, reduced to a factor."""

from typing import Any

import numpy as np

from regkit.linalg.basis import Basis
from regkit.linalg.polynomial import dense
from regkit.linalg.scaling import Scaling
from regkit.support.arrays import Array, column_norms, or_one
from regkit.support.lazy import lazy

# Among columns of length 1, rounding alone leaves singular values of up to about 1e-14.
RANK_TOLERANCE = 1e-12
# A smaller dependence of one column on another is rounding, which the penalty would magnify.
NO_DEPENDENCE = 1e-11
# A condition number that leaves ten of float64's sixteen digits.
WELL_CONDITIONED = 1e6
# With fewer columns, the SVD itself is as quick as the eigenvectors of aᵀa.
EIGH_PAYS_FROM = 12


class Design:
    """The fit as a small problem: minimise ½‖a·w − z‖² plus a penalty on every entry of w.

    **`a` is a factor of the rows, not the rows.** For the scaled terms Φ and the targets y,
    centred and weighted, aᵀa = ΦᵀΦ and aᵀz = Φᵀy. So ‖a·w − z‖² is the sum of squared errors but
    for a constant, while a single row of `a` means nothing. Any other loss needs a `RowSolver`.

    `a` leaves out a free intercept, which follows from w, and constant terms, whose weight is 0.
    Under a penalty it leaves out the `unpenalized` terms too; see `controls.PartialledDesign`.
    `complete` puts them all back.

    A fitted function is written in three ways, each (terms, trials, targets), intercept first:

    - `weights`, of the scaled terms Φ, which the penalty sees;
    - `polynomial`, in the centred `basis`, which loses no digits and so scores and predicts;
    - `coefficients`, of plain powers in the data's own units, which people read.

    Attributes
    ----------
    a
        (factor rows, columns), with at most as many rows as there are terms.
    z
        (factor rows, targets)
    columns
        The terms that the columns of `a` stand for, as a slice or as indices.
    unknowns
        The same with the constant terms included: the terms that `balanced` stands for.
    seed
        The sweep's seed, for anything random.
    """

    def __init__(self, scaling: Scaling, degree: int, seed: int) -> None:
        self.scaling, self.degree, self.seed = scaling, degree, seed
        self.rows, self.factor = scaling.rows, scaling.factor
        self.n_terms = self.factor.basis.terms.counts[degree]
        self.multiplier = scaling.multiplier[: self.n_terms]
        # Of a triangular factor, a lower degree needs only the leading block.
        self.n_factor_rows = self.n_terms if self.factor.triangular else len(scaling.matrix)

        # Only the factor's first row involves the intercept. A free one fits that row exactly,
        # whatever the other weights are, so the solver needs neither the row nor the term.
        self.has_free_intercept = scaling.intercept == "free"
        skipped = 1 if self.has_free_intercept else 0
        self.factor_rows = slice(skipped, self.n_factor_rows)
        self.unknowns: Any = slice(0 if scaling.intercept == "penalised" else 1, self.n_terms)
        in_use = self.multiplier[skipped:]
        self.columns: Any = slice(skipped, self.n_terms)  # unlike indices, a slice copies nothing
        if not in_use.all():
            self.columns = skipped + np.flatnonzero(in_use)
        self.a = scaling.matrix[self.factor_rows, self.columns]
        self.z = self.factor.z[self.factor_rows]

    @lazy
    def basis(self) -> Basis:
        """The centred basis, which the factor is in."""
        return self.factor.basis.upto(self.degree)

    @lazy
    def raw(self) -> Basis:
        """The penalty's basis: the powers that Φ is a scaling of."""
        return self.scaling.raw.upto(self.degree)

    @property
    def controls(self) -> Array:
        """The terms that `unpenalized` keeps out of the penalty."""
        return self.basis.terms.controls

    @lazy
    def penalised(self) -> Array:
        """For each term, whether a penalty reaches it."""
        penalised = np.ones(self.n_terms, dtype=bool)
        penalised[0] = self.scaling.intercept == "penalised"
        penalised[self.controls] = False
        return penalised

    def penalised_part(self, weights: Array) -> Array:
        """The weights that a penalty reaches. A view, where that is possible."""
        return weights[self.penalised if len(self.controls) else self.unknowns]

    @property
    def free_dof(self) -> int:
        """The degrees of freedom of what is fitted outside `a`."""
        return int(self.has_free_intercept)

    def terms(self, x: Array) -> Array:
        """Φ for these rows, (rows, terms), with the intercept's column first."""
        values = self.raw.expand(x)
        values -= self.scaling.offset[: self.n_terms]
        values *= self.multiplier
        return values

    def as_rows_of_a(self, x: Array) -> tuple[Array, Array]:
        """These rows of the matrix that `a` is a factor of, and their leverages outside it.

        Both are for a weight of 1.
        """
        terms = self.terms(x)
        if self.has_free_intercept:
            terms -= self.scaling.matrix[0, : self.n_terms] / self.scaling.matrix[0, 0]
        leverage = np.full(len(x), self.has_free_intercept / self.factor.total_weight)
        return np.ascontiguousarray(terms[:, self.columns]), leverage

    # Decompositions

    @lazy
    def svd(self) -> tuple[Array, Array, Array]:
        """a = U·diag(s)·Vᵀ, up to its rank: U (rows, rank), falling s, and Vᵀ (rank, columns)."""
        n_rows, n_columns = self.a.shape
        if EIGH_PAYS_FROM <= n_columns <= n_rows:
            squares, v = np.linalg.eigh(self.a.T @ self.a)
            if squares[0] * WELL_CONDITIONED > squares[-1]:  # squaring lost nothing that matters
                s, v = np.sqrt(squares[::-1]), np.ascontiguousarray(v[:, ::-1])
                return self.a @ v / s, s, v.T
        if n_columns > 2 * n_rows:
            # LAPACK is much faster on the tall side.
            v, s, ut = np.linalg.svd(self.a.T, full_matrices=False)
            u, vt = ut.T, v.T
        else:
            u, s, vt = np.linalg.svd(self.a, full_matrices=False)
        if not len(s) or s[-1] * WELL_CONDITIONED > s[0]:
            return u, s, vt
        return u[:, : self.rank], s[: self.rank], vt[: self.rank]

    @lazy
    def balanced(self) -> tuple[Array, Array]:
        """`a`'s counterpart in the centred basis, and the lengths that its columns were divided by.

        The lengths include the intercept's row, so a constant term becomes ε and not 1.
        """
        return self._balanced_terms()

    def _balanced_terms(self) -> tuple[Array, Array]:
        r = self.factor.matrix[: self.n_factor_rows, : self.n_terms]
        lengths = or_one(column_norms(r))[self.unknowns]
        return r[self.factor_rows, self.unknowns] / lengths, lengths

    @lazy
    def rank(self) -> int:
        """Decided in the centred basis: raw powers look dependent long before they are."""
        values = np.linalg.svd(self.balanced[0], compute_uv=False)
        return int(np.count_nonzero(values > RANK_TOLERANCE))

    @lazy
    def has_unique_solution(self) -> bool:
        """Whether the rows alone settle every weight."""
        if len(self.svd[1]) < self.a.shape[1]:
            return False
        # A term can be constant as a raw power and not as a centred one, or the other way.
        varies_when_centred = self.balanced[0].any(axis=0)
        return bool(np.array_equal(varies_when_centred, self.multiplier[self.unknowns] != 0))

    @lazy
    def whitener(self) -> Array:
        """M (terms, dof) such that B·M is orthonormal, for the terms B of the centred basis.

        So MMᵀ inverts BᵀB, and the leverage of a row b is ‖Mᵀb‖².
        """
        balanced, lengths = self.balanced
        _, s, vt = np.linalg.svd(balanced, full_matrices=False)
        rank = len(self.svd[1])
        whitener = np.zeros((self.n_terms, self.free_dof + rank))
        whitener[self.unknowns, self.free_dof :] = vt[:rank].T / s[:rank] / lengths[:, None]
        if self.has_free_intercept:
            # Centre the other columns, and make the first one the constant of length 1.
            first_row = self.factor.matrix[0, : self.n_terms]
            whitener[0] = -(first_row @ whitener) / first_row[0]
            whitener[0, 0] = 1 / first_row[0]
        return whitener

    # Newton steps for ridge

    def can_refine_ridge(self, lam: float) -> bool:
        """Whether `ridge_step` is accurate enough to improve on the weights that it corrects."""
        n_rows, n_columns = self.a.shape
        return bool(0 < n_columns <= n_rows and self.svd[1][0] < WELL_CONDITIONED * np.sqrt(lam))

    def ridge_step(self, gradient: Array, lam: float) -> Array:
        """(aᵀa + λI)⁻¹·gradient, both (terms, targets). A free intercept's entry is left at 0."""
        _, s, vt = self.svd
        step = np.zeros_like(gradient)
        step[self.columns] = vt.T @ (vt @ gradient[self.columns] / (s[:, None] ** 2 + lam))
        return step

    # From a solver's w to the three ways of writing a function

    def complete(self, w: Array) -> Array:
        """All the `weights`, from w (columns of `a`, trials, targets)."""
        weights = np.zeros((self.n_terms, *w.shape[1:]))
        weights[self.columns] = w
        return self.set_intercept(weights, self.scaling.matrix)

    def polynomial(self, weights: Array) -> Array:
        """The same functions in the centred basis."""
        flat = self.unscaled(weights).reshape(self.n_terms, -1)
        polynomial: Array = self.scaling.shift[: self.n_terms, : self.n_terms] @ flat
        return polynomial.reshape(weights.shape)

    def coefficients(self, weights: Array) -> Array:
        """The same functions in plain powers of the data's own units."""
        flat = self.unscaled(weights).reshape(self.n_terms, -1)
        return self.raw.plain(flat).reshape(weights.shape)

    def unscaled(self, weights: Array) -> Array:
        """The same functions in the `raw` basis."""
        coefficients = weights * self.multiplier[:, None, None]
        flat = coefficients.reshape(self.n_terms, -1)
        flat[0] -= self.scaling.offset[: self.n_terms] @ flat
        return flat.reshape(weights.shape)

    def to_weights(self, terms: Any) -> Array:
        """These rows of L, (terms given, all terms), where weights = L·polynomial.

        A constant term has no scale of its own and borrows one. Any will do: such a term cannot
        improve the fit, so a penalty of any strength keeps its weight at 0.
        """
        unshift = self.basis.terms.shift((self.raw.anchor - self.basis.anchor) / self.basis.unit)
        in_use = self.multiplier[int(self.has_free_intercept) :]
        borrowed = min(in_use[in_use != 0], default=1.0)
        multiplier = np.where(self.multiplier == 0, borrowed, self.multiplier)
        matrix: Array = dense(unshift[terms]) / multiplier[terms, None]
        return matrix

    def fit_free_terms(self, polynomial: Array) -> Array:
        """Refit what `a` leaves out, in place, in the basis that loses no digits."""
        return self.set_intercept(polynomial, self.factor.matrix)

    def set_intercept(self, values: Array, matrix: Array) -> Array:
        """Set a free intercept, in place, so that the first row of `matrix`·values is that of z.

        `matrix` is the factor of the terms that `values` multiply.
        """
        if self.has_free_intercept:
            flat = values.reshape(self.n_terms, -1)
            explained = (matrix[0, 1 : self.n_terms] @ flat[1:]).reshape(values.shape[1:])
            values[0] = (self.factor.z[0] - explained) / matrix[0, 0]
        return values
