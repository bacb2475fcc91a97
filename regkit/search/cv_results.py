"""Errors by trial, fold and target. What they lack is what remains to be computed."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from regkit.models.base import Details
from regkit.search.problem import Problem
from regkit.support.arrays import Array

MISSING = -1  # in place of a status


@dataclass
class FoldResult:
    """Some trials' results on one fold, or on a run of folds that a shortcut gave at once.

    Attributes
    ----------
    trials
        Their indices in the problem.
    errors
        (trials, folds, targets): weighted squares, summed over the held rows. For the fit on all
        the training rows, over those.
    reason
        Why they failed.
    by_epoch
        Each descent's errors on the held rows.
    residuals
        (held rows, trials, targets), for trials that would be slow to fit again.
    details
        Of the fit on all the training rows.
    """

    trials: list[int]
    fold: int
    status: list[int]
    errors: Array
    reason: str = ""
    by_epoch: list[Array] = field(default_factory=list)
    residuals: Array | None = None
    details: Details | None = None

    def as_dict(self) -> dict[str, Any]:
        return vars(self) | {"details": self.details and vars(self.details)}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "FoldResult":
        details = Details(**saved["details"]) if saved["details"] else None
        return cls(**{name: saved[name] for name in saved if name != "details"}, details=details)


class Refit(NamedTuple):
    """Where a trial's fit on all the training rows is."""

    details: Details
    position: int
    status: int


class CVResults:
    def __init__(self, problem: Problem) -> None:
        shape = len(problem.trials), problem.n_folds + 1
        self.status = np.full(shape, MISSING, dtype=np.int8)
        self.errors = np.full((*shape, len(problem.dataset.recipe.targets)), np.nan)
        self.reasons: dict[int, str] = {}  # by trial
        self.by_epoch: dict[int, dict[int, Array]] = {}  # by trial and fold
        self.residuals: dict[int, dict[int, Array]] = {}  # by trial and fold
        self.refits: list[tuple[list[int], Details]] = []  # trials, and their details

    def add(self, result: FoldResult) -> None:
        cells = np.array(result.trials), slice(result.fold, result.fold + result.errors.shape[1])
        self.status[cells] = np.array(result.status)[:, None]
        self.errors[cells] = result.errors
        if result.reason:
            self.reasons |= dict.fromkeys(result.trials, result.reason)
        for trial, errors in zip(result.trials, result.by_epoch, strict=False):
            self.by_epoch.setdefault(trial, {})[result.fold] = errors
        if result.residuals is not None:
            for position, trial in enumerate(result.trials):
                self.residuals.setdefault(trial, {})[result.fold] = result.residuals[:, position]
        if result.details:
            self.refits.append((result.trials, result.details))

    def refit_of(self, trial: int) -> Refit:
        trials, details = next(own for own in reversed(self.refits) if trial in own[0])
        return Refit(details, trials.index(trial), int(self.status[trial, -1]))

    def refits_by_trial(self) -> dict[int, Refit]:
        """In the order of the trials."""
        statuses = self.status[:, -1].tolist()
        found = {
            trial: Refit(details, position, statuses[trial])
            for trials, details in self.refits
            for position, trial in enumerate(trials)
        }
        return {trial: found[trial] for trial in sorted(found)}
