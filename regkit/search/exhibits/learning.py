"""Errors against the number of fitted rows: each fold is refitted on its first rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from regkit.data.splits import size, with_few_folds
from regkit.errors import RegkitError
from regkit.linalg.rows import Spans
from regkit.models.fitting import Fitter, Pool
from regkit.models.statistics import fitted_errors
from regkit.search.ledger import DIVERGED
from regkit.search.plan import cost
from regkit.search.solved import Solved

SIZES = 20
FEWER_SIZES = 6
COSTLY = 0.02  # estimated seconds for one fit


def of_selected(solved: Solved) -> dict[str, Any] | None:
    return None if solved.selected is None else _curves(solved, [solved.selected])


def of_extremes(solved: Solved) -> dict[str, Any] | None:
    """The least and the most flexible trial."""
    if (solved.scores.status >= DIVERGED).all():
        return None
    freedom = solved.scores.freedom
    return _curves(solved, sorted({int(np.nanargmin(freedom)), int(np.nanargmax(freedom))}))


def _curves(solved: Solved, places: Sequence[int]) -> dict[str, Any] | None:
    try:
        rows = [row for place in places for row in _curve(solved, place)]
    except RegkitError:  # too few rows for any folds
        return None
    names = "trial", "rows", "train_rmse", "val_rmse"
    return dict(zip(names, zip(*rows, strict=True), strict=True)) if len(rows) > 1 else None


def _curve(solved: Solved, place: int) -> Iterator[tuple[int, int, float, float]]:
    problem, trial = solved.problem, solved.problem.trials[place]
    split = with_few_folds(problem.dataset, problem.split, problem.case.validation)
    # In time, the early folds are too short to say much.
    longest = max(size(fold.fitted) for fold in split.folds)
    folds = [fold for fold in split.folds if size(fold.fitted) > 0.7 * longest]
    most = min(size(fold.fitted) for fold in folds)
    fewest = max(most // 100, min(problem.terms(trial) + 2, most // 4), 2)
    fewest = max(fewest, trial.neighbors if trial.solver == "knn" else 0)
    count = FEWER_SIZES if cost(problem, [place]) > COSTLY else SIZES
    sizes = np.unique(np.geomspace(min(fewest, most), most, count).round().astype(int)).tolist()
    firsts = [[_first(fold.fitted, rows) for fold in folds] for rows in sizes]
    needed = [split.whole.fitted, *(fold.held for fold in folds), *(s for f in firsts for s in f)]
    data, seed = problem.dataset.observations, problem.pool.seed
    pool = Pool(data, split.order, needed, trial.degree, seed, problem.pool.n_jobs)

    scorers = [Fitter(pool, *fold, degree=trial.degree) for fold in folds]
    held_weight = sum(scorer.held.weight for scorer in scorers)
    for rows, spans in zip(sizes, firsts, strict=True):
        # Folds that begin with the same rows share a fit.
        fits = {s: solved.fit(Fitter(pool, s, degree=trial.degree), place) for s in set(spans)}
        if any(fit.solution.status[0] == "diverged" for fit in fits.values()):
            continue
        own = {s: fitted_errors(fit).mean() / fit.design.rows.weight for s, fit in fits.items()}
        if data.has_gaps or data.kinds.categories:  # held rows depend on the fitted ones
            pairs = zip(spans, folds, strict=True)
            scorers = [Fitter(pool, s, fold.held, degree=trial.degree) for s, fold in pairs]
        val = sum(f.held_errors(fits[s]).mean() for f, s in zip(scorers, spans, strict=True))
        train = np.mean([own[s] for s in spans])
        yield solved.first + place, rows, np.sqrt(train), np.sqrt(val / held_weight)


def _first(spans: Spans, rows: int) -> Spans:
    kept = []
    for start, stop in spans:
        if rows > 0:
            kept.append((start, min(stop, start + rows)))
        rows -= stop - start
    return tuple(kept)
