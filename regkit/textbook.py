"""The lecture's own functions, with X as given: add its column of ones yourself.

X is (rows, weights), y has a number for each row, and w one for each column of X. Lists, data
frames and column vectors will do; rows and columns are matched by position. The results are flat
NumPy arrays. docs/textbook.md has the settings under which the rest of regkit gives these numbers.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regkit.errors import RegkitError, counted
from regkit.support.arrays import Array

__all__ = ["gradient", "loss", "normal_equation", "predict", "update"]


def predict(X: ArrayLike, w: ArrayLike) -> Array:
    """ŷ = Xw

    >>> predict([[1, 1], [1, 2], [1, 3]], [0, 1])
    array([1., 2., 3.])
    """
    X, w = _matrix(X), _for_columns(X, w)
    return np.asarray(X @ w)


def loss(X: ArrayLike, y: ArrayLike, w: ArrayLike, lam: float = 0) -> float:
    """J(w) = ½‖Xw − y‖² + λ/2·‖w‖², a sum over the rows and not a mean.

    >>> loss([[1, 1], [1, 2], [1, 3]], [1, 2, 2], [0, 1])
    0.5
    """
    y, w, lam = _for_rows(X, y), _for_columns(X, w), _size("lam", lam)
    return float(np.sum((predict(X, w) - y) ** 2) / 2 + lam / 2 * np.sum(w**2))


def gradient(X: ArrayLike, y: ArrayLike, w: ArrayLike, lam: float = 0) -> Array:
    """∇J(w) = Xᵀ(Xw − y) + λw

    >>> gradient([[1, 1], [1, 2], [1, 3]], [1, 2, 2], [0, 1])
    array([1., 3.])
    """
    X, y, w, lam = _matrix(X), _for_rows(X, y), _for_columns(X, w), _size("lam", lam)
    return np.asarray(X.T @ (predict(X, w) - y) + lam * w)


def update(w: ArrayLike, grad: ArrayLike, lr: float) -> Array:
    """w − α·∇J, one step of gradient descent. It returns new weights, and leaves w as it is.

    >>> update([0, 1], [1, 3], lr=0.1)
    array([-0.1,  0.7])
    """
    w = _vector("w", w)
    return w - _size("lr", lr) * _vector("grad", grad, len(w), f"w has {len(w):,}")


def normal_equation(X: ArrayLike, y: ArrayLike, lam: float = 0) -> Array:
    """The w that solves (XᵀX + λI)w = Xᵀy, where ∇J is 0. λ reaches the intercept too.

    >>> normal_equation([[1, 1], [1, 2], [1, 3]], [1, 2, 2]).round(3)
    array([0.667, 0.5  ])
    """
    X, y, lam = _matrix(X), _for_rows(X, y), _size("lam", lam)
    return np.linalg.solve(_invertible(X.T @ X + lam * np.eye(X.shape[1])), X.T @ y)


# The rest only checks the input. Unchecked, NumPy would take a column y from a flat Xw and make a
# square table of differences, and pandas would match rows by label: a wrong number, and no error.

# Solving loses as many of float64's 16 digits as the condition number has. This leaves four.
_WORST_CONDITION = 1e12


def _numbers(name: str, values: Any) -> Array:
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise RegkitError(f"{name} must hold only numbers, as many in every row.") from None
    # Weights may overflow, since watching a descent diverge is a lesson too.
    if name not in ("w", "grad") and not np.isfinite(array).all():
        raise RegkitError(f"{name} has a gap (NaN) or an infinite value. Remove or fill it.")
    return array


def _matrix(X: Any) -> Array:
    matrix = _numbers("X", X)
    if matrix.ndim != 2 or not matrix.size:
        raise RegkitError(
            f"X has the shape {matrix.shape}, but needs a row for each example and a column for"
            " each weight. For a line through x, use np.column_stack([np.ones(len(x)), x])."
        )
    return matrix


def _vector(name: str, values: Any, length: int | None = None, because: str = "") -> Array:
    array = _numbers(name, values)
    if sum(size > 1 for size in array.shape) > 1:
        raise RegkitError(f"{name} has the shape {array.shape}. Give one row or one column.")
    if length not in (None, array.size):
        raise RegkitError(f"{name} has {counted(array.size, 'number')}, but {because}.")
    return array.ravel()


def _for_rows(X: Any, y: Any) -> Array:
    rows = len(_matrix(X))
    return _vector("y", y, rows, f"X has {counted(rows, 'row')}. Give X a row for each y")


def _for_columns(X: Any, w: Any) -> Array:
    columns = _matrix(X).shape[1]
    hint = "An intercept needs a column of ones in X, and a weight in w"
    return _vector("w", w, columns, f"X has {counted(columns, 'column')}. {hint}")


def _size(name: str, value: Any) -> float:
    number = _numbers(name, value)
    if number.ndim or number < 0:
        raise RegkitError(f"{name}={value} is not one number of 0 or more.")
    return float(number)


def _invertible(matrix: Array) -> Array:
    """After rounding, a singular matrix is seldom exactly so, and NumPy would solve with it."""
    lengths = np.sqrt(matrix.diagonal())  # the columns' units cost no digits
    if not lengths.all() or np.linalg.cond(matrix / np.outer(lengths, lengths)) > _WORST_CONDITION:
        raise RegkitError(
            "XᵀX + λI has no usable inverse: a column of X is a mixture of the others, or nearly"
            " so. Remove it, add rows or raise lam; regkit.Regressor can fit X as it is."
        )
    return matrix
