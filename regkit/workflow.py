"""A tracked sweep from start to end: check, compute, write the folder, draw, send to MLflow."""

import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from regkit.config.imports import class_paths_in, untrusted
from regkit.config.schema import Run
from regkit.errors import RegkitError, counted
from regkit.report.explorer import problems_with_charts
from regkit.report.figures import catalogue
from regkit.report.figures.render import Picture, render
from regkit.report.page import report
from regkit.results.sweep_result import SweepResult
from regkit.search.grid import cases_of
from regkit.search.problem import Problem, prepare_problems
from regkit.stages import Sweep
from regkit.store import journal
from regkit.store.config import (
    DATA_FILE,
    Config,
    DamagedFile,
    Request,
    build_config,
    keeps_its_data,
    read_config,
    recorded_uri,
    restore_request,
    with_run,
)
from regkit.store.folder import Folder
from regkit.store.lock import lock_folder
from regkit.store.reading import read_finished
from regkit.store.tracking import tracker
from regkit.store.tracking.address import DEFAULT_FILE, Address
from regkit.store.tracking.parent_run import ParentRun
from regkit.support.atomic import write_atomically
from regkit.support.progress import activity
from regkit.support.secrets import MASK, redacted

Announce = Callable[[SweepResult], None]  # gets the answer as soon as it is known


class RecordedSweep(NamedTuple):
    """A sweep's result, and where it was written."""

    result: SweepResult
    sweep: Sweep | None  # None if the folder was already finished
    folder: Path
    address: Address | None
    parent_run: ParentRun | None
    warnings: list[str]


@activity("Writing the folder")
def execute(request: Request, announce: Announce = lambda result: None) -> RecordedSweep:
    """Run a sweep, or what is missing of it."""
    run, address = request.run, Address.of(request.run.tracking_uri)
    with activity("Listing the trials"):
        cases = cases_of(request.grids, strict=not request.is_restored)
    problems = prepare_problems(cases, run.n_jobs, request.data)
    catalogue.refuse_unfit(problems)
    if run.cluster:
        from regkit.search.cluster import connect

        with activity("Waiting for the cluster"):
            connect(run.cluster).close()
    if address:
        with activity("Reaching MLflow"):
            tracker.prepare(address, str(run.name))

    with (
        lock_folder(run, build_config(request, problems, address)) as (folder, config),
        _explain_stop(folder, how := _how_to_resume(folder.path, run, config)),
    ):
        if request.data is not None and keeps_its_data(config):
            from regkit.io.kept import write_kept

            with write_atomically(folder.path / DATA_FILE) as stream:
                write_kept(request.data, stream)
        result, sweep, warnings = _complete_folder(folder, config, problems, request, announce)

        def keep_ids(ids: list[str]) -> None:
            nonlocal result
            result = result.with_run_ids(ids)
            folder.write_table("trials.csv", result.table("trials"))

        parent_run, trouble = None, None
        if address:
            try:
                named = config | {"name": run.name}
                with activity("Sending to MLflow"):
                    parent_run, trouble = tracker.send(address, result, named, folder, keep_ids)
            except RegkitError as error:
                trouble = str(error)
    if trouble:
        warnings.append(f"{trouble} The folder is complete. To send the rest{how}")
    return RecordedSweep(result, sweep, folder.path, address, parent_run, warnings)


def resume(folder: Path, changes: dict[str, Any], trust: bool, announce: Announce) -> RecordedSweep:
    """Finish a folder's sweep.

    The folder may be someone else's. Its address would get the user's credentials, or have any
    file written to, so only an address that a new sweep would use is contacted.
    """
    config = read_config(folder)
    request = with_run(restore_request(config, folder, trust), changes)
    recorded = recorded_uri(config, folder)
    if changes.get("tracking_uri") or recorded == "none":
        return execute(request, announce)
    if os.environ.get("MLFLOW_TRACKING_URI") or recorded == Address.of_file(DEFAULT_FILE).uri:
        return execute(with_run(request, {"tracking_uri": None}), announce)
    finished = execute(with_run(request, {"tracking_uri": "none"}), announce)
    how = _how_to_resume(folder, replace(request.run, tracking_uri=recorded), config)
    finished.warnings.append(
        "The folder is complete. Nothing was sent to MLflow, because only the folder names its"
        f" store. If you trust that address, send the sweep{how}"
    )
    return finished


def _complete_folder(
    folder: Folder, config: Config, problems: list[Problem], request: Request, announce: Announce
) -> tuple[SweepResult, Sweep | None, list[str]]:
    """The sweep's result, and warnings of what was damaged or could not be drawn."""
    warnings = []
    try:
        if stored := read_finished(folder, request.trust):
            announce(stored)
            return stored, None, []
    except DamagedFile as damage:
        warnings.append(f"{damage.fault}, so the sweep was computed again.")
    known, torn = journal.read(folder.journal)
    if torn:
        warnings.append(
            f"{folder.journal} had {counted(torn, 'unreadable line')}. That work was done again."
        )
    sweep = Sweep(problems, request.run, known, partial(journal.append, folder.journal))
    result, unstored = folder.write_results(sweep.result)
    announce(result)
    pictures, notes, replays = list[Picture](), list[str](), None
    if request.run.plots:
        result = sweep.with_exhibits(result, catalogue.exhibits_needed(result))
        with activity("Drawing the figures"):
            pictures, notes = render(result, request.run.plot_format)
        replays = sweep.replays(problems_with_charts(result))
    with activity("Writing the report"):
        folder.write_report(result, pictures, report(result, config, pictures, notes, replays))
    if not (result.table("trials").status == "failed").any():
        folder.journal.unlink()
    return result, sweep, [*warnings, *unstored, *notes]


@contextmanager
def _explain_stop(folder: Folder, how: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt(f"Finished work is kept. To go on{how}") from None
    except OSError as error:
        problem = f"Cannot write to {folder.path}: {error.strerror or error}."
        raise RegkitError(f"{problem} Make room, then go on{how}") from None


def _how_to_resume(folder: Path, run: Run, config: Config) -> str:
    """The end of a sentence, with the command. An address that was typed must be typed again."""
    name = [] if run.name == config["name"] else [f"name={run.name}"]
    uri = redacted(run.tracking_uri or "")
    never_tracked = uri == config["tracking_uri"] == "none"
    store = [f"tracking_uri={uri}"] if uri and not never_tracked else []
    trust = ["--trust"] if untrusted([*run.plugins, *class_paths_in(config["grids"])]) else []
    command = shlex.join(["regkit", "resume", str(folder), *name, *store, *trust])
    return f", with the password in place of {MASK}: {command}" if MASK in uri else f": {command}"
