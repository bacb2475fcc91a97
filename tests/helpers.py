import json
import os
import shlex
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import numpy as np
import psutil
import pytest

import regkit

ROOT = Path(__file__).resolve().parent.parent
SHARED_DATA = ROOT.parent / "shared" / "data"
FLOORS = ROOT / ".venv-floors" / "bin" / "python"
SECRET = "s3cr3t-Passw0rd"
COMMAND = [sys.executable, "-m", "regkit"]
QUICK = ("plots=false", "tracking_uri=none")
LIGHT_SERVER = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_MODEL_CATALOG_URI": ""}
EVERY_SOLVER = ("normal", "cd", "gd", "minibatch", "sgd", "knn", "kernel")
fetch = build_opener(ProxyHandler({})).open


def require(present, reason):
    """CI has everything, so there a skip is a failure."""
    if not present:
        (pytest.fail if os.environ.get("REGKIT_REQUIRE_ALL") else pytest.skip)(reason)


def column(values):
    return np.asarray(values)[:, None]


def all_coefficients(model):
    return np.r_[model.intercept_, model.coef_]


def quick_run(*arguments):
    return regkit.run(*QUICK, *arguments)


def hinted_command(message):
    """The arguments of the last `regkit resume` that a message says to type."""
    line = message[message.rindex("regkit resume ") :].splitlines()[0]
    return shlex.split(line)[1:]


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def answers(data, name):
    return json.loads((data / "textbook" / "answers.json").read_text("utf-8"))[name]["cases"]


def client(uri="sqlite:///outputs/mlflow.db"):
    from mlflow import MlflowClient

    # MLflow caches stores by their address, so it has to be absolute.
    return MlflowClient(uri.replace("///outputs", f"///{Path.cwd()}/outputs"))


def runs_of(mlflow_client, name):
    """The parents, and the children in the order of their trials."""
    experiment = mlflow_client.get_experiment_by_name(name).experiment_id
    runs = mlflow_client.search_runs([experiment], max_results=5000)
    children = [run for run in runs if "mlflow.parentRunId" in run.data.tags]
    parents = [run for run in runs if "mlflow.parentRunId" not in run.data.tags]
    return parents, sorted(children, key=lambda run: int(run.data.tags["regkit.trial"]))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if found := condition():
                return found
        time.sleep(0.02)
    pytest.fail(f"waited {seconds} s for {condition}")


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        for member in [parent, *parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


@contextmanager
def started(command, env=None, **options):
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "text": True} | options
    with subprocess.Popen(
        list(map(str, command)), env=os.environ | (env or {}), **options
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                kill_tree(process)


@contextmanager
def mlflow_server(store, port):
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", port]
    command += ["--workers", 1, "--backend-store-uri", store, "--artifacts-destination", "served"]
    with started(command, LIGHT_SERVER) as server:
        wait_until(lambda: fetch(f"http://127.0.0.1:{port}/health"))
        yield server
