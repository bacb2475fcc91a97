"""`regkit.run(..., data=frame)`."""

import datetime
import shutil
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import yaml
from helpers import QUICK, all_coefficients, client, runs_of
from numpy.testing import assert_allclose, assert_equal
from pandas.testing import assert_frame_equal
from pyarrow import parquet

import regkit
from regkit import RegkitError
from regkit.config.schema import Source
from regkit.io.files import read_table
from regkit.io.frames import table_of
from regkit.io.kept import write_kept
from regkit.io.reading import Reading

SWEEP = ("target=y", "lam=0.1,100", "checks=false", "output_dir=out")


@pytest.fixture
def frame():
    """With what a file of text, or plain Parquet, would change."""
    random, n = np.random.default_rng(0), 60
    return pd.DataFrame(
        {
            "id": np.arange(n),
            "zip": random.choice(["02139", "NA", "10"], n),
            "size": pd.Categorical(random.choice(["S", "L"], n), ["S", "M", "L"]),
            "floor": pd.Categorical(random.choice([3, 1, 2], n), [3, 1, 2]),
            "sold": random.random(n) < 0.5,
            "y": random.normal(size=n),
        },
        index=pd.Index(random.permutation(n), name="key"),
    )


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_a_frame_gives_the_numbers_of_sweep_and_its_folder_runs_again(frame, convert, cli):
    data = convert(frame)
    result = regkit.run(*SWEEP, *QUICK, data=data)
    expected = regkit.sweep(data, "y", lam=[0.1, 100], checks=False).coefficients
    assert_frame_equal(result.coefficients, expected, check_exact=True)
    assert {"id", "zip=NA"} <= set(expected.term)

    shutil.move("out", "moved")
    assert cli("rerun", "moved")[:2] == (0, "Reproduced 2 trials: the numbers agree.\n")
    lost = int(result.trials.selected.argmin())
    model = regkit.load("moved").model(trial=lost)
    assert_allclose(all_coefficients(model), expected.coefficient[expected.trial == lost])
    before = Path("moved/trials.csv").read_bytes()
    Path("moved/trials.csv").unlink()
    assert cli("resume", "moved")[0] == 0
    assert Path("moved/trials.csv").read_bytes() == before


def described(column):
    if isinstance(column, np.ndarray):
        return column
    if hasattr(column, "readings"):
        return column.readings, column.is_clock, described(column.text())
    return vars(column)


def test_every_type_of_column_is_read_back_as_it_was():
    days = pd.to_datetime(["2024-03-01", None, "2024-01-05", "2024-01-06"])
    frame = pd.DataFrame(
        {
            0: np.float32([0.1, np.nan, np.inf, -0.0]),
            "long": [2**60 + 1, 2**60, 5, 5],
            "text": ["b", None, "", " 1 "],
            "nothing": [None] * 4,
            "flag": pd.array([True, None, False, True]),
            "bins": pd.cut([1, 9, 9, np.nan], [0, 2, 5, 10]),
            "levels": pd.Categorical([2.5, 1, 1, None], [9, 2.5, 1]),
            "mixed": [1, "oak", None, 2.5],
            "lists": [[1], [2, 3], None, [1]],
            "money": [Decimal("1.10"), None, Decimal(2), Decimal(3)],
            "zoned": days.tz_localize("Asia/Tokyo"),
            "seconds": days.as_unit("s"),
            "day": days.date,
            "month": days.to_period("M"),
            "clock": [datetime.time(9, 30), None, datetime.time(1), datetime.time(9, 30)],
            "wait": days - days[0],
            "twice": 1.0,
        },
        index=days,
    )
    table = table_of(pd.concat([frame, frame.twice], axis=1), "data")
    with Path("kept.parquet").open("wb") as stream:
        write_kept(table, stream)
    read = read_table(Path("kept.parquet"), Reading("kept.parquet", Source()))
    assert list(read.columns) == list(table.columns)
    for name, column in table.columns.items():
        assert_equal(described(read.columns[name]), described(column), err_msg=name)
    assert (read.added, read.repeated, read.row_numbers) == ({"index"}, {"twice"}, range(4))


def test_mlflow_gets_a_truthful_command_and_not_the_rows(frame):
    regkit.run(*SWEEP, "plots=false", data=frame)
    (parent,), children = runs_of(client(), "data")
    assert len(children) == 2
    sent = [file.name for file in Path("outputs").rglob("*")]
    assert "trials.csv" in sent
    assert "data.parquet" not in sent
    assert list(pd.read_parquet("out/data.parquet").zip) == list(frame.zip)

    command = yaml.safe_load(Path("out/config.yaml").read_text())["command"]
    assert parent.data.params["command"] == command
    shutil.move("out", "first")
    again = eval(command, {"regkit": regkit, "frame": frame})
    assert_frame_equal(again.coefficients, regkit.load("first").coefficients, check_like=True)


def test_a_used_folder_keeps_its_rows_and_gets_lost_ones_back(frame, cli):
    regkit.run(*SWEEP, *QUICK, data=frame)
    with pytest.raises(RegkitError, match="data has changed"):
        regkit.run(*SWEEP, *QUICK, data=frame.assign(y=-frame.y))
    assert cli("rerun", "out")[0] == 0
    Path("out/data.parquet").write_bytes(Path("out/data.parquet").read_bytes()[:100])
    assert "data.parquet is not readable" in cli("rerun", "out")[2]
    regkit.run(*SWEEP, *QUICK, data=frame)
    assert cli("rerun", "out")[0] == 0
    edited = parquet.read_table("out/data.parquet").set_column(2, "size", [["XL"] * len(frame)])
    parquet.write_table(edited, "out/data.parquet")
    assert "has been edited since" in cli("rerun", "out")[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("dataset=sine", "data= and dataset= both"),
        ("dataset.path=a.csv", "data= and dataset.path= both"),
        ("dataset.decimal=comma", "dataset.decimal is for a file"),
        ("dataset.n=10", "dataset.n is for a file or a generator"),
        ("--config-dir mine experiment=marks", "dataset.na_values is for a file"),
        ("auto a.csv", "write experiment=auto"),
        ("features=[sise]", "data has no column 'sise'. Did you mean 'size'"),
    ],
)
def test_other_sources_are_refused(frame, arguments, message):
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/marks.yaml").write_text("dataset:\n  path: a.csv\n  na_values: [-1]\n")
    with pytest.raises(RegkitError, match=message):
        regkit.run(*arguments.split(), *SWEEP, *QUICK, data=frame)
    assert not Path("out").exists()


def test_what_is_no_frame_is_refused(frame):
    for data in ("a.csv", np.ones((9, 2)), {"y": [1, 2]}, pl.LazyFrame({"y": [1, 2]})):
        with pytest.raises(RegkitError, match="takes a data frame"):
            regkit.run(*SWEEP, data=data)
    with pytest.raises(RegkitError, match="It is empty"):
        regkit.run(*SWEEP, data=frame[:0])
