"""The scaled terms Φ that the objective penalises, derived from the fitted rows' factor."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from regkit.linalg.basis import Basis
from regkit.linalg.factor import Factor
from regkit.linalg.kinds import Kinds
from regkit.linalg.rows import Rows, block_size
from regkit.support.arrays import Array, column_norms

# `center=auto` centres a feature whose mean is this many standard deviations from 0. Its powers
# would be so alike that any penalty flattened the curve.
FAR_FROM_ZERO = 10
# A spread below this share of the numbers that cancelled in it may be nothing but rounding.
SUSPECTED_CONSTANT = 1e-7
# A term is constant if its values differ by less than this share of their size.
CONSTANT_RANGE = 1e-12


class ScalingRule(NamedTuple):
    """Trials with equal rules share their scaled terms."""

    scaling: str
    center: bool | str = "auto"
    intercept: str = "free"  # or penalised, or none


@dataclass(frozen=True, eq=False)
class Scaling:
    """Φ = (terms of `raw` − offset) × multiplier.

    Attributes
    ----------
    intercept
        `free`, `penalised` or `none`.
    raw
        Anchored at 0, or at the mean of a feature that `center` centres.
    shift
        (terms, terms), triangular: from coefficients in `raw` to those in the factor's basis.
    offset, multiplier
        (terms,). A term that carries nothing, such as a constant one, has the multiplier 0.
    matrix
        (factor rows, terms): the factor of Φ. `factor.z` goes with it.
    """

    rows: Rows
    factor: Factor
    intercept: str
    raw: Basis
    shift: Any
    offset: Array
    multiplier: Array
    matrix: Array


def scale(rows: Rows, factor: Factor, rule: ScalingRule) -> Scaling:
    """Only `minmax`, and terms that may be constant, need another pass over the rows."""
    basis, has_free_intercept = factor.basis, rule.intercept == "free"

    # 1. The factor of the raw powers.
    raw = Basis(basis.terms, _centres(factor, rule), basis.unit)
    shift = basis.terms.shift((basis.anchor - raw.anchor) / basis.unit)
    matrix = _shifted(factor, shift)

    # 2. Their moments: the first row is ±√n times the means, and the rest is the centred data.
    root_n = matrix[0, 0]
    if has_free_intercept:
        offset, spread = matrix[0] / root_n, column_norms(matrix[1:]) / abs(root_n)
    else:  # nothing could absorb an offset, so the spread is about zero
        offset, spread = np.zeros(matrix.shape[1]), column_norms(matrix) / abs(root_n)

    # 3. Cancellation leaves a constant term a spread of rounding errors. Only its values can tell.
    noise = SUSPECTED_CONSTANT * (column_norms(factor.r) @ abs(shift)) / abs(root_n)
    varies = spread > noise
    is_doubtful = ~varies & (noise > 0)
    if rule.scaling == "minmax" or is_doubtful[1:].any():
        least, greatest = _extremes(rows, raw)
        magnitude = np.maximum(-least, greatest)
        extent = greatest - least if has_free_intercept else magnitude
        varies = (extent > CONSTANT_RANGE * magnitude) & (spread > 0)
        if rule.scaling == "minmax":
            spread = extent
            offset = least if has_free_intercept else offset

    # 4. Scale the terms, and their factor with them.
    if rule.scaling == "none":  # back to the data's own units
        multiplier, offset = basis.terms.at(basis.unit) * varies, np.zeros_like(spread)
    else:
        multiplier = np.divide(1, spread, out=np.zeros_like(spread), where=varies)
    multiplier[0] = 0 if rule.intercept == "none" else 1
    offset[0] = 0
    matrix[0] -= root_n * offset
    matrix *= multiplier
    if not np.isfinite(spread @ multiplier):
        raise OverflowError("the terms overflow float64; lower degree, or scale and centre them")
    return Scaling(rows, factor, rule.intercept, raw, shift, offset, multiplier, matrix)


def _shifted(factor: Factor, shift: Any) -> Array:
    """factor.r @ shift"""
    if factor.basis.terms.degree > 1 or isinstance(shift, np.ndarray):
        return np.asarray(factor.r @ shift)
    # Shifting a linear term adds a constant to it, and constants live in the first row.
    matrix = factor.r.copy()
    matrix[0] = matrix[0] @ shift
    return matrix


def is_centred(mean: Array, deviation: Array, kinds: Kinds, rule: ScalingRule) -> Array:
    """Whether `center` subtracts each feature's mean before its powers are taken."""
    wanted = rule.scaling != "none" if rule.center == "auto" else rule.center
    if not wanted or rule.intercept != "free":
        return np.zeros(mean.shape, dtype=bool)
    is_far = abs(mean) > FAR_FROM_ZERO * deviation
    return np.asarray(kinds.numeric & (is_far | (rule.center != "auto")))


def _centres(factor: Factor, rule: ScalingRule) -> Array:
    basis, (mean, deviation) = factor.basis, factor.feature_moments()
    mean = basis.anchor + basis.unit * mean
    return np.where(is_centred(mean, basis.unit * deviation, basis.terms.kinds, rule), mean, 0.0)


def _extremes(rows: Rows, basis: Basis) -> tuple[Array, Array]:
    least, greatest = np.full(len(basis.terms), np.inf), np.full(len(basis.terms), -np.inf)
    for block in rows.blocks(block_size(len(basis.terms))):
        values = basis.expand(block.x)
        np.minimum(least, values.min(axis=0), out=least)
        np.maximum(greatest, values.max(axis=0), out=greatest)
    return least, greatest
