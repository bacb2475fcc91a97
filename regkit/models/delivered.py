"""The model that a user gets: a fitted model, with all that it takes to prepare new rows for it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regkit.config.trial import Trial
from regkit.data.dataset import Dataset
from regkit.data.recipe import Recipe
from regkit.linalg.rows import Rows, block_size
from regkit.models.base import FittedModel, predict
from regkit.models.folds import Fold
from regkit.models.intervals import Residuals, Scale
from regkit.support.arrays import Array, r_squared, variance, weighted_squares


@dataclass(frozen=True, eq=False)
class Model:
    """Everything but `fitted` is the same for every family.

    Attributes
    ----------
    solver
        What was given as `solver`: a name, a class path, a `Target` or an instance.
    fill
        What stands in for a gap in each feature; None if such a row gets no prediction.
    statistics
        On the fitted rows, with the targets on the last axis.
    ranges
        (2, features): the least and the greatest fitted values.
    residuals, scale
        What its intervals are made of, if a sweep selected it. A model of format 1 has no scale,
        and so one width for all rows.
    """

    trial: Trial
    solver: Any
    recipe: Recipe
    fitted: FittedModel
    fill: Array | None
    seed: int
    weight_kind: str
    statistics: dict[str, Array] | None = None
    ranges: Array | None = None
    residuals: Residuals | None = None
    scale: Scale | None = None

    @classmethod
    def of(
        cls, fitted: FittedModel, trial: Trial, solver: Any, dataset: Dataset, fold: Fold
    ) -> "Model":
        rows = fold.rows
        fill = rows.medians(range(len(rows.data.kinds))) if dataset.fills_gaps else None
        weight_kind = "count" if rows.data.weights_are_counts else "relative"
        return cls(trial, solver, dataset.recipe, fitted, fill, fold.training.seed, weight_kind)

    def predict(self, x: Array) -> Array:
        """(rows, targets), NaN for a row that cannot be predicted."""
        kinds, targets = self.recipe.kinds, len(self.recipe.targets)
        with np.errstate(over="ignore", invalid="ignore"):
            if np.isfinite(x.sum()):
                return predict(self.fitted, x, kinds, targets)
            known = np.isfinite(x).all(axis=1)
            predictions = np.full((len(x), targets), np.nan)
            predictions[known] = predict(self.fitted, x[known], kinds, targets)
        return predictions

    def quantile(self, level: float) -> Array:
        """For each target, the half-width at a scale of 1. Refuses a level that it cannot give."""
        return (self.residuals or Residuals.of(np.zeros((0, 1)))).quantile(level)

    def interval(self, x: Array, predictions: Array, level: float) -> tuple[Array, Array]:
        """The lower and upper bounds around `predict(x)`, each (rows, targets)."""
        half_width = self.quantile(level)
        with np.errstate(over="ignore", invalid="ignore"):
            if self.scale:
                half_width = half_width * self.scale.at(x, predictions, self.recipe.kinds)
            return predictions - half_width, predictions + half_width

    def with_statistics(self, rows: Rows) -> "Model":
        """Measured on its fitted rows, except for what the fitted model knows more exactly."""
        known, targets = self.fitted.statistics(), len(self.recipe.targets)
        absolute, squared = np.zeros((2, targets))
        for x, y, weights in rows.blocks(8 * block_size(len(self.recipe.kinds))):
            residuals = abs(predict(self.fitted, x, self.recipe.kinds, targets) - y)
            absolute += residuals.sum(axis=0) if weights is None else weights @ residuals
            squared += 0 if "rmse" in known else weighted_squares(residuals, weights)
        measured = {"mae": absolute / rows.weight, "dof": np.full(targets, self.fitted.dof)}
        if "rmse" not in known:
            mse, data = squared / rows.weight, rows.data
            weights = None if data.weights is None else data.weights[rows.index]
            r2 = r_squared(mse, variance(data.y[rows.index], weights))
            measured |= {"rmse": np.sqrt(mse), "r2": r2}
        return replace(self, statistics=measured | known)
