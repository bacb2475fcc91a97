"""A store may be someone else's, and what is theirs stays as it was."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from helpers import COMMAND, client, files_in, runs_of
from tracked import models_of

import regkit
from regkit.store.tracking import revision, tracker

OWNER = """
import sys, mlflow
owner = mlflow.MlflowClient(sys.argv[1])
owner.create_run("0")
print(len(owner.search_runs(["0"])))
"""


def ui_error(*settings):
    """In a process of its own, as a store that is not refused is served for ever."""
    ui = subprocess.run([*COMMAND, "ui", *settings], capture_output=True, text=True, timeout=90)
    assert ui.returncode == 2
    return ui.stderr


def execute(statement):
    with closing(sqlite3.connect("outputs/mlflow.db")) as database, database:
        return database.execute(statement).fetchall()


def test_the_revision_is_the_one_that_mlflow_expects():
    from mlflow.store.db.utils import _get_latest_schema_revision

    assert revision.installed_revisions()[0] == {_get_latest_schema_revision()}


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_an_older_sqlite_store_is_refused_and_untouched(refusal, on_floors, journal):
    uri = "sqlite:///outputs/mlflow.db"
    assert on_floors("-c", OWNER, uri)[1] == "1\n"
    execute(f"PRAGMA journal_mode = {journal}")
    before = files_in(".")
    for error in (refusal("plots=false"), ui_error()):
        assert "an MLflow older than" in error
        assert "mlflow db upgrade" in error
    assert files_in(".") == before
    assert on_floors("-c", OWNER, uri)[1] == "2\n"


def test_an_older_postgres_store_is_refused_and_untouched(refusal, on_floors, postgres):
    import psycopg

    def schema():
        with psycopg.connect(uri) as database:
            columns = "SELECT table_name, column_name FROM information_schema.columns ORDER BY 1, 2"
            return [database.execute(q).fetchall() for q in (columns, "TABLE alembic_version")]

    uri = postgres("older")
    owners_uri = uri.replace("postgresql", "postgresql+psycopg")
    assert on_floors("-c", OWNER, owners_uri)[1] == "1\n"
    before = schema()
    for error in (refusal(f"tracking_uri={uri}"), ui_error(f"tracking_uri={uri}")):
        assert "an MLflow older than" in error
    assert schema() == before
    assert on_floors("-c", OWNER, owners_uri)[1] == "2\n"


def test_a_newer_store_is_refused_and_untouched(on_floors):
    regkit.run("plots=false")
    before = files_in(".")
    code, _, error = on_floors("-m", "regkit", "plots=false")
    assert (code, "upgrade MLflow" in error) == (2, True)
    assert files_in(".") == before


def test_the_direct_writer_checks_a_store_that_changed_during_the_sweep(cli, monkeypatch):
    regkit.run("plots=false")
    prepare = tracker.prepare

    def prepare_and_upgrade(*arguments):
        prepare(*arguments)
        execute("UPDATE alembic_version SET version_num = 'future'")

    monkeypatch.setattr(tracker, "prepare", prepare_and_upgrade)
    code, _, error = cli("plots=false")
    assert (code, "upgrade MLflow" in error) == (0, True)
    assert execute("SELECT count(*) FROM runs") == [(2,)]


@pytest.mark.parametrize("folder", ["1", "0123456789ab"])
def test_other_peoples_artifacts_stay_where_they_are(project, folder):
    regkit.run("plots=false")
    location = (project / "theirs" / "mlartifacts" / folder).as_uri()
    run_id = client().create_run(client().create_experiment("theirs", location)).info.run_id
    client().log_text(run_id, "precious", "notes.txt")
    shutil.copytree("theirs/mlartifacts", "outputs/mlartifacts", dirs_exist_ok=True)
    regkit.run("plots=false")
    assert client().get_experiment_by_name("theirs").artifact_location == location
    assert client().get_run(run_id).info.artifact_uri.startswith(location)


def test_artifacts_that_did_not_move_with_the_store_are_still_found(project, monkeypatch):
    first = regkit.run("plots=false")
    (project / "other" / "outputs" / "mlartifacts").mkdir(parents=True)
    shutil.copy("outputs/mlflow.db", "other/outputs")
    monkeypatch.chdir("other")
    regkit.run("plots=false", "name=second")
    assert client().list_artifacts(first.trials.run_id[0])


def test_a_copied_project_writes_nothing_into_the_original(project, monkeypatch):
    Path("original").mkdir()
    monkeypatch.chdir("original")
    first = regkit.run("plots=false")
    client().rename_experiment(client().get_experiment_by_name("sine").experiment_id, "renamed")
    before = files_in(project / "original")
    monkeypatch.chdir(shutil.copytree(project / "original", project / "copy"))
    regkit.run("plots=false", "name=renamed")
    client().log_text(client().create_run("0").info.run_id, "mine", "notes.txt")
    assert files_in(project / "original") == before
    shutil.rmtree(project / "original")
    assert client().list_artifacts(first.trials.run_id[0])


@pytest.mark.parametrize("deleted", [slice(None), slice(1), slice(1, 2)], ids=str)
def test_resume_sends_again_what_mlflow_gc_removed(cli, project, deleted):
    regkit.run("plots=false", "degree=1,2", "output_dir=sweep")
    parents, children = runs_of(client(), "sine")
    for run in [*parents, *children][deleted]:
        client().delete_run(run.info.run_id)
    uri = f"sqlite:///{project}/outputs/mlflow.db"
    collect = ["gc", "--backend-store-uri", uri, "--tracking-uri", uri]
    subprocess.run([sys.executable, "-m", "mlflow", *collect], check=True, capture_output=True)
    assert cli("resume", "sweep")[::2] == (0, "")
    (parent,), children = runs_of(client(), "sine")
    assert [run.data.tags["mlflow.parentRunId"] for run in children] == [parent.info.run_id] * 2
    assert len(parent.inputs.dataset_inputs) == 1
    (model,) = [m for m in models_of(client(), "sine") if "regkit.superseded" not in m.tags]
    assert (model.source_run_id, bool(model.metrics)) == (parent.info.run_id, True)
    sent = Path(client().download_artifacts(parent.info.run_id, "trials.csv")).read_text()
    assert all(run.info.run_id in sent for run in children)
