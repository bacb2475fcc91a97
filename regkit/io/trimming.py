"""Rows and columns of a file that are not data: empty ones, a repeated header, totals, a footer."""

import re
from dataclasses import replace

import numpy as np

from regkit.data.table import Table, Text
from regkit.errors import counted
from regkit.io import cells
from regkit.support.arrays import Array

_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|average|mean):?", re.IGNORECASE)
_SENTENCE = re.compile(r":|^[*#]|( .+){3}")
LONGEST_FOOTER = 30


def trimmed(table: Table, every_row: bool) -> Table:
    filled = {name: _filled(column) for name, column in table.columns.items()}
    columns = {n: c for n, c in table.columns.items() if n not in table.unnamed or filled[n].any()}
    table = replace(table, columns=columns)
    keep, repeats_header = np.zeros(len(table), dtype=bool), np.ones(len(table), dtype=bool)
    for name, column in columns.items():
        keep |= filled[name]
        if name not in table.unnamed:
            found = isinstance(column, Text) and name in column.values
            repeats_header &= found and column.codes == column.values.index(name)  # type: ignore[union-attr]
    if set(columns) - table.unnamed:
        keep &= ~repeats_header
    if len(columns) == 1 and keep.any():
        # In a lone column, an empty row is a gap in the series.
        keep[: np.flatnonzero(keep)[-1]] = True
    for row in np.flatnonzero(keep)[: -LONGEST_FOOTER - 1 : -1]:
        if len(columns) == 1 or not (what := _not_data(table, row, every_row)):
            break
        keep[row] = False
        table.note(f"Left out row {table.row_numbers[row]} of {table.name}: {what}.")
    if every_row and keep.any():
        empty = ~np.any([filled[name] for name in columns], axis=0)
        keep |= empty & (np.arange(len(keep)) < np.flatnonzero(keep)[-1])
        if (last := int(np.count_nonzero(empty & ~keep))) and len(columns) > 1:
            table.note(f"Left out {counted(last, 'empty row')} at the end of {table.name}.")
    if keep.all():
        return table
    rows = np.flatnonzero(keep)
    columns = {n: c.take(rows) if isinstance(c, Text) else c[rows] for n, c in columns.items()}
    return replace(table, columns=columns, row_numbers=rows + table.row_numbers[0])


def _filled(column: Array | Text) -> Array:
    if isinstance(column, Text):
        return np.array([bool(value) for value in column.values])[column.codes]
    return ~np.isnan(column)


def _not_data(table: Table, row: int, every_row: bool) -> str | None:
    words, others = [], 0
    for column in table.columns.values():
        if not isinstance(column, Text):
            others += not np.isnan(column[row])
        elif not cells.is_gap_among_numbers(text := column.values[column.codes[row]]):
            lone = column.counts[column.codes[row]] == 1 and not cells.is_date(text)
            if lone and cells.read_number(text) is None:
                words.append(text)
                # As in 'Ann,,', it may be a name whose row has only gaps.
                others += every_row and not column.is_numeric and not _SENTENCE.search(text)
            else:
                others += 1
    if words and _TOTAL.fullmatch(words[0]):
        return "a summary of the other rows"
    return "a note below the table" if words and not others else None
