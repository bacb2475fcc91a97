"""The last digits of the model that `normal` hands over: Newton steps in double-double."""

from typing import NamedTuple

import numpy as np

from regkit.linalg.basis import Basis
from regkit.linalg.design import WELL_CONDITIONED, Design
from regkit.linalg.double_double import plus, residual_sums, shifted
from regkit.solvers import Solution
from regkit.support.arrays import EPSILON, Array, or_one

MOST_STEPS = 4


class Forms(NamedTuple):
    """One function for each target, written three ways, each (terms, targets)."""

    polynomial: Array  # in the centred basis
    coefficients: Array
    weights: Array


def forms_of(design: Design, solution: Solution, position: int = 0) -> Forms:
    weights = solution.weights[:, [position]]
    coefficients = design.coefficients(weights)
    return Forms(solution.polynomial[:, position], coefficients[:, 0], weights[:, 0])


def refine(design: Design, solution: Solution, lam: float) -> tuple[Forms, Array | None]:
    """Also least squares' sums of squared errors. A fit that its rows do not settle stays as is."""
    height, width = design.a.shape
    if not lam and design.determined:
        exact, errors = _least_squares(design, solution.polynomial[:, 0])
        return _rounded(design, design.basis, exact), errors
    if lam and 0 < width <= height and design.svd[1][0] < WELL_CONDITIONED * np.sqrt(lam):
        return _rounded(design, design.raw, _ridge(design, solution.weights, lam)), None
    return forms_of(design, solution), None


def _least_squares(design: Design, polynomial: Array) -> tuple[Array, Array]:
    exact, whitener = np.array([polynomial, np.zeros_like(polynomial)]), design.whitener
    # Each step leaves about this share of the error: ε times the squared condition number.
    left = EPSILON * np.sum(whitener**2) * np.sum(design.factor.r[:, : design.count] ** 2)
    for step in range(1, MOST_STEPS + 1):
        pull, errors = residual_sums(design.rows, design.basis, exact)
        whitened = whitener.T @ pull
        exact = plus(exact, whitener @ whitened)
        if left**step < 1e-8:
            break
    return exact, (errors - np.sum(whitened**2, axis=0)).clip(0)


def _ridge(design: Design, weights: Array, lam: float) -> Array:
    """In the penalty's own basis, where its gradient loses no digits."""
    start, scaling, count = design.unscaled(weights)[:, 0], design.scaling, design.count
    exact = np.array([start, np.zeros_like(start)])
    pull, _ = residual_sums(design.rows, design.raw, exact)
    gain, root = design.gain[:, None], scaling.matrix[0, 0]
    means = scaling.matrix[0, :count, None] / root if design.free else 0
    gradient = gain * (pull - scaling.offset[:count, None] * pull[0]) - means * pull[0]
    gradient = (gradient - lam * start / or_one(gain))[design.columns]
    _, s, vt = design.svd
    step = np.zeros_like(start)
    step[design.columns] = vt.T @ (vt @ gradient / (s[:, None] ** 2 + lam))
    if design.free:
        step[0] = pull[0] / root**2 - np.sum(means * step, axis=0)
    return plus(exact, design.unscaled(step[:, None])[:, 0])


def _rounded(design: Design, basis: Basis, exact: Array) -> Forms:
    raw, gain = shifted(basis, exact, design.raw.anchor), design.gain[:, None]
    plain = shifted(basis, exact, np.zeros_like(basis.anchor)) if design.raw.anchor.any() else raw
    weights = design.complete((raw / or_one(gain))[design.columns, None])[:, 0]
    coefficients = plain / basis.terms.at(basis.unit)[:, None]
    return Forms(shifted(basis, exact, design.basis.anchor), coefficients, weights)
