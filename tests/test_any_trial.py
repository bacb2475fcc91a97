"""`result.model(trial=N)` and `predict --trial N`."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, all_coefficients, files_in, quick_run
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression

import regkit
from regkit import RegkitError
from regkit.models.polynomial import auto_lam

ON_FILE = ("dataset=rows.csv", "target=y", "checks=false", "n_jobs=1")
OWN_CLASS = """
import os
from sklearn.linear_model import Ridge

class Logged(Ridge):
    def fit(self, X, y):
        with open("fits.log", "a") as log:
            print(self.alpha, file=log)
        if self.alpha == 13 or os.path.exists("broken"):
            raise ValueError("unlucky")
        return super().fit(X, y + os.path.exists("shifted"))
"""


@pytest.fixture
def rows():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"a": random.uniform(0, 3, 80), "b": random.normal(size=80)})
    frame["y"] = 5 + frame.a**2 + frame.b + random.normal(0, 0.3, 80)
    frame.to_csv("rows.csv", index=False)
    return frame


def listed(result, trial):
    return result.coefficients.coefficient[result.coefficients.trial == trial]


@pytest.mark.parametrize(
    ("shared", "name", "values"),
    [
        ("lam=0.1", "degree", "1,2"),
        ("penalty=lasso", "lam", "50,0.1"),
        ("solver=sgd epochs=5", "lr", "0.0001,0.01"),
        ("solver=knn", "neighbors", "40,3"),
        ("solver=kernel cv=loo", "bandwidth", "9,0.5"),
        ("basis=spline", "lam", "1e6,0.1"),
        ("target_transform=log refit=true", "degree", "0,2"),
        ("solver=forest forest.n_estimators=3", "forest.max_depth", "1,6"),
    ],
)
def test_a_trial_that_lost_gives_the_model_that_it_gives_alone(rows, shared, name, values):
    swept = quick_run(*ON_FILE, *shared.split(), f"{name}={values}")
    assert not swept.trials.selected[0]
    alone = quick_run(*ON_FILE, *shared.split(), f"{name}={values.split(',')[0]}").best
    for result in (swept, regkit.load(swept.folder)):
        model = result.model(trial=0)
        assert_allclose(model.predict(rows), alone.predict(rows), rtol=1e-9)
        assert_allclose(model.predict_interval(rows), alone.predict_interval(rows), rtol=1e-7)


def test_every_trial_of_every_problem_has_its_listed_coefficients(rows):
    settings = {"degree": [1, 2], "lam": [0.1, 10], "seed": [0, 1], "nested": 2, "checks": False}
    run = quick_run(*ON_FILE, "degree=1,2", "lam=0.1,10", "seed=0,1", "nested=2")
    for result in (regkit.sweep(rows, "y", **settings), run, regkit.load(run.folder)):
        for trial in range(8):
            assert_allclose(all_coefficients(result.model(trial=trial)), listed(result, trial))
        best = result.trials.query("selected and problem == 1").trial.item()
        assert_array_equal(result.model(1).coef_, result.model(1, trial=best).coef_)


def test_under_refit_a_trial_is_fitted_to_all_the_rows(rows):
    result = quick_run(*ON_FILE, "degree=1,2", "refit=true")
    expected = LinearRegression().fit(rows[["a", "b"]], rows.y)
    for source in (result, regkit.load(result.folder)):
        assert_allclose(all_coefficients(source.model(trial=0)), all_coefficients(expected))


def test_a_trial_keeps_its_place_in_an_automatic_grid(rows, monkeypatch):
    loaded = regkit.load(quick_run(*ON_FILE, "degree=1,3", "penalty=lasso").folder)
    model = loaded.model(trial=12)
    assert (model.degree, model.lam) == (1, loaded.trials.lam[12])
    assert_allclose(all_coefficients(model), listed(loaded, 12))
    monkeypatch.setattr(auto_lam, "L1_RANGE", auto_lam.L1_RANGE / 2)  # as a release might
    with pytest.raises(RegkitError, match="would not be the model that was scored"):
        loaded.model(trial=29)


def test_rounding_at_a_high_degree_is_not_taken_for_another_fit():
    result = quick_run("degree=1,40,60", "checks=false")
    assert regkit.load(result.folder).model(trial=1).degree == 40


@pytest.mark.parametrize("name", ["format_1", "format_2"])
def test_stored_folders_give_every_trial(name):
    result = regkit.load(ROOT / "tests" / "stored" / name)
    for trial in result.trials.trial:
        assert_allclose(all_coefficients(result.model(trial=trial)), listed(result, trial))


def test_predict_takes_a_trial_and_writes_nothing(rows, cli):
    result = quick_run(*ON_FILE, "degree=1,2", "output_dir=out")
    before = files_in("out")
    code, out, _ = cli("predict", "out", "rows.csv", "--trial", 0, "--interval", 0.8)
    printed = pd.read_csv(io.StringIO(out))
    intercept, *slopes = listed(result, 0)
    assert code == 0
    assert_allclose(printed.y, intercept + rows[["a", "b"]] @ slopes)
    assert_allclose(printed.y_upper, result.model(trial=0).predict_interval(rows, 0.8)[1])
    assert files_in("out") == before


def test_only_the_selected_trial_does_without_its_data(rows, cli, refusal):
    quick_run(*ON_FILE, "degree=1,2", "output_dir=out")
    shutil.copy("rows.csv", "new.csv")
    predict = "predict", "out", "new.csv"
    rows.assign(y=rows.y + 1).to_csv("rows.csv", index=False)
    assert "data has changed since the sweep: 'rows.csv'" in refusal(*predict, "--trial", 0)
    rows.drop(columns="y").to_csv("rows.csv", index=False)
    assert "sweep's data. rows.csv has no column 'y'" in refusal(*predict, "--trial", 0)
    Path("rows.csv").unlink()
    assert "rows.csv. Put it back." in refusal(*predict, "--trial", 0)
    assert cli(*predict, "--trial", 1) == cli(*predict)
    shutil.copy("new.csv", "rows.csv")
    assert cli(*predict, "--trial", 0)[0] == 0


def test_a_folders_own_code_needs_trust_and_fits_only_that_trial(rows, cli, refusal):
    Path("logged.py").write_text(OWN_CLASS)
    result = quick_run(*ON_FILE, "solver=logged.Logged", "Logged.alpha=0.1,13,99", "output_dir=out")
    Path("fits.log").unlink()
    assert "--trust" in refusal("predict", "out", "rows.csv", "--trial", 2)
    with pytest.raises(RegkitError, match="trust=True"):
        regkit.load("out").model(trial=2)
    trusted = regkit.load("out", trust=True)
    trusted.model(trial=0)
    assert not Path("fits.log").exists()
    assert cli("predict", "out", "rows.csv", "--trial", 2, "--trust")[0] == 0
    assert set(map(float, Path("fits.log").read_text().split())) == {99}

    for source in (result, trusted):
        with pytest.raises(RegkitError, match=r"Trial 1 failed \(.*unlucky\), so it has no model"):
            source.model(trial=1)
    Path("shifted").touch()
    with pytest.raises(RegkitError, match="would not be the model that was scored"):
        trusted.model(trial=2)
    Path("broken").touch()
    with pytest.raises(RegkitError, match=r"Trial 2 failed this time \(.*unlucky"):
        trusted.model(trial=2)
    with pytest.raises(RegkitError, match=r"model could not be made \(ValueError: unlucky"):
        result.model(trial=2)


def test_trials_without_a_model_are_refused(rows, refusal):
    result = quick_run(*ON_FILE, "solver=gd", "lr=0.1,50", "seed=0,1", "output_dir=out")
    for problem, trial, message in [
        (None, 1, "Trial 1 diverged"),
        (None, 4, "no trial 4. They are numbered 0 to 3"),
        (None, -1, "no trial -1"),
        (0, 2, "Trial 2 is of problem 1, not 0"),
    ]:
        with pytest.raises(RegkitError, match=message):
            result.model(problem, trial=trial)
        named = [] if problem is None else ["--problem", problem]
        assert message in refusal("predict", "out", "rows.csv", "--trial", trial, *named)
    for trial in ("0", False, result.trials.trial):
        with pytest.raises(RegkitError, match="one trial's number"):
            result.model(trial=trial)
    assert "sweep's folder" in refusal("predict", "out/model_0.json", "rows.csv", "--trial", 0)
