"""The sheet of a workbook that holds the data, as rows of text."""

from dataclasses import replace
from typing import IO

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetVisibleEnum,
)

from regkit.data.columns import Labels
from regkit.data.table import Table
from regkit.errors import RegkitError, listing, suggestion
from regkit.io.delimited import PERHAPS_THOUSANDS, read_rows
from regkit.io.layout import ROWS_EXAMINED, Row
from regkit.io.reading import Reading

# With an exponent, a stored 1.234 can never be taken for a thousand and more.
_EXPONENT = "e+0"


def read_workbook(stream: IO[bytes], reading: Reading) -> Table:
    try:
        sheets = _candidate_sheets(CalamineWorkbook.from_filelike(stream), reading)
    except CalamineError as error:
        raise RegkitError(
            f"{reading.name} is not a readable workbook ({error}). Save it again."
        ) from None
    sheet = _choose_sheet(sheets, reading)
    table = read_rows(sheets[sheet], ",", reading.layout(sheets[sheet][:ROWS_EXAMINED]), reading)
    for name in reading.text_columns(table.columns):
        if isinstance(column := table.columns[name], Labels):
            values = [value.removesuffix(_EXPONENT) for value in column.values]
            table.columns[name] = replace(Labels.of(column.codes, values), by_value=True)
    return replace(table, notation=replace(table.notation, sheet=sheet))


def _candidate_sheets(book: CalamineWorkbook, reading: Reading) -> dict[str, list[Row]]:
    """The sheet that the user named, or else the visible ones that have rows."""
    chosen = reading.source.sheet
    if chosen is not None and chosen not in book.sheet_names:
        hint = suggestion(chosen, book.sheet_names)
        raise RegkitError(f"{reading.name} has no sheet '{chosen}'. {hint}")
    visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    sheets = {name: _rows(book, name) for name in ([chosen] if chosen else visible)}
    return {name: rows for name, rows in sheets.items() if len(rows) > 1}


def _choose_sheet(sheets: dict[str, list[Row]], reading: Reading) -> str:
    if not sheets:
        raise RegkitError(f"{reading.name} has no rows of data.")
    wanted = {name.casefold() for name in reading.wanted}
    fitting = [
        name
        for name, rows in sheets.items()
        if any(cell.strip().casefold() in wanted for row in rows[:40] for cell in row)
    ] or list(sheets)
    if len(fitting) > 1:
        raise RegkitError(
            f"{reading.name} has the sheets {listing(fitting)}. Choose one with dataset.sheet=NAME."
        )
    return fitting[0]


def _rows(book: CalamineWorkbook, name: str) -> list[Row]:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # in OpenDocument
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    rows = [[_text(value) for value in row] for row in sheet.to_python(skip_empty_area=False)]
    # A label merged over several rows belongs to each. One merged across columns is a title.
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and any(row):
                row[left] = rows[top][left]
    return rows


def _text(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    if value.is_integer():
        return str(int(value))
    return repr(value) + (_EXPONENT if PERHAPS_THOUSANDS.fullmatch(repr(value)) else "")
