"""From arguments to a request: conf/, then the data set, then the study, then the command line."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from regkit.cli import compose
from regkit.cli.compose import Node
from regkit.cli.interpolation import interpolated
from regkit.cli.library import Library
from regkit.cli.overrides import Typed, Values, values_in_yaml, values_of
from regkit.cli.study import Study
from regkit.config.imports import load_plugin
from regkit.config.schema import SECTION_OF, SETTINGS, Columns, Run, lookup, section_of, validate
from regkit.errors import RegkitError, suggestion
from regkit.store.config import Request
from regkit.support.secrets import redacted

DEFAULT_DATASET = "sine"
_OF_GENERATORS = ("dataset.n", "dataset.noise", "dataset.dimensions", "dataset.informative")
_OF_ONE_GRID = ("experiment", "description", "figures")


def request_of(typed: Typed, config_dir: Path | None, arguments: Sequence[str]) -> Request:
    library = Library.of(config_dir)
    given = {n: [lookup(n).default] if t is None else values_of(n, t) for n, t in typed.items()}
    datasets = given.pop("dataset", None) or given.pop("dataset.path", None)
    names = _globbed(given.pop("experiment", [None]), library.studies)
    grids = [
        {name: list(dict.fromkeys(validate(name, v) for v in own)) for name, own in grid.items()}
        for study in (Study.named(name, library) for name in names)
        for dataset in _globbed(datasets or study.datasets or [None], library.datasets)
        for grid in interpolated(_layered(library, study, dataset or DEFAULT_DATASET, given))
    ]
    run = _run_of(grids)
    run = replace(run, plugins=tuple(map(load_plugin, run.plugins)))
    return Request(grids, run, shlex.join(["regkit", *map(redacted, arguments)]))


def _globbed(choices: list[Any], known: dict[str, Path]) -> Iterator[Any]:
    for choice in dict.fromkeys(choices):
        pattern = re.fullmatch(r"glob\((.*)\)", choice or "")
        matches = [name for name in known if pattern and fnmatchcase(name, pattern[1])]
        yield from matches or [choice]


def _layered(library: Library, study: Study, dataset: str, given: Values) -> Values:
    described = library.datasets.get(dataset)
    values = _flattened(compose.composed(study.node_for(dataset, library), described))
    if "degree" in given:
        values.pop("max_terms", None)
    values |= study.sweeps | given | {"experiment": [study.name], "dataset": [dataset]}

    if path := (values.get("dataset.path", [None])[0] if described else dataset):
        origin = described or (study.path if dataset in study.datasets else None)
        values["dataset.path"] = [str(_located(str(path), origin, library))]
        for name in (name for name in _OF_GENERATORS if values.get(name, [None]) != [None]):
            whose = f"The study {study.name} varies {name}, which" if name in study.sweeps else name
            raise RegkitError(f"{whose} applies to generated data such as sine, not to {dataset}.")
    return values


def _flattened(node: Node) -> Values:
    """A data set's file can name its columns, but the study's choice comes first."""
    flat = {}
    for key, value in (node.pop("dataset", None) or {}).items():
        of_columns = key in SETTINGS and SECTION_OF[key] is Columns
        flat[key if of_columns else f"dataset.{key}"] = value
    named = {lookup(key).name: value for key, value in (flat | node).items()}
    return {name: values_in_yaml(name, value) for name, value in named.items()}


def _located(text: str, origin: Path | None, library: Library) -> Path:
    """A path in a YAML file may be relative to that file or to its --config-dir."""
    path = Path(text).expanduser()
    places = [path, *([origin.parent / path, origin.parent.parent / path] if origin else [])]
    found = next((place for place in places if place.exists()), path)
    if not found.exists() and re.fullmatch(r"\w+", text):
        raise RegkitError(
            f"There is no data set or file '{text}'. {suggestion(text, library.datasets)}"
        )
    return found.absolute()


def _run_of(grids: list[Values]) -> Run:
    values: dict[str, Any] = {}
    for name in (name for name, entry in SETTINGS.items() if SECTION_OF[entry.name] is Run):
        found = list(dict.fromkeys(value for grid in grids for value in grid.get(name, [])))
        if len(found) > 1 and name not in _OF_ONE_GRID:
            raise RegkitError(
                f"{name} applies to the whole run, so it cannot be swept. Give one value."
            )
        values |= {name: found[0]} if found else {}
    run = section_of(Run, values)
    names = (
        grid["experiment"][0] or Path(grid["dataset"][0].removesuffix(".gz")).stem for grid in grids
    )
    return replace(run, name=(run.name or "+".join(dict.fromkeys(names)))[:250])
