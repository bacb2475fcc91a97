"""A trial: one model family, with one value for each parameter that the family reads."""

from collections.abc import Hashable, Mapping
from functools import lru_cache
from itertools import compress
from typing import Any, NoReturn

from regkit.support.lazy import lazy


class Trial:
    """Frozen. Each parameter is an attribute, as in `trial.lam`.

    A solver's own parameter `huber.delta` is `trial.delta`. `parameters` has them all, under
    the names that users type.
    """

    family: str
    parameters: Mapping[str, Any]

    def __init__(self, family: str, parameters: Mapping[str, Any]) -> None:
        vars(self).update(parameters, family=family, parameters=parameters)

    def __getattr__(self, name: str) -> Any:
        for typed, value in self.parameters.items():
            if typed.partition(".")[2] == name:
                return value
        raise AttributeError(f"This trial's solver has no setting '{name}'.")

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("A trial is frozen. Use trial.replace(...).")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Trial) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key[2])

    def __repr__(self) -> str:
        return f"Trial({self.family!r}, {self.parameters!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Trial, (self.family, self.parameters)

    def replace(self, **changes: Any) -> "Trial":
        return Trial(self.family, {**self.parameters, **changes})

    def key_without(self, names: frozenset[str]) -> Hashable:
        """Equal for trials that differ only in these parameters."""
        family, all_names, values = self._key
        return family, *compress(values, _are_outside(all_names, names))

    @lazy
    def _key(self) -> tuple[str, tuple[str, ...], tuple[Hashable, ...]]:
        names, values = tuple(self.parameters), tuple(self.parameters.values())
        # Only a solver's own parameters can be lists, arrays or objects, or tell 1 from 1.0.
        if "." in "".join(names):
            values = tuple(repr(v) if "." in name else v for name, v in self.parameters.items())
        return self.family, names, values


@lru_cache
def _are_outside(names: tuple[str, ...], excluded: frozenset[str]) -> list[bool]:
    return [name not in excluded for name in names]
