"""The selected model as MLflow keeps it, and as it loads where regkit is not installed."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import pytest
from helpers import client, files_in, runs_of
from numpy.testing import assert_allclose
from tracked import ROWS, assert_model_registers, curves, ids_of, models_of

import regkit
from regkit import solvers
from regkit.store.tracking import bundle, direct

WITHOUT_REGKIT = """
import builtins, json, sys
from pathlib import Path

sys.path = [p for p in sys.path if not Path(p, "regkit", "__init__.py").exists()]
imported, original = set(), builtins.__import__

def spy(name, globals=None, *rest, **options):
    if (globals or {}).get("__name__", "").startswith("regkit"):
        imported.add(name.partition(".")[0])
    return original(name, globals, *rest, **options)

builtins.__import__ = spy
import mlflow, pandas

def predict(folder):
    try:
        model = mlflow.pyfunc.load_model(folder)
    except Exception as error:
        return str(error)
    return list(model.predict(pandas.DataFrame({"x": [0.1, 0.5, 0.9]})).y)

found = [predict(folder) for folder in sys.argv[1:]]
print(json.dumps([found, sys.modules["regkit"].__file__, sorted(imported)]))
"""
OWN_CLASS = "from sklearn.linear_model import Ridge\nclass Mine(Ridge): pass\n"
SMALL = "plots=false", "checks=false"


@pytest.fixture(params=["direct", "client"])
def writer(request, monkeypatch):
    if request.param == "client":
        monkeypatch.setitem(direct.COLUMNS, "runs", "other columns")


def test_the_model_loads_and_registers_and_resume_adds_nothing(cli, writer):
    result = regkit.run("degree=1,3", "plots=false")
    before = files_in("outputs/mlartifacts")
    assert cli("resume", result.folder)[::2] == (0, "")
    assert files_in("outputs/mlartifacts") == before
    assert len(client().get_run(ids_of(result)[1]).outputs.model_outputs) == 1
    assert_model_registers(client(), result)


def test_each_problem_has_its_model(writer):
    result = regkit.run("seed=0,1", "degree=1,3", "plots=false")
    found = {model.name: model.params["trial"] for model in models_of(client(), "sine")}
    assert found == {f"model_{p.number}": str(p.selected) for p in result.problems}


def test_only_one_sweeps_models_share_their_code_and_each_outlives_the_others():
    result = regkit.run("seed=0,1,2", *SMALL)
    folders = [path.parent for path in Path("outputs").rglob("MLmodel")]
    regkit.run("seed=3,4", *SMALL)
    shared = {path: path.stat().st_nlink for f in folders for path in f.rglob("*.*")}
    assert {path.name: n for path, n in shared.items() if n > 1} == {"regkit.zip": 3}

    models = {model.model_id: model for model in models_of(client(), "sine")}
    last = max(folders, key=lambda folder: models[folder.parent.name].name)
    for folder in set(folders) - {last}:
        shutil.rmtree(folder)
    assert (last / bundle.ARCHIVE).read_bytes() == bundle.code_files()[bundle.ARCHIVE]
    assert (last / "model.json").read_bytes() == (result.folder / "model_2.json").read_bytes()


def test_without_hard_links_each_model_gets_a_copy_of_the_code(monkeypatch):
    def refuse(path, source):
        raise PermissionError

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    regkit.run("seed=0,1", *SMALL)
    archives = [path.read_bytes() for path in Path("outputs").rglob("regkit.zip")]
    assert archives == [bundle.code_files()[bundle.ARCHIVE]] * 2


def test_a_retry_that_changes_the_winner_changes_the_model_and_the_parent(cli, monkeypatch):
    broken = [3]

    def solve(design, trials):
        assert not any(trial.degree in broken for trial in trials)
        return solvers.normal.solve(design, trials)

    frail = solvers.Solver("frail", solve, penalties=("ridge",))
    monkeypatch.setitem(solvers.REGISTRY, "frail", frail)
    cli("solver=frail", "degree=1,2,3", "plots=false", "output_dir=sweep")
    (first,) = models_of(client(), "sine")
    broken.clear()
    assert cli("resume", "sweep")[0] == 0
    result, ((parent,), children) = regkit.load("sweep"), runs_of(client(), "sine")
    assert_model_registers(client(), result)
    assert client().get_logged_model(first.model_id).tags["regkit.superseded"] == "true"
    assert (parent.data.params["selected_degree"], parent.data.tags["winner"]) == ("3", "degree=3")
    assert "selected_degree" not in parent.data.tags
    assert list(curves(client(), result)["by degree/degree"].val_rmse) == list(
        result.trials.val_rmse
    )
    assert len(client().get_metric_history(children[0].info.run_id, "val_rmse")) == 1


def test_models_load_without_regkit_ask_no_index_for_it_and_keep_the_rules_of_trust():
    Path("unvetted.py").write_text(OWN_CLASS)
    kinds = ["degree=3", "basis=spline", "solver=knn", "solver=forest", "solver=unvetted.Mine"]
    results = [regkit.run(kind, "plots=false", "checks=false") for kind in kinds]
    ids = [client().get_run(ids_of(r)[1]).outputs.model_outputs[0].model_id for r in results]
    folders = [next(Path.cwd().rglob(f"{model_id}/artifacts")) for model_id in ids]
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_REGKIT, *folders],
        env=os.environ | {"PYTHONPATH": ""},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    (*found, refusal), home, imported = json.loads(done.stdout)
    assert "regkit.zip" in home
    assert_allclose(found, [result.best.predict(ROWS) for result in results[:-1]], rtol=1e-12)
    assert "REGKIT_TRUST=true" in refusal

    pins = "".join((folder / "requirements.txt").read_text() for folder in folders)
    required = set(re.findall(r"^[\w-]+", pins, re.MULTILINE))
    assert "regkit" not in required
    assert "regkit=" not in (folders[0] / "conda.yaml").read_text()
    providers = packages_distributions()
    for module in set(imported) - sys.stdlib_module_names - {"regkit"}:
        assert {name.lower() for name in providers[module]} & required, module


def test_the_cached_code_follows_the_source(monkeypatch, project):
    monkeypatch.setenv("XDG_CACHE_HOME", str(project / "cache"))
    monkeypatch.setattr(bundle, "_PACKAGE", project / "package")
    Path("package").mkdir()
    for source in ("a = 1", "a = 22"):
        Path("package/a.py").write_text(source)
        assert ZipFile(BytesIO(bundle._archive())).read("regkit/a.py").decode() == source
