"""A tracked sweep from start to end: check, compute, write the folder, draw, send to MLflow."""

import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from regkit.errors import RegkitError
from regkit.report.figures import catalogue
from regkit.report.figures.render import render
from regkit.report.page import report
from regkit.search.grid import cases_of
from regkit.search.outcome import Outcome, solve
from regkit.search.problem import pose
from regkit.store import journal
from regkit.store.config import Request, build_config
from regkit.store.folder import Folder, Stored
from regkit.store.lock import lock_folder
from regkit.store.tracking import tracker
from regkit.store.tracking.address import Address
from regkit.store.tracking.parent_run import ParentRun


class Finished(NamedTuple):
    outcome: Outcome
    folder: Path
    address: Address | None
    sent: ParentRun | None
    trouble: str | None  # why MLflow does not have the sweep


def execute(
    request: Request, announce: Callable[[Outcome], None] = lambda outcome: None
) -> Finished:
    """Run a sweep, or what is missing of it. `announce` gets the answer as soon as it is known."""
    run, address = request.run, Address.of(request.run.tracking_uri)
    problems = pose(cases_of(request.grids), run.n_jobs)
    catalogue.refuse_unfit(problems)
    if run.cluster:
        from regkit.search.cluster import connect

        connect(run.cluster).close()
    if address:
        tracker.prepare(address, str(run.name))

    with (
        lock_folder(run, build_config(request, problems, address)) as (folder, config),
        _resumable(folder),
    ):
        outcome: Outcome
        if folder.finished:
            announce(outcome := Stored(folder.path))
        else:
            known, keep = journal.entries(folder.journal), partial(journal.append, folder.journal)
            outcome = solve(problems, run, known, keep)
            folder.write_results(outcome)
            announce(outcome)
            pictures = render(catalogue.orders(outcome)) if run.plots else []
            folder.write_figures(outcome, pictures)
            folder.write("report.html", report(outcome, config, pictures))
            if not (outcome.table("trials").status == "failed").any():
                folder.journal.unlink()
        try:
            named = config | {"name": run.name}
            sent = tracker.send(address, outcome, named, folder) if address else None
        except RegkitError as error:
            trouble = f"{error} The folder is complete. To send the rest: {_resume(folder)}"
            return Finished(outcome, folder.path, address, None, trouble)
    return Finished(outcome, folder.path, address, sent, None)


@contextmanager
def _resumable(folder: Folder) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt(f"Finished work is kept. To go on: {_resume(folder)}") from None
    except OSError as error:
        problem = f"Cannot write to {folder.path}: {error.strerror or error}."
        raise RegkitError(f"{problem} Make room, then: {_resume(folder)}") from None


def _resume(folder: Folder) -> str:
    return shlex.join(["regkit", "resume", str(folder.path)])
