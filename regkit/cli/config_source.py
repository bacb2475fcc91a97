"""The library as a source on Hydra's search path.

Hydra follows the defaults lists and merges the files. This source gives each kind of file a
package of its own, so that the result still tells the data set's settings from the solver's and
the study's. That is what lets a study's `dataset.n` go when it is given other data.
"""

import re
from pathlib import Path
from typing import Any, ClassVar

import yaml
from hydra.core.object_type import ObjectType
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from regkit.cli.library import Library
from regkit.errors import RegkitError

Node = dict[str, Any]

GLOBAL = "_global_"
BASE = "_base"  # the package of a primary config that comes before its groups
FILE_PACKAGES = {"dataset": "_dataset", "solver": "_solver"}
HYDRA = "_hydra"  # what the files say under `hydra:`, apart from Hydra's own defaults
CHOICES = "_choices"  # the data set and solver that the files name, whatever the command line says
NO_FILE = "_no_file"  # the option that stands for a data file, a class path or a plugin's name
REQUIRED = "<???>"  # a plain ??? would lose to any earlier value when Hydra merges
_CHOICE = re.compile(r"(?P<override>override +)?/?(?P<group>dataset|solver)")


class LibrarySource(ConfigSource):
    # Hydra makes and copies its sources itself, so they share these, under compose.py's lock.
    library: ClassVar[Library] = Library()
    loaded: ClassVar[dict[str, Path]] = {}
    has_interpolated_defaults: ClassVar[bool] = False

    @classmethod
    def reset(cls, library: Library) -> None:
        cls.library, cls.loaded, cls.has_interpolated_defaults = library, {}, False

    @staticmethod
    def scheme() -> str:
        return "regkit"

    def available(self) -> bool:
        return True

    def is_group(self, config_path: str) -> bool:
        return bool(self.library.folders_of(config_path))

    def is_config(self, config_path: str) -> bool:
        return config_path.endswith(f"/{NO_FILE}") or bool(self._find(config_path))

    def load_config(self, config_path: str) -> ConfigResult:
        node: Node = {}
        package = None
        if path := self._find(config_path):
            self.loaded[config_path] = path
            node, package = _place(read_yaml(path), _directive(path), config_path, self.library)
            if "${" in str(node.get("defaults")):
                LibrarySource.has_interpolated_defaults = True
        config = OmegaConf.create(node)
        return ConfigResult(self.provider, self.full_path(), config, {"package": package})

    def _find(self, config_path: str) -> Path | None:
        return self.library.find(config_path.removesuffix(".yaml"))

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        is_for_groups = results_filter is ObjectType.GROUP
        return [] if is_for_groups else sorted(self.library.options(config_path))


def read_yaml(path: Path) -> Node:
    try:
        with path.open(encoding="utf-8-sig") as stream:
            node = OmegaConf.to_container(OmegaConf.load(stream))
    except (OSError, ValueError, yaml.YAMLError, OmegaConfBaseException) as error:
        reason = " ".join(str(error).split())[:300]
        raise RegkitError(f"{path} is not readable as YAML in UTF-8: {reason}") from None
    if not isinstance(node, dict):
        raise RegkitError(f"{path} needs lines of the form 'setting: value'.")
    return {str(key): value for key, value in node.items()}


def is_definition(value: Any) -> bool:
    return isinstance(value, dict) and "_target_" in value


def solver_name(path_or_name: Any) -> str:
    """A class goes by its name without its module."""
    return str(path_or_name).rpartition(".")[2]


def _directive(path: Path) -> str | None:
    """The package that a file asks for with `# @package`."""
    found = re.match(r"(?:\s*#.*\n)*?\s*# *@package +(\S+)", path.read_text("utf-8-sig"))
    return found[1] if found and found[1] != "_group_" else None


def _place(
    node: Node, package: str | None, config_path: str, library: Library
) -> tuple[Node, str | None]:
    """A file's content as Hydra is to merge it, and its package."""
    group = config_path.rpartition("/")[0]
    defaults = node.pop("defaults", None) or []
    if not isinstance(defaults, list):
        raise RegkitError(f"In {config_path}: defaults needs a list, with a '-' before each line.")
    node = _mark_required(node)
    is_primary = config_path in (library.primary, "config")

    if group in FILE_PACKAGES:
        package = FILE_PACKAGES[group]
    elif group.startswith("hydra/"):
        package = group.replace("hydra", HYDRA, 1).replace("/", ".")
    elif package is None and (is_primary or not group or group.split("/")[0] == "experiment"):
        package = GLOBAL

    if package == GLOBAL:
        defaults, choices = _take_choices_from_defaults(defaults, is_primary, library)
        choices |= _take_choices_from_settings(node)
        if "hydra" in node:
            node[HYDRA] = node.pop("hydra")
        if is_primary and defaults[:1] in ([], ["_self_"]):
            node = {BASE: node}
        node[CHOICES] = choices
    return {"defaults": defaults, **node}, package


def _mark_required(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _mark_required(own) for key, own in value.items()}
    if isinstance(value, list):
        return [_mark_required(own) for own in value]
    return REQUIRED if value == "???" else value


def _take_choices_from_defaults(
    defaults: list[Any], is_primary: bool, library: Library
) -> tuple[list[Any], Node]:
    """Any spelling of a study's choice becomes an override. What it names need not have a file."""
    others, choices = [], {}
    for entry in defaults:
        key, option = "", None
        if isinstance(entry, dict) and len(entry) == 1:
            ((key, option),) = entry.items()
        elif isinstance(entry, str) and entry.startswith("/") and "@" not in entry:
            key, _, option = entry.rpartition("/")
        found = _CHOICE.fullmatch(str(key))
        if found and (found["override"] or not is_primary):
            choices[found["group"]] = _mark_required(option)
        else:
            others.append(entry)
    overrides = [
        {f"override /{group}": option_for(group, choice, library)}
        for group, choice in choices.items()
    ]
    return others + overrides, choices


def _take_choices_from_settings(node: Node) -> Node:
    """`solver: gd` chooses, and `solver: {max_depth: 3}` configures. Hydra would keep only one."""
    choices = {}
    for group in FILE_PACKAGES:
        if not isinstance(node.get(group, {}), dict) and (choice := node.pop(group)) is not None:
            choices[group] = choice
    if name := node.get("dataset", {}).pop("name", None):
        choices["dataset"] = name
    if is_definition(node.get("solver")):
        choices["solver"] = solver_name(node["solver"]["_target_"])
    return choices


def option_for(group: str, choice: Any, library: Library) -> str:
    """The option that Hydra is to load for a value of `dataset` or `solver`."""
    return str(choice) if str(choice) in library.options(group) else NO_FILE
