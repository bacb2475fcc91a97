"""Settings that refer to others or to the environment, as in batch_size=${dataset.n}.

OmegaConf resolves them. Hydra would do so for every trial; here it is once for each value of a
sweep that is referred to.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from regkit.cli.config_source import REQUIRED
from regkit.cli.overrides import Values, values_of
from regkit.config.schema import SECTION_OF, SETTINGS, Run, lookup
from regkit.config.solver_choice import Target
from regkit.config.values import Interval
from regkit.errors import RegkitError
from regkit.models.trials import refuse_too_many_trials
from regkit.support.secrets import redacted

# The key in ${seed}, ${.n} or ${oc.select:seed,0}.
_KEY = re.compile(r"\$\{\s*(?:oc\.select:\s*)?(\.*)([\w.]+)\s*[,}]")


@dataclass(frozen=True)
class Reference:
    """A value with an interpolation in it. A bare string is always taken as it stands."""

    value: Any


def mark_references(name: str, values: list[Any], is_typed: bool = False) -> list[Any]:
    """Paths and column names that are typed on the command line stay as typed."""
    is_open = lookup(name).kind.form in ("plain", "any") or SECTION_OF.get(name) is Run
    if is_typed and not is_open:
        return values
    return [Reference(value) if "${" in repr(value) else value for value in values]


class Resolver:
    """Serves one request, in which `${now:...}` is the same everywhere."""

    def __init__(self) -> None:
        self._known: dict[str, Any] = {}

    def resolve_grid(self, values: Values) -> Iterator[Values]:
        """A sweep that other settings refer to becomes one grid for each of its values."""
        used = {
            other
            for name, own in values.items()
            for value in own
            for other in _referred_to(name, value, values).values()
        }
        followed = [n for n in {**SETTINGS, **values} if n in used and len(values.get(n, ())) > 1]
        refuse_too_many_trials(prod(len(values[name]) for name in followed))
        for combination in product(*(values[name] for name in followed)):
            grid = values | {n: [value] for n, value in zip(followed, combination, strict=True)}
            yield {name: self.resolve(name, grid) for name in grid}

    def resolve(self, name: str, values: Values, chain: tuple[str, ...] = ()) -> list[Any]:
        """One setting's values. `chain` has the settings that are waiting for them."""
        if name in chain:
            raise RegkitError(f"{' refers to '.join([*chain, name])}. Give one of them a value.")
        resolved = []
        for value in values.get(name, [lookup(name).default]):
            if isinstance(value, str | list | dict | Target | Reference):
                _refuse_required(name, value)
            is_reference = isinstance(value, Reference)
            resolved += self._follow(name, value, values, chain) if is_reference else [value]
        return resolved

    def _follow(
        self, name: str, reference: Reference, values: Values, chain: tuple[str, ...]
    ) -> list[Any]:
        context = {"hydra.runtime.cwd": _escape(str(Path.cwd())), "hydra.job.name": "regkit"}
        for group in ("experiment", "dataset", "solver"):
            if isinstance(option := values.get(group, [None])[0], str | Target):
                context[f"hydra.runtime.choices.{group}"] = _escape(option)
        if "${hydra" not in repr(reference):
            context = {}
        for key, other in _referred_to(name, reference, values).items():
            own = self.resolve(other, values, (*chain, name))
            if len(own) > 1 or isinstance(own[0], Interval):
                raise RegkitError(f"{name} refers to {other}, which has no single value here.")
            context[key] = _escape(own[0])

        value = reference.value
        if isinstance(value, Target):
            return [Target(value.name, self._evaluate(name, value.definition, context))]
        value = self._evaluate(name, value, context)
        form = lookup(name).kind.form
        if isinstance(value, str) and form == "plain":  # the environment holds only text
            return values_of(name, value)
        if isinstance(value, str) and form == "any":
            with suppress(RegkitError):
                return values_of(name, value)
        return [value]

    def _evaluate(self, name: str, value: Any, context: dict[str, Any]) -> Any:
        if (key := repr((name, value, context))) in self._known:
            return self._known[key]
        # Hydra's own resolver would answer for the program that called regkit, if any.
        with_hydra = _map_text(value, lambda text: text.replace("${hydra:", "${hydra."))
        place = "dataset.name" if name == "dataset" else name
        try:
            config = OmegaConf.create()
            for path, own in (context | {place: with_hydra}).items():
                OmegaConf.update(config, path, own, merge=False)
            found = OmegaConf.select(config, place, throw_on_missing=True)
            if OmegaConf.is_config(found):
                found = OmegaConf.to_container(found, resolve=True, throw_on_missing=True)
        except OmegaConfBaseException as error:
            reason = str(error).splitlines()[0]
            raise RegkitError(redacted(f"Cannot resolve {name}={value}: {reason}")) from None
        self._known[key] = found
        return found


def _referred_to(name: str, value: Any, values: Values) -> dict[str, str]:
    """The setting behind each key that an interpolation has. OmegaConf refuses the other keys."""
    if not isinstance(value, Reference):
        return {}
    found = {}
    for dots, key in _KEY.findall(repr(value.value)):
        if dots == "." and "." in name:
            key = f"{name.partition('.')[0]}.{key}"
        elif dots == "." and isinstance(value.value, Target):
            continue  # another argument of the same _target_
        # A data set's file can name the target, so Hydra's users know it as dataset.target.
        spellings = ["dataset"] if key == "dataset.name" else [key, key.removeprefix("dataset.")]
        if other := next((n for n in spellings if n in values or n in SETTINGS), None):
            found[key] = other
    return found


def _refuse_required(name: str, value: Any) -> None:
    if isinstance(value, Reference):
        value = value.value
    if isinstance(value, Target):
        for parameter, own in value.definition.items():
            _refuse_required(f"{value.name}.{parameter}", own)
    elif REQUIRED in repr(value):
        raise RegkitError(f"{name} is ??? in a YAML file, so it needs a value. Add {name}=VALUE.")


def _escape(value: Any) -> Any:
    """So that a column called ${x} is not resolved when a setting refers to it."""
    value = str(value) if isinstance(value, Target) else value
    return _map_text(value, lambda text: re.sub(r"(\\*)\$\{", r"\1\1\\${", text))


def _map_text(value: Any, change: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _map_text(own, change) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return [_map_text(own, change) for own in value]
    return change(value) if isinstance(value, str) else value
