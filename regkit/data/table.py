"""Named, typed columns from any source."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from regkit.data.columns import GAP, Column, Dates, Labels
from regkit.errors import RegkitError, listing, suggestion
from regkit.support.arrays import Array
from regkit.support.text import tidy


@dataclass(frozen=True)
class Notation:
    """How a file was read. A model keeps it, so that new rows are read the same way."""

    is_text: bool = False  # the cells' types were guessed, as for a CSV file or a worksheet
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    decimal: str | None = None
    na_values: Sequence[str] = ()
    percent: Sequence[str] | None = ()  # columns written with a percent sign; None if unknown


@dataclass(eq=False)
class Table:
    name: str
    columns: dict[str, Column]
    row_numbers: Sequence[int] | Array  # as the user would count them
    notation: Notation = Notation()
    unnamed: frozenset[str] = frozenset()  # columns that have no cell in the header
    repeated: frozenset[str] = frozenset()  # names that the header has twice
    index: frozenset[str] = frozenset()  # columns that label the rows, as a data frame's index
    block: tuple[tuple[str, ...], Array] | None = None  # columns that already form a matrix
    added: set[str] = field(default_factory=set)  # in Python, the columns that are not X's
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def given(self) -> list[str]:
        """X's own columns."""
        return [name for name in self.columns if name not in self.added]

    def take(self, rows: Array) -> "Table":
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        numbers = np.asarray(self.row_numbers)[rows]
        return replace(self, columns=columns, row_numbers=numbers, block=None)

    def where(self, name: str, row: int) -> str:
        return f"{self.name}, row {self.row_numbers[row]}, column '{name}'"

    def find(self, wanted: str) -> str:
        """The column that a user means, or an error."""
        if (name := match_name(wanted, self.columns)) is None:
            hint = suggestion(wanted, self.columns)
            if self.unnamed == set(self.columns):
                hint += " Its first row reads as data; if it has names, set dataset.header=true."
            raise RegkitError(f"{self.name} has no column '{wanted}'. {hint}")
        if name in self.repeated:
            raise RegkitError(f"{self.name} has two columns named '{name}'. Rename one.")
        return name

    def is_text(self, name: str) -> bool:
        column = self.columns[name]
        return isinstance(column, Labels) and column.kind != "numbers"

    def numbers(self, name: str) -> Array:
        """Floats, with NaN for gaps. A date is its days since 1970."""
        column = self.columns[name]
        if isinstance(column, Dates):
            return self.days(name, column)
        if not isinstance(column, Labels):
            return column
        if column.fault:
            row = int(np.argmax(column.codes == column.fault.code))
            cell = column.values[column.fault.code]
            raise RegkitError(f"{self.where(name, row)}: '{cell}' {column.fault.why}")
        if column.numbers is None:
            raise RegkitError(
                f"Column '{name}' of {self.name} holds text ({listing(column.values, 3)}) where"
                " numbers are needed. Choose another column, or convert it to bare numbers."
            )
        return column.by_row(column.numbers, np.nan)

    def labels(self, name: str) -> Labels:
        column = self.columns[name]
        if isinstance(column, Dates):
            return column.text()
        return column if isinstance(column, Labels) else Labels.of_numbers(column)

    def series_codes(self, name: str | None) -> Array:
        """A number for each row's series, which this column names. Without one, all are 0."""
        return self.labels(self.find(name)).codes if name else np.zeros(len(self), dtype=int)

    def gaps(self, name: str) -> Array:
        column = self.columns[name]
        if isinstance(column, Labels):
            return np.asarray(column.codes == GAP)
        return np.asarray(np.isnan(column.readings[0] if isinstance(column, Dates) else column))

    def days(self, name: str, dates: Dates, only_order: bool = False) -> Array:
        """With `only_order`, an ambiguity that leaves the rows in the same order is no error."""
        days, *others = dates.readings
        if (bad := np.isinf(days)).any():
            raise self._bad_date(name, dates, bad, "is not a date. Correct or empty the cell.")
        for other in others:
            same_order = np.array_equal(days.argsort(kind="stable"), other.argsort(kind="stable"))
            if (differ := abs(days - other) > 0).any() and not (only_order and same_order):
                why = "can have the day or the month first. Set dataset.day_first=true or false."
                raise self._bad_date(name, dates, differ, why)
        return days

    def _bad_date(self, name: str, dates: Dates, rows: Array, why: str) -> RegkitError:
        row, cells = int(rows.argmax()), dates.text()
        return RegkitError(f"{self.where(name, row)}: '{cells.values[cells.codes[row]]}' {why}")


def match_name(wanted: str, names: Collection[str]) -> str | None:
    """Padding and, if nothing clashes, case do not matter."""
    if wanted in names:
        return wanted
    if (tidied := tidy(wanted)) in names:
        return tidied
    alike = [name for name in names if tidy(name).casefold() == tidied.casefold()]
    return alike[0] if len(alike) == 1 else None
