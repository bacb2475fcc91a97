"""A study's YAML file: its data set, its sweep, and the settings that Hydra composes."""

from dataclasses import dataclass, field
from pathlib import Path

from regkit.cli.compose import Node, read_yaml
from regkit.cli.library import Library
from regkit.cli.overrides import Values, values_in_yaml, values_of
from regkit.config.schema import lookup
from regkit.errors import RegkitError, suggestion


@dataclass(frozen=True)
class Study:
    name: str | None = None
    path: Path | None = None
    node: Node = field(default_factory=dict)
    datasets: list[str] = field(default_factory=list)  # its own: names or paths
    sweeps: Values = field(default_factory=dict)

    @classmethod
    def named(cls, name: str | None, library: Library) -> "Study":
        if name is None or name == "none":
            return cls()
        if name not in library.studies:
            raise RegkitError(f"There is no study '{name}'. {suggestion(name, library.studies)}")
        node = read_yaml(path := library.studies[name])
        dataset, sweeps = _take_dataset(node), _take_sweeps(node, path)
        datasets = sweeps.pop("dataset", [dataset] if dataset else [])
        return cls(name, path, node, list(map(str, datasets)), sweeps)

    def node_for(self, dataset: str, library: Library) -> Node:
        """What a study says of a named data set does not hold for other data."""
        if dataset in self.datasets or not any(own in library.datasets for own in self.datasets):
            return self.node
        return {k: v for k, v in self.node.items() if k not in ("dataset", "target", "features")}


def _take_dataset(node: Node) -> object:
    """From the defaults list, or a plain name or path."""
    choice = node.pop("dataset") if isinstance(node.get("dataset"), str) else None
    for entry in list(node.get("defaults") or []):
        if isinstance(entry, dict) and (key := next(iter(entry), "")).endswith("dataset"):
            choice = choice or entry[key]
            node["defaults"].remove(entry)
    if isinstance(details := node.get("dataset"), dict):
        name, path = details.pop("name", None), details.pop("path", None)
        choice = path or name or choice
    return choice


def _take_sweeps(node: Node, path: Path) -> Values:
    params = node.pop("hydra", None) or {}
    for key in ("sweeper", "params"):
        params = (params.get(key) or {}) if isinstance(params, dict) else None
    if not isinstance(params, dict):
        raise RegkitError(f"{path}: hydra.sweeper.params needs lines such as 'degree: 1,2,3'.")
    sweeps = {}
    for key, value in params.items():
        name = lookup(str(key).lstrip("+")).name
        sweeps[name] = (values_of if isinstance(value, str) else values_in_yaml)(name, value)
    return sweeps
