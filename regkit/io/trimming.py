"""Rows and columns of a file that are not data: empty ones, a repeated header, totals, a footer."""

import re
from dataclasses import replace
from math import ceil

import numpy as np

from regkit.data.columns import GAP, Labels
from regkit.data.dates import is_clock, is_date
from regkit.data.table import Table
from regkit.errors import counted
from regkit.io import cells
from regkit.io.reading import Reading
from regkit.support.arrays import Array

LONGEST_FOOTER = 30  # rows
MOST_SUMMARY_ROWS = 3  # such as a total, a mean and a grand total
MOST_LABELS_SEARCHED = 100_000  # a column with more holds numbers or identifiers
ROWS_SAMPLED = 20  # enough to tell what a column usually holds
# 1 + 2 = 3 happens by chance. The less a row's label gives it away, the more cells it must sum.
CELLS_SUMMED_IF_MARKED, CELLS_SUMMED_IF_NAMED, CELLS_SUMMED_IF_PLAIN = 2, 3, 8
_SUM_WORD = re.compile(r"(grand |sub)?(totals?|sum):?", re.IGNORECASE)
_SUBTOTAL = re.compile(r"^(sub-? ?)?total\b|\btotal$", re.IGNORECASE)
_MEAN_WORD = re.compile(r"(average|mean|avg\.?):?", re.IGNORECASE)
_SENTENCE = re.compile(r":|^[*#]|( .+){3}")


def trim(table: Table, reading: Reading) -> Table:
    filled = {name: ~table.gaps(name) for name in table.columns}
    columns = {n: c for n, c in table.columns.items() if n not in table.unnamed or filled[n].any()}
    table = replace(table, columns=columns)
    has_cells = np.zeros(len(table), dtype=bool)
    for name in columns:
        has_cells |= filled[name]
    keep = has_cells & ~_repeats_header(table)
    for find in (_subtotals, _footer) if len(columns) > 1 else ():
        for row, what in find(table, np.flatnonzero(keep), reading):
            keep[row] = False
            table.notes.append(f"Left out row {table.row_numbers[row]} of {table.name}: {what}.")
    # An empty row is a gap in a lone column's series, and keeps its place among predictions.
    if (len(columns) == 1 or reading.every_row) and keep.any():
        end = np.flatnonzero(keep)[-1]
        keep[:end] |= ~has_cells[:end]
        if len(columns) > 1 and (empty := int(np.count_nonzero(~has_cells[end:]))):
            table.notes.append(
                f"Left out {counted(empty, 'empty row')} at the end of {table.name}."
            )
    return table if keep.all() else table.take(np.flatnonzero(keep))


def _repeats_header(table: Table) -> Array:
    named = [name for name in table.columns if name not in table.unnamed]
    repeats = np.full(len(table), bool(named))
    for name in named:
        column = table.columns[name]
        if not isinstance(column, Labels) or name not in column.values:
            return np.zeros(len(table), dtype=bool)
        repeats &= column.codes == column.values.index(name)
    return repeats


def _subtotals(table: Table, rows: Array, reading: Reading) -> list[tuple[int, str]]:
    """Rows that are labelled as totals, and that sum the rows before them, after them or all."""
    is_labelled = np.zeros(len(table), dtype=bool)
    for name, column in table.columns.items():
        if isinstance(column, Labels) and len(column.values) <= MOST_LABELS_SEARCHED:
            known = reading.levels_of(name)
            words = [bool(_SUBTOTAL.search(text)) and text not in known for text in column.values]
            is_labelled |= column.by_row(np.array(words, dtype=bool), False)
    if not len(labelled := np.flatnonzero(is_labelled[rows])):
        return []
    numbers = np.column_stack([_numbers(table, name)[rows] for name in table.columns])
    blocks = np.split(np.where(is_labelled[rows, None], np.nan, numbers), labelled)
    sums = np.array([np.nansum(block, axis=0) for block in blocks])
    cells_summed = np.array([np.count_nonzero(np.nan_to_num(block), axis=0) for block in blocks])
    found = []
    for index, position in enumerate(labelled):
        own = numbers[position]
        for part in (slice(index, index + 1), slice(index + 1, index + 2), slice(None)):
            summed = cells_summed[part].sum(axis=0)
            agrees = np.isclose(sums[part].sum(axis=0), own, rtol=1e-6) & (summed > 1)
            mostly = 2 * agrees.sum() >= np.isfinite(own).sum()
            if mostly and summed[agrees].sum() >= CELLS_SUMMED_IF_NAMED:
                found.append((rows[position], "a summary of the other rows"))
                break
    return found


def _footer(table: Table, rows: Array, reading: Reading) -> list[tuple[int, str]]:
    """The notes at the end of these rows, and the summaries above the notes."""
    found: list[tuple[int, str]] = []
    while len(rows) and len(found) < LONGEST_FOOTER and _is_note(table, rows[-1], reading):
        found.append((rows[-1], "a note below the table"))
        rows = rows[:-1]
    for count in range(min(MOST_SUMMARY_ROWS, len(rows) - 2), 0, -1):
        if all(_is_summary(table, row, rows[:-count], reading) for row in rows[-count:]):
            return found + [(row, "a summary of the other rows") for row in rows[-count:]]
    return found


def _cell(table: Table, name: str, row: int) -> str | float | None:
    """A number, other text, or None for a gap."""
    column = table.columns[name]
    if not isinstance(column, Labels):
        return None if np.isnan(value := table.numbers(name)[row]) else float(value)
    if column.codes[row] == GAP:
        return None
    return _meaning(column.values[column.codes[row]], table.notation.decimal)


def _meaning(text: str, decimal: str | None) -> str | float | None:
    if number := cells.read_number(text):
        return number.under(number.mark or decimal)
    return None if cells.is_gap_among_numbers(text) else text


def _is_new_word(table: Table, name: str, row: int, reading: Reading) -> bool:
    """Whether the cell is text that is no date, and no other row or known level has it."""
    if not isinstance(text := _cell(table, name, row), str) or is_date(text) or is_clock(text):
        return False
    known = reading.levels_of(name)
    column = table.labels(name)
    return text not in known and bool(column.counts[column.codes[row]] == 1)


def _holds_words(table: Table, name: str, rows: Array) -> bool:
    """As opposed to numbers or dates."""
    above = [_cell(table, name, row) for row in rows[:: ceil(len(rows) / ROWS_SAMPLED)]]
    words = sum(isinstance(cell, str) and not (is_date(cell) or is_clock(cell)) for cell in above)
    return 2 * words > sum(cell is not None for cell in above)


def _is_note(table: Table, row: int, reading: Reading) -> bool:
    filled = [name for name in table.columns if _cell(table, name, row) is not None]
    if not filled or not all(_is_new_word(table, name, row, reading) for name in filled):
        return False
    # As in 'Ann,,', a row to predict may have a name and only gaps.
    return not reading.every_row or not any(
        _holds_words(table, name, np.arange(row + 1))
        and not _SENTENCE.search(str(_cell(table, name, row)))
        for name in filled
    )


def _is_summary(table: Table, row: int, others: Array, reading: Reading) -> bool:
    """Whether the row's numbers are the sums of the others', or its label says what they are."""
    numbers, labels, is_marked = {}, [], False
    for name in table.columns:
        cell = _cell(table, name, row)
        if isinstance(cell, float):
            numbers[name] = cell
        elif cell is None:
            is_marked |= all(
                _cell(table, name, other) is not None for other in others[-ROWS_SAMPLED:]
            )
        elif _is_new_word(table, name, row, reading):
            labels.append(cell)
            if not _holds_words(table, name, others):
                if _SUM_WORD.fullmatch(cell) or _MEAN_WORD.fullmatch(cell):
                    return True
                is_marked = True
        else:
            return False  # it has a date or a level, as rows of data do

    columns = ((_numbers(table, name)[others], value) for name, value in numbers.items())
    if any(map(_SUM_WORD.fullmatch, labels)):
        # The rows may be an excerpt of those that were summed.
        return any(abs(value) > np.nanmax(abs(above), initial=0) for above, value in columns)
    if any(map(_MEAN_WORD.fullmatch, labels)):
        return bool(numbers) and all(_is_mean(value, above) for above, value in columns)
    summed = 0
    for above, value in columns:
        if not np.isclose(np.nansum(above), value, rtol=1e-9, atol=_rounding(value, len(above))):
            return False
        summed += int(np.count_nonzero(np.nan_to_num(above)))
    if is_marked:
        return summed >= CELLS_SUMMED_IF_MARKED * max(len(numbers), 1)
    return summed >= (CELLS_SUMMED_IF_NAMED if labels else CELLS_SUMMED_IF_PLAIN)


def _numbers(table: Table, name: str) -> Array:
    column = table.columns[name]
    if not isinstance(column, Labels):
        return table.numbers(name)
    meanings = (_meaning(text, table.notation.decimal) for text in column.values)
    return column.by_row([m if isinstance(m, float) else np.nan for m in meanings], np.nan)


def _is_mean(value: float, above: Array) -> bool:
    present = above[~np.isnan(above)]
    return len(present) > 0 and bool(np.isclose(present.mean(), value, rtol=0.01, atol=0.005))


def _rounding(value: float, count: int) -> float:
    """How far a sum printed with two or more decimals can be from the sum of rounded cells."""
    decimals = len(f"{value:.12f}".rstrip("0").partition(".")[2])
    return 10.0**-decimals * np.sqrt(count) if decimals >= 2 else 0.0
