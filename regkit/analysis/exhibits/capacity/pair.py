"""The loss of the two strongest terms, which the penalties' balls meet."""

from functools import partial
from typing import Any

import numpy as np

from regkit.analysis.exhibits.designs import quadratic, term_names, training_design
from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.linalg.controls import partial_out
from regkit.search.problem import Problem
from regkit.support.arrays import column_norms, or_one


def plan_strongest_pair(result: ProblemResult) -> list[Analysis]:
    trials = result.problem.trials
    degrees = {i: trials[i].degree for i in result.refits if "degree" in trials[i].parameters}
    if not degrees:
        return []
    index = max(degrees, key=degrees.__getitem__)
    return [result.analysis(partial(_strongest_pair, index=index), [index], 0)]


def _strongest_pair(problem: Problem, index: int) -> dict[str, Any] | None:
    """The loss of the first two penalised terms to enter a forward selection, alone."""
    design = partial_out(training_design(problem, index))
    a, z = design.a, design.z[:, 0]
    if a.shape[1] < 2:
        return None
    unit = a / or_one(column_norms(a))
    first = int(np.argmax(abs(z @ unit)))
    rest = z - unit[:, first] * (unit[:, first] @ z)
    correlations = abs(rest @ unit)
    correlations[first] = -1
    second = int(np.argmax(correlations))
    names = term_names(problem, design)[design.columns]
    row = {"first": [names[first]], "second": [names[second]]}
    return row | quadratic(design, a[:, [first, second]], z)
