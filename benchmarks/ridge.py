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
# Rows, features, the top degree, and the target against the fastest peer.
SIZES = [(200, 1, 10, 3), (5_000, 4, 5, 10), (20_000, 8, 3, 10), (300_000, 8, 3, 10)]
SAME_JOB = "`Ridge`, an alpha per target"
ALSO_WITH_CHECKS = (200, 20_000)
MOST_ROWS_FOR_HIMALAYA = 5_000  # already far behind, its time grows faster than the rows
LONG_FROM = 100_000  # rows; each peer then takes seconds and runs once, and GridSearchCV minutes


def ours(x, y, degrees, checks=False):
    return regkit.sweep(
        x, y, degree=degrees, lam=LAMS, split="blocks", test_size=0, checks=checks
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
    for count, features, top, target in SIZES:
        problem = *curved(count, features), range(1, top + 1)
        job = f"Ridge, {count:,} × {features}, degrees 1 to {top}"
        mine = timed(partial(ours, *problem))
        peers = {
            SAME_JOB: partial(alpha_per_target, *problem),
            "`RidgeCV`": partial(with_scaling_outside, RidgeCV(LAMS), *problem),
        }
        if count <= MOST_ROWS_FOR_HIMALAYA:
            peers["himalaya"] = partial(with_scaling_outside, himalaya, *problem)
        if count < LONG_FROM:
            (name, best), expected = fastest(peers), alpha_per_target(*problem)
        else:
            timings = {name: once(work) for name, work in peers.items()}
            name, best = min(timings.items(), key=lambda pair: pair[1].seconds)
            expected = timings[SAME_JOB].answer
        agree(mine.answer, expected, 1e-6)
        yield Row(f"{job}, `checks=false`", mine.seconds, name, best.seconds, target)
        if count in ALSO_WITH_CHECKS:
            checked = timed(partial(ours, *problem, checks=True))
            agree(checked.answer, expected, 1e-6)
            yield Row(job, checked.seconds, name, best.seconds)
        if count < LONG_FROM:
            # Only its first search needs warming: joblib keeps the workers.
            search = timed(partial(grid_search, *problem), warm=count == SIZES[0][0])
            agree(mine.answer, search.answer, 1e-6)
            yield Row(f"{job}, `checks=false`", mine.seconds, "`GridSearchCV`", search.seconds)
