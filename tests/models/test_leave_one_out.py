"""Leave-one-out from one fit, against a fit of every fold."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import regkit
from regkit.search import tasks

ROWS = 60
LAMS = [0, 1e-3, 1, 300]


def problem(offset=0.0):
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.uniform(-1, 1, (ROWS, 2)) * [1, 20], columns=["a", "b"])
    y = np.c_[np.sin(3 * x.a) + x.a * x.b / 20, x.b] + random.normal(size=(ROWS, 2))
    return x + np.array([offset, 0]), y


def by_fold(x, y, cv, **settings):
    settings = {"degree": [0, 1, 3], "lam": LAMS} | settings
    result = regkit.sweep(x, y, cv=cv, split="blocks", test_size=0, checks=False, **settings)
    return np.sqrt(result.folds.pivot(index="trial", columns="fold", values="val_mse").to_numpy())


@pytest.fixture
def refitted(monkeypatch):
    """The share of the trials' folds that were fitted, after checking them all."""
    fits, score = [], tasks._score
    monkeypatch.setattr(tasks, "_score", lambda *args: fits.append(len(args[2])) or score(*args))

    def compare(x, y, **settings):
        expected = by_fold(x, y, LeaveOneOut(), **settings)
        fits.clear()
        np.testing.assert_allclose(by_fold(x, y, "loo", **settings), expected, 1e-10, 1e-11)
        return (sum(fits) - len(expected)) / expected.size

    return compare


def test_ridge_matches_scikit_learns_pipeline_refitted_for_every_row():
    x, y = problem()
    model = make_pipeline(PolynomialFeatures(3), StandardScaler(), Ridge(20))
    expected = abs(y[:, 0] - cross_val_predict(model, x.to_numpy(), y[:, 0], cv=LeaveOneOut()))
    np.testing.assert_allclose(by_fold(x, y[:, 0], "loo", degree=3, lam=20)[0], expected, 1e-10)


@pytest.mark.parametrize(
    ("offset", "settings"),
    [
        (0, {}),
        (0, {"scaling": "minmax"}),
        (0, {"scaling": "none"}),
        (0, {"fit_intercept": False, "degree": [1, 3]}),
        (0, {"penalize_intercept": True, "unpenalized": ["a"]}),
        (0, {"unpenalized": ["a"]}),
        (2000, {}),
        (2000, {"unpenalized": ["a"]}),
        (3, {"center": True, "scaling": "none"}),
        (3, {"center": True}),
    ],
)
def test_one_fit_serves_most_folds(refitted, offset, settings):
    weights = np.random.default_rng(1).uniform(0.2, 2, ROWS)
    assert refitted(*problem(offset), sample_weight=weights, **settings) < 0.25


def test_folds_that_centre_other_features_are_refitted(refitted):
    x, y = problem()
    x["a"] += 10.02 * x.a.std(ddof=0) - x.a.mean()
    assert 0.1 < refitted(x, y, degree=2, lam=1) < 0.9


@pytest.mark.parametrize("scaling", ["standard", "none"])
def test_the_only_row_of_a_level_or_of_a_value_is_refitted(refitted, scaling):
    x, y = problem()
    x["kind"] = ["first", "last", *["some", "other"] * (ROWS // 2 - 1)]
    x["spike"] = np.arange(ROWS) == 9
    assert 0 < refitted(x.astype({"spike": float}), y, degree=1, scaling=scaling) <= 3 / ROWS


def test_dependent_terms_and_more_terms_than_rows(refitted):
    x, y = problem()
    assert refitted(x.assign(c=2 * x.a), y, degree=2) < 0.1
    wide = np.random.default_rng(2).normal(size=(ROWS, 80))
    assert refitted(wide, y, degree=1, lam=[1, 100]) == 0


def test_what_the_series_cannot_give_is_refitted(refitted):
    x, y = problem(2000)
    assert refitted(x, y, degree=2, lam=1, scaling="minmax") == 1
    assert refitted(x, y, degree=4, lam=1e-12, center=False) == 1
    halves = x.assign(b=np.arange(ROWS) % 2)  # (b − ½)² is constant only on all the rows
    assert refitted(halves, y, degree=2, lam=1, center=True) == 1


def test_far_rows_of_an_ill_conditioned_ridge_keep_their_digits(refitted):
    random = np.random.default_rng(3)
    x = 3 + random.uniform(size=(24, 2))
    assert refitted(x, random.normal(size=24), degree=5, lam=1e-7, center=False) > 0


def test_a_trial_scores_the_same_alone():
    x, y = problem(2000)
    together = by_fold(x, y, "loo", degree=2)
    for expected, lam in zip(together, LAMS, strict=True):
        np.testing.assert_allclose(by_fold(x, y, "loo", degree=2, lam=lam)[0], expected, 1e-12)
