"""What every family must do."""

import json
import re

import numpy as np
import pytest
from helpers import ROOT
from numpy.testing import assert_allclose

import regkit
from regkit.config.schema import SETTINGS
from regkit.models import stored
from regkit.models.base import Fits, ModelFamily
from regkit.models.polynomial.family import PolynomialFits
from regkit.models.registry import registered_families
from regkit.search import executor

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(50, 2))
Y = X[:, 0] ** 2 - X[:, 1] + RANDOM.normal(0, 0.1, 50)
SOLVERS = [*registered_families(), "boosting"]


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_model_that_is_scored_is_the_one_delivered_and_stored(solver):
    result = regkit.sweep(X, Y, solver=solver, split="blocks")
    predicted = result.best.predict(X)
    errors = [np.sqrt(np.mean(part**2)) for part in np.split(predicted - Y, [40])]
    assert_allclose(result.trials[["train_rmse", "test_rmse"]].iloc[0], errors, rtol=1e-9)
    saved = json.loads(json.dumps(stored.to_json(result.best._model)))
    assert (stored.from_json(saved, "a test").predict(X)[:, 0] == predicted).all()


def test_every_fit_of_a_tracked_sweep_is_a_job_of_the_executor(monkeypatch):
    running, fits, execute = [], [], executor.execute

    def watched(*arguments):
        running.append(1)
        execute(*arguments)
        running.pop()

    for module in ("search.executor", "analysis.jobs"):
        monkeypatch.setattr(f"regkit.{module}.execute", watched)
    for kind in (Fits, PolynomialFits):
        start = kind.__init__
        monkeypatch.setattr(
            kind, "__init__", lambda *a, f=start: fits.append(bool(running)) or f(*a)
        )
    regkit.run("solver=normal,boosting", "degree=1,3", "figures=[fits,timing]")
    assert len(fits) > 30
    assert all(fits)


def test_a_model_that_fails_after_its_selection_leaves_the_tables(cli, monkeypatch):
    monkeypatch.setattr(ModelFamily, "deliver", lambda *_: 1 / 0)
    code, out, _ = cli("solver=knn", "output_dir=sweep")
    assert (code, "failed afterwards: ZeroDivisionError" in out) == (1, True)
    assert regkit.load("sweep").trials.val_rmse.notna().all()


def test_the_search_and_the_writers_name_no_model():
    words = re.compile(r"\b(degree|polynomial|spline|knn|neighbors|ridge|lasso|lam)\b", re.I)
    files = [*(ROOT / "regkit/search").rglob("*.py"), *(ROOT / "regkit/store").rglob("*.py")]
    assert len(files) > 20
    assert not [file.name for file in files if words.search(file.read_text("utf-8"))]


def test_help_explains_every_parameter():
    for name in regkit.Regressor().get_params():
        assert f"\n{name} : " in regkit.Regressor.__doc__
    for name in ("degree", "cv", "n_trials", "missing"):
        assert SETTINGS[name].meaning[:40] in regkit.sweep.__doc__
