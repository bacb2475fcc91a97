"""The last digits of the model that `normal` hands over, by iterative refinement.

The objective is quadratic, so one Newton step from any point would reach its minimum. The step
is tiny, so the rounded factor is good enough for the Hessian. Only the gradient must be exact:
it is summed over the rows themselves, in double-double arithmetic.

Arrays named `exact` are double-double polynomials, (2, terms, targets).
"""

import numpy as np

from regkit.linalg.basis import Basis
from regkit.linalg.design import Design
from regkit.linalg.double_double import plus, residual_sums, shifted, widened
from regkit.models.polynomial.fitted import Forms
from regkit.solvers import Solution
from regkit.support.arrays import EPSILON, Array, or_one

MOST_STEPS = 4  # each is a pass over the rows
ENOUGH_REDUCTION = 1e-8  # of the error, which starts with about half of float64's digits right


def forms_of(design: Design, solution: Solution, index: int = 0) -> Forms:
    """One trial's function, as it was solved."""
    weights = solution.weights[:, [index]]
    coefficients = design.coefficients(weights)
    return Forms(solution.polynomial[:, index], coefficients[:, 0], weights[:, 0])


def refine(design: Design, solution: Solution, lam: float) -> tuple[Forms, Array | None]:
    """The one trial's function, and for least squares its sums of squared errors, (targets,).

    A fit that its rows do not settle stays as it is.
    """
    if not lam and design.has_unique_solution:
        exact, errors = _least_squares(design, solution.polynomial[:, 0])
        return _rounded(design, design.basis, exact), errors
    if lam and design.can_refine_ridge(lam):
        return _rounded(design, design.raw, _ridge(design, solution.weights, lam)), None
    return forms_of(design, solution), None


def _least_squares(design: Design, polynomial: Array) -> tuple[Array, Array]:
    """v ← v + (BᵀB)⁻¹·Bᵀ(y − Bv), for the terms B of the centred basis."""
    exact, whitener = widened(polynomial), design.whitener
    # Each step leaves about this share of the error: ε times the squared condition number.
    left = EPSILON * np.sum(whitener**2) * np.sum(design.factor.r[:, : design.n_terms] ** 2)
    for step in range(1, MOST_STEPS + 1):
        correlation, errors = residual_sums(design.rows, design.basis, exact)
        whitened = whitener.T @ correlation
        exact = plus(exact, whitener @ whitened)
        if left**step < ENOUGH_REDUCTION:
            break
    # The errors were summed before the last step, which lowered them by ‖whitened‖².
    return exact, (errors - np.sum(whitened**2, axis=0)).clip(0)


def _ridge(design: Design, weights: Array, lam: float) -> Array:
    """w ← w + (ΦᵀΦ + λI)⁻¹·(Φᵀr − λw), for the residuals r.

    This is in the penalty's own basis, `raw`, where λw loses no digits.
    """
    scaling, n_terms = design.scaling, design.n_terms
    multiplier, offset = design.multiplier[:, None], scaling.offset[:n_terms, None]
    root_n = scaling.matrix[0, 0]
    means = scaling.matrix[0, :n_terms, None] / root_n if design.has_free_intercept else 0

    # 1. The residuals' correlation with the raw terms. The constant's is their sum.
    unscaled = design.unscaled(weights)[:, 0]
    exact = widened(unscaled)
    correlation, _ = residual_sums(design.rows, design.raw, exact)
    residual_sum = correlation[0]

    # 2. The same for the scaled terms, centred where a free intercept takes care of their means.
    correlation = multiplier * (correlation - offset * residual_sum) - means * residual_sum

    # 3. The step. At the optimum the correlation is λw.
    penalty_gradient = lam * unscaled / or_one(multiplier) * design.penalised[:, None]
    step = design.ridge_step(correlation - penalty_gradient, lam)
    if design.has_free_intercept:
        step[0] = residual_sum / root_n**2 - np.sum(means * step, axis=0)
    return plus(exact, design.unscaled(step[:, None])[:, 0])


def _rounded(design: Design, basis: Basis, exact: Array) -> Forms:
    """Each form is rounded only after its change of basis, which may cancel many digits."""
    polynomial = shifted(basis, exact, design.basis.anchor)
    raw = shifted(basis, exact, design.raw.anchor)
    plain = shifted(basis, exact, np.zeros_like(basis.anchor)) if design.raw.anchor.any() else raw
    coefficients = plain / basis.terms.at(basis.unit)[:, None]
    multiplier = design.multiplier[:, None]
    weights = np.divide(raw, multiplier, out=np.zeros_like(raw), where=multiplier != 0)
    return Forms(polynomial, coefficients, design.set_intercept(weights, design.scaling.matrix))
