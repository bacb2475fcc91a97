"""Models that need no setting, scored on the trials' own folds. They are never selected."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from regkit.analysis.jobs import Analysis, Failure
from regkit.analysis.problem_result import ProblemResult
from regkit.config.trial import Trial
from regkit.data.splits import size, way_of
from regkit.linalg.rows import Rows
from regkit.models.base import ROWS_PREDICTED_AT_ONCE
from regkit.models.folds import Fold, TrainingSet
from regkit.models.spline import SplineFamily
from regkit.search.problem import Problem
from regkit.support.arrays import Array

MOST_FITS = 20  # more folds than this, as under leave-one-out, share their fits
# What the spline may use, over all the folds and targets.
FITTED_ROWS, FEWEST_FITTED_ROWS, SCORED_ROWS = 20_000, 500, 100_000
MOST_FEATURES = 1_000
MOST_TARGETS_WITH_PAIRS = 4
SEASONS = (4, 7, 12, 24, 52, 168, 365)  # in rows
SPLINE = {"basis": "spline", "knots": "auto", "pairs": "auto", "target_transform": "none"}

Errors = dict[str, Array]  # by baseline, (folds, targets): weighted sums of squared errors


def plan(result: ProblemResult) -> list[Analysis]:
    problem = result.problem
    if not (problem.case.validation.checks and problem.n_folds and result.scores.is_usable.any()):
        return []
    groups = _groups_of_folds(problem)
    most_rows = max(
        FITTED_ROWS // len(groups) // len(problem.dataset.recipe.targets), FEWEST_FITTED_ROWS
    )
    shape = problem.shape._replace(rows=min(problem.shape.rows, most_rows))
    with_spline = _spline_trial(result) is None and len(shape.kinds) <= MOST_FEATURES
    seconds = SplineFamily().cost([], shape) if with_spline else 1e-8 * problem.shape.rows
    score = partial(_score, most_rows=most_rows if with_spline else 0)
    return [Analysis(result.number, partial(score, folds=own), seconds, True) for own in groups]


def with_baselines(result: ProblemResult, outcomes: Sequence[Any]) -> ProblemResult:
    if not outcomes:
        return result
    if failure := next((each for each in outcomes if isinstance(each, Failure)), None):
        note = f"There are no verdicts, because a baseline failed: {failure.reason}"
        return replace(result, failures=[*result.failures, note])
    baselines = {name: np.sum([own[name] for own in outcomes], axis=0) for name in outcomes[0]}
    if (index := _spline_trial(result)) is not None:
        baselines["spline"] = result.cv.errors[index, :-1]
    return replace(result, baselines=baselines)


def _spline_trial(result: ProblemResult) -> int | None:
    """A trial that is the spline baseline itself."""
    for index, trial in enumerate(result.problem.trials):
        is_baseline = SPLINE.items() <= trial.parameters.items() and trial.lam is None
        if is_baseline and result.scores.is_usable[index]:
            return index
    return None


def _groups_of_folds(problem: Problem) -> list[list[int]]:
    numbers = np.arange(problem.n_folds)
    largest = max(size(fold.held) for fold in problem.split.folds)
    if problem.n_folds <= MOST_FITS or largest * MOST_FITS > problem.shape.rows:
        return [[number] for number in range(problem.n_folds)]
    if way_of(problem.dataset, problem.case.validation) == "time":
        return [part.tolist() for part in np.array_split(numbers, MOST_FITS)]
    return [numbers[start::MOST_FITS].tolist() for start in range(MOST_FITS)]


def _score(problem: Problem, folds: list[int], most_rows: int) -> Errors:
    """Fit the rows that all these folds fit, and score each fold's held rows. Others get 0."""
    data, split = problem.dataset.observations, problem.split
    is_fitted = np.zeros(len(data.x), bool)
    is_fitted[split.rows(split.folds[folds[0]].fitted)] = True
    held = [split.rows(split.folds[number].held) for number in folds]
    rows = np.concatenate(held)
    is_fitted[rows] = False
    fitted, fold_of = np.flatnonzero(is_fitted), np.repeat(folds, [len(own) for own in held])
    weights = np.ones(len(data.x)) if data.weights is None else data.weights
    held_y, held_weights = data.y[rows], weights[rows]

    def by_fold(predictions: Array, scored: Array | slice = slice(None)) -> Array:
        squares = held_weights[scored, None] * (held_y[scored] - predictions) ** 2
        sums = [np.bincount(fold_of[scored], column, problem.n_folds) for column in squares.T]
        return np.column_stack(sums) * float(held_weights.sum() / held_weights[scored].sum())

    errors = {"mean": by_fold(np.average(data.y[fitted], 0, weights[fitted]))}
    if problem.dataset.recipe.lags:
        errors |= {
            name: by_fold(own[rows]) for name, own in naive_predictions(problem, fitted).items()
        }
    if most_rows:
        random = np.random.default_rng([problem.training.seed, folds[0]])
        scored = random.permutation(len(rows))[: SCORED_ROWS * len(folds) // problem.n_folds]
        scored = scored[np.argsort(rows[scored])]  # rows are always read in file order
        sample = random.permutation(fitted)[:most_rows]
        errors["spline"] = by_fold(_spline(problem, sample, rows[scored]), scored)
    return errors


def _spline(problem: Problem, fitted: Array, held: Array) -> Array:
    data = problem.dataset.observations
    pairs = "auto" if data.y.shape[1] <= MOST_TARGETS_WITH_PAIRS else 0
    trial = Trial(SplineFamily.name, SPLINE | {"lam": None, "pairs": pairs})
    rows = Rows.at(data, fitted).filled()
    new = Rows.at(data, held).as_new_to(rows)
    fold = Fold(TrainingSet.of(rows, [trial], problem.training.seed), rows, new, [trial])
    model = SplineFamily().fit_together(fold, [trial]).model(0)
    return np.concatenate([model.predict(x) for x, _, _ in new.blocks(ROWS_PREDICTED_AT_ONCE)])


def naive_predictions(problem: Problem, fitted: Array) -> dict[str, Array]:
    """For every row: the latest value, and the value of one season before each target."""
    data, recipe = problem.dataset.observations, problem.dataset.recipe
    names = [f"{name}_lag1" for name in recipe.outputs]
    if not set(names) <= set(recipe.features):
        return {}
    latest = data.x[:, [recipe.features.index(name) for name in names]]
    latest = np.where(np.isnan(latest), np.nanmedian(latest[fitted], axis=0), latest)
    series = problem.dataset.series
    order = np.argsort(series, kind="stable")

    def earlier(steps: int) -> Array:
        """The latest value stands in where a series is too young."""
        now, then = order[steps:], order[: len(order) - steps]
        is_same = series[now] == series[then]
        values = latest.copy()
        values[now[is_same]] = latest[then[is_same]]
        return values

    def forecast(season: int) -> Array:
        by_step = [earlier(-step % season) for step in range(1, recipe.horizon + 1)]
        return np.stack(by_step, axis=2).reshape(len(latest), -1)

    length = len(fitted) / len(np.unique(series[fitted]))  # of a series
    seasons = [season for season in SEASONS if 2 * season <= length] or SEASONS[:1]
    best = min(seasons, key=lambda season: np.sum((forecast(season) - data.y)[fitted] ** 2))
    return {"last_value": forecast(1), "seasonal": forecast(best)}
