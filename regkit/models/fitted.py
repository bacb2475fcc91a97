"""A fitted model: all that it takes to repeat the preparation and to predict."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from regkit.config.schema import Trial
from regkit.config.trial import is_least_squares
from regkit.data.dataset import Dataset
from regkit.data.recipe import Recipe
from regkit.data.table import Table
from regkit.errors import RegkitError, counted, listing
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

    def features_of(self, table: Table) -> Array:
        x = self.recipe.x(table)
        if np.isfinite(x.sum()):
            return x
        # Arithmetic without an answer leaves a row unpredicted, even where gaps are filled.
        return x if self.fill is None else np.where(np.isnan(x), self._fills(table), x)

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

    def remarks(self, table: Table, x: Array) -> Iterator[str]:
        """What a user should know about predictions for `table`, whose features are `x`."""
        yield from table.notes
        yield from self.recipe.unseen_levels(table)
        known = np.asarray(np.isfinite(x).all(axis=1))
        if self.fill is not None and (filled := np.isnan(self.recipe.x(table)[known]).any(1).sum()):
            yield f"Filled gaps in {counted(filled, 'row')} with the training medians."
        if lost := int(np.count_nonzero(~known)):
            names = np.array(self.recipe.features)[~np.isfinite(x).all(axis=0)]
            yield (
                f"Left {counted(lost, 'row')} empty, the first being row"
                f" {table.row_numbers[int(known.argmin())]}: no value for {listing(names, 4)}."
            )
        if self.ranges is not None:
            outside = ((x < self.ranges[0]) | (x > self.ranges[1])) & known[:, None]
            if count := int(np.count_nonzero(outside.any(axis=1))):
                names = np.array(self.recipe.features)[outside.any(axis=0)]
                yield (
                    f"Outside the training range of {listing(names, 4)}: {counted(count, 'row')}."
                    " Predictions there are extrapolations, and a polynomial's can be wild."
                )

    def _fills(self, table: Table) -> Array:
        """The medians, but not for a window that begins before its series does."""
        assert self.fill is not None
        if not self.recipe.lags:
            return self.fill
        return (
            self.recipe.moved(table, np.zeros(len(table)), 1 - self.recipe.lags)[:, None]
            + self.fill
        )


def fit_model(dataset: Dataset, fitter: Fitter, trial: Trial) -> Model:
    solver, rows = solver_named(trial.solver), fitter.rows
    fill = rows.medians(range(len(rows.data.kinds))) if dataset.fills_gaps else None
    if not solver.linear:
        x, y, weights = (None if part is None else part.copy() for part in rows.take())
        assert x is not None
        assert y is not None
        function = Neighbourhood(trial, Observations(x, y, weights, rows.data.kinds))
        return Model(trial, dataset.recipe, function, "ok", fill, fitter.pool.seed)
    try:
        fit = design, solution = fitter.fit(solver, [trial])
    except OverflowError as error:
        raise RegkitError(f"degree={trial.degree}: {error}.") from None
    exact = solver.name == "normal"
    forms, errors = refined(fit, trial.lam or 0.0) if exact else (forms_of(fit), None)
    polynomial = Polynomial(design.basis, *forms, design.raw.anchor)
    model = Model(trial, dataset.recipe, polynomial, solution.status[0], fill, design.seed)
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
        found |= stats.likelihood(errors, weight, freedom)
        found["standard_errors"] = stats.standard_errors(design, found["sigma"])
    return found
