"""From composed YAML to settings by their one name. Every key is used, or refused."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from regkit.cli.config_source import Node, is_definition, solver_name
from regkit.cli.interpolation import mark_references
from regkit.cli.overrides import (
    HYDRA_NAMES,
    Values,
    check_hydra_setting,
    values_in_yaml,
    values_of,
)
from regkit.config.schema import ALIASES, SECTION_OF, SETTINGS, Run, lookup
from regkit.errors import RegkitError


@dataclass(frozen=True)
class Layer:
    """What one source says: the primary config, a data set, a solver, a study or the arguments."""

    settings: Values = field(default_factory=dict)
    sweeps: Values = field(default_factory=dict)  # hydra.sweeper.params
    grids: Sequence["Layer"] = ()  # alternatives, each laid over the rest
    definitions: dict[str, Node] = field(default_factory=dict)  # each with a _target_, by solver
    files: Sequence[Path] = ()  # relative paths may start from their folders

    @property
    def values(self) -> Values:
        return self.settings | self.sweeps


def read_layer(node: Node, files: Sequence[Path], choices: Node | None = None) -> Layer:
    """`choices` has the data set and the solver that the files name."""
    node = dict(node)
    with _name_files_in_errors(files):
        from_hydra, params = _read_hydra(node.pop("hydra", None))
        grids = node.pop("grids", None) or []
        if not isinstance(grids, list) or not all(isinstance(grid, dict) for grid in grids):
            raise RegkitError("grids needs a list of mappings, such as '- degree: 1,2,3'.")
        definitions = _take_definitions(node)
        named = {key: value for key, value in (choices or {}).items() if value is not None}
        settings = {
            name: mark_references(name, values_in_yaml(name, value))
            for name, value in (_flatten(from_hydra | node) | named).items()
        }
        alternatives = [_read_grid(grid, files) for grid in grids]
        return Layer(settings, _read_sweeps(params), alternatives, definitions, files)


def read_dataset_layer(node: Node, files: Sequence[Path]) -> Layer:
    """In a data set's file, `n` is `dataset.n`, and `target` is `target`."""

    def full_name(key: str) -> str:
        is_general = key in SETTINGS and (SECTION_OF[key] is not Run or key == "plugins")
        return key if is_general or key == "hydra" or "." in key else f"dataset.{key}"

    return read_layer({full_name(str(key)): value for key, value in node.items()}, files)


def _flatten(node: Node) -> Node:
    """`dataset: {n: 5}` is `dataset.n`, and `boosting: {max_depth: 3}` is `boosting.max_depth`."""
    flat: Node = {}
    for key, value in node.items():
        is_setting = ALIASES.get(key, key) in SETTINGS and key not in ("dataset", "solver")
        if isinstance(value, dict) and not is_setting:
            flat |= {lookup(f"{key}.{inner}").name: own for inner, own in value.items()}
        else:
            flat[lookup(str(key)).name] = value
    return flat


def _take_definitions(node: Node) -> dict[str, Node]:
    """`svr: {_target_: ...}` defines a solver as a file in solver/ would."""
    if is_definition(node.get("solver")):
        name = solver_name(node["solver"]["_target_"])
        node[name], node["solver"] = node["solver"], name
    names = [key for key in node if is_definition(node[key]) and "." not in key]
    return {name: node.pop(name) for name in names if name not in SETTINGS}


def _read_grid(grid: Node, files: Sequence[Path]) -> Layer:
    grid = {str(key): value for key, value in grid.items()}
    definitions = _take_definitions(grid)
    return Layer(sweeps=_read_sweeps(grid), definitions=definitions, files=files)


def _read_sweeps(params: Node) -> Values:
    """Text is read as on the command line."""
    sweeps = {}
    for name, value in _flatten({str(k).lstrip("+"): v for k, v in params.items()}).items():
        if name == "experiment":
            raise RegkitError("A file cannot sweep experiment. Type experiment=a,b instead.")
        is_text = isinstance(value, str) and "???" not in value
        sweeps[name] = mark_references(
            name, values_of(name, value) if is_text else values_in_yaml(name, value)
        )
    return sweeps


def _read_hydra(node: Any) -> tuple[Node, Node]:
    """The settings that keys under `hydra:` stand for, and hydra.sweeper.params."""
    keys = dict(_leaves("hydra", node)) if node is not None else {}
    params = keys.pop("hydra.sweeper.params", None) or {}
    if not isinstance(params, dict) or keys.pop("hydra.sweeper", None):
        raise RegkitError("hydra.sweeper.params needs lines such as 'degree: 1,2,3'.")
    settings: Node = {}
    for key, value in keys.items():
        if key not in HYDRA_NAMES:
            check_hydra_setting(key, value)
        elif settings.setdefault(HYDRA_NAMES[key], value) != value:
            raise RegkitError("hydra.run.dir and hydra.sweep.dir differ. Keep one of them.")
    return settings, params


def _leaves(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and key != "hydra.sweeper.params":
        for inner, own in value.items():
            yield from _leaves(f"{key}.{inner}", own)
    else:
        yield key, value


@contextmanager
def _name_files_in_errors(files: Sequence[Path]) -> Iterator[None]:
    try:
        yield
    except RegkitError as error:
        raise RegkitError(f"In {' or '.join(map(str, files))}: {error}") from None
