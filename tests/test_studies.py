"""Each study's lesson, from its numbers."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, quick_run
from matplotlib.backends.backend_agg import FigureCanvasAgg
from numpy.testing import assert_allclose
from PIL import Image

import regkit

STUDIES = sorted(path.stem for path in (ROOT / "experiments").iterdir())
SEEDS = "seed=range(0,15)"
NEED_MORE = {"batch_size": "two weights", "schedules": "two weights", "loss_surface": "two weights"}
NEED_MORE |= {"feature_scaling": "two weights", "bias_variance": "known truth"}
NEED_MORE |= {"more_data": "generated data", "normal_vs_gd": "generated data"}


def study(name, *more):
    return quick_run(f"experiment={name}", *more)


def medians(result, by, of="val_mse"):
    return result.trials.groupby(by)[of].median()


def test_overfitting():
    trials = study("overfitting").trials
    assert list(trials.verdict[[0, 1, 2, 3, 9]]) == [*["underfit"] * 3, "good", "overfit"]
    assert trials.selected[3]
    repeated = study("overfitting", SEEDS)
    assert medians(repeated, "degree").idxmin() == 3
    assert medians(repeated, "degree", "train_rmse").is_monotonic_decreasing
    norms = medians(repeated, "degree", "weight_norm")
    assert norms[9] > 1000 * norms[3]


def test_more_data():
    errors = medians(study("more_data", SEEDS), ["degree", "dataset.n"])
    assert errors[9, 100] < errors[9, 15] / 10
    assert errors[1, 100] > max(errors[1, 15] / 2, 2 * errors[9, 100])


def test_ridge():
    result = study("ridge", SEEDS)
    errors = medians(result, "lam")
    assert errors.min() < min(errors.iloc[0], errors.iloc[-1]) / 3
    assert medians(result, "lam", "weight_norm").is_monotonic_decreasing
    assert result.trials.test_rmse.median() < 0.4


def test_lasso():
    result = study("lasso", SEEDS)
    best = result.trials.loc[result.trials.groupby(["seed", "penalty"]).val_mse.idxmin()].groupby(
        "penalty"
    )
    assert best.nonzero.median()["lasso"] < 9 < best.nonzero.min()["ridge"]
    assert best.val_mse.mean()["lasso"] < best.val_mse.mean()["ridge"]
    assert study("lasso").best.coef_.nonzero()[0].tolist() == [0, 1, 2]


def test_learning_rate():
    trials = study("learning_rate").trials
    assert list(trials.diagnosis) == ["too_small"] * 3 + ["good"] * 3 + ["too_large"]
    assert trials.status.iloc[-1] == "diverged"


def test_batch_size():
    result = study("batch_size", SEEDS)
    rises = result.history.groupby("trial").train_loss.diff().clip(lower=0)
    assert rises.groupby(result.history.trial % 4).sum().diff().dropna().gt(0).all()
    first = result.history.query("epoch == 1").train_loss.to_numpy().reshape(-1, 4)
    assert (first[:, 0] > first[:, 2]).all()


def test_schedules():
    result, least = (
        study("schedules", SEEDS),
        study("schedules", SEEDS, "solver=normal", "figures=[]").trials.train_rmse,
    )
    excess = (
        result.trials.pivot(index="seed", columns="schedule", values="train_rmse")
        .sub(least, axis=0)
        .median()
    )
    assert excess.constant > 30 * max(excess.inverse, excess.exponential)


def test_loss_surface():
    result = regkit.run("experiment=loss_surface", "tracking_uri=none")
    assert result.history.train_loss.is_monotonic_decreasing
    assert_allclose(
        result.best.coef_,
        study("loss_surface", "solver=normal", "figures=[]").best.coef_,
        rtol=1e-5,
    )
    assert Image.open(result.folder / "plots" / "descent.gif").n_frames > 8


def test_feature_scaling():
    result = study("feature_scaling")
    unscaled, scaled = result.history.groupby("trial").epoch.max()
    assert unscaled > 100 * scaled
    assert result.trials.val_mse[0] == pytest.approx(result.trials.val_mse[1], rel=1e-4)


def test_normal_vs_gd():
    errors = study("normal_vs_gd").trials.pivot(
        index="dataset.dimensions", columns="solver", values="val_mse"
    )
    assert len(errors) == 5
    assert_allclose(errors.gd, errors.normal, rtol=1e-3)


def test_least_squares():
    profile = regkit.run("experiment=least_squares", "tracking_uri=none").exhibit("profile")
    best = profile[profile.loss == profile.loss.min()]
    assert len(best) == 4
    assert (best.log_likelihood == profile.log_likelihood.max()).all()
    assert_allclose(best.cosine, 0, atol=1e-12)


def test_multi_output():
    trials = study("multi_output", SEEDS).trials
    assert trials.filter(like="val_rmse_temp+").median().is_monotonic_increasing
    assert trials.filter(like="val_rmse_temp+").shape[1] == 5


def test_neighbors():
    result = study("neighbors", SEEDS)
    for setting in ("neighbors", "bandwidth"):
        errors = medians(result, setting)
        assert errors.min() < min(errors.iloc[0], errors.iloc[-1]) / 1.3
        assert errors.min() < 1.25 * medians(result, "degree").min()


def test_comparison():
    table = regkit.compare(study("comparison"))
    assert table.groupby("dataset").size().tolist() == [5] * 4
    assert table[table["rank"] == 1].method.nunique() > 1


def test_bias_variance_sums_to_an_independently_measured_error():
    result = regkit.run("experiment=bias_variance", "tracking_uri=none")
    parts = result.trials.merge(result.exhibit("bias_variance"), on="trial")
    plain, ninth = parts[parts.lam == 0].set_index("degree"), parts[parts.degree == 9]
    assert plain.variance.is_monotonic_increasing
    assert ninth.variance.is_monotonic_decreasing
    assert plain.bias2[1] > 10 * plain.bias2[3]
    random = np.random.default_rng(1)

    def error(degree):
        x, new = (np.arange(25) + random.uniform(size=25)) / 25, random.uniform(size=200)
        y, fresh = (np.sin(2 * np.pi * v) + random.normal(0, 0.25, len(v)) for v in (x, new))
        return np.mean((np.polynomial.Polynomial.fit(x, y, degree)(new) - fresh) ** 2)

    for degree in (0, 1, 3, 6):
        total = plain.loc[degree, ["bias2", "variance", "noise"]].sum()
        assert total == pytest.approx(np.mean([error(degree) for _ in range(1000)]), rel=0.03)


def test_double_descent():
    errors = medians(study("double_descent"), ["lam", "degree"])
    assert errors[0].idxmax() == 5  # 56 terms on the 56 rows of a fold
    assert errors[0, 5] > 10 * errors[0, 8]
    assert errors[1, 5] < errors[0, 5] / 100


def assert_tidy(figure):
    figure._repr_png_()
    renderer = FigureCanvasAgg(figure).get_renderer()
    parts = [*figure.texts, *figure.legends, *(axes for axes in figure.axes if axes.name != "3d")]
    boxes = [part.get_tightbbox(renderer).padded(-2) for part in parts]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners()), (
        figure.finding
    )
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2)), figure.finding


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_draws_its_figures_with_nothing_clipped_or_overlapping(cli, name):
    result = regkit.run(f"experiment={name}", "tracking_uri=none")
    drawn = [path.stem for path in (result.folder / "plots").glob("*.*")]
    assert all(
        any(stem.startswith(wanted) for stem in drawn) for wanted in result.problems[0].figures
    )
    for figure in result.figures.values():
        assert_tidy(figure)
    assert name in cli("studies")[1]


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_works_on_a_users_file_or_says_why_not(cli, refusal, data, name):
    arguments = (
        f"experiment={name}",
        f"dataset={data}/textbook/prostate.csv",
        "target=lpsa",
        "tracking_uri=none",
    )
    if name in NEED_MORE:
        assert NEED_MORE[name] in refusal(*arguments)
    else:
        assert cli(*arguments, *(["degree=1,2,3"] if name == "double_descent" else []))[0] == 0
        assert list(Path("outputs").rglob("*.png"))
