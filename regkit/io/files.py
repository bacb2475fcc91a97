"""Any supported file as a typed table. Its first bytes tell its format."""

import io
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from regkit.data.table import Table
from regkit.errors import RegkitError, did_you_mean, listing
from regkit.io.arrow import release_memory, table_of_arrow
from regkit.io.delimited import read_delimited
from regkit.io.guessing import guess_types, without_marks
from regkit.io.reading import Reading
from regkit.io.trimming import trim
from regkit.support.progress import activity

Opener = Callable[[], Any]  # gives a new Arrow stream of the file's bytes

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\x28\xb5\x2f\xfd": "zstd"}
_ARROW_FORMATS = {b"PAR1": "Parquet", b"ARROW1": "Feather"}
_OTHER_FORMATS = {
    b"%PDF": "a PDF document",
    b"SQLite format": "a SQLite database",
    b"\x89HDF": "an HDF5 file",
    b"\x93NUMPY": "a NumPy array",
    b"\xfd7zXZ": "compressed with xz",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"<stata_dta>": "a Stata file",
    b"$FL2": "an SPSS file",
}


def read_table(path: Path, reading: Reading) -> Table:
    if not path.is_file():
        raise RegkitError(_explain_absence(path))
    try:
        with activity(f"Reading {path.name}"):
            table = _read(partial(pa.input_stream, path, None), reading)
    except OSError as error:
        raise RegkitError(f"Cannot read {path}: {error}.") from None
    if not len(table):
        raise RegkitError(f"{reading.name} has no rows of data.")
    table.notes[:0] = _notes_on_reading(table, reading)
    return table


def _read(opened: Opener, reading: Reading) -> Table:
    with opened() as stream:
        start = stream.read(16)

    def format_among(formats: dict[bytes, str]) -> str | None:
        return next((name for magic, name in formats.items() if start.startswith(magic)), None)

    if other := format_among(_OTHER_FORMATS):
        raise RegkitError(
            f"{reading.name} is {other}, which regkit does not read. Save it as CSV, xlsx or"
            " Parquet."
        )
    if typed := format_among(_ARROW_FORMATS):
        return _read_typed(opened, typed, reading)
    if compression := format_among(_COMPRESSIONS):
        table = read_delimited(lambda: pa.input_stream(opened(), compression), reading)
    elif start.startswith((_ZIP, _OLD_EXCEL)):
        from regkit.io.workbooks import read_workbook

        with opened() as stream:
            content = io.BytesIO(stream.read())
        if (member := _lone_member(content, reading)) is not None:
            return _read(partial(pa.BufferReader, member), reading)
        table = read_workbook(content, reading)
    else:
        table = read_delimited(opened, reading)
    return guess_types(trim(table, reading), reading)


def _read_typed(opened: Opener, form: str, reading: Reading) -> Table:
    from pyarrow import feather, parquet

    from regkit.io import kept

    try:
        with opened() as stream:
            if form == "Parquet":
                file = parquet.ParquetFile(stream)
                schema, rows, arrays = file.schema_arrow, file.metadata.num_rows, _one_by_one(file)
            else:
                arrow = feather.read_table(stream)
                schema, rows, arrays = arrow.schema, len(arrow), arrow.columns
            table = table_of_arrow(schema, arrays, rows, reading.name)
    except pa.ArrowException as error:
        raise RegkitError(f"{reading.name} is not readable as {form}: {error}") from None
    table = replace(table, row_numbers=range(1, rows + 1))
    if kept.KEY in (schema.metadata or {}):
        table = kept.as_kept(table, schema)
    return replace(
        table,
        columns={name: without_marks(c, reading.na_values) for name, c in table.columns.items()},
        notation=replace(table.notation, na_values=sorted(reading.na_values)),
    )


def _one_by_one(file: Any) -> Iterator[Any]:
    """A Parquet file's columns, so that it is never in memory twice."""
    for position in range(len(file.schema_arrow)):
        yield file.reader.read_column(position)
        release_memory(file.metadata.num_rows)


def _lone_member(content: io.BytesIO, reading: Reading) -> bytes | None:
    """The one file in a zip archive; None for a workbook, which is a zip archive too."""
    try:
        with zipfile.ZipFile(content) as archive:
            names = archive.namelist()
            if {"[Content_Types].xml", "mimetype"} & set(names):
                return None
            files = [n for n in names if not n.endswith("/") and not n.startswith("__MACOSX/")]
            if len(files) != 1:
                raise RegkitError(
                    f"{reading.name} is a zip archive of {len(files)} files ({listing(files)})."
                    " Unpack it, and name the one with the data."
                )
            return archive.read(files[0])
    except zipfile.BadZipFile:
        return None
    except RuntimeError as error:  # it is encrypted, or packed in a way that Python lacks
        raise RegkitError(f"Cannot unpack {reading.name} ({error}). Unpack it first.") from None
    finally:
        content.seek(0)


def _notes_on_reading(table: Table, reading: Reading) -> Iterator[str]:
    notation, source = table.notation, reading.source
    if notation.encoding not in (None, "utf-8", "utf-8-sig"):
        name = "Windows-1252" if notation.encoding == "cp1252" else notation.encoding.upper()
        remedy = " If letters look wrong, name its encoding, as in dataset.encoding=cp1251."
        is_a_guess = notation.encoding == "cp1252" and not source.encoding
        yield f"Read {table.name} as {name}.{remedy if is_a_guess else ''}"
    applies = {
        "sheet": notation.sheet is not None,
        "encoding": notation.encoding is not None,
        "decimal": notation.is_text,
        "header": notation.is_text,
    }
    for setting, does in applies.items():
        if getattr(source, setting) is not None and not does:
            yield f"dataset.{setting} does not apply to the format of {table.name}."


def _explain_absence(path: Path) -> str:
    if path.exists():
        return f"{path} is not a file. Give the path of a CSV, xlsx or Parquet file."
    siblings = [entry.name for entry in path.parent.glob("*")] if path.parent.is_dir() else []
    return f"There is no file {path}. {did_you_mean(path.name, siblings) or 'Check the path.'}"
