"""What each row does to least squares: its leverage, and standard errors that trust no noise law.

A row with the terms b and the weight w has the leverage h = w·bᵀ(BᵀWB)⁻¹b, and a change e in its
target moves the coefficients by w·e·p, where p is (BᵀWB)⁻¹b in plain powers.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from regkit.config.trial import Trial
from regkit.linalg.design import Design
from regkit.linalg.level_ridge import Elimination
from regkit.linalg.levels import LevelRows
from regkit.linalg.rows import Rows, block_size
from regkit.models.folds import Fold
from regkit.models.polynomial.factors import design_of
from regkit.models.polynomial.many_levels import ridge_of
from regkit.support.arrays import Array, column_norms
from regkit.support.lazy import lazy

# Below this, 1 − h is rounding: the fit passes through the row whatever its target is.
FULL_LEVERAGE = 1e-9
# A row that has less than this share of a coefficient's variance does not bear on it.
NO_BEARING = 1e-12


class Influence:
    """Of each fitted row. With the whitener M of the centred terms, (BᵀWB)⁻¹ = MMᵀ.

    So q = Mᵀb gives h = w·‖q‖², and no matrix of raw powers is ever inverted.
    """

    def __init__(self, design: Design) -> None:
        self._design, self.rows = design, design.rows
        self.n_terms, self.rank = design.whitener.shape

    def errors_per_sigma(self) -> Array:
        return column_norms(self._plain.T)

    def at(self, rows: Rows, with_moves: bool) -> tuple[Array, Array | None]:
        """h for a weight of 1, and if wanted p, (rows, terms)."""
        q = self._design.basis.expand(rows.take().x) @ self._design.whitener
        return column_norms(q.T) ** 2, q @ self._plain.T if with_moves else None

    @lazy
    def _plain(self) -> Array:
        return self._design.basis.plain(self._design.whitener)


class _LevelInfluence(Influence):
    """Among many levels, b has few entries, so (BᵀWB)⁻¹b is a sum of a few of its columns."""

    def __init__(self, elimination: Elimination) -> None:
        self._elimination, self._gram = elimination, elimination.gram
        self.rows, self.n_terms = self._gram.terms.rows, self._gram.terms.n_terms
        self.rank = round(elimination.dof())
        self._inverse = elimination.solve(np.eye(self.n_terms))

    def errors_per_sigma(self) -> Array:
        return self._elimination.errors_per_sigma()

    def at(self, rows: Rows, with_moves: bool) -> tuple[Array, Array | None]:
        gram = self._gram
        terms = LevelRows(rows, gram.basis, gram.terms.means)
        moves = terms.times(self._inverse)
        leverage = terms.indicators.multiply(moves).sum(axis=1)
        leverage += np.sum(terms.dense * moves[:, terms.dense_terms], axis=1)
        return leverage, gram.coefficients(moves.T).T if with_moves else None


def influence_of(fold: Fold, trial: Trial) -> Influence:
    """For a trial of least squares."""
    ridge = ridge_of(fold, trial)
    if elimination := ridge and ridge.elimination(0.0):
        return _LevelInfluence(elimination)
    return Influence(design_of(fold, trial))


def leverages(influence: Influence, index: Array) -> Array:
    """At these fitted rows. Under counted weights, that of one of a row's repeats."""
    return np.concatenate([leverage for _, leverage, _ in _blocks(influence, index, width=0)])


def hc3_errors(influence: Influence, residuals: Array) -> Array:
    """√Σ (p·w·e / (1 − h))² over the rows, (terms, targets), from residuals e (rows, targets).

    A row of leverage 1 has no residual to show its noise, so what depends on it is NaN.
    """
    rows, lengths = influence.rows, influence.errors_per_sigma()
    weights = rows.data.weights_at(rows.index)
    factors = weights if rows.data.weights_are_counts else weights**2  # w repeats of weight 1
    variances = np.zeros((influence.n_terms, residuals.shape[1]))
    for block, leverage, moves in _blocks(influence, rows.index):
        squares, is_full = moves**2, leverage > 1 - FULL_LEVERAGE
        left_out = residuals[block] / np.where(is_full, np.inf, 1 - leverage)[:, None]
        variances += squares.T @ (factors[block, None] * left_out**2)
        variances[weights[block][is_full] @ squares[is_full] > NO_BEARING * lengths**2] = np.nan
    return np.sqrt(variances)


def clustered_errors(influence: Influence, residuals: Array, groups: Array) -> Array:
    """√(c·Σ (Σ p·w·e)²), within and then over the G groups, with c = G/(G − 1)·(n − 1)/(n − k)."""
    rows, order = influence.rows, np.argsort(groups, kind="stable")
    index, groups = rows.index[order], groups[order]
    scores = residuals[order] * rows.data.weights_at(index)[:, None]
    variances = np.zeros((influence.n_terms, residuals.shape[1]))
    last_sum, last_group = np.zeros_like(variances), groups[0]  # it may go on in the next block
    for block, _, moves in _blocks(influence, index, width=residuals.shape[1]):
        starts = np.flatnonzero(np.diff(groups[block], prepend=-1))
        sums = np.add.reduceat(moves[:, :, None] * scores[block, None], starts)
        if groups[block][0] == last_group:
            sums[0] += last_sum
        else:
            variances += last_sum**2
        variances += np.sum(sums[:-1] ** 2, axis=0)
        last_sum, last_group = sums[-1], groups[block][-1]
    n, count = rows.sample_size, len(np.unique(groups))
    correction = count / (count - 1) * (n - 1) / (n - influence.rank)
    return np.asarray(np.sqrt(correction * (variances + last_sum**2)))


def _blocks(
    influence: Influence, index: Array, width: int = 1
) -> Iterator[tuple[slice, Array, Any]]:
    """Blocks of these rows, in the order given: where each is, its h, and its p.

    The caller keeps `width` copies of p, which may be none.
    """
    rows, size = influence.rows, max(block_size(influence.n_terms * max(width, 1)), 256)
    for start in range(0, len(index), size):
        block = slice(start, start + size)
        own = index[block]
        # `Rows` are read in file order, and `back` returns them to the order given.
        in_order = replace(Rows.at(rows.data, np.sort(own)), fill=rows.fill)
        back = np.argsort(np.argsort(own))
        leverage, moves = influence.at(in_order, with_moves=width > 0)
        weights = 1 if rows.data.weights_are_counts else rows.data.weights_at(own)
        yield block, weights * leverage[back], None if moves is None else moves[back]
