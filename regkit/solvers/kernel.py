"""Kernel regression: the mean target, with weights exp(−½(distance / bandwidth)²)."""

from collections.abc import Sequence

import numpy as np

from regkit.config.trial import Trial
from regkit.linalg.rows import BLOCK_ELEMENTS, Block
from regkit.support.arrays import Array

NEGLIGIBLE = -100.0  # an exponent; far smaller ones would be slow subnormal numbers
NARROWEST = 1e-150  # a bandwidth whose square is still above 0


class KernelSmoother:
    """One matrix of distances serves trials that differ in `bandwidth`."""

    def __init__(self, fitted: Block, trials: Sequence[Trial]) -> None:
        self.points, self.trials = fitted.x, trials
        self.weights = np.ones(len(fitted.y)) if fitted.weights is None else fitted.weights
        # One product with the kernel gives the denominator and every target's numerator.
        self.summands = np.column_stack([self.weights, self.weights[:, None] * fitted.y])

    def __call__(self, x: Array) -> tuple[Array, Array]:
        """Predictions (rows, trials, targets), and the nearest fitted row's share in each."""
        sums = np.empty((len(x), len(self.trials), self.summands.shape[1]))
        nearest_weight = np.empty((len(x), 1))
        size = max(BLOCK_ELEMENTS // 2 // len(self.points), 1)  # two such matrices fit the cache
        for start in range(0, len(x), size):
            part = slice(start, start + size)
            squares = self._squared_distances(x[part])
            nearest_weight[part, 0] = self.weights[squares.argmin(axis=1)]
            # Relative to the nearest row, whose kernel is then 1: the sum cannot underflow.
            squares -= squares.min(axis=1, keepdims=True)
            kernel = np.empty_like(squares)
            for i, trial in enumerate(self.trials):
                with np.errstate(over="ignore"):
                    np.multiply(squares, -0.5 / max(trial.bandwidth, NARROWEST) ** 2, out=kernel)
                np.exp(np.maximum(kernel, NEGLIGIBLE, out=kernel), out=kernel)
                sums[part, i] = kernel @ self.summands
        return sums[:, :, 1:] / sums[:, :, :1], nearest_weight / sums[:, :, 0]

    def _squared_distances(self, x: Array) -> Array:
        from scipy.spatial.distance import cdist

        metric = self.trials[0].metric
        if metric == "euclidean":
            return np.asarray(cdist(x, self.points, "sqeuclidean"))
        scipy_name = "cityblock" if metric == "manhattan" else metric
        return np.asarray(cdist(x, self.points, scipy_name) ** 2)
