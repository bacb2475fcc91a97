"""What holds for every study."""

import re
from pathlib import Path

import pytest
from helpers import ROOT
from lessons import assert_tidy

import regkit

STUDIES = sorted(path.stem for path in (ROOT / "experiments").iterdir())
PAGES = list((ROOT / "docs" / "studies").iterdir())
NEED_MORE = {
    **dict.fromkeys(["batch_size", "schedules", "loss_surface", "momentum"], "two weights"),
    "feature_scaling": "two weights",
    "bias_variance": "known truth",
    "normal_vs_gd": "generated data",
    "line": "one feature",
    "plane": "two features",
}


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_draws_its_figures_with_nothing_clipped_or_overlapping(cli, name):
    result = regkit.run(f"experiment={name}", "tracking_uri=none")
    drawn = [path.stem for path in (result.folder / "plots").glob("*.*")]
    wanted, names = set(result.problems[0].figures), {re.sub(r"_\d+$", "", stem) for stem in drawn}
    assert names >= wanted if name == "auto" else names == wanted
    assert '"troubles":{}' in (result.folder / "report.html").read_text("utf-8")
    # It is shown for any data, so it may claim nothing.
    assert result.problems[0].description.endswith("?")
    assert f"## {name}\n" in "".join(page.read_text("utf-8") for page in PAGES)
    for figure in result.figures.values():
        assert_tidy(figure)
    assert name in cli("studies")[1]


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_works_on_a_users_file_or_says_why_not(cli, refusal, data, name):
    arguments = (
        f"experiment={name}",
        f"dataset={data}/textbook/prostate.csv",
        "target=lpsa",
        "tracking_uri=none",
    )
    if name in NEED_MORE:
        assert NEED_MORE[name] in refusal(*arguments)
    else:
        assert cli(*arguments, *(["degree=1,2,3"] if name == "double_descent" else []))[0] == 0
        assert list(Path("outputs").rglob("*.png"))
