from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet

import regkit
from regkit.solvers import cd


def one_feature(data):
    table = pd.read_csv(data / "textbook" / "auto.csv")
    return table[["horsepower"]].to_numpy(), table.mpg.to_numpy(), 10


def real_cubic(data):
    table = pd.read_csv(data / "textbook" / "diabetes.csv").to_numpy()
    return table[:, :-1], table[:, -1], 3


def duplicates(data):
    x, y, _ = real_cubic(data)
    return np.c_[x, x[:, [2, 2, 8]], x[:, 2] - 2 * x[:, 3]], y, 1


def spectra(data):
    table = pd.read_csv(data / "textbook" / "gasoline_nir.csv")
    return table.drop(columns="octane").to_numpy(), table.octane.to_numpy(), 1


def very_wide(data):
    random = np.random.default_rng(0)
    x = random.normal(size=(100, 4000))
    return x, x[:, :8].sum(axis=1) + random.normal(size=100), 1


@pytest.mark.parametrize("penalty", ["lasso", "elastic_net"])
@pytest.mark.parametrize("source", [one_feature, real_cubic, duplicates, spectra, very_wide])
def test_paths_meet_the_optimality_conditions(data, source, penalty):
    x, y, degree = source(data)
    settings = {"degree": degree, "center": False, "cv": "none", "test_size": 0}
    result = regkit.sweep(x, y, penalty=penalty, lam=["auto", 1e-3, 1e-6], **settings)
    terms = regkit.polynomial_features(x, degree)[:, 1:].astype(np.longdouble)
    phi, rho = (terms - terms.mean(axis=0)) / terms.std(axis=0), 1 if penalty == "lasso" else 0.5
    path = result.coefficients.weight.to_numpy().reshape(len(result.trials), -1)[:, 1:]
    assert set(result.trials.status) == {"ok"}
    for lam, w in zip(result.trials.lam, path, strict=True):
        correlation, tau = phi.T @ (y - y.mean() - phi @ w) - lam * (1 - rho) * w, lam * rho / 2
        violation = np.where(
            w == 0, abs(correlation) - tau, abs(correlation - tau * np.sign(w))
        ).max()
        floor = 10 * np.finfo(float).eps * (abs(phi).T @ (abs(phi) @ abs(w) + abs(y))).max()
        assert violation <= max(1e-6 * tau, floor), lam
    assert not path[0].any()
    assert path[1].any()


@pytest.mark.parametrize("rho", [1.0, 0.3])
def test_matches_scikit_learn_on_several_targets(rho):
    random = np.random.default_rng(0)
    x = random.normal(size=(80, 6))
    y = x[:, :2] * 2 + random.normal(size=(80, 2))
    l1, l2 = 30 * rho / 160, 30 * (1 - rho) / 80
    peer = ElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), tol=1e-14).fit(x, y)
    model = regkit.Regressor(penalty="elastic_net", l1_ratio=rho, lam=30, scaling="none").fit(x, y)
    assert_allclose(model.coef_, peer.coef_, atol=1e-10)
    assert ((model.coef_ == 0) == (peer.coef_ == 0)).all()


def test_auto_lam_spans_ridges_spectrum_with_one_grid_for_all_degrees():
    random = np.random.default_rng(0)
    trials = regkit.sweep(
        random.normal(size=(60, 2)), random.normal(size=60), degree=[1, 3], penalty="ridge"
    ).trials
    linear, cubic = (group for _, group in trials.groupby("degree"))
    assert list(linear.lam) == list(cubic.lam)
    assert cubic.dof.min() < 1.5
    assert cubic.dof.max() > 9.99


def correlated(n_rows=30):
    random = np.random.default_rng(0)
    x = random.normal(size=(n_rows, 6)) + random.normal(size=(n_rows, 1))
    return x, x @ [3, -2, 1, 0, 0, 0] + random.normal(size=n_rows)


@pytest.mark.parametrize("rho", [1.0, 0.5])
def test_dof_is_how_far_the_fitted_values_follow_their_own_targets(rho):
    """Stein's definition: Σ ∂ŷᵢ/∂yᵢ. The fit is piecewise linear in y, so a difference is exact."""
    (x, y), step = correlated(), 1e-5
    model = regkit.Regressor(penalty="elastic_net", l1_ratio=rho, lam=20)
    fitted, dof = model.fit(x, y).predict(x), model.statistics_["dof"]
    assert 0 < np.count_nonzero(model.coef_) < 6
    nudged = np.array([model.fit(x, y + step * unit).predict(x) for unit in np.eye(len(y))])
    assert dof == pytest.approx(np.trace(nudged - fitted) / step, rel=1e-5)


def inexact(w, a, z, tau):
    return w * (1 + 1e-4)


def without_the_last_term(w, a, z, tau):
    """Optimal on the columns that it uses, so only the condition on a zero weight can object."""
    used = np.flatnonzero(w)[:-1]
    spoilt = np.zeros_like(w)
    spoilt[used] = np.linalg.solve(a[used] @ a[used].T, a[used] @ z - tau * np.sign(w[used]))
    assert (np.sign(spoilt[used]) == np.sign(w[used])).all()
    return spoilt


@pytest.mark.parametrize("spoil", [inexact, without_the_last_term])
def test_weights_short_of_the_optimum_are_not_converged(monkeypatch, spoil):
    follow_path = cd.FOLLOW_PATH

    def spoiling_the_second_lam(a, z, taus, *rest):
        path = follow_path(a, z, taus, *rest)
        path[1] = spoil(path[1], a, z, taus[1])
        return path

    monkeypatch.setattr(cd, "FOLLOW_PATH", spoiling_the_second_lam)
    settings = {"penalty": "lasso", "lam": [5, 20, 10], "cv": "none", "test_size": 0}
    statuses = regkit.sweep(*correlated(), **settings).trials.set_index("lam").status
    assert statuses.to_dict() == {20: "ok", 10: "not_converged", 5: "ok"}


def sine(n_rows):
    random = np.random.default_rng(0)
    x = random.uniform(size=(n_rows, 1))
    return x, np.sin(2 * np.pi * x[:, 0]) + 0.3 * random.normal(size=n_rows)


@pytest.mark.parametrize(
    ("n_rows", "statuses"),
    [
        (30, {(9, 1e-14): "ok", (20, 1e-9): "ok", (25, 1e-9): "ok", (25, 1e-14): "not_converged"}),
        (30, {(14, 1e-10): "not_converged"}),  # solved, but rounding moves the sixth digit
        (100, {(14, 1e-14): "ok", (20, 1e-14): "not_converged", (25, 1e-9): "ok"}),
        (15, {(20, 1e-14): "ok", (25, 1e-16): "ok"}),  # these interpolate
    ],
)
def test_a_tiny_lam_scores_the_same_alone_and_in_a_sweep_or_is_not_converged(n_rows, statuses):
    def trials(degree, lam):
        result = regkit.sweep(*sine(n_rows), degree=degree, penalty="lasso", lam=lam, checks=False)
        return result.trials.set_index(["degree", "lam"])

    swept = trials([9, 14, 20, 25], [1e-2, 1e-6, 1e-9, 1e-10, 1e-14, 1e-16])
    for key, status in statuses.items():
        alone = trials(*key).iloc[0]
        assert alone.status == swept.status[key] == status, key
        if status == "ok":
            assert alone.val_rmse == pytest.approx(swept.val_rmse[key], rel=1e-5), key


def test_a_vanishing_lam_gives_least_squares_on_nearly_dependent_powers():
    x, y = sine(100)
    model = regkit.Regressor(degree=14, penalty="lasso", lam=1e-20).fit(x, y)
    assert model.status_ == "ok"
    assert_allclose(
        model.predict(x), np.polynomial.Legendre.fit(x[:, 0], y, 14)(x[:, 0]), atol=1e-5
    )


def stops_at_a_larger_lam(follow_path, a, z, taus, *rest):
    return follow_path(a, z, 100 * taus, *rest)


def overlooks_a_term(follow_path, a, z, taus, gammas, w):
    path = follow_path(a, z, taus, gammas, w.copy())
    kept = np.arange(len(a)) != np.flatnonzero(path[0])[-1]
    path[:] = 0
    path[:, kept] = follow_path(a[kept], z, taus, gammas, w[kept])
    return path


@pytest.mark.parametrize("spoil", [stops_at_a_larger_lam, overlooks_a_term])
def test_rounding_is_no_excuse_for_wrong_weights_at_a_tiny_lam(monkeypatch, spoil):
    """These weights are so large that rounding them changes the correlations by far more than τ."""
    model = regkit.Regressor(degree=14, penalty="lasso", lam=1e-10)
    assert model.fit(*sine(30)).status_ == "ok"
    monkeypatch.setattr(cd, "FOLLOW_PATH", partial(spoil, cd.FOLLOW_PATH))
    with pytest.warns(ConvergenceWarning):
        assert model.fit(*sine(30)).status_ == "not_converged"


@pytest.mark.parametrize("penalty", ["lasso", "elastic_net"])
def test_terms_of_very_different_sizes_are_not_taken_for_dependent(data, penalty):
    x, y, _ = one_feature(data)
    settings = {"degree": [5, 8], "lam": [1e4, 1, 1e-3], "scaling": "none", "checks": False}
    assert set(regkit.sweep(x, y, penalty=penalty, **settings).trials.status) == {"ok"}


def test_a_lam_below_rounding_cannot_choose_among_dependent_columns():
    x, y = correlated(300)
    settings = {"penalty": "lasso", "lam": [1e-6, 1e-15], "cv": "none", "checks": False}
    assert list(regkit.sweep(x, y, **settings).trials.status) == ["ok", "ok"]
    dependent = np.c_[x, x[:, 0] - 2 * x[:, 1]]
    assert list(regkit.sweep(dependent, y, **settings).trials.status) == ["ok", "not_converged"]
