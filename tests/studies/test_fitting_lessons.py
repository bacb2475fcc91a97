"""The lessons on fitting, validating and comparing: their numbers, and what their titles say."""

import numpy as np
import pandas as pd
import pytest
from helpers import quick_run
from lessons import SEEDS, assert_tidy, study
from numpy.testing import assert_allclose
from scipy import stats

import regkit
from regkit.analysis.exhibits.least_squares.residuals import bend_along, shape_of_tails
from regkit.analysis.exhibits.series.forecast import p_value_of_tie
from regkit.config.schema import Source
from regkit.io.generators import generate
from regkit.support.numbers import readable

on_five_seeds = pytest.mark.parametrize("seed", range(5))
RIGHT_ANGLE = "The fit is the target's projection: the residual meets the columns at 90°"
ONE_FIT = "Least loss, greatest likelihood and right angles are one and the same fit"
NOTHING = "The residuals show no clear bend, fan or departure from Gaussian tails"


def on_file(name, data, file, target, *more):
    """The study's result, and the file."""
    path = data / "textbook" / f"{file}.csv"
    return study(name, f"dataset={path}", f"target={target}", *more), pd.read_csv(path)


def on_rows(columns, figure, *more):
    pd.DataFrame(columns).to_csv("rows.csv", index=False)
    only = "default_figures=false", f"figures=[{figure}]"
    return quick_run("dataset=rows.csv", "target=y", *only, *more)


def titles(result):
    return {name: figure.finding for name, figure in result.figures.items()}


def least_squares(x, y):
    """The coefficients, the intercept first, and the residuals."""
    x, y = np.column_stack([np.ones(len(y)), x]), np.asarray(y)
    coefficients = np.linalg.lstsq(x, y)[0]
    return coefficients, y - x @ coefficients


def cut(shape, x, y):
    before, after = np.var(y) * len(y), np.sum(least_squares(x, y)[1] ** 2)
    return (
        f"The {shape} cuts the sum of squared errors from the mean's {readable(before)} to"
        f" {readable(after)}"
    )


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@on_five_seeds
@pytest.mark.parametrize("name", ["line", "plane"])
def test_line_and_plane(name, seed):
    result = study(name, f"seed={seed}")
    rows = result.exhibit("surface").dropna()
    x = rows.filter(regex=r"^x\d")
    assert_allclose(rows.actual - rows.predicted, least_squares(x, rows.actual)[1], atol=1e-8)
    assert list(titles(result).values()) == [cut(name, x, rows.actual)]


@pytest.mark.parametrize(
    ("name", "file", "target", "features"),
    [
        ("line", "food_truck", "profit", ["population"]),
        ("line", "auto", "mpg", ["weight"]),  # of whose rows only some are drawn
        ("plane", "portland_housing", "price", ["area", "bedrooms"]),
        ("plane", "auto", "mpg", ["weight", "year"]),
    ],
)
def test_line_and_plane_on_files(data, name, file, target, features):
    chosen = f"features=[{','.join(features)}]"
    result, frame = on_file(name, data, file, target, chosen, "test_size=0")
    (figure,) = result.figures.values()
    assert figure.finding == cut(name, frame[features], frame[target])
    assert ("are drawn" in figure.detail) == (file == "auto")
    assert_tidy(figure)


def test_a_fit_that_is_no_better_than_the_mean_is_not_said_to_cut_its_errors():
    assert titles(study("line", "degree=0"))["segments"].startswith("The fit and the mean have")
    stalled = "solver=gd", "lr=1e-4", "epochs=1", "init=zeros", "dataset.truth=50"
    assert "raises" in titles(study("line", *stalled))["segments"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("experiment=line dataset=houses", "needs one feature, and this model has 3"),
        ("experiment=plane dataset=curve", "needs two features, and this model has 1"),
        ("experiment=least_squares solver=knn", "needs a line or a polynomial"),
        ("experiment=cross_validation cv=none", "needs folds"),
        ("figures=[forecast]", "needs a series"),
        ("experiment=multi_output cv=none test_size=0", "needs rows that are held out"),
    ],
)
def test_a_study_that_cannot_apply_says_why(refusal, arguments, reason):
    assert reason in refusal(*arguments.split(), "tracking_uri=none")


@on_five_seeds
def test_least_squares(seed):
    result = study("least_squares", f"seed={seed}")
    profile = result.exhibit("profile")
    best = profile[profile.loss == profile.loss.min()]
    assert len(best) == 4
    assert (best.log_likelihood == profile.log_likelihood.max()).all()
    assert_allclose(best.cosine, 0, atol=1e-12)
    assert_allclose(best.coefficient, result.best.coef_[0])
    assert titles(result) == {
        "three_views": ONE_FIT,
        "projection": RIGHT_ANGLE,
        "residuals": NOTHING,
    }


@pytest.mark.parametrize(("file", "target"), [("auto", "mpg"), ("portland_housing", "price")])
def test_least_squares_on_files(data, file, target):
    result, frame = on_file("least_squares", data, file, target, "test_size=0")
    y, x = frame[target], frame.drop(columns=target)
    coefficients, residuals = least_squares(x, y)
    assert (titles(result)["three_views"], titles(result)["projection"]) == (ONE_FIT, RIGHT_ANGLE)

    # The loss is that of moving the printed coefficient, with the fit turning about the means.
    profile = result.exhibit("profile")
    own, column = profile[profile.term == profile.term[0]], x[profile.term[0]]
    steps = own.coefficient - coefficients[1 + x.columns.get_loc(column.name)]
    losses = [rms(residuals - step * (column - column.mean())) ** 2 / 2 for step in steps]
    assert_allclose(own.loss, losses)

    # Every length and angle that is drawn is that of the rows.
    drawn = result.exhibit("projection")
    vectors = np.column_stack([y, y - residuals, x[drawn.name[2:]]])
    vectors -= vectors.mean(axis=0)
    vectors[:, 2:] /= vectors[:, 2:].std(axis=0)
    coordinates = drawn[["u", "v", "height"]].to_numpy()
    assert len(drawn) == (4 if file == "portland_housing" else 3)
    assert_allclose(coordinates @ coordinates.T, vectors.T @ vectors / len(y))


def test_a_penalised_fit_is_not_called_a_projection(data):
    result, frame = on_file("least_squares", data, "auto", "mpg", "test_size=0", "lam=1")
    y, x = frame.mpg, frame.drop(columns="mpg")
    residuals = y - result.best.predict(x)
    angle = np.degrees(np.arcsin(rms(least_squares(x, y)[1]) / rms(residuals)))
    assert titles(result)["projection"].endswith(f"meets the columns at {angle:.1f}°")
    assert titles(result)["three_views"] == "The penalty holds the fit away from the least loss"


def test_an_unfinished_descent_is_not_blamed_on_a_penalty():
    found = titles(study("least_squares", "solver=gd", "lr=0.01", "epochs=5"))
    assert found["three_views"] == "The fit stops away from the least loss"


@pytest.mark.parametrize("truth", ["1+2*x", "3"])
def test_an_exact_fit_has_no_angle_and_no_tails(truth):
    arguments = "dataset=curve", f"dataset.truth={truth}", "dataset.noise=0"
    found = titles(study("least_squares", *arguments))
    assert "passes through every row" in found["three_views"]
    assert "leaves no residual" in found["projection"]
    assert "only rounding" in found["residuals"]


def test_the_residuals_of_auto_bend_and_fan_out(data):
    result, _ = on_file("least_squares", data, "auto", "mpg")
    assert titles(result)["residuals"].startswith("The residuals bend, fan out")
    assert "uneven_noise" in set(result.checks.check)


CASES = {  # the target from a, b and Gaussian noise; the bend, the fan and the tails
    "a plane": (lambda a, b, e: a + b + e, "none none none"),
    "a parabola": (lambda a, b, e: 3 * a + 2 * a**2 + e, "bend none none"),
    "a bend in a weak feature": (lambda a, b, e: 20 * a + 2 * b**2 + e, "bend none none"),
    "a fan": (lambda a, b, e: 5 * a + (2 + 1.4 * a) * e, "none fan"),
    "a fan along a weak feature": (lambda a, b, e: 20 * a + (2 + 1.4 * b) * e, "none fan"),
    "a bulge": (lambda a, b, e: 5 * a + (1.2 - abs(a)) * e, "none uneven"),
    "outliers": (lambda a, b, e: a + stats.t.ppf(stats.norm.cdf(e), 3), "none none heavy"),
    "uniform noise": (lambda a, b, e: a + stats.norm.cdf(e), "none none light"),
    "one-sided noise": (lambda a, b, e: a + stats.norm.cdf(e) ** 3, "none none skewed"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_residuals_title_says_what_was_built_in_and_agrees_with_the_check(case):
    target, expected = CASES[case]
    random = np.random.default_rng(0)
    a, b = random.uniform(-1, 1, (2, 600))
    result = on_rows({"a": a, "b": b, "y": target(a, b, random.normal(size=600))}, "residuals")
    panels = result.exhibit("residuals").groupby("panel", sort=False).first()
    assert " ".join(panels.finding).startswith(expected)
    assert ("b" in set(panels.along)) == ("weak feature" in case)
    said = titles(result)["residuals"].partition("no clear")[0]
    assert ("bend" in said) == ("bend" in expected)
    assert ("tail" in said) == (panels.finding["tails"] != "none")
    assert ("fan out" in said or "in spread" in said) == (
        "uneven_noise" in set(result.checks.check)
    )


def test_few_residuals_are_not_said_to_be_in_order():
    found = titles(study("least_squares", "dataset=sine", "dataset.n=30"))
    assert "too few to test" in found["residuals"]


@pytest.mark.parametrize("rows", [40, 400])
def test_the_tests_of_bend_and_tails_keep_their_false_alarms(rows):
    random = np.random.default_rng(1)
    x = random.exponential(size=(400, rows))
    fans = (0.1 + x) * random.standard_t(4, x.shape)
    p_values = np.array([bend_along(*pair).p_value for pair in zip(x, fans, strict=True)])
    assert np.mean(p_values < 0.01) <= 0.02
    assert 0.4 < np.mean(p_values < 0.5) < 0.7
    assert sum(shape_of_tails(e) != "none" for e in random.normal(size=(150, rows))) <= 4


def test_a_sure_but_slight_departure_goes_unsaid():
    random = np.random.default_rng(2)
    x = random.uniform(-1, 1, 12_000)
    y = x + 0.4 * x**2 + random.standard_t(15, len(x))
    residuals = least_squares(x, y)[1]
    assert max(bend_along(x, residuals).p_value, stats.kurtosistest(residuals).pvalue) < 1e-6
    assert titles(on_rows({"x": x, "y": y}, "residuals"))["residuals"] == NOTHING


def assert_folds(result, problem, x, y, rule):
    """Refit each fold from the rows that the picture marks. Gives their roles, (folds, rows)."""
    table = result.exhibit("fold_roles", problem).sort_values(["fold", "row"])
    roles = table.role.to_numpy(str).reshape(-1, len(y))
    x, y, errors = np.asarray(x), np.asarray(y), []
    for role in roles:
        (intercept, *slopes), _ = least_squares(x[role == "training"], y[role == "training"])
        errors.append(rms((y - intercept - x @ slopes)[role == "validation"]))
    assert_allclose(table.groupby("fold").rmse.first(), errors)
    assert ((roles == "test") == (roles[0] == "test")).all()
    assert list(titles(result).values())[problem] == (
        f"{rule}; the RMSE runs from {readable(min(errors))} to {readable(max(errors))} over the"
        f" {len(errors)} folds"
    )
    return roles


def assert_three_splits(result, x, y):
    shuffled = assert_folds(result, 0, x, y, "Each training row validates once")
    blocks = assert_folds(result, 1, x, y, "Each block of neighbouring rows validates once")
    for roles in (shuffled, blocks):
        assert ((roles == "validation").sum(axis=0) == (roles[0] != "test")).all()
    for role in assert_folds(
        result, 2, x, y, "Each fold validates on rows after those that it fits"
    ):
        assert max(np.flatnonzero(role == "training")) < min(np.flatnonzero(role == "validation"))


def houses(seed):
    frame = pd.DataFrame(generate(Source("houses", n=40), seed).columns)
    return frame.drop(columns="price"), frame.price


@on_five_seeds
def test_cross_validation(seed):
    assert_three_splits(study("cross_validation", f"seed={seed}"), *houses(seed))


@pytest.mark.parametrize(
    ("file", "target"), [("food_truck", "profit"), ("portland_housing", "price")]
)
def test_cross_validation_on_files(data, file, target):
    result, frame = on_file("cross_validation", data, file, target)
    assert_three_splits(result, frame.drop(columns=target), frame[target])


def test_folds_of_groups_and_of_single_rows():
    (x, y), shuffled = houses(0), ("cross_validation", "split=shuffle")
    alone = assert_folds(
        study(*shuffled, "cv=loo"), 0, x, y, "Each training row validates once, alone"
    )
    assert ((alone == "validation").sum(axis=1) == 1).all()
    result, rule = study(*shuffled, "groups=bedrooms", "cv=3"), "Each fold validates on groups"
    for role in assert_folds(result, 0, x[["area", "age"]], y, f"{rule} that it does not fit"):
        assert (pd.Series(role).groupby(x.bedrooms).nunique() == 1).all()


def test_the_title_has_the_folds_that_are_not_drawn(data):
    result, _ = on_file("cross_validation", data, "auto", "mpg", "split=shuffle", "cv=loo")
    figure, errors = result.figures["folds"], result.folds.val_mse**0.5
    assert f"from {readable(errors.min())} to {readable(errors.max())} over" in figure.finding
    assert "40 of 313 folds are drawn" in figure.detail
    assert (result.exhibit("fold_roles").role == "validation").sum() == 40


@on_five_seeds
def test_multi_output(seed):
    result = study("multi_output", f"seed={seed}")
    errors = result.trials.filter(like="val_rmse_temp+").iloc[0]
    assert errors.is_monotonic_increasing
    assert titles(result)["error_by_target"] == (
        f"The validation RMSE grows with each step ahead, from {readable(errors.iloc[0])} to"
        f" {readable(errors.iloc[4])}"
    )
    table = result.exhibit("forecast")
    model, last = (
        result.trials["test_rmse_temp+1"][0],
        rms(table.actual.diff()[table.model.notna()]),
    )
    title = titles(result)["forecast"]
    assert model < last
    assert title.startswith(
        f"On the test rows, one step ahead, the model (RMSE {readable(model)}) "
    )
    assert f"the last value ({readable(last)})" in title
    assert "loses" not in title
    assert "step 1 of 5" in result.figures["forecast"].detail


def test_multi_output_over_many_seeds():
    result = study("multi_output", SEEDS, "checks=false")
    trials = result.trials
    last = readable(trials["val_rmse_temp+5"].median())
    assert titles(result)["error_by_target"].endswith(f" to {last}")
    assert trials.filter(like="val_rmse_temp+").median().is_monotonic_increasing
    assert trials.filter(like="val_rmse_temp+").shape[1] == 5


@pytest.mark.parametrize(("file", "target"), [("daily_min_temperatures", "temp"), ("auto", "mpg")])
def test_multi_output_on_files(data, file, target):
    result, frame = on_file("multi_output", data, file, target, f"features=[{target}]")
    windows = np.lib.stride_tricks.sliding_window_view(frame[target], 7 + 5)
    rows = result.problems[0].rows
    train, test = windows[: rows["train"]], windows[-rows["test"] :]
    (intercept, *slopes), _ = least_squares(train[:, :7], train[:, 7])
    model, last = rms(test[:, 7] - intercept - test[:, :7] @ slopes), rms(test[:, 7] - test[:, 6])
    figure, held = result.figures["forecast"], result.exhibit("forecast").dropna()
    assert f"(RMSE {readable(model)})" in figure.finding
    assert f"the last value ({readable(last)})" in figure.finding
    assert_tidy(figure)
    if "date" in frame:
        assert "beats the last value" in figure.finding
        by_day = frame.set_index(pd.to_datetime(frame.date)).temp
        assert_allclose(by_day[pd.to_datetime(held.time, unit="D")], held.actual)
        assert figure.axes[0].get_xlabel().replace("\n", " ").endswith("to 1990-12-27")
    else:
        assert_allclose(frame[target][held.time.astype(int) - 1], held.actual)


@pytest.mark.parametrize(
    ("series", "settings", "said"),
    [
        (np.cumsum, "lags=1", "ties with the last value"),  # a random walk has no better forecast
        (np.asarray, "lags=1", "beats the last value"),
        (np.cumsum, "lags=1 degree=0", "loses to the last value"),
        (lambda e: e + 9 * (np.arange(len(e)) % 7), "lags=1", "loses to the seasonal forecast"),
        (lambda e: np.minimum(np.arange(len(e)), 1e-14), "lags=1", "ties with the last value"),
    ],
)
def test_a_forecast_wins_ties_or_loses(series, settings, said):
    y = 5 + series(np.random.default_rng(3).normal(size=600))
    assert said in titles(on_rows({"y": y}, "forecast", *settings.split()))["forecast"]


def test_equally_good_forecasts_seldom_win_though_their_errors_linger():
    noise = np.random.default_rng(0).normal(size=(500, 2, 403))
    errors = np.lib.stride_tricks.sliding_window_view(noise, 4, axis=2).sum(axis=3)
    assert np.mean([p_value_of_tie(a, b) < 0.05 for a, b in errors**2]) < 0.08
    assert np.mean([p_value_of_tie(a, 2.25 * b) < 0.05 for a, b in errors**2]) > 0.95


def test_a_steady_lead_that_one_disaster_undoes_is_no_win():
    assert p_value_of_tie(np.r_[np.ones(399), 1e6], np.full(400, 4.0)) == 1


def test_steps_with_equal_errors_are_not_said_to_grow():
    y = np.random.default_rng(0).normal(size=600)
    result = on_rows({"y": y}, "error_by_target", "lags=2", "horizon=3")
    assert "about the same at every step" in titles(result)["error_by_target"]


def test_any_sweep_in_time_gets_a_forecast_and_no_other_does():
    random = np.random.default_rng(0)
    days = pd.date_range("2020-01-01", periods=100)
    frame = pd.DataFrame({"date": days, "x": random.normal(size=100), "y": np.arange(100.0)})
    frame[::-1].to_csv("days.csv", index=False)
    arguments = "dataset=days.csv", "target=y", "features=[x]"
    assert "the last training value" in titles(quick_run(*arguments, "split=time"))["forecast"]
    last_fold = quick_run(*arguments, "split=time", "test_size=0").exhibit("forecast").dropna()
    assert list(pd.to_datetime(last_fold.time, unit="D")) == list(days[-16:])
    assert (last_fold.last_training_value == 83).all()
    assert "forecast" in quick_run(*arguments, "lags=2", "checks=false").figures
    assert "forecast" not in quick_run(*arguments).figures
    assert "forecast" not in quick_run("split=time").figures


def test_of_several_series_one_is_drawn_and_all_are_scored():
    y = np.random.default_rng(0).normal(size=(10, 30)).cumsum(axis=1)
    columns = {"day": np.repeat(range(30), 10), "shop": np.tile(range(10), 30), "y": y.T.ravel()}
    result = on_rows(columns, "forecast", "lags=2", "groups=shop", "features=[y]")
    table, figure = result.exhibit("forecast"), result.figures["forecast"]
    assert any(np.allclose(table.actual, own[2:]) for own in y)
    assert list(table.time) == list(range(2, 30))
    assert f"(RMSE {readable(result.trials.test_rmse[0])})" in figure.finding
    assert "1 of their 2 series" in figure.detail


def test_saved_exhibits_draw_the_same_figures():
    figures = "figures=[segments,projection,three_views,residuals,folds,forecast]"
    arguments = "dataset=temperatures", "dataset.n=99", "lags=1", "features=[temp]", figures
    result = regkit.run(*arguments, "default_figures=false", "tracking_uri=none")
    assert len(titles(result)) == 6
    assert titles(regkit.load(result.folder)) == titles(result)


def test_comparison():
    result = study("comparison", "seed=range(0,5)")
    table = regkit.compare(result)
    assert table.groupby("dataset").size().tolist() == [5] * 4
    scores = result.methods.merge(result.trials[["trial", "dataset", "seed"]])
    errors = scores.pivot_table("test_rmse", "method", "dataset")
    best = errors.rank().mean(axis=1).idxmin()
    assert titles(result) == {"methods": f"{best} has the best mean rank over 4 data sets"}
    # The winner depends on the split, and over the study's own three seeds on the data set too.
    assert scores.pivot_table("test_rmse", "method", ["dataset", "seed"]).idxmin().nunique() > 2
    assert (
        scores[scores.seed < 3].pivot_table("test_rmse", "method", "dataset").idxmin().nunique() > 1
    )


@pytest.mark.parametrize(("file", "target"), [("food_truck", "profit"), ("prostate", "lpsa")])
def test_comparison_on_files(data, file, target):
    result, _ = on_file("comparison", data, file, target, "seed=0,1")
    errors, title = result.methods.groupby("method").test_rmse.mean(), titles(result)["methods"]
    assert len(errors) == 5
    # A few test rows cannot tell these methods apart.
    assert title == f"{errors.idxmin()} has the lowest test error, but not clearly"


@on_five_seeds
def test_auto(seed):
    result = study("auto", f"seed={seed}", "figures=[residuals]", "default_figures=false")
    best = result.trials[result.trials.selected].iloc[0]
    assert best.val_rmse == result.trials.val_rmse.min()
    assert best.val_rmse == pytest.approx(25, rel=0.2)  # the noise, which no model can beat
    assert titles(result)["residuals"] == NOTHING


@pytest.mark.parametrize(("file", "target"), [("auto", "mpg"), ("food_truck", "profit")])
def test_auto_on_files(data, file, target):
    result, _ = on_file("auto", data, file, target)
    found = titles(result)
    assert {"effects", "residuals", "fit"} <= found.keys()
    said = found["residuals"].partition("no clear")[0]
    assert ("fan out" in said or "in spread" in said) == (
        "uneven_noise" in set(result.checks.check)
    )
    table = result.exhibit("residuals").query("panel == 'tails' and mark == 'point'")
    assert ("heavy tail" in said) == (stats.kurtosis(table.y) > 1)
