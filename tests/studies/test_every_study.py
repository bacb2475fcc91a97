"""What holds for every study."""

from pathlib import Path

import pytest
from helpers import ROOT
from lessons import assert_tidy

import regkit

STUDIES = sorted(path.stem for path in (ROOT / "experiments").iterdir())
NEED_MORE = {"batch_size": "two weights", "schedules": "two weights", "loss_surface": "two weights"}
NEED_MORE |= {"feature_scaling": "two weights", "bias_variance": "known truth"}
NEED_MORE |= {"more_data": "generated data", "normal_vs_gd": "generated data"}


@pytest.mark.parametrize("name", STUDIES)
def test_a_study_draws_its_figures_with_nothing_clipped_or_overlapping(cli, name):
    result = regkit.run(f"experiment={name}", "tracking_uri=none")
    drawn = [path.stem for path in (result.folder / "plots").glob("*.*")]
    assert all(
        any(stem.startswith(wanted) for stem in drawn) for wanted in result.problems[0].figures
    )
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
