"""The selected fit over its one or two features, with the training rows, for the first target."""

from functools import partial
from typing import Any

import numpy as np

from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.analysis.selected import predict_with, training_and_test_rows
from regkit.models.base import FittedModel
from regkit.search.problem import Problem
from regkit.support.arrays import variance

MOST_ROWS = 200  # more segments than this merge into a band
GRID_POINTS = {1: 200, 2: 13}  # along each feature, by the number of features


def plan_surface(result: ProblemResult) -> list[Analysis]:
    index, scored = result.selected, result.scored
    if index is None or scored is None or len(result.problem.shape.kinds) not in GRID_POINTS:
        return []
    job = partial(_surface, fitted=scored, mse=float(result.scores.train[index, 0]))
    return [result.analysis(job, [index], fits=0)]


def _surface(problem: Problem, fitted: FittedModel, mse: float) -> dict[str, Any]:
    """Some rows and then a grid, which has no `actual`. The sums are over all the training rows."""
    training, _ = training_and_test_rows(problem)
    x, y, _ = training.sample(MOST_ROWS)
    sides = [np.linspace(own.min(), own.max(), GRID_POINTS[x.shape[1]]) for own in x.T]
    grid = np.column_stack([own.ravel() for own in np.meshgrid(*sides, indexing="ij")])
    x = np.vstack([x, grid])
    every_y, weights = training.data.y[training.index, :1], training.data.weights
    weights = None if weights is None else weights[training.index]
    return {f"x{feature}": own for feature, own in enumerate(x.T)} | {
        "actual": np.concatenate([y[:, 0], np.full(len(grid), np.nan)]),
        "predicted": predict_with(fitted, problem, x)[:, 0],
        "mean": np.average(every_y[:, 0], weights=weights),
        "squares": mse * training.weight,
        "squares_about_mean": variance(every_y, weights)[0] * training.weight,
    }
