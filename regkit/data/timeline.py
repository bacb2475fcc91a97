"""Rows in the order of time, which `lags` and `split=time` rely on."""

from dataclasses import dataclass, field

import numpy as np

from regkit.data.columns import Dates
from regkit.data.dates import as_dates, has_even_steps
from regkit.data.table import Table
from regkit.errors import RegkitError, counted, listing
from regkit.support.arrays import Array


@dataclass(frozen=True, eq=False)
class Timeline:
    """`order` lists the table's rows from first to last, without those that have no time."""

    column: str
    day_first: bool | None
    order: Array
    notes: list[str] = field(default_factory=list)


def find_time_column(table: Table, named: str | None) -> str | None:
    """The one named, or else the table's date column. Several must agree on the order."""
    if named:
        return table.find(named)
    found = {name: as_dates(column) for name, column in table.columns.items()}
    dated = {name: dates for name, dates in found.items() if dates and not dates.is_clock}
    times = [table.days(name, dates, only_order=True) for name, dates in dated.items()]
    for other in times[1:]:
        if (np.diff(other[np.lexsort((other, times[0]))]) < 0).any():
            raise RegkitError(
                f"The date columns {listing(dated)} of {table.name} put its rows in different"
                " orders. Choose one with time_column=NAME."
            )
    return next(iter(dated), None)


def order_by_time(
    table: Table,
    name: str,
    *,
    lagged: bool,
    series: str | None = None,
    series_by_series: bool = False,
    day_first: bool | None = None,
) -> Timeline:
    """Sort the rows by the column `name`: all together, or one series after another."""
    dates = as_dates(table.columns[name], day_first)
    times = table.days(name, dates, only_order=True) if dates else table.numbers(name)
    if dates and not dates.is_clock:
        times = times + _time_of_day(table)
    rows = np.flatnonzero(~np.isnan(times))
    notes = []
    if undated := len(table) - len(rows):
        notes.append(f"Left out {counted(undated, 'row')} with no '{name}'.")
    codes = table.labels(table.find(series)).codes if series else np.zeros(len(table), dtype=int)
    steps = _steps(times, codes, rows[np.argsort(codes[rows], kind="stable")])
    is_sorted, is_reversed = (steps >= 0).all(), (steps <= 0).all() and (steps < 0).any()
    if is_reversed:
        rows = rows[::-1]  # so that rows of one date are reversed too
    order = rows[np.argsort(times[rows], kind="stable")]
    by_series = order[np.argsort(_first_appearance(codes[order]), kind="stable")]

    steps = _steps(times, codes, by_series)
    if lagged and (steps == 0).any() and not (is_sorted or is_reversed):
        raise RegkitError(
            f"Rows of {table.name} share a '{name}', so their order in the series is unknown. If"
            " there are several series, name their column with groups=NAME; else give time_column"
            " a column that tells the rows apart."
        )
    if lagged and not has_even_steps(np.cumsum([0, *np.unique(steps)])):
        notes.append(
            f"The steps in '{name}' are uneven, from {steps.min():.4g} to {steps.max():.4g}"
            f"{' days' if dates else ''}. Lags count rows, not time."
        )
    read_as = dates.day_first if dates else None
    return Timeline(name, read_as, by_series if series_by_series else order, notes)


def _time_of_day(table: Table) -> Array | float:
    """From a column of its own, if the table has exactly one."""
    columns = table.columns.items()
    clocks = [(name, own) for name, own in columns if isinstance(own, Dates) and own.is_clock]
    return np.nan_to_num(table.days(*clocks[0])) if len(clocks) == 1 else 0.0


def _steps(times: Array, series: Array, rows: Array) -> Array:
    """From each of these rows to the next, where both are of one series."""
    return np.asarray(np.diff(times[rows])[np.diff(series[rows]) == 0])


def _first_appearance(codes: Array) -> Array:
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.asarray(first[inverse])
