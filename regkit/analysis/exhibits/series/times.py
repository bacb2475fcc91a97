"""When each row's first target falls."""

from typing import NamedTuple

import numpy as np

from regkit.data.dates import as_dates
from regkit.data.splits import asked_way
from regkit.search.problem import Problem, _preparer
from regkit.support.arrays import Array


class Times(NamedTuple):
    name: str
    values: Array
    are_dates: bool  # then they are days since 1970


def target_times(problem: Problem) -> Times:
    """Without a time column, a row's time is its place in its series."""
    dataset, series = problem.dataset, series_of(problem)
    order = np.argsort(series, kind="stable")
    places = np.empty(len(order))
    places[order] = 1 + np.arange(len(order)) - np.searchsorted(series[order], series[order])
    times = _time_column(problem) or Times("place in the series", places, False)
    if not dataset.recipe.lags:
        return times
    ahead = np.full(len(order), np.nan)  # a series' last row has no target, and is never used
    ahead[order[:-1]] = times.values[order[1:]]
    return times._replace(values=ahead)


def series_of(problem: Problem) -> Array:
    """For each row, the number of its series."""
    dataset = problem.dataset
    if dataset.recipe.series and dataset.groups is not None:
        return dataset.groups
    return np.zeros(len(dataset.observations.x), int)


def _time_column(problem: Problem) -> Times | None:
    """A data set keeps only its matrices, so its table is read again. One in memory cannot be."""
    case, recipe = problem.case, problem.dataset.recipe
    if not recipe.time or not (case.source.path or case.source.name == problem.dataset.name):
        return None
    way = asked_way(case.validation)
    table = _preparer(None)(case.source, case.validation.seed, case.columns, way).table
    if not (dates := as_dates(table.columns[recipe.time], recipe.day_first)):
        return Times(recipe.time, table.numbers(recipe.time), False)
    return Times(recipe.time, table.days(recipe.time, dates, only_order=True), not dates.is_clock)
