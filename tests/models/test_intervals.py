"""Intervals follow the noise, widen for unusual rows, and stay right on average."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import regkit
from regkit.analysis import calibration
from regkit.linalg.kinds import Kinds
from regkit.models.leverage import Leverage
from regkit.models.noise import fit_noise
from regkit.models.stored import from_json, to_json


def draw(rows, seed, follows=None):
    """Only `a` moves the mean. The noise is 5 times as large at one end of `follows`."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((rows, 2)), columns=["a", "b"])
    X["kind"] = rng.choice(["p", "q", "r"], rows)
    place = {None: 0, "a": X.a, "b": X.b, "kind": X.kind.map({"p": 0, "q": 1, "r": 0.5})}[follows]
    return X, np.array(100 + 10 * X.a + 5.0**place * rng.normal(size=rows))


def best(X, y, **settings):
    return regkit.sweep(X, y, test_size=settings.pop("test_size", 0), **settings).best


def covered(model, X, y):
    lower, upper = model.predict_interval(X)
    return (lower <= y) & (y <= upper)


def widths(model, X):
    lower, upper = model.predict_interval(X)
    return upper - lower


@pytest.mark.parametrize("settings", [{}, {"basis": "spline"}], ids=["line", "spline"])
@pytest.mark.filterwarnings("ignore:.*did not occur in training")
@pytest.mark.parametrize("name", ["california", "bikeshare"])
def test_each_fifth_of_real_predictions_is_covered(data, name, settings):
    table = pd.read_csv(data / "suite" / f"{name}.csv").dropna().sample(frac=1, random_state=0)
    X, y, cut = table.iloc[:, :-1], table.iloc[:, -1].to_numpy(), len(table) * 6 // 10
    model = best(X[:cut], y[:cut], **settings)
    hits = covered(model, X[cut:], y[cut:])[np.argsort(model.predict(X[cut:]))]
    assert_allclose([fifth.mean() for fifth in np.array_split(hits, 5)], 0.9, atol=0.05)


@pytest.mark.parametrize(
    ("follows", "settings"),
    [
        ("a", {"cv": "loo"}),
        ("b", {}),
        ("b", {"target_transform": "log"}),
        ("b", {"cv": "holdout"}),
        ("kind", {}),
        ("kind", {"solver": "knn"}),
    ],
    ids=str,
)
def test_each_group_is_covered_when_noise_follows_a_feature(follows, settings):
    model = best(*draw(6000 if settings.get("cv") == "holdout" else 2000, 0, follows), **settings)
    X, y = draw(10_000, 1, follows)
    groups = X.kind if follows == "kind" else X[follows] // 0.2
    assert_allclose(pd.Series(covered(model, X, y)).groupby(groups).mean(), 0.9, atol=0.05)


@pytest.mark.parametrize("follows", [None, "b"])
@pytest.mark.parametrize(("rows", "draws"), [(30, 40), (100, 30), (1000, 8)])
def test_average_coverage_is_right(rows, draws, follows):
    models = [best(*draw(rows, seed, follows)) for seed in range(draws)]
    share = np.mean([covered(m, *draw(500, 999 + i, follows)) for i, m in enumerate(models)])
    assert 0.875 < share < 0.94


def test_even_noise_gives_about_one_width_despite_an_outlier():
    X, y = draw(1000, 0)
    y[0] += 60
    found = widths(best(X, y), draw(500, 1)[0])
    assert found.max() < 1.02 * found.min()


def test_a_row_does_not_vouch_for_its_own_noise():
    rng = np.random.default_rng(0)
    x = rng.random((300, 1))
    sizes = 10 ** x[:, 0] * abs(rng.normal(size=300))
    noise, left_out = fit_noise(x, np.zeros(300), sizes, Kinds(1))
    own = noise.at(x, np.zeros(300))
    assert np.quantile(sizes / left_out, 0.95) > 1.005 * np.quantile(sizes / own, 0.95)


def test_leverage_is_that_of_least_squares():
    x = np.random.default_rng(0).normal(size=(50, 1))
    leverage = Leverage.of(x, 50, np.array([x.min(axis=0), x.max(axis=0)]), Kinds(1), 3)
    design = np.vander(x[:, 0], 4)
    expected = np.diag(design @ np.linalg.pinv(design)) - 1 / 50
    assert_allclose(leverage.at(x, Kinds(1)), expected, rtol=0.01)


@pytest.mark.parametrize(
    "settings", [{}, {"basis": "spline"}, {"solver": "knn"}, {"solver": "boosting"}], ids=str
)
@pytest.mark.filterwarnings("ignore")
def test_a_far_row_and_an_unseen_level_get_wider_intervals(settings):
    new = pd.DataFrame({"a": 0.5, "b": [0.5, 3, 0.5], "kind": ["p", "p", "new"]})
    usual, far, unseen = widths(best(*draw(150, 0), cv=3, **settings), new)
    assert far > 3 * usual
    assert unseen > 1.3 * usual


def test_each_target_has_its_own_noise_and_exact_fits_have_none():
    X, y = draw(500, 0, "b")
    targets = np.column_stack([y, draw(500, 0)[1], 2 * X.a, np.ones(500)])
    low, high = widths(best(X, targets), pd.DataFrame({"a": 0.5, "b": [0.1, 0.9], "kind": "p"}))
    assert high[0] > 2 * low[0]
    assert high[1] == pytest.approx(low[1], rel=0.02)
    assert_allclose([low[2:], high[2:]], 0, atol=1e-9)


def test_refit_with_gaps_weights_and_levels_that_only_test_rows_have():
    X, y = draw(1000, 0, "b")
    X.loc[::7, "a"] = np.nan
    X.loc[:29, "kind"] = [f"rare{number}" for number in range(30)]
    settings = {"refit": True, "test_size": 0.2, "missing": "median", "categorical": ["kind"]}
    model = best(X, y, sample_weight=1 + np.arange(1000) % 3, **settings)
    assert covered(model, *draw(2000, 1, "b")).mean() == pytest.approx(0.9, abs=0.05)


def test_under_lags_only_a_full_window_has_an_interval():
    series = pd.DataFrame({"y": np.random.default_rng(0).normal(size=200)})
    found = widths(regkit.sweep(series, "y", lags=3).best, series)
    assert np.isnan(found[:2]).all()
    assert (found[2:] > 0).all()


def test_many_rows_are_sampled_the_same_way_each_time(monkeypatch):
    monkeypatch.setattr(calibration, "MOST_RESIDUALS", 300)
    X, y = draw(1000, 0, "b")
    one, two = best(X, y, n_jobs=1), best(X, y, n_jobs=2)
    assert one._model.residuals.ranks[-1] == 300
    assert_allclose(widths(one, X), widths(two, X), rtol=0)


@pytest.mark.parametrize("features", [1, 400])
def test_the_scale_is_stored_as_plain_data_that_grows_linearly(features):
    rng = np.random.default_rng(0)
    x = rng.random((900, features))
    model = best(x, 9 ** x[:, 0] * rng.normal(size=900), lam=1000)._model
    saved = json.loads(json.dumps(to_json(model), allow_nan=False))
    assert len(json.dumps(saved["scale"])) < 2000 + 200 * features
    rows = x, model.predict(x), 0.9
    assert_allclose(from_json(saved, "model.json").interval(*rows), model.interval(*rows))


def test_a_model_of_format_1_keeps_its_one_width():
    path = min((Path(__file__).parents[1] / "stored").glob("*/model.json"))
    saved = json.loads(path.read_text())
    model, x = from_json(saved, path.name), np.array([[0.5], [50.0]])
    _, upper = model.interval(x, np.zeros((2, 1)), 0.8)
    sizes = saved["residuals"]["sizes"]
    assert_allclose(upper, [sizes[int(np.ceil(0.8 * (len(sizes) + 1))) - 1]] * 2)


def test_an_outlier_does_not_hide_uneven_noise():
    rng = np.random.default_rng(0)
    x = rng.random((1000, 1))
    sizes = 5 ** x[:, 0] * abs(rng.normal(size=1000))
    sizes[x.argmin()] = 500
    noise, _ = fit_noise(x, np.zeros(1000), sizes, Kinds(1))
    low, high = noise.at(np.array([[0.1], [0.9]]), np.zeros(2))
    assert high > 2 * low
