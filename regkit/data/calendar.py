"""The features that `dates=calendar` takes from a date, beside the date itself as the trend."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from regkit.data.columns import GAP, Column, Dates, Labels
from regkit.data.table import Table
from regkit.support.arrays import Array

WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
FIRST_WEEKDAY = 3  # 1 January 1970 was a Thursday
DAYS_IN_YEAR = 365.2425
# A cycle can be told from the trend only if the dates go round it, and are close enough to see it.
SHORTEST_SPAN = {"weekday": 14, "day of year": 1.5 * DAYS_IN_YEAR, "hour": 0}
LONGEST_STEP = {"weekday": 4, "day of year": DAYS_IN_YEAR / 3}

Calendar = Mapping[str, Sequence[str]]  # each new column's date column, and its part of the date


def calendar_of(table: Table, names: Sequence[str]) -> dict[str, Sequence[str]]:
    calendar: dict[str, Sequence[str]] = {}
    for name in names:
        dates = table.columns[name]
        assert isinstance(dates, Dates)
        for part in ["hour"] if dates.is_clock else SHORTEST_SPAN:
            calendar[f"{name} ({part})"] = name, part
    return calendar


def with_calendar(table: Table, calendar: Calendar) -> Table:
    if not calendar:
        return table
    days = {name: table.numbers(table.find(name)) for name in {own[0] for own in calendar.values()}}
    columns = {new: _part(days[name], part) for new, (name, part) in calendar.items()}
    return replace(table, columns=table.columns | columns, added=table.added | set(columns))


def shows_cycle(days: Array, part: str) -> bool:
    distinct = np.unique(days[~np.isnan(days)])
    if len(distinct) < 3:
        return False
    if part == "hour":
        return len(np.unique(np.round(distinct % 1, 6))) > 1
    is_long = np.ptp(distinct) >= SHORTEST_SPAN[part]
    return bool(is_long and np.median(np.diff(distinct)) <= LONGEST_STEP[part])


def _part(days: Array, part: str) -> Column:
    if part == "hour":
        return np.asarray(np.round(24 * (days % 1), 6))
    is_gap, whole_days = np.isnan(days), np.floor(np.nan_to_num(days)).astype(np.int64)
    if part == "weekday":
        codes = np.where(is_gap, GAP, (whole_days + FIRST_WEEKDAY) % 7)
        return Labels(codes, WEEKDAYS, "categories")
    dates = whole_days.astype("datetime64[D]")
    return np.where(is_gap, np.nan, 1 + (dates - dates.astype("datetime64[Y]")).astype(int))
