"""One sweep's dealings with MLflow: a check before the work, and the sending after it."""

import json
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from regkit.errors import RegkitError
from regkit.results.sweep_result import SweepResult
from regkit.store.config import Config
from regkit.store.folder import Folder
from regkit.store.tracking import client, direct, embedded, revision
from regkit.store.tracking.address import Address
from regkit.store.tracking.parent_run import ParentRun
from regkit.store.tracking.runs import sweep_record


def prepare(address: Address, experiment: str) -> None:
    """Refuse a store that cannot take the sweep. A new one is built while the sweep computes."""
    with _plain_errors(address):
        if address.file and not embedded.exists(address.file):
            if address.file.is_dir():
                raise IsADirectoryError("it is a folder")
            address.file.parent.mkdir(parents=True, exist_ok=True)
            threading.Thread(target=_create_early, args=[address], daemon=True).start()
            return
        if address.file:
            revision.check_file(address)
        if not (address.file and direct.can_write(address.file, experiment)):
            client.check(address, experiment)


def send(
    address: Address,
    result: SweepResult,
    config: Config,
    folder: Folder,
    keep_ids: Callable[[list[str]], None],
) -> tuple[ParentRun, str | None]:
    """The sweep's parent run, and why the store lacks some files, if it does."""
    sweep = sweep_record(result, config, folder, keep_ids)
    parent, trouble = None, None
    with _plain_errors(address):
        if address.file:
            embedded.create(address.file)
            if direct.can_write(address.file, sweep.experiment):
                embedded.follow_move(address.file)
                parent = direct.write(address, sweep)
    if not parent:
        parent, trouble = client.write(address, sweep)
    folder.write("mlflow.json", json.dumps(parent._asdict()))
    return parent, trouble


def _create_early(address: Address) -> None:
    assert address.file
    with suppress(Exception):  # `send` tries again, and reports
        embedded.create(address.file)


@contextmanager
def _plain_errors(address: Address) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise RegkitError(
            f"Cannot use the MLflow store {address}: {error}. Mend it, or set tracking_uri."
        ) from None
