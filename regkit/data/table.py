"""Named columns from any source, and the reading of each as numbers or as text."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from regkit.errors import RegkitError, listing, suggestion
from regkit.io import cells
from regkit.support.arrays import Array
from regkit.support.lazy import lazy


@dataclass(frozen=True, eq=False)
class Text:
    """Row i holds `values[codes[i]]`, so each distinct cell is interpreted once."""

    codes: Array
    values: list[str]

    @classmethod
    def of(cls, codes: Array, cells_: Sequence[str]) -> "Text":
        """From raw cells; a code of -1 is an empty cell."""
        places: dict[str, int] = {}
        recode = [places.setdefault(cells.tidy(cell), len(places)) for cell in (*cells_, "")]
        return cls(np.array(recode, dtype=np.int32)[codes], list(places))

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Array) -> "Text":
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Text(codes, [self.values[code] for code in used])

    @lazy
    def counts(self) -> Array:
        return np.bincount(self.codes, minlength=len(self.values))

    @lazy
    def numbers(self) -> list[cells.Number | None]:
        return [cells.read_number(value) for value in self.values]

    @lazy
    def is_boolean(self) -> bool:
        return all(value.lower() in cells.TRUTHS or cells.is_gap(value) for value in self.values)

    @lazy
    def is_numeric(self) -> bool:
        """Whether numbers are at least half of what is there."""
        present = np.array([not cells.is_gap_among_numbers(value) for value in self.values])
        numeric = np.array([number is not None for number in self.numbers])
        return bool(2 * self.counts[numeric].sum() >= self.counts[present].sum())


@dataclass(eq=False)
class Table:
    name: str
    columns: dict[str, Array | Text]
    row_numbers: Sequence[int] | Array  # as the user would count them
    decimal: str | None = "point"  # where a column's own cells do not tell
    decimal_is_certain: bool = False
    unnamed: frozenset[str] = frozenset()
    repeated: frozenset[str] = frozenset()  # names that the header has twice
    block: tuple[tuple[str, ...], Array] | None = None  # columns that already form a matrix
    added: set[str] = field(default_factory=set)  # in Python, the columns that are not X's
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def given(self) -> list[str]:
        return [name for name in self.columns if name not in self.added]

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def where(self, name: str, row: int) -> str:
        return f"{self.name}, row {self.row_numbers[row]}, column '{name}'"

    def find(self, wanted: str) -> str:
        """The column that a user means: padding and, if nothing clashes, case do not matter."""
        name = wanted if wanted in self.columns else cells.tidy(wanted)
        if name not in self.columns:
            alike = [c for c in self.columns if cells.tidy(c).casefold() == name.casefold()]
            if len(alike) != 1:
                hint = suggestion(wanted, self.columns)
                if self.unnamed == set(self.columns) and self.name != "X":
                    hint += (
                        " Its first row reads as data; if it has names, set dataset.header=true."
                    )
                raise RegkitError(f"{self.name} has no column '{wanted}'. {hint}")
            name = alike[0]
        if name in self.repeated:
            raise RegkitError(f"{self.name} has two columns named '{name}'. Rename one.")
        return name

    def is_numeric(self, name: str) -> bool:
        column = self.columns[name]
        return not isinstance(column, Text) or column.is_numeric

    def numbers(self, name: str) -> Array:
        """Floats, with NaN for gaps."""
        column = self.columns[name]
        if not isinstance(column, Text):
            return column
        if column.is_boolean:
            truths = [cells.TRUTHS.get(value.lower(), np.nan) for value in column.values]
            return np.array(truths)[column.codes]
        return self._parsed(name, column)

    def labels(self, name: str) -> Text:
        """Text, with '' for gaps."""
        column = self.columns[name]
        if not isinstance(column, Text):
            distinct, codes = np.unique(column, return_inverse=True)
            column = Text(codes, [repr(value).removesuffix(".0") for value in distinct.tolist()])
        spelling = self._usual_spellings(name, column)
        return Text.of(
            column.codes, ["" if cells.is_gap(v) else spelling[v] for v in column.values]
        )

    def _usual_spellings(self, name: str, column: Text) -> dict[str, str]:
        """'oak', 'Oak' and 'OAK' are one word, but the genotypes 'AA' and 'Aa' are not."""
        keys = [same_word(value) for value in column.values]
        usual: dict[str, str] = {}
        for place in np.argsort(-column.counts, kind="stable"):
            usual.setdefault(keys[place], column.values[place])
        spelling = {value: usual[key] for value, key in zip(column.values, keys, strict=True)}
        if changed := [value for value, word in spelling.items() if value != word]:
            self.note(
                f"Column '{name}': {listing(changed, 3)} joined another spelling of the same word."
            )
        return spelling

    def _parsed(self, name: str, column: Text) -> Array:
        def refuse(place: int, why: str) -> RegkitError:
            row = int(np.argmax(column.codes == place))
            return RegkitError(f"{self.where(name, row)}: '{column.values[place]}' {why}")

        numbers = {i: n for i, n in enumerate(column.numbers) if n and column.counts[i]}
        marks = Counter(number.mark for number in numbers.values() if number.mark)
        mark = marks.most_common(1)[0][0] if marks and not self.decimal_is_certain else self.decimal
        values = np.full(len(column.values), np.nan)
        for place, text in enumerate(column.values):
            if number := numbers.get(place):
                if mark is None and number.point != number.comma:
                    raise refuse(
                        place,
                        f"can be {number.point:g} or {number.comma:g}. Name the decimal mark with"
                        " dataset.decimal=point or dataset.decimal=comma.",
                    )
                if (value := number.comma if mark == "comma" else number.point) is None:
                    raise refuse(place, f"is not a number with a decimal {mark}. Correct the cell.")
                values[place] = value
            elif column.counts[place] and not cells.is_gap_among_numbers(text):
                remedy = "Correct or empty the cell; if the column is a feature of categories"
                raise refuse(place, f"is not a number. {remedy}, list it in categorical=[...].")
        if any(number.percent for number in numbers.values()):
            if bare := [i for i, number in numbers.items() if not number.percent and values[i]]:
                raise refuse(bare[0], "lacks the percent sign of other cells. Write them alike.")
            self.note(f"Column '{name}': percentages are read as printed, so 12% is 12.")
        return values[column.codes]


def rounds_integers(converted: Array) -> bool:
    """Such integers, often identifiers, are kept as text so that they stay apart."""
    return bool((abs(converted) >= 2**53).any())


def same_word(text: str) -> str:
    """A key that ignores a final full stop, the width of letters, and case that is only style."""
    if text.lower() in cells.TRUTHS:
        return f"{cells.TRUTHS[text.lower()]:g}"  # as new rows may have it
    text = unicodedata.normalize("NFKC", text)
    text = text.removesuffix(".") if text[:-1].isalpha() else text
    styled = text in (text.lower(), text.upper(), text.title(), text.capitalize())
    return text.casefold() if styled and len(text) > 2 else text
