"""A few more fits of the selected trial, on few enough rows that they stay quick."""

import numpy as np

from regkit.config.trial import Trial
from regkit.data.splits import with_few_folds
from regkit.linalg.rows import Rows
from regkit.models.base import FittedModel
from regkit.models.folds import Fold, TrainingSet
from regkit.search.plan import cost
from regkit.search.problem import Problem
from regkit.support.arrays import Array

SECONDS = 0.25  # by the families' estimates, and never by the clock, so that results repeat
ENOUGH_ROWS = 2_000  # to fit a slow model, or to score any


def random_positions(count: int, most: int, seed: int | list[int]) -> Array:
    """At most so many, in order. They are random because even steps could fall in with a season."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))


def sample(index: Array, most: int, seed: int) -> Array:
    """At most so many of these rows, in their order."""
    return np.asarray(index[random_positions(len(index), most, [seed, 2])])


def is_smooth(trial: Trial) -> bool:
    """A polynomial or a spline: quick to predict, and unable to learn its rows by heart."""
    return "degree" in trial.parameters or trial.family == "spline"


def fit_fold(problem: Problem, trial: Trial, fold: Fold) -> FittedModel:
    return problem.family(trial).fit_together(fold, [trial]).model(0)


def fit_on(problem: Problem, trial: Trial, index: Array) -> tuple[FittedModel, Rows]:
    """The fit on these rows alone, and the rows as it saw them."""
    rows = Rows.at(problem.training.data, index)
    fold = TrainingSet.of(rows, [trial], problem.training.seed).fold()
    return fit_fold(problem, trial, fold), fold.rows


def fold_fits(problem: Problem, index: int) -> list[tuple[FittedModel, Rows]]:
    """A trial's fits on its last folds, each with a sample of the rows that it did not see."""
    if not problem.n_folds:
        return []
    return problem.training.shared(("fold fits", index), lambda: _fold_fits(problem, index))


def _fold_fits(problem: Problem, index: int) -> list[tuple[FittedModel, Rows]]:
    trial, seed, seconds = problem.trials[index], problem.training.seed, cost(problem, [index])
    split = with_few_folds(problem.dataset, problem.split, problem.case.validation)
    # Another library's model may take far longer than its estimate, and one feature has no rival.
    most_folds, most_rows = 1, max(ENOUGH_ROWS, 2 * trial.parameters.get("neighbors", 0))
    if is_smooth(trial):
        most_folds = max(int(SECONDS / 2 / seconds), 1) if len(problem.shape.kinds) > 1 else 1
        most_rows = max(ENOUGH_ROWS, int(problem.shape.rows * SECONDS / seconds))

    found: list[tuple[FittedModel, Rows]] = []
    for number in reversed(range(len(split.folds))[-most_folds:]):
        fitted, held = (split.rows(spans) for spans in split.folds[number])
        if len(fitted) <= most_rows and split is problem.split:  # it can use the shared work
            fold = problem.fold(number, [trial])
            model, rows = fit_fold(problem, trial, fold), fold.rows
        else:
            kept = sample(fitted, most_rows, seed)
            model, rows = fit_on(problem, with_share_of_lam(trial, len(kept) / len(fitted)), kept)
        found.append((model, Rows.at(rows.data, sample(held, ENOUGH_ROWS, seed)).as_new_to(rows)))
        if sum(len(own) for _, own in found) >= ENOUGH_ROWS:
            break
    return found


def with_share_of_lam(trial: Trial, share: float) -> Trial:
    """λ weighs against a sum over the rows, so a share of them takes the same share of it."""
    lam = trial.parameters.get("lam")
    return trial.replace(lam=lam * share) if lam else trial
