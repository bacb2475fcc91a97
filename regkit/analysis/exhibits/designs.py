"""A polynomial trial's terms and loss on the training rows, which several exhibits start from."""

from typing import Any

import numpy as np

from regkit.linalg.design import Design
from regkit.models.polynomial.factors import design_of
from regkit.search.problem import Problem
from regkit.support.arrays import Array


def training_design(problem: Problem, index: int) -> Design:
    trial = problem.trials[index]
    return design_of(problem.fold(problem.full_fit, [trial]), trial)


def term_names(problem: Problem, design: Design) -> Array:
    return np.array(design.basis.terms.names(problem.dataset.recipe.features), dtype=object)


def quadratic(design: Design, a: Array, z: Array) -> dict[str, Any]:
    """‖aw − z‖²/2n = ½wᵀHw − gᵀw + c"""
    weight = design.factor.total_weight
    ((h00, h01), (_, h11)), (g0, g1) = a.T @ a / weight, z @ a / weight
    return {"h00": h00, "h01": h01, "h11": h11, "g0": g0, "g1": g1, "c": z @ z / weight / 2}
