"""A sweep on the terminal: its answer, where its results are, and its exit code."""

import shlex
import sys
from contextlib import suppress
from typing import Any

from regkit.config.schema import SETTINGS, named_values
from regkit.config.values import plain
from regkit.store.config import Request, dump_yaml
from regkit.support.secrets import redacted


def execute(request: Request) -> int:
    from regkit import workflow
    from regkit.report import answer

    def say(*lines: str) -> None:
        with suppress(BrokenPipeError):  # the records matter more than a reader that has left
            print(*lines, sep="\n", flush=True)

    finished = workflow.execute(request, lambda outcome: say(*answer.lines(outcome)))
    say("", f"Folder  {finished.folder}", f"Report  {finished.folder / 'report.html'}")
    if (address := finished.address) and finished.sent:
        ui = "regkit ui"
        if request.run.tracking_uri:
            ui += " " + shlex.quote(f"tracking_uri={redacted(address.uri)}")
        say(f"MLflow  {ui if address.is_database else finished.sent.link(str(address))}")
    if finished.trouble:
        print(f"warning: {finished.trouble}", file=sys.stderr)
    trials = finished.outcome.table("trials")
    hopeless = (trials.status == "diverged").groupby(trials.problem).all().any()
    return int(hopeless or (trials.status == "failed").any())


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
            shown = [redacted(v) if isinstance(v, str) else plain(v) for v in own]
            group, _, key = ("dataset.name" if name == "dataset" else name).rpartition(".")
            (node[group] if group else node)[key] = shown if len(shown) > 1 else shown[0]
        documents.append(dump_yaml(node))
    print("---\n".join(documents), end="")
    return 0
