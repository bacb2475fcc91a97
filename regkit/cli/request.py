"""From arguments to a request: conf/, then the data set, then the study, then the command line."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import product
from pathlib import Path
from typing import Any

from regkit.cli import compose
from regkit.cli.compose import Node
from regkit.cli.library import Library
from regkit.cli.overrides import Typed, values_of
from regkit.errors import RegkitError, suggestion
from regkit.records.config import Request
from regkit.settings.schema import SETTINGS, Columns, Run, checked, lookup, section_of
from regkit.support.secrets import redacted

Values = dict[str, list[Any]]
DEFAULT_DATASET = "sine"
_OF_GENERATORS = ("dataset.n", "dataset.noise", "dataset.dimensions", "dataset.informative")
_OF_ONE_GRID = ("experiment", "description", "figures")


def request_of(typed: Typed, config_dir: Path | None, arguments: Sequence[str]) -> Request:
    library = Library.of(config_dir)
    given = {n: [SETTINGS[n].default] if t is None else values_of(n, t) for n, t in typed.items()}
    datasets = given.pop("dataset", None) or given.get("dataset.path") or [None]
    grids = [
        grid
        for study in _named(given.pop("experiment", [None]), library.studies)
        for dataset in _named(datasets, library.datasets)
        for grid in _interpolated(_layered(library, study, dataset, given))
    ]
    command = shlex.join(["regkit", *map(redacted, arguments)])
    return Request(grids, _run_of(grids), command)


def _named(choices: list[Any], known: dict[str, Path]) -> Iterator[Any]:
    for choice in dict.fromkeys(choices):
        pattern = re.fullmatch(r"glob\((.*)\)", choice or "")
        yield from (n for n in known if fnmatchcase(n, pattern[1])) if pattern else [choice]


def _layered(library: Library, study: str | None, dataset: str | None, given: Values) -> Values:
    study = None if study == "none" else study
    if study and study not in library.studies:
        raise RegkitError(f"There is no study '{study}'. {suggestion(study, library.studies)}")
    node = compose.read_yaml(library.studies[study]) if study else {}
    own_dataset, sweeps = _take_dataset(node), _take_sweeps(node)
    if dataset is None and "dataset" in sweeps:
        raise RegkitError(f"The study {study} sweeps dataset. Give that on the command line.")
    sweeps.pop("dataset", None)
    chosen = dataset or own_dataset or DEFAULT_DATASET
    if own_dataset in library.datasets and chosen != own_dataset:
        # What the study says of its own data does not hold for other data.
        for key in ("dataset", "target", "features"):
            node.pop(key, None)
    elif dataset and isinstance(node.get("dataset"), dict):
        node["dataset"].pop("path", None)
    named = chosen in library.datasets
    values = _flattened(
        compose.composed(library, node if study else None, chosen if named else None)
    )
    if "degree" in given:
        values.pop("max_terms", None)
    values |= sweeps | given | {"experiment": [study], "dataset": [chosen]}

    origin = library.datasets[chosen] if named else None if dataset else library.studies[str(study)]
    if path := values.get("dataset.path", [None])[0] if named else chosen:
        values["dataset.path"] = [str(_located(str(path), origin, library))]
        for name in (name for name in _OF_GENERATORS if values.get(name, [None]) != [None]):
            whose = f"The study {study} varies {name}, which" if name in sweeps else name
            raise RegkitError(f"{whose} applies to generated data such as sine, not to {chosen}.")
    return values


def _take_dataset(study: Node) -> str | None:
    """The study's data set: from its defaults list, or a plain name or path."""
    choice = study.pop("dataset") if isinstance(study.get("dataset"), str) else None
    for entry in list(study.get("defaults") or []):
        if isinstance(entry, dict) and (key := next(iter(entry), "")).endswith("dataset"):
            choice = choice or entry[key]
            study["defaults"].remove(entry)
    if isinstance(study.get("dataset"), dict):
        choice = study["dataset"].pop("name", None) or choice or study["dataset"].get("path")
    return choice if choice is None else str(choice)


def _take_sweeps(study: Node) -> Values:
    params = study.pop("hydra", None) or {}
    for key in ("sweeper", "params"):
        params = params.get(key) or {} if isinstance(params, dict) else None
    if not isinstance(params, dict):
        raise RegkitError("A study's hydra.sweeper.params needs lines such as 'degree: 1,2,3'.")
    named = {lookup(str(key).lstrip("+")).name: value for key, value in params.items()}
    return {
        n: values_of(n, v) if isinstance(v, str) else _from_yaml(n, v) for n, v in named.items()
    }


def _flattened(node: Node) -> Values:
    """A data set's file can name its columns, but the study's choice comes first."""
    flat = {}
    for key, value in (node.pop("dataset", None) or {}).items():
        of_columns = key in SETTINGS and SETTINGS[key].section is Columns
        flat[key if of_columns else f"dataset.{key}"] = value
    named = {lookup(key).name: value for key, value in (flat | node).items()}
    return {name: _from_yaml(name, value) for name, value in named.items()}


def _from_yaml(name: str, value: Any) -> list[Any]:
    form = SETTINGS[name].kind.form
    if (
        isinstance(value, str)
        and form == "plain"
        and re.search(r"[(,]", value)
        and "${" not in value
    ):
        return values_of(name, value)
    return value if isinstance(value, list) and value and form != "names" else [value]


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


def _interpolated(values: Values) -> Iterator[Values]:
    """Checked. A sweep that other settings refer to becomes one grid for each of its values."""

    def refers(name: str, value: Any) -> bool:
        open_to_it = SETTINGS[name].kind.form == "plain" or SETTINGS[name].section is Run
        return open_to_it and isinstance(value, str) and "${" in value

    texts = {name: own[0] for name, own in values.items() if refers(name, own[0])}
    for name, own in values.items():
        if len(own) > 1 and any(refers(name, value) for value in own):
            raise RegkitError(f"{name} mixes an interpolation with a sweep. Use one or the other.")
    used = {name for text in texts.values() for name in re.findall(r"\$\{([\w.]+)\}", text)}
    followed = [name for name in values if name in used and name not in texts]
    for combination in product(*(values[name] for name in followed)):
        fixed = dict(zip(followed, combination, strict=True))
        context: Node = (
            {name: SETTINGS[name].default for name in used & SETTINGS.keys()} | texts | fixed
        )
        if inner := {n.partition(".")[2]: context.pop(n) for n in list(context) if "." in n}:
            context["dataset"] = inner
        fixed |= {name: compose.resolved(text, context) for name, text in texts.items()}
        grid = values | {name: [value] for name, value in fixed.items()}
        for name in texts:  # the environment holds only text
            if isinstance(fixed[name], str) and SETTINGS[name].kind.form == "plain":
                grid[name] = values_of(name, fixed[name])
        yield {
            name: list(dict.fromkeys(checked(name, v) for v in own)) for name, own in grid.items()
        }


def _run_of(grids: list[Values]) -> Run:
    values: dict[str, Any] = {}
    for name in (name for name, entry in SETTINGS.items() if entry.section is Run):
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
