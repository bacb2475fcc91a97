"""Kernel regression: the mean target, with weights exp(−½(distance / bandwidth)²).

Each kernel is taken relative to that of the nearest fitted row, which is then 1. The mean is the
same, and its denominator cannot underflow.
"""

import math
from collections.abc import Sequence

import numpy as np

from regkit.config.trial import Trial
from regkit.linalg.rows import BLOCK_ELEMENTS, Block
from regkit.solvers.tiles import (
    FUSE,
    MINKOWSKI_POWERS,
    QUERIES_AT_ONCE,
    Groups,
    Tiles,
    count_steps,
    distances_to_boxes,
    distances_to_rows,
)
from regkit.support.arrays import Array
from regkit.support.compiled import REORDER, Kernel, callable_from_kernels

NEGLIGIBLE = -145.0  # a power of two, 92 bits below the rounding of the nearest row's kernel
NARROWEST = 1e-150  # a bandwidth whose square is still above 0
COMPILED_FROM = 3_000  # fitted rows; a sweep on fewer is over before Numba has loaded
TILE_ROWS = 512

# Taylor's series of 2ʳ, highest power first. For |r| ≤ ½ the rest is below 10⁻¹⁷.
_SERIES = tuple(math.log(2) ** n / math.factorial(n) for n in reversed(range(14)))
# Adding this rounds to an integer, and leaves that, plus the exponent's bias, in the lowest bits.
_ROUNDER = 1.5 * 2**52 + 1023


class KernelSmoother:
    """Each distance is computed once for trials that differ in `bandwidth`."""

    def __init__(self, fitted: Block, trials: Sequence[Trial]) -> None:
        self.points, self.metric = fitted.x, trials[0].metric
        # The kernel is 2^(rate · distance²).
        bandwidths = np.array([max(trial.bandwidth, NARROWEST) for trial in trials], dtype=float)
        self.rates = -0.5 / math.log(2) / bandwidths / bandwidths
        weights = np.ones(len(fitted.y)) if fitted.weights is None else fitted.weights
        # One product with the kernel gives the denominator and every target's numerator.
        self.summands = np.column_stack([weights, weights[:, None] * fitted.y])
        self.tiles = Tiles.of(fitted.x, TILE_ROWS) if len(fitted.x) >= COMPILED_FROM else None
        if self.tiles:
            self.summands = self.summands[self.tiles.rows].transpose(0, 2, 1).copy()

    def __call__(self, x: Array) -> tuple[Array, Array]:
        """Predictions (rows, trials, targets), and the share of a nearest row of weight 1."""
        if self.tiles:
            power = MINKOWSKI_POWERS[self.metric]
            sums = _sums_by_tile(self.tiles.groups(x), self.tiles, self.summands, self.rates, power)
        else:
            sums = self._sums(x)
        return sums[:, :, 1:] / sums[:, :, :1], 1 / sums[:, :, 0]

    def _sums(self, x: Array) -> Array:
        """Σ kernel · summands over the fitted rows, (rows, trials, summands)."""
        sums = np.empty((len(x), len(self.rates), self.summands.shape[1]))
        size = max(BLOCK_ELEMENTS // 2 // len(self.points), 1)  # two such matrices fit the cache
        for start in range(0, len(x), size):
            part = slice(start, start + size)
            squares = self._squared_distances(x[part])
            squares -= squares.min(axis=1, keepdims=True)
            kernel = np.empty_like(squares)
            for i, rate in enumerate(self.rates):
                with np.errstate(over="ignore"):
                    np.multiply(squares, rate, out=kernel)
                np.exp2(np.maximum(kernel, NEGLIGIBLE, out=kernel), out=kernel)
                sums[part, i] = kernel @ self.summands
        return sums

    def _squared_distances(self, x: Array) -> Array:
        from scipy.spatial.distance import cdist

        if self.metric == "euclidean":
            return np.asarray(cdist(x, self.points, "sqeuclidean"))
        scipy_name = "cityblock" if self.metric == "manhattan" else self.metric
        return np.asarray(cdist(x, self.points, scipy_name) ** 2)


@callable_from_kernels(FUSE)
def exp2(exponent: float) -> float:
    """2ⁿ⁺ʳ = 2ⁿ·2ʳ for the nearest integer n. Unlike the C library's, it runs in SIMD lanes."""
    rounded = exponent + _ROUNDER
    rest = exponent - (rounded - _ROUNDER)
    # Horner's rule on the odd and the even powers apart, so that neither waits for the other.
    square, odd, even = rest * rest, _SERIES[0], _SERIES[1]
    for n in range(2, len(_SERIES), 2):
        odd, even = odd * square + _SERIES[n], even * square + _SERIES[n + 1]
    return (odd * rest + even) * np.int64(np.float64(rounded).view(np.int64) << 52).view(np.float64)


@callable_from_kernels(FUSE)
def _fill_kernel(squares: Array, nearest: float, rate: float, kernel: Array) -> None:
    for row in range(len(squares)):
        exponent = rate * (squares[row] - nearest)
        kernel[row] = exp2(exponent) if exponent > NEGLIGIBLE else 0.0


@callable_from_kernels(REORDER)
def _add_products(kernel: Array, summands: Array, sums: Array) -> None:
    for column in range(len(sums)):
        total = 0.0
        for row in range(len(kernel)):
            total += kernel[row] * summands[column, row]
        sums[column] += total


@Kernel
def _sums_by_tile(
    groups: Groups, tiles: Tiles, summands: Array, rates: Array, power: float
) -> Array:
    """`KernelSmoother._sums` in one pass, relative to the nearest row so far.

    A tile is skipped only if each of its kernels would be 0, so no trial's sums depend on the
    other bandwidths, and no query's on the other queries.
    """
    x, (n_tiles, size) = groups.x, tiles.rows.shape
    sums, nearest = np.zeros((len(x), len(rates), summands.shape[1])), np.full(len(x), np.inf)
    bounds, squares, kernel = np.empty((QUERIES_AT_ONCE, n_tiles)), np.empty(size), np.empty(size)
    slowest = rates.max()
    for group, home in enumerate(groups.homes):
        queries = groups.order[groups.starts[group] : groups.starts[group + 1]]
        for i, query in enumerate(queries):
            distances_to_boxes(x[query], x[query], tiles.lows, tiles.highs, power, bounds[i])
        for step in range(count_steps(n_tiles)):
            tile = home ^ step
            if tile >= n_tiles:
                continue
            for i, query in enumerate(queries):
                bound = bounds[i, tile] if power == 2 else bounds[i, tile] ** 2
                if slowest * (bound - nearest[query]) < NEGLIGIBLE:
                    continue
                least = distances_to_rows(x[query], tiles.points[tile], power, squares)
                if power != 2:
                    least *= least
                    for row in range(size):
                        squares[row] *= squares[row]
                if least < nearest[query]:
                    for trial, rate in enumerate(rates):
                        factor = 2.0 ** (rate * (nearest[query] - least)) if step else 0.0
                        for column in range(sums.shape[2]):
                            sums[query, trial, column] *= factor
                    nearest[query] = least
                for trial, rate in enumerate(rates):
                    if rate * (least - nearest[query]) > NEGLIGIBLE:
                        _fill_kernel(squares, nearest[query], rate, kernel)
                        _add_products(kernel, summands[tile], sums[query, trial])
    return sums
