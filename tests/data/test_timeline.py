import numpy as np
import pandas as pd
import pytest
from helpers import QUICK
from numpy.testing import assert_allclose
from sklearn.model_selection import TimeSeriesSplit
from tables import everywhere, predictions, swept, tracked, written

import regkit

DAYS = pd.date_range("2014-12-20", periods=20)
DOUBLING = pd.DataFrame({"date": DAYS, "v": 2.0 ** np.arange(20)})
ORDERS = {"newest first": np.arange(20)[::-1], "shuffled": np.random.default_rng(0).permutation(20)}
LAGGED = ("target=v", "lags=1")


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y%m%dT%H%M%S", "%Y%m%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M"),
        *("%b %d, %Y", "%d-%b-%y", "%Y-%m-%dT%H:%M:%S+02:00", "%m/%d/%Y %I:%M %p"),
    ],
)
def test_dates_order_the_rows(form, order):
    result = swept(DOUBLING.assign(date=DAYS.strftime(form)).iloc[ORDERS[order]], *LAGGED)
    assert_allclose(result.best.coef_, [2])
    assert "uneven" not in repr(result)


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y", "%Y-%m", "%b-%y", "%B %Y"])
def test_months_are_even_steps_however_they_are_written(form):
    months = pd.date_range("1999-03-01", periods=20, freq="MS").strftime(form)
    result = swept(DOUBLING.assign(date=months)[::-1], *LAGGED)
    assert_allclose(result.best.coef_, [2])
    assert "uneven" not in repr(result)


@pytest.mark.parametrize("order", ORDERS)
def test_a_frames_dates_order_the_rows_from_a_column_or_the_index(order):
    table = DOUBLING.iloc[ORDERS[order]]
    unnamed = table.set_index("date").rename_axis(None)
    for frame in (table, table.set_index("date"), unnamed, unnamed.to_period("D")):
        assert_allclose(regkit.sweep(frame, "v", lags=1).best.coef_, [2])
    unnamed.to_parquet("series.parquet")
    assert_allclose(regkit.run("dataset=series.parquet", *LAGGED, *QUICK).best.coef_, [2])


def test_a_column_of_clock_times_orders_the_rows_of_a_day():
    hours = pd.date_range("2004-03-13 18:00", periods=20, freq="h")
    table = DOUBLING.assign(date=hours.strftime("%d/%m/%Y"), time=hours.strftime("%H.%M.%S"))
    assert_allclose(swept(table.iloc[ORDERS["shuffled"]], *LAGGED).best.coef_, [2])


def test_the_test_rows_of_a_split_in_time_are_the_latest():
    table = DOUBLING.assign(x=np.arange(20) % 3, v=np.r_[np.zeros(16), np.full(4, 9.0)])
    (trial,) = swept(table[::-1], "target=v", "split=time", "cv=2").trials.itertuples()
    assert (trial.train_rmse, trial.test_rmse) == pytest.approx((0, 9))


def test_uneven_steps_get_a_note():
    assert "steps in 'date' are uneven, from 1 to 3" in repr(swept(DOUBLING.drop([5, 6]), *LAGGED))


def test_predictions_keep_the_files_order_and_carry_its_dates(cli):
    result, new = tracked(DOUBLING, *LAGGED, "lags=2"), DOUBLING[:5].iloc[[3, 0, 4, 1, 2]]
    assert_allclose(everywhere(cli, result, new), [[16, np.nan, 32, 4, 8]] * 3)
    assert list(predictions(cli, result, new)[0].date) == list(new.date.astype(str))
    table, notes = predictions(cli, result, "v / 1 / 2")
    assert (list(table), "first row counts as the oldest" in notes) == (["v+1"], True)


def test_each_group_is_ordered_by_itself():
    both = pd.concat([DOUBLING.assign(g=g, v=DOUBLING.v * (3 + i)) for i, g in enumerate("abcd")])
    result = swept(both.sample(frac=1, random_state=0), *LAGGED, "groups=g", "cv=2")
    assert_allclose(result.best.coef_, [2])


def test_what_leaves_the_order_open_is_refused_with_the_setting_that_settles_it(refusal):
    def refused(table, *more):
        return refusal(f"dataset={written(table)}", *LAGGED, *more)

    two = DOUBLING.assign(paid=DAYS[ORDERS["shuffled"]])
    assert "time_column=NAME" in refused(two)
    assert_allclose(swept(two[::-1], *LAGGED, "time_column=date").best.coef_, [2])
    assert "groups=NAME" in refused(pd.concat([DOUBLING, DOUBLING]))
    odd = DOUBLING.assign(date=[f"{1 + 2 * (i % 5)}/{1 + i // 5}/2020" for i in range(20)])
    assert "dataset.day_first" in refused(odd)
    assert_allclose(swept(odd[::-1], *LAGGED, "dataset.day_first=true").best.coef_, [2])
    stray = DOUBLING.astype(str)
    stray.loc[3, "date"] = "soon"
    assert "row 5, column 'date': 'soon' is not a date" in refused(stray)
    assert "only under lags or split=time" in refused(DOUBLING, "~lags", "time_column=date")


def test_a_column_of_numbers_can_be_the_time():
    years = DOUBLING.assign(date=np.arange(1990, 2010))[::-1]
    assert_allclose(swept(years, *LAGGED, "time_column=date").best.coef_, [2])


@pytest.mark.parametrize("form", ["%m/%d/%y", "%d-%b-%y", "%b-%y", "%Y %b", "%YM%m", "%Y-%b"])
def test_a_series_across_the_century_keeps_its_order(form):
    years = pd.date_range("1958-01-01", periods=20, freq="3YS").strftime(form)
    assert_allclose(swept(DOUBLING.assign(date=years)[::-1], *LAGGED).best.coef_, [2])


@pytest.mark.parametrize("form", ["%Y Q%q", "Q%q %Y", "%YQ%q"])
def test_quarters_order_the_rows(form):
    quarters = pd.period_range("2003Q2", periods=20, freq="Q").strftime(form)
    assert_allclose(swept(DOUBLING.assign(date=quarters)[::-1], *LAGGED).best.coef_, [2])


def test_falling_years_are_time_and_a_file_without_any_is_said_to_be_taken_in_order():
    result = swept(DOUBLING[["v"]].assign(YEAR=np.arange(1990, 2010))[::-1], *LAGGED)
    assert_allclose(result.best.coef_, [2])
    assert "counts as the oldest" not in repr(result)
    assert "counts as the oldest" in repr(swept(DOUBLING[["v"]], *LAGGED))


def test_rows_of_one_day_are_ordered_by_their_hour_and_never_by_a_guess(refusal):
    table = DOUBLING.assign(date=DAYS[:4].repeat(5), Hour=[*range(5)] * 4)
    table = table.sort_values("date", ascending=False, kind="stable")
    assert_allclose(swept(table, *LAGGED).best.coef_, [2])
    assert "share a 'date'" in refusal(f"dataset={written(table.drop(columns='Hour'))}", *LAGGED)


def test_every_series_that_runs_beside_the_others_is_validated():
    noise = np.random.default_rng(0).normal(size=(5, 20)) * [[100], [1], [1], [1], [1]]
    panel = pd.concat(DOUBLING.assign(g=g, v=values) for g, values in enumerate(noise))
    assert swept(panel, *LAGGED, "groups=g", "test_size=0").trials.val_rmse[0] > 30


def test_scikit_learns_splitter_for_time_keeps_the_latest_rows_for_the_test():
    x, y = np.arange(50.0)[:, None], np.r_[np.zeros(40), np.full(10, 9.0)]
    assert regkit.sweep(x, y, cv=TimeSeriesSplit(3)).trials.test_rmse[0] == pytest.approx(9)


def test_a_forecast_is_scored_against_what_followed():
    series = pd.DataFrame({"v": np.random.default_rng(0).normal(size=200).cumsum()})
    model = regkit.Regressor(lags=2).fit(series, series.v)
    assert model.score(series, series.v) == pytest.approx(model.statistics_["r2"])


def test_predict_reads_a_date_feature_as_training_did(cli):
    table = DOUBLING.assign(date=DAYS.strftime("%d/%m/%Y"), v=np.arange(20.0))
    result = tracked(table, "target=v", "features=[date]")
    assert_allclose(everywhere(cli, result, pd.DataFrame({"date": ["02/01/2015"]})), 13)


def test_a_frames_dates_reach_the_forecast():
    days = pd.date_range("2020-01-01", periods=100, freq="h")
    frame = pd.DataFrame({"date": days, "y": np.sin(np.arange(100))})
    table = regkit.sweep(frame[::-1], "y", lags=2).exhibit("forecast")
    assert pd.to_datetime(table.time.iloc[-1], unit="D").round("s") == days[-1]


@pytest.mark.parametrize(
    ("settings", "note"),
    [
        ({"lags": 3}, "4 rows with gaps: 1 in 'v'. {} window or horizon holds it."),
        (
            {"lags": 3, "horizon": 2, "missing": "median"},
            "2 rows with gaps: 1 in 'v'. {} horizon holds it.",
        ),
        ({}, "1 row with gaps: 1 in 'v'."),
    ],
)
def test_the_note_on_gaps_says_why_one_gap_drops_several_windows(settings, note):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["u", "v"])
    frame.loc[20, "v"] = np.nan
    notes = regkit.sweep(frame, "v", checks=False, **settings).problems[0].notes
    assert "Dropped " + note.format("Under lags, a gap drops every row whose") in notes
