"""Ties, the folds, the test interval and the methods' table, against scipy and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from helpers import quick_run
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_score

import regkit
from regkit.analysis.generalisation import estimate_rmse
from regkit.analysis.paired import paired_test
from regkit.results import folds_table


def line(rows=100, seed=0, columns=2, noise=1.0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns))
    return x, x.sum(axis=1) + random.normal(0, noise, rows)


def corrected_p(differences, overlap):
    k = len(differences)
    t = stats.ttest_1samp(differences, 0).statistic / np.sqrt(1 + k * overlap)
    return 2 * stats.t.sf(abs(t), k - 1)


def test_without_overlap_the_paired_test_is_scipys():
    a, b = np.random.default_rng(0).normal(size=(2, 4, 7))
    assert_allclose(paired_test(a - b, 0).p_value, stats.ttest_rel(a, b, axis=1).pvalue)


@pytest.mark.parametrize(("cv", "splitter"), [(4, KFold(4)), ("loo", LeaveOneOut())])
def test_the_folds_errors_are_scikit_learns(cv, splitter):
    x, y = line(30)
    folds = regkit.sweep(x, y, degree=[0, 1], cv=cv, split="blocks", test_size=0).folds
    expected = cross_val_score(
        LinearRegression(), x, y, cv=splitter, scoring="neg_mean_squared_error"
    )
    assert_allclose(np.sort(folds.val_mse[folds.trial == 1]), np.sort(-expected))


def test_a_long_table_of_folds_keeps_the_best_trials_and_says_so(monkeypatch):
    assert "table of folds" not in repr(regkit.sweep(*line(), degree=range(4)))
    monkeypatch.setattr(folds_table, "MOST_FOLD_ROWS", 10)
    result = regkit.sweep(*line(), degree=range(4))
    assert set(result.folds.trial) == set(result.trials.nsmallest(2, "val_mse").trial)
    assert "only the best 50% of the trials" in repr(result)


def test_ties_follow_the_corrected_t_test():
    result = regkit.sweep(*line(500), lam=np.geomspace(1, 200, 60))
    errors = result.folds.pivot(index="trial", columns="fold", values="val_mse").to_numpy()
    best = errors.mean(axis=1).argmin()
    others = np.delete(errors, best, axis=0) - errors[best]
    expected = [corrected_p(row, 1 / 4) >= 0.05 for row in others]
    assert result.trials.tied.drop(best).tolist() == expected
    assert expected != [corrected_p(row, 0) >= 0.05 for row in others]
    assert result.trials.tied[best]
    assert f"Not a clear win: {sum(expected)} other trials are tied" in repr(result)


def test_a_clear_win_is_not_called_a_tie():
    result = regkit.sweep(*line(), degree=[0, 1])
    assert result.trials.tied.tolist() == [False, True]
    assert "clear win" not in repr(result)


def test_an_error_that_explodes_on_one_fold_is_not_tied():
    x, y = line(60, columns=1)
    x[0], y[0] = 8, 8
    result = regkit.sweep(x, y, degree=[1, 7], test_size=0)
    errors = result.folds.pivot(index="trial", columns="fold", values="val_mse").to_numpy()
    assert corrected_p(errors[1] - errors[0], 1 / 4) > 0.05
    assert result.trials.tied.tolist() == [True, False]


def test_exact_fits_are_tied_and_a_diverged_trial_is_not():
    assert regkit.sweep(*line(noise=0), degree=range(4)).trials.tied.tolist() == [0, 1, 1, 1]
    trials = regkit.sweep(*line(), solver=["normal", "cd", "gd"], lr=1e6).trials
    assert trials.tied.tolist() == [True, True, False]


def test_a_targets_units_do_not_decide_ties():
    x, y = line()
    tied = [
        regkit.sweep(x, np.c_[y, scale * line(seed=1)[1]], lam=np.geomspace(1, 1e3, 20)).trials.tied
        for scale in (1, 1e6)
    ]
    assert tied[0].tolist() == tied[1].tolist()


def test_one_validation_set_claims_neither_a_win_nor_a_tie():
    result = regkit.sweep(*line(), degree=[1, 2], cv="holdout")
    assert result.trials.tied.isna().all()
    assert "One validation set cannot tell" in repr(result)
    assert "cannot tell" not in repr(regkit.sweep(*line(), cv="holdout"))


class OneColumn(LinearRegression):
    def __init__(self, column=0):
        super().__init__()
        self.column = column

    def fit(self, x, y):
        self.line_ = np.polyfit(x[:, self.column], y, 1)
        return self

    def predict(self, x):
        return np.polyval(self.line_, x[:, self.column])


@pytest.mark.parametrize("rows", [24, 60])
def test_false_wins_are_at_most_seven_in_a_hundred(rows):
    """The columns are alike, so any clear win of one over the other is false."""
    settings = {"solver": OneColumn(), "OneColumn__column": [0, 1], "checks": False, "n_jobs": 1}
    features = np.random.default_rng(0).normal(size=(300, rows, 2))
    draws = [regkit.sweep(x, x.sum(axis=1), test_size=0, **settings) for x in features]
    assert np.mean([not result.trials.tied.all() for result in draws]) <= 0.07


@pytest.mark.parametrize(("rows", "size"), [(10, 1), (200, 1), (200, 10)])
def test_the_interval_covers_the_true_rmse(rows, size):
    random, clusters, covered = np.random.default_rng(0), np.arange(rows) // size, []
    for _ in range(1000):
        errors = 0.8 * random.normal(size=rows)[clusters] + 0.6 * random.normal(size=rows)
        found = estimate_rmse(errors**2, np.ones(rows), clusters)
        covered.append(found.lower < 1 < found.upper)
    assert 0.91 < np.mean(covered) < 0.99


def test_the_answer_gives_the_interval_of_the_test_rows():
    x, y = line(500)
    y += np.random.default_rng(1).standard_t(3, 500)
    result = regkit.sweep(x, y, split="blocks")
    squares = (result.best.predict(x[400:]) - y[400:]) ** 2
    logs = stats.t.interval(0.95, 99, np.log(squares.mean()), stats.sem(squares) / squares.mean())
    scores = result.problems[0].scores
    assert_allclose([scores["test_rmse_lower"], scores["test_rmse_upper"]], np.exp(logs) ** 0.5)
    assert "(95% interval " in repr(result)
    assert "95% interval of the test" not in repr(regkit.sweep(x, y, test_size=0))


@pytest.mark.parametrize("select", ["min", "one_se"])
def test_a_methods_scores_are_those_that_it_gets_alone(select):
    x, y = line()
    grids = {"ridge": {"penalty": "ridge"}, "lasso": {"penalty": "lasso"}}
    grids["knn"] = {"solver": "knn", "neighbors": [3, 9]}
    result = regkit.sweep(
        x, y, solver=["auto", "knn"], penalty=["ridge", "lasso"], neighbors=[3, 9], select=select
    )
    methods = result.methods.set_index("method")
    assert set(methods.index) == set(grids)
    assert result.problems[0].selected in methods.trial.tolist()
    assert result.trials.test_rmse.count() == 1
    assert "Each method's best trial" in repr(result)
    for method in set(grids) - {result.problems[0].winner}:
        alone = regkit.sweep(x, y, select=select, **grids[method])
        names = ["val_rmse", "test_rmse"]
        expected = [alone.problems[0].scores[name] for name in names]
        assert_allclose(methods.loc[method, names].to_numpy(float), expected, rtol=1e-6)
        assert "Each method's" not in repr(alone)


def test_wins_are_counted_by_method_and_never_by_a_seeds_own_lam():
    result = regkit.sweep(*line(), penalty=["ridge", "lasso"], seed=range(6))
    counts = result.trials[result.trials.selected].penalty.value_counts()
    assert f" wins {counts.iloc[0]} of 6 seeds" in repr(result)
    assert "mean ± standard error" in repr(result)
    assert " wins " not in repr(regkit.sweep(*line(), penalty="ridge", seed=range(3)))
    text = repr(regkit.sweep(*line(), penalty="ridge", degree=[0, 1], seed=range(3)))
    assert "degree=1 wins 3 of 3 seeds" in text


@pytest.mark.parametrize(("dataset", "overlap"), [("diabetes", 89 / 353), ("waves", 0)])
def test_differences_are_corrected_only_where_seeds_deal_out_the_same_rows(dataset, overlap):
    result = quick_run(f"dataset={dataset}", "solver=normal,knn", "seed=range(0,5)")
    scores = result.methods.pivot(index="problem", columns="method", values="test_rmse")
    table = regkit.compare(result)
    best, other = table.method
    assert table["rank"].tolist() == [1, 2]
    assert_allclose(table.test_rmse, scores[[best, other]].mean())
    assert_allclose(table.se, stats.sem(scores[[best, other]]))
    assert table.p_value[1] == pytest.approx(corrected_p(scores[other] - scores[best], overlap))
    assert table.wins[0] == (scores[best] < scores[other]).sum()


def test_seeds_that_share_their_test_rows_are_no_evidence():
    result = regkit.sweep(*line(), solver=["normal", "knn"], split="blocks", seed=range(4))
    table = regkit.compare(result)
    assert table.splits.tolist() == [1, 1]
    assert pd.isna(table.p_value).all()
    assert (table.se > 0.01).all()
