"""A fitted polynomial."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from regkit.linalg.basis import Basis
from regkit.linalg.kinds import Kinds
from regkit.linalg.polynomial import terms_of
from regkit.models.base import FittedModel, History
from regkit.support.arrays import Array, as_plain_data

_ARRAYS = ("polynomial", "coefficients", "weights", "centres")


class Forms(NamedTuple):
    """Functions written three ways, each (terms, targets) or (terms, trials, targets)."""

    polynomial: Array  # in the centred basis
    coefficients: Array
    weights: Array


def arrays_of(
    basis: Basis, centres: Array, forms: Forms, first_listed: int = 0
) -> dict[str, Array]:
    """Several trials' `Details.arrays`. Tables list the terms from `first_listed` on."""
    return {
        "coefficients": forms.coefficients[first_listed:].transpose(1, 2, 0),
        "weights": forms.weights[first_listed:].transpose(1, 2, 0),
        "polynomial": forms.polynomial.transpose(1, 2, 0),
        "frame": np.array([basis.anchor, basis.unit, centres]),
    }


@dataclass(frozen=True, eq=False)
class Polynomial(FittedModel):
    """One function for each target, written three ways, each (terms, targets).

    Attributes
    ----------
    polynomial
        In `basis`, which is centred. It predicts, since plain powers can cancel away every digit.
    coefficients
        Of the plain powers, in the data's own units.
    weights
        Of the scaled terms, which the penalty sees.
    centres
        What was subtracted from each feature before the penalty saw it.
    """

    basis: Basis
    polynomial: Array
    coefficients: Array
    weights: Array
    centres: Array
    status: str = "ok"
    dof: float = np.nan
    findings: Mapping[str, Any] = field(default_factory=dict)
    history: History | None = None
    known_statistics: dict[str, Array] = field(default_factory=dict)
    is_linear_in_indicators = True

    def predict(self, x: Array) -> Array:
        return self.basis.evaluate(x, self.polynomial)

    def statistics(self) -> dict[str, Array]:
        return self.known_statistics

    def coefficient_table(self) -> dict[str, Array]:
        errors = {n: v for n, v in self.known_statistics.items() if n == "standard_errors"}
        return {"coefficients": self.coefficients, "weights": self.weights, **errors}

    def to_json(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        arrays |= {"anchor": self.basis.anchor, "unit": self.basis.unit}
        history = self.history and {name: as_plain_data(a) for name, a in self.history.items()}
        return {name: as_plain_data(array) for name, array in arrays.items()} | {"history": history}

    @classmethod
    def load(cls, saved: Mapping[str, Any], kinds: Kinds, degree: int) -> "Polynomial":
        anchor, unit, polynomial, coefficients, weights, centres = (
            np.array(saved[name], dtype=float) for name in ("anchor", "unit", *_ARRAYS)
        )
        history = saved["history"] and {name: np.array(v) for name, v in saved["history"].items()}
        basis = Basis(terms_of(kinds, degree), anchor, unit)
        rest = {"status": saved["status"], "findings": saved["findings"], "history": history}
        return cls(basis, polynomial, coefficients, weights, centres, **rest)
