"""Run trials side by side, a stretch of epochs at a time, and stop each where it is done.

A stretch is judged afterwards, from the weights at the end of each epoch. A trial therefore
stops at the same epoch whatever runs beside it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from regkit.config.trial import Trial
from regkit.linalg.design import Design
from regkit.solvers.base import Solution, Trace, kept_counts
from regkit.solvers.descent.batches import Batches
from regkit.solvers.descent.course import Course, Curvature, batch_rows
from regkit.solvers.descent.landscape import Landscape
from regkit.solvers.descent.steps import TAKE_STEPS
from regkit.solvers.objective import strengths
from regkit.support.arrays import Array

BLOWN_UP = 1e6  # times the objective at the start
STRETCH_WORK = 5e7  # rows × terms × lanes: Ctrl-C waits for one stretch
STRETCH_ELEMENTS = 2**19
SIMD_PAYS_FROM = 8  # lanes


@dataclass
class _Runner:
    course: Course
    w: Array  # (terms, targets)
    start_loss: float = 0.0
    gradient: float = np.inf
    status: str | None = None
    losses: list[Array] = field(default_factory=list)  # at kept epochs
    updates: list[Array] = field(default_factory=list)
    weights: list[Array] = field(default_factory=list)


def solve(design: Design, trials: Sequence[Trial]) -> Solution:
    rows, weight, landscape = len(design.rows), design.factor.total_weight, Landscape(design)
    shuffle = trials[0].solver != "gd" and trials[0].shuffle
    batches = Batches(design, landscape, batch_rows(trials[0], rows), shuffle)
    least, greatest = landscape.extreme_curvatures()
    curvature = Curvature(least / weight, greatest / weight, batches.sharpest_row() * rows / weight)
    runners = [
        _Runner(Course.of(trial, curvature, rows, weight), _start(design, trial))
        for trial in trials
    ]
    for runner in runners:
        runner.updates.append(np.zeros(1, dtype=np.int64))
        runner.weights.append(runner.w[:, None])

    epoch = 0
    with np.errstate(over="ignore", invalid="ignore"):
        while running := [runner for runner in runners if runner.status is None]:
            epoch += _run_stretch(running, landscape, batches, epoch)

    weights = np.stack([runner.w for runner in runners], axis=1)
    return Solution(
        [str(runner.status) for runner in runners],
        weights,
        design.polynomial(weights),
        traces=[
            Trace(np.concatenate(r.updates), np.concatenate(r.weights, axis=1), batches.per_epoch)
            for r in runners
        ],
        findings=[
            r.course.findings(str(r.status), np.concatenate(r.losses), r.gradient) for r in runners
        ],
    )


def _start(design: Design, trial: Trial) -> Array:
    shape = design.count, design.z.shape[1]
    if trial.init == "zeros":
        return np.zeros(shape)
    draws = np.random.default_rng([design.seed, 2]).normal(size=shape)
    return np.where(design.gain[:, None] != 0, draws, 0.0)


def _run_stretch(runners: list[_Runner], landscape: Landscape, batches: Batches, epoch: int) -> int:
    w = np.stack([runner.w for runner in runners], axis=1)
    work = (w.size + 30) * batches.epoch_rows
    affordable = min(STRETCH_WORK // work, STRETCH_ELEMENTS // w.size)
    # Stretches grow with the epochs run, which bounds the work done past a trial's stop.
    wanted = max(epoch // 2, 2e6 // work)
    left = max(runner.course.epochs for runner in runners) - epoch
    count = int(max(min(affordable, wanted, left, 4096), 1))

    epochs = np.arange(epoch + 1, epoch + count + 1)
    kept, ends = kept_counts(), epochs * batches.per_epoch
    within = kept[slice(*np.searchsorted(kept, [ends[0] - batches.per_epoch, ends[-1]], "right"))]
    marks = np.union1d(ends, within)
    copies = _step(runners, w, landscape.penalised, batches, epochs - 1, marks)

    at_ends = np.concatenate([w[:, None], copies[:, np.searchsorted(marks, ends)]], axis=1)
    tau, gamma = np.array([strengths(runner.course.trial) for runner in runners]).T[:, :, None]
    losses, gradients = landscape.survey(at_ends, tau, gamma)
    by_change = any(runner.course.trial.stop == "weights" for runner in runners)
    changes = landscape.change(np.diff(at_ends, axis=1)) if by_change else gradients[1:]
    is_kept = kept[np.searchsorted(kept, epochs)] == epochs
    traced = np.zeros(len(marks), dtype=bool)
    traced[np.searchsorted(marks, np.concatenate([within, ends[is_kept]]))] = True
    for i, runner in enumerate(runners):
        if not epoch:
            runner.start_loss = max(losses[0, i], landscape.baseline)
        progress = changes[:, i] if runner.course.trial.stop == "weights" else gradients[1:, i]
        done = _judge(runner, epochs, losses[:, i], progress)
        runner.w, runner.gradient = at_ends[:, done, i], gradients[done, i]
        if runner.status == "ok" and runner.course.stalled(runner.gradient):
            runner.status = "not_converged"
        runner.losses.append(losses[1 : done + 1, i][is_kept[:done]])
        last = ends[done - 1] if done else ends[0] - batches.per_epoch
        chosen = (traced & (marks <= last)) | ((marks == last) & bool(runner.status))
        runner.updates.append(marks[chosen])
        runner.weights.append(copies[:, chosen, i])
    return count


def _judge(runner: _Runner, epochs: Array, losses: Array, progress: Array) -> int:
    """Set the status if the trial ends in this stretch; say how many of its epochs count."""
    course = runner.course
    blown = ~(losses[1:] <= BLOWN_UP * runner.start_loss)
    converged = (progress <= course.tol) & (course.tol > 0)
    over = blown | converged | (epochs == course.epochs)
    if not over.any():
        return len(epochs)
    end = int(over.argmax())
    # On all the rows, a stable rate never raises the objective.
    rising = course.whole and losses[end + 1] > losses[end] + 1e-10 * runner.start_loss
    if blown[end] or rising or losses[end + 1] > 100 * runner.start_loss:
        runner.status = "diverged"
        return end + bool(losses[end + 1] < 1e100 * runner.start_loss)
    runner.status = "ok" if converged[end] or not course.tol else "not_converged"
    return end + 1


def _step(
    runners: list[_Runner],
    w: Array,
    penalised: Array,
    batches: Batches,
    epochs: Array,
    marks: Array,
) -> Array:
    """The weights (terms, marks, trials, targets) after each marked number of updates."""
    terms, trials, targets = w.shape
    lanes = trials * targets
    rates = [np.outer(r.course.rates(epochs), r.course.per_loss) for r in runners]
    steps = np.repeat(np.stack(rates, axis=2), targets, axis=2)
    penalties = np.repeat([strengths(r.course.trial) for r in runners], targets, axis=0)
    l1, l2 = batches.shares[:, None] * penalties.T[:, None]
    target = np.arange(lanes) % targets

    width = lanes if lanes >= SIMD_PAYS_FROM else 1
    groups = [
        [
            np.array(part[..., g : g + width], order="C")
            for part in (w.reshape(terms, -1), target, steps, l1, l2)
        ]
        for g in range(0, lanes, width)
    ]
    copies = np.empty((len(groups), len(marks), terms, width))
    done = epochs[0] * batches.per_epoch
    for phi, y, orders, which in batches.next_epochs(len(epochs)):
        first = np.searchsorted(marks, done, "right")
        for (state, target, steps, l1, l2), out in zip(groups, copies, strict=True):
            lane = state, target, steps[which], l1, l2, penalised
            TAKE_STEPS(phi, y, orders, batches.size, *lane, marks[first:] - done, out[first:])
        done += len(orders) * -(-orders.shape[1] // batches.size)
    return copies.transpose(2, 1, 0, 3).reshape(terms, len(marks), trials, targets)
