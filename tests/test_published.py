"""Values printed by NIST and in textbooks."""

import json

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from helpers import all_coefficients, answers, quick_run
from numpy.testing import assert_allclose

import regkit
from regkit import Regressor

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"] + [
    f"Wampler{i}" for i in range(1, 6)
]
ALL_ROWS = ("test_size=0", "cv=none")


def digits(found, certified):
    with mp.workdps(40):
        pairs = zip(map(float, found), map(mp.mpf, certified), strict=True)
        return float(-mp.log10(max(max(abs(f - c) / (abs(c) or 1) for f, c in pairs), 1e-15)))


def textbook(data, name):
    return pd.read_csv(data / "textbook" / f"{name}.csv")


def assert_printed(found, entry):
    assert_allclose(found, entry["value"], rtol=0, atol=entry["abs_tolerance"])


@pytest.mark.parametrize("name", NIST)
def test_nist_sets_reach_the_limit_of_float64(data, name):
    certified = json.loads((data / "nist" / "certified.json").read_text())[name]
    settings = f"degree={certified['degree']}", f"fit_intercept={certified['intercept']}"
    result = quick_run(f"dataset={data}/nist/{name}.csv", "target=y", *settings, *ALL_ROWS)
    table = pd.read_csv(data / "nist" / f"{name}.csv")
    model = Regressor(degree=certified["degree"], fit_intercept=certified["intercept"])
    model.fit(table.drop(columns="y"), table.y)
    first = 0 if certified["intercept"] else 1
    for found in (result.coefficients.coefficient, all_coefficients(model)[first:]):
        assert digits(found, certified["coefficients"]) >= certified["float64_limit_digits"] - 1
    for found in (result.coefficients.standard_error, model.statistics_["standard_errors"][first:]):
        assert digits(found, certified["standard_errors"]) >= 10
    assert digits([model.statistics_["r2"]], [certified["r_squared"]]) >= 10


def test_portland_house_prices(data):
    expected, table = (
        answers(data, "portland_housing")["ols"]["expected"],
        textbook(data, "portland_housing"),
    )
    model = Regressor().fit(table[["area", "bedrooms"]], table.price)
    assert_printed(all_coefficients(model) / 1000, expected["coefficients_in_thousands"])
    assert_allclose(
        model.predict([[1650, 3]]), expected["prediction_at_1650_3"]["value"], rtol=1e-10
    )


@pytest.mark.parametrize(
    ("case", "settings"),
    [
        ("ols", {}),
        ("ridge_24", {"lam": 24}),
        ("lasso_0_2", {"penalty": "lasso", "lam": 2 * 67 * 0.2}),
    ],
)
def test_prostate(data, case, settings):
    expected, table = answers(data, "prostate")[case]["expected"], textbook(data, "prostate")
    x = table.drop(columns=["lpsa", "train"])
    parts = table.train.map({"T": "train", "F": "test"})
    result = regkit.sweep(
        (x - x.mean()) / x.std(), table.lpsa, split_column=parts, scaling="none", **settings
    )
    tolerance = expected["coefficients"].get("abs_tolerance", 1e-9)
    assert_allclose(
        all_coefficients(result.best), expected["coefficients"]["value"], atol=tolerance
    )
    assert result.trials.test_rmse[0] ** 2 == pytest.approx(
        expected["test_mse"]["value"], abs=tolerance
    )
    if case == "ols":
        assert_printed(result.coefficients.standard_error, expected["standard_errors"])


@pytest.mark.parametrize("degree", [0, 1, 3, 9])
def test_bishops_curve_fitting(data, degree):
    table = textbook(data, "bishop_curvefitting")
    expected = answers(data, "bishop_curvefitting")[f"degree_{degree}"]["expected"]["coefficients"]
    found = all_coefficients(Regressor(degree=degree).fit(table[["x"]], table.t))
    assert_printed(found, expected)
    assert_allclose(found, expected["recomputed"], rtol=1e-9)


def test_the_food_truck_descent(data):
    expected, table = (
        answers(data, "food_truck")["gradient_descent"]["expected"],
        textbook(data, "food_truck"),
    )
    model = Regressor(solver="gd", lr=0.01, epochs=1500, tol=0, scaling="none")
    model.fit(table[["population"]], table.profit)
    assert_printed(all_coefficients(model), expected["coefficients"])
    assert_printed(model.history_["train_loss"][0], expected["cost_at_zero"])


def test_the_water_level_lam(data):
    expected = answers(data, "water_level")["ridge_ddof0"]["expected"]
    lams = "lam=0,0.001,0.003,0.01,0.03,0.1,0.3,1,3,10"
    file = f"dataset={data}/textbook/water_level.csv"
    trials = quick_run(file, "target=outflow", "split_column=split", "degree=8", lams).trials
    assert_allclose(trials.val_mse / 2, expected["val_half_mse"]["value"], rtol=1e-9)
    assert trials.lam[trials.selected].item() == expected["best_lambda"]["value"]


def test_the_diabetes_lasso_admits_features_in_the_published_order(data):
    order = answers(data, "diabetes")["lasso_path"]["expected"]["entry_order"]["value"]
    result = quick_run("dataset=diabetes", "penalty=lasso", "lam=logspace(4.7,2,400)", *ALL_ROWS)
    active = result.coefficients.query("weight != 0 and term != 'intercept'")
    assert [result.problems[0].features.index(term) + 1 for term in active.term.unique()] == order


def test_auto_leave_one_out_errors(data):
    table, settings = textbook(data, "auto"), {"degree": range(1, 11), "cv": "loo", "test_size": 0}
    trials = regkit.sweep(table[["horsepower"]], table.mpg, **settings).trials
    assert_printed(trials.val_mse, answers(data, "auto")["loocv"]["expected"]["mse_by_degree"])


def test_a_targets_unit_does_not_decide(data):
    table = textbook(data, "auto")

    def chosen(unit):
        targets = table[["mpg", "weight"]] / [1, unit]
        return regkit.sweep(table[["horsepower"]], targets, degree=range(1, 11), test_size=0).trials

    pounds, thousands = chosen(1), chosen(1000)
    assert pounds.selected.equals(thousands.selected)
    assert_allclose(pounds.val_r2, thousands.val_r2)
    assert_allclose(pounds.val_mse, (pounds.val_rmse_mpg**2 + pounds.val_rmse_weight**2) / 2)


def test_melbourne_five_days_ahead_matches_a_plain_fit(data):
    series = textbook(data, "daily_min_temperatures").iloc[:, 1]
    windows = np.lib.stride_tricks.sliding_window_view(series.to_numpy(), 12)
    expected = np.linalg.lstsq(np.c_[np.ones(len(windows)), windows[:, 6::-1]], windows[:, 7:])[0]
    file = f"dataset={data}/textbook/daily_min_temperatures.csv"
    result = quick_run(file, f"target={series.name}", "lags=7", "horizon=5", *ALL_ROWS)
    assert_allclose(result.coefficients.coefficient, expected.T.ravel(), rtol=1e-9)
    assert list(result.coefficients.target.unique()) == [
        f"{series.name}+{day}" for day in range(1, 6)
    ]


def test_melbourne_from_the_last_week(data):
    expected = answers(data, "daily_min_temperatures")["autoregression"]["expected"]
    file = f"dataset={data}/textbook/daily_min_temperatures.csv"
    result = quick_run(file, "target=temp", "lags=7", f"test_size={365 / 3643}")
    assert_allclose(result.coefficients.coefficient, expected["coefficients"]["value"], rtol=1e-9)
    assert result.trials.test_rmse[0] == pytest.approx(expected["test_rmse"]["value"])


@pytest.mark.parametrize("case", ["drop_missing", "impute_one_hot"])
def test_california_housing(data, case):
    expected = answers(data, "california_housing")[case]["expected"]
    numeric = ",".join(textbook(data, "california_housing").columns[:8])
    setting = f"features=[{numeric}]" if case == "drop_missing" else "missing=median"
    file = f"dataset={data}/textbook/california_housing.csv"
    result = quick_run(file, "target=median_house_value", setting, "test_size=0")
    assert_allclose(result.coefficients.coefficient, expected["coefficients"]["value"], rtol=1e-9)
    assert result.trials.train_rmse[0] == pytest.approx(expected["train_rmse"]["value"])
    assert f"{expected.get('rows_used', {'value': 20640})['value']:,} of 20,640 rows" in repr(
        result
    )


def test_energy_efficiency_has_the_minimum_norm_answer_for_both_targets(data):
    file = f"dataset={data}/textbook/energy_efficiency.csv"
    result = quick_run(file, "target=[heating_load,cooling_load]", "scaling=none", "test_size=0")
    for target, case in answers(data, "energy_efficiency").items():
        found = result.coefficients[result.coefficients.target == target].coefficient
        assert_allclose(found, case["expected"]["minimum_norm_coefficients"]["value"], rtol=1e-8)
        assert result.trials[f"train_rmse_{target}"][0] == pytest.approx(
            case["expected"]["train_rmse"]["value"]
        )
