"""Permutation importance: how far the validation RMSE rises when a column is shuffled."""

from functools import partial
from typing import Any

import numpy as np

from regkit.analysis.columns import features_by_column
from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.analysis.refits import ENOUGH_ROWS, fold_fits, is_smooth
from regkit.analysis.selected import predict_with
from regkit.models.base import FittedModel
from regkit.search.problem import Problem
from regkit.support.arrays import Array, evenly_spread, or_one, weighted_squares

MOST_VALUES = 40_000_000  # terms evaluated in all, which take about a quarter of a second
VALUES_AT_ONCE = 2_000_000
FEWEST_ROWS = 20  # if a column cannot have so many predictions, nothing is claimed
MOST_SHUFFLES = 10
TERMS_OF_A_CURVE, TERMS_OF_ANY_MODEL = 10, 2_000  # what a prediction costs, roughly


def plan(result: ProblemResult) -> list[Analysis]:
    problem, index = result.problem, result.selected
    if index is None or result.model is None or not problem.case.validation.checks:
        return []
    # Several targets count in their own standard deviations, so that units decide nothing.
    variance = result.scores.variance
    units = or_one(variance) if len(variance) > 1 else np.ones(1)
    job = partial(_table, index=index, units=units)
    return [result.analysis(job, [index], 0)] if problem.n_folds else []


def _table(problem: Problem, index: int, units: Array) -> dict[str, Any] | None:
    columns = features_by_column(problem.dataset.recipe)
    predictions = min(MOST_VALUES // (len(columns) * _terms(problem, index)), ENOUGH_ROWS)
    if predictions < FEWEST_ROWS:
        return None
    fits, random = fold_fits(problem, index), np.random.default_rng([problem.training.seed, 3])
    errors, total_weight = np.zeros(1 + len(columns)), 0.0
    for fitted, held in fits:
        share = max(predictions // len(fits), 1)
        scored = evenly_spread(len(held), share)
        shuffles = min(share // len(scored), MOST_SHUFFLES)
        x, y, weights = held.take(np.tile(scored, shuffles))
        donors = [random.permutation(len(held))[scored] for _ in range(shuffles)]
        shuffled = held.take(np.concatenate(donors)).x
        each = _predictions(problem, fitted, x, shuffled, [[], *columns.values()])
        errors += (weighted_squares(each - y[:, None], weights) / units).mean(axis=1) / shuffles
        total_weight += (len(x) if weights is None else weights.sum()) / shuffles
    rmse = np.sqrt(errors / total_weight)
    order = np.argsort(-rmse[1:], kind="stable")
    return {"column": np.array(list(columns))[order], "importance": (rmse[1:] - rmse[0])[order]}


def _predictions(
    problem: Problem, fitted: FittedModel, x: Array, shuffled: Array, groups: list[list[int]]
) -> Array:
    """(rows, groups, targets), with each group of features in turn taken from `shuffled`."""
    parts, size = [], max(VALUES_AT_ONCE // x.size, 1)
    for start in range(0, len(groups), size):
        batch = groups[start : start + size]
        copies = np.repeat(x[None], len(batch), axis=0)
        for copy, features in zip(copies, batch, strict=True):
            copy[:, features] = shuffled[:, features]
        flat = predict_with(fitted, problem, copies.reshape(-1, x.shape[1]))
        parts.append(flat.reshape(len(batch), len(x), -1))
    return np.concatenate(parts).transpose(1, 0, 2)


def _terms(problem: Problem, index: int) -> int:
    trial, kinds = problem.trials[index], problem.shape.kinds
    if not is_smooth(trial):
        return max(TERMS_OF_ANY_MODEL, len(kinds))
    return max(
        problem.family(trial).count_terms(trial, kinds) or TERMS_OF_A_CURVE * len(kinds), len(kinds)
    )
