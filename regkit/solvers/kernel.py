"""Kernel regression: the mean target, with weights exp(−½(distance / bandwidth)²)."""

from collections.abc import Sequence

import numpy as np

from regkit.config import limits
from regkit.config.schema import Trial
from regkit.errors import RegkitError
from regkit.linalg.design import Design
from regkit.linalg.rows import BLOCK_ELEMENTS
from regkit.solvers.base import Solution, Solver
from regkit.support.arrays import Array

NEGLIGIBLE = -100.0  # an exponent; far smaller ones would be slow subnormal numbers


def solve(design: Design, trials: Sequence[Trial]) -> Solution:
    from scipy.spatial.distance import cdist

    x, y, weights = design.rows.take()
    points, metric = design.terms(x)[:, 1:], trials[0].metric
    weights = np.ones(len(y)) if weights is None else weights
    sums_of = np.column_stack([weights, weights[:, None] * y])

    def squared_distances(queries: Array) -> Array:
        if metric == "euclidean":
            return np.asarray(cdist(queries, points, "sqeuclidean"))
        name = "cityblock" if metric == "manhattan" else metric
        return np.asarray(cdist(queries, points, name) ** 2)

    def smooth(x: Array) -> tuple[Array, Array]:
        sums, own = np.empty((len(x), len(trials), sums_of.shape[1])), np.empty((len(x), 1))
        size = max(BLOCK_ELEMENTS // 2 // len(points), 1)
        for start in range(0, len(x), size):
            part = slice(start, start + size)
            squares = squared_distances(design.terms(x[part])[:, 1:])
            own[part, 0] = weights[squares.argmin(axis=1)]
            # Relative to the nearest row, whose weight is then 1: the sum cannot underflow.
            squares -= squares.min(axis=1, keepdims=True)
            kernel = np.empty_like(squares)
            for i, trial in enumerate(trials):
                with np.errstate(over="ignore"):
                    np.multiply(squares, -0.5 / max(trial.bandwidth, 1e-150) ** 2, out=kernel)
                np.exp(np.maximum(kernel, NEGLIGIBLE, out=kernel), out=kernel)
                sums[part, i] = kernel @ sums_of
        return sums[:, :, 1:] / sums[:, :, :1], own / sums[:, :, 0]

    return Solution(["ok"] * len(trials), smooth=smooth)


def _check(trial: Trial, fewest_rows: int, most_rows: int) -> None:
    if most_rows > limits.KERNEL_ROWS:
        raise RegkitError(
            f"solver=kernel compares all pairs of {most_rows:,} rows; the limit is"
            f" {limits.KERNEL_ROWS:,}. Use solver=knn."
        )


SOLVER = Solver(
    "kernel",
    solve,
    reads=("scaling", "bandwidth", "metric"),
    together=("bandwidth",),
    cost=lambda rows, terms, trials: 1e-9 * rows**2 * (terms / 4 + len(trials)),
    check=_check,
)
