"""The squared error along one weight, and over two, for the first target."""

from functools import partial
from typing import Any

import numpy as np

from regkit.analysis.exhibits.designs import term_names, training_design
from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.errors import RegkitError
from regkit.linalg.design import Design
from regkit.search.problem import Problem
from regkit.solvers.descent.objective import extreme_curvatures
from regkit.solvers.descent.schedule import batch_rows
from regkit.support.arrays import Array


def plan_parabola(result: ProblemResult) -> list[Analysis]:
    job = partial(_parabola, first=result.first)
    return [result.analysis(partial(job, index=i), [i], 0) for i in first_descent(result)]


def plan_valley(result: ProblemResult) -> list[Analysis]:
    if len(result.problem.shape.kinds) > 2:
        return []
    return [result.analysis(partial(_valley, index=i), [i], 0) for i in first_descent(result)]


def first_descent(result: ProblemResult) -> list[int]:
    """Its index, if there is one."""
    trials = result.problem.trials
    return sorted(index for index in result.refits if "lr" in trials[index].parameters)[:1]


def _parabola(problem: Problem, index: int, first: int) -> dict[str, Any]:
    """J(w)/n = least + curvature/2·(w − best)², with the other weights at their best values.

    The weight is that of the term that adds most to the fit.
    """
    design, trial = training_design(problem, index), problem.trials[index]
    phi, z = _per_row(design)
    best = np.linalg.lstsq(phi, z, rcond=None)[0]
    curvatures = np.sum(phi**2, axis=0)
    shares = curvatures * best**2
    term = 1 + int(np.argmax(shares[1:])) if shares[1:].any() else 0
    n_rows = len(design.rows)
    batch_weight = batch_rows(trial, n_rows) * design.factor.total_weight / n_rows
    return {
        "trial": [first + index],
        "term": term_names(problem, design)[term],
        "best": best[term],
        "least": np.sum((phi @ best - z) ** 2) / 2,
        "curvature": curvatures[term],
        "greatest_curvature": extreme_curvatures(phi)[1],  # over all the weights together
        "step_per_rate": batch_weight if trial.reduction == "sum" else 1.0,
    }


def _valley(problem: Problem, index: int) -> dict[str, Any]:
    """J/n = ½wᵀHw − gᵀw + c over two weights: a row in the data's units, and one standardised.

    Two features are centred, which takes the intercept out of the loss. One feature is paired
    with the intercept.
    """
    rows = training_design(problem, index).rows.take()
    x, y = rows.x, rows.y[:, 0]
    share = np.ones(len(y)) if rows.weights is None else rows.weights
    share = share / share.sum()
    if not np.ptp(x, axis=0).all():
        raise RegkitError("a feature is constant, so it cannot be standardised")
    centred = x - share @ x
    standardised = centred / np.sqrt(share @ centred**2)
    if x.shape[1] == 1:
        pairs = [np.column_stack([np.ones(len(y)), own]) for own in (x, standardised)]
    else:
        pairs, y = [centred, standardised], y - share @ y
    h = np.array([pair.T @ (share[:, None] * pair) for pair in pairs])
    g = np.array([pair.T @ (share * y) for pair in pairs])
    hessian = {"h00": h[:, 0, 0], "h01": h[:, 0, 1], "h11": h[:, 1, 1]}
    return {"scaled": [False, True], **hessian, "g0": g[:, 0], "g1": g[:, 1], "c": share @ y**2 / 2}


def _per_row(design: Design) -> tuple[Array, Array]:
    """The factors of Φ and y, for which ½‖Φw − y‖² is the loss per unit of row weight."""
    root = np.sqrt(design.factor.total_weight)
    return design.scaling.matrix[:, : design.n_terms] / root, design.factor.z[:, 0] / root
