"""From the selected trial's out-of-fold residuals to the intervals of the delivered model."""

from dataclasses import replace

import numpy as np

from regkit.analysis.refits import random_positions
from regkit.linalg.rows import Rows
from regkit.models.base import FittedModel, predict
from regkit.models.delivered import Model
from regkit.models.intervals import MOST_RESIDUALS, calibrate
from regkit.models.leverage import Leverage
from regkit.models.polynomial.fitted import Polynomial
from regkit.search.problem import Problem
from regkit.support.arrays import Array
from regkit.support.threads import single_threaded_blas

# Wide data gets fewer rows, though still enough to know a 90% interval's coverage to ±1%.
MOST_CELLS, FEWEST_SAMPLED = 2_000_000, 1_000


def with_intervals(
    model: Model, problem: Problem, scored: FittedModel, residuals: Array, signed: bool
) -> Model:
    """The model, with what its conformal intervals need.

    Parameters
    ----------
    scored
        The selected trial's fit on the training rows.
    residuals
        (held rows, targets): y − prediction, fold after fold. Only their sizes unless `signed`.
    """
    held = np.concatenate([problem.training.rows(fold.held).index for fold in problem.split.folds])
    # A row that several folds held counts once: its copies would vouch for each other.
    first = np.full(len(problem.training.data.y), len(held))  # each row's first place in `held`
    np.minimum.at(first, held, np.arange(len(held)))
    held = np.flatnonzero(first < len(held))
    most = min(max(MOST_CELLS // len(model.recipe.kinds), FEWEST_SAMPLED), MOST_RESIDUALS)
    held = held[random_positions(len(held), most, model.seed)]
    residuals = residuals[first[held]]

    # Under refit the model knows the test rows' levels too, so it has other columns.
    fitted, kinds = problem.delivered_rows(), model.recipe.kinds
    x, y, _ = replace(Rows.at(fitted.data, held), fill=model.fill).take()
    sampled = random_positions(len(fitted), most, model.seed)
    fitted_x = replace(fitted, fill=model.fill).take(sampled).x
    degree = model.trial.degree if isinstance(scored.core, Polynomial) else 1
    assert model.ranges is not None
    with single_threaded_blas(), np.errstate(all="ignore"):
        predictions = y - residuals if signed else _left_out(scored, problem, held, residuals)
        leverage = Leverage.of(fitted_x, len(fitted), model.ranges, kinds, degree)
        scores, scale = calibrate(x, predictions, residuals, leverage, kinds)
    return replace(model, residuals=scores, scale=scale)


def _left_out(scored: FittedModel, problem: Problem, held: Array, sizes: Array) -> Array:
    """The predictions of leave-one-out, from its residuals' sizes.

    A polynomial's residual keeps its sign when the row is left out: r = e / (1 − h). Other models
    may pass through the row, so their predictions are given as 0, and the noise cannot use them.
    """
    if not isinstance(scored.core, Polynomial):
        return np.zeros_like(sizes)
    fill = problem.training.rows().filled().fill
    x, y, _ = replace(Rows.at(problem.training.data, held), fill=fill).take()
    return np.asarray(
        y - np.copysign(sizes, y - predict(scored, x, problem.shape.kinds, y.shape[1]))
    )
