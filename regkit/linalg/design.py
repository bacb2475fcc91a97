"""What a solver is given: one fit's scaled terms at one degree."""

from typing import Any

import numpy as np

from regkit.linalg.basis import Basis
from regkit.linalg.scaling import Scaling
from regkit.support.arrays import Array, column_norms, or_one
from regkit.support.lazy import lazy

RANK_TOLERANCE = 1e-12
WELL_CONDITIONED = 1e6
EIGH_PAYS_FROM = 12  # columns


class Design:
    """Minimising ‖a·w − z‖² plus a penalty on w is the whole fit.

    `a` and `z` have at most as many rows as there are terms. They leave out a free intercept,
    which follows from w, and terms that are constant, whose weight is 0. Arrays named
    `weights` or `polynomial` have every term, the intercept first: (terms, trials, targets).
    """

    def __init__(self, scaling: Scaling, degree: int, seed: int) -> None:
        self.scaling, self.degree, self.seed = scaling, degree, seed
        self.rows, self.factor = scaling.rows, scaling.factor
        self.count = count = self.factor.basis.terms.counts[degree]
        self.height = count if self.factor.triangular else len(scaling.matrix)
        self.free = scaling.intercept == "free"
        self.first = first = int(self.free)  # the first row and term beyond a free intercept
        self.gain = scaling.gain[:count]
        live = self.gain[first:]
        self.columns: Any = slice(first, count) if live.all() else first + np.flatnonzero(live)
        self.a = scaling.matrix[first : self.height, self.columns]
        self.z = self.factor.z[first : self.height]

    @lazy
    def basis(self) -> Basis:
        return self.factor.basis.upto(self.degree)

    @lazy
    def raw(self) -> Basis:
        return self.scaling.raw.upto(self.degree)

    @lazy
    def svd(self) -> tuple[Array, Array, Array]:
        """U, the singular values and Vᵀ of `a`, up to its rank."""
        if EIGH_PAYS_FROM <= self.a.shape[1] <= len(self.a):
            squares, v = np.linalg.eigh(self.a.T @ self.a)
            if squares[0] * WELL_CONDITIONED > squares[-1]:  # squaring lost nothing that matters
                s, v = np.sqrt(squares[::-1]), np.ascontiguousarray(v[:, ::-1])
                return self.a @ v / s, s, v.T
        if self.a.shape[1] > 2 * len(self.a):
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
        """The factor in the centred basis with columns of like size, and the sizes taken out."""
        r = self.factor.matrix[: self.height, : self.count]
        sizes = or_one(column_norms(r))[self.start :]
        return r[self.first :, self.start :] / sizes, sizes

    @property
    def start(self) -> int:
        """The first term that the penalty reaches."""
        return int(self.scaling.intercept != "penalised")

    @lazy
    def rank(self) -> int:
        """Decided in the centred basis: raw powers look dependent long before they are."""
        values = np.linalg.svd(self.balanced[0], compute_uv=False)
        return int(np.count_nonzero(values > RANK_TOLERANCE))

    @property
    def determined(self) -> bool:
        """Whether the rows alone settle every weight."""
        return len(self.svd[1]) == self.a.shape[1] and self.live_in_both

    @lazy
    def live_in_both(self) -> bool:
        """A term can be constant as a raw power and not as a centred one, or the other way."""
        return bool(np.array_equal(self.balanced[0].any(axis=0), self.gain[self.start :] != 0))

    @lazy
    def whitener(self) -> Array:
        """M with MMᵀ = (BᵀB)⁺, for the terms B of the centred basis."""
        balanced, sizes = self.balanced
        _, s, vt = np.linalg.svd(balanced, full_matrices=False)
        rank = len(self.svd[1])
        whitener = np.zeros((self.count, self.first + rank))
        whitener[self.start :, self.first :] = vt[:rank].T / s[:rank] / sizes[:, None]
        if self.free:
            row = self.factor.matrix[0, : self.count]
            whitener[0] = -(row @ whitener) / row[0]
            whitener[0, 0] = 1 / row[0]
        return whitener

    def terms(self, x: Array) -> Array:
        """Φ for these rows, (rows, terms), with the intercept's column first."""
        values = self.raw.expand(x)
        values -= self.scaling.offset[: self.count]
        values *= self.gain
        return values

    def complete(self, w: Array) -> Array:
        """All the weights, from those of the columns of `a`."""
        weights = np.zeros((self.count, *w.shape[1:]))
        weights[self.columns] = w
        return self._with_intercept(weights, self.scaling.matrix)

    def polynomial(self, weights: Array) -> Array:
        """The same functions in the centred basis, where they are scored and evaluated."""
        flat = self.unscaled(weights).reshape(self.count, -1)
        shift = self.scaling.shift
        polynomial: Array = shift[: self.count, : self.count] @ flat
        return polynomial.reshape(weights.shape)

    def anchored(self, polynomial: Array) -> Array:
        """With a free intercept set from the other terms, in the basis that loses no digits."""
        return self._with_intercept(polynomial, self.factor.matrix)

    def unscaled(self, weights: Array) -> Array:
        """The same functions in the `raw` basis."""
        coefficients = weights * self.gain[:, None, None]
        flat = coefficients.reshape(self.count, -1)
        flat[0] -= self.scaling.offset[: self.count] @ flat
        return flat.reshape(weights.shape)

    def coefficients(self, weights: Array) -> Array:
        """The same functions in plain powers of the data's own units."""
        flat = self.unscaled(weights).reshape(self.count, -1)
        return self.raw.plain(flat).reshape(weights.shape)

    def _with_intercept(self, values: Array, matrix: Array) -> Array:
        if self.free:
            flat = values.reshape(self.count, -1)
            explained = (matrix[0, 1 : self.count] @ flat[1:]).reshape(values.shape[1:])
            values[0] = (self.factor.z[0] - explained) / matrix[0, 0]
        return values
