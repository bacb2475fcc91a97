"""Dates as people write them."""

import re
import warnings
from dataclasses import dataclass

import numpy as np

from regkit.data.columns import Column, Dates, Labels, days_since_1970
from regkit.support.arrays import Array
from regkit.support.lazy import lazy

# Months of 28 to 31 days, and days of 23 to 25 hours, still count as even steps.
EVEN_WITHIN = 0.11
_DAY, _MONTH_NUMBER = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:0?[1-9]|1[0-2])"
_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_TIME = r"(?:(?:T|,? )\d\d?(?:[:.]?\d\d){0,2}(?:[.,]\d+)? ?(?:[AP]M)? ?(?:Z|UTC|GMT|[-+][\d:]+)?)?"
_YEAR_LAST = re.compile(rf"({_DAY})([-/.])({_DAY})\2(?:\d\d){{1,2}}\b")
_SHORT_YEAR = re.compile(  # as in 1/2/24, 1-Feb-24, Feb 1, 24 and a spreadsheet's Feb-24
    rf"^((?:[a-z]+, )?(?:\d\d?[-/. ](?:\d\d?[-/.]|{_MONTH}[- ,]+)|{_MONTH}(?:-| \d\d?,? )))"
    r"(\d\d)\b",
    re.IGNORECASE,
)
LATEST_SHORT_YEAR = 2049
_DATE = re.compile(
    rf"(?:\d{{4}}[-/.]{_MONTH_NUMBER}[-/.]{_DAY}|{_YEAR_LAST.pattern}|\d{{8}}(?=T)"
    rf"|(?:[a-z]{{3,9}}, )?(?:{_DAY}[- ]{_MONTH}[- ,]+|{_MONTH} {_DAY},? )(?:\d\d){{1,2}}){_TIME}"
    rf"|\d{{4}}[-/M]{_MONTH_NUMBER}|{_MONTH_NUMBER}/\d{{4}}|{_MONTH}(?:[- ]\d\d|-)\d\d"
    rf"|\d{{4}}[- ]{_MONTH}|\d{{4}}[- ]?Q[1-4]|Q[1-4][- ]\d{{4}}",
    re.IGNORECASE,
)
_CLOCK = re.compile(r"(\d\d?)(?::|\.(?=\d\d\.))([0-5]\d)(?:[:.]([0-5]\d))? ?([AP]M)?", re.I)


def is_date(text: str) -> bool:
    return _DATE.fullmatch(text) is not None


def is_clock(text: str) -> bool:
    return not is_date(text) and _CLOCK.fullmatch(text) is not None


@dataclass(eq=False)
class WrittenDates(Dates):
    """Parsed only if they are used, since most date columns are left out."""

    cells: Labels
    is_clock: bool = False
    assumed_day_first: bool | None = None  # for cells that do not show it

    @property
    def readings(self) -> list[Array]:
        return [self.cells.by_row(days, np.nan) for days in self._days_by_order.values()]

    @property
    def day_first(self) -> bool | None:  # type: ignore[override]
        first, *others = self._days_by_order
        return None if others else first

    def text(self) -> Labels:
        return self.cells

    def take(self, rows: Array) -> "WrittenDates":
        return WrittenDates(self.cells.take(rows), self.is_clock, self.assumed_day_first)

    @lazy
    def _days_by_order(self) -> dict[bool | None, Array]:
        values = self.cells.values
        if self.is_clock:
            return {None: np.array([_share_of_day(value) for value in values])}
        days = {first: _parse(values, bool(first)) for first in self._possible_orders()}
        # The firsts of the months read as an even series one way and as a jerky one the other.
        even = {first: own for first, own in days.items() if has_even_steps(np.unique(own))}
        return even or days

    def _possible_orders(self) -> list[bool | None]:
        found = [match for match in map(_YEAR_LAST.match, self.cells.values) if match]
        if not found:
            return [None]
        if any(int(match[1]) > 12 for match in found):
            return [True]
        if any(int(match[3]) > 12 for match in found):
            return [False]
        if self.assumed_day_first is not None:
            return [self.assumed_day_first]
        return [True] if found[0][2] == "." else [True, False]  # dots always follow the day


def as_dates(column: Column, day_first: bool | None = None) -> Dates | None:
    """A column whose every cell spells a date, as text or as a number such as 20240131."""
    if isinstance(column, Dates):
        return column
    if isinstance(column, Labels):
        dated = column.values and all(map(is_date, column.values))
        return WrittenDates(column, assumed_day_first=day_first) if dated else None
    if not 19000101 <= np.nanmin(column, initial=np.inf) <= 21001231:
        return None
    labels = Labels.of_numbers(column)
    if not all(re.fullmatch(r"\d{4}(0[1-9]|1[0-2])[0-3]\d", value) for value in labels.values):
        return None
    return WrittenDates(labels)


def has_even_steps(times: Array) -> bool:
    """Whether these rising times are the same distance apart."""
    steps = np.diff(times[np.isfinite(times)])
    return not len(steps) or bool(steps.min() >= (1 - EVEN_WITHIN) * steps.max())


def _parse(values: list[str], day_first: bool) -> Array:
    import pandas as pd

    cells = pd.Series(_with_full_years(values), dtype=object)
    cells = cells.str.replace(r"^(Q\d)[- ](\d{4})$", r"\2\1", regex=True)
    cells = cells.str.replace(r"^(\d{4})(?: (?=Q)|M(?=\d))", r"\1-", regex=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas remarks on cells that it leaves as NaT
        instants = pd.to_datetime(
            cells, format="mixed", dayfirst=day_first, errors="coerce", utc=True
        )
    return np.nan_to_num(days_since_1970(instants.dt.tz_localize(None).to_numpy()), nan=np.inf)


def _with_full_years(values: list[str]) -> list[str]:
    """Short years take the centuries that put them closest together: 58 to 01 is 1958 to 2001."""
    years = sorted({int(match[2]) for match in map(_SHORT_YEAR.match, values) if match})
    if not years:
        return values
    last = years[int(np.argmax(np.diff([*years, years[0] + 100])))]  # before the longest break
    latest = LATEST_SHORT_YEAR - (LATEST_SHORT_YEAR - last) % 100
    return [
        _SHORT_YEAR.sub(lambda m: f"{m[1]}{latest - (last - int(m[2])) % 100}", v) for v in values
    ]


def _share_of_day(text: str) -> float:
    if not (match := _CLOCK.fullmatch(text)):
        return np.inf
    hours, minutes, seconds = (int(part or 0) for part in match.groups()[:3])
    if match[4]:
        hours = hours % 12 + 12 * (match[4].upper() == "PM")
    return (hours + minutes / 60 + seconds / 3600) / 24
