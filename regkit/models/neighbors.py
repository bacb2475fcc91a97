"""Families that average the targets of nearby rows: k nearest neighbours and kernel regression."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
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
from regkit.solvers import kernel, knn
from regkit.support.arrays import Array, as_plain_data, weighted_squares
from regkit.support.lazy import lazy

Smoother = Callable[[Array], tuple[Array, Array]]


def _smoother(rows: Rows, trials: Sequence[Trial]) -> Smoother:
    """From unscaled features to predictions, and a nearest row's share in each, per unit weight."""
    factor = reduce(rows, Basis.around(rows, degree=1, centred=True))
    design = Design(scale(rows, factor, ScalingRule(trials[0].scaling)), degree=1, seed=0)
    fitted = rows.take()
    method = knn.NearestNeighbors if trials[0].family == "knn" else kernel.KernelSmoother
    smooth = method(fitted._replace(x=design.terms(fitted.x)[:, 1:]), trials)
    # Errors, `dof` and a transform's smearing each ask for these, the costliest of all.
    at_fitted_rows = cache(lambda: smooth(design.terms(fitted.x)[:, 1:]))

    def smoother(x: Array) -> tuple[Array, Array]:
        if not np.array_equal(x, fitted.x):
            return smooth(design.terms(x)[:, 1:])
        predictions, own_shares = at_fitted_rows()
        return predictions.copy(), own_shares

    return smoother


def _dof(own_shares: Array, weights: Array | None) -> Array:
    """The trace of each trial's hat matrix: the fitted rows' shares in their own predictions."""
    return np.asarray(own_shares.sum(axis=0) if weights is None else weights @ own_shares)


@dataclass(frozen=True, eq=False)
class Neighborhood(FittedModel):
    """The model is its fitted rows."""

    trial: Trial
    data: Observations

    def predict(self, x: Array) -> Array:
        return self._smooth(x)[0][:, 0]

    @property
    def dof(self) -> float:  # type: ignore[override]
        return float(_dof(self._smooth(self.data.x)[1], self.data.weights)[0])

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
        is_scanned = shape.rows >= knn.COMPILED_FROM and most <= knn.MOST_SCANNED
        each = 3.5 + most / 20 if is_scanned else most  # the scan's time hardly grows with k
        return float(1e-7 * shape.rows * (1 + len(shape.kinds)) * each)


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
        per_pair = 1e-9 / (8 if shape.rows >= kernel.COMPILED_FROM else 1)
        return per_pair * shape.rows**2 * ((1 + len(shape.kinds)) / 4 + len(trials))
