"""Baselines, verdicts and advice, on data whose truth is known."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import KFold, cross_val_predict
from statsmodels import datasets

import regkit
from regkit.analysis.verdicts import Errors, is_clearly_worse
from regkit.support.numbers import readable

TRUTHS = {
    "none": (1, lambda x: 0 * x[:, 0]),
    "product": (2, lambda x: 3 * x[:, 0] * x[:, 1]),
    "sine": (1, lambda x: np.sin(np.pi * x[:, 0])),
    "line": (1, lambda x: 2 * x[:, 0]),
    "sum": (5, lambda x: x.sum(axis=1)),
}
CRAWL = {"solver": "gd", "lr": 1e-4, "epochs": 300}
CASES = [
    ("none", 100, 1, {"degree": 1}, "no_signal"),
    ("none", 100, 1, {"degree": 9}, "overfit no_signal"),
    ("product", 200, 0.3, {"degree": 1}, "underfit"),
    ("product", 200, 0.3, {"degree": 2}, "good"),
    ("sine", 2000, 1, {"degree": 1}, "underfit"),
    ("sine", 2000, 1, {"degree": 5}, "good"),
    ("sine", 30, 0.2, {"degree": 1}, "underfit"),
    ("sine", 30, 0.2, {"degree": 3}, "good"),
    ("sine", 15, 0.2, {"degree": 9}, "overfit"),
    ("line", 30, 0.5, {"degree": 1}, "good"),
    ("line", 100, 0.5, {"degree": 1}, "good"),
    ("line", 100, 0.5, {"lam": 1000}, "underfit"),
    ("line", 100, 0.5, CRAWL, "underfit"),
    ("sum", 80, 0.5, {"degree": 3}, "overfit"),
]


def draw(truth, rows, noise, seed=0):
    random, (features, function) = np.random.default_rng(seed), TRUTHS[truth]
    x = random.uniform(-1, 1, (rows, features))
    return x, function(x) + random.normal(0, noise, rows)


def finding(*rows, **settings):
    (summary,) = regkit.sweep(*rows, **settings).problems
    return f"{summary.finding} {summary.standing}"


@pytest.mark.parametrize(("truth", "rows", "noise", "trial", "right"), CASES)
def test_a_lone_trial_gets_the_right_verdict_in_36_of_40_draws(truth, rows, noise, trial, right):
    draws = (draw(truth, rows, noise, seed) for seed in range(40))
    counts = Counter(regkit.sweep(*own, **trial, n_jobs=1).trials.verdict[0] for own in draws)
    assert sum(counts[verdict] for verdict in right.split()) >= 36, counts


@pytest.mark.parametrize(
    ("truth", "rows", "noise", "trial", "at_fault"),
    [
        ("product", 200, 0.3, {"degree": 1}, "degree"),
        ("sine", 2000, 1, {"degree": 1}, "degree"),
        ("sine", 30, 0.2, {"degree": 1}, "degree"),
        ("sine", 15, 0.2, {"degree": 9}, "degree lam"),
        ("line", 100, 0.5, {"lam": 1000}, "lam"),
        ("line", 100, 0.5, CRAWL, "lr"),
        ("sum", 80, 0.5, {"degree": 3}, "degree lam"),
        ("sine", 200, 0.2, {"solver": "knn", "neighbors": 100}, "neighbors"),
        ("sine", 200, 0.2, {"solver": "kernel", "bandwidth": 1.0}, "bandwidth"),
    ],
)
def test_the_advice_names_the_setting_at_fault_and_helps_on_new_rows(
    truth, rows, noise, trial, at_fault
):
    data, (x, y) = draw(truth, rows, noise), draw(truth, 5000, 0, seed=1)
    name, value, promised = re.search(
        r"Try (\w+)=(\S+) \(RMSE (\S+)\)", finding(*data, **trial)
    ).groups()
    assert name in at_fault.split()
    changed = trial | {name: int(value) if name in ("degree", "neighbors") else float(value)}
    before, after = regkit.sweep(*data, **trial), regkit.sweep(*data, **changed)
    assert readable(after.trials.val_rmse[0]) == promised
    errors = [np.mean((own.best.predict(x) - y) ** 2) for own in (before, after)]
    assert errors[1] < errors[0] / 2


def test_a_narrow_valley_is_blamed_on_the_scaling():
    x, y = draw("sum", 200, 0.1)
    assert "Try scaling=standard" in finding(x * [1, 1, 1, 1, 1e4], y, solver="gd", scaling="none")


def test_what_no_polynomial_fits_is_sent_to_splines_and_a_good_fit_nowhere():
    x, noise = draw("none", 500, 0.1)
    assert "basis=spline" in finding(x, np.sin(30 * x[:, 0]) + noise)
    words = finding(x, x[:, 0] + noise)
    assert re.search(r"good\. It beats the mean \(.*not told apart from the spline model", words)
    assert "Try" not in words


def test_a_worse_trial_changes_no_other_verdict():
    for seed in range(10):
        data = draw("sine", 40, 0.3, seed)
        few, more = (regkit.sweep(*data, degree=d).trials for d in ([1, 3, 5], [1, 3, 5, 0, 25]))
        assert few.val_mse.min() == pytest.approx(more.val_mse.min())
        assert list(few.verdict) == list(more.verdict[:3])


def test_under_one_se_no_advice_undoes_the_shrinkage():
    lams = np.logspace(-2, 3, 40)
    words = [finding(*draw("line", 600, 0.5, s), lam=lams, select="one_se") for s in range(12)]
    assert any("the price of the simplicity" in own for own in words)
    assert not any("Try" in own for own in words)


def test_few_rows_are_said_to_be_few():
    assert "too few rows for a verdict" in finding(*draw("line", 5, 0.1), test_size=0)
    assert "12 rows are too few" in finding(*draw("line", 15, 0.1))
    assert "too few" not in finding(*draw("line", 100, 0.1))


def test_an_exact_fit_is_good_whatever_its_rounding():
    assert set(regkit.sweep(*draw("line", 50, 0), degree=[1, 2, 8]).trials.verdict) == {"good"}


def test_one_bad_fold_makes_no_trial_clearly_worse():
    by_fold = np.array([[1, 1, 1, 1, 1], [1.3, 1.3, 1.3, 1.2, 1.4], [0.9, 0.9, 0.9, 0.9, 2.9]])
    errors = Errors(by_fold, np.full(5, 0.2), n_rows=2000, overlap=0.25)
    assert list(is_clearly_worse(errors[1:], errors[:1])) == [True, False]


def test_the_baselines_are_scored_on_the_trials_own_folds():
    x, y = draw("sine", 120, 0.3)
    weights, folds = 1 + np.arange(120) % 3, KFold(4)
    result = regkit.sweep(x, y, cv=folds, test_size=0, sample_weight=weights)
    found = result.baselines.set_index("name").val_rmse
    for name, peer in (("mean", DummyRegressor()), ("spline", regkit.Regressor(basis="spline"))):
        predictions = cross_val_predict(peer, x, y, cv=folds, params={"sample_weight": weights})
        assert found[name] ** 2 == pytest.approx(
            np.average((predictions - y) ** 2, weights=weights)
        )
    assert len(result.trials) == 1


def test_leave_one_out_has_baselines_too():
    result = regkit.sweep(*draw("sine", 200, 0.2), degree=[1, 5], cv="loo")
    assert list(result.trials.verdict) == ["underfit", "good"]
    assert result.baselines.val_rmse[1] == pytest.approx(result.trials.val_rmse[1], rel=0.05)


def test_a_series_is_held_against_its_last_value_and_last_season():
    random = np.random.default_rng(0)
    y = np.tile(random.normal(0, 3, 12), 30) + random.normal(0, 0.1, 360)
    result = regkit.sweep(pd.DataFrame({"y": y}), "y", lags=1, horizon=2)
    found = result.baselines.set_index("name").val_rmse
    steps = [np.mean((y[step:] - y[:-step]) ** 2) for step in (1, 2)]
    assert found["last_value"] == pytest.approx(np.sqrt(np.mean(steps)), rel=0.03)
    assert found["seasonal"] == pytest.approx(0.1 * np.sqrt(2), rel=0.15)
    assert "last season's value" in result.problems[0].standing.partition("loses to")[2]


def test_without_checks_there_is_no_baseline_and_no_verdict():
    result = regkit.sweep(*draw("sine", 50, 0.2), checks=False)
    assert (len(result.baselines), result.trials.verdict.isna().all()) == (0, True)
    assert "Verdict" not in result.problems[0].finding


@pytest.mark.parametrize("solver", ["minibatch", "sgd", "gd"])
@pytest.mark.parametrize("lr", [1e-6, 0.003, 0.1, 10.0])
def test_following_next_lr_ends(data, solver, lr):
    cars = pd.read_csv(data / "textbook" / "auto.csv", na_values="?").select_dtypes("number")
    for _ in range(10):
        settings = {"solver": solver, "lr": lr, "epochs": 40, "checks": False}
        trial = regkit.sweep(cars, "mpg", **settings).trials.iloc[0]
        if trial.diagnosis == "good":
            return
        lr = trial.next_lr
    pytest.fail(f"It has not settled, at lr={lr}.")


def test_a_leaked_target_is_not_plainly_good():
    x, y = draw("line", 100, 0.5)
    assert "Verdict: good. " in finding(x, y)
    assert "but a feature may leak the target" in finding(np.column_stack([x, y]), y)


def test_several_targets_are_told_in_no_ones_units():
    x, y = draw("sum", 200, 0.1)
    noise = np.random.default_rng(1).normal(size=200)
    small, large = (regkit.sweep(x, np.column_stack([y, k * noise])) for k in (1, 1000))
    words = [own.problems[0].standing for own in (small, large)]
    assert words[0] == words[1]
    assert list(small.importance.importance) == pytest.approx(list(large.importance.importance))


def test_a_line_through_a_bending_trend_underfits():
    co2 = datasets.co2.load_pandas().data.dropna().reset_index()
    assert regkit.sweep(co2, "co2", split="time", dates="calendar").trials.verdict[0] == "underfit"


def test_no_advice_leads_to_a_baseline_that_also_loses():
    walk = pd.DataFrame({"y": np.random.default_rng(0).normal(0.3, 1, 400).cumsum()})
    words = finding(walk, "y", lags=3, solver="knn", neighbors=1, scaling="standard")
    assert "the last value" in words.partition("loses to")[2]
    assert "Raise lags" not in words


def test_a_panels_year_orders_each_series_and_no_season_outlasts_it():
    firms = datasets.grunfeld.load_pandas().data
    found, named = (
        regkit.sweep(firms, "invest", groups="firm", lags=2, **own)
        for own in ({}, {"time_column": "year"})
    )
    assert found.trials.val_mse[0] == named.trials.val_mse[0]
    assert found.baselines.val_rmse.nunique() == 4
