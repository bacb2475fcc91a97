"""How long each trial takes when it is fitted alone, from the raw rows."""

from time import perf_counter
from typing import Any

from regkit.search.solved import Solved

REPEATS = 3


def timings(solved: Solved) -> dict[str, Any]:
    problem = solved.problem

    def seconds(place: int) -> float:
        start = perf_counter()
        solved.fit(problem.lone_fitter(problem.whole, problem.trials[place]), place)
        return perf_counter() - start

    places = sorted(solved.places)
    return {
        "trial": [solved.first + place for place in places],
        "seconds": [min(seconds(place) for _ in range(REPEATS)) for place in places],
    }
