"""k nearest neighbours: the mean target of the closest fitted rows."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from regkit.config.trial import Trial
from regkit.linalg.rows import BLOCK_ELEMENTS, Block
from regkit.solvers.tiles import (
    LANES,
    MINKOWSKI_POWERS,
    QUERIES_AT_ONCE,
    Groups,
    Tiles,
    count_steps,
    distances_to_boxes,
    distances_to_rows,
)
from regkit.support.arrays import Array
from regkit.support.compiled import Kernel, callable_from_kernels
from regkit.support.lazy import lazy

LEAF_SIZE = 32  # rows that the tree compares directly; it also decides which tied rows it returns
COMPILED_FROM = 5_000  # fitted rows; a sweep on fewer is over before Numba has loaded
MOST_SCANNED = 256  # neighbours; the scan's sort takes k² steps
SMALLEST_TILE = 128  # rows; fewer would not repay the start of a vectorised loop
BISECTIONS = 6  # a closer limit would save less than it costs
TIED_WITHIN = 1e-12  # relative; the scan and the tree round a distance differently

# From points and k to rising distances and their fitted rows, each (points, k).
Search = Callable[[Array, int], tuple[Array, Array]]


class NearestNeighbors:
    """One search serves trials that differ in `neighbors` and `weighting`.

    Where rows tie at the k-th distance, the neighbours are those that SciPy's tree returns when it
    is asked for just k.
    """

    def __init__(self, fitted: Block, trials: Sequence[Trial]) -> None:
        self.points, self.y, self.trials = fitted.x, fitted.y, trials
        self.power = MINKOWSKI_POWERS[trials[0].metric]

    def __call__(self, x: Array) -> tuple[Array, Array]:
        """Predictions (rows, trials, targets), and the nearest fitted row's share in each."""
        predictions = np.empty((len(x), len(self.trials), self.y.shape[1]))
        own_share = np.empty((len(x), len(self.trials)))
        ks = np.array([trial.neighbors for trial in self.trials])
        # A trial's own k chooses its search, so that its rounding is the same in any sweep.
        is_scanned = (ks <= MOST_SCANNED) & (len(self.points) >= COMPILED_FROM)
        for search, chosen in (self._scan, is_scanned), (self._ask_tree, ~is_scanned):
            if not chosen.any():
                continue
            trials = [self.trials[index] for index in np.flatnonzero(chosen).tolist()]
            size = max(4 * BLOCK_ELEMENTS // (ks[chosen].max() * self.y.shape[1]), 32)
            for start in range(0, len(x), size):
                part = slice(start, start + size)
                predictions[part, chosen], own_share[part, chosen] = self._means(
                    x[part], trials, search
                )
        return predictions, own_share

    def _means(self, x: Array, trials: Sequence[Trial], search: Search) -> tuple[Array, Array]:
        """Running sums over the neighbours give the weighted mean for every k."""
        # One more than the largest k shows whether the k-th is tied.
        count = min(max(trial.neighbors for trial in trials) + 1, len(self.points))
        distances, rows = search(x, count)
        is_tied = distances[:, 1:] <= distances[:, :-1] * (1 + TIED_WITHIN)
        running = {}
        for weighting in {trial.weighting for trial in trials}:
            weights = _weights(distances, weighting)
            sums = np.cumsum(weights[:, :, None] * self.y.take(rows, axis=0), axis=1)
            running[weighting] = weights, sums, np.cumsum(weights, axis=1)

        # Equal points have equal neighbours, and ties come mostly from data with many of them.
        ks = {trial.neighbors for trial in trials} - {count}
        with_ties = np.flatnonzero(is_tied[:, [k - 1 for k in ks]].any(axis=1))
        distinct, copy_of = np.unique(x[with_ties], axis=0, return_inverse=True)

        means = np.empty((len(trials), len(x), self.y.shape[1]))
        own_share = np.empty((len(trials), len(x)))
        for i, trial in enumerate(trials):
            k, (weights, sums, totals) = trial.neighbors, running[trial.weighting]
            means[i], own_share[i] = sums[:, k - 1], 1 / totals[:, k - 1]
            if k < count and (own := is_tied[with_ties, k - 1]).any():
                asked, answer_of = np.unique(copy_of[own], return_inverse=True)
                tied, chosen = with_ties[own], self._ask_tree(distinct[asked], k)[1][answer_of]
                means[i, tied] = np.cumsum(weights[tied, :k, None] * self.y[chosen], axis=1)[:, -1]
            means[i] /= totals[:, k - 1, None]
        return means.transpose(1, 0, 2), own_share.T

    def _ask_tree(self, x: Array, k: int) -> tuple[Array, Array]:
        distances, rows = self._tree.query(x, k, p=self.power)
        return distances.reshape(len(x), k), rows.reshape(len(x), k)

    def _scan(self, x: Array, k: int) -> tuple[Array, Array]:
        distances, rows = _nearest_by_tile(self._tiles.groups(x), self._tiles, k, self.power)
        return np.sqrt(distances) if self.power == 2 else distances, rows

    @lazy
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.points, LEAF_SIZE)

    @lazy
    def _tiles(self) -> Tiles:
        # A query measures every box and a few tiles' rows; about √rows of each balances the two.
        return Tiles.of(self.points, max(math.isqrt(len(self.points)) // 2, SMALLEST_TILE))


def _weights(distances: Array, weighting: str) -> Array:
    """Each neighbour's weight, (rows, k), from their rising distances. The nearest has 1."""
    weights = np.ones_like(distances)
    if weighting == "distance":
        # Rows at distance 0 share everything between them.
        np.divide(distances[:, :1], distances, out=weights, where=distances > 0)
    return weights


@Kernel
def _nearest_by_tile(groups: Groups, tiles: Tiles, k: int, power: float) -> tuple[Array, Array]:
    """Exact: a row is passed over only if k others are known to be at least as near.

    Each query collects the rows that are nearer than its limit, which falls as they come in.
    Keeping them sorted, or in a heap, would spend most of the time on mispredicted branches.
    """
    x, (n_tiles, size) = groups.x, tiles.rows.shape
    distances, rows = np.full((len(x), k), np.inf), np.zeros((len(x), k), np.int64)
    room = 2 * k + size + LANES  # what a query keeps, one more tile, and padding to whole lanes
    # For each query of a group: the distances and rows found so far, their count, and its limit.
    found = np.empty((QUERIES_AT_ONCE, room))
    found_rows = np.empty((QUERIES_AT_ONCE, room), np.int64)
    counts, limits = np.empty(QUERIES_AT_ONCE, np.int64), np.empty(QUERIES_AT_ONCE)
    # The group's queries by feature, and their distances to a tile's box.
    members, to_tile = np.zeros((x.shape[1], QUERIES_AT_ONCE)), np.empty(QUERIES_AT_ONCE)
    equals = np.empty(room, np.int64)  # for `_sort` to count in
    low, high = np.empty(x.shape[1]), np.empty(x.shape[1])  # the box around a group
    from_group, measured = np.empty(n_tiles), np.empty(size)
    for group, home in enumerate(groups.homes):
        queries = groups.order[groups.starts[group] : groups.starts[group + 1]]
        low[:], high[:] = np.inf, -np.inf
        counts[:], limits[:] = 0, np.inf
        widest = np.inf  # of the group's limits
        for i, query in enumerate(queries):
            for feature, value in enumerate(x[query]):
                members[feature, i] = value
                low[feature], high[feature] = min(low[feature], value), max(high[feature], value)
        distances_to_boxes(low, high, tiles.lows, tiles.highs, power, from_group)

        for step in range(count_steps(n_tiles)):
            tile = home ^ step
            if tile >= n_tiles or from_group[tile] >= widest:
                continue
            corners = tiles.lows[:, tile], tiles.highs[:, tile]
            distances_to_boxes(*corners, members, members, power, to_tile)
            for i, query in enumerate(queries):
                limit = limits[i]
                if to_tile[i] >= limit:
                    continue
                if distances_to_rows(x[query], tiles.points[tile], power, measured) >= limit:
                    continue
                own, own_rows = found[i], found_rows[i]
                count = _collect(measured, tiles.rows[tile], limit, own, own_rows, counts[i])
                if count > k + k // 2:
                    limit = _lower_limit(own, count, k, limit)
                    count = _collect(own[:count], own_rows, limit, own, own_rows, 0)
                if count > 2 * k:  # so many are equal, or nearly, that no limit parts them
                    _sort(own, own_rows, count, distances[query], rows[query], equals)
                    count, limit = k, distances[query, k - 1]
                    _collect(distances[query], rows[query], np.inf, own, own_rows, 0)
                counts[i], limits[i] = count, limit
            widest = limits[: len(queries)].max()
        for i, query in enumerate(queries):
            _sort(found[i], found_rows[i], counts[i], distances[query], rows[query], equals)
    return distances, rows


@callable_from_kernels()
def _collect(
    distances: Array, rows: Array, limit: float, found: Array, found_rows: Array, count: int
) -> int:
    """Put those below the limit after the first `count` that were found. Gives the new count."""
    end = np.uint64(count)  # unsigned, so that it is not checked for counting from the end
    for j in range(len(distances)):
        distance = distances[j]
        found[end], found_rows[end] = distance, rows[j]
        end += np.uint64(distance < limit)
    return int(np.int64(end))


@callable_from_kernels()
def _count_below(found: Array, count: int, limit: float) -> int:
    """It reads whole lanes, so those must be filled up with infinity."""
    below = 0
    for j in range(count + -count % LANES):
        below += found[j] < limit
    return below


@callable_from_kernels()
def _lower_limit(found: Array, count: int, k: int, limit: float) -> float:
    """By bisection, one that still has k of the distances below it."""
    found[count : count + LANES] = np.inf
    low, high = 0.0, limit if limit < np.inf else found[:count].max()
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        if _count_below(found, count, middle) >= k:
            high = limit = middle
        else:
            low = middle
    return limit


@callable_from_kernels()
def _sort(
    found: Array, found_rows: Array, count: int, nearest: Array, rows: Array, equals: Array
) -> None:
    """Fill `nearest` and `rows` in order. A rank counts the smaller and the earlier equal ones."""
    found[count : count + LANES], equals[:count] = np.inf, 0
    for i in range(count):
        smaller = _count_below(found, count, found[i])
        rank = smaller + equals[smaller]
        equals[smaller] += 1
        if rank < len(nearest):
            nearest[rank], rows[rank] = found[i], found_rows[i]
