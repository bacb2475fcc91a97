"""One trial's course of descent: what its `auto` settings become, and the verdict on its rate."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from regkit.config.trial import Trial
from regkit.solvers.objective import strengths
from regkit.support.arrays import Array

CLOSE = 0.02  # a relative gradient at which the weights are right to a few per cent


class Curvature(NamedTuple):
    """Of the loss, per unit of row weight."""

    least: float
    greatest: float
    sharpest_row: float


def batch_rows(trial: Trial, rows: int) -> int:
    if trial.solver == "minibatch":
        return int(min(trial.batch_size, rows))
    return rows if trial.solver == "gd" else 1


def most_epochs(trial: Trial, whole: bool, rows: int) -> int:
    if trial.epochs != "auto":
        return int(trial.epochs)
    return 10_000 if whole else min(max(5_000_000 // rows, 50), 2_000)


@dataclass(frozen=True)
class Course:
    trial: Trial
    whole: bool  # every batch is all the rows
    lr: float
    safe_lr: float
    per_loss: tuple[float, float]  # step ÷ rate, for a full batch and for the short last one
    schedule: str
    decay: float
    epochs: int
    tol: float

    @classmethod
    def of(cls, trial: Trial, curvature: Curvature, rows: int, weight: float) -> "Course":
        batch, ridge = batch_rows(trial, rows), strengths(trial)[1] / weight
        whole, auto = batch == rows, trial.lr == "auto"
        # A random batch is as sharp as the whole loss, plus a share of its sharpest row.
        excess = (curvature.sharpest_row - curvature.greatest) * (rows - batch) / max(rows - 1, 1)
        sharpness = (curvature.greatest + excess / batch + ridge) or 1.0
        sizes = np.array([batch, rows % batch or batch]) * weight / rows
        # Under `auto` a short batch takes a short step, or its few rows would count for more.
        divisors = np.ones(2) if trial.reduction == "sum" else sizes[[0, 0 if auto else 1]]
        as_mean = sizes[0] / divisors[0]
        safe_lr = 1 / (sharpness * as_mean)
        lr = safe_lr if auto else trial.lr
        schedule = trial.schedule
        if schedule == "auto":
            schedule = "inverse" if auto and not whole else "constant"
        epochs = most_epochs(trial, whole, rows)
        decay = trial.decay
        if decay == "auto" and schedule == "exponential":
            decay = np.log(1000) / epochs
        elif decay == "auto":
            # As fast as still shrinks the error along the flattest direction like 1/epoch⁴.
            progress = lr * as_mean * (curvature.least + ridge) * -(-rows // batch)
            decay = max(progress / 4, 0.01)
        tol = (1e-6 if whole else 1e-4) if trial.tol == "auto" else trial.tol
        per_loss = (1 / divisors[0], 1 / divisors[1])
        return cls(trial, whole, lr, safe_lr, per_loss, schedule, float(decay), epochs, tol)

    def rates(self, epochs: Array) -> Array:
        """The rate in each of these epochs, counted from 0."""
        if self.schedule == "exponential":
            return np.asarray(self.lr * np.exp(-self.decay * epochs))
        power = {"constant": 0.0, "inverse": 1.0, "inverse_sqrt": 0.5}[self.schedule]
        return np.asarray(self.lr / (1 + self.decay * epochs) ** power)

    def stalled(self, gradient: float) -> bool:
        """Weights also stop changing when the steps are too short to get anywhere."""
        return (
            self.trial.stop == "weights" and self.tol > 0 and gradient > max(CLOSE, 10 * self.tol)
        )

    def findings(self, status: str, losses: Array, gradient: float) -> dict[str, Any]:
        """What `auto` became and what to do about the rate, from the losses by epoch."""
        diagnosis, next_lr = self._diagnose(status, losses, gradient)
        return {
            "lr": float(self.lr),
            "schedule": self.schedule,
            "decay": None if self.schedule == "constant" else self.decay,
            "epochs": self.epochs,
            "tol": self.tol,
            "diagnosis": diagnosis,
            "next_lr": float(next_lr),
        }

    def _diagnose(self, status: str, losses: Array, gradient: float) -> tuple[str, float]:
        relative = self.lr / self.safe_lr
        if status == "diverged":
            return "too_large", min(self.safe_lr, self.lr / 3)
        if self.whole:
            # The safe rate is 1/L. Progress is proportional to the rate, up to instability at 2/L.
            slow = relative < 0.05 or (relative < 0.5 and gradient > CLOSE)
            if slow or (relative > 1.9 and gradient > self.tol):
                return "too_small" if slow else "too_large", self.safe_lr
            return "good", self.lr
        if gradient <= CLOSE:
            return "good", self.lr
        late = np.diff(losses[len(losses) // 2 :])
        if relative > 2 or (len(late) and np.mean(late > 0) > 0.2):
            return "too_large", min(self.safe_lr, self.lr / 3)
        if relative < 0.5:
            return "too_small", min(self.safe_lr, self.lr * 10)
        return "good", self.lr
