"""The scaled terms Φ that the objective penalises, derived from the fitted rows' factor."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from regkit.linalg.basis import Basis
from regkit.linalg.factor import Factor
from regkit.linalg.rows import Rows, block_size
from regkit.support.arrays import Array, column_norms

FAR_FROM_ZERO = 10  # standard deviations
SUSPECTED_CONSTANT = 1e-7  # of the sizes that cancelled in a term's spread
ROUNDING = 1e-12


class ScalingRule(NamedTuple):
    """Trials with equal rules share their scaled terms."""

    scaling: str
    center: bool | str = "auto"
    intercept: str = "free"  # or penalised, or none


@dataclass(frozen=True, eq=False)
class Scaling:
    """Φ = (terms of `raw` − offset) × gain. A term that carries nothing has gain 0."""

    rows: Rows
    factor: Factor
    intercept: str  # free, penalised or none
    raw: Basis  # anchored at 0, or at the mean of a feature that is centred
    shift: Any  # from `raw`'s coefficients to those of the factor's basis
    offset: Array
    gain: Array
    matrix: Array  # the factor of Φ, beside `factor.z`


def scale(rows: Rows, factor: Factor, rule: ScalingRule) -> Scaling:
    basis, free = factor.basis, rule.intercept == "free"
    raw = Basis(basis.terms, _centres(factor, rule), basis.unit)
    shift = basis.terms.shift((basis.anchor - raw.anchor) / basis.unit)
    matrix = _shifted(factor, shift)
    root = matrix[0, 0]
    # With nothing shifted, a term's spread is its distance from zero and not from its mean.
    spread = column_norms(matrix[1:] if free else matrix) / abs(root)
    offset = matrix[0] / root if free else np.zeros_like(spread)

    # Cancellation leaves a constant term a spread of rounding errors. Only its values can tell.
    noise = SUSPECTED_CONSTANT * (column_norms(factor.r) @ abs(shift)) / abs(root)
    live = spread > noise
    if rule.scaling == "minmax" or (~live & (noise > 0))[1:].any():
        least, greatest = _extremes(rows, raw)
        size = np.maximum(-least, greatest)
        live = (greatest - least > ROUNDING * size if free else size > 0) & (spread > 0)
        if rule.scaling == "minmax":
            spread, offset = (greatest - least, least) if free else (size, offset)
    if rule.scaling == "none":
        gain, offset = basis.terms.at(basis.unit) * live, np.zeros_like(spread)
    else:
        gain = np.divide(1, spread, out=np.zeros_like(spread), where=live)
    gain[0], offset[0] = rule.intercept != "none", 0
    matrix[0] -= root * offset
    matrix *= gain
    if not np.isfinite(spread @ gain):
        raise OverflowError("the terms overflow float64; lower degree, or scale and centre them")
    return Scaling(rows, factor, rule.intercept, raw, shift, offset, gain, matrix)


def _shifted(factor: Factor, shift: Any) -> Array:
    if factor.basis.terms.degree > 1 or isinstance(shift, np.ndarray):
        return np.asarray(factor.r @ shift)
    # Shifting a linear term adds a constant to it, and constants live in the first row.
    matrix = factor.r.copy()
    matrix[0] = matrix[0] @ shift
    return matrix


def _centres(factor: Factor, rule: ScalingRule) -> Array:
    basis = factor.basis
    wanted = rule.scaling != "none" if rule.center == "auto" else rule.center
    if not wanted or rule.intercept != "free":
        return np.zeros_like(basis.anchor)
    mean, deviation = factor.feature_moments()
    mean = basis.anchor + basis.unit * mean
    centred = basis.terms.kinds.numeric
    if rule.center == "auto":
        centred = centred & (abs(mean) > FAR_FROM_ZERO * basis.unit * deviation)
    return np.where(centred, mean, 0.0)


def _extremes(rows: Rows, basis: Basis) -> tuple[Array, Array]:
    least, greatest = np.full(len(basis.terms), np.inf), np.full(len(basis.terms), -np.inf)
    for block in rows.blocks(block_size(len(basis.terms))):
        values = basis.expand(block.x)
        np.minimum(least, values.min(axis=0), out=least)
        np.maximum(greatest, values.max(axis=0), out=greatest)
    return least, greatest
