"""Intervals and p-values against statsmodels, and the lasso's stability."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import regkit
from regkit.linalg import rows

ROWS = 600


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    a, b, idle = random.normal(size=(3, ROWS))
    y = 9 + a + 0.1 * b + random.normal(size=ROWS) * (0.3 + abs(a) / 2)
    weights, groups = random.integers(1, 5, ROWS), random.integers(0, 25, ROWS)
    return pd.DataFrame({"a": a + 3, "b": b, "idle": idle, "y": y, "w": weights, "g": groups})


def table(frame, target="y", features=("a", "b"), **settings):
    settings = {"test_size": 0} | settings
    return regkit.sweep(frame, target, features=list(features), **settings).coefficients


def assert_equal(found, fit):
    np.testing.assert_allclose(found[["lower", "upper"]], fit.conf_int(), rtol=1e-7)
    np.testing.assert_allclose(found.p_value, fit.pvalues, rtol=1e-6, atol=1e-290)


@pytest.mark.parametrize("weight_kind", [None, "relative", "count"])
@pytest.mark.parametrize("errors", ["classical", "HC3", "cluster"])
def test_intervals_equal_statsmodels(frame, errors, weight_kind, monkeypatch):
    monkeypatch.setattr(rows, "BLOCK_ELEMENTS", 64)  # groups then straddle blocks
    settings = {"classical": {"errors": "classical"}, "HC3": {}, "cluster": {"groups": "g"}}[errors]
    if weight_kind:
        settings |= {"sample_weight": "w", "weight_kind": weight_kind}
    found = table(frame, **settings)
    if weight_kind == "count":
        frame = frame.loc[frame.index.repeat(frame.w)]
    weights = frame.w if weight_kind == "relative" else 1.0
    model = sm.WLS(frame.y, sm.add_constant(frame[["a", "b"]]), weights)
    options = {"cov_kwds": {"groups": frame.g}} if errors == "cluster" else {}
    kind = "nonrobust" if errors == "classical" else errors
    assert_equal(found, model.fit(cov_type=kind, use_t=True, **options))
    np.testing.assert_allclose(found.standard_error, model.fit().bse)


def test_a_refitted_transformed_model_with_gaps_has_the_intervals_of_all_its_rows(frame):
    frame.loc[::9, "b"] = np.nan
    found = table(frame, test_size=0.3, refit=True, missing="median", target_transform="log")
    x = sm.add_constant(frame[["a", "b"]].fillna(frame.b.median()))
    assert_equal(found, sm.OLS(np.log(frame.y), x).fit(cov_type="HC3", use_t=True))


def test_each_target_has_its_own_intervals_also_without_an_intercept(frame):
    found = table(frame, ["y", "idle"], fit_intercept=False, groups="g")
    for target in ("y", "idle"):
        options = {"cov_type": "cluster", "cov_kwds": {"groups": frame.g}, "use_t": True}
        fit = sm.OLS(frame[target], frame[["a", "b"]]).fit(**options)
        assert_equal(found[found.target == target], fit)


def test_the_top_power_has_the_same_interval_far_from_zero(frame):
    near, far = (table(frame.assign(a=frame.a + s), features="a", degree=5) for s in (0, 2000))
    columns = ["lower", "upper", "p_value"]
    np.testing.assert_allclose(far[columns].iloc[-1], near[columns].iloc[-1], rtol=1e-7)


def test_what_the_rows_do_not_settle_has_no_interval(frame):
    assert table(frame.assign(b=2 * frame.a)).p_value.isna().all()
    lone = table(frame.assign(idle=frame.index == 7), features=["a", "idle"])
    assert lone.p_value.isna().tolist() == [False, False, True]


def test_only_the_selected_least_squares_trial_has_intervals(frame):
    result = regkit.sweep(frame, "y", features=["a"], degree=[1, 2], checks=False)
    assert set(result.coefficients.dropna(subset="p_value").trial) == {result.problems[0].selected}
    assert "p_value" not in table(frame, lam=1)


def test_the_answer_warns_only_of_a_model_that_was_chosen(cli, frame):
    frame.to_csv("data.csv", index=False)
    common = "dataset=data.csv", "target=y", "features=[a,b]", "tracking_uri=none", "plots=false"
    alone, chosen = (cli(*common, f"degree={degrees}")[1] for degrees in ("1", "1,2"))
    assert "p-value" in alone
    assert "chosen on these same rows" not in alone
    assert "chosen on these same rows" in chosen


def test_the_lasso_keeps_a_true_term_in_every_resample_and_an_idle_one_in_few(frame):
    def sweep(**settings):
        return regkit.sweep(frame, "y", features=["a", "idle"], lam=150, **settings)

    for settings in ({}, {"groups": "g"}, {"sample_weight": "w"}):
        result = sweep(penalty="lasso", **settings)
        shares = result.stability.set_index("term").share_kept
        assert shares["a"] == 1
        assert shares["idle"] < 0.6
        assert "p_value" not in result.coefficients
    assert sweep(penalty="ridge").stability.empty
    assert sweep(penalty="lasso", checks=False).stability.empty


def test_fixed_effects_get_no_clustered_p_values():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=200), "g": list("abcdefghij") * 20})
    table["y"] = table.x + random.normal(size=200)
    found = regkit.sweep(table, "y", groups="g", features=["x", "g"], test_size=0).coefficients
    assert list(found.term[found.p_value.notna()]) == ["x"]
