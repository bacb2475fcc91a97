"""Real sweeps are interrupted, killed and starved of disk, and must end as if undisturbed."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import psutil
import pytest
import yaml
from helpers import COMMAND, QUICK, client, is_alive, quick_run, runs_of, started, wait_until

import regkit
from regkit import solvers
from regkit.search import backends
from regkit.search.tasks import Task

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
SWEEP = ("degree=range(1,5)", "solver=normal,gd", "seed=0,1", "plots=false", "output_dir=sweep")
LONG = (
    "solver=sgd",
    "epochs=1500",
    "tol=0",
    "dataset.n=2000",
    "degree=range(1,13)",
    "n_jobs=2",
    "plots=false",
)
SABOTAGED = """
import os, signal, sys
from pkgutil import resolve_name
from regkit.cli.main import console
from regkit.store.tracking import direct

place, calls, sent, writer = (sys.argv.pop(1) for _ in range(4))
owner, _, name = place.rpartition(".")
owner, left = resolve_name(owner), [int(calls)]
original = getattr(owner, name)

def sabotaged(*arguments, **options):
    left[0] -= 1
    if not left[0]:
        os.kill(os.getpid(), getattr(signal, sent))
    return original(*arguments, **options)

setattr(owner, name, sabotaged)
if writer == "client":
    direct.COLUMNS["runs"] = "other columns"
console()
"""


def assert_as_undisturbed(folder, *settings, exact=True):
    found, expected = regkit.load(folder), regkit.run(*settings, *QUICK, "output_dir=undisturbed")
    pd.testing.assert_frame_equal(
        found.trials.drop(columns="run_id"),
        expected.trials.drop(columns="run_id"),
        rtol=0 if exact else 1e-12,
        atol=0,
    )
    pd.testing.assert_frame_equal(found.history, expected.history, check_exact=True)
    (parent,), children = runs_of(client(), "sine")
    assert [run.info.run_id for run in children] == list(found.trials.run_id)
    assert [run.data.metrics["val_mse"] for run in children] == list(found.trials.val_mse)
    assert {run.info.status for run in [parent, *children]} == {"FINISHED"}


def sabotaged(*how):
    return subprocess.run(
        [sys.executable, "-c", SABOTAGED, *map(str, how), *SWEEP], capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("place", "calls", "writer"),
    [
        ("regkit.search.tasks.Task.run", 3, "direct"),
        ("regkit.store.sheets.write_table", 2, "direct"),
        ("regkit.workflow.report", 1, "direct"),
        ("regkit.store.tracking.direct._insert_datasets", 1, "direct"),
        ("mlflow.MlflowClient.log_batch", 4, "client"),
        ("mlflow.MlflowClient.set_terminated", 17, "client"),
    ],
)
def test_a_killed_sweep_resumes(cli, place, calls, writer):
    assert sabotaged(place, calls, "SIGKILL", writer).returncode == -signal.SIGKILL
    assert cli(*(("resume", "sweep") if calls % 2 else SWEEP))[0] == 0
    assert_as_undisturbed("sweep", *SWEEP)


def test_ctrl_c_while_writing_leaves_no_run_running(cli):
    stopped = sabotaged("mlflow.MlflowClient.log_batch", 4, "SIGINT", "client")
    assert (stopped.returncode, "Traceback" in stopped.stderr) == (130, False)
    (parent,), children = runs_of(client(), "sine")
    assert {run.info.status for run in [parent, *children]} == {"FINISHED", "KILLED"}
    assert cli("resume", "sweep")[0] == 0
    assert_as_undisturbed("sweep", *SWEEP)


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_the_sweep_and_only_the_rest_is_computed(cli, monkeypatch, sent):
    with started(
        [*COMMAND, *LONG, "output_dir=sweep"], stderr=subprocess.PIPE, start_new_session=True
    ) as sweep:
        wait_until(lambda: Path("sweep/.journal").read_bytes().count(b"\n") > 3)
        family = psutil.Process(sweep.pid).children(recursive=True)
        (os.killpg if sent == signal.SIGINT else os.kill)(sweep.pid, sent)
        error = sweep.communicate(timeout=10)[1]
    assert len(family) >= 2
    wait_until(lambda: not any(map(is_alive, family)), 10)
    if sent == signal.SIGINT:
        assert error.strip() == "Interrupted. Finished work is kept. To go on: regkit resume sweep"

    fits, run = [], Task.run
    monkeypatch.setattr(Task, "run", lambda task, p: fits.append(task.fits) or run(task, p))
    assert cli("resume", "sweep", "n_jobs=1")[0] == 0
    assert 0 < sum(fits) <= 12 * 6 - 3
    assert_as_undisturbed("sweep", *LONG)


def test_a_full_disk_gets_one_line_and_the_sweep_resumes(cli):
    import resource

    regkit.run("name=first", "plots=false")
    limited = subprocess.run(
        [*COMMAND, *SWEEP],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000)),
    )
    assert (limited.returncode, limited.stderr.count("\n")) == (2, 1)
    assert "regkit resume sweep" in limited.stderr
    assert cli("resume", "sweep")[0] == 0
    assert_as_undisturbed("sweep", *SWEEP)


@pytest.mark.parametrize(
    ("fault", "reason"), [("raise", "ZeroDivisionError"), ("die", "worker died")]
)
def test_a_failing_trial_stops_no_other_and_is_retried(cli, monkeypatch, project, fault, reason):
    (broken := project / "broken").touch()

    def solve(design, trials):
        if broken.exists() and any((trial.degree, trial.lam) == (3, 0) for trial in trials):
            os._exit(1) if fault == "die" else 1 / 0
        return solvers.normal.solve(design, trials)

    monkeypatch.setitem(
        solvers.REGISTRY, "frail", solvers.Solver("frail", solve, penalties=("ridge",))
    )
    monkeypatch.setattr(backends, "THREADS_PAY_FROM", 0)
    monkeypatch.setattr(backends, "PROCESSES_PAY_FROM", 0 if fault == "die" else 9)
    settings = "solver=frail", "degree=1,3", "lam=0,1", "cv=8", "n_jobs=2", "plots=false"
    code, out, _ = cli(*settings, "output_dir=sweep")
    trials = regkit.load("sweep").trials
    assert (code, list(trials.status)) == (1, ["ok", "ok", "failed", "ok"])
    assert reason in trials.reason[2]
    assert reason in out
    assert runs_of(client(), "sine")[1][2].info.status == "FAILED"
    broken.unlink()
    assert cli("resume", "sweep")[0] == 0
    assert_as_undisturbed("sweep", *settings, exact=False)
    assert [run.data.tags["selected"] for run in runs_of(client(), "sine")[1]] == [
        "false",
        "false",
        "true",
        "false",
    ]


def test_a_resumed_sweep_draws_only_the_figures_that_it_was_to_draw(cli):
    only = "degree=1,2", "figures=[error_by_degree]", "default_figures=false"
    assert cli(*only, "tracking_uri=none", "output_dir=sweep")[0] == 0
    Path("sweep/report.html").unlink()
    assert cli("resume", "sweep")[0] == 0
    assert [path.name for path in Path("sweep/plots").glob("*.png")] == ["error_by_degree.png"]


def test_a_used_folder_is_never_overwritten(cli, refusal):
    def contents():
        return {
            path: path.read_bytes()
            for path in Path().rglob("*.*")
            if path.is_file() and "outputs" not in path.parts
        }

    cli(*SWEEP)
    Path("mine").mkdir()
    Path("mine/trials.csv").write_text("precious")
    before = contents()
    assert "different settings ('lam')" in refusal(*SWEEP, "lam=1")
    assert "already holds other files" in refusal("output_dir=mine")
    assert cli(*SWEEP)[0] == 0
    assert contents() == before
    assert len(runs_of(client(), "sine")[1]) == 16


def test_rerun_compares_the_numbers_and_notices_changed_data(cli):
    rows = "x,y\n" + "".join(f"{i},{i * i % 7}\n" for i in range(30))
    Path("a.csv").write_text(rows)
    folder = quick_run(
        "dataset=a.csv", "target=y", "solver=normal,sgd,knn", "penalty=null,ridge"
    ).folder
    Path("a.csv").write_text(rows.replace(",", ";"))
    assert cli("rerun", folder)[:2] == (0, "Reproduced 63 trials: the numbers agree.\n")
    Path("a.csv").write_text(rows.replace("\n3,2", "\n3,5"))
    code, out, _ = cli("rerun", folder)
    assert (code, "The data has changed" in out) == (1, True)
    Path("a.csv").write_text(rows)
    trials = pd.read_csv(folder / "trials.csv")
    trials.assign(val_mse=trials.val_mse * 1.0001).to_csv(folder / "trials.csv", index=False)
    code, out, _ = cli("rerun", folder)
    assert (code, "differs in val_mse" in out) == (1, True)


def test_the_users_commit_and_the_versions_are_recorded():
    git = [
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.org",
        "-c",
        "commit.gpgsign=false",
    ]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    config = yaml.safe_load((quick_run().folder / "config.yaml").read_bytes())
    assert (
        config["git"]["commit"]
        == subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    )
    assert config["versions"]["pandas"] == pd.__version__
