"""The main job works with the oldest versions that pyproject.toml allows."""

import io
import json
import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
from helpers import ROOT

import regkit

SWEEP = ("dataset=houses.csv", "target=price", "degree=1,2", "penalty=ridge,lasso", "lam=0.1,10")
READ_BACK = """
import sys, mlflow, pandas, regkit
mlflow.set_tracking_uri("sqlite:///outputs/mlflow.db")
runs = mlflow.search_runs(experiment_names=["houses"], filter_string="tags.status = 'ok'")
trials = regkit.load("sweep").trials
assert sorted(runs["metrics.val_mse"]) == sorted(trials.val_mse)
model = mlflow.pyfunc.load_model(f"runs:/{runs['tags.mlflow.parentRunId'][0]}/model")
model.predict(pandas.read_csv("houses.csv").drop(columns="price")).to_csv("served.csv")
"""


def test_the_environment_has_the_floors(on_floors):
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    floors = dict(re.match(r"([\w-]+)>=([\d.]+)", need).groups() for need in needs)
    script = "import sys, json, importlib.metadata as m; "
    script += "print(json.dumps([m.version(name) for name in sys.argv[1:]]))"
    for name, found in zip(floors, json.loads(on_floors("-c", script, *floors)[1]), strict=True):
        assert f"{found}.".startswith(f"{floors[name]}."), name


def test_a_tracked_sweep_predicts_and_reruns_on_the_floors(on_floors, monkeypatch):
    (project := Path("Mes données")).mkdir()
    monkeypatch.chdir(project)
    random = np.random.default_rng(0)
    table = pd.DataFrame({"area": random.uniform(1, 9, 60), "town": ["a", "b", "c"] * 20})
    table["price"] = table.area**2 + 5 * (table.town == "b") + random.normal(size=60)
    table.to_csv("houses.csv", index=False)

    def command(*arguments):
        code, out, error = on_floors("-m", "regkit", *arguments)
        assert (code, "warning:" in error) == (0, False), error
        return out

    command(*SWEEP, "output_dir=sweep")
    assert {"fit.png", "paths.png"} <= {path.name for path in Path("sweep/plots").iterdir()}
    predicted = pd.read_csv(io.StringIO(command("predict", "sweep", "houses.csv"))).price
    expected = regkit.run(*SWEEP, "plots=false", "tracking_uri=none").best.predict(table)
    np.testing.assert_allclose(predicted, expected, rtol=1e-7)
    assert "Reproduced 8 trials" in command("rerun", "sweep")
    rivals = "dataset=houses.csv", "target=price", "solver=forest", "tracking_uri=none"
    command(*rivals, "plots=false", "output_dir=forest")
    assert len(command("predict", "forest", "houses.csv").splitlines()) == 61
    command("resume", "sweep")  # through MLflow's client
    code, _, error = on_floors("-c", READ_BACK)
    assert code == 0, error
    np.testing.assert_allclose(pd.read_csv("served.csv").price, expected, rtol=1e-7)
    assert [path.name for path in Path("..").iterdir()] == [project.name]


def test_postgres_works_on_the_floors(on_floors, postgres):
    code, out, error = on_floors(
        "-m", "regkit", "plots=false", f"tracking_uri={postgres('floors')}"
    )
    assert (code, "MLflow  regkit ui" in out) == (0, True), error
