"""k nearest neighbours: the mean target of the closest fitted rows, in scaled features."""

from collections.abc import Sequence

import numpy as np

from regkit.config.schema import Trial
from regkit.errors import RegkitError
from regkit.linalg.design import Design
from regkit.linalg.rows import block_size
from regkit.solvers.base import Solution, Solver
from regkit.support.arrays import Array

MINKOWSKI = {"manhattan": 1, "euclidean": 2, "chebyshev": np.inf}


def solve(design: Design, trials: Sequence[Trial]) -> Solution:
    from scipy.spatial import KDTree

    fitted, power = design.rows.take(), MINKOWSKI[trials[0].metric]
    tree = KDTree(design.terms(fitted.x)[:, 1:], leafsize=32)
    most = min(max(trial.neighbors for trial in trials) + 1, tree.n)

    def nearest(points: Array, k: int) -> tuple[Array, Array]:
        distances, rows = tree.query(points, k, p=power)
        return distances.reshape(len(points), k), rows.reshape(len(points), k)

    def smooth(x: Array) -> tuple[Array, Array]:
        predictions = np.empty((len(x), len(trials), fitted.y.shape[1]))
        own_share = np.empty((len(x), len(trials)))
        for start in range(0, len(x), size := block_size(most)):
            part = slice(start, start + size)
            points = design.terms(x[part])[:, 1:]
            distances, all_rows = nearest(points, most)
            for i, trial in enumerate(trials):
                k = trial.neighbors
                rows = all_rows[:, :k].copy()
                # Which of several tied rows the tree returns depends on k: ask as if alone.
                if k < most and (tied := distances[:, k - 1] == distances[:, k]).any():
                    rows[tied] = nearest(points[tied], k)[1]
                shares = _shares(distances[:, :k], trial.weighting)
                predictions[part, i] = np.einsum("nk,nkt->nt", shares, fitted.y[rows])
                own_share[part, i] = shares[:, 0]
        return predictions, own_share

    return Solution(["ok"] * len(trials), smooth=smooth)


def _shares(distances: Array, weighting: str) -> Array:
    weights = np.ones_like(distances)
    if weighting == "distance":
        # Relative to the nearest, so that rows at distance 0 share everything between them.
        np.divide(distances[:, :1], distances, out=weights, where=distances > 0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _check(trial: Trial, fewest_rows: int, most_rows: int) -> None:
    if trial.neighbors > fewest_rows:
        raise RegkitError(
            f"neighbors={trial.neighbors} is more than the {fewest_rows:,} rows of the smallest"
            " fit. Lower neighbors."
        )


SOLVER = Solver(
    "knn",
    solve,
    reads=("scaling", "neighbors", "metric", "weighting"),
    together=("neighbors", "weighting"),
    takes_weights=False,
    cost=lambda rows, terms, trials: 1e-7 * rows * terms * max(t.neighbors for t in trials),
    check=_check,
)
