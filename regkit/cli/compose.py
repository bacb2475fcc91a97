"""Hydra composes the files, once for each combination of options, however many trials follow."""

import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import hydra
from hydra.conf import HydraConf
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from hydra.version import VersionBase
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from regkit.cli.config_source import BASE, CHOICES, FILE_PACKAGES, HYDRA, LibrarySource, Node
from regkit.cli.layers import Layer, read_layer
from regkit.cli.library import SHIPPED, Library
from regkit.cli.overrides import check_hydra_setting
from regkit.errors import RegkitError, suggestion

Options = Mapping[str, str | None]  # by group; None leaves the group out
DEFAULT_OPTIONS = {"dataset": "sine", "solver": "auto", "experiment": None}
_ROOT = "_regkit"
_one_composition_at_a_time = threading.RLock()


@dataclass(frozen=True)
class Composition:
    """What Hydra made of one option for each group. Interpolations are not resolved yet."""

    choices: dict[str, Any]  # the option that each group ended up with
    base: Layer  # conf/config.yaml
    study: Layer  # with any further groups of the user's
    nodes: dict[str, Node]  # of `dataset` and `solver`
    files: dict[str, list[Path]]  # the same
    has_interpolated_defaults: bool  # then any option can bring in further files


class Composer:
    def __init__(self, library: Library) -> None:
        self.library = library
        self._made: dict[frozenset[tuple[str, str | None]], Composition] = {}
        self._added_groups: dict[str, str | None] | None = None

    def compose(self, options: Options) -> Composition:
        if (key := frozenset(options.items())) not in self._made:
            with own_hydra(), self._explain_errors():
                self._made[key] = self._compose(options)
        return self._made[key]

    def _compose(self, options: Options) -> Composition:
        if self._added_groups is None:
            self._added_groups = self._groups_missing_from_primary()
        self._store_root(self._added_groups)
        overrides = [_override(group, option) for group, option in options.items()]
        config = hydra.compose(_ROOT, overrides, return_hydra_config=True)
        choices = dict(config.hydra.runtime.choices)
        for group, option in choices.items():
            if group.startswith("hydra/") and option not in (None, "default"):
                check_hydra_setting(group, option)
        own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
        node: Any = OmegaConf.to_container(own)
        return _split_into_layers(node, choices, self.library)

    def _groups_missing_from_primary(self) -> dict[str, str | None]:
        """A primary config of the user's need not list every group that the command line has."""
        if self.library.find(self.library.primary) == SHIPPED / "config.yaml":
            return {}
        loader = GlobalHydra.instance().config_loader()
        added: dict[str, str | None] = {}
        while True:
            self._store_root(added)
            try:  # a multirun lets a group be ??? for now
                config = loader.load_configuration(_ROOT, [], RunMode.MULTIRUN)
            except HydraException as error:
                unlisted = re.search(r"Could not override '(dataset|solver)'", str(error))
                if not unlisted or unlisted[1] in added:
                    raise
                added[unlisted[1]] = DEFAULT_OPTIONS[unlisted[1]]
            else:
                listed = config.hydra.runtime.choices
                return added | {g: o for g, o in DEFAULT_OPTIONS.items() if g not in listed}

    def _store_root(self, groups: Options) -> None:
        """Only the config that Hydra starts from may extend the search path."""
        LibrarySource.reset(self.library)
        # A file can override only the groups that come before it.
        before = [{group: groups[group]} for group in FILE_PACKAGES if group in groups]
        after = [{"experiment": None}] if "experiment" in groups else []
        defaults = ["_self_", *before, self.library.primary, *after]
        root = {"defaults": defaults, "hydra": {"searchpath": ["regkit://"]}}
        ConfigStore.instance().store(_ROOT, root)

    @contextmanager
    def _explain_errors(self) -> Iterator[None]:
        try:
            yield
        except RegkitError:
            raise
        except MissingConfigException as error:
            group, _, option = str(error.missing_cfg_file).rpartition("/")
            if group.startswith("hydra/"):
                check_hydra_setting(group, option)
            known = self.library.options(group)
            hint = suggestion(option, known) if known else "Name its folder with --config-dir."
            found = str(error).splitlines()[0].rstrip(".").replace(f"In '{_ROOT}': ", "")
            raise RegkitError(f"{found}. {hint}") from None
        except RecursionError:
            names = ", ".join(name for name in LibrarySource.loaded if name != "config")
            raise RegkitError(f"A defaults list includes its own file. Look in {names}.") from None
        except (HydraException, OmegaConfBaseException, ValueError) as error:
            reason = " ".join(str(error if str(error) else error.__cause__).split())[:300]
            raise RegkitError(f"Hydra cannot compose the settings: {reason}") from None


@contextmanager
def own_hydra() -> Iterator[None]:
    """Hydra's state is global. The caller may be a Hydra program too, or have other threads."""
    with _one_composition_at_a_time:
        Plugins.instance().register(LibrarySource)  # used only by a search path that names it
        store, state, base = ConfigStore.instance(), GlobalHydra.instance(), VersionBase.instance()
        repo, running, version = store.repo, state.hydra, base.version_base
        store.repo = {k: v for k, v in repo.items() if k.startswith(("hydra", "_dummy"))}
        # An installed launcher's schema would be matched against conf/hydra/launcher/.
        basic = {"basic.yaml": repo["hydra"]["launcher"]["basic.yaml"]}
        store.repo["hydra"] = repo["hydra"] | {"launcher": basic}
        state.clear()
        try:
            # Hydra's logging, help and launcher are never used, and are slow to load.
            unloaded = [dict.fromkeys(group) for group in HydraConf().defaults]
            store.store("config", HydraConf(defaults=unloaded), group="hydra", provider="hydra")
            # Hydra needs a main folder. This one has no YAML, so it hides none of the user's.
            hydra.initialize_config_dir(str(Path(__file__).parent), "regkit", version_base="1.3")
            yield
        finally:
            store.repo, state.hydra, base.version_base = repo, running, version


def _override(group: str, option: str | None) -> str:
    if option is None:
        return f"~{group}"
    return f"{group}={QuotedString(option, Quote.single).with_quotes()}"


def _split_into_layers(node: Node, choices: dict[str, Any], library: Library) -> Composition:
    files: dict[str, list[Path]] = {group: [] for group in (*FILE_PACKAGES, "study")}
    for name, path in LibrarySource.loaded.items():
        group = name.partition("/")[0]
        if path != SHIPPED / "config.yaml":
            files[group if group in FILE_PACKAGES else "study"].append(path)
    nodes = {group: node.pop(package, {}) for group, package in FILE_PACKAGES.items()}
    base, named = node.pop(BASE, {}), node.pop(CHOICES, {})
    for own in (base, node):
        own["hydra"] = own.pop(HYDRA, None)
    primary = library.find(library.primary)
    return Composition(
        choices,
        read_layer(base, [primary] if primary else []),
        read_layer(node, files["study"], named),
        nodes,
        files,
        LibrarySource.has_interpolated_defaults,
    )
