import numpy as np
import pandas as pd
import pytest
from helpers import column
from numpy.testing import assert_allclose
from sklearn import model_selection as ms

import regkit
from regkit import RegkitError, Regressor

SQUARE = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, -1, 1, 3]


def sine(rows=60, seed=0):
    random = np.random.default_rng(seed)
    x = random.uniform(size=rows)
    return column(x), np.sin(2 * np.pi * x) + random.normal(0, 0.25, rows)


def fold_errors(model, x, y, splitter, weights=None):
    for fitted, held in splitter.split(x):
        own = None if weights is None else weights[fitted]
        yield (model.fit(x[fitted], y[fitted], own).predict(x[held]) - y[held]) ** 2


def test_scaling_does_not_see_validation_rows():
    settings = {"penalty": "lasso", "lam": 4, "cv": 3, "split": "blocks", "test_size": 0}
    trials = regkit.sweep(column([0, 1, 2, 3, 4, 50]), range(6), **settings).trials
    assert trials.val_mse[0] == pytest.approx(93.50741303, abs=1e-8)


@pytest.mark.parametrize(("scaling", "expected"), [("none", 3.875), ("standard", 5.30222222)])
def test_leave_one_out_scales_inside_each_fold(scaling, expected):
    trials = regkit.sweep(*SQUARE, lam=1, cv="loo", scaling=scaling, test_size=0).trials
    assert trials.val_mse[0] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("lam", [0, 0.5])
def test_leave_one_out_matches_refitting_with_weights_and_a_row_of_full_leverage(lam):
    x, y = sine(100)
    x, weights = np.c_[x, np.arange(100) == 7], 1.0 + np.arange(100) % 3
    errors = np.concatenate(
        list(fold_errors(Regressor(degree=2, lam=lam), x, y, ms.LeaveOneOut(), weights))
    )
    trials = regkit.sweep(
        x, y, degree=2, lam=lam, cv="loo", test_size=0, sample_weight=weights
    ).trials
    assert trials.val_mse[0] == pytest.approx(np.average(errors, weights=weights))


@pytest.mark.parametrize(
    ("split", "splitter"), [("blocks", ms.KFold(4)), ("time", ms.TimeSeriesSplit(4))]
)
def test_errors_are_pooled_and_their_spread_is_over_the_folds(split, splitter):
    x, y = sine(62)
    errors = list(fold_errors(Regressor(degree=3), x, y, splitter))
    (trial,) = regkit.sweep(x, y, degree=3, cv=4, split=split, test_size=0).trials.itertuples()
    assert trial.val_mse == pytest.approx(np.concatenate(errors).mean())
    assert trial.val_mse_se == pytest.approx(np.std([e.mean() for e in errors], ddof=1) / 2)
    assert trial.val_r2 == pytest.approx(1 - trial.val_mse / y.var())


def test_holdout_and_the_test_set_in_time_are_the_last_rows():
    x, y = sine(100)
    (trial,) = regkit.sweep(x, y, cv="holdout", split="time").trials.itertuples()
    for score, cut, end in ((trial.val_rmse, 60, 80), (trial.test_rmse, 80, 100)):
        residuals = Regressor().fit(x[:cut], y[:cut]).predict(x[cut:end]) - y[cut:end]
        assert score == pytest.approx(np.sqrt(np.mean(residuals**2)))


def test_without_validation_only_a_lone_trial_is_selected():
    assert regkit.sweep(*sine(), cv="none").trials.selected.tolist() == [True]
    several = regkit.sweep(*sine(), cv="none", degree=[1, 2])
    assert not several.trials.selected.any()
    assert several.trials.test_rmse.isna().all()
    with pytest.raises(RegkitError, match="only compared"):
        _ = several.best


def test_too_few_rows_are_named_with_the_folds_and_the_remedy():
    with pytest.raises(RegkitError, match=r"4 rows .* 5 folds. Lower cv"):
        regkit.sweep(*SQUARE, test_size=0)


def test_groups_stay_together():
    random = np.random.default_rng(0)
    x, y, groups = (
        np.repeat(v, 5, axis=0)
        for v in (random.normal(size=(40, 2)), random.normal(size=40), np.arange(40))
    )
    leaky, honest = (
        regkit.sweep(x, y, solver="knn", neighbors=1, groups=g).trials for g in (None, groups)
    )
    assert leaky.val_rmse[0] < 0.5
    assert min(honest.val_rmse[0], honest.test_rmse[0]) > 0.8


def test_interleaved_groups_cannot_be_split_in_time():
    with pytest.raises(RegkitError, match="interleaved"):
        regkit.sweep(*sine(), groups=np.arange(60) % 10, split="time")


def test_changing_test_rows_changes_no_validation_score_grid_or_selection():
    x, y = sine(100)
    frame = pd.DataFrame({"x": x[:, 0], "kind": ["b", "c"] * 50, "y": y})
    frame.loc[::9, "x"] = np.nan
    changed = frame.copy()
    changed.loc[80:, ["x", "kind", "y"]] = 1e3, "a", -50.0
    settings = {
        "degree": [1, 3],
        "penalty": ["ridge", "lasso"],
        "missing": "median",
        "split": "blocks",
    }
    before, after = (regkit.sweep(table, "y", **settings) for table in (frame, changed))
    kept = [name for name in before.trials if not name.startswith("test_")]
    pd.testing.assert_frame_equal(before.trials[kept], after.trials[kept], check_exact=True)
    assert after.trials.test_rmse.max() > 10 * before.trials.test_rmse.max()
    assert before.trials.test_rmse.notna().equals(before.trials.selected)


def test_gaps_are_filled_from_each_folds_own_rows():
    x, y = sine()
    x = np.where(np.arange(60)[:, None] % 7, np.sort(x, axis=0), np.nan)
    errors = fold_errors(Regressor(missing="median"), x, y, ms.KFold(3))
    trials = regkit.sweep(x, y, missing="median", cv=3, split="blocks", test_size=0).trials
    assert trials.val_mse[0] == pytest.approx(np.concatenate(list(errors)).mean())


def test_one_se_takes_the_fewest_degrees_of_freedom_within_reach_of_the_best():
    trials = regkit.sweep(*sine(), degree=range(9), lam=[0, 1e-3, 0.1], select="one_se").trials
    best = trials.loc[trials.val_mse.idxmin()]
    close = trials[trials.val_mse <= best.val_mse + best.val_mse_se]
    assert trials.selected.idxmax() == close.dof.idxmin() != best.trial


def test_nested_validation_matches_scikit_learns():
    x, y = sine()
    inner = ms.GridSearchCV(
        Regressor(), {"degree": range(8)}, cv=ms.KFold(4), scoring="neg_mean_squared_error"
    )
    expected = -ms.cross_val_score(
        inner, x, y, cv=ms.KFold(3), scoring="neg_mean_squared_error"
    ).mean()
    trials = regkit.sweep(x, y, degree=range(8), cv=4, nested=3, split="blocks", test_size=0).trials
    assert trials.nested_mse[trials.selected].item() == pytest.approx(expected)


def test_each_seed_is_a_problem_with_its_own_selection():
    result = regkit.sweep(*sine(), degree=[1, 3], seed=range(4))
    assert result.trials.groupby("seed").selected.sum().tolist() == [1] * 4
    assert result.trials.val_mse.nunique() == 8
    assert "degree=3 wins 4 of 4 seeds" in repr(result)
    assert {"wins", "error_by_degree"} <= set(result.figures)


def test_settings_that_a_solver_does_not_read_do_not_multiply_it():
    trials = regkit.sweep(
        *sine(), solver=["normal", "gd"], lr=[0.01, 0.1], batch_size=[8, 16]
    ).trials
    assert list(trials.solver) == ["normal", "gd", "gd"]
    assert trials.batch_size.isna().all()
    assert_allclose(trials.lr, [np.nan, 0.01, 0.1])


def test_the_learning_curve_matches_scikit_learns():
    x, y = sine(100)
    curve = regkit.sweep(x, y, degree=3, split="blocks", test_size=0).exhibit("learning_curve")
    _, train, val = ms.learning_curve(
        Regressor(degree=3), x, y, train_sizes=curve.rows, scoring="neg_mean_squared_error"
    )
    assert_allclose(
        curve[["train_rmse", "val_rmse"]].T ** 2,
        [-train.mean(axis=1), -val.mean(axis=1)],
        rtol=1e-7,
    )


def test_no_target_of_a_series_reaches_across_a_split():
    """A jump in the last rows shows in a fit only if one of them is among its targets."""
    calm = np.random.default_rng(0).normal(size=105)
    jumping = np.r_[calm[:-24], calm[-24:] + 1e6]
    before, after = (
        regkit.sweep(pd.DataFrame({"s": s}), "s", lags=1, horizon=5).trials for s in (calm, jumping)
    )
    assert (after.train_rmse[0], after.val_mse[0]) == (before.train_rmse[0], before.val_mse[0])
    assert after.test_rmse[0] > 1e5


def test_windows_that_share_a_target_with_a_held_block_are_not_fitted():
    series, horizon = np.random.default_rng(0).normal(size=65).cumsum(), 5
    windows = np.lib.stride_tricks.sliding_window_view(series, 1 + horizon)
    x, y, rows = np.c_[np.ones(60), windows[:, 0]], windows[:, 1:], np.arange(60)
    errors = []
    for held in np.split(rows, 3):
        fitted = abs(rows[:, None] - held).min(axis=1) >= horizon
        errors.append((x[held] @ np.linalg.lstsq(x[fitted], y[fitted])[0] - y[held]) ** 2)
    settings = {"lags": 1, "horizon": horizon, "split": "blocks", "cv": 3, "test_size": 0}
    trials = regkit.sweep(pd.DataFrame({"s": series}), "s", **settings).trials
    assert trials.val_mse[0] == pytest.approx(np.mean(errors), rel=1e-10)
