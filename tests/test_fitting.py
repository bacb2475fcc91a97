"""Small inputs whose right answers are known."""

import numpy as np
import pandas as pd
import pytest
from helpers import all_coefficients, column
from numpy.testing import assert_allclose
from sklearn.neighbors import KNeighborsRegressor

import regkit
from regkit import RegkitError, Regressor

SLOPES = {"ridge": 1.6, "lasso": 1.875, "elastic_net": 31 / 18}
YEARS = np.arange(2000, 2021)


@pytest.mark.parametrize(
    ("solver", "penalty"),
    [("normal", "ridge")] + [(s, p) for s in ("cd", "gd", "minibatch", "sgd") for p in SLOPES],
)
def test_lam_means_the_same_for_every_solver(solver, penalty):
    x = column([-1.0, -1, 1, 1])
    model = Regressor(solver=solver, penalty=penalty, lam=1).fit(x, 2 * x[:, 0])
    assert model.coef_[0] == pytest.approx(
        SLOPES[penalty], rel=1e-12 if solver in ("normal", "cd") else 0.01
    )


def test_inputs_far_from_zero_lose_no_digits():
    model = Regressor(degree=3).fit(column(YEARS), (YEARS - 2010) ** 3)
    assert_allclose(model.predict([[2021]]), 1331, rtol=1e-13)
    assert_allclose(all_coefficients(model), [-8120601000, 12120300, -6030, 1], rtol=1e-14)


def test_a_penalty_does_not_flatten_inputs_far_from_zero():
    def rmse(center):
        model = Regressor(degree=3, lam=1e-6, center=center).fit(column(YEARS), (YEARS - 2010) ** 3)
        return model.statistics_["rmse"]

    assert rmse("auto") < 0.001
    assert rmse(False) == pytest.approx(172, abs=1)


def test_integer_powers_do_not_overflow():
    x = np.arange(1, 10) * 100_000
    model = Regressor(degree=4).fit(column(x), (x / 100_000) ** 4)
    assert_allclose(model.predict([[1_000_000]]), 10_000, rtol=1e-12)


def test_coefficients_are_in_the_datas_units_and_a_constant_column_gets_none():
    model = Regressor().fit([[10, 7], [20, 7], [30, 7]], [23, 43, 63])
    assert_allclose(all_coefficients(model), [3, 2, 0], rtol=1e-14)


def test_collinear_columns_get_the_smallest_weights():
    model = Regressor().fit(np.repeat(np.eye(3), 2, axis=0), [1, 1, 2, 2, 6, 6])
    assert_allclose(all_coefficients(model), [3, -2, -1, 3], rtol=1e-12)


def test_as_many_terms_as_rows_interpolate():
    houses = [[1000, 1, 15], [1500, 2, 25], [1100, 3, 10], [2000, 1, 40]]
    model = Regressor().fit(houses, [1e6, 2e6, 1.58e6, 4e6])
    assert_allclose(all_coefficients(model), [-5340000, 15800, -1780000, -512000], rtol=1e-13)


def test_degrees_beyond_float64_still_fit_their_rows():
    random = np.random.default_rng(0)
    x = np.c_[random.integers(3, 8, 300), random.gamma(4, 25, 300)]
    y = 50 / x[:, 0] + 900 / x[:, 1] + random.normal(size=300)
    errors = regkit.sweep(x, y, degree=range(8, 22), cv="none", test_size=0).trials.train_rmse
    assert errors.max() <= 1.001 * errors[0]


def test_booleans_masks_and_long_identifiers_keep_their_meaning():
    frame = pd.DataFrame({"x": np.arange(12.0) ** 2, "flag": np.arange(12) % 2 == 0})
    y = frame.x + 5 * frame.flag
    for fitted, new in ((frame, frame.to_numpy(float)), (frame.astype(float), frame)):
        assert_allclose(Regressor().fit(fitted, y).predict(new), y)
    masked = np.ma.masked_equal(np.r_[999, y[1:]], 999)
    assert_allclose(Regressor().fit(frame, masked).coef_, [1, 5])
    assert regkit.sweep(frame, y, groups=2**60 + np.arange(12), cv="loo").problems[0].folds == 9


def test_row_weights_give_the_known_line():
    model = Regressor().fit(column([0, 1, 2]), [0, 2, 1], sample_weight=[1, 2, 3])
    assert_allclose(all_coefficients(model), [0.9, 0.2], rtol=1e-14)


@pytest.mark.parametrize(
    "settings",
    [
        {"lam": 3},
        {"penalty": "lasso", "lam": 2},
        {"solver": "gd", "lam": 3, "tol": 1e-12},
        {"solver": "kernel"},
    ],
)
def test_a_weight_of_two_is_the_row_written_twice(settings):
    random = np.random.default_rng(0)
    x, y, weights = random.normal(size=(30, 2)), random.normal(size=30), random.integers(0, 4, 30)
    weighted = Regressor(**settings).fit(x, y, weights)
    repeated = Regressor(**settings).fit(x.repeat(weights, axis=0), y.repeat(weights))
    assert_allclose(weighted.predict(x), repeated.predict(x), rtol=1e-8)


def test_terms_come_degree_by_degree():
    expected = [[1, 1, 2, 1, 2, 4, 1, 2, 4, 8], [1, 3, 4, 9, 12, 16, 27, 36, 48, 64]]
    assert regkit.polynomial_features([[1, 2], [3, 4]], 3).tolist() == expected
    model = Regressor(degree=2).fit(np.eye(4)[:, :2], np.arange(4))
    assert model.terms_ == ["x0", "x1", "x0^2", "x0*x1", "x1^2"]


@pytest.mark.parametrize("settings", [{"fit_intercept": False}, {"penalize_intercept": True}])
def test_without_a_free_intercept_terms_are_only_divided(settings):
    random = np.random.default_rng(0)
    x, y = random.normal(3, 1, (20, 2)), random.normal(5, 1, 20)
    terms = np.c_[np.ones(20), x][:, 1 if "fit_intercept" in settings else 0 :]
    phi = terms / np.sqrt(np.mean(terms**2, axis=0))
    expected = phi @ np.linalg.solve(phi.T @ phi + 4 * np.eye(phi.shape[1]), phi.T @ y)
    assert_allclose(Regressor(lam=4, **settings).fit(x, y).predict(x), expected, rtol=1e-12)


def test_kernel_weights_do_not_underflow():
    model = Regressor(solver="kernel", bandwidth=1e-6).fit([[0], [1]], [5, 9])
    assert model.predict([[0.4]]) == pytest.approx(5)


def test_kernel_regression_is_the_gaussian_weighted_mean():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(40, 2)), random.normal(size=40)
    scaled = x / x.std(axis=0)
    weights = np.exp(-0.5 * np.sum((scaled[:, None] - scaled) ** 2, axis=2) / 0.7**2)
    model = Regressor(solver="kernel", bandwidth=0.7).fit(x, y)
    assert_allclose(model.predict(x), weights @ y / weights.sum(axis=1))


@pytest.mark.parametrize("weighting", ["uniform", "distance"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
def test_knn_matches_scikit_learn(metric, weighting):
    random = np.random.default_rng(0)
    x, y, new = (
        random.normal(size=(80, 3)) * [1, 5, 9],
        random.normal(size=(80, 2)),
        random.normal(size=(9, 3)),
    )
    peer = KNeighborsRegressor(4, weights=weighting, metric=metric).fit(x / x.std(axis=0), y)
    model = Regressor(solver="knn", neighbors=4, metric=metric, weighting=weighting).fit(x, y)
    assert_allclose(model.predict(new), peer.predict(new / x.std(axis=0)))


def test_statistics_follow_their_definitions():
    from scipy.stats import norm

    random = np.random.default_rng(0)
    x, y = random.normal(size=(50, 3)), random.normal(size=50)
    model = Regressor().fit(x, y)
    found, residuals = model.statistics_, y - model.predict(x)
    log = norm.logpdf(residuals, scale=residuals.std()).sum()
    expected = {"mae": abs(residuals).mean(), "r2": 1 - residuals.var() / y.var(), "dof": 4}
    expected |= {"log_likelihood": log, "aic": 8 - 2 * log, "bic": 4 * np.log(50) - 2 * log}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    hat = np.array([Regressor(lam=9).fit(x, unit).predict(x) for unit in np.eye(50)])
    assert Regressor(lam=9).fit(x, y).statistics_["dof"] == pytest.approx(np.trace(hat))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"degree": 5}, "3,478,761 terms"),
        ({"solver": "normal", "penalty": "lasso", "lam": 1}, "'cd', 'gd'"),
        ({"solver": "knn", "lam": 1}, "cannot take penalty=ridge"),
        ({"solver": "knn", "neighbors": 10_001}, "neighbors=10001"),
        ({"solver": "gd", "lr": -1}, "lr=-1"),
        ({"solver": "minibatch", "batch_size": 0}, "batch_size=0"),
        ({"penalty": "lasso"}, "needs a number for lam"),
    ],
)
def test_what_cannot_be_fitted_is_refused_by_name(settings, words):
    with pytest.raises(RegkitError, match=words):
        Regressor(**settings).fit(np.zeros((10_000, 50)), np.zeros(10_000))
