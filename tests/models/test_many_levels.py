"""Fits from the counts of levels, against factors of the dense indicators and other libraries."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import regkit
from regkit.config.trial import Trial
from regkit.linalg import factor, level_ridge, levels
from regkit.linalg.kinds import Indicators, Kinds
from regkit.linalg.rows import Observations, Rows
from regkit.models.folds import TrainingSet
from regkit.models.polynomial.family import PolynomialFamily
from regkit.solvers import normal

ROWS = 600
SHAPES = {"one wide": [60], "two": [50, 8], "several": [12] * 5}


@pytest.fixture(autouse=True)
def few_levels_count_as_many(monkeypatch):
    monkeypatch.setattr(levels, "FEWEST_INDICATORS", 20)


@pytest.fixture
def factors(monkeypatch):
    """A list that grows whenever rows are reduced to a factor."""
    made, make = [], factor._factor
    monkeypatch.setattr(factor, "_factor", lambda *args: made.append(1) or make(*args))
    return made


def problem(sizes, rare=True):
    """With `rare`, the first level and the last have one row, which some fold lacks."""
    random = np.random.default_rng(0)
    x = pd.DataFrame({"year": random.normal(2000, 5, ROWS), "dose": random.gamma(2, 40, ROWS)})
    y = np.c_[x.year / 5, x.dose / 50] + random.normal(size=(ROWS, 2))
    for number, size in enumerate(sizes):
        codes = random.integers(1, size - 1, ROWS)
        if rare:
            codes[[number, 300 + number]] = 0, size - 1
        x[f"c{number}"] = [f"level {code:02}" for code in codes]
        y += random.normal(size=(size, 2))[codes]
    return x, y


@pytest.fixture
def compare(monkeypatch, factors):
    """Checks a sweep against the dense one, and says how many factors it needed."""

    def run(x, y, tolerance=1e-9, **settings):
        def tables():
            usual = {"lam": [0, 1e-7, 3, 1e4], "cv": 3, "split": "blocks", "checks": False}
            result = regkit.sweep(x, y, **usual | settings)
            return result.trials, result.coefficients, result.folds

        factors.clear()
        found, needed = tables(), len(factors)
        with monkeypatch.context() as patch:
            patch.setattr(levels, "FEWEST_INDICATORS", np.inf)
            for ours, dense in zip(found, tables(), strict=True):
                pd.testing.assert_frame_equal(ours, dense, rtol=tolerance, atol=tolerance / 10)
        assert len(factors) > needed
        return needed

    return run


@pytest.mark.parametrize("scaling", ["standard", "minmax", "none"])
@pytest.mark.parametrize("shape", SHAPES)
def test_counts_give_the_numbers_of_the_dense_fit(compare, shape, scaling):
    weights = np.random.default_rng(1).uniform(0.2, 3, ROWS)
    assert compare(*problem(SHAPES[shape]), scaling=scaling, sample_weight=weights) == 0


@pytest.mark.parametrize("scaling", ["standard", "minmax", "none"])
def test_one_tridiagonal_form_serves_every_lam(compare, monkeypatch, scaling):
    monkeypatch.setattr(level_ridge, "tridiagonal_seconds", lambda *_: 0)
    solved, solve = [], level_ridge.Tridiagonal.solve
    monkeypatch.setattr(level_ridge.Tridiagonal, "solve", lambda *a: solved.append(1) or solve(*a))
    assert compare(*problem(SHAPES["several"]), scaling=scaling) == 0
    assert solved


@pytest.mark.parametrize(
    "settings",
    [
        {"lam": 0},
        {"lam": 0, "errors": "robust"},
        {"lam": 0, "errors": "robust", "groups": np.arange(ROWS) // 10},
        {"lam": 0, "sample_weight": 1 + np.arange(ROWS) % 3, "weight_kind": "count"},
        {"lam": "auto"},
        {"unpenalized": ["c0", "dose"]},
        {"target_transform": "sqrt"},
        {"center": True, "scaling": "none", "refit": True},
    ],
)
def test_other_settings_need_no_factor(compare, settings):
    x, y = problem(SHAPES["two"], rare=False)
    assert compare(x, abs(y), **settings) == 0


def test_gaps_and_a_feature_that_is_constant_in_a_fold(compare):
    x, y = problem(SHAPES["two"])
    x.loc[::7, "dose"], x.loc[::11, "c1"] = np.nan, None
    x["early"] = 0.1 + (np.arange(ROWS) < 50)
    x["phase"] = np.where(np.arange(ROWS) < 50, "early", "late")
    assert compare(x.drop(columns="phase"), y, missing="median") == 0
    assert compare(x.drop(columns="early"), y, missing="median") == 0


@pytest.mark.parametrize("lam", [0, 1e-7])
def test_exactly_dependent_terms_get_the_smallest_weights(compare, lam):
    x, y = problem(SHAPES["one wide"])
    code = x.c0.str[-2:].astype(int)
    x["region"], x["altitude"] = "region " + (code // 10).astype(str), 100.0 * (code % 7)
    assert compare(x, y, lam=lam) == 0


def test_dependence_among_unscaled_features_of_tiny_units(compare):
    x, y = problem(SHAPES["one wide"])
    code = x.c0.str[-2:].astype(int)
    x["region"] = "region " + (code // 10).astype(str)
    assert compare(x.assign(dose=1e-9 * x.dose), y, lam=0, scaling="none") == 0
    assert compare(x.assign(altitude=1e-7 * (code % 7)), y, lam=0, scaling="none") > 0


def test_rows_with_the_fractions_of_an_unseen_level_are_not_counted_as_a_level():
    x, y = problem(SHAPES["one wide"], rare=False)
    dense = pd.get_dummies(x.c0, drop_first=True, dtype=float).to_numpy().copy()
    dense[-1] = dense.mean(axis=0)
    kinds = Kinds(dense.shape[1], (Indicators(0, dense.shape[1]),))
    trial = Trial("normal", {"degree": 1, "scaling": "none", "center": "auto", "lam": 2.0})
    training = TrainingSet.of(Rows.at(Observations(dense, y, None, kinds)), [trial], seed=0)
    for stop in ROWS - 1, ROWS:
        fold = training.fold(((0, stop),), ((ROWS - 1, ROWS),))
        errors = PolynomialFamily(normal.SOLVER).fit_together(fold, [trial]).held_errors(fold)
        expected = Ridge(2).fit(dense[:stop], y[:stop]).predict(dense[-1:]) - y[-1]
        np.testing.assert_allclose(errors, expected**2, 1e-9)


def test_nearly_dependent_terms_are_left_to_a_factor(compare):
    x, y = problem(SHAPES["one wide"])
    x["again"] = x.dose + np.random.default_rng(2).normal(0, 1e-3, ROWS)
    assert compare(x, y, tolerance=1e-8) > 0
    assert compare(x, y, tolerance=1e-8, lam=0) > 0
    assert compare(x, y, lam=3) == 0


def test_what_counts_cannot_settle_is_left_to_a_factor(compare):
    x, y = problem(SHAPES["two"])
    assert compare(x, y, lam=[0, 3], unpenalized=["c0"]) > 0
    assert compare(x, y, lam=3, penalize_intercept=True) > 0
    assert compare(x.assign(flat=1 + 1e-14 * (np.arange(ROWS) % 2)), y, lam=3, center=False) > 0
    heavy = np.where(x.c1 == "level 03", 1e12, 1)
    assert compare(x, y, lam=1e21, sample_weight=heavy) > 0


def test_a_trial_scores_the_same_alone():
    x, y = problem(SHAPES["several"])
    together = regkit.sweep(x, y, degree=[0, 1], lam=[0, 1e-7, 3], checks=False).trials
    for trial in together[together.degree == 1].itertuples():
        alone = regkit.sweep(x, y, lam=trial.lam, checks=False).trials
        assert trial.val_mse == pytest.approx(alone.val_mse[0], rel=1e-13)


def test_the_delivered_model_matches_statsmodels_and_scikit_learn(factors):
    x, y = problem(SHAPES["two"], rare=False)
    dense, y = pd.get_dummies(x, drop_first=True, dtype=float), y[:, 0]
    for errors, kind in ("classical", "nonrobust"), ("robust", "HC3"):
        table = regkit.sweep(x, y, test_size=0, errors=errors, checks=False).coefficients
        expected = sm.OLS(y, sm.add_constant(dense)).fit(cov_type=kind, use_t=True)
        np.testing.assert_allclose(table[["lower", "upper"]], expected.conf_int(), 1e-8)
    expected = make_pipeline(StandardScaler(), Ridge(40)).fit(dense, y).predict(dense)
    np.testing.assert_allclose(regkit.Regressor(lam=40).fit(x, y).predict(x), expected, 1e-12)
    assert not factors


def test_cooks_distance_is_that_of_statsmodels(factors):
    x, y = problem(SHAPES["one wide"], rare=False)
    x.loc[17, "dose"], y[17, 0] = 1500, 350
    dense = sm.add_constant(pd.get_dummies(x, drop_first=True, dtype=float))
    distance = sm.OLS(y[:, 0], dense).fit().get_influence().cooks_distance[0][17]
    checks = regkit.sweep(x, y[:, 0], test_size=0).checks
    assert f"Cook's distance is {distance:.3g}" in " ".join(checks.message)
