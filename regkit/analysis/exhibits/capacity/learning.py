"""Errors and fits against the number of fitted rows: each fold is refitted on its first rows."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regkit.analysis.exhibits.capacity.penalty_grid import penalty_grid
from regkit.analysis.exhibits.fits import CURVE_POINTS, MOST_POINTS, plan_truth
from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.config.trial import Trial
from regkit.data.splits import FoldSpans, size, with_few_folds
from regkit.errors import RegkitError
from regkit.linalg.rows import Spans
from regkit.models.base import ModelFamily
from regkit.models.folds import TrainingSet
from regkit.search.plan import cost
from regkit.search.problem import Problem
from regkit.support.arrays import Array

SIZES = 20
FEWER_SIZES = 6
LONG_FOLD = 0.7  # of the longest: in time, the early folds are too short to say much
COSTLY = 0.02  # estimated seconds for one fit
VERY_COSTLY = 0.15  # then there are rows enough for one fold to draw a steady curve
ROUNDING = 1e-10  # of the target's standard deviation


class Subsets(NamedTuple):
    """Folds, as spans of `order`, and how many of each one's first rows to fit."""

    order: Array | None
    folds: list[FoldSpans]
    sizes: list[int]


def plan_for_selected(result: ProblemResult) -> list[Analysis]:
    return [] if result.selected is None else list(_plan_curves(result, [result.selected]))


def plan_for_extremes(result: ProblemResult) -> list[Analysis]:
    return list(_plan_curves(result, _extremes(result)))


def plan_fits(result: ProblemResult) -> list[Analysis]:
    """The extremes' fits to a few, more and all of one fold's rows."""
    problem, indices = result.problem, _extremes(result)
    if not (subsets := _subsets(problem, indices)):
        return []
    sizes = subsets.sizes
    fold, sizes = subsets.folds[-1], sorted({sizes[0], sizes[len(sizes) // 3], sizes[-1]})
    subsets, jobs = Subsets(subsets.order, [fold], sizes), []
    for index in indices:
        job = partial(_fits, index=index, subsets=subsets, first=result.first)
        jobs.append(result.analysis(job, [index], len(sizes)))
    return [*jobs, *plan_truth(result)]


def plan_with_ridge(result: ProblemResult) -> list[Analysis]:
    """The sweep's highest degree, by least squares and with the best ridge for each size."""
    trials = result.problem.trials
    degrees = {i: trial.degree for i, trial in enumerate(trials) if trial.parameters.get("degree")}
    index = max(degrees, key=degrees.__getitem__, default=None)
    if index is None or not (subsets := _subsets(result.problem, [index])):
        return []
    job = partial(_with_ridge, degree=degrees[index], subsets=subsets)
    return [result.analysis(job, [index], len(subsets.sizes) * len(subsets.folds))]


def first_rows(spans: Spans, rows: int) -> Spans:
    kept = []
    for start, stop in spans:
        if rows > 0:
            kept.append((start, min(stop, start + rows)))
        rows -= stop - start
    return tuple(kept)


def _extremes(result: ProblemResult) -> list[int]:
    """The least and the most flexible trial."""
    if np.isnan(dof := result.scores.dof).all():
        return []
    return list(dict.fromkeys([int(np.nanargmin(dof)), int(np.nanargmax(dof))]))


def _subsets(problem: Problem, indices: Sequence[int]) -> Subsets | None:
    """The same for all these trials, so that their errors can be compared."""
    if not indices:
        return None
    try:
        split = with_few_folds(problem.dataset, problem.split, problem.case.validation)
    except RegkitError:  # too few rows for any folds
        return None
    longest = max(size(fold.fitted) for fold in split.folds)
    folds = [fold for fold in split.folds if size(fold.fitted) > LONG_FOLD * longest]
    most, kinds = min(size(fold.fitted) for fold in folds), problem.shape.kinds
    fewest, count = max(most // 100, 2), SIZES
    for index in indices:
        trial, seconds = problem.trials[index], cost(problem, [index])
        terms = problem.family(trial).count_terms(trial, kinds) or 1 + len(kinds)
        fewest = max(fewest, min(terms + 2, most // 4), trial.parameters.get("neighbors", 0))
        if seconds > COSTLY:
            count = FEWER_SIZES
        if seconds > VERY_COSTLY and not _shares_work(problem, index):
            folds = folds[-1:]
    sizes = np.unique(np.geomspace(min(fewest, most), most, count).round().astype(int)).tolist()
    return Subsets(split.order, folds, sizes) if len(sizes) > 1 else None


def _shares_work(problem: Problem, index: int) -> bool:
    return problem.family(problem.trials[index]).setup_cost(problem.training, problem.shape) > 0


def _plan_curves(result: ProblemResult, indices: Sequence[int]) -> Iterator[Analysis]:
    if not (subsets := _subsets(result.problem, indices)):
        return
    for index in indices:
        # A family that fits from shared factors wants all the sizes in one job.
        shares_work = _shares_work(result.problem, index)
        for own in [subsets.sizes] if shares_work else [[rows] for rows in subsets.sizes]:
            job = partial(
                _curve, index=index, subsets=subsets._replace(sizes=own), first=result.first
            )
            fits = len(own) if shares_work else own[0] / subsets.sizes[-1]
            yield result.analysis(job, [index], fits * len(subsets.folds))


def _curve(problem: Problem, index: int, subsets: Subsets, first: int) -> dict[str, Any] | None:
    trial = problem.trials[index]
    errors = _errors_by_rows(problem, problem.family(trial), [trial], subsets)
    # Left as it is, the rounding error of an exact fit would seem to have a trend.
    floor = ROUNDING * problem.training.rows().sample(MOST_POINTS).y.std(axis=0).min()
    points = [
        (first + index, rows, *(0.0 if error[0] < floor else error[0] for error in (train, val)))
        for rows, train, val in errors
    ]
    return _columns(["trial", "rows", "train_rmse", "val_rmse"], points)


def _with_ridge(problem: Problem, degree: int, subsets: Subsets) -> dict[str, Any] | None:
    family, trials = penalty_grid("ridge", degree, problem.training.rows())
    trials = [trials[0].replace(lam=0.0), *trials]
    points = []
    for rows, _, val in _errors_by_rows(problem, family, trials, subsets):
        best = 1 + int(np.argmin(val[1:]))
        points.append((degree, rows, val[0], val[best], trials[best].lam))
    return _columns(["degree", "rows", "plain_rmse", "ridge_rmse", "lam"], points)


def _columns(names: list[str], points: Sequence[tuple[Any, ...]]) -> dict[str, Any] | None:
    return dict(zip(names, zip(*points, strict=True), strict=True)) if points else None


def _training_set(problem: Problem, trials: Sequence[Trial], subsets: Subsets) -> TrainingSet:
    order, folds, sizes = subsets
    spans = [problem.split.whole.fitted, *(fold.held for fold in folds)]
    spans += [first_rows(fold.fitted, rows) for rows in sizes for fold in folds]
    training = problem.training
    return TrainingSet(training.data, order, spans, trials, training.seed, training.n_jobs)


def _errors_by_rows(
    problem: Problem, family: ModelFamily, trials: Sequence[Trial], subsets: Subsets
) -> Iterator[tuple[int, Array, Array]]:
    """For each size that can be fitted: it, and the trials' training and validation RMSE."""
    training, folds = _training_set(problem, trials, subsets), subsets.folds
    scorers = [training.fold(*fold) for fold in folds]
    held_weight = sum(scorer.held.weight for scorer in scorers)
    for rows in subsets.sizes:
        own = [first_rows(fold.fitted, rows) for fold in folds]
        try:
            # Folds that begin with the same rows share a fit.
            fits = {s: family.fit_together(training.fold(s), trials) for s in set(own)}
            if any("diverged" in fit.statuses for fit in fits.values()):
                continue
            if training.data.has_gaps or training.data.kinds.categories:
                # The held rows then depend on the fitted ones.
                scorers = [training.fold(s, f.held) for s, f in zip(own, folds, strict=True)]
            val = [fits[s].held_errors(f).mean(axis=1) for s, f in zip(own, scorers, strict=True)]
        except ValueError:  # as an outside estimator raises on too few rows
            continue
        train = {s: f.training_errors().mean(axis=1) / f.fold.rows.weight for s, f in fits.items()}
        mean_train = np.mean([train[s] for s in own], axis=0)
        yield rows, np.sqrt(mean_train), np.sqrt(np.sum(val, axis=0) / held_weight)


def _fits(problem: Problem, index: int, subsets: Subsets, first: int) -> dict[str, Any] | None:
    """`part` tells the fitted rows, the held rows and, with one feature, the fitted curve."""
    trial, (spans,), tables = problem.trials[index], subsets.folds, []
    training = _training_set(problem, [trial], subsets)
    seen = training.rows().filled().sample(MOST_POINTS).x[:, 0]
    grid = np.linspace(seen.min(), seen.max(), CURVE_POINTS)
    for rows in subsets.sizes:
        fold = training.fold(first_rows(spans.fitted, rows), spans.held)
        fits = problem.family(trial).fit_together(fold, [trial])
        parts = []
        for part, own in (("fitted", fold.rows), ("held", fold.held)):
            x, y, _ = own.sample(MOST_POINTS)
            parts.append({"part": part, "x": x[:, 0], "actual": y[:, 0]})
            parts[-1]["y"] = fits.predict(x)[:, 0, 0]
        if len(problem.shape.kinds) == 1:
            parts.append({"part": "curve", "x": grid, "y": fits.predict(grid[:, None])[:, 0, 0]})
        val_rmse = np.sqrt(fits.held_errors(fold)[0, 0] / fold.held.weight)
        common = {"trial": first + index, "rows": rows, "val_rmse": val_rmse}
        tables += [pd.DataFrame(common | part) for part in parts]
    return dict(pd.concat(tables, ignore_index=True))
