"""One trial on its way down: where it is, where it has been, and how it ended."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from regkit.linalg.factor import Factor
from regkit.solvers.base import EarlyStop, Trace, kept_counts
from regkit.solvers.descent.early_stopping import Best
from regkit.solvers.descent.schedule import Schedule
from regkit.support.arrays import Array

# Divergence, in multiples of the objective at the start.
BLOWN_UP = 1e6  # a trial stops at once
ENDED_WORSE = 100  # a trial that ran out of epochs up here was on its way
ROUNDING_RISE = 1e-10  # any more is a true rise
TOO_LARGE_TO_KEEP = 1e100  # the history leaves out such an epoch, whose squares may overflow


@dataclass
class Descent:
    """Its history comes in `pieces`, one for each stretch, of which the last may run past its end.

    A piece has the numbers of updates that a trace keeps, the weights after them (terms, updates,
    targets), and the objective after each kept epoch.
    """

    schedule: Schedule
    w: Array  # (terms, targets)
    best: Best | None  # under stop=validation
    start_loss: float = 0.0
    pieces: list[tuple[Array, Array, Array]] = field(default_factory=list)
    # These are set when it ends.
    status: str | None = None
    epochs_run: int = 0
    gradient: float = np.inf  # its relative size at w

    def __post_init__(self) -> None:
        self.last_step = np.zeros(self.w.shape)
        self.pieces.append((np.zeros(1, dtype=np.int64), self.w[:, None], np.zeros(0)))

    @property
    def stopped_early(self) -> bool:
        return self.best is not None and self.best.is_final

    def judge(self, epoch: int, before: float, after: float, converged: bool) -> None:
        """Set the status, from the objective before and after its last epoch."""
        schedule, start_loss = self.schedule, self.start_loss
        # On all the rows, a stable rate never raises the objective, unless by momentum.
        rising = schedule.full_batch and after > before + ROUNDING_RISE * start_loss
        is_worse = rising or after > ENDED_WORSE * start_loss
        blown_up = not after <= BLOWN_UP * start_loss  # NaN too
        if blown_up or (is_worse and not schedule.is_sure_to_settle(epoch)):
            self.status = "diverged"
            self.epochs_run = epoch if after < TOO_LARGE_TO_KEEP * start_loss else epoch - 1
        else:
            is_done = converged or self.stopped_early or not schedule.tol
            self.status, self.epochs_run = "ok" if is_done else "not_converged", epoch

    def finish(self, w: Array, gradient: float) -> None:
        """With what it had reached after `epochs_run`."""
        self.w, self.gradient = w, gradient
        if self.status == "ok" and self.schedule.stalled(gradient):
            self.status = "not_converged"

    def trace(self, updates_per_epoch: int, stepped: Factor, aside: Factor | None) -> Trace:
        """It always has its end, and the epoch that early stopping kept."""
        updates = np.concatenate([piece[0] for piece in self.pieces])
        weights = np.concatenate([piece[1] for piece in self.pieces], axis=1)
        end = updates.searchsorted(last_update := self.epochs_run * updates_per_epoch)
        updates = np.concatenate([updates[:end], [last_update]])
        weights = np.concatenate([weights[:, :end], self.w[:, None]], axis=1)
        if not (self.best and aside):
            return Trace(updates, weights, updates_per_epoch)
        if (best := self.best.epoch * updates_per_epoch) not in updates:
            at = updates.searchsorted(best)
            updates, weights = np.insert(updates, at, best), np.insert(weights, at, self.best.w, 1)
        early_stop = EarlyStop(stepped, aside, self.best.epoch)
        return Trace(updates, weights, updates_per_epoch, early_stop)

    def findings(self) -> dict[str, Any]:
        n_kept = kept_counts().searchsorted(self.epochs_run, "right") - 1  # but for epoch 0
        losses = np.concatenate([piece[2] for piece in self.pieces])[:n_kept]
        found = self.schedule.findings(str(self.status), losses, self.gradient, self.stopped_early)
        return found | ({"best_epoch": self.best.epoch} if self.best else {})
