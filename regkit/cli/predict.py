"""`regkit predict`: a row of CSV for each row of a file."""

import csv
import io
import os
import stat
import sys
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regkit.config.schema import Source, section_of
from regkit.data.columns import GAP, Labels
from regkit.data.size import refuse_large_features
from regkit.errors import RegkitError
from regkit.io.files import read_table
from regkit.io.reading import Reading
from regkit.models.delivered import Model
from regkit.models.prediction import date_column, predict_table, remarks
from regkit.store.models import find_model, read_model
from regkit.support.arrays import Array
from regkit.support.progress import activity, printing
from regkit.support.text import inert

ROWS_AT_ONCE = 2**16


@activity("Loading the model")
def choose_model(path: Path, problem: int | None, trial: int | None, trust: bool) -> Model:
    """`path` is a sweep's folder or a model's file."""
    if trial is None:
        return read_model(find_model(path, problem), trust)
    if path.is_file():
        raise RegkitError(f"{path} is one trial's model. For --trial, name its sweep's folder.")
    from regkit.any_trial import find_trial, model_from_folder
    from regkit.store.reading import read_result

    stored = read_result(path, trust)
    row = find_trial(stored.table("trials"), trial, problem)
    return model_from_folder(stored, row)


@activity("Predicting")
def predict(model: Model, file: Path, level: float | None, reading: Mapping[str, Any]) -> None:
    recipe = model.recipe
    if level is not None:
        model.quantile(level)  # refuse a bad level before reading a large file
    table = read_table(file, Reading.for_predicting(file.name, section_of(Source, reading), recipe))
    refuse_large_features(table, recipe, "Predict for a part of the file at a time.")
    predicted = predict_table(model, table)
    bounds = None if level is None else model.interval(predicted.x, predicted.values, level)
    columns = {}
    for t, (target, values) in enumerate(zip(recipe.targets, predicted.values.T, strict=True)):
        columns[target] = values
        if bounds is not None:
            columns[f"{target}_lower"] = bounds[0][:, t]
            columns[f"{target}_upper"] = bounds[1][:, t]
    for remark in (*table.notes, *predicted.warnings, *remarks(model, table, predicted)):
        with printing():
            print(f"note: {remark}", file=sys.stderr)
    dates = {name: table.labels(name) for name in [date_column(recipe, table)] if name}
    _write(dates, columns, len(table))


@activity("Writing the predictions")
def _write(labels: dict[str, Labels], numbers: dict[str, Array], rows: int) -> None:
    _print([_line([*labels, *numbers])])
    texts = [_cells_of(own) for own in labels.values()]
    empty = '""' if len(labels) + len(numbers) == 1 else ""  # readers skip an empty line
    for start in range(0, rows, ROWS_AT_ONCE):
        parts = (values[start : start + ROWS_AT_ONCE] for values in numbers.values())
        cells = [text[start : start + ROWS_AT_ONCE] for text in texts]
        cells += [
            pa.array(p, mask=~np.isfinite(p)).cast(pa.string()).fill_null(empty) for p in parts
        ]
        _print(pc.binary_join_element_wise(*cells, ",").to_pylist())


def _cells_of(labels: Labels) -> Any:
    """Each row's text as a cell of CSV, which is empty for a gap."""
    cells = pa.array([_line([value]) for value in labels.values], pa.string())
    return cells.take(pa.array(labels.codes, mask=labels.codes == GAP)).fill_null("")


def _print(lines: list[str]) -> None:
    with nullcontext() if _goes_to_a_file() else printing():
        sys.stdout.buffer.write("\n".join([*lines, ""]).encode())
        sys.stdout.buffer.flush()


def _goes_to_a_file() -> bool:
    """Anything else, even a pipe, may end on the screen."""
    with suppress(OSError):
        return stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
    return False


def _line(cells: list[str]) -> str:
    csv.writer(line := io.StringIO(), lineterminator="").writerow(map(inert, cells))
    return line.getvalue()
