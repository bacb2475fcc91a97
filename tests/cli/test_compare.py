"""`regkit compare` and `regkit.compare`."""

import io
import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT, quick_run

import regkit

SEEDS = "seed=0,1,2"


def sweep(folder, *settings):
    return quick_run(f"output_dir={folder}", "dataset=diabetes", *settings)


def test_a_later_sweep_joins_the_table_as_if_it_had_run_with_the_others(cli):
    first = sweep("a", SEEDS, "penalty=ridge,lasso")
    sweep("b", SEEDS, "solver=knn")
    together = regkit.compare(sweep("c", SEEDS, "solver=auto,knn", "penalty=ridge,lasso"))
    pd.testing.assert_frame_equal(regkit.compare(first, "b"), together)
    code, out, _ = cli("compare", "a", "b", "--format", "csv")
    assert code == 0
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(out)), together)
    assert Path("outputs/comparison.png").read_bytes().startswith(b"\x89PNG")
    assert "not paired" not in cli("compare", "a", "b", "--figure", "one.svg")[1]
    assert "<svg" in Path("one.svg").read_text()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("seed=5", "their splits differ"),
        ("test_size=0.3", "their splits differ"),
        ("split=blocks", "their splits differ"),
        ("features=[bmi]", "their data differ"),
    ],
)
def test_other_splits_or_data_are_not_paired(cli, change, reason):
    sweep("a"), sweep("b", "solver=knn", change)
    with pytest.warns(UserWarning, match=reason):
        table = regkit.compare("a", "b")
    assert table["rank"].tolist() == [1, 1]
    assert table.dataset.is_unique
    assert reason in cli("compare", "a", "b", "--figure", "none")[1]
    assert reason in cli("compare", "a", "b", "--figure", "none", "--format", "csv")[2]


def test_only_shared_seeds_are_used_and_namesakes_are_told_apart():
    first = sweep("a", SEEDS)
    sweep("b", "seed=1,2,3", "degree=2")
    with pytest.warns(UserWarning, match="only 2 of the 3 splits"):
        table = regkit.compare("a", "b")
    assert table.method.tolist() == ["least squares (a)", "least squares (b)"]
    assert table.test_rmse[0] == pytest.approx(first.methods.test_rmse[1:].mean())


def test_a_folder_of_format_1_gives_its_selected_trial_and_is_paired():
    shutil.copytree(ROOT / "tests" / "stored" / "format_1", "old")
    table = regkit.compare("old", quick_run("dataset.n=20", "solver=knn")).set_index("method")
    assert table.test_rmse["least squares"] == pytest.approx(0.21999679674754488)
    assert sorted(table["rank"]) == [1, 2]


def test_users_text_stays_text(cli):
    shutil.copy(ROOT / "docs" / "houses.csv", "@a_b&$x^$%|.csv")
    quick_run("output_dir=a", "dataset='@a_b&$x^$%|.csv'", "target=price")
    assert "\n'@a_b&" in cli("compare", "a", "--format", "csv")[1]
    assert r"| @a\_b\&\$x^\$%\|" in cli("compare", "a", "--format", "markdown")[1]
    latex = cli("compare", "a", "--format", "latex")[1]
    assert r"@a\_b\&\$x\textasciicircum{}\$\%\textbar{}" in latex


def test_it_runs_no_code_of_a_folder(cli):
    Path("plugin.py").write_text("open('ran', 'w').close()\n")
    sweep("a", "plugins=plugin.py")
    Path("ran").unlink()
    Path("plugin.py").write_text("open('ran', 'w').close()  # changed\n")
    assert cli("compare", "a", "--figure", "none")[0] == 0
    assert not Path("ran").exists()


def test_bad_input_is_refused(refusal):
    sweep("a"), sweep("untested", "test_size=0")
    assert "at least one" in refusal("compare")
    assert "missing" in refusal("compare", "a", "missing")
    assert "no test score" in refusal("compare", "untested")
    assert "--format" in refusal("compare", "a", "--format", "html")
    assert "--figure" in refusal("compare", "a", "--figure", "a/trials.csv")
    assert "--figure" in refusal("compare", "a", "--figure", "a/trials.csv/x.png")
    Path("a/methods.csv").write_text("problem")
    assert "methods.csv" in refusal("compare", "a")
    with pytest.raises(regkit.RegkitError, match="got a list"):
        regkit.compare(["a"])
