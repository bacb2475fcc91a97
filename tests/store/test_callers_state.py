"""regkit is a guest in the caller's process."""

import logging
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import matplotlib
import numpy as np
import pandas as pd
import pytest
from helpers import client, quick_run, runs_of
from hydra import version
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from joblib.parallel import ThreadingBackend
from threadpoolctl import threadpool_info, threadpool_limits

import regkit
from regkit.report.figures.style import styled
from regkit.search import backends
from regkit.search.tasks import Task
from regkit.store.tracking.address import Address
from regkit.store.tracking.connection import connect
from regkit.support.threads import single_threaded_blas

X = np.linspace(-1, 1, 200)[:, None]
Y = np.sin(3 * X[:, 0])


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def global_state():
    return {
        "blas": blas_threads(),
        "environment": dict(os.environ),
        "logging": (logging.root.manager.disable, logging.getLogger("mlflow").level),
        "hydra": (
            GlobalHydra.instance().hydra,
            set(ConfigStore.instance().repo),
            version.getbase(),
        ),
        "matplotlib": dict(matplotlib.rcParams.copy()),
    }


@pytest.fixture(autouse=True)
def callers_settings(monkeypatch):
    regkit.run("plots=false", "name=first")
    client()  # importing MLflow sets its own variables and loggers
    monkeypatch.setattr(version.VersionBase.instance(), "version_base", version.Version("1.2"))
    threadpool_limits(2, "blas")
    with threadpool_limits():  # leaving it lets other threads set limits again
        pass


@pytest.mark.parametrize(
    "block",
    [single_threaded_blas, styled, lambda: connect(Address.of(None))],
    ids=["blas", "matplotlib", "mlflow"],
)
def test_the_first_thread_in_can_be_the_first_out(block):
    before, second_is_in, first_is_out = global_state(), threading.Event(), threading.Event()

    def second():
        with block():
            second_is_in.set()
            first_is_out.wait()
            return global_state()

    with ThreadPoolExecutor() as pool:
        try:
            with block():
                inside, seen = global_state(), pool.submit(second)
                second_is_in.wait(1)  # or it waits its turn
        finally:
            first_is_out.set()
    assert seen.result() == inside != before
    assert global_state() == before


def test_the_callers_log_and_variables_work_while_mlflow_is_written_to(caplog, monkeypatch):
    monkeypatch.setenv("CALLERS", "before")
    with connect(Address.of(None)):
        logging.getLogger("caller").warning("heard")
        os.environ["CALLERS"] = "after"
    assert (caplog.messages, os.environ["CALLERS"]) == (["heard"], "after")


def test_sweeps_in_threads_give_the_numbers_of_a_lone_one():
    def run(number):
        regkit.sweep(X, Y, degree=range(1, 6))
        return regkit.run("degree=1,2,3", f"plots={number < 2}", f"output_dir=sweep{number}")

    before = global_state()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(run, range(4)))
    assert global_state() == before
    alone = quick_run("degree=1,2,3").trials.drop(columns="run_id")
    for result in results:
        pd.testing.assert_frame_equal(result.trials.drop(columns="run_id"), alone, check_exact=True)
    assert len(runs_of(client(), "sine")[1]) == 12


@pytest.fixture
def threads_used(monkeypatch):
    """Of tasks in this process, in a sweep that would otherwise go to worker processes."""
    used, perform = set(), backends.run_job

    def record(*arguments):
        if isinstance(arguments[1], Task):
            used.add(threading.current_thread())
        return perform(*arguments)

    monkeypatch.setattr(backends, "THREADS_PAY_FROM", 0)
    monkeypatch.setattr(backends, "PROCESSES_PAY_FROM", 0)
    monkeypatch.setattr("regkit.search.backends.run_job", record)
    return used


@pytest.mark.parametrize("config", [{"n_jobs": 1}, {"backend": "sequential"}], ids=str)
def test_parallel_config_can_keep_a_sweep_in_the_calling_thread(threads_used, config):
    with joblib.parallel_config(**config):
        regkit.sweep(X, Y, degree=range(1, 9), solver=["normal", "gd"])
    assert threads_used == {threading.current_thread()}


def test_parallel_config_can_choose_threads(threads_used):
    with joblib.parallel_config("threading", n_jobs=2):
        regkit.sweep(X, Y, degree=range(1, 9), solver=["normal", "gd"])
    assert threads_used
    assert threading.current_thread() not in threads_used


def test_the_callers_own_back_end_gets_the_tasks():
    class Counting(ThreadingBackend):
        tasks = 0

        def submit(self, *arguments, **options):
            self.tasks += 1
            return super().submit(*arguments, **options)

    with joblib.parallel_config(backend := Counting(), n_jobs=2):
        trials = regkit.sweep(X, Y, degree=[1, 2, 3]).trials
    assert backend.tasks
    pd.testing.assert_frame_equal(trials, regkit.sweep(X, Y, degree=[1, 2, 3]).trials)


def test_a_lone_fit_keeps_blas_to_one_thread_and_gives_the_threads_back(monkeypatch):
    seen, svd = set(), np.linalg.svd
    monkeypatch.setattr(
        np.linalg, "svd", lambda *a, **k: seen.update(blas_threads()) or svd(*a, **k)
    )
    before = blas_threads()
    regkit.Regressor(degree=3).fit(X, Y)
    assert seen == {1} != before == blas_threads()
