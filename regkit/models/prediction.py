"""A fitted model's predictions for a table of new rows, and what to tell the user about them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from regkit.data.calendar import with_calendar
from regkit.data.columns import Dates
from regkit.data.recipe import Recipe
from regkit.data.table import Table, match_name
from regkit.data.timeline import find_time_column, order_by_time
from regkit.errors import counted, listing
from regkit.models.delivered import Model
from regkit.support.arrays import Array


@dataclass(frozen=True, eq=False)
class Predictions:
    """Both arrays have a row for each of the table's, in the table's order."""

    values: Array  # (rows, targets), NaN where there is none
    x: Array  # the features, with gaps filled where the model fills them
    filled: int  # how many predicted rows had a gap
    warnings: list[str]


def predict_table(model: Model, table: Table) -> Predictions:
    recipe = model.recipe
    order, warnings = _order_of_series(recipe, table)
    table = with_calendar(table, recipe.calendar)
    ordered = table if order is None else table.take(order)
    x, filled = recipe.x(ordered), 0
    # Arithmetic without an answer is infinite, and leaves a row unpredicted even so.
    if model.fill is not None and not np.isfinite(x.sum()):
        gaps = np.isnan(x)
        if recipe.lags:  # a window that begins before its series does has no gap to fill
            gaps &= ~np.isnan(recipe.shift(ordered, np.zeros((len(x), 1)), 1 - recipe.lags))
        x = np.where(gaps, model.fill, x)
        filled = int(np.count_nonzero(gaps.any(axis=1) & np.isfinite(x).all(axis=1)))
    x = _in_tables_order(x, order, table)
    return Predictions(model.predict(x), x, filled, [*warnings, *recipe.unseen_levels(table)])


def later_values(model: Model, table: Table) -> Array:
    """Under lags, what came true of each row's forecast; NaN past the end of its series."""
    order, _ = _order_of_series(model.recipe, table)
    ordered = table if order is None else table.take(order)
    return _in_tables_order(model.recipe.y(ordered), order, table)


def remarks(model: Model, table: Table, predicted: Predictions) -> Iterator[str]:
    """On rows that were filled, that have no prediction, or that lie outside the training rows."""
    x, features = predicted.x, np.array(model.recipe.features)
    known = np.asarray(np.isfinite(x).all(axis=1))
    if predicted.filled:
        yield f"Filled gaps in {counted(predicted.filled, 'row')} with the training medians."
    if lost := int(np.count_nonzero(~known)):
        names = features[~np.isfinite(x).all(axis=0)]
        yield (
            f"Left {counted(lost, 'row')} empty, the first being row"
            f" {table.row_numbers[int(known.argmin())]}: no value for {listing(names, 4)}."
        )
    if model.ranges is not None:
        outside = ((x < model.ranges[0]) | (x > model.ranges[1])) & known[:, None]
        if count := int(np.count_nonzero(outside.any(axis=1))):
            yield (
                f"Outside the training range of {listing(features[outside.any(axis=0)], 4)}:"
                f" {counted(count, 'row')}. Predictions there are extrapolations: a polynomial"
                " can go wild, and other models flat."
            )


def date_column(recipe: Recipe, table: Table) -> str | None:
    """For a model of rows in time, the column of `table` by which a forecast can be found."""
    if not recipe.time:
        return None
    columns = table.columns.items()
    dated = (name for name, own in columns if isinstance(own, Dates) and not own.is_clock)
    return match_name(recipe.time, table.columns) or next(dated, None)


def _order_of_series(recipe: Recipe, table: Table) -> tuple[Array | None, list[str]]:
    """The rows from first to last, if a window's rows have to be found by their dates."""
    if not (recipe.lags and recipe.time):
        return None, []
    name = match_name(recipe.time, table.columns) or find_time_column(table, None)
    if name is None:
        return None, [
            f"{table.name} has no '{recipe.time}', so its first row counts as the oldest."
        ]
    timeline = order_by_time(
        table, name, lagged=True, series=recipe.series, day_first=recipe.day_first
    )
    return timeline.order, timeline.notes


def _in_tables_order(values: Array, order: Array | None, table: Table) -> Array:
    if order is None:
        return values
    restored = np.full((len(table), values.shape[1]), np.nan)
    restored[order] = values
    return restored
