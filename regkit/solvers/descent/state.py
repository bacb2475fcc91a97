"""The state of one trial: its weights, its history, and how it ended."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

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


class Stretch(NamedTuple):
    """What a trial's history keeps of one stretch of epochs."""

    updates: Array  # the numbers of updates that a trace keeps
    weights: Array  # (terms, updates, targets), after each of them
    losses: Array  # the objective after each kept epoch


@dataclass
class Descent:
    """One trial. The last stretch of its history may run past its end."""

    schedule: Schedule
    w: Array  # (terms, targets)
    best: Best | None  # under stop=validation
    last_step: Array = field(init=False)  # the last change of w, which momentum carries on
    history: list[Stretch] = field(init=False)
    start_loss: float = 0.0
    # These are set when it ends.
    status: str | None = None
    epochs_run: int = 0
    gradient: float = np.inf  # its relative size at w

    def __post_init__(self) -> None:
        self.last_step = np.zeros(self.w.shape)
        self.history = [Stretch(np.zeros(1, dtype=np.int64), self.w[:, None], np.zeros(0))]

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
            self.status = "ok" if is_done else "not_converged"
            self.epochs_run = epoch

    def finish(self, w: Array, gradient: float) -> None:
        """Keep the weights and the relative gradient that it had after `epochs_run`."""
        self.w, self.gradient = w, gradient
        if self.status == "ok" and self.schedule.stalled(gradient):
            self.status = "not_converged"

    def trace(self, updates_per_epoch: int, stepped: Factor, aside: Factor | None) -> Trace:
        """The history, which always has the trial's end and the epoch that early stopping kept."""
        updates = np.concatenate([stretch.updates for stretch in self.history])
        weights = np.concatenate([stretch.weights for stretch in self.history], axis=1)
        last_update = self.epochs_run * updates_per_epoch
        end = updates.searchsorted(last_update)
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
        losses = np.concatenate([stretch.losses for stretch in self.history])[:n_kept]
        found = self.schedule.findings(str(self.status), losses, self.gradient, self.stopped_early)
        return found | ({"best_epoch": self.best.epoch} if self.best else {})
