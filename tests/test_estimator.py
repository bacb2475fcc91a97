import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import EVERY_SOLVER
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import regkit
from regkit import RegkitError, Regressor, solvers

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 2))
Y = X[:, 0] ** 2 - X[:, 1] + RANDOM.normal(0, 0.1, 60)


@parametrize_with_checks(
    [Regressor(), Regressor(degree=2, lam=1), Regressor(penalty="lasso", lam=0.1)]
)
def test_passes_scikit_learns_checks(estimator, check):
    check(estimator)


def test_grid_search_scores_what_a_sweep_scores():
    grid = {"degree": [1, 2], "lam": [0.1, 10]}
    search = GridSearchCV(Regressor(), grid, cv=KFold(4), scoring="neg_mean_squared_error").fit(
        X, Y
    )
    result = regkit.sweep(X, Y, **grid, cv=KFold(4), test_size=0)
    assert_allclose(-search.cv_results_["mean_test_score"], result.trials.val_mse)
    assert result.best.get_params()["degree"] == search.best_params_["degree"] == 2


def test_works_in_a_pipeline():
    assert clone(make_pipeline(PCA(), Regressor(degree=2))).fit(X, Y).score(X, Y) > 0.98


@pytest.mark.parametrize("solver", EVERY_SOLVER)
def test_survives_pickling(solver):
    model = Regressor(solver=solver).fit(X, Y)
    assert (pickle.loads(pickle.dumps(model)).predict(X) == model.predict(X)).all()


def test_shapes_are_scikit_learns():
    one, column, two = (Regressor().fit(X, y) for y in (Y, Y[:, None], np.c_[Y, -Y]))
    assert (one.coef_.shape, np.shape(one.intercept_), one.predict(X).shape) == ((2,), (), (60,))
    assert (column.coef_.shape, column.predict(X).shape) == ((1, 2), (60, 1))
    assert (two.coef_.shape, two.intercept_.shape, two.predict(X).shape) == ((2, 2), (2,), (60, 2))


def test_named_columns_are_matched_by_name_and_others_by_position():
    frame = pd.DataFrame(X, columns=["a", "b"])
    for model in (Regressor(degree=2).fit(frame, Y), regkit.sweep(frame, Y, degree=2).best):
        assert_allclose(model.predict(frame[["b", "a"]].assign(c=1)), model.predict(X))
        with pytest.raises(RegkitError, match="no column 'b'"):
            model.predict(frame.rename(columns={"b": "c"}))
    assert_allclose(Regressor().fit(X, Y).predict(frame), Regressor().fit(X, Y).predict(X))


def test_changing_the_data_afterwards_does_not_change_a_result():
    x, y = X.copy(), Y.copy()
    result = regkit.sweep(x, y, degree=2)
    x[:], y[:] = 0, 0
    assert_allclose(result.best.coef_, regkit.sweep(X, Y, degree=2).best.coef_)


def test_a_new_solver_needs_only_the_registry(monkeypatch):
    def solve(design, trials):
        w = np.linalg.lstsq(design.a, design.z)[0]
        return solvers.Solution.linear(design, np.stack([w] * len(trials), axis=1))

    monkeypatch.setitem(solvers.REGISTRY, "lstsq", solvers.Solver("lstsq", solve))
    assert_allclose(Regressor(solver="lstsq").fit(X, Y).coef_, Regressor().fit(X, Y).coef_)
    trials = regkit.run("solver=normal,lstsq", "degree=3").trials
    assert list(trials.solver) == ["normal", "lstsq"]
    assert trials.val_mse[0] == pytest.approx(trials.val_mse[1])
