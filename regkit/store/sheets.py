"""Tables as CSV files that read back exactly, and in which no spreadsheet finds a formula."""

from collections.abc import Collection
from pathlib import Path
from typing import IO, Any

import pandas as pd

from regkit.results.schema import with_integers
from regkit.support.text import inert

# Before 3.1, pandas' default parser can miss a float's last digit.
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_EXACT_FLOATS: dict[str, Any] = {"float_precision": "round_trip"} if _PANDAS < (3, 1) else {}
ARROW_PAYS_FROM = 50_000  # rows of numbers, which it writes as exactly and several times as fast


def text_columns(table: pd.DataFrame) -> list[str]:
    objects = (name for name, dtype in table.dtypes.items() if dtype.kind == "O")
    return [str(name) for name in objects if pd.api.types.infer_dtype(table[name]) == "string"]


def write_table(table: pd.DataFrame, stream: IO[bytes]) -> None:
    if len(table) > ARROW_PAYS_FROM and all(dtype.kind in "if" for dtype in table.dtypes):
        from pyarrow import Table, csv

        table.head(0).to_csv(stream, index=False, lineterminator="\n")
        rows = Table.from_pandas(table, preserve_index=False, nthreads=1)
        csv.write_csv(rows, stream, csv.WriteOptions(include_header=False))
        return
    changes = {}
    for name in text_columns(table):
        if risky := {v: inert(v) for v in table[name].dropna().unique() if inert(v) != v}:
            changes[name] = table[name].replace(risky)
    with_integers(table.assign(**changes)).to_csv(stream, index=False, lineterminator="\n")


def read_table(path: Path, text: Collection[str]) -> pd.DataFrame:
    with path.open("rb") as stream:
        table: pd.DataFrame = pd.read_csv(
            stream,
            dtype=dict.fromkeys(text, str),
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
            **_EXACT_FLOATS,
        )
    return table.assign(**{name: table[name].str.removeprefix("'") for name in text})
