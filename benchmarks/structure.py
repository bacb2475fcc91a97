"""Leave-one-out ridge, and text columns of many levels."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler

import regkit
from benchmarks.harness import Row, agree, curved, fastest, once, timed

UNTRACKED = {"split": "blocks", "test_size": 0, "checks": False}
LEFT_OUT = 13_000, 8, 3  # rows, features, degree
LAMS = np.logspace(-3, 3, 25)
REFITTED_ROWS = 5
TEXT_ROWS, TEXT_LAMS = 20_000, np.logspace(-1, 4, 10)
TEXT_COLUMNS = [(1, 2_000), (20, 50)]  # columns, levels


def by_default(x, y, **settings) -> float:
    """The seconds with baselines and checks."""
    return once(partial(regkit.sweep, x, y, **UNTRACKED | {"checks": True}, **settings)).seconds


def expanded(x, degree):
    return PolynomialFeatures(degree, include_bias=False).fit_transform(x)


def ridge_cv(x, y, degrees):
    """An easier job: the scaling sees every row."""
    for degree in degrees:
        RidgeCV(LAMS).fit(StandardScaler(copy=False).fit_transform(expanded(x, degree)), y)


def leave_one_out() -> Iterator[Row]:
    count, features, top = LEFT_OUT
    x, y = curved(count, features)
    degrees = range(1, top + 1)
    mine = timed(partial(regkit.sweep, x, y, degree=degrees, lam=LAMS, cv="loo", **UNTRACKED))
    peer = timed(partial(ridge_cv, x, y, degrees))

    # RidgeCV's numbers differ, so the check is a refit of the oddest rows.
    folds = mine.answer.folds
    trial = mine.answer.trials.set_index("trial").loc[folds.trial.iloc[0]]
    terms = expanded(x, int(trial.degree))
    for row in np.argsort(abs(x).max(axis=1))[-REFITTED_ROWS:]:
        model = make_pipeline(StandardScaler(), Ridge(trial.lam))
        model.fit(np.delete(terms, row, axis=0), np.delete(y, row))
        agree(folds.val_mse.iloc[row], (model.predict(terms[[row]])[0] - y[row]) ** 2, 1e-9)
    job = f"Leave-one-out ridge, {count:,} × {features}, degrees 1 to {top}"
    name = "`RidgeCV`, which scales once"
    yield Row(f"{job}, `checks=false`", mine.seconds, name, peer.seconds, 0.1)
    yield Row(job, by_default(x, y, degree=degrees, lam=LAMS, cv="loo"), name, peer.seconds)


def with_text(columns: int, levels: int) -> tuple[pd.DataFrame, np.ndarray]:
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.normal(size=(TEXT_ROWS, 3)), columns=["a", "b", "c"])
    y = x.a.to_numpy() + random.normal(size=TEXT_ROWS)
    for number in range(columns):
        # Every fold has every level: scikit-learn gives an unseen one the first level's effect.
        codes = np.concatenate([random.permutation(TEXT_ROWS // 5) % levels for _ in range(5)])
        x[f"text{number}"] = [f"level {code:04}" for code in codes]
        y += random.normal(size=levels)[codes]
    return x, y


def encoder(x, drop=None):
    text = [name for name in x if name.startswith("text")]
    one_hot = OneHotEncoder(drop=drop, handle_unknown="ignore")
    return make_column_transformer((one_hot, text), remainder=StandardScaler(), sparse_threshold=1)


def search(model, name, x, y, n_jobs=-1):
    grid = {name: TEXT_LAMS}
    return GridSearchCV(model, grid, scoring="neg_mean_squared_error", n_jobs=n_jobs).fit(x, y)


def pipeline(x, y):
    return search(make_pipeline(encoder(x), Ridge()), "ridge__alpha", x, y)


def encoded_once(x, y, n_jobs):
    """An easier job: the encoding sees every row."""
    return search(Ridge(), "alpha", encoder(x).fit_transform(x), y, n_jobs)


def converged(x, y):
    """regkit's objective, with conjugate gradients run to the end. The peers stop at 1e-4."""
    terms, errors = encoder(x, drop="first").fit_transform(x), np.zeros(len(TEXT_LAMS))
    for fitted, held in KFold(5).split(terms):
        scaler = StandardScaler(with_mean=False).fit(terms[fitted])
        model = Ridge(TEXT_LAMS, tol=1e-13)
        model.fit(scaler.transform(terms[fitted]), np.tile(y[fitted, None], len(TEXT_LAMS)))
        errors += np.sum((model.predict(scaler.transform(terms[held])) - y[held, None]) ** 2, 0)
    return errors / len(y)


def rows() -> Iterator[Row]:
    yield from leave_one_out()
    for columns, levels in TEXT_COLUMNS:
        x, y = with_text(columns, levels)
        job = f"Ridge, {TEXT_ROWS:,} rows, {columns} × {levels:,} levels"
        mine = timed(partial(regkit.sweep, x, y, lam=TEXT_LAMS, **UNTRACKED))
        agree(mine.answer.trials.val_mse, converged(x, y), 1e-9)
        _, peer = fastest({str(n): partial(encoded_once, x, y, n) for n in (1, -1)})
        lean, name = f"{job}, `checks=false`", "Sparse `Ridge`, encoded once"
        yield Row(lean, mine.seconds, name, peer.seconds, 1)
        yield Row(job, by_default(x, y, lam=TEXT_LAMS), name, peer.seconds)
        slower = once(partial(pipeline, x, y)).seconds
        yield Row(lean, mine.seconds, "The sparse pipeline", slower, 1)
