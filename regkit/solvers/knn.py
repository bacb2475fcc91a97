"""k nearest neighbours: the mean target of the closest fitted rows."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from regkit.config.trial import Trial
from regkit.linalg.rows import BLOCK_ELEMENTS, Block
from regkit.solvers.tiles import (
    MINKOWSKI_POWERS,
    QUERIES_AT_ONCE,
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
MOST_SCANNED = 256  # neighbours; the scan keeps them sorted, which takes k² steps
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
            sums = np.cumsum(weights[:, :, None] * self.y[rows], axis=1)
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
        queries = self._tiles.arrange(x, self.power)
        distances, rows = _nearest_by_tile(*queries, self._tiles, k, self.power)
        return np.sqrt(distances) if self.power == 2 else distances, rows

    @lazy
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.points, LEAF_SIZE)

    @lazy
    def _tiles(self) -> Tiles:
        # A query measures every box and a few tiles' rows; about √rows of each balances the two.
        return Tiles.of(self.points, math.isqrt(len(self.points)) // 2)


def _weights(distances: Array, weighting: str) -> Array:
    """Each neighbour's weight, (rows, k), from their rising distances. The nearest has 1."""
    weights = np.ones_like(distances)
    if weighting == "distance":
        # Rows at distance 0 share everything between them.
        np.divide(distances[:, :1], distances, out=weights, where=distances > 0)
    return weights


@Kernel
def _nearest_by_tile(
    x: Array, homes: Array, order: Array, tiles: Tiles, k: int, power: float
) -> tuple[Array, Array]:
    """Exact: a tile is skipped only if its box is no nearer than the k-th row so far."""
    n_tiles, size = tiles.rows.shape
    distances, rows = np.full((len(x), k), np.inf), np.zeros((len(x), k), np.int64)
    bounds, measured = np.empty((QUERIES_AT_ONCE, n_tiles)), np.empty(size)
    for start in range(0, len(x), QUERIES_AT_ONCE):
        queries = order[start : start + QUERIES_AT_ONCE]
        for i, query in enumerate(queries):
            distances_to_boxes(x[query], tiles.lows, tiles.highs, power, bounds[i])
        for step in range(count_steps(n_tiles)):
            for i, query in enumerate(queries):
                tile, kth = homes[query] ^ step, distances[query, k - 1]
                if tile >= n_tiles or bounds[i, tile] >= kth:
                    continue
                if distances_to_rows(x[query], tiles.points[tile], power, measured) < kth:
                    _keep_nearest(measured, tiles.rows[tile], distances[query], rows[query])
    return distances, rows


@callable_from_kernels()
def _keep_nearest(measured: Array, measured_rows: Array, distances: Array, rows: Array) -> None:
    """Insert those of a tile's rows that belong among the sorted `distances` and their `rows`."""
    for j in range(len(measured)):
        distance, rank = measured[j], len(distances) - 1
        if distance < distances[rank]:
            while rank > 0 and distances[rank - 1] > distance:
                distances[rank], rows[rank] = distances[rank - 1], rows[rank - 1]
                rank -= 1
            distances[rank], rows[rank] = distance, measured_rows[j]
