"""A model's RMSE on the test rows, and how far other test rows could have moved it."""

from math import isqrt
from typing import NamedTuple

import numpy as np

from regkit.analysis.paired import SIGNIFICANCE
from regkit.data.splits import way_of
from regkit.search.problem import Problem
from regkit.support.arrays import Array


class ErrorEstimate(NamedTuple):
    """An RMSE with its standard error and 95% interval. NaN where the rows are too few."""

    rmse: float = np.nan
    se: float = np.nan
    lower: float = np.nan
    upper: float = np.nan


def estimate_rmse(squares: Array, weights: Array, clusters: Array) -> ErrorEstimate:
    """From each row's squared error e, weight w and cluster, numbered from 0.

    With MSE = Σwe / Σw and G clusters, log MSE has the variance G/(G−1)·Σ_g u_g², where u_g sums
    w·(e/MSE − 1)/Σw over a cluster. The interval is a t-interval on that log scale, since squared
    errors are skewed. A few rows often miss the large errors and so seem to agree, which is why
    the variance is at least the 2/rows of Gaussian errors.
    """
    from scipy.special import stdtrit

    shares, n_clusters = weights / weights.sum(), int(clusters.max()) + 1
    mse = float(shares @ squares)
    rmse = mse**0.5
    if n_clusters < 2 or not 0 < mse < np.inf:
        return ErrorEstimate(rmse)
    sums = np.bincount(clusters, shares * (squares / mse - 1))
    variance = max(n_clusters / (n_clusters - 1) * float(sums @ sums), 2 / len(squares))
    log_se = float(np.sqrt(variance)) / 2  # log RMSE is half of log MSE
    factor = float(np.exp(stdtrit(n_clusters - 1, 1 - SIGNIFICANCE / 2) * log_se))
    return ErrorEstimate(rmse, rmse * log_se, rmse / factor, rmse * factor)


def clusters_of_test_rows(problem: Problem) -> Array:
    """Test rows whose errors go together: a group's, or in a series those of √rows neighbours."""
    dataset, test = problem.dataset, problem.split.test
    if dataset.groups is not None:
        return np.unique(dataset.groups[test], return_inverse=True)[1]
    is_series = way_of(dataset, problem.case.validation) == "time"
    return np.arange(len(test)) // (isqrt(len(test)) if is_series else 1)
