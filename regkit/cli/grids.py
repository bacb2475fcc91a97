"""From layers to grids: conf/, the data set, the solver, the study, then the command line."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from regkit.cli.compose import DEFAULT_OPTIONS, Composer, Composition, Options
from regkit.cli.config_source import NO_FILE, option_for, solver_name
from regkit.cli.interpolation import Resolver
from regkit.cli.layers import Layer, read_dataset_layer
from regkit.cli.library import Library
from regkit.cli.overrides import Values, expand_globs
from regkit.cli.solver_files import (
    adds_settings,
    define_solvers,
    name_own_parameters,
    read_solver_layer,
    refuse_unknown_solver,
)
from regkit.config.imports import load_plugin
from regkit.config.schema import validate
from regkit.errors import RegkitError, suggestion
from regkit.io.generators import GENERATORS
from regkit.models.registry import registered_families

_OF_GENERATORS = ("dataset.n", "dataset.noise", "dataset.dimensions", "dataset.informative")


class GridBuilder:
    """Makes the grids of one command. Their values are resolved, but not checked yet."""

    def __init__(self, library: Library, typed: Values) -> None:
        self.library, self.typed = library, Layer(typed)
        self.composer, self.resolver = Composer(library), Resolver()
        self.plugins: dict[str, str] = {}  # the name that `load_plugin` gave for each
        self._defined: set[str] = set()  # solvers with a _target_
        self._chosen_somewhere: set[str] = set()  # even if the command line then replaced them

    def build(self, groups: dict[str, list[str | None]]) -> Iterator[Values]:
        """`groups` has the options typed for `experiment` and for groups of the user's own."""
        # With the first data set and solver that were typed, one composition is often enough.
        first = {
            group: option_for(group, self.typed.values[group][0], self.library)
            for group in ("dataset", "solver")
            if group in self.typed.values
        }
        if "dataset.path" in self.typed.values:
            first.setdefault("dataset", NO_FILE)
        for combination in product(*groups.values()):
            options = dict(zip(groups, combination, strict=True)) | first
            composition = self.composer.compose(options)
            for alternative in composition.study.grids or composition.base.grids or [Layer()]:
                layers = [composition.base, composition.study, alternative, self.typed]
                self._load_plugins(layers)
                for dataset in self._chosen("dataset", layers, composition):
                    yield from self._grids_on(dataset, options, alternative)
        for name in self._defined - self._chosen_somewhere:
            raise RegkitError(f"{name} has a _target_, but nothing runs it. Add solver={name}.")

    def _grids_on(self, dataset: str, options: Options, alternative: Layer) -> Iterator[Values]:
        if dataset in self.library.options("dataset"):
            options = self._choose(options, "dataset", dataset)
        layers = self._layers(self.composer.compose(options), dataset, alternative)
        self._load_plugins(layers)
        solvers = self._chosen("solver", layers, self.composer.compose(options))

        merged: list[Values] = []
        for solver in solvers:
            values = self._values(dataset, solver, solvers, options, alternative)
            # Solvers whose files add nothing share a grid, as sweeps' folders have it.
            if merged and repr(merged[-1] | {"solver": []}) == repr(values | {"solver": []}):
                merged[-1]["solver"] += values["solver"]
            else:
                merged.append(values)
        for values in merged:
            for grid in self.resolver.resolve_grid(values):
                yield self._with_data_file(grid, layers)

    def _values(
        self, dataset: str, solver: str, solvers: list[str], options: Options, alternative: Layer
    ) -> Values:
        """Everything that holds for one solver's trials on one data set."""
        has_settings = adds_settings(solver, self.library)
        if has_settings or self.composer.compose(options).has_interpolated_defaults:
            options = self._choose(options, "solver", solver)
        composition = self.composer.compose(options)
        base, data, *later = self._layers(composition, dataset, alternative)
        own = Layer({"solver": [solver]})
        if has_settings:
            own = read_solver_layer(
                solver, composition.nodes["solver"], composition.files["solver"]
            )
        layers = [base, data, own, *later]
        self._load_plugins(layers)
        if data.grids or own.grids:
            raise RegkitError(f"grids belongs in a study, not in {(data.files or own.files)[0]}.")

        running = own.values["solver"]
        values: Values = {}
        for layer in layers:
            if layer is self.typed:
                values = self._make_way_for_typed(values, [base, data, *later[:-1]], solvers)
            owners = running if layer is own or len(solvers) == 1 else solvers
            values |= name_own_parameters(layer.values, owners)
        values.pop("plugins", None)

        study = composition.choices.get("experiment")
        if not study and any(values.get("experiment", [])):
            raise RegkitError("A file chooses a study in its defaults list: '- experiment: NAME'.")
        values |= {"experiment": [study], "dataset": [dataset], "solver": running}
        definitions = {name: node for each in layers for name, node in each.definitions.items()}
        if solver in running and solver not in definitions:
            refuse_unknown_solver(solver, self.library)
        self._defined.update(definitions)
        self._chosen_somewhere.update(map(str, running))
        return values | {"solver": define_solvers(values, definitions)}

    def _layers(self, composition: Composition, dataset: str, alternative: Layer) -> list[Layer]:
        """All but the solver's, from the weakest to the strongest."""
        if dataset in self.library.options("dataset"):
            data = read_dataset_layer(composition.nodes["dataset"], composition.files["dataset"])
        elif generator := GENERATORS.get(dataset):
            data = Layer({"dataset.generator": [dataset], "target": [generator.target]})
        else:
            data = Layer()
        study = composition.study
        named = self._named("dataset", [composition.base, study, alternative], is_needed=False)
        if dataset not in named:
            known = self._known("dataset")
            # A user's own truth takes the study's rows and noise, on which its lesson rests.
            is_curve = data.values.get("dataset.generator") == ["curve"]
            kept = ("dataset.n", "dataset.noise") if is_curve else ()
            study = _for_other_data(study, any(name in known for name in named), kept)
        return [composition.base, data, study, alternative, self.typed]

    def _choose(self, options: Options, group: str, choice: str) -> Options:
        """The same options if they already lead to this choice, which saves a composition."""
        option = option_for(group, choice, self.library)
        is_chosen = self.composer.compose(options).choices.get(group) == option
        return options if is_chosen else {**options, group: option}

    def _chosen(self, group: str, layers: Sequence[Layer], composition: Composition) -> list[str]:
        """The data sets or solvers to run."""
        default = composition.choices.get(group)
        if default in (None, NO_FILE):
            default = DEFAULT_OPTIONS[group]
        return self._named(group, layers) or [str(default)]

    def _named(self, group: str, layers: Sequence[Layer], is_needed: bool = True) -> list[str]:
        """Those of the strongest layer that names any. A lone `dataset.path` names a data set."""
        names = [group, "dataset.path"] if group == "dataset" else [group]
        name = next((name for name in names if name in _strongest(layers, *names).values), None)
        if name is None:
            return []
        try:
            choices = self.resolver.resolve(name, _stack(layers))
            choices = [str(choice) for choice in choices if choice is not None]
            return expand_globs(group, choices, self._known(group))
        except RegkitError:
            if is_needed:
                raise
            return []  # the command line has replaced what cannot be resolved

    def _known(self, group: str) -> list[str]:
        registered = GENERATORS if group == "dataset" else registered_families()
        return list({**self.library.options(group), **registered})

    def _make_way_for_typed(
        self, values: Values, layers: Sequence[Layer], solvers: Sequence[str]
    ) -> Values:
        """Without what served only a choice of the files' that the command line has replaced."""
        replaced = set(map(solver_name, self._named("solver", layers, is_needed=False)))
        self._chosen_somewhere |= replaced
        replaced -= set(map(solver_name, solvers))
        kept = {n: own for n, own in values.items() if n.partition(".")[0] not in replaced}
        if "degree" in self.typed.values:
            kept.pop("max_terms", None)
        return kept

    def _load_plugins(self, layers: Sequence[Layer]) -> None:
        """Each layer adds its own, unless the command line has `~plugins`."""
        if self.typed.values.get("plugins") in ([()], [[]]):
            return
        for layer in (layer for layer in layers if "plugins" in layer.values):
            for value in self.resolver.resolve("plugins", _stack(layers) | layer.values):
                for text in validate("plugins", value or []):
                    name = str(self._locate(text, layer)) if text.endswith(".py") else text
                    if name not in self.plugins:
                        self.plugins[name] = load_plugin(name)

    def _with_data_file(self, grid: Values, layers: Sequence[Layer]) -> Values:
        """With the whole path of the data set's file, if it has one."""
        (dataset,) = grid["dataset"]
        known = self._known("dataset")
        origin = _strongest(layers, "dataset", "dataset.path")
        texts = [str(text) for text in grid.get("dataset.path", []) if text is not None]
        if dataset in known:
            if not texts:
                return grid
            origin = _strongest(layers, "dataset.path")
        elif not (texts and {"dataset", "dataset.path"} <= origin.values.keys()):
            texts = [dataset]  # its name is its path
        paths = [self._locate(text, origin) for text in texts]
        for text, path in zip(texts, paths, strict=True):
            if not path.exists() and re.fullmatch(r"\w+", text):
                raise RegkitError(
                    f"There is no data set or file '{text}'. {suggestion(text, known)}"
                )

        for name in (name for name in _OF_GENERATORS if grid.get(name, [None]) != [None]):
            is_varied = any(name in layer.sweeps for layer in layers)
            whose = f"The study {grid['experiment'][0]} varies {name}, which" if is_varied else name
            raise RegkitError(f"{whose} applies to generated data such as sine, not to {texts[0]}.")
        return grid | {"dataset.path": [str(path.absolute()) for path in paths]}

    def _locate(self, text: str, layer: Layer) -> Path:
        """A path in a YAML file may be relative to that file or to its --config-dir."""
        path = Path(text).expanduser()
        folders = [folder for file in layer.files for folder in file.absolute().parents[:2]]
        folders += self.library.folders if layer.files else []
        places = [path, *(folder / path for folder in folders)]
        return next((place for place in places if place.exists()), path)


def _stack(layers: Sequence[Layer]) -> Values:
    return {name: own for layer in layers for name, own in layer.values.items()}


def _strongest(layers: Sequence[Layer], *names: str) -> Layer:
    """The last that has any of these settings."""
    return next((layer for layer in reversed(layers) if layer.values.keys() & names), Layer())


def _for_other_data(study: Layer, had_named_data: bool, kept: Sequence[str]) -> Layer:
    """What a study says of a named data set does not hold for other data."""

    def holds(name: str) -> bool:
        is_of_data = name in ("target", "features") or name.startswith("dataset.")
        return name in kept or (not (is_of_data and had_named_data) and name != "dataset.path")

    return replace(study, settings={n: own for n, own in study.settings.items() if holds(n)})
