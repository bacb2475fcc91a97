"""The type of arrays in annotations, and small pieces of arithmetic that many layers share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
EPSILON = float(np.finfo(float).eps)


def column_norms(matrix: Array) -> Array:
    norms: Array = np.sqrt(np.einsum("ij,ij->j", matrix, matrix))
    return norms


def or_one(values: Array) -> Array:
    """The values with 1 in place of 0, fit to divide by."""
    return np.where(values == 0, 1.0, values)


def evenly_spread(length: int, most: int) -> Array:
    """At most this many indices into a sequence, from its first to its last."""
    return np.linspace(0, length - 1, min(most, length)).round().astype(int)


def weighted_squares(residuals: Array, weights: Array | None) -> Array:
    """Summed over the rows, which are the first axis."""
    return np.tensordot(np.ones(len(residuals)) if weights is None else weights, residuals**2, 1)


def variance(y: Array, weights: Array | None) -> Array:
    """Of each column."""
    y = y - y[0]  # a constant column then has a variance of exactly 0
    return np.asarray(np.average((y - np.average(y, 0, weights)) ** 2, 0, weights))


def r_squared(errors: Array, totals: Array) -> Array:
    """NaN for a constant target, which has no variance to explain."""
    return np.asarray(1 - errors / np.where(totals > 0, totals, np.nan))


def as_plain_data(value: Any) -> Any:
    """Arrays as lists. JSON has no NaN, so what is not finite becomes None."""
    if not isinstance(value, np.ndarray | np.generic):
        return value
    array = np.asarray(value)
    if array.dtype.kind != "f" or (finite := np.isfinite(array)).all():
        return array.tolist()
    plain = array.astype(object)
    plain[~finite] = None
    return plain.tolist()
