"""Rows in the order of time, which `lags` and `split=time` rely on."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from regkit.data.columns import Dates
from regkit.data.dates import as_dates, has_even_steps
from regkit.data.table import Table
from regkit.errors import RegkitError, counted, listing
from regkit.support.arrays import Array

_TIME_WORD = re.compile("years?|yr|date|time|period|month|week|day|quarter", re.IGNORECASE)


class Times(NamedTuple):
    name: str
    values: Array
    are_dates: bool  # then they are days since 1970


@dataclass(frozen=True, eq=False)
class Timeline:
    """`order` lists the table's rows from first to last, without those that have no time."""

    column: str
    day_first: bool | None
    order: Array
    series_overlap: bool  # whether several series run at the same time
    times: Times  # in `order`
    notes: list[str] = field(default_factory=list)


def find_time_column(table: Table, named: str | None, series: str | None = None) -> str | None:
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
    return next(iter(dated or _counting_time(table, series)), None)


def _counting_time(table: Table, series: str | None) -> list[str]:
    """Columns of numbers that are named like time, and only rise or only fall in each series."""
    codes = table.series_codes(series)
    rows = np.argsort(codes, kind="stable")
    named = {name: own for name, own in table.columns.items() if _TIME_WORD.fullmatch(name)}
    steps = {n: _steps(c, codes, rows) for n, c in named.items() if isinstance(c, np.ndarray)}
    return [name for name, own in steps.items() if (own > 0).all() or (own < 0).all()]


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
    if dates and not dates.is_clock and not np.nan_to_num(times % 1).any():
        times = times + _time_of_day(table)
    rows = np.flatnonzero(~np.isnan(times))
    notes = []
    if undated := len(table) - len(rows):
        notes.append(f"Left out {counted(undated, 'row')} with no '{name}'.")
    codes = table.series_codes(series)
    steps = _steps(times, codes, rows[np.argsort(codes[rows], kind="stable")])
    is_sorted = (steps >= 0).all()
    order = rows[np.argsort(times[rows], kind="stable")]
    by_series = order[np.argsort(_first_appearance(codes[order]), kind="stable")]

    steps = _steps(times, codes, by_series)
    if lagged and (steps == 0).any() and not is_sorted:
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
    overlap = bool((np.diff(times[by_series]) < 0).any())
    order = by_series if series_by_series else order
    in_order = Times(name, times[order], bool(dates and not dates.is_clock))
    return Timeline(name, read_as, order, overlap, in_order, notes)


def _time_of_day(table: Table) -> Array | float:
    """From a column of its own, if the table has exactly one."""
    found = []
    for name, column in table.columns.items():
        if isinstance(column, Dates) and column.is_clock:
            found.append(table.days(name, column))
        elif name.lower() in ("hour", "hr") and isinstance(column, np.ndarray):
            found += [] if ((column < 0) | (column > 24)).any() else [column / 24]
    return np.nan_to_num(found[0]) if len(found) == 1 else 0.0


def _steps(times: Array, series: Array, rows: Array) -> Array:
    """From each of these rows to the next, where both are of one series."""
    return np.asarray(np.diff(times[rows])[np.diff(series[rows]) == 0])


def _first_appearance(codes: Array) -> Array:
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.asarray(first[inverse])
