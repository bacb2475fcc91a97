import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import KFold
from tables import everywhere, swept, tracked, written

import regkit
from regkit import Regressor

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(0, 2, (400, 1))
Y = np.exp(1 + 1.5 * X[:, 0] + RANDOM.normal(0, 0.6, 400))
TABLE = pd.DataFrame({"x": X[:, 0], "y": Y})


def smeared(x, y, new, transform, weights=None):
    fitted = {"log": np.log, "sqrt": np.sqrt}[transform](y)
    line = np.polynomial.Polynomial.fit(x, fitted, 1, w=None if weights is None else weights**0.5)
    shifted = line(new)[:, None] + (fitted - line(x))
    return np.average(np.exp(shifted) if transform == "log" else shifted**2, 1, weights)


@pytest.mark.parametrize("transform", ["log", "sqrt"])
def test_the_way_back_is_duans_and_scores_are_in_the_targets_units(transform):
    x, weights = X[:, 0], 1.0 + np.arange(400) % 3
    model = Regressor(target_transform=transform).fit(X, Y, weights)
    assert_allclose(model.predict(X), smeared(x, Y, x, transform, weights))
    errors = [smeared(x[a], Y[a], x[b], transform) - Y[b] for a, b in KFold(5).split(X)]
    settings = {"target_transform": ["none", transform], "split": "blocks", "test_size": 0}
    trial = regkit.sweep(X, Y, **settings).trials.iloc[1]
    assert trial.val_mse == pytest.approx(np.mean(np.square(errors)))
    assert trial.train_rmse**2 == pytest.approx(np.mean((smeared(x, Y, x, transform) - Y) ** 2))
    assert np.isnan(trial.aic)  # which would be of another quantity


def test_the_way_back_is_unbiased_where_plain_exp_is_not():
    x = RANDOM.uniform(0, 2, (40_000, 1))
    y = np.exp(1 + x[:, 0] + RANDOM.normal(0, 0.8, 40_000))
    model = Regressor(target_transform="log").fit(x, y)
    assert model.predict([[1.0]]) == pytest.approx(np.exp(2 + 0.8**2 / 2), rel=0.02)
    assert_allclose([model.intercept_, *model.coef_], [1, 1], atol=0.02)


@pytest.mark.parametrize("solver", ["cd", "gd", "knn", "boosting"])
def test_any_solver_takes_a_transform_and_is_stored_with_it(cli, solver):
    result = tracked(TABLE, "target=y", f"solver={solver}", "target_transform=log")
    expected = result.best.predict(TABLE)
    assert_allclose(everywhere(cli, regkit.load(result.folder), TABLE), [expected] * 3, rtol=1e-12)
    assert expected.mean() == pytest.approx(Y.mean(), rel=0.1)


def test_a_target_without_a_logarithm_is_refused_by_row_or_skipped(refusal):
    table, settings = (
        TABLE.assign(y=TABLE.y.mask(TABLE.index == 7, 0)),
        ("target=y", "split=blocks"),
    )
    error = refusal(f"dataset={written(table)}", *settings, "target_transform=log")
    assert "rows.csv, row 9: 'y' is 0, which has no logarithm" in error
    result = swept(table, *settings, "target_transform=none,log,sqrt")
    assert list(result.trials.target_transform) == ["none", "sqrt"]
    assert "Skipped target_transform=log" in repr(result)
    # Only a test row has the 0 now, and test rows decide nothing.
    assert len(swept(table[::-1], *settings, "target_transform=none,log").trials) == 2


def test_refit_delivers_the_fit_to_all_rows_and_changes_no_score():
    table = TABLE.assign(k=["p", "q"] * 195 + ["late"] * 10)
    plain, refitted = (regkit.sweep(table, "y", split="blocks", refit=r) for r in (False, True))
    scores = ["train_rmse", "val_rmse", "test_rmse"]
    pd.testing.assert_frame_equal(refitted.trials[scores], plain.trials[scores])
    everything = Regressor().fit(table[["x", "k"]], Y)
    assert_allclose(refitted.best.predict(table), everything.predict(table))
    assert list(refitted.coefficients.term[1:]) == everything.terms_
    assert "refitted to all 400 rows" in repr(refitted)
