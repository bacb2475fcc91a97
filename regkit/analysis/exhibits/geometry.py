"""The loss as a surface over one or two weights, for the first target."""

from functools import partial
from typing import Any

import numpy as np

from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.linalg.controls import partial_out
from regkit.linalg.design import Design
from regkit.models.polynomial.factors import design_of
from regkit.models.polynomial.fitted import Polynomial
from regkit.models.polynomial.statistics import likelihood
from regkit.search.problem import Problem
from regkit.solvers.penalty import strengths
from regkit.support.arrays import Array, column_norms, or_one

MOST_COSINES = 6  # curves that one panel can tell apart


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


def plan_strongest_pair(result: ProblemResult) -> list[Analysis]:
    trials = result.problem.trials
    degrees = {i: trials[i].degree for i in result.refits if "degree" in trials[i].parameters}
    if not degrees:
        return []
    index = max(degrees, key=degrees.__getitem__)
    return [result.analysis(partial(_strongest_pair, index=index), [index], 0)]


def plan_profile(result: ProblemResult) -> list[Analysis]:
    if result.selected is None or not isinstance(result.scored, Polynomial):
        return []
    job = partial(_profile, index=result.selected, w=result.scored.weights[:, 0])
    return [result.analysis(job, [result.selected], 0)]


def _plane(problem: Problem, index: int, first_trial: int) -> dict[str, Any]:
    """J/n as a quadratic, and the scaled term Φ = at_zero + gain·x."""
    design = _design(problem, index)
    at_zero, at_one = design.terms(np.array([[0.0], [1.0]]))[:, 1]
    tau, gamma = np.array(strengths(problem.trials[index])) / design.factor.total_weight
    row = {"trial": [first_trial + index], "at_zero": at_zero, "gain": at_one - at_zero}
    quadratic = _quadratic(design, design.scaling.matrix[:, :2], design.factor.z[:, 0])
    return row | quadratic | {"tau": tau, "gamma": gamma}


def _strongest_pair(problem: Problem, index: int) -> dict[str, Any] | None:
    """The loss of the first two penalised terms to enter a forward selection, alone."""
    design = partial_out(_design(problem, index))
    a, z = design.a, design.z[:, 0]
    if a.shape[1] < 2:
        return None
    unit = a / or_one(column_norms(a))
    first = int(np.argmax(abs(z @ unit)))
    rest = z - unit[:, first] * (unit[:, first] @ z)
    correlations = abs(rest @ unit)
    correlations[first] = -1
    second = int(np.argmax(correlations))
    names = _term_names(problem, design)[design.columns]
    row = {"first": [names[first]], "second": [names[second]]}
    return row | _quadratic(design, a[:, [first, second]], z)


def _profile(problem: Problem, index: int, w: Array) -> dict[str, Any] | None:
    """Loss, likelihood and the residual's angles as the largest weight leaves its best value."""
    if not w[1:].any():
        return None
    design = _design(problem, index)
    phi, term = design.scaling.matrix[:, : design.n_terms], 1 + int(np.argmax(abs(w[1:])))
    residual = design.factor.z[:, 0] - phi @ w
    steps = np.linspace(-1, 1, 81) * np.linalg.norm(residual) / np.linalg.norm(phi[:, term]) / 2
    residuals = residual[:, None] - phi[:, [term]] * steps
    errors, names = column_norms(residuals) ** 2, _term_names(problem, design)
    cosines = phi.T @ residuals / np.outer(or_one(column_norms(phi)), or_one(np.sqrt(errors)))
    shown = [term, *(j for j in range(design.n_terms) if j != term)][:MOST_COSINES]
    columns = {
        "weight": w[term] + steps,
        "loss": errors / (2 * design.factor.total_weight),
        "log_likelihood": likelihood(errors, design.rows, 0)["log_likelihood"],
    }
    tiled = {name: np.tile(values, len(shown)) for name, values in columns.items()}
    return tiled | {"term": np.repeat(names[shown], len(steps)), "cosine": cosines[shown].ravel()}


def _design(problem: Problem, index: int) -> Design:
    trial = problem.trials[index]
    return design_of(problem.fold(problem.full_fit, [trial]), trial)


def _term_names(problem: Problem, design: Design) -> Array:
    return np.array(design.basis.terms.names(problem.dataset.recipe.features), dtype=object)


def _quadratic(design: Design, a: Array, z: Array) -> dict[str, Any]:
    """‖aw − z‖²/2n = ½wᵀHw − gᵀw + c"""
    weight = design.factor.total_weight
    ((h00, h01), (_, h11)), (g0, g1) = a.T @ a / weight, z @ a / weight
    return {"h00": h00, "h01": h01, "h11": h11, "g0": g0, "g1": g1, "c": z @ z / weight / 2}
