"""Any regressor in a sweep."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import COMMAND, QUICK, client, quick_run, runs_of
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import HuberRegressor, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from tables import everywhere, mlflow_model, predictions, tracked, written

import regkit
from regkit import Interval, RegkitError, Regressor
from regkit.search import backends

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(90, 2)) * [1, 50]
Y = np.sin(X[:, 0]) + X[:, 1] / 50 + RANDOM.normal(0, 0.2, 90)
TABLE = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "k": ["p", "q", "r"] * 30, "y": Y})
BLOCKS = {"split": "blocks", "test_size": 0}
OWN = '''
import numpy as np

class Shrunk:
    """Not scikit-learn's kind: it has only fit and predict."""

    def __init__(self, share=1.0):
        self.share = share

    def fit(self, X, y):
        if self.share < 0:
            raise ArithmeticError("negative share")
        self.w = self.share * np.linalg.lstsq(X, y)[0]

    def predict(self, X):
        return X @ self.w
'''


def peer_mse(model, x, y):
    return np.mean((cross_val_predict(model, x, y, cv=KFold(5)) - y) ** 2)


@pytest.fixture
def own_module(monkeypatch):
    Path("mine.py").write_text(OWN)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("mine", None)


def test_california_scores_are_scikit_learns_own(data):
    file = data / "textbook" / "california_housing.csv"
    solvers = "solver=normal,knn,boosting,sklearn.linear_model.HuberRegressor"
    settings = "target=median_house_value", solvers, "split=blocks", "test_size=0"
    trials = quick_run(f"dataset={file}", *settings).trials.set_index("solver")
    table = pd.read_csv(file).dropna()
    y = table.pop("median_house_value")
    # One level lies in one fold alone, where regkit gives it the average effect: leave it out.
    table, y = table[table.ocean_proximity != "ISLAND"], y[table.ocean_proximity != "ISLAND"]
    x = pd.get_dummies(table, drop_first=True, dtype=float)
    assert set(trials.status) <= {"ok", "not_converged"}
    assert trials.val_mse.notna().all()
    peers = [HistGradientBoostingRegressor(random_state=0), HuberRegressor()]
    found = regkit.sweep(x, y, solver=["boosting", type(peers[1])], **BLOCKS).trials.val_mse
    expected = [peer_mse(make_pipeline(StandardScaler(), peer), x.to_numpy(), y) for peer in peers]
    assert_allclose(found, expected, rtol=1e-6)


def test_an_instances_parameters_are_swept_and_each_fold_is_prepared_by_itself():
    x = np.where(np.arange(90)[:, None] % 11, X, np.nan)
    svr = SVR(epsilon=0.05)
    result = regkit.sweep(x, Y, solver=["normal", svr], SVR__C=[1, 10], missing="median", **BLOCKS)
    assert list(result.trials.solver) == ["normal", "SVR", "SVR"]
    for row in result.trials[1:].to_dict("records"):
        own = SVR(epsilon=0.05, C=row["SVR.C"])
        peer = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), own)
        assert row["val_mse"] == pytest.approx(peer_mse(peer, x, Y), rel=1e-9)
    assert not hasattr(svr, "support_")


def test_row_weights_reach_the_estimator_or_are_refused():
    weights = RANDOM.integers(1, 5, 90)
    for solver in (Ridge(3), make_pipeline(Ridge(3))):
        ours = Regressor(solver=solver).fit(X, Y, weights)
        assert_allclose(ours.predict(X), Regressor(lam=3).fit(X, Y, weights).predict(X))
    with pytest.raises(RegkitError, match="KNeighborsRegressor takes no sample_weight"):
        regkit.sweep(X, Y, solver=KNeighborsRegressor(), sample_weight=weights)


def test_the_sweeps_seed_is_used_unless_the_estimator_has_its_own():
    def errors(forest):
        return regkit.sweep(X, Y, solver=forest, seed=[3, 4], **BLOCKS).trials.val_mse

    peer = make_pipeline(StandardScaler(), RandomForestRegressor(5, random_state=3))
    unseeded, seeded = errors(RandomForestRegressor(5)), errors(peer[-1])
    assert_allclose([unseeded[0], *seeded], peer_mse(peer, X, Y))
    assert unseeded[1] != unseeded[0]


def test_several_targets_get_an_estimator_each_where_need_be():
    both = Regressor(solver=SVR()).fit(X, np.c_[Y, -2 * Y]).predict(X)
    assert_allclose(both[:, 1], Regressor(solver=SVR()).fit(X, -2 * Y).predict(X))


def test_two_instances_of_one_class_are_told_apart():
    trials = regkit.sweep(X, Y, solver=[SVR(kernel="linear"), SVR()], SVR_2__C=[1, 2]).trials
    assert list(trials.solver) == ["SVR", "SVR_2", "SVR_2"]


def test_an_estimator_is_tracked_stored_served_and_rerun(cli):
    result = tracked(TABLE, "target=y", "solver=forest", "forest.n_estimators=3,8")
    loaded = regkit.load(result.folder)
    found = everywhere(cli, loaded, TABLE[:6])
    assert_allclose(found, [result.best.predict(TABLE[:6])] * 3, rtol=1e-12)
    table, _ = predictions(cli, result, TABLE, "--interval", 0.8)
    assert (table.y_lower < table.y).all()
    assert [run.data.params["forest.n_estimators"] for run in runs_of(client(), "rows")[1]] == [
        "3",
        "8",
    ]
    assert cli("rerun", result.folder)[0] == 0
    assert "skops==" in next(Path("outputs").rglob("requirements.txt")).read_text()
    assert not list(Path("outputs").rglob("*.p*kl*"))
    assert clone(loaded.best).fit(TABLE, TABLE.y).solver_params == result.best.solver_params


def test_worker_processes_give_the_numbers_of_one(monkeypatch, own_module):
    settings = {"solver": ["mine.Shrunk", RandomForestRegressor(4)], "Shrunk__share": [0.5, 1]}
    alone = regkit.sweep(X, Y, **settings, n_jobs=1)
    used, start = [], backends._run_on_joblib
    monkeypatch.setattr(backends, "PROCESSES_PAY_FROM", 0)
    monkeypatch.setattr(backends, "_run_on_joblib", lambda *a: used.append(1) or start(*a))
    shared = regkit.sweep(X, Y, **settings, n_jobs=2)
    pd.testing.assert_frame_equal(shared.trials, alone.trials, check_exact=True)
    assert_allclose(shared.best.predict_interval(X), alone.best.predict_interval(X), rtol=0)
    assert len(used) >= 2  # the folds, and then the delivery


def test_one_that_raises_fails_only_its_own_trials(cli, own_module):
    code, out, _ = cli("solver=normal,mine.Shrunk", "Shrunk.share=-1,1", "output_dir=s", *QUICK)
    assert (code, list(regkit.load("s").trials.status)) == (1, ["ok", "failed", "ok"])
    assert "ArithmeticError: negative share" in out


def test_one_that_gives_up_is_not_converged():
    trials = regkit.sweep(X, Y, solver=HuberRegressor(), HuberRegressor__max_iter=[1, 500]).trials
    assert list(trials.status) == ["not_converged", "ok"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("solver=nowhere.Model", "nowhere.Model cannot be imported"),
        ("solver=sklearn.svm.SVX", "sklearn.svm.SVX cannot be imported"),
        ("solver=sklearn.preprocessing.StandardScaler", "StandardScaler is no regressor"),
        ("solver=sklearn.svm.SVC", "SVC is no regressor: it is a classifier"),
        ("solver=math.sqrt", "sqrt is no regressor"),
        ("solver=sklearn.pipeline.Pipeline", "cannot be made without arguments"),
        ("solver=boosting boosting.max_dept=2", "Did you mean 'max_depth'?"),
        ("solver=boosting forest.max_depth=2", "a solver that this sweep does not have"),
        ("solver=gd gd.speed=2", "gd has no parameter 'speed'"),
        ("solver=boosting lam=1", "cannot take penalty=ridge"),
        ("neighbors=1,3,5", "Add solver=knn"),
        ("n_trials=5", "no setting is an interval"),
    ],
)
def test_what_cannot_work_is_refused_by_name_before_any_work(refusal, settings, words):
    assert words in refusal(*settings.split())
    assert not Path("outputs").exists()


def test_a_classifier_instance_is_refused():
    with pytest.raises(RegkitError, match="classifier"):
        regkit.sweep(X, Y, solver=LogisticRegression())


def test_a_setting_that_no_trial_reads_gets_a_note():
    assert "No trial reads lr. It applies to solver=gd." in repr(quick_run("solver=normal", "lr=2"))
    assert "No trial reads" not in repr(quick_run("solver=normal,gd", "lr=0.1"))


def test_n_trials_draws_from_intervals_as_the_seed_fixes():
    settings = {"solver": ["normal", SVR()], "n_trials": 40, "cv": 2}
    settings |= {"SVR__C": Interval(0.01, 100, log=True), "degree": Interval(1, 3)}
    trials = regkit.sweep(X, Y, **settings).trials
    drawn = trials["SVR.C"].dropna()
    assert sorted(trials.degree.dropna()) == [1, 2, 3]
    assert (len(drawn), drawn.between(0.01, 100).all()) == (40, True)
    assert 12 <= (drawn < 1).sum() <= 28
    assert drawn.equals(regkit.sweep(X, Y, **settings).trials["SVR.C"].dropna())
    assert not drawn.equals(regkit.sweep(X, Y, **settings, seed=1).trials["SVR.C"].dropna())
    with pytest.raises(RegkitError, match="needs n_trials"):
        regkit.sweep(X, Y, lam=Interval(0, 1))


def test_a_folder_imports_no_foreign_class_unless_trusted(cli, refusal, own_module, monkeypatch):
    folder = tracked(TABLE, "target=y", "solver=mine.Shrunk").folder
    del sys.modules["mine"]
    for command in (["predict", folder, "rows.csv"], ["rerun", folder], ["resume", folder]):
        assert "--trust" in refusal(*command)
    assert len(regkit.load(folder).trials) == 1
    with pytest.raises(RegkitError, match="trust=True"):
        regkit.load(folder).model()
    with pytest.raises(RegkitError, match="REGKIT_TRUST"):
        mlflow_model()
    assert "mine" not in sys.modules

    assert cli("rerun", folder, "--trust")[0] == cli("resume", folder, "--trust")[0] == 0
    monkeypatch.setenv("REGKIT_TRUST", "true")
    expected = regkit.load(folder, trust=True).best.predict(TABLE)
    assert_allclose(mlflow_model().predict(TABLE).y, expected)


@pytest.mark.parametrize(
    "solver",
    [
        "mine.Shrunk",
        "sklearn.datasets.make_regression",
        {"name": "x", "definition": {"_target_": "mine.Shrunk"}},
        {"name": "x", "definition": {"_target_": "regkit.Regressor", "solver": "mine.Shrunk"}},
        {
            "name": "x",
            "definition": {
                "_target_": "sklearn.ensemble.BaggingRegressor",
                "estimator": {"_target_": "mine.Shrunk"},
            },
        },
    ],
    ids=["path", "function", "target", "through regkit", "nested"],
)
def test_no_way_of_naming_code_in_a_folder_gets_past_trust(refusal, own_module, solver):
    folder = shutil.copytree(quick_run().folder, "received")
    config = yaml.safe_load(Path(folder, "config.yaml").read_bytes())
    config["grids"][0]["settings"]["solver"] = solver
    Path(folder, "config.yaml").write_text(yaml.safe_dump(config))
    model = json.loads(Path(folder, "model.json").read_bytes())
    Path(folder, "model.json").write_text(json.dumps(model | {"solver": solver}))
    assert "--trust" in refusal("rerun", folder)
    assert "--trust" in refusal("predict", folder, written("x / 1"))
    assert "mine" not in sys.modules


def test_a_class_in_the_working_folder_is_found_from_any_other(own_module):
    written(TABLE)
    Path("elsewhere").mkdir()
    sweep = "dataset=rows.csv", "target=y", "solver=mine.Shrunk", "output_dir=sweep", *QUICK
    subprocess.run([*COMMAND, *sweep], check=True)
    for command in (["predict", "../sweep", "../rows.csv"], ["rerun", "../sweep"]):
        subprocess.run([*COMMAND, *command, "--trust"], cwd="elsewhere", check=True)


def test_a_model_that_could_not_be_loaded_again_is_not_stored(cli, own_module):
    Path("mine.py").write_text(
        OWN.replace("        self.w =", "        self.f = lambda: 0; self.w =")
    )
    code, _, error = cli("solver=mine.Shrunk", "output_dir=sweep", *QUICK)
    assert (code, "<lambda>" in error, Path("sweep/model.json").exists()) == (1, True, False)


def test_a_splitter_inside_an_estimator_gets_the_seed():
    search = GridSearchCV(
        KNeighborsRegressor(), {"n_neighbors": range(1, 20)}, cv=KFold(2, shuffle=True)
    )
    errors = {regkit.sweep(X, Y, solver=search).trials.val_mse[0] for _ in range(3)}
    assert (len(errors), search.cv.random_state) == (1, None)


def test_one_se_claims_no_simplicity_without_degrees_of_freedom():
    result = regkit.sweep(X, Y, solver=Ridge(), Ridge__alpha=[1, 2], select="one_se")
    assert "has the lowest validation error" in result.problems[0].reason


def test_an_estimator_that_cannot_be_cloned_is_refused():
    class Forgetful(Ridge):
        def __init__(self, strength=1.0):
            self.alpha = strength

    with pytest.raises(RegkitError, match="must keep each argument"):
        regkit.sweep(X, Y, solver=Forgetful())


@pytest.mark.parametrize(
    ("model", "settings", "backend"),
    [
        (SVR(), {"SVR.C": [1, 10]}, "joblib"),
        (make_pipeline(StandardScaler(), SVR()), {}, "joblib"),
        (RandomForestRegressor(), {}, "joblib"),
        (RandomForestRegressor(), {"RandomForestRegressor.n_estimators": 2}, None),
        (HistGradientBoostingRegressor(), {}, None),
        (HistGradientBoostingRegressor(max_iter=5_000), {}, "joblib"),
        (Ridge(), {"Ridge.alpha": [1, 10]}, None),
    ],
)
def test_slow_estimators_get_workers_and_quick_ones_wait_for_none(
    monkeypatch, model, settings, backend
):
    class Chosen(BaseException):
        """Stops the sweep before it fits."""

    def choose(*arguments, real=backends.choose):
        raise Chosen(real(*arguments))

    monkeypatch.setattr(backends, "choose", choose)
    x = np.random.default_rng(0).normal(size=(8_000, 4))
    with pytest.raises(Chosen) as chosen:
        regkit.sweep(x, x[:, 0], solver=model, n_jobs=2, **settings)
    assert chosen.value.args == (backend,)
