"""The types that a table's column can have: an array of floats, `Labels` or `Dates`."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from regkit.support.arrays import Array
from regkit.support.lazy import lazy

GAP = -1  # the code of an empty cell
LARGEST_EXACT_INTEGER = 2**53  # in float64
TRUTHS = {"false": 0.0, "true": 1.0}


class Fault(NamedTuple):
    """A cell that keeps its column from being used as numbers."""

    code: int
    why: str


@dataclass(frozen=True, eq=False)
class Labels:
    """Cells with their text: row i holds `values[codes[i]]`, or nothing if its code is GAP.

    Attributes
    ----------
    kind
        What the column is unless the user says otherwise. `categories` have an order that their
        owner declared. `numbers` keep their text in case they serve as levels or groups.
    numbers
        What each of `values` is as a number, if they have that meaning too.
    fault
        Raised only if the column is used, so that a column left aside cannot stop a sweep.
    by_value
        The cells were stored as numbers, so their text is ours: 2139 may stand for `02139`.
    """

    codes: Array
    values: list[str]
    kind: Literal["text", "categories", "numbers"] = "text"
    numbers: Array | None = None
    fault: Fault | None = None
    by_value: bool = False

    @classmethod
    def of(cls, codes: Array, cells: Sequence[str | None]) -> "Labels":
        """Equal cells are merged, and None is a gap."""
        index: dict[str, int] = {}
        recode = [GAP if cell is None else index.setdefault(cell, len(index)) for cell in cells]
        return cls(np.array([*recode, GAP], dtype=np.int32)[codes], list(index))

    @classmethod
    def of_numbers(cls, numbers: Array) -> "Labels":
        distinct, codes = np.unique(numbers, return_inverse=True)
        present = distinct[~np.isnan(distinct)]  # NaN sorts last
        values = [repr(value).removesuffix(".0") for value in present.tolist()]
        codes = np.where(codes < len(present), codes, GAP)
        return cls(codes, values, "numbers", present, by_value=True)

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Array) -> "Labels":
        return replace(self, codes=self.codes[rows])

    def by_row(self, by_value: Sequence[object] | Array, gap: object) -> Array:
        """Spread something known for each of `values` over the rows."""
        with_gap = np.append(np.asarray(by_value), np.array([gap]))  # GAP, being −1, takes the last
        return np.asarray(with_gap[self.codes])

    @lazy
    def counts(self) -> Array:
        """How many rows hold each of `values`."""
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def with_truths(self) -> "Labels":
        """True and false also mean 1 and 0."""
        if not all(value.lower() in TRUTHS for value in self.values):
            return self
        numbers = np.array([TRUTHS[value.lower()] for value in self.values])
        return replace(self, numbers=numbers, by_value=True)


class Dates(ABC):
    """Points in time, or times of day."""

    is_clock = False  # times of day without a date
    day_first: bool | None = None  # how 01/02/2024 was read, where that came up

    @property
    @abstractmethod
    def readings(self) -> list[Array]:
        """Days since 1970, NaN for a gap and infinite for a cell that is no date.

        There are two if the cells do not say whether the day or the month comes first.
        """

    @abstractmethod
    def text(self) -> Labels: ...

    @abstractmethod
    def take(self, rows: Array) -> "Dates": ...


@dataclass(eq=False)
class TypedDates(Dates):
    instants: Array  # datetime64

    @property
    def readings(self) -> list[Array]:
        return [days_since_1970(self.instants)]

    def text(self) -> Labels:
        distinct, codes = np.unique(self.instants, return_inverse=True)
        cells = np.datetime_as_string(distinct, "auto").tolist()
        return Labels.of(codes, [None if cell == "NaT" else cell for cell in cells])

    def take(self, rows: Array) -> "TypedDates":
        return TypedDates(self.instants[rows])


Column = Array | Labels | Dates


def days_since_1970(instants: Array) -> Array:
    return np.asarray((instants - np.datetime64("1970-01-01")) / np.timedelta64(1, "D"))


def plain_number(text: str) -> float | None:
    """The value of a level such as `02139`, `3.10` or `True`."""
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", text):
        return float(text)
    return TRUTHS.get(text.lower())
