"""When each row's first target falls."""

import numpy as np

from regkit.data.timeline import Times
from regkit.search.problem import Problem


def target_times(problem: Problem) -> Times:
    """Without a time column, a row's time is its place in its series."""
    dataset, series = problem.dataset, problem.dataset.series
    order = np.argsort(series, kind="stable")
    places = np.empty(len(order))
    places[order] = 1 + np.arange(len(order)) - np.searchsorted(series[order], series[order])
    times = dataset.times or Times("place in the series", places, False)
    if not dataset.recipe.lags:
        return times
    ahead = np.full(len(order), np.nan)  # a series' last row has no target, and is never used
    ahead[order[:-1]] = times.values[order[1:]]
    return times._replace(values=ahead)
