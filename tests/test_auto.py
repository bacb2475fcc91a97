"""`regkit auto` finds the kind of model that made the data."""

import numpy as np
import pandas as pd
import pytest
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
    notes = regkit.sweep(line, "y", degree=[1, 8]).problems[0].notes
    assert not any("edge" in note for note in notes)
    notes = regkit.sweep(line.assign(x=x[::-1]), "y", degree=[1, 8]).problems[0].notes
    assert "degree=1 is at the edge of the grid. Try smaller values." in notes
