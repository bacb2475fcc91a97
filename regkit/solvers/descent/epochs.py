"""Run trials side by side, a stretch of epochs at a time, and stop each where it is done.

A stretch is judged afterwards, from the weights at the end of each epoch. A trial therefore
stops at the same epoch whatever runs beside it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil
from typing import Any

import numpy as np

from regkit.config.trial import Trial
from regkit.config.values import format_exactly
from regkit.errors import RegkitError, counted
from regkit.linalg.design import Design
from regkit.linalg.factor import Factor
from regkit.solvers.base import EarlyStop, Solution, Trace, kept_counts
from regkit.solvers.descent.batches import Batches
from regkit.solvers.descent.early_stopping import Best, set_aside
from regkit.solvers.descent.objective import Objective, extreme_curvatures
from regkit.solvers.descent.schedule import Curvature, Schedule, batch_rows
from regkit.solvers.descent.steps import TAKE_STEPS
from regkit.solvers.penalty import strengths
from regkit.support.arrays import Array

# Divergence, in multiples of the objective at the start.
BLOWN_UP = 1e6  # a trial stops at once
ENDED_WORSE = 100  # a trial that ran out of epochs up here was on its way
ROUNDING_RISE = 1e-10  # any more is a true rise
TOO_LARGE_TO_KEEP = 1e100  # the history leaves out such an epoch, whose squares may overflow

# The length of a stretch. Work is rows × terms × lanes.
LEAST_STRETCH_WORK = 2e6  # less would not outweigh Python's share
MOST_STRETCH_WORK = 5e7  # Ctrl-C waits for one stretch
MOST_STRETCH_WEIGHTS = 2**19  # each epoch's are kept until the stretch is judged
MOST_STRETCH_EPOCHS = 4096
ROW_OVERHEAD = 30  # fetching a row costs as much as this many weights

SIMD_PAYS_FROM = 8  # lanes; fewer run one after another


@dataclass
class _Descent:
    """One trial on its way."""

    schedule: Schedule
    w: Array  # (terms, targets)
    best: Best | None  # under stop=validation
    stopped_early: bool = False
    start_loss: float = 0.0
    gradient: float = np.inf  # its relative size at w
    status: str | None = None  # None while it runs
    # Its history, in one piece for each stretch.
    losses: list[Array] = field(default_factory=list)  # at kept epochs
    updates: list[Array] = field(default_factory=list)
    weights: list[Array] = field(default_factory=list)  # after those updates

    def __post_init__(self) -> None:
        self.last_step = np.zeros_like(self.w)
        self.updates.append(np.zeros(1, dtype=np.int64))
        self.weights.append(self.w[:, None])

    def trace(self, updates_per_epoch: int, stepped: Factor, aside: Factor | None) -> Trace:
        updates, weights = np.concatenate(self.updates), np.concatenate(self.weights, axis=1)
        if not (self.best and aside):
            return Trace(updates, weights, updates_per_epoch)
        if (best := self.best.epoch * updates_per_epoch) not in updates:
            at = np.searchsorted(updates, best)
            updates, weights = np.insert(updates, at, best), np.insert(weights, at, self.best.w, 1)
        early_stop = EarlyStop(stepped, aside, self.best.epoch)
        return Trace(updates, weights, updates_per_epoch, early_stop)

    def findings(self) -> dict[str, Any]:
        losses = np.concatenate(self.losses)
        found = self.schedule.findings(str(self.status), losses, self.gradient, self.stopped_early)
        return found | ({"best_epoch": self.best.epoch} if self.best else {})


def solve(design: Design, trials: Sequence[Trial]) -> Solution:
    """Trials run side by side if they step on the same rows."""
    shares = np.array([t.stop_size if t.stop == "validation" else 0 for t in trials])
    parts, groups = [], [np.flatnonzero(shares == share) for share in np.unique(shares)]
    for group in groups:
        share = shares[group[0]]
        stepped, aside = set_aside(design, share) if share else (design, None)
        parts.append(_descend(stepped, aside, [trials[index] for index in group]))
    return Solution.joined(parts, groups)


def _descend(design: Design, aside: Factor | None, trials: Sequence[Trial]) -> Solution:
    n_rows, weight, objective = len(design.rows), design.factor.total_weight, Objective(design)
    shuffle = trials[0].solver != "gd" and trials[0].shuffle
    batches = Batches(design, objective, batch_rows(trials[0], n_rows), shuffle)
    curvature = _curvature(design, objective, batches)
    descents = []
    for trial in trials:
        schedule, w = Schedule.of(trial, curvature, n_rows, weight), _initial_weights(design, trial)
        descents.append(_Descent(schedule, w, Best(w) if aside else None))

    epochs_run = 0
    with np.errstate(over="ignore", invalid="ignore"):
        while running := [descent for descent in descents if descent.status is None]:
            epochs_run += _run_stretch(running, objective, batches, aside, epochs_run)

    weights = np.stack([(descent.best or descent).w for descent in descents], axis=1)
    return Solution(
        [str(descent.status) for descent in descents],
        weights,
        design.polynomial(weights),
        traces=[descent.trace(batches.per_epoch, design.factor, aside) for descent in descents],
        findings=[descent.findings() for descent in descents],
    )


def _curvature(design: Design, objective: Objective, batches: Batches) -> Curvature:
    weight = design.factor.total_weight
    least, greatest = extreme_curvatures(objective.phi)
    sharpest_row = batches.sharpest_row() * batches.n_rows
    controls = objective.phi[:, design.controls]
    least_of_controls = extreme_curvatures(controls)[0] if controls.any() else np.inf
    return Curvature(*(c / weight for c in (least, greatest, sharpest_row, least_of_controls)))


def _initial_weights(design: Design, trial: Trial) -> Array:
    shape = design.n_terms, design.z.shape[1]
    if trial.init == "zeros":
        return np.zeros(shape)
    if trial.init == "random":
        w = np.random.default_rng([design.seed, 2]).normal(size=shape)
    else:
        w, first = np.zeros(shape), int(design.scaling.intercept == "none")
        if len(trial.init) != len(w[first:]):
            terms = f"{counted(design.n_terms - 1, 'term')} at degree={design.degree}"
            raise RegkitError(
                f"init={format_exactly(trial.init)} has {counted(len(trial.init), 'weight')}, but"
                f" the model has {'no' if first else 'an'} intercept and {terms}. Give"
                f" {len(w[first:])}{'' if first else ', the intercept first'}."
            )
        w[first:] = np.array(trial.init)[:, None]  # the same for every target
    return np.where(design.multiplier[:, None] != 0, w, 0.0)  # a constant term stays at 0


def _run_stretch(
    descents: list[_Descent],
    objective: Objective,
    batches: Batches,
    aside: Factor | None,
    epochs_run: int,
) -> int:
    """Advance them all by some epochs, and say by how many."""
    w = np.stack([descent.w for descent in descents], axis=1)
    n_epochs = _stretch_length(descents, w.size, batches.epoch_rows, epochs_run)
    epochs = np.arange(epochs_run + 1, epochs_run + n_epochs + 1)

    # 1. Step, and copy the weights at each mark: an epoch's end, or an update that traces keep.
    kept = kept_counts()
    updates_run, ends = epochs_run * batches.per_epoch, epochs * batches.per_epoch
    kept_updates = kept[slice(*np.searchsorted(kept, [updates_run, ends[-1]], "right"))]
    marks = np.union1d(ends, kept_updates)
    at_marks = _step(descents, w, objective.penalised, batches, epochs - 1, marks)

    # 2. Evaluate the objective before the stretch and after each of its epochs.
    at_ends = np.concatenate([w[:, None], at_marks[:, np.searchsorted(marks, ends)]], axis=1)
    trials = [descent.schedule.trial for descent in descents]
    tau, gamma = np.array([strengths(trial) for trial in trials]).T[:, :, None]
    losses, gradients = objective.evaluate(at_ends, tau, gamma)
    progress = dict.fromkeys(["gradient", "validation"], gradients[1:])  # by the setting `stop`
    if any(trial.stop == "weights" for trial in trials):
        progress["weights"] = objective.relative_change(np.diff(at_ends, axis=1))

    # 3. Take each trial up to where it stopped, and add that much to its history.
    is_kept_epoch = kept[np.searchsorted(kept, epochs)] == epochs
    is_traced = np.zeros(len(marks), dtype=bool)
    is_traced[np.searchsorted(marks, np.concatenate([kept_updates, ends[is_kept_epoch]]))] = True
    for i, (descent, trial) in enumerate(zip(descents, trials, strict=True)):
        if not epochs_run:
            descent.start_loss = max(losses[0, i], objective.at_zero)
        is_impatient, from_start = np.zeros(n_epochs, dtype=bool), np.append(epochs_run, epochs)
        if descent.best and aside:
            errors = aside.squared_errors(batches.design.polynomial(at_ends[:, :, i])).sum(axis=1)
            is_impatient = descent.best.waits(from_start, errors)[1:] >= trial.patience
        done = _judge(descent, epochs, losses[:, i], progress[trial.stop][:, i], is_impatient)
        if descent.best:
            descent.best.update(from_start, errors[: done + 1], at_ends[:, :, i])
        descent.w, descent.gradient = at_ends[:, done, i], gradients[done, i]
        if descent.status == "ok" and descent.schedule.stalled(descent.gradient):
            descent.status = "not_converged"
        descent.losses.append(losses[1 : done + 1, i][is_kept_epoch[:done]])
        last_update = updates_run + done * batches.per_epoch
        chosen = is_traced & (marks <= last_update)
        if descent.status:  # a trace always has its end
            chosen |= marks == last_update
        descent.updates.append(marks[chosen])
        descent.weights.append(at_marks[:, chosen, i])
    return n_epochs


def _stretch_length(descents: list[_Descent], n_weights: int, n_rows: int, epochs_run: int) -> int:
    work = (n_weights + ROW_OVERHEAD) * n_rows  # of an epoch
    affordable = min(MOST_STRETCH_WORK // work, MOST_STRETCH_WEIGHTS // n_weights)
    # Stretches grow with the epochs run, which bounds the work done past a trial's stop.
    wanted = max(epochs_run // 2, LEAST_STRETCH_WORK // work)
    left = max(descent.schedule.epochs for descent in descents) - epochs_run
    return int(max(min(affordable, wanted, left, MOST_STRETCH_EPOCHS), 1))


def _judge(
    descent: _Descent, epochs: Array, losses: Array, progress: Array, is_impatient: Array
) -> int:
    """Set the status if the trial ends in this stretch; say how many of its epochs count.

    `losses` has one more entry than `epochs`: the first is from before the stretch.
    """
    schedule, start_loss = descent.schedule, descent.start_loss
    blown_up = ~(losses[1:] <= BLOWN_UP * start_loss)  # NaN too
    converged = (progress <= schedule.tol) & (schedule.tol > 0)
    ended = blown_up | converged | is_impatient | (epochs == schedule.epochs)
    if not ended.any():
        return len(epochs)
    end = int(ended.argmax())
    before, after = losses[end], losses[end + 1]
    # On all the rows, a stable rate never raises the objective, unless by momentum.
    rising = schedule.full_batch and after > before + ROUNDING_RISE * start_loss
    is_worse = rising or after > ENDED_WORSE * start_loss
    if blown_up[end] or (is_worse and not schedule.is_sure_to_settle(epochs[end])):
        descent.status = "diverged"
        return end + 1 if after < TOO_LARGE_TO_KEEP * start_loss else end
    descent.stopped_early = bool(is_impatient[end])
    is_done = converged[end] or descent.stopped_early or not schedule.tol
    descent.status = "ok" if is_done else "not_converged"
    return end + 1


def _step(
    descents: list[_Descent],
    w: Array,
    penalised: Array,
    batches: Batches,
    epochs: Array,
    marks: Array,
) -> Array:
    """The weights (terms, marks, trials, targets) after each marked number of updates."""
    # Every trial and target is a lane, which is the last axis of these arrays.
    n_terms, n_trials, n_targets = w.shape
    n_lanes = n_trials * n_targets
    schedules = [descent.schedule for descent in descents]
    steps = np.stack([np.outer(s.rates(epochs), s.step_per_rate) for s in schedules], axis=2)
    steps = np.repeat(steps, n_targets, axis=2)  # (epochs, usual or short batch, lanes)
    penalties = np.repeat([strengths(s.trial) for s in schedules], n_targets, axis=0)
    l1, l2 = batches.penalty_shares[:, None] * penalties.T[:, None]  # (usual or short, lanes)
    last_step = np.concatenate([descent.last_step for descent in descents], axis=1)
    momentum = np.repeat([s.trial.momentum for s in schedules], n_targets)
    target = np.arange(n_lanes) % n_targets
    by_lane = w.reshape(n_terms, n_lanes), last_step, momentum, target, steps, l1, l2

    group_size = n_lanes if n_lanes >= SIMD_PAYS_FROM else 1
    groups = [
        [np.array(array[..., lane : lane + group_size], order="C") for array in by_lane]
        for lane in range(0, n_lanes, group_size)
    ]
    copies = np.empty((len(groups), len(marks), n_terms, group_size))
    updates_run = epochs[0] * batches.per_epoch
    for phi, y, orders, which in batches.next_epochs(len(epochs)):
        ahead = slice(np.searchsorted(marks, updates_run, "right"), None)
        for (*state, steps, l1, l2), out in zip(groups, copies, strict=True):
            lanes = *state, steps[which], l1, l2, penalised
            TAKE_STEPS(phi, y, orders, batches.size, *lanes, marks[ahead] - updates_run, out[ahead])
        n_epochs, n_rows = orders.shape
        updates_run += n_epochs * ceil(n_rows / batches.size)
    last_step = np.concatenate([group[1] for group in groups], axis=1)
    for descent, own in zip(descents, np.split(last_step, n_trials, axis=1), strict=True):
        descent.last_step = own
    return copies.transpose(2, 1, 0, 3).reshape(n_terms, len(marks), n_trials, n_targets)
