"""`regkit predict`: a row of CSV for each row of a file."""

import csv
import io
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regkit.config.schema import Source, section_of
from regkit.io.files import read_table
from regkit.store.models import find_model, read_model
from regkit.support.arrays import Array
from regkit.support.text import inert

ROWS_AT_ONCE = 2**16


def predict(
    place: Path, file: Path, level: float | None, problem: int | None, reading: Mapping[str, Any]
) -> None:
    model = read_model(find_model(place, problem))
    half_widths = None if level is None else model.half_width(level)
    table = read_table(file, section_of(Source, reading), model.recipe.needed, every_row=True)
    x = model.features_of(table)
    columns = {}
    for t, (target, values) in enumerate(
        zip(model.recipe.targets, model.predict(x).T, strict=True)
    ):
        columns[target] = values
        if half_widths is not None:
            columns[f"{target}_lower"] = values - half_widths[t]
            columns[f"{target}_upper"] = values + half_widths[t]
    for remark in model.remarks(table, x):
        print(f"note: {remark}", file=sys.stderr)
    _write(columns, len(x))


def _write(columns: dict[str, Array], rows: int) -> None:
    csv.writer(header := io.StringIO(), lineterminator="\n").writerow(map(inert, columns))
    sys.stdout.buffer.write(header.getvalue().encode())
    empty = '""' if len(columns) == 1 else ""  # readers skip a line with nothing on it
    for start in range(0, rows, ROWS_AT_ONCE):
        parts = (values[start : start + ROWS_AT_ONCE] for values in columns.values())
        cells = [
            pa.array(p, mask=~np.isfinite(p)).cast(pa.string()).fill_null(empty) for p in parts
        ]
        lines = pc.binary_join_element_wise(*cells, ",").to_pylist()
        sys.stdout.buffer.write("\n".join([*lines, ""]).encode())
