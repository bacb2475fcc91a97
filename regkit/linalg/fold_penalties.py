"""How the penalty changes when one row is left out and the others are scaled afresh.

Write the fold's function by its weights w on the terms of the fit to all the rows. The fold's own
weights are then Lw, and its penalty is λ‖Lw‖² = λ·wᵀ(I + Δ)w. One row among n moves a mean or a
spread by about 1/n, so Δ is that small. It is diagonal unless `center` shifts what is raised to a
power.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from regkit.linalg.design import Design
from regkit.linalg.rows import block_size
from regkit.linalg.scaling import ScalingRule, is_centred
from regkit.support.arrays import Array
from regkit.support.lazy import lazy

# Of `center=auto`'s ratio. A fold that is so near the limit may be rounded to either side of it.
BORDERLINE = 1e-9


@dataclass(frozen=True, eq=False)
class Changes:
    """Δ for each of some rows.

    Attributes
    ----------
    norm
        (rows,): a bound on ‖Δ‖. It is infinite or NaN where Δ is not known.
    diagonal
        (rows, columns), where that is all of Δ.
    blocks
        Otherwise each row's L, down the diagonal of a sparse matrix.
    """

    norm: Array
    diagonal: Array
    blocks: Any = None

    def times(self, vectors: Array, rows: Array | slice) -> Array:
        """Δ·v for each of these rows and its own v, (rows, columns)."""
        if self.blocks is None:
            return np.asarray(self.diagonal[rows] * vectors)
        padded = np.zeros(self.diagonal.shape)
        padded[rows] = vectors
        product = self.blocks.T @ (self.blocks @ padded.ravel())
        return np.asarray(product.reshape(padded.shape)[rows] - vectors)

    def lengths(self, w: Array) -> Array:
        """Bounds on ‖Δw‖, (rows, targets), for w (columns, targets)."""
        if self.blocks is None:
            return np.asarray(np.sqrt(self._squares @ w**2))
        return np.outer(self.norm, np.linalg.norm(w, axis=0))

    @lazy
    def _squares(self) -> Array:
        return self.diagonal**2


class FoldPenalties:
    """For the folds that each lack one of a design's rows."""

    def __init__(self, design: Design, rule: ScalingRule) -> None:
        self.design, self.rule, self.total = design, rule, design.factor.total_weight
        self.columns = np.arange(design.n_terms)[design.columns]
        basis, (mean, deviation) = design.factor.basis, design.factor.feature_moments()
        self.mean, self.deviation = basis.anchor + basis.unit * mean, basis.unit * deviation
        self.centred = is_centred(self.mean, self.deviation, basis.terms.kinds, rule)
        # Centring a line changes only its intercept.
        self.centres_move = design.degree > 1 and bool(self.centred.any())

    @property
    def are_known(self) -> bool:
        """As a centre moves, so do all the terms' extremes, and a constant term starts to vary."""
        has_constant_terms = len(self.columns) < np.count_nonzero(self.design.penalised)
        return not (self.centres_move and (self.rule.scaling == "minmax" or has_constant_terms))

    def at(self, x: Array, weights: Array) -> Changes:
        """For the folds without each of these rows."""
        share = (weights / (self.total - weights))[:, None]  # of the fold's own weight
        if self.centres_move:
            changes = self._about_new_centres(x, share)
        else:
            terms = self.design.terms(x)[:, self.design.columns]
            diagonal = np.zeros_like(terms)
            if self.rule.scaling == "standard":
                diagonal = self._variances(1.0, terms, share) - 1
            changes = Changes(abs(diagonal).max(axis=1, initial=0), diagonal)
            if self.rule.scaling == "minmax":
                changes.norm[(terms[:, None] == self._lone_extremes).any(axis=(1, 2))] = np.inf
        if self.design.degree > 1:
            changes.norm[self._centres_other_features(x, share)] = np.inf
        return changes

    def _variances(self, overall: Any, own: Array, share: Array) -> Array:
        """Over each fold, from those over all the rows and the missing row's own deviation.

        Without a free intercept they are mean squares, and there is no mean that could move.
        """
        own_share = share if self.design.has_free_intercept else share / (1 + share)
        return np.asarray((1 + share) * (overall - own_share * own**2))

    def _centres_other_features(self, x: Array, share: Array) -> Array:
        """Whether `center=auto` may decide otherwise on the fold than on all the rows."""
        means = self.mean - share * (x - self.mean)
        deviations = np.sqrt(self._variances(self.deviation**2, x - self.mean, share).clip(0))
        kinds = self.design.basis.terms.kinds
        differs = [
            is_centred(means, nudge * deviations, kinds, self.rule) != self.centred
            for nudge in (1 - BORDERLINE, 1 + BORDERLINE)
        ]
        return np.asarray(np.any(differs, axis=(0, 2)))

    @lazy
    def _lone_extremes(self) -> Array:
        """(2, columns): each term's least and greatest value if only one row has it, else NaN."""
        two_lowest = np.full((2, 2, len(self.columns)), np.inf)  # of the terms and their negatives
        for x, _, _ in self.design.rows.blocks(block_size(self.design.n_terms)):
            terms = self.design.terms(x)[:, self.design.columns]
            values = np.concatenate([two_lowest, np.stack([terms, -terms], axis=1)])
            two_lowest = np.partition(values, 1, axis=0)[:2]
        lowest, next_lowest = two_lowest
        return np.asarray(np.where(lowest < next_lowest, lowest, np.nan) * [[1], [-1]])

    def _about_new_centres(self, x: Array, share: Array) -> Changes:
        """For centres that move by d, L is the fold's spreads times `Terms.shift`(d)."""
        from scipy.sparse import csc_array

        design, columns, width = self.design, self.columns, len(self.columns)
        j, k, rest, multiple = self._binomials
        multiplier = design.multiplier
        moves = -share * (x - self.mean) * self.centred / design.raw.unit

        # 1. The spreads of the fold's terms. Each is a sum of a few of the design's own.
        spreads = np.tile(1 / np.where(multiplier == 0, np.inf, multiplier), (len(x), 1))
        if self.rule.scaling == "standard":
            parts = multiple * design.raw.terms.at(-moves.T)[rest].T / multiplier[k]
            starts = np.searchsorted(j, columns)
            overall = np.add.reduceat(parts @ self._covariances * parts, starts, axis=1)
            own = np.add.reduceat(parts * design.terms(x)[:, k], starts, axis=1)
            spreads[:, columns] = np.sqrt(self._variances(overall, own, share))

        # 2. L's entries. What the shift adds to a free term is not penalised.
        j, k, rest, multiple = (part[design.penalised[k]] for part in (j, k, rest, multiple))
        entries = spreads[:, k] * multiple * design.raw.terms.at(moves.T)[rest].T * multiplier[j]
        diagonal = entries[:, j == k]
        distance = abs(diagonal - 1).max(axis=1) + np.linalg.norm(entries[:, j != k], axis=1)

        row = np.arange(len(x))[:, None]
        indices = row * width + np.searchsorted(columns, k)
        starts = np.append(row * len(j) + np.searchsorted(j, columns), entries.size)
        blocks = csc_array((entries.ravel(), indices.ravel(), starts), (len(x) * width,) * 2)
        # `distance` bounds ‖E‖ for E = L − I, and Δ = E + Eᵀ + EᵀE.
        return Changes(2 * distance + distance**2, diagonal, blocks)

    @lazy
    def _binomials(self) -> tuple[Array, ...]:
        """Those of `Terms.binomials` by which the centres' move reaches a penalised term."""
        terms, design = self.design.raw.terms, self.design
        j, k, rest, _ = terms.binomials
        matters = design.penalised[j] & (k > 0) & (design.multiplier[k] != 0)
        matters &= terms.at(self.centred)[rest] != 0
        return tuple(part[matters] for part in terms.binomials)

    @lazy
    def _covariances(self) -> Any:
        """Sparse, (binomials, binomials): of any two scaled terms in the same expansion."""
        from scipy.sparse import csr_array

        j, k, _, _ = self._binomials
        centred = self.design.scaling.matrix[self.design.factor_rows, : self.design.n_terms]
        belongs = csr_array((np.ones(len(j)), (np.arange(len(j)), j)))
        first, second = (belongs @ belongs.T).nonzero()
        covariances = (centred.T @ centred)[k[first], k[second]] / self.total
        return csr_array((covariances, (first, second)))
