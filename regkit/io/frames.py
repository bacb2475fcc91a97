"""Arrays and pandas objects as tables."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from regkit.data.table import Table, Text, rounds_integers
from regkit.errors import RegkitError
from regkit.support.arrays import Array


def table_of(data: Any, name: str = "X", prefix: str = "x") -> Table:
    if hasattr(data, "to_frame"):
        data = data.to_frame(prefix if data.name is None else data.name)
    if hasattr(data, "iloc"):
        names = [str(label) for label in data.columns]
        repeated = frozenset(label for label, count in Counter(names).items() if count > 1)
        if all(dtype == np.float64 for dtype in data.dtypes) and not repeated:
            return _from_matrix(data.to_numpy(), name, names)
        columns = {str(label): _column(series, name) for label, series in data.items()}
        return Table(name, columns, range(len(data)), repeated=repeated)
    if hasattr(data, "toarray"):
        raise RegkitError(f"{name} is a sparse matrix. Pass {name}.toarray().")
    try:
        array = np.asarray(data)
    except ValueError:
        raise RegkitError(f"The rows of {name} differ in length.") from None
    if array.ndim not in (1, 2):
        raise RegkitError(f"{name} has {array.ndim} dimensions; it needs rows and columns.")
    array = array[:, None] if array.ndim == 1 else array
    names = default_names(array.shape[1], prefix)
    if array.dtype.kind in "biuf":
        matrix = array.astype(float, copy=False)
        if isinstance(data, np.ma.MaskedArray):
            matrix = np.where(np.ma.getmaskarray(data).reshape(matrix.shape), np.nan, matrix)
        if array.dtype.kind == "f" or not rounds_integers(matrix):
            return _from_matrix(matrix, name, names)
    import pandas as pd

    return table_of(pd.DataFrame(array, columns=names), name)


def default_names(count: int, prefix: str = "x") -> list[str]:
    return [prefix] if count == 1 else [f"{prefix}{i}" for i in range(count)]


def labelled_table(X: Any, y: Any, others: Mapping[str, Any]) -> tuple[Table, dict[str, Any]]:
    """X with its target and other columns, and the settings that name them.

    Each of those is given as names in X, or else as rows to add, which are matched by position.
    """
    if y is None:
        raise RegkitError("regkit requires y to be passed, but the target y is None.")
    table, roles = table_of(X), dict[str, Any]()
    if not (len(table) and table.columns):
        raise RegkitError(f"X has the shape ({len(table)}, {len(table.columns)}). It needs data.")
    roles["target"] = tuple(
        _named(table, y) or _added(table, table_of(y, "y", "y"), is_target=True)
    )
    for role, value in others.items():
        if value is not None:
            rows = np.full(len(table), value) if isinstance(value, int | float) else value
            (roles[role],) = _named(table, value) or _added(table, table_of(rows, role, role))
    return table, roles


def _named(table: Table, value: Any) -> list[str]:
    if isinstance(value, str):
        return [value]
    listed = isinstance(value, list) and len(value) <= len(table.columns)
    return value if listed and all(isinstance(v, str) and v in table.columns for v in value) else []


def _added(table: Table, other: Table, is_target: bool = False) -> list[str]:
    if len(other) != len(table) or not (is_target or len(other.columns) == 1):
        raise RegkitError(
            f"{other.name} has the shape ({len(other)}, {len(other.columns)}), and X has"
            f" {len(table):,} rows. They must match."
        )
    names = []
    if other.repeated:
        other.find(min(other.repeated))  # refuses it
    for name, column in other.columns.items():
        # A target that was left in X is not a feature, or it would give itself away.
        if not (is_target and name in table.columns and _same(table.columns[name], column)):
            while name in table.columns:
                name += "_"
            table.columns[name] = column if isinstance(column, Text) else column.copy()
            table.added.add(name)
        names.append(name)
    return names


def _same(a: Array | Text, b: Array | Text) -> bool:
    if isinstance(a, Text) or isinstance(b, Text):
        return False
    return np.array_equal(a, b, equal_nan=True)


def _from_matrix(matrix: Array, name: str, names: list[str]) -> Table:
    columns: dict[str, Array | Text] = dict(zip(names, matrix.T, strict=True))
    return Table(name, columns, range(len(matrix)), block=(tuple(names), matrix))


def _column(series: Any, table: str) -> Array | Text:
    if series.dtype.kind == "c":
        raise RegkitError(f"{table}, column '{series.name}': complex numbers are not supported.")
    if series.dtype.kind in "iuf":
        numbers = np.asarray(series.to_numpy(dtype=float, na_value=np.nan))
        if series.dtype.kind == "f" or not rounds_integers(numbers):
            return numbers
    codes, values = (series.map(str, "ignore") if series.dtype == object else series).factorize()
    return Text.of(codes, [str(value) for value in values])
