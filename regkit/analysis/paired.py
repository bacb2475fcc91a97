"""The paired t-test of two models that were scored on the same splits of the rows."""

from typing import NamedTuple

import numpy as np

from regkit.support.arrays import Array

SIGNIFICANCE = 0.05
NEGLIGIBLE = 1e-6  # of an error: two solvers of one problem differ by this, however steadily


class PairedTest(NamedTuple):
    """The mean difference, its standard error, and the two-sided p-value of there being none."""

    difference: Array
    se: Array
    p_value: Array


def paired_test(differences: Array, overlap: float, weights: Array | None = None) -> PairedTest:
    """Nadeau and Bengio's corrected t-test, for each row of differences.

    Splits share their fitted rows, so their k differences are not independent, and s²/k
    understates the variance of their mean. It is taken as (1/k + overlap)·s² instead.

    The test is two-sided because the data, and not the user, chose which model is the better.

    Parameters
    ----------
    differences : (pairs of models, splits), with at least two splits
    overlap
        Held rows divided by fitted rows; 0 if each split has data of its own.
    weights : (splits,), of each in the mean
    """
    from scipy.special import stdtr

    k = differences.shape[1]
    mean = np.average(differences, axis=1, weights=weights)
    with np.errstate(all="ignore"):
        se = np.sqrt((1 / k + overlap) * differences.var(axis=1, ddof=1))
        t = np.where(mean == 0, 0, abs(mean) / se)
    return PairedTest(mean, se, 2 * stdtr(k - 1, -t))
