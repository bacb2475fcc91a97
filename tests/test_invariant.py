"""A trial gives the same numbers in any sweep, on any workers, as alone and from scratch."""

from threading import get_ident

import numpy as np
import oracle
import pandas as pd
import pytest
from helpers import EVERY_SOLVER

import regkit
from regkit.search import backends
from regkit.search.tasks import Task

BLOCKS = {"test_size": 0, "split": "blocks", "cv": 3}
SHAPES = {
    "high degree": (lambda r, n: r.uniform(0, 1, (n, 1)), [0, 1, 5, 12]),
    "years": (lambda r, n: 2000 + r.uniform(0, 20, (n, 1)), [1, 3, 7]),
    "mildly offset": (lambda r, n: 8 + r.normal(size=(n, 1)), [2, 8]),
    "mixed scales": (lambda r, n: r.normal(size=(n, 2)) * [1e-5, 1e6] + [0, 3e6], [1, 3]),
    "constant": (lambda r, n: np.c_[r.normal(size=n), np.full(n, 7.0)], [1, 3]),
    "collinear": (lambda r, n: r.integers(-9, 9, (n, 2)) @ [[1.0, 0, 1], [0, 1, 2]], [1, 2]),
    "indicators": (lambda r, n: np.c_[np.eye(3)[r.permutation(n) % 3], r.normal(size=n)], [1, 2]),
    "wide": (lambda r, n: r.normal(size=(n // 2, 5)), [1, 2]),
}


@pytest.mark.parametrize("scaling", ["standard", "minmax", "none"])
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(2))
def test_a_sweep_matches_mpmath(shape, scaling, seed):
    random, (draw, degrees) = np.random.default_rng(seed), SHAPES[shape]
    x = draw(random, 36)
    y = np.sin((x[:, 0] - x[:, 0].mean()) / x[:, 0].std()) + random.normal(0, 0.3, len(x))
    result = regkit.sweep(x, y, degree=degrees, lam=[0, 1e-6, 2], scaling=scaling, **BLOCKS)
    assert len(result.trials) == 3 * len(degrees)
    for trial in result.trials.itertuples():

        def fit(x, y, trial=trial):
            return oracle.ridge(x, y, trial.degree, trial.lam, scaling)

        weights, function = fit(x, y)
        expected = oracle.val_mse(x, y, 3, lambda x, y: fit(x, y)[1])
        assert trial.val_mse == pytest.approx(expected, rel=1e-8), trial
        train = np.sqrt(np.mean((function(x) - y) ** 2))
        assert trial.train_rmse == pytest.approx(train, rel=1e-8, abs=1e-10), trial
        assert trial.weight_norm == pytest.approx(np.linalg.norm(weights), rel=1e-8), trial


def mixed_sweep(seed, **more):
    random = np.random.default_rng(seed)
    x = random.normal(size=(60, 2)) * [1, 30] + [0, 1000]
    y = np.c_[x[:, 0] ** 2 + x[:, 1] / 30, x[:, 0]] + random.normal(size=(60, 2))
    grid = {"degree": [1, 2], "penalty": ["ridge", "lasso"], "lam": [0.5, 8], "neighbors": [1, 4]}
    grid |= {"bandwidth": [0.3, 1], "lr": ["auto", 0.01], "epochs": 30, "batch_size": 7}
    return x, y, regkit.sweep(x, y, solver=EVERY_SOLVER, seed=seed, **grid, **BLOCKS, **more)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(2))
def test_every_solver_scores_the_same_alone_and_in_a_mixed_sweep(seed):
    x, y, result = mixed_sweep(seed)
    assert set(result.trials.solver) == set(EVERY_SOLVER)
    for row in result.trials.to_dict("records"):
        names = (
            "solver",
            "degree",
            "penalty",
            "lam",
            "neighbors",
            "bandwidth",
            "epochs",
            "batch_size",
        )
        settings = {name: row[name] for name in names if pd.notna(row[name])}
        settings |= {"lr": 0.01} if row["lr"] == 0.01 else {}

        def fit(x, y, settings=settings):
            return regkit.Regressor(**settings, seed=seed).fit(x, y).predict

        assert row["val_mse"] == pytest.approx(oracle.val_mse(x, y, 3, fit), rel=1e-8), settings
        train = np.sqrt(np.mean((fit(x, y)(x) - y) ** 2))
        assert row["train_rmse"] == pytest.approx(train, rel=1e-8), settings


@pytest.mark.parametrize("workers", ["threads", "processes"])
def test_threads_and_processes_give_the_table_of_one_worker(monkeypatch, workers):
    alone = mixed_sweep(0, n_jobs=1)[2]
    monkeypatch.setattr(backends, "THREADS_PAY_FROM", 0)
    monkeypatch.setattr(backends, "LOCK_FREE_FROM", 0)
    monkeypatch.setattr(backends, "PROCESSES_PAY_FROM", 0 if workers == "processes" else np.inf)
    # Another process imports its own copy of the class, so its tasks leave no record here.
    threads, run = set(), Task.run
    monkeypatch.setattr(Task, "run", lambda *args: threads.add(get_ident()) or run(*args))

    shared = mixed_sweep(0, n_jobs=2)[2]

    assert get_ident() not in threads
    assert len(threads) == (2 if workers == "threads" else 0)
    pd.testing.assert_frame_equal(shared.trials, alone.trials, check_exact=True)
    pd.testing.assert_frame_equal(shared.coefficients, alone.coefficients, check_exact=True)


def test_a_fold_far_from_the_other_rows_keeps_its_digits():
    """One outlier pulls the shared basis away from the fold that holds it out."""
    random = np.random.default_rng(0)
    x = np.r_[random.uniform(0, 1, 35), 1000][:, None]
    y = np.sin(6 * x[:, 0]) + random.normal(0, 0.1, 36)
    expected = oracle.val_mse(x, y, 3, lambda x, y: oracle.ridge(x, y, degree=8, lam=0)[1])
    trials = regkit.sweep(x, y, degree=8, **BLOCKS).trials
    assert trials.val_mse[0] == pytest.approx(expected, rel=1e-8)


def test_many_rows_reduced_through_the_gram_matrix_match_a_plain_fit():
    random = np.random.default_rng(0)
    x = random.normal(size=(30_000, 4)) + np.arange(4)
    y = x[:, 0] * x[:, 1] + random.normal(size=len(x))

    def fit(x, y):
        w = np.linalg.lstsq(regkit.polynomial_features(x, 3), y)[0]
        return lambda new: regkit.polynomial_features(new, 3) @ w

    trials = regkit.sweep(x, y, degree=[1, 3], **BLOCKS).trials
    assert trials.val_mse[1] == pytest.approx(oracle.val_mse(x, y, 3, fit), rel=1e-9)


def test_a_degree_that_overflows_fails_alone():
    x = np.linspace(1, 2, 30)[:, None] * 1e30
    trials = regkit.sweep(x, np.arange(30.0), degree=[1, 20], scaling="none").trials
    assert list(trials.status) == ["ok", "failed"]
    assert "overflow" in trials.reason[1]
    assert trials.val_rmse[0] < 1e-12
