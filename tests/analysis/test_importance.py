"""Permutation importance, by the user's columns."""

import numpy as np
import pandas as pd
import pytest
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression

import regkit

ROWS = 1500


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    a, b, idle = random.normal(size=(3, ROWS))
    kind = random.integers(0, 3, ROWS)
    y = 20 + 3 * a + b + 2 * kind + random.normal(size=ROWS)
    return pd.DataFrame({"a": a, "b": b, "idle": idle, "kind": np.array([*"pqr"])[kind], "y": y})


def importance(frame, target="y", **settings):
    return regkit.sweep(frame, target, **settings).importance.set_index("column").importance


def test_it_agrees_with_scikit_learns(frame):
    x, weights = frame[["a", "b", "idle"]], np.where(frame.a > 1, 5.0, 1.0)
    fitted = LinearRegression().fit(x, frame.y, weights)
    options = {"scoring": "neg_root_mean_squared_error", "sample_weight": weights}
    expected = permutation_importance(fitted, x, frame.y, random_state=0, **options)
    found = importance(frame.assign(w=weights), features=list(x), sample_weight="w", test_size=0)
    np.testing.assert_allclose(found[list(x)], expected.importances_mean, rtol=0.1, atol=0.02)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"basis": "spline"},
        {"solver": "knn"},
        {"solver": LinearRegression()},
        {"target_transform": "log"},
        {"cv": "loo"},
    ],
    ids=str,
)
def test_any_model_ranks_the_columns_with_a_category_as_one(frame, settings):
    assert list(importance(frame, **settings).index) == ["a", "kind", "b", "idle"]


def test_a_column_is_shuffled_with_its_formulas_and_its_lags(frame):
    assert set(importance(frame, features=["a", "a^2", "b", "b*idle"]).index) == {"a", "b & idle"}
    assert set(importance(frame, features=["a", "y"], lags=3).index) == {"a", "y"}


def test_a_column_that_is_only_memorised_has_no_importance(frame):
    found = importance(frame, features=["a", "idle"], solver="knn", neighbors=1)
    assert found["idle"] < 0.15 * found["a"]


def test_it_needs_validation_and_checks(frame):
    assert importance(frame, cv="none").empty
    assert importance(frame, checks=False).empty


def test_it_does_not_depend_on_the_workers_or_on_the_test_rows(frame):
    frame["part"] = np.where(frame.index % 5, "train", "test")
    one = importance(frame, split_column="part", n_jobs=1)
    frame.loc[frame.part == "test", "y"] = 0.0
    pd.testing.assert_series_equal(importance(frame, split_column="part", n_jobs=2), one)
