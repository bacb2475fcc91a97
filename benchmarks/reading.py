"""A clean CSV file of 1 GB."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.harness import Row, agree, curved, timed
from regkit.config.schema import Source
from regkit.io.files import read_table
from regkit.io.reading import Reading


def write_csv(path: Path, rows: int, features: int) -> Path:
    x, y = curved(rows, features)
    csv.write_csv(pa.table({f"x{j}": x[:, j] for j in range(features)} | {"y": y}), path)
    return path


def rows() -> Iterator[Row]:
    path = write_csv(Path("big.csv"), 5_800_000, 8)
    mine = timed(lambda: read_table(path, Reading(path.name, Source())).numbers("y"))
    peer = timed(lambda: pd.read_csv(path, engine="pyarrow").y)
    agree(mine.answer, peer.answer, 0)
    job = f"Read a CSV file of {path.stat().st_size / 1e9:.1f} GB"
    yield Row(job, mine.seconds, "pandas with pyarrow", peer.seconds, 1 / 1.3)
