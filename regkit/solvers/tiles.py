"""Rows cut into compact tiles, for compiled loops that measure many distances.

A tile is stored feature by feature, so that the distances to its rows are computed in SIMD lanes
while it stays in the cache. Its bounding box tells when all of it is too far away to matter.
Distances come from differences: ‖a‖² − 2a·b + ‖b‖² would lose the digits of close rows.

Euclidean distances are left squared throughout. `power` is the metric's Minkowski power.
"""

from typing import NamedTuple

import numpy as np

from regkit.support.arrays import Array
from regkit.support.compiled import Kernel, callable_from_kernels

MINKOWSKI_POWERS = {"manhattan": 1.0, "euclidean": 2.0, "chebyshev": np.inf}
FUSE = frozenset({"contract"})  # multiply-adds may be fused, and nothing is reordered
LANES = 32  # a vectorised loop takes this many numbers at a time, and leftovers one by one
FEATURES_AT_ONCE = 4  # in one pass over a tile
QUERIES_AT_ONCE = 32  # they lie close together, and take turns at a tile while it is in the cache


class Tiles(NamedTuple):
    """
    Attributes
    ----------
    points
        (tiles, features, rows of a tile). The last tile is filled up with points at infinity.
    rows
        (tiles, rows of a tile): each point's position among the rows that were given.
    lows, highs
        (features, tiles): the bounding boxes.
    """

    points: Array
    rows: Array
    lows: Array
    highs: Array

    @classmethod
    def of(cls, x: Array, size: int) -> "Tiles":
        """Each has `size` rows, rounded up to whole lanes."""
        size += -size % LANES
        rows = np.pad(_tree_order(x, np.arange(len(x)), size), (0, -len(x) % size), mode="edge")
        rows = rows.reshape(-1, size)
        points = _padded(x)[rows].transpose(0, 2, 1).copy()
        lows, highs = points.min(axis=2).T.copy(), points.max(axis=2).T.copy()
        points[-1, :, len(x) % size or size :] = np.inf
        return cls(points, rows, lows, highs)

    def arrange(self, x: Array, power: float) -> tuple[Array, Array, Array]:
        """Queries as the loops take them, each one's nearest tile, and an order by that tile."""
        x = _padded(x)
        homes = _nearest_tiles(x, self.lows, self.highs, power)
        return x, homes, np.argsort(homes)


def _padded(x: Array) -> Array:
    """With features of 0, which change no distance, to fill the last pass."""
    padded = np.zeros((len(x), x.shape[1] + -x.shape[1] % FEATURES_AT_ONCE))
    padded[:, : x.shape[1]] = x
    return padded


def _tree_order(x: Array, rows: Array, size: int) -> Array:
    """The rows in the order of a k-d tree's leaves, each split along its widest feature.

    Every first half has a power of two of tiles. So `tile ^ 1` is a tile's sibling, and
    `tile ^ step` for step = 0, 1, 2, … visits all the tiles, from the nearest branches outwards.
    """
    if len(rows) <= size:
        return rows
    half = size << ((len(rows) - 1) // size).bit_length() - 1
    widest = x[rows[:: len(rows) // size]].var(axis=0).argmax()  # a sample is enough to choose
    rows = rows[np.argpartition(x[rows, widest], half)]
    return np.concatenate([_tree_order(x, part, size) for part in (rows[:half], rows[half:])])


@callable_from_kernels()
def count_steps(n_tiles: int) -> int:
    """How many values of `step` it takes for `tile ^ step` to reach every tile."""
    steps = 1
    while steps < n_tiles:
        steps *= 2
    return steps


@callable_from_kernels(FUSE)
def _with_gap(distance: float, gap: float, power: float) -> float:
    """The distance after one more feature."""
    if power == 2:
        return distance + gap * gap
    return distance + abs(gap) if power == 1 else max(distance, abs(gap))


@callable_from_kernels(FUSE)
def distances_to_boxes(query: Array, lows: Array, highs: Array, power: float, out: Array) -> None:
    """No row of a tile is nearer than its box."""
    out[:] = 0.0
    for feature in range(len(query)):
        value = query[feature]
        for tile in range(len(out)):
            gap = max(lows[feature, tile] - value, value - highs[feature, tile], 0.0)
            out[tile] = _with_gap(out[tile], gap, power)


@callable_from_kernels(FUSE)
def distances_to_rows(query: Array, tile: Array, power: float, out: Array) -> float:
    """Fill `out` with the distances to a tile's rows, and give the least."""
    out[:] = 0.0
    for group in range(len(query) // FEATURES_AT_ONCE):
        first = group * FEATURES_AT_ONCE
        a, b, c, d = query[first], query[first + 1], query[first + 2], query[first + 3]
        for row in range(len(out)):
            distance = _with_gap(out[row], tile[first, row] - a, power)
            distance = _with_gap(distance, tile[first + 1, row] - b, power)
            distance = _with_gap(distance, tile[first + 2, row] - c, power)
            out[row] = _with_gap(distance, tile[first + 3, row] - d, power)
    # Floats from 0 up are in the order of their bits, and only an integer minimum is vectorised.
    least = np.float64(np.inf).view(np.uint64)
    for row in range(len(out)):
        least = min(least, np.float64(out[row]).view(np.uint64))
    return np.uint64(least).view(np.float64)


@Kernel
def _nearest_tiles(x: Array, lows: Array, highs: Array, power: float) -> Array:
    homes, bounds = np.zeros(len(x), np.int64), np.empty(lows.shape[1])
    for query in range(len(x)):
        distances_to_boxes(x[query], lows, highs, power, bounds)
        least = np.inf
        for tile in range(len(bounds)):
            if bounds[tile] < least:
                homes[query], least = tile, bounds[tile]
    return homes
