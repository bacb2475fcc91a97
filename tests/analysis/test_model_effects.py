"""Effects, and what is said of them."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import regkit

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.uniform(0, 10, (800, 4)), columns=["a", "b", "c", "idle"])
X["k"] = RANDOM.choice(["p", "q", "r"], 800)
NOISE = RANDOM.normal(0, 0.3, 800)


def part(result, name, kind):
    table = result.exhibit("effects")
    return table[(table.name == name) & (table.part == kind)]


def said(result, name):
    (line,) = (own for own in result.problems[0].equations if own.startswith(f"  {name}: "))
    return line


@pytest.mark.parametrize("settings", [{"degree": 2}, {"basis": "spline"}], ids=str)
def test_curves_and_maps_are_the_true_ones_in_the_users_units(settings):
    y = (X.a - 5) ** 2 + (X.b - 5) * (X.c - 5) + 4 * (X.k == "q") + NOISE
    result = regkit.sweep(X, y, **settings, test_size=0, figures=["effects"])
    curve, levels, pair = (
        part(result, "a", "curve"),
        part(result, "k", "curve"),
        part(result, "b × c", "map"),
    )
    pair = pair if len(pair) else part(result, "c × b", "map")
    assert_allclose(curve.value, (curve.x - 5) ** 2 - ((X.a - 5) ** 2).mean(), atol=0.5)
    assert_allclose(levels.value - levels.value.iloc[0], [0, 4, 0], atol=0.15)
    assert_allclose(pair.value, (pair.x - 5) * (pair.y - 5), atol=2.5)
    assert part(result, "a", "rug").x.isin(X.a).all()
    assert result.figures["effects"].finding.endswith("the strongest effect on y")


def test_a_lines_band_is_about_that_of_its_slope():
    ratios = []
    for seed in range(10):
        y = X.a + np.random.default_rng(seed).normal(size=800)
        curve = part(regkit.sweep(X[["a"]], y, test_size=0), "a", "curve").iloc[-1]
        expected = sm.OLS(y, sm.add_constant(X.a)).fit().bse.a * (curve.x - X.a.mean())
        ratios.append(curve.standard_error / expected)
    assert np.mean(ratios) == pytest.approx(1, abs=0.2)


def test_a_feature_and_its_square_are_one_curve():
    result = regkit.sweep(X, (X.a - 5) ** 2, features=["a", "a^2"], test_size=0)
    curve = part(result, "a", "curve")
    assert set(result.exhibit("effects").name) == {"a"}
    assert np.ptp(curve.value - (curve.x - 5) ** 2) < 1e-9


def test_a_splines_effects_are_put_in_words_that_hold():
    y = 2 * X.a - np.sqrt(X.b) + 5 * np.exp(-((X.c - 4) ** 2)) + 3 * (X.k == "r") + NOISE
    result = regkit.sweep(X, y, basis="spline")
    assert said(result, "a").startswith(("  a: rises by 19.", "  a: rises by 20"))
    assert "falls by" in said(result, "b")
    assert float(said(result, "c").split("highest near ")[1].split()[0]) == pytest.approx(
        4, abs=0.2
    )
    assert "'r' is above" in said(result, "k")
    assert said(result, "No clear effect, once the others are known").endswith(": 'idle'")
    assert "act together" not in repr(result)


def test_an_effect_on_a_logarithm_is_told_as_a_factor():
    y = np.exp(np.log(3) * X.a / 10 - np.log(1.25) * X.b / 10 + NOISE / 100)
    result = regkit.sweep(X, y, basis="spline", target_transform="log")
    assert "rises 2.98-fold" in said(result, "a")  # 3-fold from 0 to 10, which no row reaches
    assert "falls by 20%" in said(result, "b")


def test_equal_effects_are_called_equal():
    figure = regkit.sweep(X, X.a / X.a.std() + X.b / X.b.std(), figures=["effects"]).figures[
        "effects"
    ]
    assert "about equally strong" in figure.finding


def test_a_long_polynomial_is_never_shown_in_part():
    (equation,) = regkit.sweep(X, X.a.to_numpy() + NOISE, degree=3).problems[0].equations
    assert equation.startswith("y = a sum of 64 terms")


@pytest.mark.parametrize("settings", [{"degree": 1}, {"basis": "spline"}], ids=str)
def test_targets_that_are_not_described_are_counted(settings):
    y = np.column_stack([times * X.a + NOISE for times in range(1, 8)])
    result = regkit.sweep(X[["a"]], y, **settings, cv="none", checks=False)
    assert result.problems[0].equations[-1] == "... and 2 more targets"
