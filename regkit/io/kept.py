"""A table from memory as a Parquet file, from which the very same table is read back.

Parquet alone would lose a category's order and its unused levels, and which columns are a frame's
index. A note in the file's metadata keeps those. Any other reader sees numbers, dates and text.
"""

import json
from dataclasses import replace
from typing import IO, Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from regkit.data.columns import GAP, Column, Dates, Fault, Labels, TypedDates
from regkit.data.dates import WrittenDates
from regkit.data.table import Table
from regkit.errors import RegkitError
from regkit.io.arrow import with_numbers

KEY = b"regkit"


def write_kept(table: Table, stream: IO[bytes]) -> None:
    note = {
        "name": table.name,
        "index": sorted(table.index),
        "added": sorted(table.added),
        "repeated": sorted(table.repeated),
        "labels": {
            name: _describe(table.labels(name), is_clock=isinstance(column, Dates))
            for name, column in table.columns.items()
            if isinstance(column, Labels | WrittenDates)
        },
    }
    arrays = {name: _to_arrow(column) for name, column in table.columns.items()}
    parquet.write_table(pa.table(arrays, metadata={KEY: json.dumps(note)}), stream)


def as_kept(table: Table, schema: Any) -> Table:
    """The table that was written, from the one that any Parquet file gives."""
    try:
        note = json.loads(schema.metadata[KEY])
        restored = {
            name: _restore(table.labels(name), described)
            for name, described in note["labels"].items()
            if name in table.columns
        }
    except (LookupError, TypeError, ValueError):  # Arrow keeps the note through any edit
        raise RegkitError(
            f"{table.name} has been edited since regkit wrote it, and its note on the columns no"
            " longer fits. Save it without its metadata, as pandas does."
        ) from None
    return Table(
        note["name"],
        table.columns | restored,
        range(len(table)),
        repeated=frozenset(note["repeated"]),
        index=frozenset(note["index"]),
        added=set(note["added"]),
    )


def _to_arrow(column: Column) -> Any:
    if isinstance(column, np.ndarray):
        return pa.array(column)
    if isinstance(column, TypedDates):
        return pa.array(column.instants)
    labels = column if isinstance(column, Labels) else column.text()
    codes = pa.array(labels.codes, mask=labels.codes == GAP)
    return pa.array(labels.values, pa.large_string()).take(codes)


def _describe(labels: Labels, is_clock: bool) -> dict[str, Any]:
    """Values other than a category's are in the order in which the rows first hold them."""
    return {
        "kind": labels.kind,
        "levels": labels.values if labels.kind == "categories" else None,
        "by_value": labels.by_value,
        "fault": labels.fault,
        "is_clock": is_clock,
    }


def _restore(read: Labels, described: dict[str, Any]) -> Column:
    labels = Labels(read.codes, read.values, described["kind"])
    if (levels := described["levels"]) is not None:
        code_of = {level: code for code, level in enumerate(levels)}
        codes = read.by_row([code_of[value] for value in read.values], GAP).astype(np.int32)
        labels = replace(labels, codes=codes, values=levels)
    if described["is_clock"]:
        return WrittenDates(labels, is_clock=True)
    if described["fault"]:
        return replace(labels, numbers=np.zeros(0), fault=Fault(*described["fault"]))
    return with_numbers(labels) if described["by_value"] else labels
