"""The results so far. What the ledger lacks is what remains to be computed."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from regkit.models.history import History
from regkit.search.problem import Problem
from regkit.solvers.base import STATUSES
from regkit.support.arrays import Array

MISSING = -1
OK, NOT_CONVERGED, DIVERGED, FAILED = range(len(STATUSES))


@dataclass
class Piece:
    """Some trials' results on one fold, or on a run of folds that a shortcut gave at once."""

    trials: list[int]
    fold: int
    status: list[int]
    errors: Array  # (trials, folds, targets): squares summed over held rows, or else fitted ones
    reason: str = ""  # why it failed
    by_epoch: list[Array] = field(default_factory=list)  # descent's errors on the held rows
    # The rest come from the fit on all the training rows.
    freedom: Array | None = None
    forms: dict[str, Array] = field(default_factory=dict)  # of a linear solver's functions
    findings: list[dict[str, Any]] = field(default_factory=list)
    histories: list[History] = field(default_factory=list)


class Place(NamedTuple):
    piece: Piece
    within: int


class Ledger:
    def __init__(self, problem: Problem) -> None:
        shape = len(problem.trials), problem.whole + 1
        self.status = np.full(shape, MISSING, dtype=np.int8)
        self.errors = np.full((*shape, len(problem.dataset.recipe.targets)), np.nan)
        self.reasons: dict[int, str] = {}
        self.by_epoch: dict[int, dict[int, Array]] = {}  # by trial and fold
        self.wholes: list[Piece] = []

    def enter(self, piece: Piece) -> None:
        cells = np.array(piece.trials), slice(piece.fold, piece.fold + piece.errors.shape[1])
        self.status[cells] = np.array(piece.status)[:, None]
        self.errors[cells] = piece.errors
        if piece.reason:
            self.reasons |= dict.fromkeys(piece.trials, piece.reason)
        for trial, errors in zip(piece.trials, piece.by_epoch, strict=False):
            self.by_epoch.setdefault(trial, {})[piece.fold] = errors
        if piece.freedom is not None:
            self.wholes.append(piece)

    def places(self) -> dict[int, Place]:
        """Where each trial's fit on all the training rows is."""
        return {t: Place(piece, i) for piece in self.wholes for i, t in enumerate(piece.trials)}
