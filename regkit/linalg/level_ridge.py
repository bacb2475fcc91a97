"""Ridge and least squares on a `LevelGram`: solve (BᵀB + λP)·v = z, for a diagonal penalty P.

`Elimination` is the whole method. `Tridiagonal` is quicker for many λ where no one category has
most of the terms. Both square B's condition number, so each says when it cannot be trusted.
"""

import numpy as np

from regkit.linalg.design import NO_DEPENDENCE, RANK_TOLERANCE, WELL_CONDITIONED
from regkit.linalg.levels import LevelGram
from regkit.support.arrays import Array
from regkit.support.lazy import lazy

# Of a Gram matrix whose diagonal is 1. It leaves a relative error of 1e-9 at worst.
LARGEST_INVERSE = 1e7
# The choice of method must not depend on the other trials, so it is made for this many λ.
USUAL_LAMS = 10


class Elimination:
    """For one λ. The first block D is diagonal, so only its Schur complement is factored.

        [D  C] [v₁]   [z₁]        (A − CᵀD⁻¹C)·v₂ = z₂ − CᵀD⁻¹z₁
        [Cᵀ A] [v₂] = [z₂]        v₁ = D⁻¹(z₁ − C·v₂)

    Each column u of `constraints` (terms, any) demands uᵀv = 0. Its Lagrange multiplier joins v₂.
    """

    def __init__(self, gram: LevelGram, ridge: Array, constraints: Array | None = None) -> None:
        """`ridge` is the diagonal of λP."""
        self.gram, self.ridge = gram, ridge
        self.diagonal = gram.counts + ridge[gram.first]
        cross, corner = gram.cross, gram.corner + np.diag(ridge[gram.rest])
        self.lengths = np.sqrt(corner.diagonal())
        self.n_constraints = count = 0 if constraints is None else constraints.shape[1]
        if constraints is not None:
            border = constraints[gram.rest]
            cross = np.hstack([cross, constraints[gram.first]])
            corner = np.block([[corner, border], [border.T, np.zeros((count, count))]])
            self.lengths = np.append(self.lengths, np.ones(count))
        self.mixtures = cross / self.diagonal[:, None]  # D⁻¹C
        # Scaled by A's diagonal and not its own, so that what cancelled shows as ill conditioning.
        self.complement = (corner - cross.T @ self.mixtures) / np.outer(self.lengths, self.lengths)

    @lazy
    def _lu(self) -> tuple[Array, Array, int]:
        from scipy.linalg.lapack import dgetrf

        factors: tuple[Array, Array, int] = dgetrf(self.complement.T)
        return factors

    @property
    def is_accurate(self) -> bool:
        from scipy.linalg.lapack import dgecon

        lu, _, is_singular = self._lu
        return not is_singular and bool(dgecon(lu, 1.0)[0] * LARGEST_INVERSE > 1)

    def solve(self, z: Array) -> Array:
        """v, like z (terms, columns). A constant term gets 0."""
        first, rest = self.gram.first, self.gram.rest
        reduced = -self.mixtures.T @ z[first]
        reduced[: len(rest)] += z[rest]
        second = self._solve_complement(reduced)
        v = np.zeros_like(z)
        v[first] = z[first] / self.diagonal[:, None] - self.mixtures @ second
        v[rest] = second[: len(rest)]
        return v

    def inverse_diagonal(self) -> Array:
        """Of BᵀB + λP, (terms,)."""
        gram, inverse = self.gram, self._solve_complement(np.eye(len(self.lengths)))
        found = np.zeros(len(self.ridge))
        found[gram.first] = 1 / self.diagonal + np.sum(self.mixtures @ inverse * self.mixtures, 1)
        found[gram.rest] = inverse.diagonal()[: len(gram.rest)]
        return found

    def errors_per_sigma(self) -> Array:
        """At λ = 0, the plain coefficients' standard errors for σ = 1; NaN if not unique."""
        gram, variances = self.gram, self.inverse_diagonal()
        if self.n_constraints:
            return np.full(len(variances), np.nan)
        variances[0] = gram.at_zero @ self.solve(gram.at_zero[:, None])[:, 0]
        return np.asarray(np.sqrt(variances) / np.append(1, gram.basis.unit))

    def dof(self) -> float:
        """The trace of the hat matrix: the rank, less that of (BᵀB + λP)⁻¹·λP."""
        rank = np.count_nonzero(self.gram.varies) - self.n_constraints
        return float(rank - (self.ridge @ self.inverse_diagonal() if self.ridge.any() else 0))

    def _solve_complement(self, right: Array) -> Array:
        from scipy.linalg.lapack import dgetrs

        lengths = self.lengths[:, None]
        return np.asarray(dgetrs(*self._lu[:2], right / lengths)[0] / lengths)


class Tridiagonal:
    """ΦᵀΦ = Q·T·Qᵀ for the centred, scaled terms Φ, so that each λ solves only with T + λI.

    This is the first third of the work of finding the eigenvectors.
    """

    def __init__(self, gram: LevelGram, spreads: Array) -> None:
        from scipy.linalg.lapack import dsytrd, dsytrd_lwork

        self.terms = np.concatenate([gram.first, gram.rest[1:]])
        self.spreads, self.total = spreads[self.terms, None], gram.total
        self.means = gram.sums[self.terms] / gram.total
        cross = gram.cross[:, 1:]
        matrix = np.block([[np.diag(gram.counts), cross], [cross.T, gram.corner[1:, 1:]]])
        largest_uncentred = np.max(matrix.diagonal() / self.spreads[:, 0] ** 2)
        matrix -= np.outer(self.means, gram.sums[self.terms])
        matrix /= self.spreads
        matrix /= self.spreads.T
        work = int(dsytrd_lwork(len(matrix), lower=True)[0])
        packed, self.diagonal, self.off_diagonal, self.tau, _ = dsytrd(
            matrix.T, lower=True, lwork=work, overwrite_a=True
        )
        # LAPACK holds Q as Householder reflectors, with their factors in `tau`.
        self.reflectors = np.asfortranarray(packed[1:, :-1])
        # What the rounding errors are a share of. Gershgorin's bound stands in for ‖T‖.
        self.size = max(self.diagonal.max() + 2 * abs(self.off_diagonal).max(), largest_uncentred)

    @lazy
    def squares(self) -> Array:
        """Of Φ's singular values, rising."""
        from scipy.linalg import eigvalsh_tridiagonal

        return np.asarray(
            eigvalsh_tridiagonal(self.diagonal, self.off_diagonal, lapack_driver="sterf")
        )

    def is_accurate(self, lam: float) -> bool:
        least = self.size / WELL_CONDITIONED
        return bool(lam > least or lam + self.squares[0] > least)

    def solve(self, z: Array, lams: Array) -> Array:
        """v (terms, lams, columns), from z (terms, columns)."""
        from scipy.linalg.lapack import dptsv

        rotated = self._rotate((z[self.terms] - np.outer(self.means, z[0])) / self.spreads, "T")
        solved = np.hstack(
            [dptsv(self.diagonal + lam, self.off_diagonal, rotated)[2] for lam in lams]
        )
        v = np.zeros((len(z), len(lams), z.shape[1]))
        v[self.terms] = (self._rotate(solved, "N") / self.spreads).reshape(-1, *v.shape[1:])
        v[0] = z[0] / self.total - np.tensordot(self.means, v[self.terms], 1)
        return v

    def dof(self, lam: float) -> float:
        return float(1 + np.sum(self.squares / (self.squares + lam)))

    def _rotate(self, columns: Array, transpose: str) -> Array:
        """By Q, or by Qᵀ. It leaves the first row as it is."""
        from scipy.linalg.lapack import dormqr

        rest = dormqr("L", transpose, self.reflectors, self.tau, columns[1:], columns.shape[1])[0]
        return np.vstack([columns[:1], rest])


class LevelRidge:
    """One scaling of a `LevelGram`. Each λ is solved by a method that depends on it alone."""

    def __init__(self, gram: LevelGram, spreads: Array) -> None:
        self.gram, self.spreads = gram, spreads
        self.penalty = spreads**2
        self.penalty[[0, *gram.basis.terms.controls]] = 0

    def solve(self, z: Array, lams: Array) -> Array:
        """v (terms, lams, columns), with NaN where it would be inaccurate."""
        v = np.full((len(z), len(lams), z.shape[1]), np.nan)
        at_once = np.array([self._suits_tridiagonal(lam) for lam in lams])
        if at_once.any():
            v[:, at_once] = self.tridiagonal.solve(z, lams[at_once])
        for index in np.flatnonzero(~at_once):
            if elimination := self.elimination(lams[index]):
                v[:, index] = elimination.solve(z)
        return v

    def dof(self, lam: float) -> float:
        if self._suits_tridiagonal(lam):
            return self.tridiagonal.dof(lam)
        elimination = self.elimination(lam)
        return elimination.dof() if elimination else np.nan

    def elimination(self, lam: float) -> Elimination | None:
        """None if it would be inaccurate."""
        found = Elimination(self.gram, lam * self.penalty)
        if found.is_accurate:
            return found
        if self.constraints is None:
            return None
        found = Elimination(self.gram, lam * self.penalty, self.constraints)
        return found if found.is_accurate else None

    @lazy
    def tridiagonal(self) -> Tridiagonal:
        return Tridiagonal(self.gram, self.spreads)

    @lazy
    def constraints(self) -> Array | None:
        """A basis of P·N, where B·N = 0. None unless the terms are exactly dependent.

        They are where one category lies within another, or where a fold lacks a first level.
        Adding N's columns to v changes no fitted value, so the best v has the smallest penalty
        along them: NᵀP·v = 0, at any λ. Demanding that leaves a well-conditioned problem.
        """
        gram, lengths = self.gram, self.gram.lengths[:, None]
        if self.has_controls:
            return None
        plain = Elimination(gram, np.zeros_like(self.penalty))
        values, vectors = np.linalg.eigh(plain.complement)
        null = np.zeros((len(lengths), np.count_nonzero(values * LARGEST_INVERSE < 1)))
        null[gram.rest] = vectors[:, : null.shape[1]] / lengths[gram.rest]
        null[gram.first] = -plain.mixtures @ null[gram.rest]
        if not null.size or gram.norms(null).max() > RANK_TOLERANCE:
            return None
        null[abs(null * lengths) < NO_DEPENDENCE] = 0
        basis, sizes, _ = np.linalg.svd(self.penalty[:, None] * null / lengths, full_matrices=False)
        return basis * lengths if sizes[-1] * WELL_CONDITIONED > sizes[0] else None

    def extreme_squares(self) -> tuple[float, float] | None:
        """Of Φ's singular values: the largest, and the smallest within its rank. None if unsure."""
        if self.has_controls or np.count_nonzero(self.gram.varies) < 3:
            return None
        if not (least_squares := self.elimination(0.0)):
            return None
        squares = self.tridiagonal.squares
        return float(squares[-1]), float(squares[least_squares.n_constraints])

    @property
    def has_controls(self) -> bool:
        return bool(self.gram.kinds.unpenalized)

    def _suits_tridiagonal(self, lam: float) -> bool:
        # The first terms may all be constant, and T needs two rows.
        first, rest = len(self.gram.first), len(self.gram.rest)
        if not lam or self.has_controls or first + rest < 3:
            return False
        one_by_one = USUAL_LAMS * elimination_seconds(first, rest)
        return tridiagonal_seconds(first, rest) < one_by_one and self.tridiagonal.is_accurate(lam)


def elimination_seconds(first: int, rest: int) -> float:
    """Roughly, for each λ, with so many terms in each block."""
    return 1e-4 + 2e-11 * (3 * first + rest) * rest**2


def tridiagonal_seconds(first: int, rest: int) -> float:
    """Roughly, for all λ together."""
    return 1e-3 + 5e-11 * (first + rest) ** 3
