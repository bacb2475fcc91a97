"""A sweep on the terminal: its answer, where its results are, and its exit code."""

import json
import re
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from regkit.config.schema import SETTINGS, is_own_parameter, named_values
from regkit.config.solver_choice import Target
from regkit.config.values import Interval, as_plain_data
from regkit.store.config import Request, dump_yaml
from regkit.support.progress import printing
from regkit.support.secrets import MASK, redacted

if TYPE_CHECKING:
    from regkit.results.sweep_result import SweepResult
    from regkit.workflow import RecordedSweep


def execute(request: Request) -> int:
    from regkit import workflow

    return _conclude(workflow.execute(request, _announce), request.run.tracking_uri)


def resume(folder: Path, changes: dict[str, Any], trust: bool) -> int:
    from regkit import workflow

    return _conclude(
        workflow.resume(folder, changes, trust, _announce), changes.get("tracking_uri")
    )


def _say(*lines: str) -> None:
    with printing(), suppress(BrokenPipeError):  # the records matter more than a reader who left
        print(*lines, sep="\n", flush=True)


def _announce(result: "SweepResult") -> None:
    from regkit.report import answer

    _say(*answer.lines(result))


def _conclude(finished: "RecordedSweep", typed_uri: str | None) -> int:
    """Say where the results are, and give the exit code."""
    _say("", f"Folder  {finished.folder}", f"Report  {finished.folder / 'report.html'}")
    if (address := finished.address) and (parent := finished.parent_run):
        store = [f"tracking_uri={redacted(address.uri)}"] if typed_uri else []
        ui = shlex.join(["regkit", "ui", *store])
        if MASK in ui:
            ui += f"  # with the password in place of {MASK}"
        _say(f"MLflow  {ui if address.is_database else parent.link(str(address))}")
    for warning in finished.warnings:
        with printing():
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
            if name.partition(".")[0] == "dataset":
                node["dataset"][name.partition(".")[2] or "name"] = _show(name, own)
            else:
                node[name] = _show(name, own)
        targets = [solver for solver in values["solver"] if isinstance(solver, Target)]
        node |= {target.name: dict(target.definition) for target in targets}
        documents.append(dump_yaml(node))
    with printing():
        print("---\n".join(documents), end="", flush=True)
    return 0


def _show(name: str, values: Sequence[Any]) -> Any:
    # For a solver's own parameter a list is one value, so its sweep is written as it is typed.
    if is_own_parameter(name) and len(values) > 1:
        return redacted(",".join(map(_as_typed, values)))
    if any(isinstance(value, Interval) for value in values):
        return ",".join(map(_as_typed, values))
    shown = [
        redacted(str(value)) if isinstance(value, str | Target) else as_plain_data(value)
        for value in values
    ]
    return shown if len(shown) > 1 else shown[0]


def _as_typed(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_as_typed, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_as_typed(own)}" for key, own in value.items()) + "}"
    is_word = isinstance(value, str) and re.fullmatch(r"[a-zA-Z_]\w*", value, re.ASCII)
    return str(value) if is_word or isinstance(value, Interval) else json.dumps(value)
