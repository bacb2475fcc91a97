"""Splines in a sweep. tests/splines has their mathematics."""

import numpy as np
import pandas as pd
import pytest
from helpers import quick_run
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold, cross_val_predict
from tables import everywhere, tracked

import regkit
from regkit import Regressor

RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"a": RANDOM.uniform(-1, 1, 300), "b": RANDOM.uniform(-1, 1, 300)})
X["k"] = RANDOM.choice(["p", "q", "r"], 300)
Y = np.sin(4 * X.a) + 2 * X.a * X.b + (X.k == "q") + RANDOM.normal(0, 0.1, 300)


@pytest.mark.parametrize("lam", [None, 0.5])
def test_a_spline_scores_the_same_in_a_sweep_as_fitted_alone_on_each_fold(lam):
    x = X.assign(a=X.a.mask(X.index % 17 == 0))
    settings = {"basis": ["polynomial", "spline"], "lam": [None, 0.5, 9], "missing": "median"}
    trials = regkit.sweep(x, Y, **settings, split="blocks", test_size=0).trials
    (found,) = (
        trials.query("basis == 'spline'").loc[lambda t: t.lam.fillna(0) == (lam or 0)].val_mse
    )
    alone = Regressor(basis="spline", lam=lam, missing="median")
    assert found == pytest.approx(np.mean((cross_val_predict(alone, x, Y, cv=KFold(5)) - Y) ** 2))


def test_lam_takes_a_spline_from_underfit_to_overfit():
    trials = quick_run("basis=spline", "lam=auto", "dataset.n=40").trials
    assert trials.dof.is_monotonic_increasing
    assert (trials.verdict.iloc[0], trials.verdict.iloc[-1]) == ("underfit", "overfit")
    assert trials.verdict[trials.selected].item() == "good"


def test_each_basis_is_multiplied_only_by_what_it_reads():
    settings = "basis=polynomial,spline", "degree=1,2", "pairs=0,auto", "penalty=lasso"
    trials = quick_run(*settings, "solver=auto,knn").trials
    assert trials.groupby(["solver", trials.basis.fillna("")]).size().to_dict() == {
        ("cd", "polynomial"): 60,
        ("normal", "spline"): 2,
        ("knn", ""): 1,
    }


def test_what_a_spline_cannot_take_is_refused(refusal):
    assert "cannot fit basis=spline" in refusal("basis=spline", "solver=gd")
    assert "penalty of its own" in refusal("basis=spline", "penalty=lasso")
    assert "basis=spline" in refusal("solver=spline")
    assert "Add basis=spline" in refusal("knots=5,9")


def test_pairs_are_found_unless_the_model_is_to_be_additive():
    additive, free = regkit.sweep(X, Y, basis="spline", pairs=[0, "auto"]).trials.val_rmse
    assert free < 0.15 < 0.5 < additive


def test_a_spline_is_stored_served_and_rerun(cli):
    result = tracked(X.assign(y=Y + 5), "target=y", "basis=spline", "target_transform=none,log")
    found = everywhere(cli, regkit.load(result.folder), X[:9])
    assert_allclose(found, [result.best.predict(X[:9])] * 3, rtol=1e-12)
    assert cli("rerun", result.folder)[0] == 0


def test_unpenalized_reaches_a_spline():
    x = X[["a", "b"]]
    flat = Regressor(basis="spline", lam=1e12, pairs=0, unpenalized=["b"]).fit(x, Y)
    assert (Y - flat.predict(x)) @ x.b == pytest.approx(0, abs=1e-8)
