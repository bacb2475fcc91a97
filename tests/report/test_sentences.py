"""The answer and the titles of the selection's figures, where they must and must not be said."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, column, quick_run
from lessons import assert_tidy

import regkit
from regkit.analysis.effects import Axis, NamedEffect
from regkit.results.effect_words import describe_effect
from regkit.results.names import trial_name

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(-1, 1, 200)
Y = 1e5 * (np.sin(np.pi * X) + RANDOM.normal(0, 0.3, 200))


@pytest.mark.parametrize(
    ("parameters", "varied", "name"),
    [
        (
            {"solver": "cd", "degree": 3, "penalty": "lasso", "lam": 1.18e7},
            [],
            "lasso of degree 3, λ = 1.18×10⁷",
        ),
        ({"solver": "normal", "degree": 2, "lam": None}, ["lam"], "least squares of degree 2"),
        ({"solver": "gd", "degree": 1, "lr": 0.1}, ["lr"], "polynomial of degree 1 by gd, α = 0.1"),
        ({"solver": "knn", "neighbors": 1234}, ["degree"], "knn, k = 1234"),
        (
            {"solver": "normal", "basis": "spline", "target_transform": "log"},
            ["target_transform"],
            "spline on the logarithm of the target",
        ),
    ],
)
def test_a_trials_name(parameters, varied, name):
    assert trial_name(parameters, varied) == name


def test_the_answer_comes_first_and_has_readable_numbers():
    result = regkit.sweep(column(X), Y, degree=[1, 5])
    text, errors = repr(result), (result.trials.val_rmse[1], result.baselines.val_rmse[0])
    own, mean = (f"{round(error, -2):,.0f}" for error in errors)
    assert text.startswith(
        f"Best: least squares of degree 5. Validation RMSE {own}, against {mean} for the mean."
        " Verdict: good.\n"
    )
    assert "e+0" not in text
    titles = [line for line in text.splitlines()[3:] if line and not line.startswith(" ")]
    assert titles == [
        *("Against the baselines", "Checks", "What the model says", "Why this trial", "Data")
    ]


def test_only_checks_that_ran_can_find_nothing():
    clean = "The checks found nothing amiss."
    assert clean in repr(regkit.sweep(column(X), Y, degree=5))
    assert clean not in repr(regkit.sweep(column(X), Y, degree=5, checks=False))
    assert clean not in repr(regkit.sweep(column(X), np.r_[1e9, 1e9, Y[2:]], degree=5))


def test_a_simpler_trial_is_not_called_the_best():
    result = regkit.sweep(column(X), Y, degree=5, penalty="ridge", select="one_se")
    assert result.trials.selected.idxmax() != result.trials.val_rmse.idxmin()
    assert result.problems[0].finding.startswith("Selected: ")
    assert "simplest within one standard error" in result.figures["error_by_lam"].finding


def test_one_fit_reached_in_two_ways_has_no_winner():
    (summary,) = regkit.sweep(column(X), Y, solver=["normal", "gd"]).problems
    assert summary.finding.startswith("Best, level with 1 other trial: ")


def test_a_spline_is_not_compared_with_itself():
    houses = pd.read_csv(ROOT / "docs" / "houses.csv")
    assert "spline" not in regkit.sweep(houses, "price", basis="spline").problems[0].standing


def test_a_long_equation_is_never_cut_short(data):
    arguments = f"dataset={data}/textbook/auto.csv", "target=mpg", "degree=1,2,3", "penalty=ridge"
    (equation,) = quick_run(*arguments).problems[0].equations
    assert equation.startswith("mpg = a sum of 119 terms")
    assert " + " not in equation


@pytest.mark.parametrize(("degree", "is_printed"), [(1, True), (3, True), (4, True), (9, False)])
def test_a_printed_equation_predicts_as_the_model_does(degree, is_printed):
    years = pd.DataFrame({"year": 1984 + 25 * X})
    result = regkit.sweep(years, Y, degree=degree)
    (equation,) = result.problems[0].equations
    assert ("cancel beyond the digits" not in equation) == is_printed
    if is_printed:
        parts = equation.removeprefix("y = ").replace("+ ", "+").replace("- ", "-").split()
        value = sum(Fraction(part.partition("*")[0]) * 2000**n for n, part in enumerate(parts))
        (predicted,) = result.best.predict(pd.DataFrame({"year": [2000]}))
        assert float(value) == pytest.approx(predicted, abs=0.01 * Y.std())


def test_an_effect_is_not_quoted_where_it_is_unsure():
    axis, values = Axis("x", range(1), np.arange(6.0)), np.array([0, 1, 2, 3, 4, 90.0])
    sure, unsure = (np.array([0.1] * 5 + [last]) for last in (1, 60))
    assert describe_effect(NamedEffect((axis,), values, 1, sure)) == "rises by 90 between 0 and 5"
    assert describe_effect(NamedEffect((axis,), values, 1, unsure)) == "rises by 4 between 0 and 4"


def test_a_long_polynomials_words_and_figure_agree_on_what_is_unclear():
    x = pd.DataFrame(np.random.default_rng(1).normal(size=(150, 6)), columns=list("abcdef"))
    result = regkit.sweep(x, 3 * x.a + Y[:150] / 1e5, degree=2, figures=["effects"])
    curves = result.exhibit("effects").query("part == 'curve'")
    curves = curves.assign(low=curves.value - 2 * curves.standard_error)
    curves = curves.assign(high=curves.value + 2 * curves.standard_error).groupby("name")
    unclear = curves.low.max() <= curves.high.min()
    line = result.problems[0].equations[-1]
    assert 0 < unclear.sum() < 6
    assert all((f"'{name}'" in line) == is_unclear for name, is_unclear in unclear.items())


def test_the_path_leaves_out_a_trial_that_was_refitted_to_more_levels():
    x = pd.DataFrame({"x": X, "level": np.resize(list("ab"), 200), "part": "train"})
    x.loc[180:, ["level", "part"]] = "c", "test"
    sweep = {"penalty": ["ridge", "lasso"], "split_column": "part", "refit": True}
    figure = regkit.sweep(x, Y, **sweep).figures["paths"]
    assert "ridge keeps 2 of 2 terms" in figure.finding
    assert not any("level=c" in label for label in legend_of(figure))


def test_a_tie_with_a_trial_that_has_a_worse_verdict_is_explained():
    said = []
    for seed in range(12):
        result = quick_run("dataset.n=30", "degree=range(3,13)", f"seed={seed}")
        trials = result.trials
        faulty = trials.tied & trials.verdict.isin(["underfit", "overfit"])
        said.append("A tie only means" in repr(result))
        assert said[-1] == (faulty.any() and trials.verdict[trials.val_rmse.idxmin()] == "good")
    assert 0 < sum(said) < 12


def test_the_curve_that_stops_a_descent_is_drawn():
    figure = quick_run("solver=gd", "degree=5", "stop=validation").figures["loss_curves"]
    assert "rows set aside for stopping" in legend_of(figure)


def test_a_stuck_descent_is_told_to_scale_only_if_it_is_unscaled():
    def notes(**settings):
        result = regkit.sweep(column(1000 + X), Y, solver="gd", epochs=3, center=False, **settings)
        return " ".join(result.problems[0].notes)

    assert "Set scaling=standard" in notes(scaling="none")
    assert "Raise epochs" in notes(lr=0.01)


def test_a_regressor_does_not_ignore_a_descents_settings_in_silence(recwarn):
    regkit.Regressor(solver="normal", lr=0.1).fit(column(X), Y)
    assert not recwarn
    with pytest.warns(UserWarning, match="No trial reads lr. It applies to solver=gd"):
        regkit.Regressor(lr=0.1).fit(column(X), Y)


@pytest.mark.parametrize("lam", [0, 100])
def test_the_slope_that_a_penalty_leaves_in_the_residuals_is_named(lam):
    figures = quick_run("experiment=least_squares", f"lam={lam}").figures
    assert ("slope with the prediction" in figures["residuals"].finding) == bool(lam)
    losses = figures["three_views"].axes[0].lines[0].get_ydata()
    assert 0 < np.argmin(losses) < len(losses) - 1


def test_a_fit_that_looks_tame_but_explodes_in_its_folds_is_labelled():
    finding = quick_run("experiment=overfitting", "seed=7").figures["fits"].finding
    assert "degree 9 is wild on unseen rows" in finding


def test_a_title_names_a_tie_and_only_a_tie():
    tied = regkit.sweep(column(X), Y, degree=[1, 5, 6]).figures["error_by_degree"]
    clear = regkit.sweep(column(X), Y, degree=[0, 1, 5]).figures["error_by_degree"]
    assert tied.finding.endswith("lowest validation error, but 1 other is tied with it")
    assert clear.finding == "Degree 5 has the lowest validation error"


def test_over_seeds_the_headline_and_the_figures_say_the_same():
    result = quick_run("seed=range(0,10)", "degree=3,4,5,6,7")
    counts = result.trials.query("selected").degree.value_counts()
    headline = repr(result).splitlines()[0]
    assert headline.startswith(
        f"No clear winner: degree={counts.index[0]} wins {counts.iloc[0]} of 10"
    )
    for name in ("error_by_degree", "wins"):
        assert result.figures[name].finding + "." == headline
    assert "No clear winner" not in repr(quick_run("seed=range(0,4)", "degree=1,3"))


def test_over_seeds_wins_are_counted_by_method():
    result = quick_run("penalty=ridge,lasso", "seed=range(0,8)", "checks=false")
    counts = result.trials.query("selected").penalty.value_counts()
    headline = repr(result).splitlines()[0]
    assert all(f"{method} wins {count}" in headline for method, count in counts.items())


def test_the_draws_of_a_random_search_are_not_pooled_over_seeds():
    result = quick_run("lam=tag(log,interval(0.01,100))", "n_trials=6", "seed=0,1")
    figure = result.figures["error_by_lam"]
    (line,) = (own for own in figure.axes[0].lines if own.get_label() == "validation")
    first = result.trials.query("seed == 0").sort_values("lam")
    assert line.get_ydata() == pytest.approx(first.val_rmse.to_numpy())
    assert "the first of 2 seeds" in figure.detail


def test_the_fit_to_one_of_several_targets_has_that_targets_score():
    result = quick_run("dataset=temperatures", "lags=7", "horizon=5")
    test = result.exhibit("points").query("is_test")
    r2 = 1 - np.mean((test.actual - test.predicted) ** 2) / np.var(test.actual)
    assert abs(r2 - result.problems[0].scores["test_r2"]) > 0.05
    assert result.figures["fit"].finding == f"The fit to temp+1 has a test R² of {r2:.3f}"


def legend_of(figure):
    return {text.get_text() for text in figure.legends[0].texts}


def test_errors_that_explode_or_diverge_are_marked_and_a_tame_u_is_linear():
    wild = quick_run("dataset.n=20", "degree=range(1,16)").figures["error_by_degree"]
    tame = regkit.sweep(column(X), Y, solver="knn", neighbors=[1, 5, 20, 100]).figures
    assert (wild.axes[0].get_yscale(), "off the scale" in legend_of(wild)) == ("log", True)
    assert tame["error_by_neighbors"].axes[0].get_yscale() == "linear"
    assert legend_of(tame["error_by_neighbors"]) == {
        *("training", "validation", "± 1 standard error", "selected")
    }
    steep = quick_run("solver=gd", "lr=0.6", "degree=1,2,8", "lam=0,1", "epochs=50").figures
    for figure in (steep["error_by_degree"], steep["heatmap"]):
        assert "diverged or failed" in legend_of(figure)
        assert_tidy(figure)
