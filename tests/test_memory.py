"""Jobs that cannot fit in memory are refused before they take it, and files are held once."""

import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from helpers import QUICK, quick_run
from pyarrow import parquet

from regkit.config import limits
from regkit.config.schema import Source
from regkit.io.files import read_table
from regkit.io.reading import Reading

SERIES = "dataset=temperatures dataset.n=20000"
MEASURED_POOLS = []  # a pool must outlive all that it has given out


@pytest.fixture
def small_machine(monkeypatch):
    """Of 256 MiB, so that a job that is not refused does no harm."""
    monkeypatch.setattr(limits, "MACHINE_BYTES", 2**28)
    monkeypatch.setattr(limits, "MEMORY_BYTES", 2**28)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"{SERIES} lags=19000", "the limit is 300,000,000. Lower lags"),
        (f"{SERIES} lags=2 horizon=19000", "the limit is 300,000,000. Lower horizon"),
        (f"{SERIES} lags=1000", "this machine has 0.25 GiB. Lower lags"),
        (f"{SERIES} lags=2 horizon=300", "this machine has 0.25 GiB. Lower horizon"),
        ("dataset=temperatures lags=5000", "no usable row among the 1,460"),
        ("dataset.n=5000000", "dataset.n=5000000 would take about"),
        ("dataset=linear dataset.n=2 dataset.dimensions=1000000", "dimensions=1000000 would take"),
        ("dataset=linear ~dataset.n dataset.dimensions=50000", "dimensions=50000 would take"),
        ("dataset.n=800000 cv=loo", "cv=loo on 800,000 rows would take"),
        ("dataset.n=50000 seed=range(0,500)", "The rows of the 500 problems would take"),
        ("dataset=text.csv target=y derived={d:'a*b*c'}", "'d' alone makes 970,299"),
    ],
)
def test_a_job_too_large_is_refused_before_it_tries(small_machine, refusal, arguments, message):
    levels = {name: [f"{name}{row % 100}" for row in range(2000)] for name in "abc"}
    pd.DataFrame(levels).assign(y=range(2000)).to_csv("text.csv", index=False)
    quick_run("checks=false")  # for its imports
    tracemalloc.start()
    try:
        assert message in refusal(*arguments.split(), *QUICK)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


def test_rows_that_problems_share_count_once(monkeypatch):
    pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 30))).to_csv("a.csv", index=False)
    monkeypatch.setattr(limits, "MACHINE_BYTES", 10**6)  # four times the rows
    result = quick_run(
        "dataset=a.csv", "dataset.header=true", "target=0", "seed=range(0,8)", "checks=false"
    )
    assert len(result.trials) == 8


def test_too_many_windows_to_predict_are_refused(refusal, monkeypatch):
    quick_run("dataset=temperatures", "lags=10", "checks=false", "output_dir=out")
    pd.DataFrame({"day": range(100), "temp": 1.0}).to_csv("new.csv", index=False)
    monkeypatch.setattr(limits, "WINDOW_CELLS", 1000)
    assert "a part of the file at a time" in refusal("predict", "out", "new.csv")


def test_arrow_never_holds_a_whole_parquet_file(project):
    numbers = np.random.default_rng(0).normal(size=(20, 50_000))
    parquet.write_table(pa.table({f"x{i}": own for i, own in enumerate(numbers)}), "a.parquet")
    usual = pa.default_memory_pool()
    MEASURED_POOLS.append(pool := pa.proxy_memory_pool(usual))
    pa.set_memory_pool(pool)
    try:
        table = read_table(project / "a.parquet", Reading("a.parquet", Source()))
    finally:
        pa.set_memory_pool(usual)
    assert np.array_equal(list(table.columns.values()), numbers)
    assert numbers[0].nbytes <= pool.max_memory() < numbers.nbytes / 2


def test_parquet_columns_keep_their_places_after_a_nested_one(project):
    frame = pd.DataFrame({"where": [{"lat": 1, "lon": 2}] * 4, "a.b": [1, 2, 3, 4]})
    frame["size"] = pd.Categorical(["L", "L", "S", None], ["S", "L"])
    frame.to_parquet("a.parquet", row_group_size=2)
    table = read_table(project / "a.parquet", Reading("a.parquet", Source()))
    assert table.numbers("a.b").tolist() == [1, 2, 3, 4]
    assert table.labels("size").codes.tolist() == [1, 1, 0, -1]
