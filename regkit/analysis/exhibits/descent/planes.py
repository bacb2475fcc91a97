"""The loss as a surface over two weights, for the first target."""

from functools import partial
from typing import Any

import numpy as np

from regkit.analysis.exhibits.designs import quadratic, training_design
from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.errors import RegkitError
from regkit.search.problem import Problem
from regkit.solvers.penalty import strengths


def plan_planes(result: ProblemResult) -> list[Analysis]:
    """For each descent over an intercept and a slope."""
    problem, indices = result.problem, []
    for index in result.refits:
        trial = problem.trials[index]
        terms = problem.family(trial).count_terms(trial, problem.shape.kinds)
        if "lr" in trial.parameters and terms == 2:
            indices.append(index)
    plane = partial(_plane, first_trial=result.first)
    return [result.analysis(partial(plane, index=index), [index], 0) for index in indices]


def _plane(problem: Problem, index: int, first_trial: int) -> dict[str, Any]:
    """J/n as a quadratic, and the scaled term Φ = at_zero + gain·x."""
    design = training_design(problem, index)
    at_zero, at_one = design.terms(np.array([[0.0], [1.0]]))[:, 1]
    if at_one == at_zero:
        raise RegkitError("the feature is constant, so the line has no slope")
    tau, gamma = np.array(strengths(problem.trials[index])) / design.factor.total_weight
    row = {"trial": [first_trial + index], "at_zero": at_zero, "gain": at_one - at_zero}
    loss = quadratic(design, design.scaling.matrix[:, :2], design.factor.z[:, 0])
    loss["h00"] += gamma * design.penalised[0]
    return row | loss | {"tau": tau * design.penalised[1], "gamma": gamma * design.penalised[1]}
