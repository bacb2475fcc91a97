import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import ElasticNet

import regkit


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
        pull, tau = phi.T @ (y - y.mean() - phi @ w) - lam * (1 - rho) * w, lam * rho / 2
        breach = np.where(w == 0, abs(pull) - tau, abs(pull - tau * np.sign(w))).max()
        floor = 10 * np.finfo(float).eps * (abs(phi).T @ (abs(phi) @ abs(w) + abs(y))).max()
        assert breach <= max(1e-6 * tau, floor), lam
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
