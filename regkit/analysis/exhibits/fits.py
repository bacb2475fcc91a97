"""The data beside the fitted functions, for the first target."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.analysis.selected import predict_with, refit, training_and_test_rows
from regkit.io.generators import generate, has_known_truth, noiseless
from regkit.linalg.rows import Block
from regkit.models.base import FittedModel
from regkit.search.problem import Problem
from regkit.support.arrays import Array

MOST_POINTS = 1_500  # of the training rows, and again of the test rows
MOST_FITS = 6  # more panels than this are too small for a slide
CURVE_POINTS = 200
EXACT_DECIMALS = 12  # of 1 − R²: beyond them, exact fits differ by rounding alone
TRUTH = -1  # in place of a trial's number


def plan_points(result: ProblemResult) -> list[Analysis]:
    indices = [] if result.selected is None else [result.selected]
    return [result.analysis(partial(_points, fitted=result.scored), indices, fits=0)]


def plan_curves(result: ProblemResult) -> list[Analysis]:
    """Of a problem with one feature: the selected trial and a few to set beside it."""
    if len(result.problem.shape.kinds) > 1 or not (indices := _telling_trials(result)):
        return []
    known = {index: result.restore(index) for index in indices}
    unfitted = [index for index in indices if known[index] is None]
    job = partial(_curves, known=known, first=result.first)
    return [result.analysis(job, unfitted), *plan_truth(result)]


def plan_truth(result: ProblemResult) -> list[Analysis]:
    if not truth_is_a_curve(result.problem):
        return []
    # A worker may not know a plugin's generator.
    return [replace(result.analysis(_truth, []), here=True)]


def truth_is_a_curve(problem: Problem) -> bool:
    """Against one of several generated columns, or against x², it would be a zigzag."""
    source, recipe = problem.case.source, problem.dataset.recipe
    if len(problem.shape.kinds) > 1 or recipe.lags or not has_known_truth(source, recipe):
        return False
    table = generate(source, 0, CURVE_POINTS)
    inputs = [np.asarray(own) for name, own in table.columns.items() if name not in recipe.targets]
    steps = np.diff(recipe.x(table)[np.argsort(inputs[0]), 0])
    return len(inputs) == 1 and bool((steps >= 0).all() or (steps <= 0).all())


def plan_predictions(result: ProblemResult) -> list[Analysis]:
    """Of a problem with several features, in place of curves: the same trials' `points`."""
    jobs = []
    for index in _telling_trials(result) if len(result.problem.shape.kinds) > 1 else []:
        known = result.restore(index)
        job = partial(_predictions, index=index, known=known, first=result.first)
        jobs.append(result.analysis(job, [index], fits=0 if known else 1))
    return jobs


def _predictions(
    problem: Problem, index: int, known: FittedModel | None, first: int
) -> dict[str, Any]:
    return {"trial": first + index} | _points(problem, known or refit(problem, index))


def _points(problem: Problem, fitted: FittedModel | None) -> dict[str, Any]:
    parts = _samples(problem)
    x, y = np.concatenate([p.x for p in parts]), np.concatenate([p.y for p in parts])
    return {
        "is_test": np.arange(len(x)) >= len(parts[0].x),
        "x": x[:, 0],
        "actual": y[:, 0],
        "predicted": predict_with(fitted, problem, x)[:, 0] if fitted else np.nan,
    }


def _curves(problem: Problem, known: dict[int, FittedModel | None], first: int) -> dict[str, Any]:
    seen = np.concatenate([part.x for part in _samples(problem)])
    grid = np.linspace(seen.min(), seen.max(), CURVE_POINTS)
    curves = []
    for index, fitted in known.items():
        values = (fitted or refit(problem, index)).predict(grid[:, None])
        curves.append(np.reshape(values, (len(grid), -1))[:, 0])
    return {
        "trial": first + np.repeat(list(known), CURVE_POINTS),
        "x": np.tile(grid, len(known)),
        "y": np.concatenate(curves),
    }


def true_curve(problem: Problem) -> tuple[Array, Array]:
    x, y = noiseless(problem.case.source, problem.dataset.recipe, CURVE_POINTS, seed=0)
    order = np.argsort(x[:, 0])
    return x[order, 0], y[order, 0]


def _truth(problem: Problem) -> dict[str, Any]:
    x, y = true_curve(problem)
    return {"trial": TRUTH, "x": x, "y": y}


def _samples(problem: Problem) -> list[Block]:
    return [rows.sample(MOST_POINTS) for rows in training_and_test_rows(problem) if len(rows)]


def _telling_trials(result: ProblemResult) -> list[int]:
    """The few that show most: each family's best, then its stiffest and its most flexible."""
    trials, scores = result.problem.trials, result.scores
    usable: list[int] = np.flatnonzero(scores.is_usable).tolist()
    if len(usable) <= MOST_FITS:
        return usable
    errors = result.ranking_errors
    families: dict[str, list[int]] = {}
    for index in from_stiff_to_flexible(result, usable):
        families.setdefault(trials[index].family, []).append(index)
    rankings = []
    for name in dict.fromkeys(trials[index].family for index in usable):
        own = families[name]
        best = result.selected if result.selected in own else min(own, key=errors.item)
        rankings.append(landmarks(own, best))
    if len(rankings) == 1:
        return rankings[0]
    selected = [] if result.selected is None else [result.selected]
    bests = sorted((ranking[0] for ranking in rankings), key=errors.item)
    ends = [index for ranking in rankings for index in ranking[1:3]]
    return list(dict.fromkeys([*selected, *bests, *ends]))[:MOST_FITS]


def from_stiff_to_flexible(result: ProblemResult, indices: Sequence[int]) -> list[int]:
    """By training error, which every model has, as not all have degrees of freedom."""
    errors = result.scores.relative(result.scores.train).round(EXACT_DECIMALS)
    dof = np.nan_to_num(result.scores.dof)
    return sorted(indices, key=lambda index: (-errors[index], dof[index]))


def landmarks(ordered: Sequence[int], best: int) -> list[int]:
    """Up to four of these trials: the best, the last, the first, and one between.

    That one is from the stiff side if there is room, as the fits just past the best look like it.
    """
    at_best, last = ordered.index(best), len(ordered) - 1
    positions = at_best, last, 0, at_best // 2, (at_best + last) // 2, (at_best + 3 * last) // 4
    return [ordered[position] for position in dict.fromkeys(positions)][:4]
