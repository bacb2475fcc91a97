"""A real MLflow server, PostgreSQL and Dask cluster, all on loopback."""

import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import pytest
from helpers import (
    COMMAND,
    QUICK,
    SECRET,
    client,
    free_port,
    hinted_command,
    kill_tree,
    mlflow_server,
    quick_run,
    require,
    runs_of,
    started,
    wait_until,
)
from tracked import assert_model_registers, assert_prepared_view

import regkit

SWEEP = ("degree=range(1,6)", "lam=0,1", "solver=normal,gd", "epochs=20")


def assert_local_numbers(uri, folder, *settings):
    trials = regkit.load(folder).trials
    (parent,), children = runs_of(client(uri), "sine")
    assert [run.info.run_id for run in children] == list(trials.run_id)
    assert [run.data.metrics["val_mse"] for run in children] == list(
        quick_run(*settings).trials.val_mse
    )
    assert {run.info.status for run in [parent, *children]} == {"FINISHED"}
    assert_prepared_view(client(uri), regkit.load(folder))
    assert_model_registers(client(uri), regkit.load(folder))
    runs = str([run.to_dictionary() for run in [parent, *children]])
    assert SECRET not in runs
    assert not [p for p in Path().rglob("*") if p.is_file() and SECRET.encode() in p.read_bytes()]


def test_postgres_takes_sweeps_directly_and_keeps_its_password(cli, postgres):
    uri = postgres("direct")
    code, out, error = cli(*SWEEP, f"tracking_uri={uri}", "output_dir=sweep")
    assert (code, SECRET in out + error) == (0, False)
    assert_local_numbers(uri, "sweep", *SWEEP)


def test_a_server_that_goes_away_mid_sweep_gets_the_rest_on_resume(cli, postgres):
    store, port, settings = postgres("served"), free_port(), (*SWEEP, "lam=logspace(-3,1,10)")
    uri = f"http://me:{SECRET}@127.0.0.1:{port}"
    command = [*COMMAND, *settings, f"tracking_uri={uri}", "output_dir=sweep"]
    with (
        mlflow_server(store, port) as server,
        started(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as sweep,
    ):
        wait_until(lambda: len(list(Path("served").rglob("weights.csv"))) > 5)
        kill_tree(server)
        out = sweep.communicate(timeout=60)[0]
    assert (sweep.returncode, "regkit resume sweep" in out, SECRET in out) == (0, True, False)
    assert regkit.load("sweep").trials.val_mse.notna().all()
    with mlflow_server(store, port):
        code, out, _ = cli(*(word.replace("***", SECRET) for word in hinted_command(out)))
        assert (code, f"http://127.0.0.1:{port}/#/experiments/" in out) == (0, True)
        assert_local_numbers(uri, "sweep", *settings)


@pytest.mark.parametrize("scheme", ["http", "postgresql"])
@pytest.mark.parametrize("listens", [False, True], ids=["closed", "silent"])
def test_an_unreachable_server_is_reported_within_seconds(refusal, scheme, listens):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        start = time.monotonic()
        error = refusal(f"tracking_uri={scheme}://me:{SECRET}@127.0.0.1:{port.getsockname()[1]}/x")
    assert time.monotonic() - start < 60  # MLflow by itself retries for four minutes
    assert "Cannot use MLflow at" in error
    assert SECRET not in error
    assert not Path("outputs").exists()


@pytest.fixture
def cluster(tmp_path_factory):
    require(find_spec("distributed"), "Dask is not installed")
    dask, port = [sys.executable, "-m", "dask"], free_port()
    address, local = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    with ExitStack() as stack:
        stack.enter_context(
            started(
                [*dask, "scheduler", "--port", port, "--dashboard-address", "127.0.0.1:0", *local]
            )
        )
        worker = [*dask, "worker", address, "--nthreads", 1, "--no-nanny", *local]
        workers = [
            stack.enter_context(started(worker, cwd=tmp_path_factory.mktemp("worker")))
            for _ in range(2)
        ]
        from distributed import Client

        watcher = stack.enter_context(Client(address, timeout=60, set_as_default=False))
        watcher.wait_for_workers(2, 60)
        yield address, workers, watcher


def test_a_cluster_gives_the_local_numbers_even_if_a_worker_is_killed(cluster):
    address, workers, watcher = cluster
    settings = (
        "solver=normal,sgd,knn",
        "epochs=1000",
        "tol=0",
        "dataset.n=2000",
        "degree=range(1,9)",
    )
    with started([*COMMAND, *settings, *QUICK, f"cluster={address}", "output_dir=sweep"]) as sweep:
        wait_until(lambda: Path("sweep/.journal").read_bytes().count(b"\n") > 3)
        assert all(watcher.run(lambda dask_worker: dask_worker.state.executed_count).values())
        assert sweep.poll() is None
        kill_tree(workers[0])
        assert sweep.wait(120) == 0
    pd.testing.assert_frame_equal(
        regkit.load("sweep").trials, quick_run(*settings).trials, check_exact=True
    )


def test_a_missing_scheduler_is_reported(refusal):
    require(find_spec("distributed"), "Dask is not installed")
    assert "No Dask scheduler answers" in refusal(f"cluster=tcp://127.0.0.1:{free_port()}")
