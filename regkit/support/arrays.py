"""Names for arrays in annotations. Comments give the shapes."""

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
    """At most this many places in a sequence, from its first to its last."""
    return np.linspace(0, length - 1, min(most, length)).round().astype(int)
