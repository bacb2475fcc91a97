"""config.yaml: all that it takes to run a sweep again."""

import os
import platform
import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any
from uuid import uuid4

import yaml

from regkit.config.imports import class_paths_in, load_plugin, refuse_untrusted
from regkit.config.parameters import PARAMETERS
from regkit.config.schema import (
    OF_ONE_STUDY,
    PROBLEM_SETTINGS,
    Run,
    is_own_parameter,
    lookup,
    validate,
)
from regkit.config.values import as_plain_data
from regkit.data.table import Table
from regkit.errors import RegkitError, listing
from regkit.search.grid import Grid
from regkit.search.problem import Problem
from regkit.store.tracking.address import Address, sqlite_file
from regkit.support.secrets import redacted
from regkit.support.version import __version__

FORMAT = 2
DATA_FILE = "data.parquet"  # rows that came from memory; the one relative `dataset.path`
PACKAGES = ("numpy", "scipy", "pandas", "numba", "joblib", "hydra-core", "mlflow")
Config = dict[str, Any]
_KEYS = "format id created command name tracking_uri plots grids data versions git folder"
_SWEEP_ID = re.compile("[0-9a-f]{32}")  # it becomes a folder's name, and part of a search


class DamagedFile(RegkitError):
    """A file of a sweep's folder that `regkit resume` can make again."""

    def __init__(self, path: Path, folder: Path) -> None:
        self.fault = f"{path} is {'damaged' if path.exists() else 'missing'}"
        super().__init__(f"{self.fault}. Rebuild it with: regkit resume {shlex.quote(str(folder))}")


@dataclass(frozen=True)
class Request:
    grids: Sequence[Grid]
    run: Run
    command: str
    is_restored: bool = False  # from a folder
    trust: bool = False  # in any code that its folder names
    data: Table | None = None  # from memory, in place of a file


def build_config(request: Request, problems: Sequence[Problem], address: Address | None) -> Config:
    run = request.run
    return {
        "format": FORMAT,
        "id": uuid4().hex,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "command": request.command,
        "name": run.name,
        "tracking_uri": redacted(address.uri) if address else "none",
        "plots": run.plots,
        "plot_format": run.plot_format,
        "plugins": list(run.plugins),
        "grids": [_describe_grid(grid) for grid in request.grids],
        "data": [{"name": p.dataset.name, "sha256": p.dataset.digest} for p in problems],
        "versions": versions(),
        "git": _git(),
    }


def versions() -> dict[str, str]:
    own = {"regkit": __version__, "python": platform.python_version()}
    return own | {package: version(package) for package in PACKAGES}


def restore_request(config: Config, folder: Path, trust: bool) -> Request:
    """The sweep that a folder describes, untracked: anyone may have written its address."""
    plugins = config.get("plugins", [])
    plugins = [str(_locate(p, config, folder)) if p.endswith(".py") else p for p in plugins]
    if not trust:
        refuse_untrusted([*plugins, *class_paths_in(config["grids"])], str(folder / "config.yaml"))
    for plugin in plugins:
        load_plugin(plugin)
    grids = []
    for saved in config["grids"]:
        values = {name: [value] for name, value in saved["settings"].items()} | saved["swept"]
        values["dataset.path"] = [
            path and str(folder / path if path == DATA_FILE else _locate(path, config, folder))
            for path in values["dataset.path"]
        ]
        grids.append({name: [validate(name, v) for v in own] for name, own in values.items()})
    run = Run(
        name=config["name"],
        output_dir=str(folder),
        tracking_uri="none",
        plots=config["plots"],
        plot_format=validate("plot_format", config.get("plot_format", "png")),
        plugins=tuple(plugins),
    )
    return Request(grids, run, config["command"], is_restored=True, trust=trust)


def recorded_uri(config: Config, folder: Path) -> str:
    """The store that a folder names. It is for showing and comparing, never for connecting."""
    uri = str(config["tracking_uri"])
    file = sqlite_file(uri)
    return Address.of_file(_locate(file, config, folder)).uri if file else uri


def _locate(path: str | Path, config: Config, folder: Path) -> Path:
    """What lay beside a folder that has been moved has probably moved with it."""
    moved = Path(os.path.normpath(folder.resolve() / os.path.relpath(path, config["folder"])))
    return moved if moved.exists() else Path(path)


def differing_settings(old: Config, new: Config) -> list[str]:
    """Those that change a result. Where a file lies and what it is called do not."""
    if len(old["grids"]) != len(new["grids"]):
        return ["experiment or dataset"]
    given = (
        name for grid in (*old["grids"], *new["grids"]) for part in grid.values() for name in part
    )
    every = [*PROBLEM_SETTINGS, *PARAMETERS, *dict.fromkeys(filter(is_own_parameter, given))]
    names = [name for name in every if name not in ("dataset", "dataset.path")]

    def values(grid: Config, name: str) -> Any:
        return grid["swept"].get(name, [grid["settings"].get(name, lookup(name).default)])

    pairs = list(zip(old["grids"], new["grids"], strict=True))
    return [name for name in names if any(values(a, name) != values(b, name) for a, b in pairs)]


def data_that_changed(config: Config, problems: Mapping[int, Problem]) -> str | None:
    """A sentence, if any of these problems, by number, has other data than it had."""
    datasets = {number: problem.dataset for number, problem in problems.items()}
    changed = {d.name for n, d in datasets.items() if config["data"][n]["sha256"] != d.digest}
    if not changed:
        return None
    is_same_version = config["versions"].get("regkit") == __version__
    subject = "The data" if is_same_version else "The data, or how regkit reads it,"
    return f"{subject} has changed since the sweep: {listing(sorted(changed))}."


def keeps_its_data(config: Config) -> bool:
    return any(grid["settings"].get("dataset.path") == DATA_FILE for grid in config["grids"])


def dump_yaml(config: Config) -> str:
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return str(yaml.dump(config, Dumper=dumper, sort_keys=False, allow_unicode=True))


def read_config(folder: Path) -> Config:
    path, text, config = folder / "config.yaml", b"", None
    with suppress(OSError, ValueError, yaml.YAMLError):
        config = yaml.safe_load(text := path.read_bytes())
    if isinstance(config, dict) and {"format", "grids"} <= config.keys():
        refuse_newer(config["format"], FORMAT, path)
        has_all = set(_KEYS.split()) <= config.keys() and text.endswith(b"\n")
        if has_all and _SWEEP_ID.fullmatch(str(config["id"])):
            return config
    elif not any((folder / name).exists() for name in ("trials.csv", "model.json", ".journal")):
        raise RegkitError(
            f"{folder} is not a sweep's folder: it has no config.yaml of regkit's. Those are"
            " outputs/NAME/TIME."
        )
    raise RegkitError(
        f"{path} is {'damaged' if path.exists() else 'missing'}. Copy it back from the sweep's"
        " parent run in MLflow, or run the sweep again into a new folder; report.html has its"
        " command."
    )


def refuse_newer(found: Any, known: int, path: Path) -> None:
    if found not in range(1, known + 1):
        raise RegkitError(
            f"{path} has format {found}, and this regkit reads up to {known}. Upgrade regkit."
        )


def _describe_grid(grid: Grid) -> Config:
    names = [*OF_ONE_STUDY, *PROBLEM_SETTINGS, *PARAMETERS]
    names += filter(is_own_parameter, grid)
    values = {n: [as_plain_data(v) for v in grid.get(n, [lookup(n).default])] for n in names}
    return {
        "settings": {name: own[0] for name, own in values.items() if len(own) == 1},
        "swept": {name: own for name, own in values.items() if len(own) > 1},
    }


def _git() -> Config | None:
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        found = subprocess.run(command, capture_output=True, text=True, timeout=5, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    commit, _, dirty = found.stdout.strip().partition("-")
    return {"commit": commit, "modified": bool(dirty)}


def with_run(request: Request, changes: dict[str, Any]) -> Request:
    return replace(request, run=replace(request.run, **changes))
