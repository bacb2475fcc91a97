"""The history of a descent, in losses per unit of row weight, summed over the targets."""

import numpy as np

from regkit.config.trial import Trial
from regkit.linalg.design import Design
from regkit.linalg.factor import Factor
from regkit.models.base import History
from regkit.solvers.base import Trace, kept_counts
from regkit.solvers.penalty import strengths
from regkit.support.arrays import Array, evenly_spread

MOST_WEIGHTS = 2_048  # in a trial's trajectory: enough to draw, and small enough to store


def history_of(design: Design, trial: Trial, trace: Trace) -> History:
    """`train_loss` is J/n at each `epoch`; `loss` and `weights` follow each kept `update`.

    Under `stop=validation` these are of the rows stepped on, and `stop_loss` is half the mean
    squared error of the rows set aside. The epoch that was kept is always among the epochs.
    """
    tau, gamma = strengths(trial)
    w = design.penalised_part(trace.weights)
    early, polynomial = trace.early_stop, design.polynomial(trace.weights)
    stepped = early.stepped if early else design.factor
    errors = stepped.squared_errors(polynomial).sum(axis=1)
    loss = errors / 2 + np.sum(tau * abs(w) + gamma / 2 * w**2, axis=(0, 2))
    loss /= stepped.total_weight
    ends, of_aside = _epoch_ends(trace), {}
    if early:
        best = np.searchsorted(trace.updates, early.best_epoch * trace.updates_per_epoch)
        ends = np.union1d(ends, [best])
        errors = early.aside.squared_errors(polynomial[:, ends]).sum(axis=1)
        of_aside = {"stop_loss": errors / (2 * early.aside.total_weight)}
    return {
        "epoch": trace.updates[ends] // trace.updates_per_epoch,
        "train_loss": loss[ends],
        **of_aside,
        "update": trace.updates,
        "loss": loss,
        "weights": trace.weights.transpose(1, 0, 2),
    }


def thin(history: History | None) -> History | None:
    """With at most MOST_WEIGHTS weights, those after each `weights_update`."""
    if history is None or "weights" not in history:
        return history
    weights = history["weights"]
    kept = evenly_spread(len(weights), max(MOST_WEIGHTS // weights[0].size, 2))
    return history | {"weights": weights[kept], "weights_update": history["update"][kept]}


def history_of_losses(losses: Array) -> History | None:
    """For a solver that reports its own objective by epoch."""
    return {"epoch": np.arange(len(losses)), "train_loss": losses} if len(losses) else None


def held_errors_by_epoch(design: Design, held: Factor, trace: Trace) -> Array:
    """The held rows' squared errors after each kept epoch."""
    polynomial = design.polynomial(trace.weights[:, _epoch_ends(trace)])
    return np.asarray(held.squared_errors(polynomial).sum(axis=1))


def at_epochs(errors: Array, epochs: Array) -> Array:
    """A fit that stopped sooner stays where it stopped."""
    return errors[np.minimum(np.searchsorted(kept_counts(), epochs), len(errors) - 1)]


def _epoch_ends(trace: Trace) -> Array:
    """The indices in the trace at which a kept epoch, or the last one, ends."""
    if trace.updates_per_epoch == 1 and not trace.early_stop:
        return np.arange(len(trace.updates))
    epochs, within = np.divmod(trace.updates, trace.updates_per_epoch)
    kept = kept_counts()[np.searchsorted(kept_counts(), epochs)] == epochs
    kept[-1] = True
    return np.flatnonzero(kept & (within == 0))
