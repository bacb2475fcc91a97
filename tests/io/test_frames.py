"""A frame's types are what its owner meant."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV
from tables import mlflow_model, tracked

import regkit
from regkit import RegkitError, Regressor

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {"a": RANDOM.uniform(1, 9, 60), "b": RANDOM.integers(0, 9, 60), "k": ["NA", "x", "?"] * 20}
)
FRAME["y"] = 2 * FRAME.a - FRAME.b + 5 * (FRAME.k == "NA") + RANDOM.normal(0, 0.1, 60)
LIBRARIES = {"pandas": lambda frame: frame, "polars": pl.from_pandas, "arrow": pa.table}


@pytest.mark.parametrize("library", ["pandas", "arrow"])
def test_a_categorical_of_numbers_is_a_category_in_its_declared_order(library):
    x = LIBRARIES[library](pd.DataFrame({"c": pd.Categorical([1, 2, 3] * 2, [3, 1, 2])}))
    model = Regressor().fit(x, [10, 50, 20] * 2)
    assert_allclose(model.predict(x)[:3], [10, 50, 20])
    assert (model.terms_, model.intercept_) == (["c=1", "c=2"], pytest.approx(20))


def test_a_polars_enum_keeps_its_order_and_a_categorical_is_sorted():
    for kind, terms in ((pl.Enum(["m", "z", "a"]), ["z", "a"]), (pl.Categorical, ["m", "z"])):
        x = pl.DataFrame({"c": pl.Series(["z", "a", "m"] * 2, dtype=kind)})
        assert Regressor().fit(x, [1, 2, 3] * 2).terms_ == [f"c={level}" for level in terms]


@pytest.mark.parametrize("library", LIBRARIES)
def test_an_estimator_uses_every_column_as_it_is_typed(library):
    seconds, days = RANDOM.integers(0, 900, 60), RANDOM.integers(0, 99, 60)
    x = pd.DataFrame(
        {
            "NO": np.arange(60),
            "k": FRAME.k,
            "wait": pd.to_timedelta(seconds, unit="s"),
            "day": pd.to_datetime(days, unit="D"),
            "cost": [Decimal(int(b)) for b in FRAME.b],
        }
    )
    y = x.NO + 7 * (x.k == "NA") + 3 * seconds - 2 * days + FRAME.b
    model = Regressor().fit(LIBRARIES[library](x), y)
    assert model.terms_ == ["NO", "k=NA", "k=x", "wait", "day", "cost"]
    assert_allclose(model.coef_, [1, 7, 0, 3, -2, 1], atol=1e-9)


def test_select_from_model_sees_a_coefficient_for_each_column():
    x = pd.DataFrame({"NO": np.arange(60), "a": FRAME.a})
    assert list(SelectFromModel(Regressor()).fit(x, 9 * x.NO).get_feature_names_out()) == ["NO"]


def test_a_sweep_drops_no_column_of_a_frame_by_its_name():
    assert "id" in regkit.sweep(FRAME.assign(id=range(60)), "y").problems[0].features


@pytest.mark.parametrize("library", ["polars", "arrow"])
def test_other_frames_give_what_pandas_gives(library):
    frame, expected = LIBRARIES[library](FRAME), regkit.sweep(FRAME, "y")
    reordered = LIBRARIES[library](FRAME[["k", "b", "a"]])
    for y in ("y", frame["y"]):
        result = regkit.sweep(frame, y)
        pd.testing.assert_frame_equal(result.coefficients, expected.coefficients)
        assert_allclose(result.best.predict(reordered), expected.best.predict(FRAME))


def test_a_list_of_mixed_rows_keeps_its_numbers():
    rows = FRAME[["a", "k"]].to_numpy().tolist()
    assert Regressor().fit(rows, FRAME.y).terms_ == ["x0", "x1=NA", "x1=x"]


def test_a_column_of_numbers_and_words_is_refused_unless_it_is_a_category():
    x = pd.DataFrame({"code": [1, 2, "A"] * 2})
    with pytest.raises(RegkitError, match="row 2, column 'code': 'A' is not a number"):
        Regressor().fit(x, range(6))
    assert Regressor(categorical=["code"]).fit(x, range(6)).terms_ == ["code=2", "code=A"]


@pytest.mark.parametrize(
    "settings",
    [
        {"features": ["a"]},
        {"derived": {"size": "log(a)"}},
        {"features": ["b"], "derived": {"size": "log(a)"}, "categorical": ["b"]},
        {"lags": 2, "features": ["a"]},
    ],
    ids=str,
)
def test_a_clone_of_the_best_is_the_same_model(settings):
    best = regkit.sweep(FRAME, "y", test_size=0, lam=2, **settings).best
    again = clone(best).fit(FRAME, FRAME.y)
    assert again.terms_ == best.terms_
    assert_allclose(again.predict(FRAME), best.predict(FRAME))


@pytest.mark.filterwarnings("ignore:Predicted .* with gaps")
@pytest.mark.parametrize(
    ("missing", "scoring"), [(None, None), (None, "neg_mean_squared_error"), ("drop", None)]
)
def test_grid_search_gets_real_scores_despite_gaps(missing, scoring):
    x = FRAME[["a"]].mask(FRAME.index.to_series() % 13 == 0, axis=0)
    search = GridSearchCV(Regressor(missing=missing), {"degree": [0, 2]}, scoring=scoring)
    search.fit(x, FRAME.a**2)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
    assert search.best_params_ == {"degree": 2}


def test_a_gap_is_predicted_at_the_mean_with_a_warning_unless_missing_is_drop():
    x, y, gap = [[1.0], [2.0], [6.0], [np.nan]], [2, 4, 12, 99], [[np.nan]]
    with pytest.warns(UserWarning, match="1 row with gaps"):
        assert_allclose(Regressor().fit(x, y).predict(gap), 6)
    assert np.isnan(Regressor(missing="drop").fit(x, y).predict(gap))


def test_the_mlflow_model_takes_integers_for_decimals_and_categories_for_text():
    result = tracked(FRAME.assign(k=["p", "q", "r"] * 20), "target=y")
    new = pd.DataFrame({"a": [20], "b": [2.5], "k": pd.Categorical(["q"])})
    expected = result.best.predict(new.astype({"a": float, "k": str}))
    assert_allclose(mlflow_model().predict(new).y, expected)


def test_columns_with_numbers_as_names_are_matched_by_name():
    x = FRAME[["a", "b"]].set_axis([0, 1], axis=1)
    model = Regressor().fit(x, FRAME.y)
    assert_allclose(model.predict(x[[1, 0]]), model.predict(x))


def test_a_type_that_arrow_lacks_is_refused():
    with pytest.raises(RegkitError, match="Cast it"):
        Regressor().fit(pl.DataFrame({"a": pl.Series([1, 2], dtype=pl.Int128)}), [1, 2])
