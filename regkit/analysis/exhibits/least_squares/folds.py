"""Which rows each fold fits and validates on, with the selected trial's error there."""

from functools import partial
from typing import Any

import numpy as np

from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.data.splits import way_of
from regkit.search.problem import Problem
from regkit.support.arrays import Array, evenly_spread

MOST_FOLDS, MOST_ROWS = 40, 100  # that a picture can tell apart
ROLES = ("unused", "training", "validation", "test")


def plan_fold_roles(result: ProblemResult) -> list[Analysis]:
    if result.selected is None or not result.problem.n_folds:
        return []
    mse = result.cv.errors[result.selected, :-1].mean(axis=1) / result.scores.held_weights
    return [result.analysis(partial(_fold_roles, rmse=np.sqrt(mse)), [], fits=0)]


def _fold_roles(problem: Problem, rmse: Array) -> dict[str, Any]:
    """A row for each fold and row that is shown. The rule and the range are of all the folds."""
    dataset, split = problem.dataset, problem.split
    rows, groups = dataset.rows, dataset.groups
    if groups is not None:
        rows = rows[np.argsort(groups[rows], kind="stable")]
    folds = evenly_spread(problem.n_folds, MOST_FOLDS)
    positions = evenly_spread(len(rows), MOST_ROWS)
    if len(positions) < len(rows) and problem.n_folds > MOST_FOLDS:
        # Under leave-one-out, an even spread of the rows would miss those that are left out.
        held = [split.rows(split.folds[fold].held)[0] for fold in folds]
        positions = np.union1d(positions, np.flatnonzero(np.isin(rows, held)))
    shown, roles = rows[positions], []
    for fold in folds:
        role = np.zeros(len(dataset.observations.x), int)
        for code, own in enumerate([*map(split.rows, split.folds[fold]), split.test], 1):
            role[own] = code
        roles.append(role[shown])
    return {
        "fold": np.repeat(folds, len(shown)),
        "position": np.tile(positions + 1, len(folds)),
        "row": np.tile(np.asarray(dataset.row_numbers)[shown], len(folds)),
        "group": 0 if groups is None else np.tile(groups[shown], len(folds)),
        "role": np.array(ROLES)[np.concatenate(roles)],
        "rmse": np.repeat(rmse[folds], len(shown)),
        "lowest_rmse": rmse.min(),
        "highest_rmse": rmse.max(),
        "rule": _rule(problem),
        "is_sorted_by_time": dataset.recipe.time is not None,
    }


def _rule(problem: Problem) -> str:
    """What holds for every fold. It is read from the rows, since a splitter may be the user's."""
    split, groups = problem.split, problem.dataset.groups
    held = [split.rows(fold.held) for fold in split.folds]

    def every_fold(holds: Any) -> bool:
        pairs = zip(split.folds, held, strict=True)
        return all(holds(split.rows(fold.fitted), own) for fold, own in pairs)

    way = way_of(problem.dataset, problem.case.validation)
    if way == "time" and every_fold(lambda fitted, own: fitted.max() < own.min()):
        return "later"
    if groups is not None and every_fold(lambda a, b: not np.isin(groups[b], groups[a]).any()):
        return "groups"
    training = np.sort(split.rows(split.whole.fitted))
    if not np.array_equal(np.sort(np.concatenate(held)), training):
        return "other"
    if len(held) == len(training):
        return "alone"
    positions = (np.searchsorted(training, own) for own in held)
    return "blocks" if all(np.ptp(own) + 1 == len(own) for own in positions) else "once"
