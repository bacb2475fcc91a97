"""Which trials the folds cannot tell from the best one."""

import numpy as np

from regkit.analysis.paired import NEGLIGIBLE, SIGNIFICANCE, paired_test
from regkit.analysis.problem_result import ProblemResult
from regkit.support.arrays import Array

ROUNDING = 1e-20  # of the target's variance: errors below this are all exact fits
FAR_WORSE = 2.0  # times the best's mean squared error
BY_CHANCE = 0.001  # far below the t-test's level, since the two tests' false wins add up


def tied_with_best(result: ProblemResult) -> Array | None:
    """True for the trial with the lowest validation error, and for those not told apart from it.

    None with fewer than two folds, which have no spread to judge by. Errors are shares of each
    target's variance, as in the selection. A trial that diverged or failed is never tied.
    """
    problem, scores = result.problem, result.scores
    if problem.n_folds < 2:
        return None
    if scores.is_usable.sum() < 2:
        return scores.is_usable
    errors = scores.relative(scores.val)
    best = int(np.nanargmin(errors))
    fitted, held = problem.split.sizes

    weights = scores.held_weights
    by_fold = scores.relative_by_fold(result.cv.errors[:, :-1])
    is_noise = paired_test(by_fold - by_fold[best], held / fitted, weights).p_value >= SIGNIFICANCE
    is_near = errors <= errors[best] * _far_worse(held)
    is_equal = errors <= max(errors[best] * (1 + NEGLIGIBLE), ROUNDING)
    return np.asarray(scores.is_usable & (is_equal | (is_noise & is_near)))


def _far_worse(held_rows: int) -> float:
    """The ratio of errors beyond which a trial is not tied, whatever the t-test says.

    An error that explodes on one fold raises the spread as much as the mean, so the t-test never
    sees it. On few rows chance alone can double an error, so the ratio must also pass an F-test.
    """
    from scipy.special import fdtri

    return max(FAR_WORSE, float(fdtri(held_rows, held_rows, 1 - BY_CHANCE)))
