"""A sweep on the terminal: its answer, where its results are, and its exit code."""

import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from regkit.config.schema import SETTINGS, named_values
from regkit.config.values import as_plain_data
from regkit.store.config import Request, dump_yaml
from regkit.support.secrets import MASK, redacted

if TYPE_CHECKING:
    from regkit.results.sweep_result import SweepResult
    from regkit.workflow import Finished


def execute(request: Request) -> int:
    from regkit import workflow

    return _conclude(workflow.execute(request, _announce), request.run.tracking_uri)


def resume(folder: Path, changes: dict[str, Any], trust: bool) -> int:
    from regkit import workflow

    return _conclude(
        workflow.resume(folder, changes, trust, _announce), changes.get("tracking_uri")
    )


def _say(*lines: str) -> None:
    with suppress(BrokenPipeError):  # the records matter more than a reader that has left
        print(*lines, sep="\n", flush=True)


def _announce(result: "SweepResult") -> None:
    from regkit.report import answer

    _say(*answer.lines(result))


def _conclude(finished: "Finished", typed_uri: str | None) -> int:
    """Say where the results are, and give the exit code."""
    _say("", f"Folder  {finished.folder}", f"Report  {finished.folder / 'report.html'}")
    if (address := finished.address) and (parent := finished.parent_run):
        store = [f"tracking_uri={redacted(address.uri)}"] if typed_uri else []
        ui = shlex.join(["regkit", "ui", *store])
        if MASK in ui:
            ui += f"  # with the password in place of {MASK}"
        _say(f"MLflow  {ui if address.is_database else parent.link(str(address))}")
    for warning in finished.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    trials = finished.result.table("trials")
    hopeless = (trials.status == "diverged").groupby(trials.problem).all().any()
    selected = {
        summary.number for summary in finished.result.summaries if summary.selected is not None
    }
    return int(
        hopeless
        or bool(selected - set(finished.result.models))
        or (trials.status == "failed").any()
    )


def print_settings(request: Request) -> int:
    """As a study's YAML, in which a list of values is a sweep."""
    documents = []
    for grid in request.grids:
        values = {name: [entry.default] for name, entry in SETTINGS.items()} | dict(grid)
        values |= {
            n: [v] for n, v in named_values(request.run).items() if n not in grid or n == "name"
        }
        node: dict[str, Any] = {"dataset": {}}
        for name, own in values.items():
            shown = [redacted(v) if isinstance(v, str) else as_plain_data(v) for v in own]
            group, _, key = ("dataset.name" if name == "dataset" else name).rpartition(".")
            (node.setdefault(group, {}) if group else node)[key] = (
                shown if len(shown) > 1 else shown[0]
            )
        documents.append(dump_yaml(node))
    print("---\n".join(documents), end="")
    return 0
