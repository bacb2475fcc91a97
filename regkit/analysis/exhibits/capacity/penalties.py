"""What a penalty acts on: the loss of the two strongest terms, and the terms that it spares."""

from functools import partial
from typing import Any

import numpy as np

from regkit.analysis.exhibits.designs import quadratic, term_names, training_design
from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.linalg.controls import partial_out
from regkit.linalg.polynomial import terms_of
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
    names = term_names(problem, design)[design.columns]
    if not a.shape[1]:
        return None
    if a.shape[1] == 1:  # the loss is then flat along a second weight, which has no name
        return {"first": [names[0]]} | quadratic(design, np.hstack([a, np.zeros_like(a)]), z)
    unit = a / or_one(column_norms(a))
    first = int(np.argmax(abs(z @ unit)))
    rest = z - unit[:, first] * (unit[:, first] @ z)
    correlations = abs(rest @ unit)
    correlations[first] = -1
    second = int(np.argmax(correlations))
    row = {"first": [names[first]], "second": [names[second]]}
    return row | quadratic(design, a[:, [first, second]], z)


def plan_controls(result: ProblemResult) -> list[Analysis]:
    return [result.analysis(_controls, [])] if result.problem.shape.kinds.unpenalized else []


def _controls(problem: Problem) -> dict[str, Any]:
    """The names of the terms that `unpenalized` keeps out of the penalty."""
    degree = max(trial.parameters.get("degree", 1) for trial in problem.trials)
    terms = terms_of(problem.shape.kinds, degree)
    names = terms.names(problem.dataset.recipe.features)
    return {"term": [names[index] for index in terms.controls]}
