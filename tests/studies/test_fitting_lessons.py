"""The lessons on fitting, validating and comparing, from their numbers."""

from lessons import SEEDS, study
from numpy.testing import assert_allclose

import regkit


def test_least_squares():
    profile = regkit.run("experiment=least_squares", "tracking_uri=none").exhibit("profile")
    best = profile[profile.loss == profile.loss.min()]
    assert len(best) == 4
    assert (best.log_likelihood == profile.log_likelihood.max()).all()
    assert_allclose(best.cosine, 0, atol=1e-12)


def test_multi_output():
    trials = study("multi_output", SEEDS).trials
    assert trials.filter(like="val_rmse_temp+").median().is_monotonic_increasing
    assert trials.filter(like="val_rmse_temp+").shape[1] == 5


def test_comparison():
    table = regkit.compare(study("comparison"))
    assert table.groupby("dataset").size().tolist() == [5] * 4
    assert table[table["rank"] == 1].method.nunique() > 1
