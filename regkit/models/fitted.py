"""A fitted model: all that it takes to repeat the preparation and to predict."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from regkit.config.schema import Trial
from regkit.config.trial import is_least_squares
from regkit.data.dataset import Dataset
from regkit.data.recipe import Recipe
from regkit.errors import RegkitError
from regkit.linalg.rows import Observations, Rows, block_size
from regkit.models import statistics as stats
from regkit.models.fitting import Fit, Fitter
from regkit.models.functions import Neighbourhood, Polynomial
from regkit.models.history import History, history_of
from regkit.models.intervals import Residuals
from regkit.models.refinement import forms_of, refined
from regkit.solvers import solver_named
from regkit.support.arrays import Array


@dataclass(frozen=True, eq=False)
class Model:
    trial: Trial
    recipe: Recipe
    function: Polynomial | Neighbourhood
    status: str
    fill: Array | None  # medians for gaps; None if a row with a gap gets no prediction
    seed: int
    weight_kind: str
    statistics: dict[str, Array] = field(default_factory=dict)  # the last axis is the targets
    findings: dict[str, Any] = field(default_factory=dict)
    history: History | None = None
    # A sweep adds these to the model that it selects.
    ranges: Array | None = None  # (2, features): the least and greatest fitted values
    residuals: Residuals | None = None

    @property
    def terms(self) -> list[str]:
        """With the intercept first."""
        if isinstance(self.function, Neighbourhood):
            return []
        return self.function.basis.terms.names(self.recipe.features)

    def predict(self, x: Array) -> Array:
        """(rows, targets), NaN for a row that cannot be predicted."""
        with np.errstate(over="ignore", invalid="ignore"):
            if np.isfinite(x.sum()):
                return self.function(x)
            known = np.isfinite(x).all(axis=1)
            predictions = np.full((len(x), len(self.recipe.targets)), np.nan)
            predictions[known] = self.function(x[known])
        return predictions

    def half_width(self, level: float) -> Array:
        return (self.residuals or Residuals.of(np.zeros((0, 1)))).half_width(level)


def fit_model(dataset: Dataset, fitter: Fitter, trial: Trial) -> Model:
    solver, rows = solver_named(trial.solver), fitter.rows
    fill = rows.medians(range(len(rows.data.kinds))) if dataset.fills_gaps else None
    weight_kind = "count" if rows.data.weights_are_counts else "relative"
    if not solver.linear:
        x, y, weights = (None if part is None else part.copy() for part in rows.take())
        assert x is not None
        assert y is not None
        function = Neighbourhood(trial, Observations(x, y, weights, rows.data.kinds))
        return Model(trial, dataset.recipe, function, "ok", fill, fitter.pool.seed, weight_kind)
    try:
        fit = design, solution = fitter.fit(solver, [trial])
    except OverflowError as error:
        raise RegkitError(f"degree={trial.degree}: {error}.") from None
    exact = solver.name == "normal"
    forms, errors = refined(fit, trial.lam or 0.0) if exact else (forms_of(fit), None)
    polynomial = Polynomial(design.basis, *forms, design.raw.anchor)
    model = Model(
        trial, dataset.recipe, polynomial, solution.status[0], fill, design.seed, weight_kind
    )
    if solution.traces:
        history = history_of(design, trial, solution.traces[0])
        model = replace(model, history=history, findings=solution.findings[0])
    if model.status == "diverged":
        return model
    return replace(model, statistics=_statistics(model, fit, errors))


def statistics_of(model: Model) -> dict[str, Array]:
    """A neighbourhood's take as long as predicting every fitted row, so they wait until asked."""
    if isinstance(model.function, Neighbourhood) and not model.statistics:
        model.statistics.update(_statistics(model, model.function.fit))
    return model.statistics


def absolute_errors(model: Model, rows: Rows) -> Array:
    total = np.zeros(rows.data.y.shape[1])
    for x, y, weights in rows.blocks(8 * block_size(rows.data.x.shape[1])):
        misses = abs(model.function(x) - y)
        total += misses.sum(axis=0) if weights is None else weights @ misses
    return total


def _statistics(model: Model, fit: Fit, exact_errors: Array | None = None) -> dict[str, Array]:
    design, weight = fit.design, fit.design.factor.total_weight
    (errors,), (freedom,) = stats.errors_and_freedom(fit, [model.trial])
    errors = errors if exact_errors is None else exact_errors
    found = {
        "rmse": np.sqrt(errors / weight),
        "mae": absolute_errors(model, design.rows) / weight,
        "r2": stats.r_squared(errors, stats.total_squares(design)),
        "dof": np.full(len(errors), freedom),
    }
    if is_least_squares(model.trial):
        found |= stats.likelihood(errors, design.rows, freedom)
        found["standard_errors"] = stats.standard_errors(design, found["sigma"])
    return found
