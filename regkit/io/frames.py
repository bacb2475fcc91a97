"""Arrays and data frames (pandas, polars, Arrow) as tables. Their types are taken as meant."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from regkit.config.schema import Source
from regkit.data.columns import LARGEST_EXACT_INTEGER, Column, TypedDates
from regkit.data.recipe import Recipe
from regkit.data.table import Notation, Table
from regkit.errors import RegkitError
from regkit.support.arrays import Array
from regkit.support.text import repeated_names


def is_frame(data: Any) -> bool:
    return hasattr(data, "columns")


def column_names(data: Any) -> list[Any]:
    return list(getattr(data, "column_names", None) or data.columns) if is_frame(data) else []


def table_of(data: Any, name: str = "X", prefix: str = "x") -> Table:
    """Columns without names are called `prefix`, with a number if there are several."""
    if hasattr(data, "iloc"):
        frame = (
            data if is_frame(data) else data.to_frame(prefix if data.name is None else data.name)
        )
        return _from_pandas(frame, name)
    if _is_arrow(data):
        return _from_arrow(data, name, prefix)
    if hasattr(data, "toarray"):
        raise RegkitError(f"{name} is a sparse matrix. Pass {name}.toarray().")
    array = as_array(data, name)
    if array.ndim not in (1, 2):
        raise RegkitError(f"{name} has {array.ndim} dimensions; it needs rows and columns.")
    array = array[:, None] if array.ndim == 1 else array
    names = default_names(array.shape[1], prefix)
    if array.dtype.kind in "biuf":
        matrix = array.astype(float, copy=False)
        if isinstance(data, np.ma.MaskedArray):
            matrix = np.where(np.ma.getmaskarray(data).reshape(matrix.shape), np.nan, matrix)
        if array.dtype.kind == "f" or not (abs(matrix) >= LARGEST_EXACT_INTEGER).any():
            return _from_matrix(matrix, name, names)
    import pandas as pd

    return _from_pandas(pd.DataFrame(array, columns=names), name)


def as_array(data: Any, name: str = "X") -> Array:
    try:
        array = np.asarray(data)
    except ValueError:
        raise RegkitError(f"The rows of {name} differ in length.") from None
    # NumPy would turn the numbers of [[1.5, "oak"]] into text too.
    return np.asarray(data, dtype=object) if array.dtype.kind == "U" else array


def is_one_dimensional(data: Any) -> bool:
    return not is_frame(data) and (_is_arrow(data) or np.asarray(data).ndim < 2)


def default_names(count: int, prefix: str = "x") -> list[str]:
    return [prefix] if count == 1 else [f"{prefix}{i}" for i in range(count)]


def labelled_table(X: Any, y: Any, others: Mapping[str, Any]) -> tuple[Table, dict[str, Any]]:
    """X with its target and other columns, and the settings that name them.

    Each of those is given as names in X, or else as rows to add, which are matched by position.
    """
    if y is None:
        raise RegkitError("regkit requires y to be passed, but the target y is None.")
    table, roles = table_of(X), dict[str, Any]()
    if not (len(table) and table.given):
        raise RegkitError(f"X has the shape ({len(table)}, {len(table.given)}). It needs data.")
    roles["target"] = tuple(_names_in(table, y) or _add_targets(table, y))
    for role, value in others.items():
        if names := _names_in(table, value):
            (roles[role],) = names
        elif value is not None:
            rows = np.full(len(table), value) if isinstance(value, int | float) else value
            other = _aligned(table_of(rows, role, role), table, one_column=True)
            roles[role] = _add(table, other.given[0], other)
    return table, roles


def as_trained(table: Table, recipe: Recipe) -> Table:
    """Typed rows to predict, with any text that stands for numbers or gaps read as in training."""
    if not recipe.notation.na_values and all(
        isinstance(c, np.ndarray) for c in table.columns.values()
    ):
        return table
    from regkit.io.guessing import guess_types
    from regkit.io.reading import Reading

    reading = Reading.for_predicting(table.name, Source(), recipe)
    names = recipe.needed if recipe.notation.is_text else [*reading.numeric, *recipe.dates]
    table = replace(table, notation=Notation(decimal=recipe.notation.decimal or "point"))
    return guess_types(table, reading, [table.find(name) for name in dict.fromkeys(names)])


def _names_in(table: Table, value: Any) -> list[str]:
    if isinstance(value, str):
        return [value]
    listed = isinstance(value, list) and len(value) <= len(table.columns)
    return value if listed and all(isinstance(v, str) and v in table.columns for v in value) else []


def _add_targets(table: Table, y: Any) -> list[str]:
    """A target that was left in X is not a feature, or it would give itself away."""
    targets, names = _aligned(table_of(y, "y", "y"), table), []
    # A column taken from an Arrow table has lost its name, so only its values can tell.
    is_nameless = _is_arrow(y) and not is_frame(y) and not getattr(y, "name", None)
    for name in targets.given:
        suspects = table.given if is_nameless else [name] if name in table.columns else []
        same = [own for own in suspects if _same_numbers(table, own, targets, name)]
        names.append(same[0] if same else _add(table, name, targets))
    return names


def _aligned(other: Table, table: Table, one_column: bool = False) -> Table:
    if len(other) != len(table) or (one_column and len(other.given) != 1):
        raise RegkitError(
            f"{other.name} has the shape ({len(other)}, {len(other.given)}), and X has"
            f" {len(table):,} rows. They must match."
        )
    for name in other.repeated:
        other.find(name)  # which refuses it
    return other


def _add(table: Table, name: str, other: Table) -> str:
    column = other.columns[name]
    while name in table.columns:
        name += "_"
    table.columns[name] = column.copy() if isinstance(column, np.ndarray) else column
    table.added.add(name)
    return name


def _same_numbers(table: Table, name: str, other: Table, other_name: str) -> bool:
    try:
        return np.array_equal(table.numbers(name), other.numbers(other_name), equal_nan=True)
    except RegkitError:
        return False


def _is_arrow(data: Any) -> bool:
    """Whether it speaks Arrow's interface, as polars does too."""
    speaks = hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")
    return speaks and not hasattr(data, "iloc")


def _from_arrow(data: Any, name: str, prefix: str) -> Table:
    import pyarrow as pa

    from regkit.io.arrow import table_of_arrow

    try:
        if not is_frame(data):
            column = data if isinstance(data, pa.Array) else pa.chunked_array(data)
            data = {getattr(data, "name", None) or prefix: column}
        arrow = pa.table(data)
        return table_of_arrow(arrow.schema, arrow.columns, len(arrow), name)
    except pa.ArrowException as error:
        raise RegkitError(
            f"{name} has a type that Arrow cannot read ({error}). Cast it to a number or text."
        ) from None


def _from_matrix(matrix: Array, name: str, names: list[str]) -> Table:
    columns: dict[str, Column] = dict(zip(names, matrix.T, strict=True))
    return Table(name, columns, range(len(matrix)), block=(tuple(names), matrix))


def _from_pandas(frame: Any, name: str) -> Table:
    names = [str(label) for label in frame.columns]
    repeated = repeated_names(names)
    if all(dtype == np.float64 for dtype in frame.dtypes) and not repeated:
        table = _from_matrix(frame.to_numpy(), name, names)
    else:
        columns = {str(label): _column(series, name) for label, series in frame.items()}
        table = Table(name, columns, range(len(frame)), repeated=repeated)
    # The index is no feature, but it can be named as the groups, and its dates order the rows.
    for level, label in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        is_time = values.dtype.kind == "M" or hasattr(values, "to_timestamp")
        label = "index" if label is None and is_time else label
        if label is not None and str(label) not in table.columns:
            table.columns[str(label)] = _column(values.to_series(), name)
            table.added.add(str(label))
    return table


def _column(series: Any, table: str) -> Column:
    dtype = series.dtype
    if dtype.kind == "c":
        raise RegkitError(f"{table}, column '{series.name}': complex numbers are not supported.")
    if dtype.kind in "iuf":
        numbers = np.asarray(series.to_numpy(dtype=float, na_value=np.nan))
        if dtype.kind == "f" or not (abs(numbers) >= LARGEST_EXACT_INTEGER).any():
            return numbers
    import pandas as pd
    import pyarrow as pa

    from regkit.io.arrow import column_of_arrow, declared_levels, unusable

    if isinstance(dtype, pd.CategoricalDtype):
        return declared_levels(series.cat.codes.to_numpy(), dtype.categories.tolist())
    if isinstance(dtype, pd.PeriodDtype):
        return TypedDates(series.dt.to_timestamp().to_numpy())
    try:
        return column_of_arrow(pa.array(series, from_pandas=True))
    except (pa.ArrowException, OverflowError):  # Python objects of several types
        cells = series.astype(object).where(series.notna(), None).tolist()
    others = [row for row, cell in enumerate(cells) if not isinstance(cell, Real | None)]
    if not others:
        return np.array(cells, dtype=float)
    why = (
        "is not a number, as other cells are. Give the column one type; if it is a category,"
        " list it in categorical=[...]."
    )
    return unusable(cells, why, culprit=others[0])
