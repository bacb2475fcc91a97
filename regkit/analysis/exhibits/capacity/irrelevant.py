"""What columns of pure noise do to nearest neighbours, and to the lasso.

A distance counts every feature alike, so noise decides who is near. The lasso can ignore it.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from regkit.analysis.exhibits.capacity.learning import first_rows
from regkit.analysis.exhibits.capacity.penalty_grid import penalty_grid
from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.data.splits import Split, with_few_folds
from regkit.errors import RegkitError
from regkit.linalg.rows import Observations
from regkit.models.folds import Fold, TrainingSet
from regkit.search.plan import batches_of
from regkit.search.problem import Problem
from regkit.support.arrays import weighted_squares

ADDED = (0, 1, 2, 5, 10, 20, 50)
MOST_ROWS = 1_000  # fitted, and again held, in a fold: among many features, all pairs are compared


def plan(result: ProblemResult) -> list[Analysis]:
    problem = result.problem
    usable = np.flatnonzero(result.scores.is_usable).tolist()
    if not (indices := [index for index in usable if problem.trials[index].family == "knn"]):
        return []
    try:
        split = with_few_folds(problem.dataset, problem.split, problem.case.validation)
    except RegkitError:  # too few rows for any folds
        return []
    jobs = (partial(_errors, indices=indices, split=split, added=added) for added in ADDED)
    return [result.analysis(job, indices[:1], len(split.folds)) for job in jobs]


def _errors(problem: Problem, indices: list[int], split: Split, added: int) -> dict[str, Any]:
    """The validation RMSE of the best k-NN trial, of the best lasso and of the mean."""
    most = max(MOST_ROWS, *(problem.trials[index].neighbors for index in indices))
    folds = [_with_noise(problem, split, n, added, most) for n in range(len(split.folds))]
    family, lassos = penalty_grid("lasso", 1, folds[-1].rows)
    groups = [[problem.trials[index] for index in batch] for batch in batches_of(problem, indices)]
    # Leave-one-out has made way for five folds, which may be too small for the largest k.
    fewest = min(len(fold.rows) for fold in folds)
    groups = [[t.replace(neighbors=min(t.neighbors, fewest)) for t in own] for own in groups]

    sums: dict[str, list[Any]] = {"knn": [], "lasso": [], "mean": []}
    for fold in folds:
        fold = replace(fold, training=replace(fold.training, trials=lassos), trials=lassos)
        knn = [problem.family(g[0]).fit_together(fold, g).held_errors(fold) for g in groups]
        residuals = fold.held.take().y - fold.rows.take().y.mean(axis=0)
        sums["knn"].append(np.concatenate(knn))
        sums["lasso"].append(family.fit_together(fold, lassos).held_errors(fold))
        sums["mean"].append(weighted_squares(residuals, None)[None])
    held = sum(len(fold.held) for fold in folds)
    row = {"added": [added], "rows": max(len(fold.rows) for fold in folds)}
    # Each is (folds, trials, targets).
    errors = {name: np.sum(own, axis=0).mean(axis=1) / held for name, own in sums.items()}
    return row | {f"{name}_rmse": np.sqrt(own.min()) for name, own in errors.items()}


def _with_noise(problem: Problem, split: Split, number: int, added: int, most: int) -> Fold:
    """A fold's first rows, with columns of Gaussian noise as wide as a typical feature."""
    training, spans = replace(problem.training, order=split.order), split.folds[number]
    fold = training.fold(first_rows(spans.fitted, most), first_rows(spans.held, most))
    fitted, held = fold.rows.take(), fold.held.take()
    x, y = np.concatenate([fitted.x, held.x]), np.concatenate([fitted.y, held.y])
    # Drawn column by column, so that more columns begin with the same ones as fewer.
    noise = np.random.default_rng([training.seed, 6, number]).normal(size=(added, len(x))).T
    x = np.column_stack([x, noise * fitted.x.std(axis=0).mean()])
    data = Observations(x, y, None, replace(problem.shape.kinds, width=x.shape[1]))
    sides = ((0, len(fitted.x)),), ((len(fitted.x), len(x)),)
    return TrainingSet(data, None, sides, [], training.seed).fold(*sides)
