import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold
from tables import TINY, everywhere, mlflow_model, predictions, swept, tracked

import regkit
from regkit import Regressor
from regkit.linalg.kinds import Indicators, Kinds
from regkit.linalg.polynomial import count_terms, terms_of

FIRE = "fire,price" + 2 * " / Ex,400" + 3 * " / Gd,200 / TA,180" + 4 * " / NA,100"


@pytest.mark.filterwarnings("ignore:Column 'zip'")
def test_a_level_is_its_text(cli):
    rows = "zip,y" + 2 * " / 02134,10 / 02139,50 / 10001,20"
    result = tracked(rows, "target=y", "categorical=[zip]", *TINY)
    assert result.best.terms_ == ["zip=02139", "zip=10001"]
    assert_allclose(everywhere(cli, result, pd.DataFrame({"zip": ["02139", "K1A"]}))[:, 0], 50)
    # pandas reads such codes as numbers, whose text is lost.
    assert_allclose(result.best.predict(pd.DataFrame({"zip": [2139]})), 50)


def test_two_spellings_of_one_number_are_two_levels(cli):
    result = swept("v,y" + 2 * " / 3.1,1 / 3.10,7 / 3.2,4", "target=y", "categorical=[v]", *TINY)
    assert_allclose(predictions(cli, result, "v / 3.10 / 3.1")[0].y, [7, 1])


def test_whole_numbers_saved_with_a_point_find_their_levels(cli):
    result = swept("c,y" + 2 * " / 4,1 / 6,7 / 8,3", "target=y", "categorical=[c]", *TINY)
    assert_allclose(predictions(cli, result, "c / 6.0 / 8.0")[0].y, [7, 3])


@pytest.mark.parametrize("setting", ["missing=median", "categorical=[fire]"])
def test_a_missing_level_is_never_pooled_with_a_real_one(cli, setting):
    result = tracked(FIRE, "target=price", setting, *TINY)
    assert_allclose(everywhere(cli, result, pd.DataFrame({"fire": ["Ex", "NA"]})), [[400, 100]] * 3)


def test_an_unseen_level_gets_the_average_and_a_warning_everywhere(cli):
    result, new = tracked(FIRE, "target=price", "missing=median", *TINY), {"fire": ["Po"]}
    table, notes = predictions(cli, result, pd.DataFrame(new))
    assert_allclose(table.price, 195)
    assert "'Po' did not occur in training" in notes
    for model in (result.best, mlflow_model()):
        with pytest.warns(UserWarning, match="'Po' did not occur in training"):
            assert_allclose(model.predict(pd.DataFrame(new)), 195)


@pytest.mark.filterwarnings("ignore:Column 'kind'")
@pytest.mark.parametrize("settings", [{"degree": 2}, {"solver": "knn", "neighbors": 3}])
def test_an_unseen_level_gets_the_levels_average_from_any_model(settings):
    random = np.random.default_rng(0)
    x = pd.DataFrame({"x": random.normal(size=100), "kind": ["a"] * 70 + ["b"] * 30})
    model = Regressor(**settings).fit(x, np.where(x.kind == "a", x.x, 10 - 3 * x.x))
    a, b, new = (model.predict(x[:5].assign(kind=kind)) for kind in "abc")
    assert_allclose(new, 0.7 * a + 0.3 * b)


@pytest.mark.filterwarnings("ignore:Column 'kind'")
@pytest.mark.parametrize("kinds", ["aabbbbccccdd", "bbbbccddccaa"])
def test_validation_treats_a_level_that_its_fold_lacks_as_prediction_would(kinds):
    random = np.random.default_rng(0)
    x, y = pd.DataFrame({"kind": list(kinds), "x": random.normal(size=12)}), random.normal(size=12)
    errors = [
        Regressor().fit(x.iloc[fitted], y[fitted]).predict(x.iloc[held]) - y[held]
        for fitted, held in KFold(3).split(x)
    ]
    trials = regkit.sweep(x, y, cv=3, split="blocks", test_size=0).trials
    assert trials.val_mse[0] == pytest.approx(np.mean(np.square(errors)))


def test_many_well_filled_levels_are_kept_and_thin_ones_are_not():
    town = np.repeat(np.arange(120), 25)
    table = pd.DataFrame({"town": [f"town {i}" for i in town], "y": town})
    result = swept(table.assign(ticket=[f"T{i // 2}" for i in range(3000)]), "target=y")
    assert result.trials.test_r2[0] == pytest.approx(1)
    assert "Left out column 'ticket'" in repr(result)


@pytest.mark.parametrize("common", ["common", "usual"], ids=["rare is last", "rare is first"])
@pytest.mark.parametrize("seed", range(5))
def test_a_rare_level_gets_no_curve_of_its_own(cli, common, seed):
    random = np.random.default_rng(seed)
    x = np.r_[random.uniform(50, 200, 297), 100 + random.normal(0, 0.5, 3)]
    table = pd.DataFrame({"kind": [common] * 297 + ["rare"] * 3, "x": x})
    result = swept(table.assign(y=x**2 / 100 + random.normal(0, 5, 300)), "target=y", "degree=2,3")
    (row,) = predictions(cli, result, "kind,x / rare,150", "--interval", 0.95)[0].itertuples()
    assert row.y_lower < 225 < row.y_upper < 250


def test_well_filled_levels_keep_their_curves_beside_a_rare_first_level():
    x = pd.DataFrame({"kind": ["a"] * 2 + ["b"] * 60 + ["c"] * 38, "x": np.sin(np.arange(100.0))})
    y = np.where(x.kind == "c", -x.x, 2 * x.x)
    model = Regressor(degree=2).fit(x, y)
    assert model.terms_ == ["kind=b", "kind=c", "x", "kind=c*x", "x^2"]
    assert_allclose(model.predict(x), y, atol=1e-12)


@pytest.mark.parametrize("seed", range(20))
def test_terms_with_rare_levels_are_counted_evaluated_and_shifted_rightly(seed):
    random = np.random.default_rng(seed)
    first, second = (tuple(random.choice([2, 16, 35, 900], size).tolist()) for size in (4, 3))
    kinds = Kinds(7, (Indicators(1, 4, first), Indicators(5, 7, second)))
    terms, point, delta = terms_of(kinds, 4), random.normal(size=7), random.normal(size=7)
    assert [count_terms(kinds, degree) for degree in range(5)] == list(terms.counts)
    assert_allclose(terms.fill(np.r_[1, point, np.zeros(len(terms) - 8)]), terms.at(point))
    assert_allclose(terms.at(point) @ terms.shift(delta), terms.at(point + delta), atol=1e-9)


@pytest.mark.parametrize("levels", [("Junior 10", "Senior 12"), ("*", "**"), ("Mar 10", "May 12")])
def test_levels_that_resemble_dates_or_gaps_are_levels(levels):
    result = swept("k,y" + 3 * " / {},1 / {},5".format(*levels), "target=y", *TINY)
    assert_allclose(result.best.coef_, [4])
