"""k nearest neighbours: the mean target of the closest fitted rows."""

from collections.abc import Sequence

import numpy as np

from regkit.config.trial import Trial
from regkit.linalg.rows import Block, block_size
from regkit.support.arrays import Array

MINKOWSKI_POWERS = {"manhattan": 1, "euclidean": 2, "chebyshev": np.inf}
LEAF_SIZE = 32  # rows that are compared directly; it also decides which tied rows are returned


class NearestNeighbors:
    """One tree and one query serve trials that differ in `neighbors` and `weighting`."""

    def __init__(self, fitted: Block, trials: Sequence[Trial]) -> None:
        from scipy.spatial import KDTree

        self.tree, self.y, self.trials = KDTree(fitted.x, LEAF_SIZE), fitted.y, trials
        # One more than the largest k shows whether the k-th is tied.
        self.n_queried = min(max(trial.neighbors for trial in trials) + 1, len(fitted.x))

    def __call__(self, x: Array) -> tuple[Array, Array]:
        """Predictions (rows, trials, targets), and the nearest fitted row's share in each."""
        predictions = np.empty((len(x), len(self.trials), self.y.shape[1]))
        own_share = np.empty((len(x), len(self.trials)))
        size = block_size(self.n_queried)
        for start in range(0, len(x), size):
            part = slice(start, start + size)
            distances, nearest = self._query(x[part], self.n_queried)
            for i, trial in enumerate(self.trials):
                k = trial.neighbors
                rows = nearest[:, :k].copy()
                # Which of several tied rows the tree returns depends on k: ask as if alone.
                if k < self.n_queried and (tied := distances[:, k - 1] == distances[:, k]).any():
                    rows[tied] = self._query(x[part][tied], k)[1]
                shares = _shares(distances[:, :k], trial.weighting)
                predictions[part, i] = np.einsum("nk,nkt->nt", shares, self.y[rows])
                own_share[part, i] = shares[:, 0]
        return predictions, own_share

    def _query(self, points: Array, k: int) -> tuple[Array, Array]:
        distances, rows = self.tree.query(points, k, p=MINKOWSKI_POWERS[self.trials[0].metric])
        return distances.reshape(len(points), k), rows.reshape(len(points), k)


def _shares(distances: Array, weighting: str) -> Array:
    """Each neighbour's share in the prediction, (rows, k), from their rising distances."""
    weights = np.ones_like(distances)
    if weighting == "distance":
        # Relative to the nearest, so that rows at distance 0 share everything between them.
        np.divide(distances[:, :1], distances, out=weights, where=distances > 0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
