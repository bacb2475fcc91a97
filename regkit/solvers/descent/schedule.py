"""One trial's schedule of descent: what its `auto` settings become, and the verdict on its rate."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, sqrt
from typing import Any, NamedTuple

import numpy as np

from regkit.config.trial import Trial
from regkit.solvers.penalty import strengths
from regkit.support.arrays import Array
from regkit.support.lazy import lazy

CLOSE = 0.02  # a relative gradient at which the weights are right to a few per cent
# `tol=auto`. The noise of random batches fades too slowly for the tighter one.
FULL_BATCH_TOL = 1e-6
RANDOM_BATCH_TOL = 1e-4
# `decay=auto`
EXPONENTIAL_FALL = 1000  # of the rate, from the first epoch to the last
SLOWEST_DECAY = 0.01  # so that the noise fades even in a flat valley
# A rate is too large if the loss rises in more than this share of the later epochs.
JITTERY_SHARE = 0.2

# The verdict on a rate, in multiples of the safe one.
STABLE = 2  # descent is stable below this
NEARLY_UNSTABLE = 1.9  # a full batch swings across the valley, and hardly gains
SLOW, CRAWLING = 0.5, 0.05  # on a full batch: too small if it ends far away, and wherever it ends
# Random batches are advised a third of a rate above the first, and ten times one below the second.
# No advice to lower a rate leads to one that is advised to rise, so following it ends.
LOWERED_ABOVE, RAISED_BELOW = 0.3, 0.09


class Curvature(NamedTuple):
    """Of the squared error, per unit of row weight."""

    least: float
    greatest: float
    sharpest_row: float  # that of the one row with the largest terms
    least_of_controls: float  # a ridge term adds nothing to it; infinite if there are none


def batch_rows(trial: Trial, n_rows: int) -> int:
    if trial.solver == "minibatch":
        return int(min(trial.batch_size, n_rows))
    return n_rows if trial.solver == "gd" else 1


def most_epochs(trial: Trial, full_batch: bool, n_rows: int) -> int:
    """An epoch on the factor is cheap. Random batches get about five million rows in all."""
    if trial.epochs != "auto":
        return int(trial.epochs)
    return 10_000 if full_batch else min(max(5_000_000 // n_rows, 50), 2_000)


@dataclass(frozen=True)
class Schedule:
    """A trial's settings, with a number in place of each `auto`.

    Attributes
    ----------
    full_batch
        Whether every batch is all the rows.
    safe_lr
        The inverse of a batch's curvature L. Descent is stable up to twice that, and on a full
        batch with momentum β up to 2(1 + β) times that.
    is_underdamped
        Whether momentum makes even the flattest direction swing. Its error then shrinks by √β in
        each step, and a larger rate gains nothing.
    step_per_rate
        What multiplies a batch's summed gradient, beside the rate: for a batch of the usual
        size, and for the short last one.
    shape
        How the rate falls: `constant`, `inverse`, `inverse_sqrt` or `exponential`.
    """

    trial: Trial
    full_batch: bool
    lr: float
    safe_lr: float
    is_underdamped: bool
    step_per_rate: tuple[float, float]
    shape: str
    decay: float
    epochs: int
    tol: float

    @classmethod
    def of(cls, trial: Trial, curvature: Curvature, n_rows: int, weight: float) -> "Schedule":
        """`weight` is that of all the rows together."""
        batch = batch_rows(trial, n_rows)
        full_batch, auto_lr = batch == n_rows, trial.lr == "auto"
        ridge = strengths(trial)[1] / weight

        # What a batch's summed gradient is divided by.
        usual_weight = batch * weight / n_rows
        last_weight = (n_rows % batch or batch) * weight / n_rows
        if trial.reduction == "sum":
            usual, last = 1.0, 1.0
        elif auto_lr:  # a short batch takes a short step, or its few rows would count for more
            usual, last = usual_weight, usual_weight
        else:
            usual, last = usual_weight, last_weight
        times_mean = usual_weight / usual  # a batch's gradient, in units of its rows' mean

        # A random batch is as sharp as the whole loss, plus a share of its sharpest row. That
        # share is noise, which momentum adds up over about 1 / (1 − β) steps.
        friction = 1 - trial.momentum
        excess = curvature.sharpest_row - curvature.greatest
        excess = excess * (n_rows - batch) / max(n_rows - 1, 1)
        sharpness = (curvature.greatest + excess / batch / friction + ridge) or 1.0
        safe_lr = 1 / (sharpness * times_mean)
        lr = safe_lr if auto_lr else trial.lr
        flattest = min(curvature.least + ridge, curvature.least_of_controls)
        progress_per_step = lr * times_mean * flattest
        is_underdamped = progress_per_step > (1 - sqrt(trial.momentum)) ** 2

        shape, decay, tol = trial.schedule, trial.decay, trial.tol
        epochs = most_epochs(trial, full_batch, n_rows)
        if shape == "auto":
            shape = "inverse" if auto_lr and not full_batch else "constant"
        if decay == "auto" and shape == "exponential":
            decay = np.log(EXPONENTIAL_FALL) / epochs
        elif decay == "auto":
            # As fast as still shrinks the error along the flattest direction like 1/epoch⁴.
            progress_per_epoch = progress_per_step * ceil(n_rows / batch) / friction
            decay = max(progress_per_epoch / 4, SLOWEST_DECAY)
        if tol == "auto":
            tol = FULL_BATCH_TOL if full_batch else RANDOM_BATCH_TOL
        step_per_rate, decay = (1 / usual, 1 / last), float(decay)
        return cls(
            trial, full_batch, lr, safe_lr, is_underdamped, step_per_rate, shape, decay, epochs, tol
        )

    @lazy
    def strengths(self) -> tuple[float, float]:
        """τ and γ"""
        return strengths(self.trial)

    def is_sure_to_settle(self, epoch: int) -> bool:
        """Whether a rise of the loss in this epoch is only momentum's overshoot."""
        if not (self.full_batch and self.trial.momentum):
            return False
        rate = rates([self], np.array([epoch - 1])).item()
        return bool(rate < STABLE * (1 + self.trial.momentum) * self.safe_lr)

    def stalled(self, gradient: float) -> bool:
        """Weights also stop changing when the steps are too short to get anywhere."""
        stops_on_weights = self.trial.stop == "weights" and self.tol > 0
        return stops_on_weights and gradient > max(CLOSE, 10 * self.tol)

    def findings(
        self, status: str, losses: Array, gradient: float, stopped_early: bool
    ) -> dict[str, Any]:
        """What `auto` became and what to do about the rate, from the losses by epoch."""
        diagnosis, next_lr = self._diagnose(status, losses, gradient, stopped_early)
        return {
            "lr": float(self.lr),
            "schedule": self.shape,
            "decay": None if self.shape == "constant" else self.decay,
            "epochs": self.epochs,
            "tol": self.tol,
            "diagnosis": diagnosis,
            "next_lr": float(next_lr),
        }

    def _diagnose(
        self, status: str, losses: Array, gradient: float, stopped_early: bool
    ) -> tuple[str, float]:
        """The verdict on the rate, and a rate to try next."""
        times_safe = self.lr / self.safe_lr
        if status == "diverged":
            return "too_large", min(self.safe_lr, self.lr / 3)
        is_far = gradient > CLOSE and not stopped_early  # early stopping means to end far away
        if self.full_batch:
            # The safe rate is 1/L. Progress is proportional to the rate, up to instability at 2/L.
            is_slow = times_safe < CRAWLING or (times_safe < SLOW and is_far)
            if is_slow and not self.is_underdamped:
                return "too_small", self.safe_lr
            if times_safe > NEARLY_UNSTABLE * (1 + self.trial.momentum) and gradient > self.tol:
                return "too_large", self.safe_lr
            return "good", self.lr
        if gradient <= CLOSE or (stopped_early and times_safe <= STABLE):
            return "good", self.lr
        late_changes = np.diff(losses[len(losses) // 2 :])
        jitters = len(late_changes) and np.mean(late_changes > 0) > JITTERY_SHARE
        if times_safe > STABLE or (jitters and times_safe > LOWERED_ABOVE):
            return "too_large", min(self.safe_lr, self.lr / 3)
        if times_safe < RAISED_BELOW and not jitters:
            return "too_small", min(self.safe_lr, self.lr * 10)
        return "good", self.lr


def rates(schedules: Sequence[Schedule], epochs: Array) -> Array:
    """(epochs, schedules): the rate in each of these epochs, counted from 0."""
    lr, decay = np.array([(schedule.lr, schedule.decay) for schedule in schedules]).T
    shapes, found = [schedule.shape for schedule in schedules], np.tile(lr, (len(epochs), 1))
    for shape in set(shapes) - {"constant"}:
        own = np.equal(shapes, shape)
        elapsed = epochs[:, None] * decay[own]
        if shape == "exponential":
            found[:, own] *= np.exp(-elapsed)
        else:
            found[:, own] /= 1 + elapsed if shape == "inverse" else np.sqrt(1 + elapsed)
    return found
