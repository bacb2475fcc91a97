"""A whole sweep into the embedded store in one transaction, without importing MLflow.

The tables are not public API, so this writer stands aside unless their columns are exactly these.
Its transaction checks the schema's revision.
"""

import sqlite3
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname
from uuid import uuid4

from regkit.store.tracking import embedded
from regkit.store.tracking.address import Address
from regkit.store.tracking.artifacts import copy_files, try_hard_link
from regkit.store.tracking.bundle import ARCHIVE
from regkit.store.tracking.entities import RunRecord, SweepRecord
from regkit.store.tracking.logged_models import MODEL_TYPE
from regkit.store.tracking.names import SWEEP_TAG
from regkit.store.tracking.parent_run import ParentRun, deleted_experiment
from regkit.store.tracking.view import experiment_tags

COLUMNS = {
    "experiments": "experiment_id name artifact_location lifecycle_stage creation_time"
    " last_update_time workspace",
    "experiment_tags": "key value experiment_id",
    "runs": "run_uuid name source_type source_name entry_point_name user_id status start_time"
    " end_time source_version lifecycle_stage artifact_uri experiment_id deleted_time",
    "params": "run_uuid key value",
    "tags": "run_uuid key value",
    "metrics": "run_uuid key value step timestamp is_nan",
    "latest_metrics": "run_uuid key value step timestamp is_nan",
    "datasets": "dataset_uuid experiment_id name digest dataset_source_type dataset_source"
    " dataset_schema dataset_profile",
    "inputs": "input_uuid source_type source_id destination_type destination_id step",
    "input_tags": "input_uuid name value",
    "logged_models": "model_id experiment_id name artifact_location creation_timestamp_ms"
    " last_updated_timestamp_ms status lifecycle_stage model_type source_run_id status_message",
    "logged_model_params": "model_id experiment_id param_key param_value",
    "logged_model_tags": "model_id experiment_id tag_key tag_value",
    "logged_model_metrics": "model_id experiment_id metric_name metric_value metric_step"
    " metric_timestamp_ms run_id dataset_uuid dataset_name dataset_digest",
}
_READY = 2  # a logged model's status


def can_write(file: Path, experiment: str) -> bool:
    with embedded.transaction(file) as database:
        for table, known in COLUMNS.items():
            columns = {row[1] for row in database.execute(f"PRAGMA table_info({table})")}
            if columns != set(known.split()):
                return False
        found = _experiment(database, experiment)
    return found is None or found[1].startswith("file://")


def write(address: Address, sweep: SweepRecord) -> ParentRun | None:
    """None if the store already has some of this sweep, which is for the client to complete."""
    assert address.file
    now = int(time.time() * 1000)
    with embedded.transaction(address.file) as database:
        ids = [sweep.id, *(_child_id(sweep.id, trial) for trial in range(len(sweep.children)))]
        query = (
            "SELECT 1 FROM tags WHERE key = :tag AND value = :id"
            " UNION ALL SELECT 1 FROM logged_models WHERE source_run_id = :id"
        )
        if database.execute(query, {"tag": SWEEP_TAG, "id": sweep.id}).fetchone():
            return None
        found = _experiment(database, sweep.experiment)
        experiment, location = found or _new_experiment(database, address, sweep.experiment, now)
        runs = list(zip(ids, [sweep.parent, *sweep.children], strict=True))
        root = _local_path(location)
        files = [sweep.files(ids[1:]), *(child.files for child in sweep.children)]
        for run_id, own in zip(ids, files, strict=True):
            copy_files(own, root.joinpath(run_id, "artifacts"))
        start = now - sweep.parent.milliseconds
        _insert_runs(database, runs, experiment, location, start)
        _insert_models(database, sweep, experiment, location, start)
        _insert_datasets(database, sweep, experiment)
        tags = experiment_tags(sweep, sweep.id, now)
        _insert(
            database, "experiment_tags", [(*tag, experiment) for tag in tags.items()], "OR REPLACE"
        )
    return ParentRun(str(experiment), sweep.id)


def _child_id(sweep_id: str, trial: int) -> str:
    """The UI's legends show eight characters of an id. Ids that begin alike are indexed faster."""
    return f"{sweep_id[:3]}{trial:05d}{sweep_id[3:]}"[: len(sweep_id)]


def _local_path(location: str) -> Path:
    return Path(url2pathname(urlparse(location).path))


def _experiment(database: sqlite3.Connection, name: str) -> tuple[int, str] | None:
    query = (
        "SELECT experiment_id, artifact_location, lifecycle_stage FROM experiments"
        " WHERE name = ? AND workspace = 'default'"
    )
    if not (row := database.execute(query, [name]).fetchone()):
        return None
    if row[2] != "active":
        raise deleted_experiment(name, row[0])
    return row[0], row[1]


def _new_experiment(
    database: sqlite3.Connection, address: Address, name: str, now: int
) -> tuple[int, str]:
    location = str(address.artifact_location(name))
    _insert(database, "experiments", [(None, name, location, "active", now, now, "default")])
    return database.execute("SELECT last_insert_rowid()").fetchone()[0], location


def _insert_runs(
    database: sqlite3.Connection,
    runs: list[tuple[str, RunRecord]],
    experiment: int,
    location: str,
    start: int,
) -> None:
    parent_id = runs[0][0]
    rows: dict[str, list[Any]] = {
        t: [] for t in ("runs", "params", "tags", "metrics", "latest_metrics")
    }
    for run_id, run in runs:
        source = "UNKNOWN", "", "", run.tags.get("mlflow.user", "unknown")
        home = "active", f"{location}/{run_id}/artifacts", experiment, None
        times = start, start + run.milliseconds
        rows["runs"].append((run_id, run.name, *source, run.status, *times, "", *home))
        rows["params"] += [(run_id, *param) for param in run.params.items()]
        tags = run.all_tags(None if run_id == parent_id else parent_id)
        rows["tags"] += [(run_id, *tag) for tag in tags.items()]
        metrics = [(run_id, *metric, start, False) for metric in run.metrics]
        rows["metrics"] += metrics
        rows["latest_metrics"] += {metric[1]: metric for metric in metrics}.values()
    for table, own in rows.items():
        _insert(database, table, own)


def _insert_models(
    database: sqlite3.Connection, sweep: SweepRecord, experiment: int, location: str, start: int
) -> None:
    end = start + sweep.parent.milliseconds
    last_archive = None
    for model in sweep.models:
        model_id, run_id = f"m-{uuid4().hex}", _child_id(sweep.id, model.trial)
        key, home = (model_id, experiment), f"{location}/models/{model_id}/artifacts"
        files, folder = dict(model.files(model_id, sweep.id)), _local_path(home)
        # The archive is nearly all of a model's size. A link outlives the deletion of the others,
        # but shares an edit, so only this run's models are linked, and no file that people edit.
        if last_archive and try_hard_link(last_archive, folder / ARCHIVE):
            del files[ARCHIVE]
        copy_files(files, folder)
        last_archive = folder / ARCHIVE
        state = _READY, "active", MODEL_TYPE, sweep.id, None
        _insert(database, "logged_models", [(*key, model.name, home, end, end, *state)])
        _insert(database, "logged_model_params", [(*key, *p) for p in model.params.items()])
        _insert(database, "logged_model_tags", [(*key, *tag) for tag in model.tags.items()])
        metrics = [(*key, *metric, start, run_id, None, None, None) for metric in model.metrics]
        _insert(database, "logged_model_metrics", metrics)
        link = uuid4().hex, "RUN_OUTPUT", sweep.id, "MODEL_OUTPUT", model_id, 0
        _insert(database, "inputs", [link])


def _insert_datasets(database: sqlite3.Connection, sweep: SweepRecord, experiment: int) -> None:
    # `mlflow gc` removes a run but not its links to data sets, and this run's id is the same again.
    links = "FROM inputs WHERE destination_type = 'RUN' AND destination_id = ?"
    for stale in (f"FROM input_tags WHERE input_uuid IN (SELECT input_uuid {links})", links):
        database.execute(f"DELETE {stale}", [sweep.id])
    query = "SELECT dataset_uuid FROM datasets WHERE experiment_id = ? AND name = ? AND digest = ?"
    for dataset in sweep.datasets:
        key, link = (experiment, dataset["name"], dataset["digest"]), uuid4().hex
        details = dataset["source_type"], dataset["source"], None, dataset["profile"]
        _insert(database, "datasets", [(uuid4().hex, *key, *details)], "OR IGNORE")
        (dataset_id,) = database.execute(query, key).fetchone()
        _insert(database, "inputs", [(link, "DATASET", dataset_id, "RUN", sweep.id, 0)])
        _insert(database, "input_tags", [(link, "mlflow.data.context", "training")])


def _insert(
    database: sqlite3.Connection, table: str, rows: Iterable[Sequence[Any]], clause: str = ""
) -> None:
    names = COLUMNS[table].split()
    slots = ", ".join("?" * len(names))
    database.executemany(
        f"INSERT {clause} INTO {table} ({', '.join(names)}) VALUES ({slots})", rows
    )
