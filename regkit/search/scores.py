"""Each trial's scores, and the choice among them. Nothing here sees a test row."""

from dataclasses import dataclass

import numpy as np

from regkit.search.ledger import DIVERGED, Ledger
from regkit.search.problem import Problem
from regkit.support.arrays import Array, or_one

TIE = 1e-12  # errors this close differ by rounding alone
EXACT = 1e-24  # of the variance: a perfect fit


@dataclass(frozen=True, eq=False)
class Scores:
    """A row for each trial; NaN where it diverged or failed, or without validation."""

    status: Array
    train: Array  # (trials, targets): mean squared errors
    val: Array
    val_se: Array
    freedom: Array
    variance: Array  # of each target over the training rows; 0 for a constant one
    weight: float  # of the training rows
    held_weight: float
    relative_se: Array

    @classmethod
    def of(cls, problem: Problem, ledger: Ledger) -> "Scores":
        status, (weight, variance) = ledger.status.max(axis=1), _weight_and_variance(problem)
        errors = np.where((status < DIVERGED)[:, None, None], ledger.errors, np.nan)
        freedom = np.full(len(status), np.nan)
        for piece in ledger.wholes:
            freedom[piece.trials] = piece.freedom
        freedom[status >= DIVERGED] = np.nan
        held = np.array([problem.pool.rows(f.held).weight for f in problem.split.folds], float)
        by_fold = errors[:, :-1] / held[:, None]
        with np.errstate(all="ignore"):
            val = errors[:, :-1].sum(axis=1) / held.sum()
            spreads = [
                _standard_error(e.mean(axis=2)) for e in (by_fold, by_fold / or_one(variance))
            ]
        train, total = errors[:, -1] / weight, float(held.sum())
        return cls(status, train, val, spreads[0], freedom, variance, weight, total, spreads[1])

    def relative(self, errors: Array) -> Array:
        """1 − R²: errors as a share of each target's variance, so that units decide nothing."""
        return np.asarray((errors / or_one(self.variance)).mean(axis=1))


def selected(problem: Problem, scores: Scores) -> int | None:
    usable = scores.status < DIVERGED
    if not usable.any() or not problem.whole:
        return 0 if usable.tolist() == [True] else None
    errors = scores.relative(scores.val)
    best = int(np.nanargmin(errors))
    margin = scores.relative_se[best] if problem.case.validation.select == "one_se" else 0
    close = np.flatnonzero(errors <= max(errors[best] * (1 + TIE), EXACT) + margin)

    def complexity(place: int) -> tuple[float, ...]:
        trial = problem.trials[place]
        return round(scores.freedom[place], 9), trial.degree, -(trial.lam or 0), errors[place]

    return int(min(close.tolist(), key=complexity))


def _standard_error(by_fold: Array) -> Array:
    folds = by_fold.shape[1]
    if folds < 2:
        return np.full(len(by_fold), np.nan)
    return np.asarray(by_fold.std(axis=1, ddof=1) / np.sqrt(folds))


def _weight_and_variance(problem: Problem) -> tuple[float, Array]:
    data, rows = problem.dataset.observations, problem.split.rows(problem.split.whole.fitted)
    if data.weights is None:
        return len(rows), variance_of(data.y[rows], None)
    return float(data.weights[rows].sum()), variance_of(data.y[rows], data.weights[rows])


def variance_of(y: Array, weights: Array | None) -> Array:
    y = y - y[0]  # a constant target then has a variance of exactly 0
    return np.asarray(np.average((y - np.average(y, 0, weights)) ** 2, 0, weights))
