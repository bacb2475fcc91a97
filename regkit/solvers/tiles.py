"""Rows cut into compact tiles, for compiled loops that measure many distances.

A tile is stored feature by feature, so that the distances to its rows are computed in SIMD lanes
while it stays in the cache. Its bounding box tells when all of it is too far away to matter.
Distances come from differences: ‖a‖² − 2a·b + ‖b‖² would lose the digits of close rows.

Euclidean distances are left squared throughout. `power` is the metric's Minkowski power.
"""

from typing import NamedTuple

import numpy as np

from regkit.support.arrays import Array
from regkit.support.compiled import callable_from_kernels

MINKOWSKI_POWERS = {"manhattan": 1.0, "euclidean": 2.0, "chebyshev": np.inf}
FUSE = frozenset({"contract"})  # multiply-adds may be fused, and nothing is reordered
LANES = 32  # a vectorised loop takes this many numbers at a time, and leftovers one by one
FEATURES_AT_ONCE = 4  # in one pass over a tile
SAMPLED_PER_BRANCH = 32  # rows that choose the feature of a split
QUERIES_AT_ONCE = 32  # they lie close together, and take turns at a tile while it is in the cache


class Tiles(NamedTuple):
    """The fitted rows, in tiles of equal size.

    Attributes
    ----------
    points
        (tiles, features, rows of a tile). The last tile is filled up with points at infinity.
    rows
        (tiles, rows of a tile): each point's position among the rows that were given.
    lows, highs
        (features, tiles): the bounding boxes.
    split_features, split_values
        (tiles,). The tiles are the leaves of a k-d tree; this is the split just before each.
    """

    points: Array
    rows: Array
    lows: Array
    highs: Array
    split_features: Array
    split_values: Array

    @classmethod
    def of(cls, x: Array, size: int) -> "Tiles":
        """Each has `size` rows, rounded up to whole lanes.

        The first half of every split has a power of two of tiles. So `tile ^ 1` is a tile's
        sibling, and `tile ^ step` for step = 0, 1, 2, … goes from the nearest branches outwards.
        """
        size += -size % LANES
        n_tiles, columns, order = -(-len(x) // size), x.T.copy(), np.arange(len(x))
        features, values = np.zeros(n_tiles, np.int64), np.zeros(n_tiles)
        for half in _halves(n_tiles):
            starts = np.arange(half, n_tiles, 2 * half)  # of the second halves
            # Each branch is split along its widest feature, which a sample is enough to find.
            ends = (starts - half) * size, (starts + half) * size
            sampled = np.linspace(*ends, SAMPLED_PER_BRANCH, endpoint=False).astype(int) % len(x)
            features[starts] = x[order[sampled]].var(axis=0).argmax(axis=1)
            for start in starts.tolist():
                branch = order[(start - half) * size : (start + half) * size]
                branch[:] = branch[columns[features[start]].take(branch).argpartition(half * size)]
            values[starts] = x[order[starts * size], features[starts]]
        rows = np.pad(order, (0, -len(x) % size), mode="edge").reshape(n_tiles, size)
        points = _padded(x).take(rows, axis=0).transpose(0, 2, 1).copy()
        lows, highs = points.min(axis=2).T.copy(), points.max(axis=2).T.copy()
        points[-1, :, len(x) % size or size :] = np.inf
        return cls(points, rows, lows, highs, features, values)

    def groups(self, x: Array) -> "Groups":
        """Send each query down the tree to its home tile, and group those that share one."""
        homes, n_tiles, each = np.zeros(len(x), np.int64), len(self.rows), np.arange(len(x))
        for half in _halves(n_tiles):
            split = np.minimum(homes + half, n_tiles - 1)
            is_beyond = x[each, self.split_features[split]] >= self.split_values[split]
            homes += half * (is_beyond & (homes + half < n_tiles))
        order = np.argsort(homes)
        homes = homes[order]
        starts = np.flatnonzero((each - homes.searchsorted(homes)) % QUERIES_AT_ONCE == 0)
        return Groups(_padded(x), order, np.append(starts, len(x)), homes[starts])


class Groups(NamedTuple):
    """Queries `x`. Group g is `order[starts[g] : starts[g + 1]]`, and falls in tile `homes[g]`."""

    x: Array
    order: Array
    starts: Array
    homes: Array


def _halves(n_tiles: int) -> list[int]:
    """How many tiles the first half of a split has, from the root down."""
    return [2**level for level in reversed(range((n_tiles - 1).bit_length()))]


def _padded(x: Array) -> Array:
    """With features of 0, which change no distance, to fill the last pass."""
    padded = np.zeros((len(x), x.shape[1] + -x.shape[1] % FEATURES_AT_ONCE))
    padded[:, : x.shape[1]] = x
    return padded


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
def distances_to_boxes(
    low: Array, high: Array, lows: Array, highs: Array, power: float, out: Array
) -> None:
    """From one box to many, (features, boxes). A point is a box whose two corners are the same."""
    out[:] = 0.0
    for feature in range(len(low)):
        least, most = low[feature], high[feature]
        for box in range(len(out)):
            gap = max(lows[feature, box] - most, least - highs[feature, box], 0.0)
            out[box] = _with_gap(out[box], gap, power)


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
