"""CSV and its relatives, and a worksheet's rows, as a table. Arrow parses the bulk."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import chardet
import pyarrow as pa
from pyarrow import csv as arrow_csv

from regkit.data.columns import Labels
from regkit.data.table import Notation, Table
from regkit.errors import RegkitError
from regkit.io import cells
from regkit.io.arrow import floats_of, release_memory
from regkit.io.layout import Layout, Row, find_separator, first_rows, split_rows
from regkit.io.reading import Reading
from regkit.support.arrays import Array
from regkit.support.text import repeated_names, tidy

# With more candidates, detection garbles short Western files.
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
SAMPLE_BYTES = 2**20
# Not a whole number so long that float64 would round it: that is an identifier.
_PLAIN_NUMBER = re.compile(r"[-+]?(?!\d{16,}$)(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|")
PERHAPS_THOUSANDS = re.compile(r"[-+]?([1-9]\d{0,2}\.\d{3}|\d*)")


def read_delimited(opened: Callable[[], Any], reading: Reading) -> Table:
    """The file's cells, which are still text unless they are plain numbers.

    `opened` gives a new Arrow stream of the file.
    """
    with io.BufferedReader(opened()) as stream:
        head = sample = stream.read(SAMPLE_BYTES) + stream.readline(SAMPLE_BYTES)
        # Encodings differ only beyond ASCII, which a large file may first leave far down.
        while sample.isascii() and (block := stream.read(SAMPLE_BYTES)):
            sample = head if block.isascii() else block + stream.readline(SAMPLE_BYTES)
    encoding = reading.source.encoding or _detect_encoding(sample, reading)
    try:
        table = _read_text(opened, head, encoding, reading)
    except UnicodeError:
        raise RegkitError(
            f"{reading.name} is not all in the encoding {encoding}. Name its own with"
            " dataset.encoding=NAME, or save it again as CSV in UTF-8."
        ) from None
    except csv.Error:
        raise RegkitError(f"{reading.name} has an unclosed quote. Save it again as CSV.") from None
    return replace(table, notation=replace(table.notation, encoding=encoding))


def _detect_encoding(sample: bytes, reading: Reading) -> str:
    found = chardet.detect(
        sample,
        max_bytes=len(sample) + 1,
        include_encodings=ENCODINGS,
        no_match_encoding=None,
        compat_names=False,
    )["encoding"]
    # Any old encoding passes for Windows-1252, so new rows take the one that training was told.
    trained = reading.trained.encoding if reading.trained else None
    if found in (None, "cp1252") and trained and not trained.startswith("utf"):
        return trained
    if found is None:
        raise RegkitError(
            f"{reading.name} is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding with"
            " dataset.encoding=NAME, or save it as CSV in UTF-8, xlsx or Parquet."
        )
    return "utf-8" if found in ("ascii", "utf-8-sig") else found


def _read_text(opened: Callable[[], Any], head: bytes, encoding: str, reading: Reading) -> Table:
    text = codecs.getincrementaldecoder(encoding)().decode(head).removeprefix("\ufeff")
    if re.match(r'\s*(\[\s*[\[{]|\{\s*")|\s*<(\?xml|!doctype|html|table)', text, re.IGNORECASE):
        raise RegkitError(
            f"{reading.name} is {'HTML or XML' if text.lstrip()[0] == '<' else 'JSON'}, which"
            " regkit does not read. Save it as CSV, xlsx or Parquet."
        )
    separator = find_separator(text)
    layout = reading.layout(first_rows(text, separator))
    _refuse_split_decimals(layout, separator, reading)
    if _is_regular(text, layout, separator, reading):
        # Arrow balks at ragged rows further down: a footer, or a mistake whose row we name.
        with suppress(pa.ArrowInvalid):
            return _parse(opened, encoding, separator, separator, layout, layout.start, reading)
    codec = "utf-8-sig" if encoding == "utf-8" else encoding
    with io.TextIOWrapper(io.BufferedReader(opened()), codec, newline="") as lines:
        return read_rows(split_rows(lines, separator), separator, layout, reading)


def read_rows(rows: Iterable[Row], separator: str, layout: Layout, reading: Reading) -> Table:
    """Bring rows of any length to the table's width, then parse them like a regular file."""
    width, buffer = _width(layout, separator, reading), io.BytesIO()
    lines = io.TextIOWrapper(buffer, "utf-8", newline="", write_through=True)
    writer = csv.writer(lines)
    joined = _joins_fraction(layout, separator, reading)
    short = None
    for number, row in enumerate(islice(rows, layout.start, None), layout.start + 1):
        if joined and len(row) == width + 1:
            row = [*row[:-2], ",".join(filter(None, row[-2:]))]
        filled = sum(bool(cell.strip()) for cell in row)
        if len(row) < width and filled == 1 and row[0].startswith(("#", "```")):
            row = []
        elif len(row) > width and any(cell.strip() for cell in row[width:]):
            raise _ragged(reading, number, len(row), width, separator)
        elif len(row) < _fewest_cells(layout) and filled:
            if any(cells.read_number(tidy(cell)) for cell in row):
                raise _ragged(reading, number, len(row), width, separator)
            short = short or (number, len(row))
            row = []
        elif short and filled:
            raise _ragged(reading, *short, width, separator)
        if reading.every_row and row == [""] and width == 1:
            row = ["NA"]  # a quoted gap, as opposed to a blank line at the end
        elif reading.every_row and width > 1 and len(row) < width and not any(map(tidy, row)):
            continue  # a blank line, as opposed to a row of empty cells
        writer.writerow(row[:width] + [""] * (width - len(row)))
    opened = partial(pa.BufferReader, lines.detach().getvalue())
    return _parse(opened, "utf-8", ",", separator, layout, 0, reading)


def _fewest_cells(layout: Layout) -> int:
    """Unnamed cells at the end of a row may be absent."""
    named = [index for index, name in enumerate(layout.header or []) if name]
    return named[-1] + 1 + _has_row_names(layout) if named else layout.width


def _ragged(reading: Reading, number: int, found: int, width: int, separator: str) -> RegkitError:
    remedy = "Give it a cell for each column, empty if need be."
    if found > width:
        remedy = f"Put quotes round cells that contain '{separator}', such as a decimal comma."
    return RegkitError(f"{reading.name}, row {number} has {found} cells, not {width}. {remedy}")


def _is_regular(text: str, layout: Layout, separator: str, reading: Reading) -> bool:
    """Whether Arrow can read the file as it is."""
    lines = text.split("\n", layout.start)[: layout.start]
    return (
        separator != " "
        and not (reading.every_row and layout.width == 1)
        and f'{separator} "' not in text
        and all(line.count('"') % 2 == 0 for line in lines)
        and _width(layout, separator, reading) == layout.width
    )


def _width(layout: Layout, separator: str, reading: Reading) -> int:
    if layout.header is None:
        return layout.width
    return len(layout.header) + _has_row_names(layout) - _joins_fraction(layout, separator, reading)


def _has_row_names(layout: Layout) -> bool:
    """R writes a header without a cell for its row names."""
    if layout.header is None or len(layout.header) != layout.width - 1:
        return False
    names = [row[0] for row in layout.body]
    counting = names == [str(number + 1) for number in range(len(names))]
    words = len(set(names)) == len(names) and not any(map(cells.read_number, names))
    return (counting or words) and any(row[-1] for row in layout.body)


def _last_field_is_fraction(layout: Layout, separator: str) -> bool:
    """Whether an unnamed last column could be the digits after a decimal comma."""
    if separator != "," or not layout.header or layout.header[-1] or len(layout.header) < 2:
        return False
    ends = [row[-2:] for row in layout.body if len(row) == len(layout.header) and row[-1]]
    return bool(ends) and all(re.fullmatch(r"-?\d+,\d+", ",".join(end)) for end in ends)


def _joins_fraction(layout: Layout, separator: str, reading: Reading) -> bool:
    return reading.source.decimal == "comma" and _last_field_is_fraction(layout, separator)


def _refuse_split_decimals(layout: Layout, separator: str, reading: Reading) -> None:
    if _last_field_is_fraction(layout, separator) and not reading.source.decimal:
        assert layout.header
        example = next(",".join(row[-2:]) for row in layout.body if row[-1])
        raise RegkitError(
            f"{reading.name} is ambiguous: its last column has no name, so '{example}' can be two"
            f" cells or a decimal comma in '{layout.header[-2]}'. Set dataset.decimal=comma to"
            " join them or dataset.decimal=point to keep them apart."
        )


def _parse(
    opened: Callable[[], Any],
    encoding: str,
    separator: str,
    original_separator: str,
    layout: Layout,
    skip: int,
    reading: Reading,
) -> Table:
    width = _width(layout, original_separator, reading)
    header = ([""] * _has_row_names(layout) + (layout.header or [""] * width))[:width]
    names = [name or str(index) for index, name in enumerate(header)]
    samples = [[row[c] for row in layout.body if c < len(row)] for c in range(width)]
    decimal = _decimal_mark(samples, original_separator, reading)
    keep_text = reading.text_columns(names)
    plain = {
        str(c): names[c] not in keep_text and _reads_plainly(samples[c], decimal, reading)
        for c in range(width)
    }
    as_text = {name: pa.string() for name in plain if not plain[name]}

    def read(types: dict[str, Any]) -> Any:
        where = arrow_csv.ReadOptions(
            column_names=list(plain),
            skip_rows=skip,
            encoding=encoding,
            block_size=max(2**20, 1024 * width),
        )
        how = arrow_csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=bool(as_text),
            ignore_empty_lines=reading.every_row and width > 1,
        )
        gaps = [""] if reading.every_row else ["", "NA", "NaN"]
        what = arrow_csv.ConvertOptions(column_types=types, null_values=gaps)
        with opened() as stream:
            return arrow_csv.read_csv(stream, where, how, what)

    try:
        # Left to infer the types, Arrow would keep the whole file's text in memory.
        floats = dict.fromkeys(plain, pa.float64())
        parsed = read(floats | as_text) if layout.body else pa.schema(floats).empty_table()
    except pa.ArrowInvalid:  # a later cell is not a plain number
        parsed = read(as_text)
    rows, arrays = parsed.num_rows, parsed.columns
    del parsed
    columns: dict[str, Any] = {}
    for name in names:
        # Column by column, so that the file is never in memory twice.
        columns[name] = _column(arrays.pop(0))
        release_memory(rows)
    return Table(
        reading.name,
        columns,
        range(layout.start + 1, layout.start + 1 + rows),
        Notation(is_text=True, separator=original_separator, decimal=decimal),
        unnamed=frozenset(names[index] for index in range(width) if not header[index]),
        repeated=repeated_names(names),
    )


def _decimal_mark(samples: list[Row], separator: str, reading: Reading) -> str | None:
    """The mark that the user named, or the cells prove, or training had; None if it is open."""
    if reading.source.decimal:
        return reading.source.decimal
    unusual = {cell for column in samples for cell in column[:100] if "," in cell}
    marks = {number.mark for number in map(cells.read_number, unusual) if number} - {None}
    pointed = (cell for column in samples for cell in column if "." in cell)
    if any(number and number.mark == "point" for number in map(cells.read_number, pointed)):
        marks.add("point")
    if marks:
        return marks.pop() if len(marks) == 1 else None
    usual = "point" if separator != ";" and not any(map(cells.read_number, unusual)) else None
    if not reading.trained or not reading.trained.decimal:
        return usual
    # A file with another separator may come from a program with other habits.
    is_alike = len(samples) == 1 or separator == reading.trained.separator
    return reading.trained.decimal if is_alike or usual == reading.trained.decimal else None


def _reads_plainly(sample: Row, decimal: str | None, reading: Reading) -> bool:
    """Whether Arrow may take a point in this column for the decimal mark."""
    if not all(_PLAIN_NUMBER.fullmatch(cell) or cell in ("NA", "NaN") for cell in sample):
        return False
    if decimal == "point":
        return True
    return not reading.source.decimal and not all(map(PERHAPS_THOUSANDS.fullmatch, sample))


def _column(array: Any) -> Array | Labels:
    kind = array.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_null(kind):
        return floats_of(array)
    encoded = array.cast(pa.string()).fill_null("").dictionary_encode().combine_chunks()
    texts = [tidy(cell) or None for cell in encoded.dictionary.to_pylist()]
    return Labels.of(encoded.indices.to_numpy(), texts)
