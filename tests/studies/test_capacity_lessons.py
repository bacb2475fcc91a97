"""The lessons on overfitting and its cures, from their numbers."""

import numpy as np
import pytest
from lessons import SEEDS, medians, study

import regkit


def test_overfitting():
    trials = study("overfitting").trials
    assert list(trials.verdict[[0, 1, 2, 3, 9]]) == [*["underfit"] * 3, "good", "overfit"]
    assert trials.selected[3]
    repeated = study("overfitting", SEEDS)
    assert medians(repeated, "degree").idxmin() == 3
    assert medians(repeated, "degree", "train_rmse").is_monotonic_decreasing
    norms = medians(repeated, "degree", "weight_norm")
    assert norms[9] > 1000 * norms[3]


def test_more_data():
    errors = medians(study("more_data", SEEDS), ["degree", "dataset.n"])
    assert errors[9, 100] < errors[9, 15] / 10
    assert errors[1, 100] > max(errors[1, 15] / 2, 2 * errors[9, 100])


def test_ridge():
    result = study("ridge", SEEDS)
    errors = medians(result, "lam")
    assert errors.min() < min(errors.iloc[0], errors.iloc[-1]) / 3
    assert medians(result, "lam", "weight_norm").is_monotonic_decreasing
    assert result.trials.test_rmse.median() < 0.4


def test_lasso():
    result = study("lasso", SEEDS)
    best = result.trials.loc[result.trials.groupby(["seed", "penalty"]).val_mse.idxmin()].groupby(
        "penalty"
    )
    assert best.nonzero.median()["lasso"] < 9 < best.nonzero.min()["ridge"]
    assert best.val_mse.mean()["lasso"] < best.val_mse.mean()["ridge"]
    assert study("lasso").best.coef_.nonzero()[0].tolist() == [0, 1, 2]


def test_neighbors():
    result = study("neighbors", SEEDS)
    for setting in ("neighbors", "bandwidth"):
        errors = medians(result, setting)
        assert errors.min() < min(errors.iloc[0], errors.iloc[-1]) / 1.3
        assert errors.min() < 1.25 * medians(result, "degree").min()


def test_bias_variance_sums_to_an_independently_measured_error():
    result = regkit.run("experiment=bias_variance", "tracking_uri=none")
    parts = result.trials.merge(result.exhibit("bias_variance"), on="trial")
    plain, ninth = parts[parts.lam == 0].set_index("degree"), parts[parts.degree == 9]
    assert plain.variance.is_monotonic_increasing
    assert ninth.variance.is_monotonic_decreasing
    assert plain.bias2[1] > 10 * plain.bias2[3]
    random = np.random.default_rng(1)

    def error(degree):
        x, new = (np.arange(25) + random.uniform(size=25)) / 25, random.uniform(size=200)
        y, fresh = (np.sin(2 * np.pi * v) + random.normal(0, 0.25, len(v)) for v in (x, new))
        return np.mean((np.polynomial.Polynomial.fit(x, y, degree)(new) - fresh) ** 2)

    for degree in (0, 1, 3, 6):
        total = plain.loc[degree, ["bias2", "variance", "noise"]].sum()
        assert total == pytest.approx(np.mean([error(degree) for _ in range(1000)]), rel=0.03)


def test_double_descent():
    errors = medians(study("double_descent"), ["lam", "degree"])
    assert errors[0].idxmax() == 5  # 56 terms on the 56 rows of a fold
    assert errors[0, 5] > 10 * errors[0, 8]
    assert errors[1, 5] < errors[0, 5] / 100
