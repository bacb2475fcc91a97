"""What the report's explorer shows of each trial: its predictions, and its descent epoch by epoch.

All of it is for the first target and for training rows, so that browsing selects nothing on the
test rows. It goes into the page and nowhere else.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from regkit.analysis.exhibits.designs import training_design
from regkit.analysis.exhibits.fits import CURVE_POINTS, true_curve, truth_is_a_curve
from regkit.analysis.jobs import Analysis, Failure
from regkit.analysis.problem_result import ProblemResult
from regkit.analysis.selected import predict_with, refit, training_and_test_rows
from regkit.models.polynomial.fitted import Polynomial
from regkit.models.transformed import Retransformed, back
from regkit.search.plan import cost
from regkit.search.problem import Problem
from regkit.support.arrays import Array

# Numbers in one page, which all its problems share. They keep it under 3 MB.
MOST_PREDICTIONS, MOST_IN_FRAMES = 150_000, 120_000
FEWEST_POINTS, MOST_POINTS = 75, 400
MOST_FRAMES = 30
REFIT_SECONDS = 1.0  # estimated, for the trials whose models were not kept


class Frames(NamedTuple):
    """A descent at some of its epochs, which are each array's first axis."""

    epochs: Array
    losses: Array
    predictions: Array
    coefficients: Array  # target after target, as in the table of coefficients
    weights: Array  # of the scaled terms, with 0 for the intercept


@dataclass(frozen=True, eq=False)
class Replay:
    """Trials have the sweep's numbers. Some may be left out, for the page's size or for time.

    Attributes
    ----------
    x, actual
        The first feature and the target of some training rows.
    grid
        Where the predictions are, if there is one feature. Otherwise they are at those rows.
    truth
        Its x and y, if it is known.
    """

    x: Array
    actual: Array
    grid: Array | None
    truth: tuple[Array, Array] | None
    predictions: Mapping[int, Array]
    frames: Mapping[int, Frames]


Replays = Mapping[int, Replay | Failure]  # by problem


def plan(result: ProblemResult, share: float) -> Analysis:
    """`share` is this problem's part of the page."""
    # It runs here, since it reads every trial's details, and may need a plugin's generator.
    job = partial(_replay, result=result, share=share)
    return Analysis(result.number, job, seconds=0, thread_safe=False, here=True)


def _replay(problem: Problem, result: ProblemResult, share: float) -> Replay:
    ranked = _best_first(result)[: int(share * MOST_PREDICTIONS / FEWEST_POINTS)]
    count = min(int(share * MOST_PREDICTIONS / max(len(ranked), 1)), MOST_POINTS)
    is_curve = len(problem.shape.kinds) == 1
    x, y, _ = training_and_test_rows(problem)[0].sample(MOST_POINTS if is_curve else count)
    at = np.linspace(x.min(), x.max(), min(count, CURVE_POINTS))[:, None] if is_curve else x
    truth = true_curve(problem) if truth_is_a_curve(problem) else None
    predictions = _predictions(result, ranked, at, share * REFIT_SECONDS)

    frames, room = {}, share * MOST_IN_FRAMES
    for index in ranked:
        if room > 0 and (own := _frames(result, index, at)):
            frames[result.first + index] = own
            room -= sum(array.size for array in own)
    return Replay(x[:, 0], y[:, 0], at[:, 0] if is_curve else None, truth, predictions, frames)


def _best_first(result: ProblemResult) -> list[int]:
    """The selected trial leads. Those that diverged come last, and those that failed not at all."""
    ranked = [
        index for index in np.argsort(result.ranking_errors).tolist() if index in result.refits
    ]
    return sorted(ranked, key=lambda index: index != result.selected)


def _predictions(
    result: ProblemResult, ranked: list[int], x: Array, seconds: float
) -> dict[int, Array]:
    problem, found = result.problem, {}
    by_batch: dict[int, Array] = {}
    for index in (index for index in ranked if result.scores.is_usable[index]):
        details, position, _ = result.refits[index]
        if "polynomial" in details.arrays:
            if id(details) not in by_batch:
                polynomials = details.arrays["polynomial"][:, 0].T
                by_batch[id(details)] = _evaluate(result, index, polynomials, slice(None), x)
            found[result.first + index] = by_batch[id(details)][position]
            continue
        if not (fitted := result.restore(index)) and seconds > 0:
            seconds -= cost(problem, [index])
            fitted = refit(problem, index)
        if fitted:
            found[result.first + index] = predict_with(fitted, problem, x)[:, 0]
    return found


def _evaluate(
    result: ProblemResult, index: int, polynomials: Array, positions: slice, x: Array
) -> Array:
    """(columns, rows): polynomials (terms, columns) in a trial's basis, in the target's units.

    `positions` are those of the trials in its batch whose polynomials they are.
    """
    problem, details = result.problem, result.refits[index].details
    trial = problem.trials[index]
    fitted = problem.family(trial).restore(details, 0, trial, problem.shape.kinds)
    assert fitted is not None
    assert isinstance(fitted.core, Polynomial)
    values = fitted.core.basis.evaluate(x, polynomials)
    if isinstance(fitted, Retransformed):
        values = back(values, details.arrays["smearing"][positions, 0], fitted.transform)
    return np.asarray(values.T)


def _frames(result: ProblemResult, index: int, x: Array) -> Frames | None:
    details, position, _ = result.refits[index]
    history = details.histories[position] if details.histories else None
    if not history or "weights_update" not in history or not history["epoch"][-1]:
        return None
    per_epoch = history["update"][-1] // history["epoch"][-1]
    epochs, within = np.divmod(history["weights_update"], per_epoch)
    kept = np.flatnonzero((within == 0) & np.isin(epochs, history["epoch"]))
    # The early epochs change most, so they get the most frames.
    picks = np.geomspace(1, len(kept), MOST_FRAMES).round().astype(int) - 1
    kept = kept if len(kept) <= MOST_FRAMES else kept[np.unique(picks)]
    design = training_design(result.problem, index)
    weights = history["weights"][kept].transpose(1, 0, 2)  # (terms, frames, targets)
    listed = details.arrays["weights"].shape[-1]  # an intercept that is not fitted is not listed

    def as_rows(array: Array) -> Array:
        return array[-listed:].transpose(1, 2, 0).reshape(len(kept), -1)

    return Frames(
        epochs[kept],
        history["train_loss"][np.searchsorted(history["epoch"], epochs[kept])],
        _evaluate(
            result, index, design.polynomial(weights)[:, :, 0], slice(position, position + 1), x
        ),
        as_rows(design.coefficients(weights)),
        as_rows(np.concatenate([np.zeros_like(weights[:1]), weights[1:]])),
    )
