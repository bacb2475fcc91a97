"""Many seeds: short jobs travel to the processes together, and change no number."""

import os

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import ShuffleSplit

import regkit
from regkit import solvers
from regkit.search import backends

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(size=(40, 1))
Y = np.sin(6 * X[:, 0]) + RANDOM.normal(0, 0.2, 40)
GRID = {"seed": range(24), "degree": [1, 3], "cv": 8}


@pytest.fixture
def shipments(monkeypatch):
    """Everything goes to processes. The list gets each attempt's jobs per shipment."""
    sizes, run = [], backends._run_on_joblib
    monkeypatch.setattr(backends, "THREADS_PAY_FROM", 0)
    monkeypatch.setattr(backends, "PROCESSES_PAY_FROM", 0)
    monkeypatch.setattr(backends, "_run_on_joblib", lambda *a: sizes.append(a[-1]) or run(*a))
    return sizes


def test_jobs_sent_together_give_the_tables_of_one_worker(shipments):
    alone, shared = (regkit.sweep(X, Y, **GRID, n_jobs=n) for n in (1, 2))
    assert shipments[0] > 1
    pd.testing.assert_frame_equal(shared.trials, alone.trials, check_exact=True)
    pd.testing.assert_frame_equal(shared.baselines, alone.baselines, check_exact=True)


def test_a_death_fails_no_other_trial_of_its_shipment(shipments, monkeypatch):
    def solve(design, trials):
        if (design.seed, trials[0].degree) == (1, 3):
            os._exit(1)
        return solvers.normal.solve(design, trials)

    monkeypatch.setitem(solvers.REGISTRY, "frail", solvers.Solver("frail", solve))
    grid = GRID | {"seed": range(32), "cv": 2}
    trials = regkit.sweep(X, Y, solver="frail", **grid, checks=False, n_jobs=2).trials
    assert shipments[0] > 1 == shipments[1]
    assert trials[trials.status != "ok"][["seed", "degree"]].to_numpy().tolist() == [[1, 3]]


@pytest.mark.parametrize("weights", [None, RANDOM.uniform(0.1, 3, 40)])
def test_a_row_that_several_folds_hold_counts_once(weights):
    splitter = ShuffleSplit(4, test_size=10, random_state=0)
    held = sorted({row for _, own in splitter.split(X) for row in own})
    own = np.ones(len(held)) if weights is None else weights[held]
    result = regkit.sweep(X, Y, cv=splitter, test_size=0, sample_weight=weights)
    assert len(held) < 40
    effective = result._sweep._problems[0].effective_held_rows
    assert effective == pytest.approx(own.sum() ** 2 / np.sum(own**2))
