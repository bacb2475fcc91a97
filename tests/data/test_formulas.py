"""The terms that people ask for."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from sklearn.base import clone
from tables import everywhere, swept, tracked, written

import regkit

RANDOM = np.random.default_rng(0)
WAGES = pd.DataFrame(
    {
        "educ": RANDOM.integers(8, 19, 200),
        "exper": RANDOM.integers(0, 40, 200),
        "female": RANDOM.integers(0, 2, 200),
        "married": RANDOM.integers(0, 2, 200),
        "region": RANDOM.choice(["east", "north", "west"], 200),
        "wage": RANDOM.lognormal(2, 0.5, 200),
    }
)
TYPED = "target=log(wage)", "features=[educ,exper,exper^2,female*married]", "test_size=0"
PEER = smf.ols("np.log(wage) ~ educ + exper + I(exper**2) + I(female*married)", WAGES).fit()


def test_formulas_work_as_typed():
    table = swept(WAGES, *TYPED).coefficients
    assert list(table.term) == ["intercept", "educ", "exper", "exper^2", "female*married"]
    assert_allclose(table[["coefficient", "standard_error"]].T, [PEER.params, PEER.bse])


def test_text_columns_multiply_as_their_indicators(cli):
    words = WAGES.assign(**{n: WAGES[n].map({0: "no", 1: "yes"}) for n in ("female", "married")})
    result = tracked(words, *TYPED)
    assert result.best.terms_[-1] == "female=yes*married=yes"
    assert_allclose(everywhere(cli, result, words), [PEER.fittedvalues] * 3)
    assert_allclose(clone(result.best).fit(words, np.log(words.wage)).coef_, result.best.coef_)


@pytest.mark.parametrize("regions", [str, "category", "codes"], ids=str)
def test_a_category_times_a_number_gives_each_level_its_slope(regions):
    coded = WAGES.region.map({"east": 1, "north": 2, "west": 3}).astype("category")
    table = WAGES.assign(region=coded if regions == "codes" else WAGES.region.astype(regions))
    best = regkit.sweep(table, "wage", features=["region", "educ", "region*educ"], test_size=0).best
    assert_allclose(best.coef_, smf.ols("wage ~ region*educ", WAGES).fit().params[1:])


def test_a_name_with_spaces_needs_no_backticks():
    table = WAGES.rename(columns={"wage": "Pay (USD)", "educ": "years of school"})
    result = swept(table, "target=log(Pay (USD))", "features=[years of school^2]")
    assert result.problems[0].targets == ["log(Pay (USD))"]


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("features=[log(edu)]", "no column 'edu'. Did you mean 'educ'?"),
        ("features=[lg(educ)]", "no function 'lg'"),
        ("features=[log(region)]", "holds text"),
        ("features=[region+educ]", "holds text"),
        ("features=[wage/educ]", "give the answer away"),
        ("unpenalized=[wage]", "which features does not include"),
    ],
)
def test_a_bad_formula_is_refused_for_its_cause(refusal, setting, words):
    assert words in refusal(f"dataset={written(WAGES)}", "target=log(wage)", setting)


def test_a_date_gives_a_trend_a_weekday_and_a_season(cli):
    days = pd.date_range("2019-01-01", periods=800)
    table = pd.DataFrame({"day": days, "y": np.arange(800) / 100 + 3 * (days.day_of_week == 5)})
    result = tracked(table, "target=y", "dates=calendar")
    assert_allclose(result.best.coef_, [0.01, 0, 0, 0, 0, 3, 0, 0], atol=1e-9)
    assert result.best.terms_[-3:] == [
        "day (weekday)=Sat",
        "day (weekday)=Sun",
        "day (day of year)",
    ]
    later = pd.DataFrame({"day": ["2021-03-12", "2021-03-13"]})
    assert_allclose(everywhere(cli, result, later), [[8.01, 11.02]] * 3)


@pytest.mark.parametrize(
    ("step", "count", "parts"),
    [
        ("D", 60, ["weekday"]),
        ("MS", 60, ["day of year"]),
        ("YS", 30, []),
        ("h", 100, ["hour"]),
    ],
)
def test_only_cycles_that_the_dates_show_are_used(step, count, parts):
    table = pd.DataFrame({"t": pd.date_range("2000", periods=count, freq=step), "y": range(count)})
    features = regkit.sweep(table, "y", dates="calendar").problems[0].features
    assert {name.partition("=")[0] for name in features} == {"t", *(f"t ({p})" for p in parts)}


def test_a_printed_equation_of_formulas_gives_the_models_predictions():
    table = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (60, 3)), columns=["a", "b", "y"])
    result = regkit.sweep(table, "y", features=["a-b", "a*b^2"], degree=2)
    equation = result.problems[0].equations[0].removeprefix("y = ").replace("^", "**")
    assert table.eval(equation).to_numpy() == pytest.approx(result.best.predict(table), abs=1e-4)
