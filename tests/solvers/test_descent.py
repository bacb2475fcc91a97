import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import all_coefficients, column
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

import regkit
from regkit import RegkitError, Regressor
from regkit.search import tasks
from regkit.solvers.descent import batches
from regkit.solvers.descent.shuffles import Shuffles

VARIANTS = {"gd": 50, "minibatch": 8, "sgd": 1}
FACTORS = {
    "constant": lambda e: 1,
    "inverse": lambda e: 1 / (1 + 0.3 * e),
    "inverse_sqrt": lambda e: 1 / np.sqrt(1 + 0.3 * e),
    "exponential": lambda e: np.exp(-0.3 * e),
}


def problem(rows=50, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 3))
    return x, 2 + x @ [3, -2, 1] + random.normal(size=rows)


def plain_loop(x, y, size, lr, epochs, tau, gamma, schedule, reduction, momentum):
    phi, n = np.c_[np.ones(len(y)), (x - x.mean(axis=0)) / x.std(axis=0)], len(y)
    w, random = np.zeros(phi.shape[1]), np.random.default_rng(0)
    iterates = [w]
    for epoch in range(epochs):
        order = random.permutation(n) if size < n else np.arange(n)
        for rows in np.split(order, range(size, n, size)):
            step = lr * FACTORS[schedule](epoch) / (len(rows) if reduction == "mean" else 1)
            share = len(rows) / n * (np.arange(len(w)) > 0)
            w = w - step * (phi[rows].T @ (phi[rows] @ w - y[rows]) + share * gamma * w)
            w = w + momentum * (iterates[-1] - iterates[-2:][0])
            w = np.sign(w) * np.maximum(abs(w) - step * share * tau, 0)
            iterates.append(w)
    return np.array(iterates)


@pytest.mark.parametrize("momentum", [0, 0.6])
@pytest.mark.parametrize("schedule", FACTORS)
@pytest.mark.parametrize(("reduction", "rho"), [("mean", 0), ("mean", 0.5), ("sum", 1)])
@pytest.mark.parametrize("solver", VARIANTS)
def test_matches_a_plain_loop_iterate_for_iterate(solver, reduction, rho, schedule, momentum):
    x, y = problem()
    shared = {"lr": 0.01, "epochs": 4, "schedule": schedule, "reduction": reduction}
    shared["momentum"] = momentum
    penalty = {"penalty": "elastic_net", "lam": 6, "l1_ratio": rho}
    model = Regressor(solver=solver, batch_size=8, tol=0, decay=0.3, **penalty, **shared).fit(x, y)
    expected = plain_loop(x, y, VARIANTS[solver], tau=3 * rho, gamma=6 * (1 - rho), **shared)
    assert_allclose(model.history_["weights"], expected, atol=1e-12)


@pytest.mark.parametrize("penalty", [None, "ridge", "lasso", "elastic_net"])
@pytest.mark.parametrize("solver", VARIANTS)
def test_defaults_come_within_one_percent_of_the_exact_answer(solver, penalty):
    x, y = problem(400)
    settings = {"penalty": penalty, "lam": penalty and 50}
    model, exact = Regressor(solver=solver, **settings).fit(x, y), Regressor(**settings).fit(x, y)
    assert model.status_ == "ok"
    assert_allclose(all_coefficients(model), all_coefficients(exact), rtol=0.01)


@pytest.mark.parametrize("solver", VARIANTS)
def test_the_automatic_rate_converges_on_raw_inputs(solver):
    x = np.arange(0, 1000, 10)
    assert Regressor(solver=solver).fit(column(x), 3 + 2 * x).coef_[0] == pytest.approx(2, rel=0.01)
    wild, y = problem(300)
    model = Regressor(solver=solver).fit(wild * [1e-4, 1, 1e7] + [0, 2000, 0], y)
    assert model.status_ == "ok"
    assert_allclose(model.coef_ * [1e-4, 1, 1e7], Regressor().fit(wild, y).coef_, rtol=0.01)


def test_each_rate_gets_its_diagnosis_and_a_better_rate():
    x, y = problem()
    trials = regkit.sweep(x, y, solver="gd", lr=[1e-5, 0.5, 1000], epochs=200).trials
    assert list(trials.status) == ["not_converged", "ok", "diverged"]
    assert list(trials.diagnosis) == ["too_small", "good", "too_large"]
    assert trials.loc[2, ["val_mse", "train_rmse", "verdict"]].isna().all()
    again = regkit.sweep(x, y, solver="gd", lr=trials.next_lr, epochs=200).trials
    assert set(again.status) == {"ok"}


def test_a_diverged_estimator_says_so_and_does_not_predict():
    x, y = problem()
    with pytest.warns(ConvergenceWarning, match="diverged"):
        model = Regressor(solver="sgd", lr=50).fit(x, y)
    with pytest.raises(RegkitError, match="diverged"):
        model.predict(x)


@pytest.mark.parametrize("stop", ["gradient", "weights"])
def test_a_looser_tolerance_stops_sooner(stop):
    def epochs(tol):
        return (
            Regressor(solver="gd", lr=0.1, stop=stop, tol=tol, epochs=900)
            .fit(*problem())
            .history_["epoch"][-1]
        )

    assert 1 < epochs(1e-2) < epochs(1e-6) < epochs(0) == 900


def test_weights_that_stop_because_the_steps_are_tiny_have_not_converged():
    result = regkit.sweep(*problem(200), solver="gd", stop="weights", lr=1e-14, cv="none")
    assert result.history.epoch.max() == 1
    assert result.trials.status[0] == "not_converged"


@pytest.mark.parametrize(("epochs", "status"), [(8, "not_converged"), (10_000, "ok")])
def test_a_large_mean_does_not_loosen_the_tolerance(epochs, status):
    """Beside the gradient at w = 0, which the mean dominates, the slopes' is tiny at once."""
    x, y = problem(200)
    settings = {"solver": "gd", "penalize_intercept": True, "epochs": epochs, "cv": "none"}
    (trial,) = regkit.sweep(x, y + 1e9, **settings).trials.itertuples()
    assert trial.status == status
    assert (trial.train_rmse < 1.1) == (status == "ok")


def test_the_seed_fixes_shuffles_and_the_random_start():
    def weights(seed):
        model = Regressor(solver="sgd", init="random", epochs=1, tol=0, seed=seed).fit(*problem())
        return model.history_["weights"]

    assert (weights(1) == weights(1)).all()
    assert (weights(1) != weights(2)).all()


def test_validation_loss_ends_at_the_trials_error_and_history_stays_bounded():
    result = regkit.sweep(*problem(), solver="gd", lr=1e-3, epochs=100_000, tol=0)
    last = result.history.iloc[-1]
    assert last.epoch == 100_000
    assert 2 * last.val_loss == pytest.approx(result.trials.val_mse[0])
    assert 2 * last.train_loss == pytest.approx(result.trials.train_rmse[0] ** 2)
    assert max(len(result.history), len(result.trajectory)) < 600


def test_terms_too_many_to_keep_give_the_same_iterates(monkeypatch):
    x, y = problem(40_000)
    model = Regressor(solver="minibatch", batch_size=7, epochs=2, tol=0)
    kept = model.fit(x, y).coef_
    monkeypatch.setattr(batches, "KEPT_ELEMENTS", 0)
    assert_allclose(model.fit(x, y).coef_, kept, rtol=1e-12)


@pytest.mark.parametrize("rows", [1, 2, 8, 9, 20_000])
def test_the_shuffles_are_numpys(rows):
    shuffles, random = Shuffles(3), np.random.default_rng(3)
    for epochs in (1, 3):
        shuffles.shuffle(orders := np.tile(np.arange(rows, dtype=np.uint32), (epochs, 1)))
        assert orders.tolist() == [random.permutation(rows).tolist() for _ in range(epochs)]


@pytest.fixture
def packs_must_work(monkeypatch):
    """After an error, a pack's trials would be fitted one by one, and agree for that reason."""
    monkeypatch.setattr(
        tasks, "_score_guarded", lambda *given: [tasks._score(*given[:3], given[3]())]
    )


@pytest.mark.parametrize("features", [6, 37])  # the last group of terms is not full
@pytest.mark.parametrize("solver", ["minibatch", "sgd"])
@pytest.mark.usefixtures("packs_must_work")
def test_every_width_of_pack_gives_the_same_bits_and_matches_a_plain_loop(solver, features):
    random = np.random.default_rng(0)
    x = random.normal(size=(2001, features))
    y = x.sum(axis=1) + random.normal(size=len(x))

    def weights(lr, **beside):
        shared = {"solver": solver, "batch_size": 100, "epochs": 2, "tol": 0, "lam": 6}
        unsplit = {"cv": "none", "test_size": 0, "checks": False, "n_jobs": 1}
        path = regkit.sweep(x, y, lr=lr, **shared, **unsplit, **beside).trajectory
        return path[path.trial == 0].iloc[-1, 2:].to_numpy(float)

    alone = weights(1e-3)
    size = 1 if solver == "sgd" else 100
    assert_allclose(alone, plain_loop(x, y, size, 1e-3, 2, 0, 6, "constant", "mean", 0)[-1])
    assert_array_equal(weights(np.linspace(1e-3, 2e-3, 9)), alone)
    assert_array_equal(weights(np.linspace(1e-3, 2e-3, 20), momentum=[0, 0.5]), alone)


@pytest.mark.parametrize("targets", [1, 3])
@pytest.mark.parametrize("solver", VARIANTS)
@pytest.mark.parametrize(
    "swept",
    [
        {"lam": [0, 2], "schedule": ["constant", "inverse"], "momentum": [0]},
        {"penalty": ["elastic_net"], "lam": [9], "momentum": [0, 0.7], "stop": ["validation"]},
    ],
)
@pytest.mark.usefixtures("packs_must_work")
def test_a_trial_in_a_pack_takes_the_steps_that_it_takes_alone(solver, targets, swept):
    x, y = problem()
    y = np.column_stack([y, y**2, -y][:targets])
    shared = {"solver": solver, "epochs": 250, "tol": 1e-2}
    rates, unsplit = np.geomspace(1e-4, 0.03, 9), {"cv": "none", "test_size": 0, "checks": False}
    result = regkit.sweep(x, y, lr=rates, n_jobs=1, **shared, **swept, **unsplit)
    for trial in result.trials.iloc[::5].itertuples():
        own = {name: getattr(trial, name) for name in ("lr", *swept)}
        alone = regkit.sweep(x, y, **shared, **own, **unsplit)
        path = result.trajectory[result.trajectory.trial == trial.trial]
        assert_array_equal(path.iloc[:, 1:], alone.trajectory.iloc[:, 1:])
        assert trial.train_rmse == pytest.approx(alone.trials.train_rmse[0])


# Momentum


def valley(rows=200):
    x, y = problem(rows)
    return x + 6 * x[:, :1], y


def test_momentum_crosses_a_narrow_valley_sooner_at_the_same_rate():
    result = regkit.sweep(*valley(), solver="gd", momentum=[0, 0.9], cv="none")
    plain, heavy = result.history.groupby("trial").epoch.max()
    assert 5 * heavy < plain
    assert result.trials.lr.nunique() == 1
    assert list(result.trials.status) == ["ok", "ok"]


@pytest.mark.parametrize("penalty", [None, "lasso"])
@pytest.mark.parametrize("momentum", [0.5, 0.95])
@pytest.mark.parametrize("solver", VARIANTS)
def test_the_automatic_rate_converges_under_momentum(solver, momentum, penalty):
    x, y = problem(400)
    settings = {"penalty": penalty, "lam": penalty and 50}
    model = Regressor(solver=solver, momentum=momentum, **settings).fit(x, y)
    assert (model.status_, model.statistics_["diagnosis"]) == ("ok", "good")
    exact = Regressor(**settings).fit(x, y)
    assert_allclose(all_coefficients(model), all_coefficients(exact), rtol=0.01)


def test_momentum_diverges_only_beyond_its_own_limit():
    x, y = valley()
    limit = 2 * (1 + 0.9) / np.linalg.eigvalsh(np.corrcoef(x.T))[-1]
    settings = {"solver": "gd", "momentum": 0.9, "cv": "none", "test_size": 0}
    trials = regkit.sweep(x, y, lr=[1e-6, 0.9 * limit, 1.01 * limit], **settings).trials
    assert list(trials.status) == ["not_converged", "ok", "diverged"]
    assert list(trials.diagnosis) == ["too_small", "good", "too_large"]
    assert set(regkit.sweep(x, y, lr=trials.next_lr, **settings).trials.status) == {"ok"}
    # Cut short on an upswing, a stable descent has not diverged.
    short = regkit.sweep(x, y, lr=0.9 * limit, epochs=range(1, 30), **settings)
    assert (short.history.query("trial == 28").train_loss.diff() > 0).any()
    assert set(short.trials.status) == {"not_converged"}


def test_a_rate_is_not_too_small_where_momentum_sets_the_pace():
    result = regkit.sweep(*problem(), solver="gd", lr=0.03, momentum=[0, 0.9], cv="none")
    assert list(result.trials.diagnosis) == ["too_small", "good"]


def test_momentum_carries_over_from_one_stretch_to_the_next(monkeypatch):
    model = Regressor(solver="minibatch", momentum=0.9, epochs=9, tol=0)
    whole = model.fit(*problem()).coef_
    monkeypatch.setattr("regkit.solvers.descent.epochs.MOST_STRETCH_EPOCHS", 2)
    assert_allclose(model.fit(*problem()).coef_, whole, rtol=1e-12)


# Early stopping


def wide(seed=0):
    """Least squares overfits these rows."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(70, 40))
    return x, x[:, :5].sum(axis=1) + 2 * random.normal(size=70)


@pytest.mark.parametrize("stretch", [7, 4096])
@pytest.mark.parametrize("lr", [0.02, 0.0005])  # the best epoch is within the first 200, or later
def test_early_stopping_matches_a_plain_loop(monkeypatch, lr, stretch):
    monkeypatch.setattr("regkit.solvers.descent.epochs.MOST_STRETCH_EPOCHS", stretch)
    x, y = wide()
    settings = {"stop": "validation", "stop_size": 0.25, "patience": 30, "lr": lr}
    result = regkit.sweep(x, y, solver="gd", split="time", cv="none", test_size=10 / 70, **settings)

    phi = np.c_[np.ones(70), (x - x[:60].mean(axis=0)) / x[:60].std(axis=0)]
    path, aside = [np.zeros(41)], []
    while not aside or len(aside) - 1 - np.argmin(aside) < 30:
        aside.append(np.mean((phi[45:60] @ path[-1] - y[45:60]) ** 2) / 2)
        path.append(path[-1] - lr * phi[:45].T @ (phi[:45] @ path[-1] - y[:45]) / 45)
    best, history = np.argmin(aside), result.history
    assert (best > 200) == (lr < 0.01)
    assert (result.trials.best_epoch[0], result.trials.status[0]) == (best, "ok")
    assert_allclose(result.coefficients.weight, path[best], atol=1e-12)
    assert (history.epoch.max(), history.epoch[history.stop_loss.idxmin()]) == (best + 30, best)
    assert_allclose(history.stop_loss, np.array(aside)[history.epoch])
    stepped = [np.mean((phi[:45] @ path[epoch] - y[:45]) ** 2) / 2 for epoch in history.epoch]
    assert_allclose(history.train_loss, stepped)


@pytest.mark.parametrize("solver", VARIANTS)
def test_early_stopping_beats_running_to_the_end_where_that_overfits(solver):
    trials = regkit.sweep(*wide(), solver=solver, stop=["gradient", "validation"]).trials
    assert trials.val_rmse[1] < 0.8 * trials.val_rmse[0]
    assert (trials.status[1], trials.diagnosis[1]) == ("ok", "good")
    assert list(trials.best_epoch.isna()) == [True, False]


def test_early_stopping_sees_neither_the_held_rows_nor_the_test_rows():
    x, y = wide()
    part = np.repeat(["train", "val", "test"], [50, 10, 10])

    def scores(val_shift, test_shift):
        shifted = y + val_shift * (part == "val") + test_shift * (part == "test")
        return regkit.sweep(x, shifted, split_column=part, solver="gd", stop="validation").trials

    plain, columns = scores(0, 0), ["best_epoch", "weight_norm", "val_mse"]
    assert scores(0, 50)[columns].equals(plain[columns])
    # Only if the fold's weights stay the same is its error this parabola in the shift.
    assert scores(9, 0).val_mse[0] + scores(-9, 0).val_mse[0] == pytest.approx(
        2 * plain.val_mse[0] + 2 * 9**2
    )


def test_a_sorted_file_does_not_lose_its_end_to_early_stopping():
    x = np.linspace(0, 1, 100)
    model = Regressor(solver="gd", stop="validation", epochs=1, tol=0).fit(
        column(x), 1.0 * (x > 0.8)
    )
    assert model.history_["stop_loss"][0] < 0.25  # of the last fifth it would be 0.5


def test_early_stopping_does_not_hide_divergence():
    settings = {"solver": "gd", "stop": "validation", "patience": 2, "lr": 3, "cv": "none"}
    assert regkit.sweep(*problem(), **settings).trials.status[0] == "diverged"


def test_early_stopping_needs_a_row_to_step_on():
    with pytest.raises(RegkitError, match="would set aside every row"):
        Regressor(solver="gd", stop="validation", stop_size=0.9).fit(*problem(5))


# Starting weights


def test_a_list_of_numbers_is_one_start_and_a_list_of_lists_a_sweep():
    def starts(init, **settings):
        result = regkit.sweep(*problem(), solver="gd", init=init, cv="none", **settings)
        return result.trajectory.query("update == 0").iloc[:, 2:].to_numpy().tolist()

    assert starts([1, 2, 3, 4.5]) == starts("[1,2,3,4.5]") == [[1, 2, 3, 4.5]]
    assert starts([(1, 2, 3, 4), "zeros"]) == [[1, 2, 3, 4], [0, 0, 0, 0]]
    assert starts([1, 2, 3], fit_intercept=False) == [[0, 1, 2, 3]]


@pytest.mark.parametrize(
    ("init", "message"),
    [
        ([1, 2, 3], "3 weights, but the model has an intercept and 3 terms at degree=1. Give 4"),
        *[(bad, "not a list of weights") for bad in ([], [1, np.nan], 3, "zero", {1, 2})],
    ],
)
def test_bad_starting_weights_are_refused(init, message):
    with pytest.raises(RegkitError, match=message):
        Regressor(solver="gd", init=init).fit(*problem())


def test_starting_weights_pass_through_the_command_line_yaml_and_the_folder(cli, refusal):
    quickly = "solver=gd", "plots=false", "tracking_uri=none", "checks=false"
    assert cli("init=[1,-0.25],[3,4],zeros", "momentum=0.5", "output_dir=a", *quickly)[0] == 0
    assert list(pd.read_csv("a/trials.csv").init) == ["[1,-0.25]", "[3,4]", "zeros"]
    assert cli("rerun", "a")[0] == 0

    Path("own/experiment").mkdir(parents=True)
    Path("own/experiment/start.yaml").write_text("# @package _global_\ninit: [1, -0.25]\n")
    early = "stop=validation", "experiment=start", "--config-dir", "own"
    assert cli("output_dir=b", *quickly, *early)[0] == 0
    assert json.loads(Path("b/model.json").read_text())["settings"]["init"] == [1, -0.25]
    result = regkit.load("b")
    assert result.history.stop_loss.notna().all()
    assert list(result.best.fit(column(range(9)), range(9)).history_["weights"][0].flat) == [
        1,
        -0.25,
    ]
    assert "needs brackets" in refusal("solver=gd", "init=1,2")


def test_a_sweep_refuses_a_wrong_length_and_names_a_patience_that_nothing_reads():
    with pytest.raises(RegkitError, match="Give 4"):
        regkit.sweep(*problem(), solver="gd", init=[1, 2])
    assert "No trial reads patience" in Regressor(solver="gd", patience=3).fit(*problem()).notes_[0]


@pytest.mark.parametrize("cv", ["none", 3])
def test_early_stopping_sets_aside_whole_groups(cv):
    """Each group's ½y² is a power of 10, so the mean over parts of groups is none."""
    groups = np.arange(60) % 6
    settings = {"solver": "gd", "stop": "validation", "test_size": 0, "cv": cv}
    result = regkit.sweep(problem(60)[0], np.sqrt(2 * 10.0**groups), groups=groups, **settings)
    power = np.log10(result.history.stop_loss[0])
    assert power == pytest.approx(round(power), abs=1e-9)


def test_early_stopping_sets_aside_the_latest_rows_even_without_a_split():
    settings = {"solver": "gd", "stop": "validation", "test_size": 0, "cv": "none"}
    result = regkit.sweep(problem()[0], 1.0 * (np.arange(50) >= 40), split="time", **settings)
    assert result.history.stop_loss[0] == pytest.approx(0.5)
