"""Refuse a store whose schema is not the installed MLflow's, before anything touches it.

MLflow's client migrates an older store without asking, after which its owner cannot open it.
"""

import re
import sqlite3
from collections.abc import Callable, Collection
from contextlib import closing
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from regkit.errors import RegkitError
from regkit.store.tracking.address import Address

BUSY_SECONDS = 120  # how long to wait for another writer of an SQLite store


def check_file(address: Address) -> None:
    """Check an SQLite store, leaving its bytes and its folder as they were."""
    assert address.file
    # A store in WAL mode: the last writer to close merges the log into the file, and a reader
    # leaves behind any log that it had to create. Nothing here writes in either mode.
    mode = "ro" if Path(f"{address.file}-wal").exists() else "rw"
    uri = f"{address.file.as_uri()}?mode={mode}"
    with closing(sqlite3.connect(uri, uri=True, timeout=BUSY_SECONDS)) as database:
        check_sqlite(address, database)


def check_sqlite(address: Address, database: sqlite3.Connection) -> None:
    tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master")]
    _check(address, tables, database.execute)


def check_server(address: Address, connection: Any) -> None:
    """`connection` is SQLAlchemy's."""
    from sqlalchemy import inspect

    _check(address, inspect(connection).get_table_names(), connection.exec_driver_sql)


@cache
def installed_revisions() -> tuple[set[str], set[str]]:
    """The installed MLflow's current Alembic revision, and its earlier ones.

    They are read from its migration scripts, because importing MLflow takes seconds.
    """
    package = find_spec("mlflow")
    assert package
    assert package.origin
    every, earlier = set[str](), set[str]()
    for script in Path(package.origin).parent.glob("store/db_migrations/versions/*.py"):
        for down, value in re.findall(r"\n(down_)?revision\b(.*)", script.read_text("utf-8")):
            (earlier if down else every).update(re.findall(r"""["'](\w+)["']""", value))
    return every - earlier, earlier


def _check(address: Address, tables: Collection[str], execute: Callable[[str], Any]) -> None:
    found = set()
    if "alembic_version" in tables:
        found = {row[0] for row in execute("SELECT version_num FROM alembic_version")}
    if not found and "experiments" not in tables:
        return  # MLflow has yet to make its tables here
    current, earlier = installed_revisions()
    if found == current:
        return
    if found <= earlier:
        maker = "an MLflow older than"
        remedy = (
            "install the store's MLflow, or back the store up and run `mlflow db upgrade URI`,"
            " after which older versions cannot open it"
        )
    else:
        maker, remedy = "another program, or an MLflow newer than", "upgrade MLflow"
    raise RegkitError(
        f"The store {address} was made by {maker} this {version('mlflow')}, and is"
        f" untouched. Name another store with tracking_uri, or {remedy}."
    )
