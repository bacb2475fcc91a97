"""Each trial's scores, and the choice among them. Nothing here sees a test row."""

from dataclasses import dataclass

import numpy as np

from regkit.models.base import Status
from regkit.search.cv_results import CVResults
from regkit.search.problem import Problem
from regkit.support.arrays import Array, or_one, variance

TIE = 1e-12  # errors this close differ by rounding alone
EXACT = 1e-24  # of the variance: a perfect fit


@dataclass(frozen=True, eq=False)
class Scores:
    """A row for each trial; NaN where it diverged or failed, or without validation.

    Attributes
    ----------
    train, val
        (trials, targets): mean squared errors.
    val_se, relative_se
        The standard error of `val` over the folds, and that of `relative(val)`.
    variance
        Of each target over the training rows.
    held_weights
        Of each fold's held rows.
    """

    status: Array
    train: Array
    val: Array
    val_se: Array
    relative_se: Array
    dof: Array
    variance: Array
    held_weights: Array

    @classmethod
    def of(cls, problem: Problem, results: CVResults) -> "Scores":
        status, rows = results.status.max(axis=1), problem.training.rows()
        is_usable = status < Status.diverged.value
        errors = np.where(is_usable[:, None, None], results.errors, np.nan)
        dof = np.full(len(status), np.nan)
        for trials, details in results.refits:
            dof[trials] = details.dof
        dof[~is_usable] = np.nan

        data, index = rows.data, problem.split.rows(rows.spans)
        spread = variance(data.y[index], None if data.weights is None else data.weights[index])
        held = np.array([problem.training.rows(f.held).weight for f in problem.split.folds], float)
        by_fold = errors[:, :-1] / held[:, None]
        with np.errstate(all="ignore"):
            val = errors[:, :-1].sum(axis=1) / held.sum()
            val_se = _standard_error(by_fold.mean(axis=2))
            relative_se = _standard_error((by_fold / or_one(spread)).mean(axis=2))
        train = errors[:, -1] / rows.weight
        return cls(status, train, val, val_se, relative_se, dof, spread, held)

    @property
    def held_weight(self) -> float:
        return float(self.held_weights.sum())

    @property
    def is_usable(self) -> Array:
        return np.asarray(self.status < Status.diverged.value)

    def relative(self, errors: Array) -> Array:
        """1 − R²: errors as a share of each target's variance, so that units decide nothing."""
        return np.asarray((errors / or_one(self.variance)).mean(axis=1))

    def relative_by_fold(self, sums: Array) -> Array:
        """The same for each fold, from sums of squared errors, (models, folds, targets)."""
        return np.asarray((sums / or_one(self.variance)).mean(axis=2) / self.held_weights)


def select(problem: Problem, scores: Scores) -> int | None:
    """The index of the simplest trial among the best; without validation, of a lone trial."""
    if not scores.is_usable.any() or not problem.n_folds:
        return 0 if scores.is_usable.tolist() == [True] else None
    errors = scores.relative(scores.val)
    best = int(np.nanargmin(errors))
    margin = scores.relative_se[best] if problem.case.validation.select == "one_se" else 0
    close = np.flatnonzero(errors <= max(errors[best] * (1 + TIE), EXACT) + margin)

    def complexity(index: int) -> tuple[float, tuple[float, ...], float]:
        trial = problem.trials[index]
        # A model that cannot state its degrees of freedom is never the simpler one.
        dof = np.inf if np.isnan(scores.dof[index]) else round(scores.dof[index], 9)
        return dof, problem.family(trial).complexity(trial), errors[index]

    return int(min(close.tolist(), key=complexity))


def _standard_error(by_fold: Array) -> Array:
    folds = by_fold.shape[1]
    if folds < 2:
        return np.full(len(by_fold), np.nan)
    return np.asarray(by_fold.std(axis=1, ddof=1) / np.sqrt(folds))
