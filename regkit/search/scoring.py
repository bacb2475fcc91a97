"""What a worker does: fit a task's trials and score them. One trial's error stops no other."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np

from regkit.config.schema import Trial
from regkit.models.fitting import Fit, Fitter
from regkit.models.history import held_errors_by_epoch, history_of, thinned
from regkit.models.statistics import errors_and_freedom, leave_one_out_residuals
from regkit.search.ledger import DIVERGED, FAILED, OK, Piece
from regkit.search.plan import Batch, Task
from regkit.search.problem import Problem
from regkit.solvers.base import STATUSES

_CODES = {status: code for code, status in enumerate(STATUSES)}


def perform(problem: Problem, task: Task) -> list[Piece]:
    pieces: list[Piece] = []
    folds = task.folds
    with np.errstate(all="ignore"):
        if task.shortcut:
            pieces, folds = _leave_one_out(problem, task)
        for fold in folds:
            fitter = cache(partial(problem.fitter, fold))
            for batch in task.batches:
                pieces += _guarded(problem, fold, batch, fitter)
    return pieces


def failure(problem: Problem, fold: int, batch: Batch, reason: str) -> Piece:
    errors = np.full((len(batch), 1, len(problem.dataset.recipe.targets)), np.nan)
    return Piece(batch, fold, [FAILED] * len(batch), errors, reason)


def _guarded(
    problem: Problem, fold: int, batch: Batch, fitter: Callable[[], Fitter]
) -> Iterator[Piece]:
    try:
        yield _scored(problem, fold, batch, fitter())
    except Exception:
        # Which trial was it? Each gets another try, sharing nothing.
        for place in batch:
            try:
                yield _scored(
                    problem, fold, [place], problem.lone_fitter(fold, problem.trials[place])
                )
            except Exception as error:
                yield failure(problem, fold, [place], f"{type(error).__name__}: {error}")


def _scored(problem: Problem, fold: int, batch: Batch, fitter: Fitter) -> Piece:
    trials = [problem.trials[place] for place in batch]
    fit = design, solution = fitter.fit(problem.solvers[trials[0].solver], trials)
    status = [_CODES[word] for word in solution.status]
    if fold == problem.whole:
        piece = _described(fit, trials, Piece(batch, fold, status, np.zeros(0)))
    else:
        piece = Piece(batch, fold, status, fitter.held_errors(fit)[:, None])
        for trace in solution.traces or ():
            piece.by_epoch.append(held_errors_by_epoch(design, fitter.held_factor(design), trace))
    if not np.isfinite(piece.errors[np.less(status, DIVERGED)].sum()):
        raise OverflowError("the errors overflow float64; lower degree")
    return piece


def _described(fit: Fit, trials: list[Trial], piece: Piece) -> Piece:
    design, solution = fit
    errors, piece.freedom = errors_and_freedom(fit, trials)
    piece.errors, piece.findings = errors[:, None], solution.findings
    if not solution.smooth:
        piece.forms = {
            "weights": solution.weights,
            "coefficients": design.coefficients(solution.weights),
            "polynomial": solution.polynomial,
            "anchor": design.basis.anchor,
            "unit": design.basis.unit,
        }
    for trial, trace in zip(trials, solution.traces or (), strict=False):
        piece.histories.append(thinned(history_of(design, trial, trace)))
    return piece


def _leave_one_out(problem: Problem, task: Task) -> tuple[list[Piece], list[int]]:
    """All the folds from one fit, and the folds that must be fitted after all."""
    (batch,) = task.batches
    trial, weights = problem.trials[batch[0]], problem.dataset.observations.weights
    order = problem.split.rows(problem.split.whole.fitted)
    try:
        fit = problem.fitter(problem.whole).fit(problem.solvers[trial.solver], [trial])
        errors = leave_one_out_residuals(fit, order) ** 2
    except Exception:
        return [], task.folds
    errors = errors if weights is None else errors * weights[order, None]
    unsure = np.flatnonzero(np.isnan(errors[:, 0])).tolist()
    piece = Piece(batch, 0, [OK] * len(batch), np.tile(errors, (len(batch), 1, 1)))
    return [piece], unsure + [fold for fold in task.folds[-1:] if fold == problem.whole]
