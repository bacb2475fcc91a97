"""Arrays and pandas objects as tables."""

from collections import Counter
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
