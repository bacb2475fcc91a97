import numpy as np
import pytest
from helpers import all_coefficients, column
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

import regkit
from regkit import RegkitError, Regressor
from regkit.solvers.descent import batches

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
    w, iterates, random = np.zeros(4), [np.zeros(4)], np.random.default_rng(0)
    for epoch in range(epochs):
        order = random.permutation(n) if size < n else np.arange(n)
        for rows in np.split(order, range(size, n, size)):
            step = lr * FACTORS[schedule](epoch) / (len(rows) if reduction == "mean" else 1)
            share = len(rows) / n * np.array([0, 1, 1, 1])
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
