"""Errors against the number of fitted rows: each fold is refitted on its first rows."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.data.splits import FoldSpans, size, with_few_folds
from regkit.errors import RegkitError
from regkit.linalg.rows import Spans
from regkit.models.folds import TrainingSet
from regkit.search.plan import cost
from regkit.search.problem import Problem
from regkit.support.arrays import Array

SIZES = 20
FEWER_SIZES = 6
COSTLY = 0.02  # estimated seconds for one fit
VERY_COSTLY = 0.15  # then there are rows enough for one fold to draw a steady curve


def plan_for_selected(result: ProblemResult) -> list[Analysis]:
    return [] if result.selected is None else list(_plan(result, result.selected))


def plan_for_extremes(result: ProblemResult) -> list[Analysis]:
    """The least and the most flexible trial."""
    if np.isnan(dof := result.scores.dof).all():
        return []
    extremes = sorted({int(np.nanargmin(dof)), int(np.nanargmax(dof))})
    return [analysis for index in extremes for analysis in _plan(result, index)]


def _plan(result: ProblemResult, index: int) -> Iterator[Analysis]:
    problem, trial = result.problem, result.problem.trials[index]
    try:
        split = with_few_folds(problem.dataset, problem.split, problem.case.validation)
    except RegkitError:  # too few rows for any folds
        return
    # In time, the early folds are too short to say much.
    longest = max(size(fold.fitted) for fold in split.folds)
    folds = [fold for fold in split.folds if size(fold.fitted) > 0.7 * longest]
    most, family = min(size(fold.fitted) for fold in folds), problem.family(trial)
    terms = family.count_terms(trial, problem.shape.kinds) or 1 + len(problem.shape.kinds)
    fewest = max(most // 100, min(terms + 2, most // 4), 2, trial.parameters.get("neighbors", 0))
    if cost(problem, [index]) > VERY_COSTLY and not family.setup_cost(
        problem.training, problem.shape
    ):
        folds = folds[-1:]
    count = FEWER_SIZES if cost(problem, [index]) > COSTLY else SIZES
    sizes = np.unique(np.geomspace(min(fewest, most), most, count).round().astype(int)).tolist()
    if len(sizes) < 2:
        return
    # A family that fits from shared factors wants all the sizes in one job.
    shares_work = family.setup_cost(problem.training, problem.shape) > 0
    for own in [sizes] if shares_work else [[rows] for rows in sizes]:
        job = partial(
            _curve, index=index, order=split.order, folds=folds, sizes=own, first=result.first
        )
        fits = len(own) if shares_work else own[0] / most
        yield result.analysis(job, [index], fits * len(folds))


def _curve(
    problem: Problem,
    index: int,
    order: Array | None,
    folds: list[FoldSpans],
    sizes: list[int],
    first: int,
) -> dict[str, Any] | None:
    trial, data = problem.trials[index], problem.dataset.observations
    beginnings = [[_first_rows(fold.fitted, rows) for fold in folds] for rows in sizes]
    spans = [problem.split.whole.fitted, *(fold.held for fold in folds)]
    spans += [own for each in beginnings for own in each]
    training = TrainingSet(
        data, order, spans, [trial], problem.training.seed, problem.training.n_jobs
    )

    family, points = problem.family(trial), []
    scorers = [training.fold(*fold) for fold in folds]
    held_weight = sum(scorer.held.weight for scorer in scorers)
    for rows, own in zip(sizes, beginnings, strict=True):
        try:
            # Folds that begin with the same rows share a fit.
            fits = {s: family.fit_together(training.fold(s), [trial]) for s in set(own)}
            if any(fit.statuses == ["diverged"] for fit in fits.values()):
                continue
            if data.has_gaps or data.kinds.categories:  # held rows depend on the fitted ones
                scorers = [training.fold(s, f.held) for s, f in zip(own, folds, strict=True)]
            val = sum(fits[s].held_errors(f).mean() for s, f in zip(own, scorers, strict=True))
        except ValueError:  # as an outside estimator raises on too few rows
            continue
        train = {s: fit.training_errors().mean() / fit.fold.rows.weight for s, fit in fits.items()}
        errors = np.mean([train[s] for s in own]), val / held_weight
        points.append((first + index, rows, *np.sqrt(errors)))
    names = "trial", "rows", "train_rmse", "val_rmse"
    return dict(zip(names, zip(*points, strict=True), strict=True)) if points else None


def _first_rows(spans: Spans, rows: int) -> Spans:
    kept = []
    for start, stop in spans:
        if rows > 0:
            kept.append((start, min(stop, start + rows)))
        rows -= stop - start
    return tuple(kept)
