"""What the lecture's two methods cost on the rows themselves, for the first target.

regkit's own solvers both start from one factor of the rows, so their times hide this trade.
"""

from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from regkit import textbook
from regkit.analysis.exhibits.descent.slices import first_descent
from regkit.analysis.exhibits.designs import training_design
from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.errors import RegkitError
from regkit.search.problem import Problem
from regkit.solvers.descent.objective import extreme_curvatures
from regkit.support.arrays import Array

CLOSE_ENOUGH = 1e-4  # a share above the least loss, at which the printed errors are the same
EXACT_FIT = 1e-12  # of the loss at w = 0: close enough where the least loss is 0
REPEATS = 3
# Limits that keep the exhibit to about a second.
MOST_CELLS, MOST_STEPS, MOST_OPERATIONS = 2**23, 20_000, 2e9


def plan(result: ProblemResult) -> list[Analysis]:
    jobs = (result.analysis(partial(_costs, index=i), [i]) for i in first_descent(result))
    return [replace(job, here=True) for job in jobs]  # a job beside it would spoil the times


def normal_operations(rows: int, terms: int) -> float:
    """Additions and multiplications: nd² for the symmetric XᵀX, 2nd for Xᵀy, and ⅔d³ to solve."""
    return rows * terms**2 + 2 * rows * terms + 2 / 3 * terms**3


def step_operations(rows: int, terms: int) -> float:
    """2nd for Xw, and 2nd for Xᵀ(Xw − y)."""
    return 4.0 * rows * terms


def _costs(problem: Problem, index: int) -> dict[str, Any]:
    design = training_design(problem, index)
    rows = design.rows.sample(MOST_CELLS // design.n_terms)
    root = np.ones(len(rows.y)) if rows.weights is None else np.sqrt(rows.weights)
    x = np.ascontiguousarray(root[:, None] * design.terms(rows.x)[:, design.multiplier != 0])
    y = root * rows.y[:, 0]
    if not design.has_unique_solution:
        raise RegkitError("XᵀX is singular, so the normal equation has no single solution")

    normal_seconds = np.inf
    for _ in range(REPEATS):
        start = perf_counter()
        best = textbook.normal_equation(x, y)
        normal_seconds = min(normal_seconds, perf_counter() - start)

    goal = (1 + CLOSE_ENOUGH) * textbook.loss(x, y, best) + EXACT_FIT * float(y @ y) / 2
    seconds, arrived = _descend(x, y, goal)
    return {
        "rows": [len(x)],
        "terms": x.shape[1],
        "normal_operations": normal_operations(*x.shape),
        "normal_seconds": normal_seconds,
        "step_operations": step_operations(*x.shape),
        "step_seconds": np.median(seconds),
        "steps": len(seconds),
        "arrived": arrived,
    }


def _descend(x: Array, y: Array, goal: float) -> tuple[list[float], bool]:
    """The seconds of each step from w = 0 at the safe rate, and whether the loss reached `goal`."""
    rate, w, seconds = 1 / extreme_curvatures(x)[1], np.zeros(x.shape[1]), []
    for _ in range(min(MOST_STEPS, int(MOST_OPERATIONS / step_operations(*x.shape)))):
        start = perf_counter()
        w = textbook.update(w, textbook.gradient(x, y, w), rate)
        seconds.append(perf_counter() - start)
        if textbook.loss(x, y, w) <= goal:
            return seconds, True
    return seconds, False
