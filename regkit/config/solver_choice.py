"""What `solver` can be: a name, a class path, a `_target_` definition or an instance."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from regkit.config.values import Kind
from regkit.errors import RegkitError, suggestion


@dataclass(frozen=True)
class Target:
    """A regressor as a file in `solver/` defines it: Hydra's `_target_`, and its arguments."""

    name: str
    definition: Mapping[str, Any]

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return self.name

    def as_plain_data(self) -> dict[str, Any]:
        return {"name": self.name, "definition": dict(self.definition)}


def unknown_solver(name: str, known: Iterable[str]) -> RegkitError:
    if name == "spline":
        return RegkitError("spline is a basis, and not a solver. Set basis=spline.")
    hint = suggestion(name, known)
    return RegkitError(f"solver={name} is unknown. {hint} A class needs its path: sklearn.svm.SVR.")


def _solver(value: Any) -> Any:
    if isinstance(value, Mapping):
        return Target(**value)
    if isinstance(value, str | Target) or hasattr(value, "fit"):
        return value
    raise ValueError


SOLVER = Kind("a solver's name, a class path or a regressor", _solver, "text")
