"""How unlike the training rows a row is, for a model of any family.

Least squares predicts a new row with variance σ²·(1 + h), where h = φᵀ(ΦᵀΦ)⁻¹φ is its leverage.
Here h is a sum that is cheap to store, and is about that for a line or a curve in one feature:

    the leverage among the powers of the numeric features, without their products
    + 1 / (training rows of its level) for each category, or 1 for an unseen level
    + (standard deviations by which it lies outside the training range)²

The last is a rule of thumb: a model can be wrong out there in ways that no residual has shown.
"""

from dataclasses import dataclass

import numpy as np

from regkit.linalg.kinds import Kinds
from regkit.support.arrays import Array

MOST_CORRELATED = 100  # terms; more are taken to be uncorrelated, so storage grows only linearly
ROWS_PER_CORRELATED = 2  # with fewer rows for each term, the correlations are mostly chance
MOST_DEGREE = 12  # higher powers of a standardised feature add only rounding error
RIDGE = 0.01  # in rows' worth: keeps the leverage finite where features are collinear
FARTHEST = 1e10  # standard deviations; its powers must not overflow
LARGEST_OWN = 0.99  # a fitted row's leverage is below 1, but an estimate from a sample may not be


@dataclass(frozen=True, eq=False)
class Leverage:
    """What h needs of the training rows.

    Attributes
    ----------
    columns, means, deviations, lows, highs
        Of the numeric features that vary.
    term_means, whitening
        Of their powers: h = ‖(φ − means)·whitening‖². A vector stands for a diagonal matrix.
    level_rows
        The training rows of each level, one category after another.
    """

    columns: Array
    means: Array
    deviations: Array
    lows: Array
    highs: Array
    term_means: Array
    whitening: Array
    level_rows: Array

    @classmethod
    def of(cls, x: Array, rows: int, ranges: Array, kinds: Kinds, degree: int) -> "Leverage":
        """`x` is a sample of the `rows` training rows, and `ranges` is of them all."""
        deviations = (x - x[0]).std(axis=0)  # exactly 0 for a constant
        columns = np.flatnonzero(kinds.numeric & (deviations > 0) & np.isfinite(deviations))
        means, deviations = x[:, columns].mean(axis=0), deviations[columns]
        most = min(MOST_CORRELATED, len(x) // ROWS_PER_CORRELATED)
        degree = max(min(degree, MOST_DEGREE, most // max(len(columns), 1)), 1)
        terms = _powers((x[:, columns] - means) / deviations, degree)
        term_means = terms.mean(axis=0)
        terms = (terms - term_means) * np.sqrt(rows / len(x))
        if len(term_means) > most:
            whitening = 1 / np.sqrt(np.sum(terms**2, axis=0))
        else:
            _, singular, directions = np.linalg.svd(np.linalg.qr(terms, mode="r"))
            whitening = directions.T / np.sqrt(singular**2 + RIDGE)
        counts = [_indicators(x, a, b).mean(axis=0) * rows for a, b, _ in kinds.categories]
        lows, highs = ranges[:, columns]
        level_rows = np.concatenate([[], *counts])
        return cls(columns, means, deviations, lows, highs, term_means, whitening, level_rows)

    def at(self, x: Array, kinds: Kinds, left_out: bool = False) -> Array:
        """With `left_out`, these are training rows, each taken as new to the others."""
        leverage, first = self._of_numbers(x[:, self.columns.astype(int)], left_out), 0
        for start, stop, _ in kinds.categories:
            is_level = _indicators(x, start, stop)
            rows = is_level @ self.level_rows[first : first + is_level.shape[1]]
            leverage += 1 / np.maximum(rows - left_out, 1)
            first += is_level.shape[1]
        return leverage

    def _of_numbers(self, numbers: Array, left_out: bool) -> Array:
        if not len(self.columns):
            return np.zeros(len(numbers))
        standardised = np.clip((numbers - self.means) / self.deviations, -FARTHEST, FARTHEST)
        terms = _powers(standardised, len(self.term_means) // len(self.columns)) - self.term_means
        is_diagonal = self.whitening.ndim == 1
        whitened = terms * self.whitening if is_diagonal else terms @ self.whitening
        if left_out and is_diagonal:  # each term is then a regression of its own
            return np.asarray(_left_out(whitened**2).sum(axis=1))
        leverage = np.sum(whitened**2, axis=1)
        if left_out:
            return _left_out(leverage)
        outside = abs(numbers - np.clip(numbers, self.lows, self.highs)) / self.deviations
        return np.asarray(leverage + np.minimum(outside.max(axis=1), FARTHEST) ** 2)


def _left_out(leverage: Array) -> Array:
    """A fitted row's leverage h becomes h / (1 − h) for the fit without it."""
    return np.asarray(leverage / (1 - np.minimum(leverage, LARGEST_OWN)))


def _powers(numbers: Array, degree: int) -> Array:
    return np.hstack([numbers**power for power in range(1, degree + 1)])


def _indicators(x: Array, start: int, stop: int) -> Array:
    """Of every level, the first included. An unseen level has fractions in x, and so none here."""
    return np.column_stack([(x[:, start:stop] == 0).all(axis=1), x[:, start:stop] == 1])
