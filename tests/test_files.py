"""A file as people really save it gives the result of a clean one."""

import gzip
import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import QUICK, SHARED_DATA, all_coefficients, quick_run
from numpy.testing import assert_allclose

import regkit
from regkit import RegkitError

RANDOM = np.random.default_rng(0)
NUMERIC = pd.DataFrame(
    {"größe": RANDOM.uniform(900, 4000, 40).round(2), "year built": RANDOM.integers(1950, 2020, 40)}
)
NUMERIC["prix €"] = (NUMERIC["größe"] * 90 - 1e5 + RANDOM.normal(0, 9e3, 40)).round(2)
WORDY = NUMERIC.assign(côté=RANDOM.choice(["Nord, haut", "Île", "Süd"], 40))
WILD = SHARED_DATA / "wild" / "expected.json"


def text(table, **options):
    return table.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def formatted(table, pattern):
    return table.assign(**{name: table[name].map(pattern) for name in ("größe", "prix €")})


def workbook(table, title=False):
    book = openpyxl.Workbook()
    rows = [list(table.columns), *table.to_numpy(object).tolist()]
    if title:
        book.active.append(["About this file"])
        book.active = book.create_sheet("data")
        rows = [
            ["House prices"],
            [],
            *([None, *row] for row in rows),
            [],
            [None, "Source: a survey"],
        ]
    for row in rows:
        book.active.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


SAVINGS = {
    "windows": lambda t: text(t, lineterminator="\r\n").encode("cp1252"),
    "old mac": lambda t: text(t, lineterminator="\r"),
    "double spaced": lambda t: text(t, lineterminator="\r\r\n"),
    "bom": lambda t: text(t).encode("utf-8-sig"),
    "utf-16 tabs": lambda t: text(t, sep="\t").encode("utf-16"),
    "european": lambda t: text(t, sep=";", decimal=",").encode("cp1252"),
    "quoted decimal commas": lambda t: text(t, decimal=","),
    "all quoted": lambda t: text(t, quoting=1),
    "spaces": lambda t: text(t, sep=" "),
    "pipes": lambda t: text(t, sep="|"),
    "padded": lambda t: text(t, sep=";").replace(";", " ; "),
    "declared separator": lambda t: "sep=;\n" + text(t, sep=";"),
    "thousands": lambda t: text(formatted(t, "{:,.2f}".format)),
    "european thousands": lambda t: text(
        formatted(t, lambda v: f"{v:_.2f} €".replace(".", ",").replace("_", ".")), sep=";"
    ),
    "accounting": lambda t: text(
        formatted(t, lambda v: f"${v:,.2f}" if v > 0 else f"$({-v:,.2f})")
    ),
    "percent": lambda t: text(formatted(t, "{}%".format)),
    "title and footer": lambda t: "House prices, 2020\n\n" + text(t) + "\nSource: a survey\n",
    "empty rows and columns": lambda t: (
        text(t, lineterminator=",,\n") + ("," * (t.shape[1] + 1) + "\n") * 5
    ),
    "index": lambda t: text(t, index=True),
    "row names": lambda t: text(t.set_axis(range(1, 41)), index=True, index_label=False),
    "no last newline": lambda t: text(t).rstrip(),
    "gzip": lambda t: gzip.compress(text(t).encode()),
    "parquet": lambda t: t.to_parquet(),
    "xlsx": workbook,
    "xlsx with a title": lambda t: workbook(t, title=True),
    "xlsx with numbers as text": lambda t: workbook(t.astype(str)),
}


def saved(content, name="file.dat"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


@pytest.mark.parametrize("table", [NUMERIC, WORDY], ids=["numeric", "wordy"])
@pytest.mark.parametrize("saving", SAVINGS)
def test_every_way_of_saving_sweeps_and_predicts_alike(cli, table, saving):
    file = saved(SAVINGS[saving](table))
    result = quick_run(f"dataset={file}", "target=prix €", "test_size=0")
    x = pd.get_dummies(table.drop(columns="prix €"), drop_first=True, dtype=float)
    design = np.c_[np.ones(40), x]
    expected = np.linalg.lstsq(design, table["prix €"])[0]
    assert_allclose(result.coefficients.coefficient, expected, rtol=1e-7)
    predicted = pd.read_csv(
        io.StringIO(cli("predict", result.folder, file)[1]), skip_blank_lines=False
    )
    assert_allclose(predicted["prix €"], design @ expected, rtol=1e-7)


@pytest.mark.parametrize("name", json.loads(WILD.read_bytes()) if WILD.exists() else ["absent"])
def test_wild_files(data, refusal, name):
    expected, file = json.loads(WILD.read_bytes())[name], f"dataset={data}/wild/{name}"
    if "ambiguous" in expected:
        assert "dataset.decimal" in refusal(file, "target=Slowness in traffic (%)")
        return
    features = ",".join(map(str, expected["features"]))
    result = quick_run(
        file, f"target={expected['target']}", f"features=[{features}]", "test_size=0"
    )
    assert_allclose(
        all_coefficients(result.best), [expected["intercept"], *expected["coefficients"]], rtol=1e-8
    )
    assert result.problems[0].rows["used"] == expected["rows_used"]


def test_an_ambiguous_comma_names_the_setting_that_settles_it(refusal):
    file = saved("x;y\n" + "".join(f"{i};{i},{i}00\n" for i in range(1, 10)))
    assert "dataset.decimal" in refusal(f"dataset={file}", "target=y")
    for mark, slope in (("comma", 1.1), ("point", 1100)):
        assert quick_run(
            f"dataset={file}", "target=y", f"dataset.decimal={mark}"
        ).best.coef_ == pytest.approx(slope)


def test_what_differs_only_far_down_a_file_is_still_noticed(refusal):
    rows = "x,side,y\n" + "".join(f"{i % 97},a,{i % 97 * 2}\n" for i in range(150_000))
    file = saved((rows + "5,né,10\n?,a,3\n").encode("cp1252"))
    assert quick_run(f"dataset={file}", "target=y", "test_size=0").best.terms_ == ["x", "side=né"]
    assert "row 150002" in refusal(f"dataset={saved(rows + 'five,a,10')}", "target=y")


def test_a_stray_word_is_an_error_that_names_its_row(refusal):
    table = NUMERIC.astype(object)
    table.iloc[20, 0] = "about 900"
    assert "row 22, column 'größe'" in refusal(f"dataset={saved(text(table))}", "target=prix €")
    with pytest.raises(RegkitError, match="about 900"):
        regkit.sweep(table, "prix €")


def test_identifiers_free_text_and_dates_are_left_out_and_indicators_get_no_powers():
    table = WORDY.assign(
        id=range(40),
        remark=[f"nice {i}" for i in range(40)],
        sold=pd.date_range("2020", periods=40),
    )
    result = quick_run(f"dataset={saved(text(table))}", "target=prix €", "degree=2")
    assert result.problems[0].features == ["größe", "year built", "côté=Süd", "côté=Île"]
    assert len(result.best.terms_) == 4 + 3 + 4
    assert all(f"Left out column '{name}'" in repr(result) for name in ("id", "remark", "sold"))


def test_spellings_of_one_word_are_one_level_in_a_text_file_only():
    table = NUMERIC.assign(wood=["oak", "oak", "Oak", "oak.", "ｏａｋ", "elm", "AA", "Aa"] * 5)
    result = quick_run(f"dataset={saved(text(table))}", "target=prix €")
    assert result.best.terms_[2:] == ["wood=Aa", "wood=elm", "wood=oak"]
    assert len(regkit.sweep(table, "prix €").best.terms_[2:]) == 6


def test_gaps_are_dropped_and_counted_unless_most_rows_would_go(cli, refusal):
    table = NUMERIC.astype(object)
    table.iloc[:5, 0] = ["", "NA", "?", "***", "n/a"]
    assert "35 of 40 rows used" in cli(f"dataset={saved(text(table))}", "target=prix €", *QUICK)[1]
    table.iloc[:25, 1] = ""
    assert "25 in 'year built'" in refusal(f"dataset={saved(text(table))}", "target=prix €")


def test_derived_features_are_arithmetic_and_never_python(refusal):
    table = NUMERIC.assign(
        y=2 * np.log(NUMERIC["größe"]) + NUMERIC["größe"] * NUMERIC["year built"] / 1e6
    )
    common = f"dataset={saved(text(table))}", "target=y", "features=[]"
    result = quick_run(*common, "derived={size:'log(größe)',both:'größe*`year built`/1e6'}")
    assert_allclose(result.best.coef_, [2, 1])
    assert "give the answer away" in refusal(
        *common, "target=ly", "derived={ly:'log(y)',per:'y/größe'}"
    )
    for formula in ("open(größe)", "größe.real", "[größe][0]", "(lambda: größe)()"):
        assert "formula" in refusal(*common, f"derived={{z:'{formula}'}}")


def test_a_column_of_weights_is_not_a_feature():
    file = saved("x,y,w\n0,0,1\n1,2,2\n2,1,3\n")
    result = quick_run(f"dataset={file}", "target=y", "sample_weight=w", "cv=none", "test_size=0")
    assert_allclose(all_coefficients(result.best), [0.9, 0.2])


@pytest.mark.parametrize("name", ["Price, USD", "Size [m]", "null", "1e3", "a=b", "50% (net"])
def test_a_columns_name_needs_no_quoting(name):
    file = saved(text(NUMERIC.set_axis([name, "b", "c"], axis=1)))
    typed = "'null'" if name == "null" else name
    assert quick_run(f"dataset={file}", f"target={typed}").problems[0].targets == [name]
    assert quick_run(f"dataset={file}", "target=c", f"features=[{typed},b]").best.terms_ == [
        name,
        "b",
    ]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (gzip.compress(b"x,y\n1,2\n" * 99, mtime=0)[:30], "Cannot read"),
        ("x,y\n", "no rows"),
        (b"PK\x03\x04junk", "workbook"),
        ("x,y\n1,2\n3,4,5\n6,7\n", "row 3"),
        (bytes(range(256)), "not text"),
    ],
)
def test_a_broken_file_gets_one_line(refusal, content, words):
    assert words in refusal(f"dataset={saved(content)}", "target=y")
