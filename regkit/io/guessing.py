"""The type of each column of text cells: numbers, dates or levels."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from regkit.data.columns import Column, Fault, Labels
from regkit.data.dates import WrittenDates, is_clock, is_date
from regkit.data.table import Table
from regkit.errors import RegkitError
from regkit.io import cells
from regkit.io.reading import Reading, resolve
from regkit.support.arrays import evenly_spread
from regkit.support.text import tidy

SAMPLED_CELLS = 2_000  # enough to tell a column's type


def guess_types(table: Table, reading: Reading, names: Collection[str] | None = None) -> Table:
    """Type the columns `names`, or all of them."""
    categorical = resolve(reading.categorical, table.columns)
    levels = resolve(reading.levels, table.columns)
    numeric = resolve(reading.numeric, table.columns)
    columns, percent = dict(table.columns), []
    for name in table.columns if names is None else names:
        column = columns[name] = without_marks(columns[name], reading.na_values)
        if not isinstance(column, Labels) or column.kind == "numbers":
            continue
        if name not in categorical:
            column = _without(column, cells.is_gap)
        columns[name] = column = column.with_truths()
        is_level = name in categorical or name in levels
        if column.values and column.numbers is not None:
            continue
        if name in numeric or _mostly(column, cells.read_number):
            parsed, has_percent = _parse_numbers(column, table.notation.decimal, reading)
            percent += [name] if has_percent else []
            if is_level:
                columns[name] = replace(parsed, kind=column.kind)
            else:
                columns[name] = _without(parsed, cells.is_gap_among_numbers)
        elif not is_level and _mostly(column, is_date):
            columns[name] = _dates(column, False, reading)
        elif not is_level and _mostly(column, is_clock):
            columns[name] = _dates(column, True, reading)
    notation = replace(table.notation, na_values=sorted(reading.na_values), percent=percent)
    block = None if reading.na_values else table.block
    typed = replace(table, columns=columns, notation=notation, block=block)
    _refuse_other_percent_unit(typed, reading, numeric)
    return typed


def without_marks(column: Column, marks: Collection[str]) -> Column:
    """With gaps where the user's own marks for them stand, as text or by their value."""
    if not marks:
        return column
    numbers = [number.under(number.mark) for number in map(cells.read_number, marks) if number]
    if isinstance(column, np.ndarray):
        return np.where(np.isin(column, np.array(numbers, dtype=float)), np.nan, column)

    def is_mark(text: str) -> bool:
        number = cells.read_number(text) if numbers else None
        return text in marks or bool(number and number.under(number.mark) in numbers)

    return _without(column, is_mark) if isinstance(column, Labels) else column


def _without(column: Labels, is_gap: Callable[[str], bool]) -> Labels:
    """With gaps for those values, and without values that no row holds."""
    kept = np.array([not is_gap(tidy(text)) for text in column.values], dtype=bool)
    kept &= column.counts > 0
    if kept.all():
        return column
    texts = [text if keep else None for text, keep in zip(column.values, kept, strict=True)]
    fault = column.fault and Fault(int(kept[: column.fault.code].sum()), column.fault.why)
    numbers = None if column.numbers is None else column.numbers[kept]
    fewer = Labels.of(column.codes, texts)
    return replace(column, codes=fewer.codes, values=fewer.values, numbers=numbers, fault=fault)


def _mostly(column: Labels, matches: Callable[[str], object]) -> bool:
    """Whether at least half of the cells that are there match."""
    filled = column.codes[column.codes >= 0]
    sample = Counter(filled[evenly_spread(len(filled), SAMPLED_CELLS)].tolist())
    texts = {tidy(column.values[code]): count for code, count in sample.items()}
    present = {text: n for text, n in texts.items() if not cells.is_gap_among_numbers(text)}
    matching = sum(count for text, count in present.items() if matches(text))
    return 2 * matching >= sum(present.values()) and (matching > 0 or not texts)


def _dates(column: Labels, clock: bool, reading: Reading) -> WrittenDates:
    present = _without(column, cells.is_gap_among_numbers)
    return WrittenDates(present, clock, reading.source.day_first)


def _parse_numbers(column: Labels, decimal: str | None, reading: Reading) -> tuple[Labels, bool]:
    """The column as numbers, or with its first fault; and whether it has percent signs."""
    texts = [tidy(value) for value in column.values]
    numbers = [cells.read_number(text) for text in texts]
    proofs = Counter(number.mark for number in numbers if number and number.mark)
    mark = proofs.most_common(1)[0][0] if proofs and not reading.source.decimal else decimal
    has_percent = any(number.percent for number in numbers if number)
    values = np.full(len(texts), np.nan)
    for code, (text, number) in enumerate(zip(texts, numbers, strict=True)):
        if why := _objection(text, number, mark, has_percent):
            return replace(column, kind="numbers", fault=Fault(code, why)), False
        if number:
            values[code] = number.under(mark)
    return replace(column, kind="numbers", numbers=values), has_percent


def _objection(
    text: str, number: cells.Number | None, mark: str | None, has_percent: bool
) -> str | None:
    if number is None:
        if cells.is_gap_among_numbers(text):
            return None
        return (
            "is not a number. Correct or empty the cell. If it marks a gap, list it in"
            " dataset.na_values=[...]; if the column is a category, list that in categorical=[...]."
        )
    if mark is None and number.point != number.comma:
        return (
            f"can be {number.point:g} or {number.comma:g}. Name the decimal mark with"
            " dataset.decimal=point or dataset.decimal=comma."
        )
    if number.under(mark) is None:
        return f"is not a number with a decimal {mark}. Correct the cell."
    if has_percent and not number.percent and number.under(mark):
        return "lacks the percent sign of other cells. Write them alike."
    return None


def _refuse_other_percent_unit(table: Table, reading: Reading, numeric: set[str]) -> None:
    """12% is 12 in text, but a workbook stores 0.12 and a bare number may mean either."""
    if reading.trained is None or reading.trained.percent is None:
        return
    trained = resolve(reading.trained.percent, table.columns)
    for name in sorted(numeric):
        has_sign = name in (table.notation.percent or ())
        if has_sign and name not in trained:
            raise RegkitError(
                f"Column '{name}' of {table.name} has percent signs, and the training rows had"
                " bare numbers, so 10% could mean 10 or 0.1. Write it as training had it; a"
                " workbook stores 10% as 0.1."
            )
        if name in trained and not has_sign and table.notation.sheet is not None:
            raise RegkitError(
                f"Column '{name}' was trained on percentages as printed, where 10% is 10, and a"
                f" workbook stores 10% as 0.1. Save {table.name} as CSV, with the percent signs."
            )
