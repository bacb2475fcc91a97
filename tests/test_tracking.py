import csv
import html
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import COMMAND, client, runs_of
from tracked import models_of

import regkit
from regkit.store.tracking import direct
from regkit.support.text import literal_markdown

NAMES = ["Price ($)", "cost $a$_1", "<b>x</b>", "=1+1", "${seed}", "it's", "Temp(°C)"]


def artifact(run, name):
    return Path(client().download_artifacts(run.info.run_id, name))


def test_a_sweep_is_a_parent_with_a_child_for_each_trial():
    result = regkit.run("degree=1,3", "solver=normal,gd", "lam=0.01", "epochs=30", "tol=0")
    (parent,), children = runs_of(client(), "sine")
    assert [run.info.run_id for run in children] == list(regkit.load(result.folder).trials.run_id)
    for run, trial in zip(children, result.trials.itertuples(), strict=True):
        assert (run.info.status, run.data.params["degree"]) == ("FINISHED", str(trial.degree))
        assert (run.data.metrics["val_mse"], run.data.metrics["degree"]) == (
            trial.val_mse,
            trial.degree,
        )
        weights = pd.read_csv(artifact(run, "weights.csv")).weight
        assert list(weights) == list(
            result.coefficients.weight[result.coefficients.trial == trial.trial]
        )
    losses = client().get_metric_history(children[3].info.run_id, "val_loss")
    assert [(m.step, m.value) for m in losses] == list(
        enumerate(result.history.query("trial == 3").val_loss)
    )
    for name in ("config.yaml", "trials.csv", "model.json", "report.html", "plots/fit.png"):
        assert artifact(parent, name).read_bytes() == (result.folder / name).read_bytes()
    assert literal_markdown(result.problems[0].finding) in parent.data.tags["mlflow.note.content"]
    assert result.problems[0].digest.startswith(parent.inputs.dataset_inputs[0].dataset.digest)


def test_both_writers_runs_read_back_alike(monkeypatch):
    def described(output):
        model = client().get_logged_model(output.model_id)
        return (
            (output.step, model.name, model.status, model.model_type, model.params),
            model.tags | {"regkit.sweep": None},
            sorted(
                (m.key, m.value, client().get_run(m.run_id).info.run_name) for m in model.metrics
            ),
            sorted(file.path for file in client().list_logged_model_artifacts(model.model_id)),
        )

    def written(name):
        regkit.run(
            "solver=normal,gd", "lr=0.1,99", "plots=false", f"name={name}", f"output_dir={name}"
        )
        (parent,), children = runs_of(client(), name)
        own = {"regkit.sweep", "mlflow.parentRunId", "regkit.folder", "mlflow.runName", "command"}
        return [
            (
                [getattr(run.info, field) for field in ("status", "user_id", "lifecycle_stage")],
                {k: None if k in own else v for k, v in (run.data.tags | run.data.params).items()},
                {
                    k: [(m.step, m.value) for m in client().get_metric_history(run.info.run_id, k)]
                    for k in run.data.metrics
                },
                run.data.metrics,
                [entry.to_dictionary() for entry in run.inputs.dataset_inputs],
                [file.path for file in client().list_artifacts(run.info.run_id)],
                [described(output) for output in run.outputs.model_outputs],
            )
            for run in [parent, *children]
        ]

    with monkeypatch.context() as patch:
        patch.delattr("regkit.store.tracking.client.write")
        directly = written("a")
    monkeypatch.setitem(direct.COLUMNS, "runs", "other columns")
    monkeypatch.delattr(direct, "write")
    assert written("b") == directly


def test_column_names_stay_text_everywhere(cli):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 7)), columns=NAMES)
    table.to_csv("odd.csv", index=False)
    for target, feature in zip(NAMES, [*NAMES[1:], NAMES[0]], strict=True):
        result = regkit.run("dataset=odd.csv", f"target={target}", f"features=[{feature}]")
        axes = result.figures["fit"].axes[0]
        assert (axes.get_xlabel(), axes.get_ylabel()) == (feature, target)
        assert not axes.xaxis.label.get_parse_math()
        page = (result.folder / "report.html").read_text("utf-8")
        assert "<b>x" not in page
        assert f"{target} = " in html.unescape(page)
        assert client().get_run(result.trials.run_id[0]).data.params["target"] == target
        assert list(regkit.load(result.folder).coefficients.term) == ["intercept", feature]
        assert cli("rerun", result.folder)[0] == 0
    result = regkit.run("dataset=odd.csv", f"target=[{','.join(NAMES[:6])}]")
    Path("outputs/predicted.csv").write_text(cli("predict", result.folder, "odd.csv")[1], "utf-8")
    for path in Path("outputs").rglob("*.csv"):
        assert not any(
            cell.startswith("=")
            for row in csv.reader(path.read_text("utf-8").splitlines())
            for cell in row
        )


def test_paths_as_people_have_them(monkeypatch):
    (file := Path("50%20 off?", "Mes données (2), v=1", "a b.csv")).parent.mkdir(parents=True)
    file.write_text("x,y\n" + "".join(f"{i},{i * i}\n" for i in range(20)))
    monkeypatch.chdir("50%20 off?")
    result = regkit.run("dataset=Mes données (2), v=1/a b.csv", "target=y", "plots=false")
    assert [path.name for path in Path("..").iterdir()] == ["50%20 off?"]
    from regkit.store.tracking.address import Address

    store = client(Address.of(None).uri)
    assert [file.path for file in store.list_artifacts(result.trials.run_id[0])] == ["weights.csv"]


def test_a_long_setting_is_logged_and_can_be_recovered():
    names = [f"feature_{i}" for i in range(2000)]
    pd.DataFrame(np.random.default_rng(0).normal(size=(12, 2001)), columns=[*names, "y"]).to_csv(
        "wide.csv", index=False
    )
    regkit.run("dataset=wide.csv", "target=y", f"features=[{','.join(names)}]", "plots=false")
    (parent,), (child,) = runs_of(client(), "wide")
    assert "config.yaml" in child.data.params["features"]
    assert (
        yaml.safe_load(artifact(parent, "config.yaml").read_bytes())["grids"][0]["settings"][
            "features"
        ]
        == names
    )


@pytest.mark.parametrize("through_client", [False, True])
def test_the_callers_run_and_address_are_untouched(monkeypatch, project, through_client):
    import mlflow

    if through_client:
        monkeypatch.setitem(direct.COLUMNS, "runs", "other columns")
    mlflow.set_tracking_uri(theirs := f"sqlite:///{project}/theirs.db")
    try:
        with mlflow.start_run(experiment_id="0") as run:
            regkit.run("plots=false", "tracking_uri=sqlite:///outputs/mlflow.db")
            assert (mlflow.active_run(), mlflow.get_tracking_uri()) == (run, theirs)
        assert [r.data.params for r in client(theirs).search_runs(["0"])] == [{}]
    finally:
        mlflow.set_tracking_uri(None)
    assert len(runs_of(client(), "sine")[1]) == 1


def test_six_sweeps_on_no_store_end_in_one_experiment_and_six_folders(monkeypatch, project):
    monkeypatch.setenv("XDG_CACHE_HOME", str(project / "cache"))
    sweeps = [
        subprocess.Popen([*COMMAND, "degree=1,2", "plots=false"], stdout=subprocess.DEVNULL)
        for _ in range(6)
    ]
    assert [sweep.wait() for sweep in sweeps] == [0] * 6
    assert sorted(e.name for e in client().search_experiments()) == ["Default", "sine"]
    assert [len(runs) for runs in runs_of(client(), "sine")] == [6, 12]
    assert len(list(Path("outputs/sine").iterdir())) == 6


def test_a_deleted_experiment_gets_the_remedy(refusal):
    regkit.run("plots=false")
    client().delete_experiment(client().get_experiment_by_name("sine").experiment_id)
    assert "mlflow experiments restore" in refusal("degree=2")
    assert len(list(Path("outputs/sine").iterdir())) == 1


def test_a_moved_project_keeps_its_data_and_artifacts(cli, monkeypatch, project):
    Path("old").mkdir()
    monkeypatch.chdir("old")
    Path("a.csv").write_text("x,y\n" + "".join(f"{i},{i * i}\n" for i in range(20)))
    first = regkit.run("dataset=a.csv", "target=y", "plots=false")
    monkeypatch.chdir(project)
    monkeypatch.chdir(shutil.move("old", "new"))
    second = regkit.run("dataset=a.csv", "target=y", "plots=false")
    assert not (project / "old").exists()
    assert all(client().list_artifacts(result.trials.run_id[0]) for result in (first, second))
    assert all(client().list_logged_model_artifacts(m.model_id) for m in models_of(client(), "a"))
    assert cli("rerun", first.folder)[0] == cli("resume", first.folder)[0] == 0
    assert json.loads((first.folder / "mlflow.json").read_text())["run_id"] in {
        r.info.run_id for r in runs_of(client(), "a")[0]
    }
