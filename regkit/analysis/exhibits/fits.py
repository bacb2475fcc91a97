"""The data beside the fitted functions, for the first target."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.analysis.selected import predict_with, refit, training_and_test_rows
from regkit.io.generators import has_known_truth, noiseless
from regkit.linalg.rows import Block
from regkit.models.base import FittedModel
from regkit.search.problem import Problem
from regkit.support.arrays import Array, evenly_spread

MOST_POINTS = 1_500  # of the training rows, and again of the test rows
MOST_CURVES = 10
CURVE_POINTS = 200
TRUTH = -1  # in place of a trial's number


def plan_points(result: ProblemResult) -> list[Analysis]:
    indices = [] if result.selected is None else [result.selected]
    return [result.analysis(partial(_points, fitted=result.scored), indices, fits=0)]


def plan_curves(result: ProblemResult) -> list[Analysis]:
    """Of a problem with one feature: the selected trial and a spread of those most like it."""
    if len(result.problem.shape.kinds) > 1 or not (indices := _spread_of_trials(result)):
        return []
    known = {index: result.restore(index) for index in indices}
    unfitted = [index for index in indices if known[index] is None]
    jobs = [result.analysis(partial(_curves, known=known, first=result.first), unfitted)]
    if has_known_truth(result.problem.case.source, result.problem.dataset.recipe):
        # A worker may not know a plugin's generator.
        jobs.append(replace(result.analysis(_truth, []), here=True))
    return jobs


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
    lines: dict[int, tuple[Array, Array]] = {}
    for index, fitted in known.items():
        values = (fitted or refit(problem, index)).predict(grid[:, None])
        lines[first + index] = grid, np.reshape(values, (len(grid), -1))[:, 0]
    xs, ys = zip(*lines.values(), strict=True)
    return {"trial": np.repeat(list(lines), CURVE_POINTS), "x": np.hstack(xs), "y": np.hstack(ys)}


def _truth(problem: Problem) -> dict[str, Any]:
    x, y = noiseless(problem.case.source, problem.dataset.recipe, CURVE_POINTS, seed=0)
    order = np.argsort(x[:, 0])
    return {"trial": TRUTH, "x": x[order, 0], "y": y[order, 0]}


def _samples(problem: Problem) -> list[Block]:
    return [rows.sample(MOST_POINTS) for rows in training_and_test_rows(problem) if len(rows)]


def _spread_of_trials(result: ProblemResult) -> list[int]:
    """From each family, evenly picked trials, with its best. Where degrees vary, one for each."""
    trials, scores, selected = result.problem.trials, result.scores, result.selected
    usable: list[int] = np.flatnonzero(scores.is_usable).tolist()
    if len(usable) <= MOST_CURVES:
        return usable
    errors = scores.relative(scores.val if result.problem.n_folds else scores.train)
    degrees = {index: trials[index].parameters.get("degree") for index in usable}
    degrees_vary = len(set(degrees.values()) - {None}) > 1
    by_family: dict[str, dict[Any, int]] = {}
    for index in sorted(usable, key=lambda index: -errors[index]):
        key = degrees[index] if degrees_vary and degrees[index] is not None else index
        by_family.setdefault(trials[index].family, {})[key] = index  # a degree's best comes last
    chosen = set() if selected is None else {selected}
    for best in by_family.values():
        indices = sorted(best.values())
        picks = evenly_spread(len(indices), max(MOST_CURVES // len(by_family), 1))
        top = indices.index(selected if selected in indices else min(indices, key=errors.item))
        picks[np.argmin(abs(picks - top))] = top
        chosen |= {indices[pick] for pick in picks}
    return sorted(chosen)
