"""Good, underfit, overfit or no signal. docs/selection.md states the rule.

Each trial is held against a yardstick: the best of the baselines and of the trials. Errors here are
shares of the target's variance.
"""

from dataclasses import dataclass, replace

import numpy as np

from regkit.analysis.paired import SIGNIFICANCE, paired_test
from regkit.analysis.problem_result import ProblemResult
from regkit.support.arrays import Array

FEWEST_ROWS = 6  # held out, for any verdict
SMALLEST_EXCESS, LARGE_EXCESS = 0.05, 0.4  # of the yardstick's error
CLEAR = 1.645  # standard errors: one-sided, at 5%
WILD = 5  # times the training error
PERFECT = 1e-6  # errors below this are all alike


@dataclass(frozen=True, eq=False)
class Errors:
    """Validation errors by fold, (models, folds), with each fold's share of the held weight.

    `n_rows` is the effective number of held rows: fewer than there are, if their weights differ.
    `overlap` is the held rows over the fitted rows, in a fold.
    """

    by_fold: Array
    shares: Array
    n_rows: float
    overlap: float

    @classmethod
    def of(cls, result: ProblemResult, sums: Array) -> "Errors":
        """`sums` are weighted sums of squared errors, (models, folds, targets)."""
        problem, held = result.problem, result.scores.held_weights
        relative = result.scores.relative_by_fold(sums)
        fitted, held_out = problem.split.sizes
        return cls(relative, held / held.sum(), problem.effective_held_rows, held_out / fitted)

    @property
    def pooled(self) -> Array:
        return np.asarray(np.maximum(self.by_fold @ self.shares, PERFECT))

    def __getitem__(self, models: slice | list[int]) -> "Errors":
        return replace(self, by_fold=self.by_fold[models])


def is_clearly_worse(own: Errors, other: Errors) -> Array:
    """Whether each error is twice the other's, or 5% higher and clear of its noise.

    If a model adds r·σ² to the other's error σ², the rows' differences in squared error have the
    mean r·σ² and at least the variance (4r + 2r²)·σ⁴. So over n rows, z² ≤ n·r / (4 + 2r). The
    true noise can be far larger, so the folds must agree too, and the more so for a small r.
    """
    excess = own.pooled / other.pooled - 1
    is_clear = own.n_rows * excess > CLEAR**2 * (4 + 2 * excess)
    if len(own.shares) > 1 and is_clear.any():
        differences = own.by_fold - other.by_fold
        test = paired_test(differences, own.overlap, own.shares)
        is_clear &= np.where(
            excess > LARGE_EXCESS, test.difference > test.se / 2, test.p_value < SIGNIFICANCE
        )
    return np.asarray((excess > 1) | ((excess > SMALLEST_EXCESS) & is_clear))


def with_verdicts(result: ProblemResult) -> ProblemResult:
    count, scores = len(result.problem.trials), result.scores
    if not result.baselines:
        return replace(result, verdicts=[None] * count)
    everything = all_errors(result)
    trials, mean = everything[:count], everything[[count]]
    usable = np.append(scores.is_usable, np.ones(len(result.baselines), bool))
    yardstick = everything[[int(np.where(usable, everything.pooled, np.inf).argmin())]]

    val, train = trials.pooled, scores.relative(scores.train)
    is_worse = is_clearly_worse(trials, yardstick)
    # Overfitting lowers the training error. But a polynomial can be stiff in the middle of the data
    # and wild at its edge, and then a higher degree would only make it worse.
    is_tame = (val < WILD * train) | (scores.dof < scores.dof[np.nanargmin(val)])
    is_mostly_bias = (train > yardstick.pooled) & is_tame
    # One useless term gains about (χ² − 2) / n, so that chance passes this once in 70 times.
    beats_the_mean = trials.n_rows * (mean.pooled / val - 1) > 4
    rules = [
        (~scores.is_usable | (trials.n_rows < FEWEST_ROWS), None),
        (is_worse & is_mostly_bias, "underfit"),
        (is_worse, "overfit"),
        (beats_the_mean, "good"),
        (True, "no_signal"),
    ]
    first = np.argmax([np.broadcast_to(holds, count) for holds, _ in rules], axis=0)
    return replace(result, verdicts=[rules[rule][1] for rule in first])


def all_errors(result: ProblemResult) -> Errors:
    """The trials', and then the baselines', of which the mean is the first."""
    baselines = np.array(list(result.baselines.values()))
    return Errors.of(result, np.concatenate([result.cv.errors[:, :-1], baselines]))
