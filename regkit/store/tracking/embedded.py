"""The SQLite store's file: made whole or not at all, and mended when its folder has moved."""

import os
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from regkit.errors import RegkitError
from regkit.store.tracking.address import ARTIFACTS, Address
from regkit.support.atomic import write_atomically

_CREATE = "import sys, mlflow; mlflow.MlflowClient(sys.argv[1]).search_experiments()"
_LOCATIONS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)


@contextmanager
def transaction(file: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(file, timeout=120, isolation_level=None)) as database:
        database.execute("BEGIN IMMEDIATE")
        yield database
        database.execute("COMMIT")  # closing without it rolls back


def lock(file: Path) -> FileLock:
    """Held by whoever may build or migrate the store's tables."""
    return FileLock(file.with_name(f".{file.name}.lock"))


def exists(file: Path) -> bool:
    return file.is_file() and file.stat().st_size > 0


def create(file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with lock(file):
        if exists(file):
            return
        with TemporaryDirectory(prefix=".", dir=file.parent, ignore_cleanup_errors=True) as scratch:
            fresh = Path(scratch, "mlflow.db")
            _empty_store(fresh)
            with transaction(fresh) as database:
                location = Address.of_file(file).artifact_location("Default")
                database.execute("UPDATE experiments SET artifact_location = ?", [location])
            fresh.replace(file)


def follow_move(file: Path) -> None:
    """MLflow keeps artifacts' paths absolute, so a moved or copied store points at its old home."""
    if not (file.parent / ARTIFACTS).is_dir():
        return
    here = (file.parent / ARTIFACTS).as_uri()
    with transaction(file) as database:
        places = database.execute("SELECT artifact_location FROM experiments").fetchall()
        roots = {place.rpartition("/")[0] for (place,) in places if place}
        for old in roots - {here}:
            if old.startswith("file://") and old.endswith(f"/{ARTIFACTS}"):
                for table, column in _LOCATIONS:
                    database.execute(
                        f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1)"
                        f" WHERE substr({column}, 1, length(:old)) = :old",
                        {"old": f"{old}/", "new": f"{here}/"},
                    )


def _empty_store(path: Path) -> None:
    """MLflow takes seconds to build one, so the user's cache keeps a copy for each version."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111
    cached = home / "regkit" / f"mlflow-{version('mlflow')}.db"
    if exists(cached):
        shutil.copyfile(cached, path)
        return
    built = subprocess.run(
        [sys.executable, "-c", _CREATE, Address.of_file(path).uri],
        cwd=path.parent,
        env=os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true"},
        capture_output=True,
        text=True,
    )
    if built.returncode:
        raise RegkitError(f"MLflow could not create its store: {built.stderr.strip()[-200:]}")
    with suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(cached.with_suffix(".lock")), write_atomically(cached) as stream:
            stream.write(path.read_bytes())
