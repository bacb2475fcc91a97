"""A model, a solver, a generator and a figure, each from one file outside the package."""

import io
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import COMMAND, QUICK
from numpy.testing import assert_allclose
from scipy.optimize import least_squares
from tables import written

import regkit
from regkit import RegkitError, solvers
from regkit.plugins import POSITIVE, RowSolution, RowSolver, Setting, Solver, register

FAMILY = """
import os
from dataclasses import dataclass

import numpy as np
from regkit.plugins import FittedModel, ModelFamily, Setting, integer, register


@dataclass
class Steps(FittedModel):
    edges: np.ndarray
    means: np.ndarray
    dof: float

    def predict(self, x):
        return self.means[np.searchsorted(self.edges, x[:, 0])]


class StepFamily(ModelFamily):
    name = "steps"
    parameters = (Setting("bins", 4, integer(1)),)

    def fit(self, rows, trial, seed):
        open(f"{os.environ['PIDS']}/{os.getpid()}", "w").close()
        x, y, _ = rows.take()
        edges = np.quantile(x[:, 0], np.arange(1, trial.bins) / trial.bins)
        bins = np.searchsorted(edges, x[:, 0])
        means = np.array([y[bins == b].mean(axis=0) for b in range(trial.bins)])
        return Steps(edges, means, trial.bins)

    def cost(self, trials, shape):
        return 1.0


register(StepFamily())
"""
EXTRAS = """
from regkit.plugins import Draw, Figure, Generator, register


def draw_cubic(source, rows, random):
    x = random.uniform(-1, 1, rows)
    return Draw({"x": x}, x**3)


def draw_errors(view, axes):
    points = view.exhibit("points")
    axes.hist(points.actual - points.predicted)


register(Generator("cubic", draw_cubic, noise=0.01))
register(Figure("errors", "The residuals", draw_errors, exhibits=["points"]))
"""


def command(*arguments, **options):
    done = subprocess.run([*COMMAND, *arguments], capture_output=True, text=True, **options)
    return done.returncode, done.stdout, done.stderr


def test_a_family_from_one_file_runs_on_workers_and_predicts_when_trusted(monkeypatch, project):
    Path("code").mkdir()
    Path("code/steps.py").write_text(FAMILY)
    (pids := project / "pids").mkdir()
    monkeypatch.setenv("PIDS", str(pids))
    x = np.arange(120) / 120
    written(pd.DataFrame({"x": x, "y": np.floor(3 * x)}))
    settings = (
        "dataset=rows.csv",
        "target=y",
        "solver=normal,steps",
        "steps.bins=2,3",
        "test_size=0",
    )
    code, out, error = command("plugins=code/steps.py", *settings, "n_jobs=2", "output_dir=sweep")
    assert (code, error) == (0, "")
    assert "Best: steps, steps.bins = 3." in out
    assert len(list(pids.iterdir())) >= 2

    code, _, error = command("predict", "sweep", "rows.csv")
    assert (code, "steps.py" in error, "--trust" in error) == (2, True, True)
    code, out, _ = command("predict", "../sweep", "../rows.csv", "--trust", cwd=pids)
    assert_allclose(pd.read_csv(io.StringIO(out)).y, np.floor(3 * x))
    assert (command("rerun", "sweep")[0], command("rerun", "sweep", "--trust")[0]) == (2, 0)
    error = command("plugins=code/steps.py", "solver=steps", "steps.bins=0")[2]
    assert "steps.bins=0 is not a whole number of 1 or more" in error


def test_a_generator_and_a_figure_come_from_one_file():
    Path("extras.py").write_text(EXTRAS)
    settings = "dataset=cubic", "degree=1,3", "figures=[errors,bias_variance]", "output_dir=sweep"
    code, out, error = command("plugins=extras.py", *settings, "tracking_uri=none")
    assert (code, error, "Best: least squares of degree 3." in out) == (0, "", True)
    assert {"errors", "bias_variance"} <= {path.stem for path in Path("sweep/plots").iterdir()}


def huber(rows, trial):
    ones = np.column_stack([np.ones(len(rows.y)), rows.x])
    w, losses = np.zeros(ones.shape[1]), []
    for _ in range(200):
        size = abs(rows.y - ones @ w)
        inner = np.minimum(size, trial.delta)
        losses.append(np.mean(inner * (size - inner / 2)))
        root = np.sqrt(trial.delta / np.maximum(size, trial.delta))
        w = np.linalg.lstsq(ones * root[:, None], rows.y * root)[0]
    return RowSolution(w[1:], w[0], losses)


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setattr(solvers, "REGISTRY", dict(solvers.REGISTRY))


def test_a_solver_on_the_rows_keeps_its_own_loss_intercept_and_history(registry):
    register(RowSolver("huber", huber, [Setting("delta", 1.0, POSITIVE)]))
    random = np.random.default_rng(0)
    x = random.uniform(size=60)
    y = 1 + 2 * x + random.normal(0, 0.1, 60) + 30 * (np.arange(60) % 10 == 0)
    result = regkit.sweep(x[:, None], y, solver="huber", huber__delta=0.2, test_size=0)
    peer = least_squares(
        lambda w: w[0] + w[1] * x - y, [0, 0], loss="huber", f_scale=0.2, ftol=1e-14
    )
    assert_allclose([result.best.intercept_, *result.best.coef_], peer.x, rtol=1e-5)
    assert result.history.train_loss.iloc[-1] == pytest.approx(peer.cost / 60)
    assert "loss_curves" in result.figures


def test_a_solver_gets_the_sweeps_seed(registry):
    register(RowSolver("seeded", lambda rows, trial: RowSolution([0.0], rows.seed)))
    assert regkit.run("solver=seeded", "seed=7", *QUICK).best.intercept_ == 7


def test_what_cannot_be_a_plugin_is_refused(refusal, registry):
    Path("broken.py").write_text("1 / 0")
    assert "broken.py cannot be imported (ZeroDivisionError" in refusal("plugins=broken.py")
    assert "no file absent.py" in refusal("plugins=absent.py")
    with pytest.raises(RegkitError, match="not regkit's own"):
        register(Solver("normal", huber))
    with pytest.raises(RegkitError, match="register an instance"):
        register(RowSolution)
