"""`regkit auto` finds the kind of model that made the data."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.datasets import sunspots
from tables import written

import regkit

ROWS = 400


def auto(cli, frame, *settings):
    written(frame)
    arguments = "rows.csv", "target=y", "plots=false", "tracking_uri=none", "output_dir=sweep"
    code, out, error = cli("auto", *arguments, *settings)
    assert (code, error) == (0, "")
    result = regkit.load("sweep")
    return out, result, result.trials[result.trials.selected].iloc[0]


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_a_wiggle_gets_a_spline_that_is_refitted_to_all_the_rows(cli, random):
    x = random.uniform(0, 20, ROWS)
    frame = pd.DataFrame({"x": x, "y": np.sin(x) + random.normal(0, 0.1, ROWS)})
    out, result, selected = auto(cli, frame)
    assert (selected.basis, selected.target_transform) == ("spline", "none")
    assert selected.test_rmse < 0.125
    assert f"refitted to all {ROWS} rows" in out
    alone = regkit.Regressor(basis="spline").fit(frame[["x"]], frame.y)
    assert result.best.predict(frame) == pytest.approx(alone.predict(frame[["x"]]), abs=1e-6)


def test_a_product_of_effects_gets_a_log_target_despite_gaps(cli, random):
    x = pd.DataFrame(random.normal(size=(ROWS, 4)), columns=list("abcd"))
    frame = x.assign(y=np.exp(0.5 * (x.a + x.b - x.c) + random.normal(0, 0.02, ROWS)))
    frame.loc[::10, "d"] = np.nan
    out, _, selected = auto(cli, frame)
    assert selected.target_transform == "log"
    assert f"{ROWS} of {ROWS} rows used" in out


def test_dates_give_the_weekday(cli, random):
    days = pd.date_range("2020-01-01", periods=ROWS)
    frame = pd.DataFrame(
        {"day": days, "y": 5 * (days.day_of_week == 5) + random.normal(0, 0.1, ROWS)}
    )
    assert auto(cli, frame)[2].test_rmse < 0.125


def test_a_line_that_beats_the_mean_is_at_no_edge_of_the_grid(cli, random):
    x = random.normal(size=ROWS)
    line = pd.DataFrame({"x": x, "y": x + random.normal(0, 1, ROWS)})
    assert "grid_edge" not in set(regkit.sweep(line, "y", degree=[1, 8]).checks.check)
    assert "grid_edge" in set(regkit.sweep(line, "y", degree=[2, 8]).checks.check)


@pytest.mark.parametrize(
    "setting", ["solver=knn", "solver=normal,knn", "basis=spline", "penalty=lasso"]
)
def test_a_typed_setting_need_not_suit_every_grid(cli, random, setting):
    frame = pd.DataFrame({"x": (x := random.normal(size=60)), "y": x + random.normal(size=60)})
    _, result, _ = auto(cli, frame, setting)
    name, _, values = setting.partition("=")
    assert set(result.trials[name].dropna()) == set(values.split(","))


def test_a_lone_feature_gets_knots_enough_for_the_sunspot_cycle():
    trials = regkit.sweep(sunspots.load_pandas().data, "SUNACTIVITY", basis="spline").trials
    assert trials.test_r2[0] > 0.7


def test_a_long_polynomial_is_also_told_in_effects(random):
    x = pd.DataFrame(random.normal(size=(ROWS, 6)), columns=list("abcdef"))
    y = 3 * x.a + random.normal(0, 0.1, ROWS)
    lines = regkit.sweep(x, y, degree=2, figures=["effects"]).problems[0].equations
    assert "a sum of 27 terms" in lines[0]
    assert lines[2].startswith("  a: rises by")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"dates": "calendar"}, "To score a forecast, set split=time."),
        ({"dates": "calendar", "lags": 2}, "dates=calendar uses 'day' only if features names it."),
        ({"basis": "spline", "unpenalized": ["x"]}, "makes a straight line of 'x'."),
    ],
)
def test_a_setting_that_could_surprise_gets_a_note(random, settings, words):
    frame = pd.DataFrame(random.normal(size=(60, 2)), columns=["x", "y"])
    frame["day"] = pd.date_range("2020-01-01", periods=60)

    def is_noted(**settings):
        return words in " ".join(regkit.sweep(frame, "y", **settings).problems[0].notes)

    assert is_noted(**settings)
    assert not is_noted(basis="spline", dates="calendar", split="time")


def test_no_effect_is_named_in_noise(random):
    x = pd.DataFrame(random.normal(size=(ROWS, 3)), columns=list("abc"))
    result = regkit.sweep(x, random.normal(size=ROWS), basis="spline", figures=["effects"])
    assert result.figures["effects"].finding.startswith("No feature has a clear effect")
