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
from regkit.data.columns import Labels
from regkit.io.files import read_table
from regkit.io.reading import Reading
from regkit.models.prediction import date_column, predict_table, remarks
from regkit.store.models import find_model, read_model
from regkit.support.arrays import Array
from regkit.support.text import inert

ROWS_AT_ONCE = 2**16


def predict(
    place: Path,
    file: Path,
    level: float | None,
    problem: int | None,
    reading: Mapping[str, Any],
    trust: bool,
) -> None:
    model = read_model(find_model(place, problem), trust)
    recipe = model.recipe
    if level is not None:
        model.quantile(level)  # refuse a bad level before reading a large file
    table = read_table(file, Reading.for_predicting(file.name, section_of(Source, reading), recipe))
    predicted = predict_table(model, table)
    bounds = None if level is None else model.interval(predicted.x, predicted.values, level)
    columns = {}
    for t, (target, values) in enumerate(zip(recipe.targets, predicted.values.T, strict=True)):
        columns[target] = values
        if bounds is not None:
            columns[f"{target}_lower"] = bounds[0][:, t]
            columns[f"{target}_upper"] = bounds[1][:, t]
    for remark in (*table.notes, *predicted.warnings, *remarks(model, table, predicted)):
        print(f"note: {remark}", file=sys.stderr)
    dates = {name: table.labels(name) for name in [date_column(recipe, table)] if name}
    _write(dates, columns, len(table))


def _write(labels: dict[str, Labels], numbers: dict[str, Array], rows: int) -> None:
    sys.stdout.buffer.write(_line([*labels, *numbers]).encode() + b"\n")
    texts = [
        pa.array([*(_line([value]) for value in own.values), ""]).take(
            own.codes % (len(own.values) + 1)
        )
        for own in labels.values()
    ]
    empty = '""' if len(labels) + len(numbers) == 1 else ""  # readers skip an empty line
    for start in range(0, rows, ROWS_AT_ONCE):
        parts = (values[start : start + ROWS_AT_ONCE] for values in numbers.values())
        cells = [text[start : start + ROWS_AT_ONCE] for text in texts]
        cells += [
            pa.array(p, mask=~np.isfinite(p)).cast(pa.string()).fill_null(empty) for p in parts
        ]
        lines = pc.binary_join_element_wise(*cells, ",").to_pylist()
        sys.stdout.buffer.write("\n".join([*lines, ""]).encode())


def _line(cells: list[str]) -> str:
    csv.writer(line := io.StringIO(), lineterminator="").writerow(map(inert, cells))
    return line.getvalue()
