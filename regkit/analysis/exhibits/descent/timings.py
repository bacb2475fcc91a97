"""How long each trial takes when it is fitted alone, from the raw rows."""

from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.search.problem import Problem

REPEATS = 3


def plan(result: ProblemResult) -> list[Analysis]:
    jobs = ((partial(_time, index=i, first=result.first), i) for i in result.refits)
    return [replace(result.analysis(job, [index], REPEATS), here=True) for job, index in jobs]


def _time(problem: Problem, index: int, first: int) -> dict[str, Any]:
    trial, times = problem.trials[index], []
    for _ in range(REPEATS):
        start = perf_counter()
        problem.family(trial).fit_together(problem.fold_alone(problem.full_fit, trial), [trial])
        times.append(perf_counter() - start)
    return {"trial": [first + index], "seconds": [min(times)]}
