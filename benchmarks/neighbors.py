"""20 values of k, or 4 bandwidths, × 5 folds."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsRegressor

from benchmarks.harness import Row, agree, curved
from benchmarks.outside import command_row, measure, ours, python_rows
from benchmarks.peers.searches import KS, grid_search, one_query_per_fold, scaled_folds

BANDWIDTHS = [0.1, 0.2, 0.5, 1]
# Rows, features, and the faster of scikit-learn's algorithms there.
SIZES = [(2_000, 4, "kd_tree"), (100_000, 4, "kd_tree"), (100_000, 8, "brute")]


def kernel_errors(x_fitted, y_fitted, x_held, y_held):
    errors, summands = np.zeros(len(BANDWIDTHS)), np.column_stack([y_fitted, y_fitted**0])
    for start in range(0, len(x_held), 4):  # so few rows stay in the cache
        squares = cdist(x_held[start : start + 4], x_fitted, "sqeuclidean")
        squares -= squares.min(axis=1, keepdims=True)
        for i, bandwidth in enumerate(BANDWIDTHS):
            exponents = squares * (-0.5 / bandwidth**2)
            sums = np.exp(exponents.clip(-100, out=exponents), out=exponents) @ summands
            errors[i] += np.sum((sums[:, 0] / sums[:, 1] - y_held[start : start + 4]) ** 2)
    return errors


def kernel_loop(x, y):
    folds = (delayed(kernel_errors)(*fold) for fold in scaled_folds(x, y))
    return sum(Parallel(-1, prefer="threads")(folds)) / len(y)


def rows() -> Iterator[Row]:
    for solver in ("knn", "kernel"):
        ours(*curved(7_000, 4), solver=solver)  # Numba compiles, or loads its cache
    for count, features, algorithm in SIZES:
        x, y = curved(count, features)
        job = f"`knn`, {count:,} × {features}"
        peer = measure(partial(one_query_per_fold, x, y, algorithm), count)
        settings = {"solver": "knn", "neighbors": KS}
        lean, default = python_rows(job, x, y, settings, "One `kneighbors` per fold", peer, 2)
        yield from (lean, default)
        if features == 4:
            search = measure(
                partial(grid_search, KNeighborsRegressor(), "n_neighbors", KS, x, y), count
            )
            agree(peer.answer, search.answer, 1e-9)
            yield Row(lean.job, lean.ours, "`GridSearchCV`", search.seconds)
    arguments = "solver=knn", "neighbors=range(1,21)"
    yield command_row("knn", *curved(100_000, 4), arguments, "One `kneighbors` per fold")

    for count in (2_000, 30_000):
        x, y = curved(count, 4)
        peer = measure(partial(kernel_loop, x, y), count)
        settings = {"solver": "kernel", "bandwidth": BANDWIDTHS}
        yield from python_rows(f"`kernel`, {count:,} × 4", x, y, settings, "A NumPy loop", peer)
