"""Where the table lies among a file's first rows: its separator, its header and its width."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise

from regkit.errors import RegkitError
from regkit.io import cells
from regkit.support.text import tidy

Row = list[str]
SEPARATORS = ("\t", ";", "|", ",", " ")  # a later one is likelier to occur inside a cell
_SPACED_CELL = re.compile(r'"([^"]*)"|(\S+)')
ROWS_EXAMINED = 300


@dataclass(frozen=True)
class Layout:
    header: Row | None
    start: int  # rows before the data
    width: int
    body: list[Row]  # the first rows of data, tidied


def split_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        return ([a or b for a, b in _SPACED_CELL.findall(line)] for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def first_rows(text: str, separator: str) -> list[Row]:
    rows = split_rows(io.StringIO(text, newline=""), separator)
    return list(islice(rows, ROWS_EXAMINED))


def find_separator(text: str) -> str:
    if declared := re.match(r'"?sep=(.)"?\s', text):
        return declared[1]
    best, best_score = ",", 0.0
    for separator in SEPARATORS:
        rows = [row for row in first_rows(text, separator) if is_content(row)]
        width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
        # Words split at spaces too, but then they are not mostly numbers.
        numbers = any(cells.read_number(cell) for row in rows[-5:] for cell in row)
        if width < 2 or (separator == " " and not numbers):
            continue
        score = count / len(rows)
        if separator == " " and best_score >= 0.5:
            # Tabs and spaces are mixed if tabs leave rows ragged, or several numbers in a cell.
            better = best == "\t" and score == 1 and (best_score < 1 or _tabs_miss_cells(text))
        else:
            better = score > max(best_score + 0.25 * bool(best_score), 0.3)
        if better:
            best, best_score = separator, score
    return best


def _tabs_miss_cells(text: str) -> bool:
    def is_several_numbers(cell: str) -> bool:
        parts = cell.split()
        return all(map(cells.read_number, parts or [""])) and not cells.read_number(tidy(cell))

    rows = [row for row in first_rows(text, "\t") if is_content(row)]
    return all(any(map(is_several_numbers, row)) for row in rows[-3:])


def is_content(row: Row) -> bool:
    filled = [cell for cell in row if cell.strip()]
    return bool(filled) and not (len(filled) == 1 and row[0].startswith(("# ", "```")))


def find_layout(rows: list[Row], name: str, wanted: Collection[str], header: bool | None) -> Layout:
    """`wanted` names columns that the user asked for, which gives away a header of numbers."""
    content = {i: list(map(tidy, row)) for i, row in enumerate(rows) if is_content(row)}
    if not content:
        raise RegkitError(f"{name} is empty.")
    width = Counter(len(row) for row in reversed(content.values())).most_common(1)[0][0]
    full = [row for row in content.values() if len(row) == width]
    later = full[len(full) // 3 :][:40]
    numeric = [c for c in range(width) if _mostly_numbers([row[c] for row in later])]
    typical = sorted(map(_filled, later))[len(later) // 2]

    def has_words(row: Row) -> bool:
        return any(_is_word(row[c]) for c in numeric if c < len(row))

    def has_numbers(row: Row) -> bool:
        return any(cells.read_number(row[c]) for c in numeric if c < len(row))

    wide = [i for i, row in content.items() if _is_wide(row, width, typical)]
    first_data = next(
        (i for i in wide if has_numbers(content[i]) and not has_words(content[i])), None
    )
    above = [i for i in wide if first_data is None or i < first_data]
    asked = {word.casefold() for word in wanted if not (word.isdigit() and int(word) < width)}
    named = [i for i in list(content)[:40] if asked & {cell.casefold() for cell in content[i]}]
    if header is False:
        header_row = None
    elif named:
        header_row = max(named, key=lambda i: (i in wide, _filled(content[i]), -i))
    elif first_data is None:
        header_row = next(iter(wide or content))
    elif above:
        # A row of group names or of units has fewer distinct cells than the header beside it.
        header_row = max(above, key=lambda i: (len(set(content[i]) - {""}), -i))
    else:
        header_row = first_data if header or _counts_up(content[first_data]) else None

    start = (wide or [0])[0] if header_row is None else header_row + 1
    if (
        header_row is not None
        and start in above
        and len(numeric) > 1
        and not has_numbers(content[start])
    ):
        start += has_words(content[start])  # units
    body = [row for i, row in content.items() if i >= start]
    return Layout(None if header_row is None else content[header_row], start, width, body)


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _is_wide(row: Row, width: int, typical: int) -> bool:
    """As opposed to a title, or export details such as 'Author, …'."""
    return len(row) >= width - 1 and _filled(row) >= min(max(typical / 2, 2), typical, width)


def _is_word(cell: str) -> bool:
    return not cells.is_gap_among_numbers(cell) and cells.read_number(cell) is None


def _mostly_numbers(column: Row) -> bool:
    present = [cell for cell in column if not cells.is_gap_among_numbers(cell)]
    return 2 * sum(map(_is_word, present)) < len(present)


def _counts_up(row: Row) -> bool:
    """Names that are numbers: 0, 1, 2, … or evenly spaced years or wavelengths."""
    values = [int(cell) for cell in row if cell.isascii() and cell.isdigit()]
    steps = {b - a for a, b in pairwise(values)}
    if len(values) < max(3, len(row) - 1) or len(steps) != 1 or steps == {0}:
        return False
    return values[0] >= 200 or (values[0] == 0 and steps == {1})
