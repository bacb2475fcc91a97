"""A fitted spline model, and its form as plain data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from regkit.splines.basis import Basis, block_rows, term_values
from regkit.splines.effects import Component, Effect
from regkit.support.arrays import Array


@dataclass(frozen=True, eq=False)
class TargetFit:
    """One target's function, Σ weight·term, in the target's own units."""

    terms: Array  # (terms, MAX_FACTORS) indices of marginals; the first is the intercept
    weights: Array  # (terms,)
    dof: float
    squared_error: float
    components: tuple[Component, ...] | None  # strongest first; None unless it was described

    def to_json(self) -> dict[str, Any]:
        components = self.components
        return {
            "terms": self.terms.tolist(),
            "weights": self.weights.tolist(),
            "dof": self.dof,
            "squared_error": self.squared_error,
            "components": None if components is None else [part.to_json() for part in components],
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "TargetFit":
        parts = data["components"]
        components = None if parts is None else tuple(map(Component.from_json, parts))
        terms, weights = np.array(data["terms"]), np.array(data["weights"])
        return cls(terms, weights, data["dof"], data["squared_error"], components)


@dataclass(frozen=True, eq=False)
class SplineFit:
    """What `fit_splines` returns: a function for each target, on one basis."""

    basis: Basis
    targets: tuple[TargetFit, ...]

    @property
    def dof(self) -> Array:
        """(targets,) effective degrees of freedom: the trace of the hat matrix."""
        return np.array([target.dof for target in self.targets])

    @property
    def squared_errors(self) -> Array:
        """(targets,) weighted sums of squared residuals on the fitted rows."""
        return np.array([target.squared_error for target in self.targets])

    def predict(self, x: Array) -> Array:
        """(rows, targets), for x with the columns that were fitted and no gaps."""
        predictions = np.empty((len(x), len(self.targets)))
        terms = np.vstack([target.terms for target in self.targets])
        most_terms = max(len(target.terms) for target in self.targets)
        size = block_rows(most_terms + len(self.basis.orders))
        for start in range(0, len(x), size):
            block = slice(start, start + size)
            marginals = self.basis.evaluate(np.asarray(x[block], dtype=float), terms)
            for index, target in enumerate(self.targets):
                predictions[block, index] = target.weights @ term_values(marginals, target.terms)
        return predictions

    def effects(self, target: int = 0) -> list[Effect]:
        """Each feature that varies and each interaction, strongest first.

        Within the training range, they add up to the prediction less its mean.
        """
        components = self.targets[target].components
        if components is None:
            raise ValueError("this fit has no effects; call fit_splines with describe=True")
        return [component.on_grid(self.basis) for component in components]

    def to_json(self) -> dict[str, Any]:
        """Plain data, from which `from_json` makes a fit with the very same predictions."""
        targets = [target.to_json() for target in self.targets]
        return {"basis": self.basis.to_json(), "targets": targets}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "SplineFit":
        return cls(Basis.from_json(data["basis"]), tuple(map(TargetFit.from_json, data["targets"])))
