"""Arrays and pandas objects as tables."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from regkit.data.table import Table, Text
from regkit.errors import RegkitError
from regkit.support.arrays import Array


def table_of(data: Any, name: str = "X", prefix: str = "x") -> Table:
    """Columns without names are called x0, x1, …, or just x when there is one."""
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
    names = [prefix] if array.shape[1] == 1 else [f"{prefix}{i}" for i in range(array.shape[1])]
    if array.dtype.kind in "biuf":
        return _from_matrix(array.astype(float, copy=False), name, names)
    import pandas as pd

    return table_of(pd.DataFrame(array, columns=names), name)


def labelled_table(
    X: Any, y: Any, others: Mapping[str, Any], copy: bool = False
) -> tuple[Table, dict[str, Any]]:
    """X with its target and other columns, and the settings that name them.

    Each of those is a name in X, or else rows to add, which are matched by position.
    """
    if y is None:
        raise RegkitError("regkit requires y to be passed, but the target y is None.")
    table, roles = table_of(X.copy() if copy and hasattr(X, "copy") else X), {}
    if not (len(table) and table.columns):
        raise RegkitError(
            f"X has {len(table)} rows and {len(table.columns)} columns. It needs both."
        )
    for role, value in {"target": y, **others}.items():
        if value is None:
            continue
        names = (
            [value] if isinstance(value, str) else value if isinstance(value, list | tuple) else []
        )
        if not (
            names
            and all(isinstance(name, str) for name in names)
            and (isinstance(value, str) or set(names) <= set(table.columns))
        ):
            value = np.full(len(table), value) if role != "target" and np.isscalar(value) else value
            names = _add(
                table,
                table_of(
                    value, "y" if role == "target" else role, "y" if role == "target" else role
                ),
                role,
            )
        roles[role] = tuple(names) if role == "target" else names[0]
    return table, roles


def _add(table: Table, other: Table, role: str) -> list[str]:
    if len(other) != len(table) or (role != "target" and len(other.columns) != 1):
        raise RegkitError(
            f"{other.name} has the shape ({len(other)}, {len(other.columns)}), and X has"
            f" {len(table):,} rows. They must match."
        )
    names = []
    for name, column in other.columns.items():
        if name in table.columns and _same(table.columns[name], column) and role == "target":
            names.append(name)  # y was left in X, where it would give itself away
            continue
        while name in table.columns:
            name = f"{role}_{name}"
        table.columns[name] = column if isinstance(column, Text) else column.copy()
        table.added.add(name)
        names.append(name)
    return names


def _same(a: Array | Text, b: Array | Text) -> bool:
    numeric = not isinstance(a, Text) and not isinstance(b, Text)
    return numeric and np.array_equal(a, b, equal_nan=True)  # type: ignore[arg-type]


def _from_matrix(matrix: Array, name: str, names: list[str]) -> Table:
    columns: dict[str, Array | Text] = dict(zip(names, matrix.T, strict=True))
    return Table(name, columns, range(len(matrix)), block=(tuple(names), matrix))


def _column(series: Any, table: str) -> Array | Text:
    if series.dtype.kind == "c":
        raise RegkitError(f"{table}, column '{series.name}': complex numbers are not supported.")
    if series.dtype.kind in "iuf":
        return np.asarray(series.to_numpy(dtype=float, na_value=np.nan))
    codes, values = (series.map(str, "ignore") if series.dtype == object else series).factorize()
    return Text.of(codes, [str(value) for value in values])
