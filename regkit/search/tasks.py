"""What a worker does: fit a task's trials and score them. One trial's error stops no other."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import compress

import numpy as np

from regkit.config.trial import Trial
from regkit.errors import one_line
from regkit.models.base import MOST_RESIDUALS_KEPT, Status
from regkit.models.folds import Fold
from regkit.search.cv_results import FoldResult
from regkit.search.problem import Problem

Batch = list[int]  # the indices of trials that their family fits together
SLOW_FIT = 0.02  # estimated seconds
_CODES = {status.name: status.value for status in Status}


@dataclass(frozen=True, eq=False)
class Task:
    """Some batches of a problem's trials, on some of its folds."""

    problem: int
    folds: list[int]
    batches: list[Batch]
    seconds: float
    thread_safe: bool
    by_shortcut: bool = False  # every fold of leave-one-out from one fit

    @property
    def fits(self) -> int:
        return len(self.folds) * sum(map(len, self.batches))

    @property
    def calls(self) -> int:
        return len(self.folds) * len(self.batches)

    def run(self, problem: Problem) -> list[FoldResult]:
        results: list[FoldResult] = []
        work = dict.fromkeys(self.folds, self.batches)
        if self.by_shortcut:
            results, work = _leave_one_out(problem, self)
        for number, batches in work.items():
            fold = cache(partial(problem.fold, number))  # made inside the guard, and only once
            for batch in batches:
                results += _score_guarded(problem, number, batch, fold)
        return results

    def parts(self) -> dict[tuple[int, int], "Task"]:
        trials = (index for batch in self.batches for index in batch)
        return {(self.problem, index): replace(self, batches=[[index]]) for index in trials}

    def failure(self, problem: Problem, reason: str) -> list[FoldResult]:
        return [_failure(problem, n, batch, reason) for n in self.folds for batch in self.batches]


def _score_guarded(
    problem: Problem, number: int, batch: Batch, fold: Callable[[], Fold]
) -> Iterator[FoldResult]:
    try:
        yield _score(problem, number, batch, fold())
    except Exception:
        # Which trial was it? Each gets another try, sharing nothing.
        for index in batch:
            try:
                alone = problem.fold_alone(number, problem.trials[index])
                yield _score(problem, number, [index], alone)
            except Exception as error:
                yield _failure(problem, number, [index], one_line(error))


def _score(problem: Problem, number: int, batch: Batch, fold: Fold) -> FoldResult:
    trials = [problem.trials[index] for index in batch]
    fits = problem.family(trials[0]).fit_together(fold, trials)
    status = [_CODES[word] for word in fits.statuses]
    if number == problem.full_fit:
        details = fits.details()
        result = FoldResult(batch, number, status, details.errors[:, None], details=details)
    else:
        errors = fits.held_errors(fold)[:, None]
        result = FoldResult(batch, number, status, errors, by_epoch=fits.held_errors_by_epoch())
        if fits.held_residuals is not None and _is_worth_keeping(problem, trials):
            result.residuals = fits.held_residuals
    if not np.isfinite(result.errors[np.less(status, Status.diverged.value)].sum()):
        raise ArithmeticError("its predictions are NaN, or its errors overflow float64")
    return result


def _is_worth_keeping(problem: Problem, trials: list[Trial]) -> bool:
    """Whether fitting one of these again for its residuals would be slow, and they are few."""
    rivals = sum(trial.family == trials[0].family for trial in problem.trials)
    count = rivals * problem.shape.rows * len(problem.dataset.recipe.targets)
    seconds = problem.family(trials[0]).cost(trials[:1], problem.shape)
    return count <= MOST_RESIDUALS_KEPT and seconds > SLOW_FIT


def _failure(problem: Problem, number: int, batch: Batch, reason: str) -> FoldResult:
    errors = np.full((len(batch), 1, len(problem.dataset.recipe.targets)), np.nan)
    return FoldResult(batch, number, [Status.failed] * len(batch), errors, reason)


def _leave_one_out(problem: Problem, task: Task) -> tuple[list[FoldResult], dict[int, list[Batch]]]:
    """All the folds from one fit, and by fold the trials that must be fitted after all."""
    (batch,) = task.batches
    trials, weights = [problem.trials[i] for i in batch], problem.dataset.observations.weights
    order = problem.split.rows(problem.split.whole.fitted)
    try:
        fold = problem.fold(problem.full_fit)
        errors = problem.family(trials[0]).leave_one_out_together(fold, trials, order) ** 2
    except Exception:
        return [], dict.fromkeys(task.folds, task.batches)
    errors = errors if weights is None else errors * weights[order, None, None]
    unsure = ~np.isfinite(errors).all(axis=2)  # (folds, trials)
    work = {int(n): [list(compress(batch, unsure[n]))] for n in np.flatnonzero(unsure.any(axis=1))}
    if task.folds[-1] == problem.full_fit:
        work[problem.full_fit] = task.batches
    by_trial = np.ascontiguousarray(errors.transpose(1, 0, 2))
    return [FoldResult(batch, 0, [Status.ok] * len(batch), by_trial)], work
