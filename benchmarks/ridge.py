"""Degrees × 25 λ × 5 folds."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from himalaya.ridge import RidgeCV as HimalayaRidgeCV
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import regkit
from benchmarks.harness import Row, agree, curved, fastest, once, timed

LAMS = np.logspace(-3, 3, 25)
SIZES = [(200, 1, 10), (5_000, 4, 5), (20_000, 8, 3), (300_000, 8, 3)]  # rows, features, degree


def ours(x, y, degrees):
    return regkit.sweep(
        x, y, degree=degrees, lam=LAMS, split="blocks", test_size=0, checks=False
    ).trials.val_mse


def expansions(x, degrees):
    return (PolynomialFeatures(degree, include_bias=False).fit_transform(x) for degree in degrees)


def alpha_per_target(x, y, degrees):
    errors = np.zeros((len(degrees), len(LAMS)))
    for own, terms in zip(errors, expansions(x, degrees), strict=True):
        for fitted, held in KFold(5).split(x):
            scaler = StandardScaler(copy=False)
            copies = np.tile(y[fitted, None], len(LAMS))
            model = Ridge(LAMS, copy_X=False).fit(scaler.fit_transform(terms[fitted]), copies)
            own += np.sum(
                (model.predict(scaler.transform(terms[held])) - y[held, None]) ** 2, axis=0
            )
    return errors.ravel() / len(y)


def with_scaling_outside(model, x, y, degrees):
    """An easier job: the scaling sees every row, and RidgeCV leaves one out by its shortcut."""
    for terms in expansions(x, degrees):
        model.fit(StandardScaler(copy=False).fit_transform(terms), y)


def grid_search(x, y, degrees):
    model = make_pipeline(PolynomialFeatures(include_bias=False), StandardScaler(), Ridge())
    grid = {"polynomialfeatures__degree": degrees, "ridge__alpha": LAMS}
    search = GridSearchCV(model, grid, scoring="neg_mean_squared_error", n_jobs=-1, refit=False)
    return -search.fit(x, y).cv_results_["mean_test_score"]


def rows() -> Iterator[Row]:
    himalaya = HimalayaRidgeCV(LAMS, fit_intercept=True, solver_params={"warn": False})
    for count, features, top in SIZES:
        problem = *curved(count, features), range(1, top + 1)
        job = f"Ridge, {count:,} × {features}, degrees 1 to {top}"
        mine = timed(partial(ours, *problem))
        peers = {
            "`Ridge`, an alpha per target": partial(alpha_per_target, *problem),
            "`RidgeCV`": partial(with_scaling_outside, RidgeCV(LAMS), *problem),
            "himalaya": partial(with_scaling_outside, himalaya, *problem),
        }
        if count > 5_000:
            del peers["himalaya"]  # already far behind, its time grows faster than the rows
        name, best = fastest(peers)
        agree(mine.answer, alpha_per_target(*problem), 1e-6)
        yield Row(job, mine.seconds, name, best.seconds, 10)
        search = (once if count > 100_000 else timed)(partial(grid_search, *problem))
        agree(mine.answer, search.answer, 1e-6)
        yield Row(job, mine.seconds, "`GridSearchCV`", search.seconds, 200)
