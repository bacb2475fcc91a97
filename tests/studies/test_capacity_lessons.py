"""The lessons on overfitting and its cures: their numbers, and what their figures say."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import quick_run
from lessons import SEEDS, assert_tidy, medians, study
from numpy.polynomial import Polynomial
from sklearn import model_selection as ms
from sklearn.linear_model import Lasso, LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from regkit.report.figures.capacity.learning import outlook
from regkit.support.numbers import readable

five_seeds = pytest.mark.parametrize("seed", [f"seed={seed}" for seed in range(5)])
TARGETS = {"food_truck": "profit", "portland_housing": "price", "auto": "mpg"}
two_files = pytest.mark.parametrize("name", ["food_truck", "portland_housing"])
# With these, the folds are those of scikit-learn's KFold(5).
PLAIN_FOLDS = "split=blocks", "test_size=0", "cv=5"


def only(name, figures, *more):
    """Drawing is most of a test's time."""
    return study(name, f"figures=[{figures}]", *more)


def on_file(data, name):
    return f"dataset={data}/textbook/{name}.csv", f"target={TARGETS[name]}"


def columns(data, name):
    table = pd.read_csv(data / "textbook" / f"{name}.csv")
    return table.drop(columns=TARGETS[name]).to_numpy(float), table[TARGETS[name]].to_numpy(float)


def pipeline(model, degree=1):
    return make_pipeline(PolynomialFeatures(degree, include_bias=False), StandardScaler(), model)


def cv_rmse(model, x, y):
    return np.sqrt(np.mean((ms.cross_val_predict(model, x, y, cv=5) - y) ** 2))


def titles(figure):
    return [" ".join(axes.get_title().split()) for axes in figure.axes]


def legend_of(figure):
    return [text.get_text().strip() for text in figure.legends[0].texts]


def distances_from_sine(figure):
    """Of the curves that are drawn, by their panels' titles."""
    lines = (next(n for n in axes.lines if n.get_label() == "fit") for axes in figure.axes)
    errors = (line.get_ydata() - np.sin(2 * np.pi * line.get_xdata()) for line in lines)
    return dict(zip(titles(figure), (np.sqrt(np.mean(e**2)) for e in errors), strict=True))


def assert_labels_agree_with_the_picture(figure):
    distances = distances_from_sine(figure)
    for title, distance in distances.items():
        assert float(re.search(r"(\S+) to truth", title)[1]) == pytest.approx(distance, rel=0.06)
        if "stiff" in title or "bent" in title:
            assert distance > 0.1
        if "bent" in title:
            assert distance > 1.3 * min(distances.values())


def test_overfitting():
    result = study("overfitting")
    trials, figures = result.trials, result.figures
    assert list(trials.verdict[[0, 1, 2, 3, 9]]) == [*["underfit"] * 3, "good", "overfit"]
    assert list(figures) == ["fits", "error_by_degree", "weights"]
    assert figures["fits"].finding == (
        "Degree 0 and degree 1 are too stiff; degree 9 is bent to the noise;"
        " validation selects degree 3"
    )
    assert "4 of the 10 trials" in figures["fits"].texts[1].get_text()
    repeated = study("overfitting", SEEDS)
    assert medians(repeated, "degree").idxmin() == 3
    assert medians(repeated, "degree", "train_rmse").is_monotonic_decreasing
    norms = medians(repeated, "degree", "weight_norm")
    assert norms[9] > 1000 * norms[3]


@five_seeds
@pytest.mark.parametrize(
    ("name", "stiff", "bent"),
    [("overfitting", "degree 0", "degree 9"), ("ridge", "λ = 1,000", "λ = 0")],
)
def test_the_ends_are_too_stiff_and_bent_to_the_noise(name, stiff, bent, seed):
    figure = only(name, "fits", seed).figures["fits"]
    assert_labels_agree_with_the_picture(figure)
    assert titles(figure)[0].startswith(f"{stiff}: too stiff")
    assert titles(figure)[-1].startswith(f"{bent}: bent to the noise")
    assert f"{bent} is bent to the noise" in figure.finding
    assert list(distances_from_sine(figure).values())[-1] > 0.3  # it wiggles


def test_a_fit_that_looks_like_the_best_is_not_called_bent():
    result = only("overfitting", "fits", "degree=3,5,6,9")
    assert list(result.trials.verdict) == ["good", *["overfit"] * 3]
    assert ["bent" in title for title in titles(result.figures["fits"])] == [0, 0, 0, 1]


def test_without_noise_a_wild_fit_is_neither_bent_to_it_nor_stiff():
    runge = "dataset=curve", "dataset.truth=1/(1+25*x^2)", "dataset.range=[-1,1]", "dataset.n=14"
    result = only("overfitting", "fits", *runge, "dataset.noise=0", "test_size=0", "degree=0,12,13")
    assert result.figures["fits"].finding.startswith(
        "Degree 0 is too stiff; degree 12 and degree 13 are wild on unseen rows; validation"
    )


def test_with_several_features_the_fits_are_predicted_against_actual(data):
    result = only("overfitting", "fits", *on_file(data, "auto"), "degree=1,2", *PLAIN_FOLDS)
    figure, (x, y) = result.figures["fits"], columns(data, "auto")
    assert_tidy(figure)
    for degree, axes in enumerate(figure.axes, 1):
        assert (axes.get_xlabel(), axes.get_ylabel()) == ("actual mpg", "predicted mpg")
        predicted = pipeline(LinearRegression(), degree).fit(x, y).predict(x)
        np.testing.assert_allclose(axes.lines[0].get_data(), [y, predicted], rtol=1e-6)


@pytest.mark.parametrize(
    "arguments",
    [
        ["dataset=houses"],
        ["dataset=houses", "features=[area]"],
        ["dataset=curve", "dataset.range=[-1,1]", "features=[x^2]"],
    ],
)
def test_a_truth_that_is_no_curve_of_the_one_feature_is_not_drawn_as_one(arguments):
    figures = only("bias_variance", "fits,many_fits", "degree=1,2", "lam=0", *arguments).figures
    assert "truth" not in legend_of(figures["fits"])
    assert figures["many_fits"].axes[0].get_xlabel().startswith("true ")


@two_files
@pytest.mark.parametrize(
    ("study_name", "grid"), [("overfitting", "degree=0,1,2,4"), ("ridge", "lam=0.01,10,1e5")]
)
def test_on_a_file_the_fits_carry_their_validation_errors(data, name, study_name, grid):
    more = ["degree=4"] if study_name == "ridge" else []
    result = only(study_name, "fits", *on_file(data, name), grid, *more, *PLAIN_FOLDS)
    figure, (x, y) = result.figures["fits"], columns(data, name)
    if study_name == "ridge":
        models = {f"λ = {readable(lam)}": pipeline(Ridge(lam), 4) for lam in (1e5, 10, 0.01)}
    else:
        models = {"degree 0": Ridge(1e300)}
        models |= {f"degree {d}": pipeline(LinearRegression(), d) for d in (1, 2, 4)}
    errors = {label: cv_rmse(model, x, y) for label, model in models.items()}
    for title, (label, error) in zip(titles(figure), errors.items(), strict=True):
        assert title.startswith(f"{label}:")
        assert title.endswith(f"validation RMSE {readable(error)}")
    assert figure.finding.endswith(f"validation selects {min(errors, key=errors.get)}")
    assert "noise" not in figure.finding


def test_ridge():
    result = study("ridge", SEEDS)
    errors = medians(result, "lam")
    assert errors.min() < min(errors.iloc[0], errors.iloc[-1]) / 3
    assert medians(result, "lam", "weight_norm").is_monotonic_decreasing
    assert result.trials.test_rmse.median() < 0.4
    result = only("ridge", "paths")
    norms = result.trials.weight_norm
    assert result.figures["paths"].finding == (
        f"Ridge shrinks the weights' norm from {readable(norms[0])} at λ = 0 to"
        f" {readable(norms[result.trials.val_mse.idxmin()])} at the best λ"
    )


def test_lasso():
    result = study("lasso", SEEDS)
    best = result.trials.loc[result.trials.groupby(["seed", "penalty"]).val_mse.idxmin()].groupby(
        "penalty"
    )
    assert best.nonzero.median()["lasso"] < 9 < best.nonzero.min()["ridge"]
    assert best.val_mse.mean()["lasso"] < best.val_mse.mean()["ridge"]
    assert study("lasso").best.coef_.nonzero()[0].tolist() == [0, 1, 2]


@five_seeds
def test_every_penalty_is_counted_at_its_own_lowest_error(seed):
    result = only("lasso", "paths", seed)
    trials = result.trials
    kept = trials.loc[trials.groupby("penalty").val_mse.idxmin()].set_index("penalty").nonzero
    assert kept.lasso < kept.ridge == 12
    assert result.figures["paths"].finding == (
        f"At its lowest validation error, ridge keeps 12 of 12 terms, lasso keeps {kept.lasso}"
        f" of 12 and elastic net keeps {kept.elastic_net} of 12; the simpler lasso that is selected"
        f" keeps {trials.nonzero[trials.selected].item()}"
    )


@pytest.mark.parametrize("name", ["auto", "portland_housing"])
def test_on_a_file_the_lasso_keeps_what_scikit_learns_does(data, name):
    result = only("lasso", "paths", *on_file(data, name), *PLAIN_FOLDS)
    lam = result.trials.query("penalty == 'lasso'").nsmallest(1, "val_mse").lam.item()
    x, y = columns(data, name)
    lasso = pipeline(Lasso(lam / 2 / len(y), tol=1e-10, max_iter=10**5)).fit(x, y)[-1]
    kept = f"lasso keeps {np.count_nonzero(lasso.coef_)} of {x.shape[1]}"
    assert kept in result.figures["paths"].finding


def test_unpenalized_terms_are_not_counted_as_kept():
    figure = only("lasso", "paths", "unpenalized=[x0,x7]", "penalty=lasso", "lam=1e5,1e6").figures[
        "paths"
    ]
    assert "lasso keeps 0 of 10 terms" in figure.finding
    assert "2 unpenalized terms" in figure.texts[1].get_text()


def test_the_lassos_learning_curve_is_still_falling():
    result = only("lasso", "learning_curve")
    curve = result.exhibit("learning_curve")
    assert curve.val_rmse.iloc[-1] < 1.15 * curve.train_rmse.iloc[-1]  # the gap says "no"
    assert result.figures["learning_curve"].finding.startswith("More rows should help")


@pytest.mark.parametrize(
    ("train", "val", "words"),
    [
        ([3, 2, 1.4, 1], [3, 2, 1.4, 1], "should help: the validation error fell by 50% from 50"),
        ([0.8, 0.95, 0.97, 0.98], [2, 1.02, 1.01, 1], "would help little"),
        ([0, 0, 0, 0], [2, 1.02, 1.01, 1], "level from 50 rows to 100, but still above"),
        ([0, 0.9, 0.95, 0.98], [90, 30, 1, 1], "against the rows"),  # the fall is over
        ([1, 1, 1, 1], [1, 0.8, 0.9, 1], "against the rows"),  # it rises
        ([2, 2, 2, 2], [1, 1, 1, 1], "against the rows"),  # the held rows are easier
        ([0, 0, 0, 0], [0, 0, 0, 0], "against the rows"),
    ],
)
def test_what_a_learning_curve_says(train, val, words):
    curve = pd.DataFrame({"rows": [25, 50, 71, 100], "train_rmse": train, "val_rmse": val})
    assert words in outlook(curve)


@pytest.mark.parametrize("noise", [0, 1])
def test_a_line_on_many_rows_is_never_told_to_get_more(noise):
    for seed in range(3):
        settings = "dataset=linear", "dataset.n=1000", f"dataset.noise={noise}", f"seed={seed}"
        result = quick_run(*settings, "default_figures=false", "figures=[learning_curve]")
        expected = "would help little" if noise else "against the rows"
        assert expected in result.figures["learning_curve"].finding


@five_seeds
def test_more_rows_cure_overfitting_but_not_underfitting_and_a_penalty_stands_in(seed):
    result = study("more_data", seed)
    errors = result.exhibit("learning_curves").pivot(index="rows", columns="trial").val_rmse
    (line_few, ninth_few), (line_all, ninth_all) = errors.iloc[[0, -1]].to_numpy()
    assert ninth_few > 3 * line_few
    assert line_all > max(0.8 * line_few, 1.5 * ninth_all)
    said = {name: figure.finding for name, figure in result.figures.items()}
    start = int(
        re.fullmatch(
            r"On 12 rows degree 1 is better; from (\d+) rows on, degree 9 has the lower.*",
            said["learning_curves"],
        )[1]
    )
    assert (errors.loc[start:, 2] < errors.loc[start:, 0]).all()
    assert said["fits_by_rows"].startswith("From 12 rows to 160")
    both = result.exhibit("penalty_or_rows").set_index("rows")
    np.testing.assert_allclose(both.plain_rmse, errors[2], rtol=1e-4)
    assert both.ridge_rmse[12] < min(ninth_few / 4, 2 * ninth_all)
    assert said["penalty_or_rows"].endswith("it gains under 5%")


@two_files
def test_on_a_file_more_data_refits_subsets_of_the_rows(data, name, refusal):
    result = study("more_data", *on_file(data, name), "degree=1,3", *PLAIN_FOLDS)
    (x, y), figures = columns(data, name), result.figures
    folds = list(ms.KFold(5).split(x))

    def rmse(model, rows, folds):
        residuals = [model.fit(x[a[:rows]], y[a[:rows]]).predict(x[b]) - y[b] for a, b in folds]
        return np.sqrt(np.mean(np.concatenate(residuals) ** 2))

    few, many = map(
        int, re.match(r"From (\d+) rows to (\d+)", figures["fits_by_rows"].finding).groups()
    )
    ends = (readable(rmse(LinearRegression(), rows, folds[-1:]), 2) for rows in (few, many))
    assert "from {} to {} for degree 1".format(*ends) in figures["fits_by_rows"].finding
    rows = int(re.match(r"On (\d+) rows", figures["penalty_or_rows"].finding)[1])
    lam = result.exhibit("penalty_or_rows").set_index("rows").lam[rows]
    ridge = rmse(pipeline(Ridge(lam), 3), rows, folds)
    assert f"to {readable(ridge)};" in figures["penalty_or_rows"].finding
    assert "dataset.n" in refusal("experiment=more_data", *on_file(data, name), "dataset.n=20")


def test_a_tie_is_called_a_tie_and_a_useless_penalty_useless():
    plenty = "dataset=linear", "dataset.dimensions=1", "dataset.n=50000"
    figures = only("more_data", "learning_curves,penalty_or_rows", *plenty, "degree=1,2").figures
    assert figures["learning_curves"].finding.endswith("degree 1 and degree 2 tie")
    assert figures["penalty_or_rows"].finding.startswith("A penalty gains less than 5%")


def test_neighbors():
    result = study("neighbors", SEEDS)
    for setting in ("neighbors", "bandwidth"):
        errors = medians(result, setting)
        assert errors.min() < min(errors.iloc[0], errors.iloc[-1]) / 1.3
        assert errors.min() < 1.25 * medians(result, "degree").min()


@five_seeds
def test_irrelevant_features_ruin_nearest_neighbours_and_not_the_lasso(seed):
    result = only("neighbors", "fits,irrelevant_features", seed)
    figures, errors = result.figures, result.exhibit("irrelevant_features").set_index("added")
    assert errors.knn_rmse[0] == pytest.approx(
        result.trials.query("solver == 'knn'").val_rmse.min()
    )
    assert errors.knn_rmse[50] > 1.7 * errors.knn_rmse[0]
    assert errors.lasso_rmse[50] < 1.2 * errors.lasso_rmse[0]
    start = int(
        re.search(r"from (\d+) on, the lasso wins", figures["irrelevant_features"].finding)[1]
    )
    assert (errors.knn_rmse > errors.lasso_rmse).loc[start:].all()
    assert_labels_agree_with_the_picture(figures["fits"])
    assert titles(figures["fits"])[0].startswith("k = 25: too stiff")
    assert titles(figures["fits"])[2].startswith("k = 1: bent to the noise")


@two_files
def test_on_a_file_irrelevant_features_start_from_scikit_learns_error(data, name):
    result = only("neighbors", "irrelevant_features", *on_file(data, name), *PLAIN_FOLDS)
    x, y = columns(data, name)
    ks = result.trials.neighbors.dropna()
    best = min(cv_rmse(pipeline(KNeighborsRegressor(int(k))), x, y) for k in ks)
    assert (
        f"k-NN's RMSE from {readable(best, 2)} to" in result.figures["irrelevant_features"].finding
    )


def test_a_figure_without_its_model_is_refused(refusal):
    assert "needs k-NN" in refusal("figures=[irrelevant_features]")
    assert "needs a polynomial" in refusal("solver=knn", "figures=[penalty_or_rows]")


def test_bias_variance_sums_to_an_independently_measured_error():
    result = study("bias_variance")
    parts = result.trials.merge(result.exhibit("bias_variance"), on="trial")
    plain, ninth = parts[parts.lam == 0].set_index("degree"), parts[parts.degree == 9]
    assert plain.variance.is_monotonic_increasing
    assert ninth.variance.is_monotonic_decreasing
    assert plain.bias2[1] > 10 * plain.bias2[3]
    random = np.random.default_rng(1)

    def error(degree):
        x, new = (np.arange(18) + random.uniform(size=18)) / 18, random.uniform(size=200)
        y, fresh = (np.sin(2 * np.pi * v) + random.normal(0, 0.4, len(v)) for v in (x, new))
        return np.mean((Polynomial.fit(x, y, degree)(new) - fresh) ** 2)

    for degree in (0, 1, 3, 6):
        total = plain.loc[degree, ["bias2", "variance", "noise"]].sum()
        assert total == pytest.approx(np.mean([error(degree) for _ in range(1000)]), rel=0.03)


@five_seeds
def test_bias_and_variance_make_a_u_and_show_in_the_many_fits(seed):
    result = study("bias_variance", seed, "lam=0")
    figures = result.figures
    assert figures["bias_variance"].finding.endswith("the least error at degree 3")
    (axes,) = figures["bias_variance"].axes
    total = next(line for line in axes.lines if line.get_label() == "their sum").get_ydata()
    assert axes.get_yscale() == "linear"
    assert min(total[0], total[-1]) - total.min() > axes.get_ylim()[1] / 5
    assert figures["many_fits"].finding == (
        "At degree 0 the fits miss the truth alike (bias); at degree 9 they scatter around it"
        " (variance)"
    )
    fits = result.exhibit("many_fits").set_index("trial")
    scatter = fits.filter(like="fit_").var(axis=1).groupby("trial").mean()
    variance = result.exhibit("bias_variance").set_index("trial").variance
    assert scatter[3] == pytest.approx(variance[3], rel=0.5)
    assert scatter[9] > 3 * scatter[3]


def test_bias_is_not_claimed_of_a_fit_that_has_none():
    figure = only("bias_variance", "many_fits", "degree=5,9", "lam=0").figures["many_fits"]
    assert figure.finding == "At degree 9 the fits scatter around the truth (variance)"


@two_files
def test_bias_variance_refuses_a_file(data, name, refusal):
    assert "known truth" in refusal("experiment=bias_variance", *on_file(data, name))


def test_double_descent():
    errors = medians(study("double_descent"), ["lam", "degree"])
    assert errors[0].idxmax() == 5  # 56 terms on the 56 rows of a fold
    assert errors[0, 5] > 10 * errors[0, 8]
    assert errors[1, 5] < errors[0, 5] / 100


@five_seeds
def test_the_peak_is_where_the_terms_equal_the_rows(seed):
    result = study("double_descent", seed)
    assert medians(result, ["lam", "degree"]).idxmax() == (0, 5)
    assert result.figures["double_descent"].finding == (
        "At λ = 0 the error peaks at 56 terms, fitted to 56 rows, and falls again;"
        " λ = 1 removes the peak"
    )


def test_an_error_that_only_rises_has_no_peak(data, refusal):
    result = study("double_descent", *on_file(data, "portland_housing"))
    assert medians(result, ["lam", "degree"])[0].idxmax() == 10
    assert result.figures["double_descent"].finding.endswith("there is no second descent")
    assert "more terms than rows" in refusal(
        "experiment=double_descent", *on_file(data, "food_truck")
    )


@pytest.mark.parametrize(
    "name", ["overfitting", "ridge", "lasso", "more_data", "bias_variance", "neighbors"]
)
def test_a_study_draws_all_its_figures_on_a_students_own_truth(name):
    result = study(name, "dataset=curve", "dataset.truth=exp(x)*sin(3*x)", "dataset.range=[-1,2]")
    figures = result.figures
    assert list(figures) == list(result.problems[0].figures)
    for key in {"fits", "fits_by_rows", "many_fits"} & set(figures):
        x, y = next(n for n in figures[key].axes[0].lines if n.get_label() == "truth").get_data()
        np.testing.assert_allclose(y, np.exp(x) * np.sin(3 * x))
