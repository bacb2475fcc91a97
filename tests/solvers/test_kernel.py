import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import regkit
from regkit.config.trial import Trial
from regkit.linalg.rows import Block
from regkit.solvers import kernel
from regkit.solvers.kernel import KernelSmoother
from regkit.solvers.tiles import MINKOWSKI_POWERS
from regkit.support.arrays import EPSILON


@pytest.fixture(autouse=True, params=["numpy", "tiles"])
def method(request, monkeypatch):
    monkeypatch.setattr(kernel, "COMPILED_FROM", 0 if request.param == "tiles" else np.inf)
    monkeypatch.setattr(kernel, "TILE_ROWS", 32)


def smooth(fitted, queries, bandwidths, metric="euclidean"):
    trials = [Trial("kernel", {"bandwidth": h, "metric": metric}) for h in bandwidths]
    return KernelSmoother(fitted, trials)(queries)[0]


def shares(points, weights, queries, bandwidth, metric="euclidean"):
    """(queries, points), by the definition, in extended precision where there is any."""
    gaps = queries.astype(np.longdouble)[:, None] - points
    squares = np.linalg.norm(gaps, MINKOWSKI_POWERS[metric], axis=2) ** 2
    own = weights * np.exp((squares.min(axis=1, keepdims=True) - squares) / (2 * bandwidth**2))
    return (own / own.sum(axis=1, keepdims=True)).astype(float)


@pytest.mark.parametrize("metric", MINKOWSKI_POWERS)
@pytest.mark.parametrize(("rows", "width"), [(5, 1), (64, 4), (700, 2), (333, 9)])
def test_predictions_are_the_weighted_means_of_the_definition(metric, rows, width):
    random, bandwidths = np.random.default_rng(0), [0.1, 0.5, 30]
    # Far from 0, where distances from inner products would have no digits left.
    x, queries = (1e7 + random.normal(size=(n, width)) for n in (rows, 40))
    y, weights = random.normal(size=(rows, 2)), random.uniform(0.1, 9, rows)
    found = smooth(Block(x, y, weights), queries, bandwidths, metric)
    for index, bandwidth in enumerate(bandwidths):
        expected = shares(x, weights, queries, bandwidth, metric) @ y
        assert_allclose(found[:, index], expected, rtol=0, atol=1e-12)


def test_a_far_row_keeps_its_tiny_share():
    x = np.linspace(0, 13, 300)[:, None]  # the last row's kernel is 10⁻³⁷
    found = smooth(Block(x, np.eye(300), None), x[:1], [1.0])[:, 0]
    assert_allclose(found, shares(x, 1, x[:1], 1.0), rtol=1e-13)


def test_extreme_bandwidths_give_the_nearest_row_and_the_mean():
    x = np.arange(100.0)[:, None]
    found = smooth(Block(x, x**2, None), np.array([[40.4], [1e6]]), [1e-300, 1e300])
    assert_allclose(found[:, :, 0], [[40**2, np.mean(x**2)], [99**2, np.mean(x**2)]])


def test_no_bit_of_a_prediction_depends_on_the_other_bandwidths():
    random, bandwidths = np.random.default_rng(1), [0.02, 0.1, 2]
    fitted = Block(random.normal(size=(900, 2)), random.normal(size=(900, 1)), None)
    queries = random.normal(size=(80, 2))
    together = smooth(fitted, queries, bandwidths)
    for index, bandwidth in enumerate(bandwidths):
        assert_array_equal(together[:, index], smooth(fitted, queries, [bandwidth])[:, 0])


def test_exp2_is_right_to_the_rounding():
    exponents = np.linspace(kernel.NEGLIGIBLE, 0, 5_001)
    assert_allclose([kernel.exp2(e) for e in exponents], 2**exponents, rtol=2 * EPSILON)


def test_dof_is_the_trace_of_the_hat_matrix_when_equal_rows_have_unequal_weights():
    x, weights = np.repeat(np.arange(20.0), 2)[:, None], np.tile([1.0, 5], 20)
    result = regkit.sweep(
        x, np.sin(x[:, 0]), sample_weight=weights, solver="kernel", bandwidth=0.8,
        scaling="none", test_size=0, checks=False,
    )  # fmt: skip
    assert_allclose(result.trials.dof, np.trace(shares(x, weights, x, 0.8)))


@pytest.mark.parametrize("transform", ["none", "log"])
def test_a_model_compares_its_fitted_rows_with_each_other_only_once(monkeypatch, transform):
    smoothers, real = [], KernelSmoother.__call__

    def counted(self, x):
        if len(x) == 50:
            smoothers.append(self)
        return real(self, x)

    monkeypatch.setattr(KernelSmoother, "__call__", counted)
    x = np.linspace(1, 2, 50)[:, None]
    model = regkit.Regressor(solver="kernel", target_transform=transform).fit(x, x[:, 0])
    first = model.predict(x).copy()
    model.predict(x)[:] = 0
    assert_array_equal(model.predict(x), first)
    assert 0 < len(smoothers) == len(set(smoothers))
