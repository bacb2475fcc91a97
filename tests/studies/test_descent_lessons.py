"""The lessons on gradient descent, from their numbers."""

import pytest
from lessons import SEEDS, study
from numpy.testing import assert_allclose
from PIL import Image

import regkit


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
