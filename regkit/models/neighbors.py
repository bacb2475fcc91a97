"""Families that average the targets of nearby rows: k nearest neighbours and kernel regression."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regkit.config import limits
from regkit.config.parameters import built_in
from regkit.config.trial import Trial
from regkit.errors import RegkitError
from regkit.linalg.basis import Basis
from regkit.linalg.design import Design
from regkit.linalg.factor import reduce
from regkit.linalg.kinds import Kinds, average_over_levels
from regkit.linalg.rows import Observations, Rows
from regkit.linalg.scaling import ScalingRule, scale
from regkit.models.base import Details, Fits, FittedModel, ModelFamily, Shape
from regkit.models.folds import Fold
from regkit.solvers.kernel import KernelSmoother
from regkit.solvers.knn import NearestNeighbors
from regkit.support.arrays import Array, as_plain_data, weighted_squares
from regkit.support.lazy import lazy

Smoother = Callable[[Array], tuple[Array, Array]]


def _smoother(rows: Rows, trials: Sequence[Trial]) -> Smoother:
    """From unscaled features to predictions, and the share in each of a nearest row of weight 1."""
    factor = reduce(rows, Basis.around(rows, degree=1, centred=True))
    design = Design(scale(rows, factor, ScalingRule(trials[0].scaling)), degree=1, seed=0)
    fitted = rows.take()
    method = NearestNeighbors if trials[0].family == "knn" else KernelSmoother
    smooth = method(fitted._replace(x=design.terms(fitted.x)[:, 1:]), trials)
    return lambda x: smooth(design.terms(x)[:, 1:])


def _dof(own_shares: Array, weights: Array | None) -> Array:
    """The trace of each trial's hat matrix: the fitted rows' shares in their own predictions."""
    return np.asarray(own_shares.sum(axis=0) if weights is None else weights @ own_shares)


@dataclass(frozen=True, eq=False)
class Neighborhood(FittedModel):
    """The model is its fitted rows."""

    trial: Trial
    data: Observations

    def predict(self, x: Array) -> Array:
        # Its statistics need the fitted rows' predictions and `dof`, which one pass gives.
        is_fitted = np.array_equal(x, self.data.x)
        return self._at_fitted_rows[0][:, 0].copy() if is_fitted else self._smooth(x)[0][:, 0]

    @property
    def dof(self) -> float:  # type: ignore[override]
        return float(_dof(self._at_fitted_rows[1], self.data.weights)[0])

    def to_json(self) -> dict[str, Any]:
        arrays = {"x": self.data.x, "y": self.data.y, "row_weights": self.data.weights}
        return {name: as_plain_data(array) for name, array in arrays.items()}

    @classmethod
    def load(cls, saved: Mapping[str, Any], kinds: Kinds, trial: Trial) -> "Neighborhood":
        weights = saved["row_weights"] and np.array(saved["row_weights"], dtype=float)
        x, y = np.array(saved["x"], dtype=float), np.array(saved["y"], dtype=float)
        return cls(trial, Observations(x, y, weights, kinds))

    def __reduce__(self) -> tuple[Any, ...]:
        return Neighborhood, (self.trial, self.data)

    @lazy
    def _smooth(self) -> Smoother:
        return _smoother(Rows.at(self.data), [self.trial])

    @lazy
    def _at_fitted_rows(self) -> tuple[Array, Array]:
        return self._smooth(self.data.x)


class NeighborFits(Fits):
    """The distances are computed once for all the trials."""

    def __init__(self, fold: Fold, trials: Sequence[Trial]) -> None:
        self.fold, self.trials = fold, trials

    @property
    def statuses(self) -> list[str]:
        return ["ok"] * len(self.trials)

    def model(self, index: int) -> Neighborhood:
        # Copies, since the rows may be a view of the caller's own array.
        x, y, weights = self.fold.rows.take()
        weights = None if weights is None else weights.copy()
        data = Observations(x.copy(), y.copy(), weights, self.fold.rows.data.kinds)
        return Neighborhood(self.trials[index], data)

    def predict(self, x: Array) -> Array:
        return average_over_levels(lambda x: self._smooth(x)[0], x, self.fold.rows.data.kinds)

    def details(self) -> Details:
        x, y, weights = self.fold.rows.take()
        predictions, own_shares = self._smooth(x)
        errors = weighted_squares(predictions - y[:, None], weights)
        return Details(errors, _dof(own_shares, weights))

    @lazy
    def _smooth(self) -> Smoother:
        return _smoother(self.fold.rows, self.trials)


class _NeighborFamily(ModelFamily):
    thread_safe = True

    def fit_together(self, fold: Fold, trials: Sequence[Trial]) -> NeighborFits:
        return NeighborFits(fold, trials)


class KnnFamily(_NeighborFamily):
    name = "knn"
    parameters = built_in("scaling", "neighbors", "metric", "weighting")
    together = ("neighbors", "weighting")

    def check(self, trials: Sequence[Trial], shape: Shape) -> None:
        if (most := max(trial.neighbors for trial in trials)) > shape.fewest_rows:
            raise RegkitError(
                f"neighbors={most} is more than the {shape.fewest_rows:,} rows of the smallest fit."
                " Lower neighbors."
            )

    def cost(self, trials: Sequence[Trial], shape: Shape) -> float:
        most = max(trial.neighbors for trial in trials)
        return float(1e-7 * shape.rows * (1 + len(shape.kinds)) * most)


class KernelFamily(_NeighborFamily):
    name = "kernel"
    parameters = built_in("scaling", "metric", "bandwidth")
    together = ("bandwidth",)
    takes_weights = True

    def check(self, trials: Sequence[Trial], shape: Shape) -> None:
        if shape.rows > limits.KERNEL_ROWS:
            raise RegkitError(
                f"solver=kernel compares all pairs of {shape.rows:,} rows; the limit is"
                f" {limits.KERNEL_ROWS:,}. Use solver=knn."
            )

    def cost(self, trials: Sequence[Trial], shape: Shape) -> float:
        return 1e-9 * shape.rows**2 * ((1 + len(shape.kinds)) / 4 + len(trials))
