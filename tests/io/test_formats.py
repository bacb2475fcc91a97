"""Files of other kinds and habits, in training and again in `predict`."""

import bz2
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import QUICK, ROOT, all_coefficients
from numpy.testing import assert_allclose
from tables import TINY, predictions, swept, written

LINE = pd.DataFrame({"t": np.arange(12.0) ** 2, "y": 1 + 2 * np.arange(12.0) ** 2})
QUALITY = "q,x,y" + "".join(f" / Good,{i},{i} / Poor,{i},{i - 4} / Average,{i},1" for i in range(4))


def workbook(rows, prepare=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    prepare(book)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def zipped(**members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def test_predict_reads_the_decimal_mark_as_training_did(cli, refusal):
    rows = "a;p / 950;1900,5 / 1.200;2400,5 / 2.500;5000,5 / 800;1600,5"
    result = swept(rows, "target=p", "dataset.decimal=comma", *TINY)
    assert_allclose(predictions(cli, result, "a / 1.200")[0].p, 2400.5)
    assert_allclose(predictions(cli, result, "a / 1.25 / 1.200")[0].p, [3, 2.9])
    assert_allclose(predictions(cli, result, "a / 1.200", "dataset.decimal=point")[0].p, 2.9)
    assert "dataset.decimal" in refusal("predict", result.folder, written("a,b / 1.200,3"))


def test_percentages_of_another_format_are_refused_for_that_reason(cli, refusal):
    def as_percent(book):
        for cell in book.active["A"]:
            cell.number_format = "0%"

    stored = workbook([["rate", "y"], *([i / 100, 1 + 2 * i] for i in range(8))], as_percent)
    result = swept(stored, "target=y", *TINY, name="rates.xlsx")
    assert "percent signs" in refusal("predict", result.folder, written("rate / 10%"))
    assert_allclose(predictions(cli, result, "rate / 0.1")[0].y, 21)
    result = swept("rate,y" + "".join(f" / {i}%,{1 + 2 * i}" for i in range(8)), "target=y", *TINY)
    assert_allclose(predictions(cli, result, "rate / 10%")[0].y, 21)
    assert "stores 10% as 0.1" in refusal("predict", result.folder, "rates.xlsx")


@pytest.mark.parametrize(
    "rows",
    [
        "q,x / Good,1 / Poor,3 / Average,2",
        "q,x / Good,1 / Poor,2 / Average,3",
        "name,q,x / Ann,Good,1 / Bo,Poor,2 / Total,Good,3",
    ],
)
def test_predict_drops_no_row_that_has_a_level(cli, rows):
    assert len(predictions(cli, swept(QUALITY, "target=y"), rows)[0]) == 3


@pytest.mark.parametrize(
    "rows", ["t / 1 / 2 / 3", "t,u / 1,2 / 2,4 / 3,6", "name,t / Ann,1 / Bo,2 / Cy,3"]
)
def test_a_small_sum_by_chance_is_no_total(cli, rows):
    assert_allclose(predictions(cli, swept(LINE, "target=y"), rows)[0].y, [3, 5, 7])


@pytest.mark.parametrize("label", ["Total,", "Gesamt,", ",", ""])
def test_a_last_row_that_sums_the_others_is_left_out_whatever_its_label(cli, label):
    table = LINE.assign(name=[f"n{i}" for i in range(12)])[["name", "t", "y"][not label :]]
    content = table.to_csv(index=False) + f"{label}{LINE.t.sum()},{LINE.y.sum()}"
    result = swept(content, "target=y", "test_size=0")
    assert_allclose(all_coefficients(result.best), [1, 2])
    assert "a summary of the other rows" in repr(result)
    assert_allclose(predictions(cli, result, content)[0].y, LINE.y)


def test_a_total_and_a_mean_are_both_left_out():
    content = LINE.assign(k=list("ab") * 6).to_csv(index=False)
    content += f"{LINE.t.sum()},{LINE.y.sum()},Total\n{LINE.t.mean():.2f},{LINE.y.mean():.2f},Mean"
    assert swept(content, "target=y").problems[0].rows["used"] == 12


def test_a_merged_cell_labels_each_of_its_rows():
    def merge(book):
        for cells in ("A1:C1", "A3:A6", "A7:A10"):
            book.active.merge_cells(cells)

    rows = [[site, x, 2 * x + 5 * (site == "s")] for site in "ns" for x in range(4)]
    content = workbook([["Yields"], ["site", "x", "y"], *rows], merge)
    result = swept(content, "target=y", *TINY, name="sites.xlsx")
    assert result.problems[0].rows["used"] == 8
    assert_allclose(result.best.coef_, [5, 2])


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_ignored_unless_it_is_named(state):
    def add_hidden(book):
        old = book.create_sheet("old")
        old.sheet_state = state
        for row in [["t", "y"], *(LINE * [1, 3]).to_numpy().tolist()]:
            old.append(row)

    content = workbook([["t", "y"], *LINE.to_numpy().tolist()], add_hidden)
    assert_allclose(swept(content, "target=y", name="a.xlsx").best.coef_, [2])
    assert_allclose(swept(content, "target=y", "dataset.sheet=old", name="a.xlsx").best.coef_, [6])


def test_spaces_and_then_a_tab_make_four_columns():
    rows = "".join(
        f'{18 + i}.0   {8 - i % 3}   {3500 - 7 * i}.\t"make {i % 2}"\n' for i in range(6)
    )
    assert swept(rows, "target=0", *TINY).problems[0].features == ["1", "2", "3=make 1"]


@pytest.mark.parametrize(
    ("encoding", "rows", "named"),
    [("utf-8", 5, None), ("utf-16-le", 60_000, "UTF-16-LE"), ("utf-16", 60_000, "UTF-16")],
)
def test_encodings_are_read_and_named(encoding, rows, named):
    content = "R (kΩ),T (°C)\n" + "".join(f"{i},{3 * i + 1}\n" for i in range(rows))
    result = swept(content.encode(encoding), "target=T (°C)", *TINY)
    assert (result.best.terms_, result.problems[0].rows["used"]) == (["R (kΩ)"], rows)
    assert result.problems[0].notes == ([f"Read rows.csv as {named}."] if named else [])


def test_another_encoding_is_named_as_a_guess_and_can_be_set(cli, refusal):
    text = LINE.rename(columns={"t": "Площадь"}).to_csv(index=False)
    content = text.encode("cp1251")
    assert "as Windows-1252. If letters look wrong" in repr(swept(content, "target=y"))
    result = swept(content, "target=y", "dataset.encoding=windows-1251")
    assert result.best.terms_ == ["Площадь"]
    for new in (content, text):
        assert_allclose(predictions(cli, result, new)[0].y, LINE.y)
    assert "name of an encoding" in refusal("dataset=rows.csv", "dataset.encoding=klingon")
    assert "not all in the encoding utf-8" in refusal("dataset=rows.csv", "dataset.encoding=utf8")


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}])
def test_the_users_marks_are_gaps_in_training_and_in_predict(cli, options):
    table = LINE.astype(object)
    table.loc[0, "t"], table.loc[4, "y"], table.loc[7, "t"] = ":", -200, -200.0
    result = swept(table.to_csv(index=False, **options), "target=y", "dataset.na_values=[-200,':']")
    assert_allclose(all_coefficients(result.best), [1, 2])
    assert_allclose(predictions(cli, result, "t / 1 / -200 / :")[0].y, [3, np.nan, np.nan])
    assert np.isnan(result.best.predict([[-200.0]]))


def feather(table):
    table.to_feather(stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize(
    "save",
    [
        lambda table: zipped(**{"line.csv": table.to_csv(index=False)}),
        lambda table: bz2.compress(table.to_csv(index=False).encode()),
        lambda table: table.set_index("t").to_parquet(),
        lambda table: table.set_axis(np.arange(12) ** 3).to_parquet(),
        feather,
    ],
    ids=["zip", "bz2", "parquet with an index", "parquet with row labels", "feather"],
)
def test_other_containers_are_read(cli, save):
    result = swept(save(LINE), "target=y")
    assert_allclose(all_coefficients(result.best), [1, 2])
    assert_allclose(predictions(cli, result, save(LINE))[0].y, LINE.y)


def test_parquet_enters_as_typed():
    table = LINE.assign(id=range(12), k=["NA", "02"] * 6, c=pd.Categorical([7, 7, 9] * 4))
    features = swept(table.to_parquet(), "target=y", *TINY).problems[0].features
    assert features == ["t", "id", "k=NA", "c=9"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (LINE.to_json(orient="records"), "is JSON"),
        (LINE.to_json(orient="records", lines=True), "is JSON"),
        (LINE.to_html(), "is HTML"),
        (zipped(a="x", b="y"), "zip archive of 2 files"),
        (b"SQLite format 3\0", "SQLite"),
    ],
    ids=["json", "json lines", "html", "zip", "sqlite"],
)
def test_other_formats_are_refused_for_the_true_reason(refusal, content, words):
    assert words in refusal(f"dataset={written(content)}", "target=y", *QUICK)


def test_a_setting_that_does_not_apply_to_the_format_is_not_ignored_in_silence():
    assert "dataset.sheet does not apply" in repr(swept(LINE, "target=y", "dataset.sheet=a"))


def test_subtotals_and_a_leading_total_are_left_out():
    table = LINE.assign(k=list("ab") * 6)

    def total(rows, label):
        return pd.DataFrame({"t": [rows.t.sum()], "y": rows.y.sum(), "k": label})

    parts = table[:5], total(table[:5], "Subtotal"), table[5:], total(table[5:], "North Total")
    for rows in ([*parts, total(table, "Grand Total")], [total(table, "Total"), table]):
        assert swept(pd.concat(rows), "target=y").problems[0].rows["used"] == 12
    assert swept(LINE.assign(k=["Total", "Shell"] * 6), "target=y").problems[0].rows["used"] == 12


def test_plain_ascii_gets_no_note_on_its_encoding():
    assert "Read " not in repr(swept((ROOT / "docs" / "houses.csv").read_bytes(), "target=price"))
