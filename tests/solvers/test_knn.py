import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from regkit.config.trial import Trial
from regkit.linalg.rows import Block
from regkit.solvers.knn import NearestNeighbors

SCIPY_NAMES = {"euclidean": "euclidean", "manhattan": "cityblock", "chebyshev": "chebyshev"}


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
