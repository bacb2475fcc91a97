"""Any supported file as a table."""

from collections.abc import Collection
from functools import partial
from pathlib import Path

import pyarrow as pa

from regkit.config.schema import Source
from regkit.data.table import Table
from regkit.errors import RegkitError, listing, suggestion
from regkit.io.delimited import Reading, read_delimited, read_rows
from regkit.io.frames import table_of
from regkit.io.layout import ROWS_EXAMINED

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_table(
    path: Path, source: Source, wanted: Collection[str] = (), every_row: bool = False
) -> Table:
    """The file's first bytes tell its format. `wanted` names columns that it should have."""
    if not path.is_file():
        raise RegkitError(_absent(path))
    reading = Reading(path.name, source, wanted, every_row)
    try:
        with path.open("rb") as stream:
            magic = stream.read(4)
        if magic == b"PAR1":
            table = _read_parquet(path)
        elif magic in _WORKBOOKS:
            table = _read_workbook(path, reading)
        else:
            compression = "gzip" if magic.startswith(b"\x1f\x8b") else None
            table = read_delimited(partial(pa.input_stream, path, compression), reading)
    except OSError as error:
        raise RegkitError(f"Cannot read {path}: {error}.") from None
    if not len(table):
        raise RegkitError(f"{path.name} has no rows of data.")
    return table


def _absent(path: Path) -> str:
    if path.exists():
        return f"{path} is not a file. Give the path of a CSV, xlsx or Parquet file."
    siblings = [entry.name for entry in path.parent.glob("*")] if path.parent.is_dir() else []
    hint = suggestion(path.name, siblings)
    return f"There is no file {path}. {hint if hint.startswith('Did') else 'Check the path.'}"


def _read_parquet(path: Path) -> Table:
    import pandas as pd

    try:
        with path.open("rb") as stream:
            table = table_of(pd.read_parquet(stream), path.name)
    except ValueError as error:
        raise RegkitError(f"{path.name} is not readable as Parquet: {error}") from None
    table.row_numbers = range(1, len(table) + 1)
    return table


def _read_workbook(path: Path, reading: Reading) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        chosen = reading.source.sheet
        if chosen is not None and chosen not in book.sheet_names:
            hint = suggestion(chosen, book.sheet_names)
            raise RegkitError(f"{path.name} has no sheet '{chosen}'. {hint}")
        visible = [s.name for s in book.sheets_metadata if "Visible" in str(s.visible)]
        sheets = {}
        for name in [chosen] if chosen else visible:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            if len(cells := sheet.to_python(skip_empty_area=False)) > 1:
                sheets[name] = [[_cell(value) for value in row] for row in cells]
    except CalamineError as error:
        raise RegkitError(
            f"{path.name} is not a readable workbook ({error}). Save it again."
        ) from None
    if not sheets:
        raise RegkitError(f"{path.name} has no rows of data.")
    asked = {name.casefold() for name in reading.wanted}
    fitting = [
        name
        for name, rows in sheets.items()
        if any(cell.strip().casefold() in asked for row in rows[:40] for cell in row)
    ] or list(sheets)
    if len(fitting) > 1:
        raise RegkitError(
            f"{path.name} has the sheets {listing(fitting)}. Choose one with dataset.sheet=NAME."
        )
    rows = sheets[fitting[0]]
    return read_rows(rows, ",", reading.layout(rows[:ROWS_EXAMINED]), reading)


def _cell(value: object) -> str:
    if isinstance(value, float):
        # With an exponent, a stored number can never be taken for a grouped one such as 1.234.
        return str(int(value)) if value.is_integer() else f"{value:.17e}"
    return str(value)
