import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsRegressor

from regkit.config.trial import Trial
from regkit.linalg.rows import Block
from regkit.solvers import knn
from regkit.solvers.knn import NearestNeighbors

SCIPY_NAMES = {"euclidean": "euclidean", "manhattan": "cityblock", "chebyshev": "chebyshev"}


@pytest.fixture(autouse=True, params=["tree", "scan"])
def search(request, monkeypatch):
    monkeypatch.setattr(knn, "COMPILED_FROM", 0 if request.param == "scan" else np.inf)
    monkeypatch.setattr(knn, "SMALLEST_TILE", 32)


def shares(points, queries, ks, metric="euclidean", weighting="uniform"):
    """(queries, ks, points). With the identity as targets, a prediction is its rows' shares."""
    trials = [Trial("knn", {"neighbors": k, "metric": metric, "weighting": weighting}) for k in ks]
    return NearestNeighbors(Block(points, np.eye(len(points)), None), trials)(queries)[0]


@pytest.mark.parametrize("metric", SCIPY_NAMES)
def test_neighbours_tied_at_the_kth_distance_do_not_depend_on_the_largest_k(metric):
    random, ks = np.random.default_rng(0), [1, 2, 5, 9, 40]
    points, queries = (random.integers(0, 6, (n, 2)).astype(float) for n in (200, 30))
    distances = cdist(queries, points, SCIPY_NAMES[metric])
    together = shares(points, queries, ks, metric)
    for index, k in enumerate(ks):
        assert_array_equal(together[:, index], shares(points, queries, [k], metric)[:, 0])
        chosen = distances[together[:, index] > 0].reshape(len(queries), k)
        assert_array_equal(np.sort(chosen), np.sort(distances)[:, :k])


def test_rows_at_distance_zero_share_the_whole_prediction():
    points = np.array([[0.0], [0], [1], [4]])
    found = shares(points, np.array([[0.0], [3]]), [4], weighting="distance")[:, 0]
    assert_allclose(found, [[0.5, 0.5, 0, 0], np.array([2, 2, 3, 6]) / 13])


@pytest.mark.parametrize("step", [1, 0.1], ids=["exact ties", "ties but for rounding"])
@pytest.mark.parametrize("width", [2, 7])
def test_tied_neighbours_are_those_of_scipys_tree(step, width):
    random, ks = np.random.default_rng(1), [1, 3, 8, 20]
    points, queries = (step * random.integers(0, 4, (n, width)) for n in (400, 100))
    found = shares(points, queries, ks)
    for index, k in enumerate(ks):
        expected = KDTree(points, 32).query(queries, k)[1].reshape(-1, k)
        assert_array_equal(np.nonzero(found[:, index])[1].reshape(-1, k), np.sort(expected))


@pytest.mark.parametrize("metric", SCIPY_NAMES)
@pytest.mark.parametrize(("rows", "width"), [(12, 1), (64, 3), (333, 4), (1500, 2), (700, 13)])
def test_predictions_are_scikit_learns(metric, rows, width):
    random = np.random.default_rng(2)
    # Far from 0, where distances from inner products would have no digits left.
    x, queries = (1e7 + random.normal(size=(n, width)) for n in (rows, 70))
    y = random.normal(size=(rows, 2))
    grid = [(k, weighting) for k in (1, 5, 12) for weighting in ("uniform", "distance")]
    trials = [Trial("knn", {"neighbors": k, "metric": metric, "weighting": w}) for k, w in grid]
    found = NearestNeighbors(Block(x, y, None), trials)(queries)[0]
    for index, (k, weighting) in enumerate(grid):
        peer = KNeighborsRegressor(k, weights=weighting, metric=metric, algorithm="kd_tree")
        assert_allclose(found[:, index], peer.fit(x, y).predict(queries), rtol=0, atol=1e-14)


def test_no_bit_of_a_prediction_depends_on_the_other_trials_or_queries():
    random, ks = np.random.default_rng(3), [4, knn.MOST_SCANNED + 1, 30]
    points, queries = random.normal(size=(600, 6)), random.normal(size=(50, 6))
    together = shares(points, queries, ks, weighting="distance")
    for index, k in enumerate(ks):
        alone = shares(points, queries[7:20], [k], weighting="distance")
        assert_array_equal(together[7:20, index], alone[:, 0])


@pytest.mark.parametrize("kind", ["all equal", "heavy tails", "two clumps", "sorted"])
def test_awkward_rows_get_the_trees_predictions(kind):
    random = np.random.default_rng(4)
    x = {
        "all equal": np.ones((900, 2)),
        "heavy tails": random.lognormal(0, 8, (900, 2)),
        "two clumps": random.integers(0, 2, (900, 1)) + 1e-9 * random.normal(size=(900, 2)),
        "sorted": np.arange(900.0)[:, None] ** 2,
    }[kind]
    y, queries, ks = random.normal(size=(900, 1)), np.concatenate([x[::3], x[:50] + 0.3]), [2, 70]
    trials = [
        Trial("knn", {"neighbors": k, "metric": "euclidean", "weighting": "uniform"}) for k in ks
    ]
    found = NearestNeighbors(Block(x, y, None), trials)(queries)[0]
    for index, k in enumerate(ks):
        expected = y[KDTree(x, 32).query(queries, k)[1]].mean(axis=1)
        assert_allclose(found[:, index], expected, rtol=0, atol=1e-14)
