"""What MLflow's UI is given to show."""

import os
import shutil
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import client, runs_of
from numpy.testing import assert_allclose
from tracked import assert_prepared_view, curves, ids_of, saved_view

import regkit


def tracked(*settings):
    return regkit.run("plots=false", *settings)


def test_the_curves_speak_of_trials_beyond_the_first_page():
    result = tracked("degree=range(1,11)", "lam=logspace(-8,2,20)")
    assert_prepared_view(client(), result)
    curve = curves(client(), result)["by lam/log10_lam"]
    assert_allclose(curve.index, np.linspace(-8, 2, 20))
    assert list(curve.val_rmse) == list(result.trials.groupby("lam").val_rmse.min())
    names = [section["name"] for section in saved_view(client(), result)[0]["compareRunSections"]]
    assert names[1] == "Only the loaded trials, not all 200"


def test_no_penalty_is_a_level_line_and_seeds_are_averaged():
    result = tracked("lam=0,0.1,10", "seed=0,1")
    means = result.trials.groupby("lam").val_rmse.mean()
    (curve,) = curves(client(), result).values()
    assert_allclose(curve.val_rmse, means[[0.1, 10]])
    assert_allclose(curve["val_rmse at lam 0"], means[0])


def test_each_data_set_has_its_curve_and_its_own_defaults_have_none():
    result = tracked("dataset=sine,linear", "degree=1,2", "name=two")
    found = curves(client(), result)
    assert len(found) == 2
    for name, own in result.trials.groupby("dataset"):
        assert list(found[f"by degree for dataset {name}/degree"].val_rmse) == list(own.val_rmse)
    assert "dataset.n" not in str(saved_view(client(), result)[0])


def test_data_sets_whose_names_differ_only_in_punctuation_keep_their_curves():
    for seed, name in enumerate(["a@1.csv", "a+1.csv"]):
        pd.DataFrame(np.random.default_rng(seed).random((20, 2)), columns=["x", "y"]).to_csv(name)
    result = tracked("dataset=a@1.csv,a+1.csv", "target=y", "features=x", "degree=1,2")
    assert len(curves(client(), result)) == 2


def test_a_view_fits_the_oldest_mlflow_and_says_what_it_leaves_out():
    result = tracked("dataset.n=range(30,42)", "degree=1,2", "lam=0,1,2", "checks=false")
    assert max(map(len, client().get_experiment(ids_of(result)[0]).tags.values())) <= 5000
    title = saved_view(client(), result)[0]["compareRunSections"][0]["name"]
    assert f"has {1 + 2 * 12 - len(curves(client(), result))} more curves" in title


def test_a_diverged_trial_is_marked_and_small_numbers_keep_their_exponent():
    result = tracked("solver=gd", "lr=0.1,99", "lam=3.792690190732246e-08,1", "epochs=20")
    state, (parent, *runs) = saved_view(client(), result)
    marks = [(run.info.status, run.data.tags["status"] == "diverged") for run in runs]
    assert marks == [("FINISHED", False)] * 2 + [("FAILED", True)] * 2
    assert parent.data.metrics["failed_trials"] == 0
    assert {"tags.`status`", "tags.`lam`"} <= set(state["selectedColumns"])
    assert {run.data.tags["lam"] for run in runs} == {"3.79×10⁻⁸", "1"}
    assert "metrics.`val_rmse`" not in state["columnWidths"]
    exact = tracked("dataset=linear", "dataset.noise=0")
    assert saved_view(client(), exact)[0]["columnWidths"]["metrics.`val_rmse`"] > 150


def test_a_view_ranks_the_sweeps_by_their_winners():
    results = [tracked(degrees) for degrees in ("degree=1", "degree=2,3", "degree=0")]
    parents = saved_view(client(), results[0], "regkit-sweeps")[1]
    assert [run.info.run_id for run in parents] == [ids_of(results[i])[1] for i in (1, 0, 2)]
    assert parents[0].data.tags["winner"] == "degree=3"
    assert "degree=1" in parents[1].data.tags["winner"]


def durations():
    (parent,), children = runs_of(client(), "sine")
    return [run.info.end_time - run.info.start_time for run in [parent, *children]]


def test_trials_share_the_measured_time_and_not_the_wait_before_sending(cli):
    start = time.time()
    tracked("degree=1,2", "tracking_uri=none", "output_dir=sweep")
    measured = 1000 * (time.time() - start)
    time.sleep(min(measured / 1000, 1))
    assert cli("resume", "sweep", "tracking_uri=sqlite:///outputs/mlflow.db")[0] == 0
    whole, *shares = durations()
    assert 0 < whole <= measured
    assert shares == pytest.approx([whole / 2] * 2, abs=1)


def test_a_copy_that_lost_its_times_claims_no_duration(cli):
    tracked("tracking_uri=none", "output_dir=sweep")
    for hours, name in enumerate(["config.yaml", "summary.json"], start=1):
        os.utime(Path("sweep", name), (time.time() + 3600 * hours,) * 2)
    assert cli("resume", "sweep", "tracking_uri=sqlite:///outputs/mlflow.db")[0] == 0
    assert durations() == [0, 0]


def test_vector_figures_are_uploaded_and_the_users_rows_are_not(cli):
    tracked("tracking_uri=none", "output_dir=sweep")
    Path("sweep/plots").mkdir(exist_ok=True)
    for name in ("data.parquet", "plots/fit.svg", "plots/fit.pdf"):
        shutil.copy("sweep/trials.csv", Path("sweep", name))
    assert cli("resume", "sweep", "tracking_uri=sqlite:///outputs/mlflow.db")[0] == 0
    sent = {path.name for path in Path("outputs").rglob("*")}
    assert ({"fit.svg", "fit.pdf"} <= sent, "data.parquet" in sent) == (True, False)
