"""The SQLite store's file: made whole or not at all, and mended when its folder has moved."""

import re
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from regkit.errors import RegkitError
from regkit.store.tracking import revision
from regkit.store.tracking.address import ARTIFACTS, Address, artifact_folder
from regkit.store.tracking.cache import cache_file, keep
from regkit.store.tracking.names import SWEEP_TAG

_CREATE = """
import os
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
import mlflow
mlflow.MlflowClient("sqlite:///mlflow.db").search_experiments()
"""
_OWN_LOCATION = re.compile(rf"file://.*/{ARTIFACTS}/([0-9a-f]{{12}})")
_LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


@contextmanager
def transaction(file: Path) -> Iterator[sqlite3.Connection]:
    """Every write of regkit's own goes through here, and none to a schema of another version."""
    with _open(file) as database:
        database.execute("BEGIN IMMEDIATE")
        revision.check_sqlite(Address.of_file(file), database)
        yield database
        database.execute("COMMIT")  # closing without it rolls back


def lock(file: Path) -> FileLock:
    """Held by whoever may build the store's tables."""
    return FileLock(file.with_name(f".{file.name}.lock"))


def exists(file: Path) -> bool:
    return file.is_file() and file.stat().st_size > 0


def create(file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with lock(file):
        if exists(file):
            return
        with TemporaryDirectory(prefix=".", dir=file.parent, ignore_cleanup_errors=True) as scratch:
            fresh = _build_empty_store(Path(scratch))
            with transaction(fresh) as database:
                location = Address.of_file(file).artifact_location("Default")
                database.execute("UPDATE experiments SET artifact_location = ?", [location])
            fresh.replace(file)


def follow_move(file: Path) -> None:
    """MLflow keeps artifacts' paths absolute, so a moved or copied store points at its old home."""
    with _open(file) as database:
        moves = list(_find_moves(database, file.parent / ARTIFACTS))
    if not moves:
        return
    with transaction(file) as database:
        for (old, new), (table, column) in product(moves, _LOCATIONS):
            database.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1)"
                f" WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                {"old": old, "new": new},
            )


def _find_moves(database: sqlite3.Connection, root: Path) -> Iterator[tuple[str, str]]:
    """The old and new locations of regkit's experiments whose artifacts came along to `root`."""
    experiments = database.execute("SELECT experiment_id, name, artifact_location FROM experiments")
    for number, name, old in experiments.fetchall():
        match = _OWN_LOCATION.fullmatch(old or "")
        if not match or old == (folder := root / match[1]).as_uri():
            continue
        runs = dict(  # whether each is regkit's
            database.execute(
                "SELECT runs.run_uuid, tags.value IS NOT NULL FROM runs LEFT JOIN tags"
                " ON tags.run_uuid = runs.run_uuid AND tags.key = ? WHERE experiment_id = ?",
                [SWEEP_TAG, number],
            )
        )
        # A renamed experiment no longer matches its folder, but still has regkit's runs.
        is_own = match[1] == artifact_folder(name) or any(runs.values())
        came_along = not runs or any((folder / run).is_dir() for run in runs)
        if is_own and came_along:
            yield old, folder.as_uri()


def _open(file: Path) -> "closing[sqlite3.Connection]":
    return closing(sqlite3.connect(file, timeout=revision.BUSY_SECONDS, isolation_level=None))


def _build_empty_store(folder: Path) -> Path:
    """MLflow takes seconds to build one, so the user's cache keeps a copy for each version."""
    path, cached = folder / "mlflow.db", cache_file(f"mlflow-{version('mlflow')}.db")
    with suppress(OSError):
        if cached and exists(cached):
            return shutil.copyfile(cached, path)
    built = subprocess.run(
        [sys.executable, "-c", _CREATE], cwd=folder, capture_output=True, text=True
    )
    if built.returncode:
        raise RegkitError(f"MLflow could not create its store: {built.stderr.strip()[-200:]}")
    keep(cached, path.read_bytes())
    return path
