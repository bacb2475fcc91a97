"""The selected trial's forecasts of held-out rows, beside the naive ones, for the first target."""

from functools import partial
from math import isqrt
from typing import Any

import numpy as np

from regkit.analysis.baselines import naive_predictions
from regkit.analysis.exhibits.series.times import target_times
from regkit.analysis.jobs import Analysis
from regkit.analysis.paired import paired_test
from regkit.analysis.problem_result import ProblemResult
from regkit.analysis.refits import fit_on
from regkit.analysis.selected import predict_with
from regkit.data.splits import way_of
from regkit.linalg.rows import Rows
from regkit.models.base import ROWS_PREDICTED_AT_ONCE, FittedModel
from regkit.search.problem import Problem
from regkit.support.arrays import Array, or_one

MOST_ROWS = 3_000  # the latest held-out ones; a picture has fewer pixels across
ROUNDING = 1e-9  # of the target's size: forecasts that differ by less are the same


def why_no_forecast(problem: Problem) -> str | None:
    recipe, way = problem.dataset.recipe, way_of(problem.dataset, problem.case.validation)
    if not (recipe.lags or (way == "time" and recipe.time)):
        return "needs a series. Set lags, or split=time with a date or a time_column."
    if not (len(problem.split.test) or problem.n_folds):
        return "needs rows that are held out. Set test_size above 0, or cv."
    return None


def plan_forecast(result: ProblemResult) -> list[Analysis]:
    index, scored = result.selected, result.scored
    if index is None or scored is None or why_no_forecast(result.problem):
        return []
    job = partial(_forecast, index=index, scored=scored, seasonal="seasonal" in result.baselines)
    return [result.analysis(job, [index], fits=0 if len(result.problem.split.test) else 1)]


def _forecast(problem: Problem, index: int, scored: FittedModel, seasonal: bool) -> dict[str, Any]:
    """The rows of one series, with forecasts where they are held out. Scores are of all such rows.

    Those are the test rows, or without any the last fold's.
    """
    split, data = problem.split, problem.dataset.observations
    if len(split.test):
        model, fitted, held = scored, problem.training.rows().filled(), split.test
    else:
        earlier, held = (np.sort(split.rows(spans)) for spans in split.folds[-1])
        model, fitted = fit_on(problem, problem.trials[index], earlier)
    blocks = Rows.at(data, held).as_new_to(fitted).blocks(ROWS_PREDICTED_AT_ONCE)
    forecasts = {
        "model": np.concatenate([predict_with(model, problem, x)[:, 0] for x, _, _ in blocks]),
        **_naive_forecasts(problem, fitted.index, held),
    }
    if not seasonal:
        forecasts.pop("seasonal", None)

    series, times = problem.dataset.series, target_times(problem)
    own = held[series[held] == series[held[-1]]][-MOST_ROWS:]
    rows = problem.dataset.rows[series[problem.dataset.rows] == series[held[-1]]]
    first, last = np.searchsorted(rows, own[[0, -1]])
    shown = rows[max(first - len(own), 0) : last + 1][-2 * MOST_ROWS :]  # with as long a past
    columns = {"time": times.values[shown], "actual": data.y[shown, 0]}
    for name, values in forecasts.items():
        everywhere = np.full(len(data.y), np.nan)
        everywhere[own] = values[np.searchsorted(held, own)]
        columns[name] = everywhere[shown]
    return {
        **columns,
        **_scores(problem, held, forecasts),
        "time_name": times.name,
        "are_dates": times.are_dates,
        "held_rows": len(held),
        "held_series": len(np.unique(series[held])),
    }


def _naive_forecasts(problem: Problem, fitted: Array, held: Array) -> dict[str, Array]:
    """Those of the baselines. A model that does not see the target's past has a fairer rival."""
    if problem.dataset.recipe.lags and (naive := naive_predictions(problem, fitted)):
        return {name: values[held, 0] for name, values in naive.items()}
    before = fitted[np.maximum(np.searchsorted(fitted, held) - 1, 0)]
    return {"last_training_value": problem.dataset.observations.y[before, 0]}


def _scores(problem: Problem, held: Array, forecasts: dict[str, Array]) -> dict[str, float]:
    """Each RMSE, and the p-value of each naive forecast being as good as the model."""
    data = problem.dataset.observations
    actual = data.y[held, 0]
    weights = np.ones(len(held)) if data.weights is None else data.weights[held]
    squares = {n: weights * (actual - own) ** 2 / weights.sum() for n, own in forecasts.items()}
    scores = {f"rmse_{name}": float(own.sum() ** 0.5) for name, own in squares.items()}
    order = np.argsort(problem.dataset.series[held], kind="stable")
    for name in list(forecasts)[1:]:
        is_same = abs(forecasts["model"] - forecasts[name]).max() <= ROUNDING * abs(actual).max()
        pair = squares["model"][order], squares[name][order]
        scores[f"p_{name}"] = 1.0 if is_same else p_value_of_tie(*pair)
    return scores


def p_value_of_tie(first: Array, second: Array) -> float:
    """A paired t-test of two forecasts' squared errors, which are in the order of time.

    Errors that are near in time are alike, so each stretch of about √rows counts once, with its
    sums a and b as (a − b)/(a + b). A plain difference would let one wild stretch hide a steady
    lead. If the stretches favour one forecast and the totals the other, neither has won.
    """
    stretches = np.arange(len(first)) * isqrt(len(first)) // len(first)
    a, b = np.bincount(stretches, first), np.bincount(stretches, second)
    leads = (a - b) / or_one(a + b)
    if len(leads) < 2 or leads.sum() * (a - b).sum() <= 0:
        return 1.0
    return float(paired_test(leads[None], overlap=0).p_value[0])
