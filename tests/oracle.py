"""The documented objective, fitted from scratch in 120 digits. It shares no code with regkit."""

from itertools import combinations_with_replacement

import mpmath as mp
import numpy as np

DIGITS = 120


def _exact(array):
    return np.vectorize(mp.mpf, otypes=[object])(np.asarray(array, dtype=float))


def products_of(n_features, degree):
    """The features of each term but the constant."""
    features = range(n_features)
    return [c for d in range(1, degree + 1) for c in combinations_with_replacement(features, d)]


def is_penalised(n_features, degree, unpenalized):
    return np.array([not set(c) <= set(unpenalized) for c in products_of(n_features, degree)], bool)


def _powers(x, degree):
    products = products_of(x.shape[1], degree)
    return np.array([[mp.fprod(row[j] for j in c) for c in products] for row in x], dtype=object)


def ridge(x, y, degree, lam, scaling="standard", center="auto", unpenalized=()):
    """The weights, and the fitted function."""
    with mp.workdps(DIGITS):
        x, y, n = _exact(x), _exact(y), len(y)
        mean = x.sum(axis=0) / n
        deviation = np.array([mp.sqrt(v) for v in ((x - mean) ** 2).sum(axis=0) / n])
        far = (abs(mean) > 10 * deviation) & (scaling != "none") if center == "auto" else center
        centre = np.where(far, mean, 0)
        terms = _powers(x - centre, degree)
        average, span = terms.sum(axis=0) / n, terms.max(axis=0) - terms.min(axis=0)
        spread = np.array([mp.sqrt(v) for v in ((terms - average) ** 2).sum(axis=0) / n])
        unit = {"standard": spread, "minmax": span, "none": np.ones(len(span))}[scaling]
        gain = np.array(
            [1 / u if s > mp.mpf(10) ** -90 else 0 for u, s in zip(unit, span, strict=True)]
        )
        phi, level = (terms - average) * gain, y.sum() / n
        w = []
        if degree:
            # A vanishing penalty leaves the least-squares answer of the smallest norm.
            vanishing, penalised = mp.mpf(10) ** -60, is_penalised(x.shape[1], degree, unpenalized)
            penalty = mp.diag([lam if lam and reached else vanishing for reached in penalised])
            gram = mp.matrix((phi.T @ phi).tolist()) + penalty
            w = list(mp.lu_solve(gram, mp.matrix((phi.T @ (y - level)).tolist())))

    def predict(new):
        with mp.workdps(DIGITS):
            scaled = (_powers(_exact(new) - centre, degree) - average) * gain
            return np.array([float(level + mp.fdot(row, w)) for row in scaled])

    return np.array(w, dtype=float), predict


def val_mse(x, y, folds, fit):
    """Over contiguous folds; `fit(x, y)` gives a function."""
    errors = []
    for held in np.array_split(np.arange(len(y)), folds):
        kept = np.setdiff1d(np.arange(len(y)), held)
        errors.append((fit(x[kept], y[kept])(x[held]) - y[held]) ** 2)
    return np.concatenate(errors).mean()
