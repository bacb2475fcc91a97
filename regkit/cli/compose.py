"""Hydra composes conf/, a data set and a study: once for each pair, however many trials follow."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from hydra.version import VersionBase
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from regkit.config.paths import HOME
from regkit.errors import RegkitError
from regkit.models.registry import registered_families

Node = dict[str, Any]
_one_composition_at_a_time = threading.RLock()


def read_yaml(path: Path) -> Node:
    try:
        with path.open(encoding="utf-8-sig") as stream:
            node = OmegaConf.to_container(OmegaConf.load(stream))
    except (OSError, ValueError, yaml.YAMLError, OmegaConfBaseException) as error:
        raise RegkitError(f"{path} is not readable as YAML in UTF-8: {_one_line(error)}") from None
    if not isinstance(node, dict):
        raise RegkitError(f"{path} needs lines of the form 'setting: value'.")
    return {str(key): value for key, value in node.items()}


def composed(study: Node, dataset: Path | None) -> Node:
    """Unresolved. `dataset` is a data set's YAML file, which a user's own data does not have."""
    with _own_store() as store:
        for name in registered_families():
            store.store(name, {"solver": name}, "solver", "_global_")
        overrides = ["dataset=chosen", "experiment=chosen"]
        try:
            store.store("chosen", read_yaml(dataset) if dataset else {}, "dataset")
            store.store("chosen", study, "experiment", "_global_")
            with hydra.initialize_config_dir(str(HOME / "conf"), version_base="1.3"):
                node = OmegaConf.to_container(hydra.compose("config", overrides))
        except (HydraException, OmegaConfBaseException) as error:
            raise RegkitError(f"Hydra cannot compose the settings: {_one_line(error)}") from None
    assert isinstance(node, dict)
    return {str(key): value for key, value in node.items()}


def resolved(text: str, context: Node) -> Any:
    """The value of an interpolation such as ${degree} or ${oc.env:HOME}."""
    try:
        return OmegaConf.create({**context, "_value": text})["_value"]
    except OmegaConfBaseException as error:
        raise RegkitError(f"Cannot resolve {text}: {str(error).splitlines()[0]}") from None


@contextmanager
def _own_store() -> Iterator[ConfigStore]:
    """Hydra's state is global. The caller may be a Hydra program too, or have other threads."""
    with _one_composition_at_a_time:
        store, state, base = ConfigStore.instance(), GlobalHydra.instance(), VersionBase.instance()
        repo, running, version = store.repo, state.hydra, base.version_base
        store.repo = {k: v for k, v in repo.items() if k.startswith(("hydra", "_dummy"))}
        state.clear()
        try:
            yield store
        finally:
            store.repo, GlobalHydra.instance().hydra, base.version_base = repo, running, version


def _one_line(error: Exception) -> str:
    return " ".join(str(error).partition("Config search path")[0].split())[:300]
