"""Run trials side by side, a stretch of epochs at a time, and stop each where it is done.

A stretch is judged afterwards, from the weights at the end of each epoch. A trial therefore
stops at the same epoch whatever runs beside it.
"""

from collections.abc import Sequence

import numpy as np

from regkit.config.trial import Trial
from regkit.config.values import format_exactly
from regkit.errors import RegkitError, counted
from regkit.linalg.design import Design
from regkit.linalg.factor import Factor
from regkit.solvers.base import Solution, kept_counts
from regkit.solvers.descent.batches import Batches
from regkit.solvers.descent.early_stopping import Best, set_aside
from regkit.solvers.descent.objective import Objective, extreme_curvatures
from regkit.solvers.descent.schedule import Curvature, Schedule, batch_rows
from regkit.solvers.descent.state import BLOWN_UP, Descent, Stretch
from regkit.support.arrays import Array

# The length of a stretch. Work is rows × weights, of all the trials.
LEAST_STRETCH_WORK = 2e6  # less would not outweigh Python's share
MOST_STRETCH_WORK = 5e7  # Ctrl-C waits for one stretch
MOST_STRETCH_WEIGHTS = 2**19  # each epoch's are kept until the stretch is judged
MOST_STRETCH_EPOCHS = 4096
ROW_OVERHEAD = 30  # fetching a row costs as much as this many weights


def solve(design: Design, trials: Sequence[Trial]) -> Solution:
    """Trials run side by side if they step on the same rows."""
    shares = np.array([t.stop_size if t.stop == "validation" else 0 for t in trials])
    parts, groups = [], [np.flatnonzero(shares == share) for share in np.unique(shares)]
    for group in groups:
        share = shares[group[0]]
        stepped, aside = set_aside(design, share) if share else (design, None)
        parts.append(_descend(stepped, aside, [trials[index] for index in group.tolist()]))
    return Solution.joined(parts, groups)


def _descend(design: Design, aside: Factor | None, trials: Sequence[Trial]) -> Solution:
    n_rows, weight, objective = len(design.rows), design.factor.total_weight, Objective(design)
    shuffle = trials[0].solver != "gd" and trials[0].shuffle
    batches = Batches(design, objective, batch_rows(trials[0], n_rows), shuffle)
    curvature = _curvature(design, objective, batches)
    descents = []
    for trial in trials:
        schedule, w = Schedule.of(trial, curvature, n_rows, weight), _initial_weights(design, trial)
        descents.append(Descent(schedule, w, Best(w, trial.patience) if aside else None))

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


def refuse_wrong_length(trial: Trial, n_terms: int) -> None:
    """Of a list of starting weights. `n_terms` counts the intercept, fitted or not."""
    needed = n_terms if trial.fit_intercept else n_terms - 1
    if len(trial.init) != needed:
        article, order = ("an", ", the intercept first") if trial.fit_intercept else ("no", "")
        raise RegkitError(
            f"init={format_exactly(trial.init)} has {counted(len(trial.init), 'weight')}, but the"
            f" model has {article} intercept and {counted(n_terms - 1, 'term')} at"
            f" degree={trial.degree}. Give {needed}{order}."
        )


def _initial_weights(design: Design, trial: Trial) -> Array:
    shape = design.n_terms, design.z.shape[1]
    if trial.init == "zeros":
        return np.zeros(shape)
    if trial.init == "random":
        w = np.random.default_rng([design.seed, 2]).normal(size=shape)
    else:
        w = np.zeros(shape)
        w[-len(trial.init) :] = np.array(trial.init)[:, None]  # the same for every target
    return np.where(design.multiplier[:, None] != 0, w, 0.0)  # a constant term stays at 0


def _run_stretch(
    descents: list[Descent],
    objective: Objective,
    batches: Batches,
    aside: Factor | None,
    epochs_run: int,
) -> int:
    """Advance them all by some epochs, and say by how many."""
    from regkit.solvers.descent.steps import take_steps  # it imports Numba

    schedules = [descent.schedule for descent in descents]
    w = np.array([descent.w for descent in descents]).transpose(1, 0, 2)
    last_step = np.array([descent.last_step for descent in descents]).transpose(1, 0, 2)
    n_epochs = _stretch_length(descents, w.size, batches.epoch_rows, epochs_run)
    epochs = np.arange(epochs_run, epochs_run + n_epochs + 1)  # the first is before the stretch

    # 1. Step, and copy the weights at each mark: an epoch's end, or an update that traces keep.
    ends = epochs * batches.per_epoch
    kept_updates = _kept_between(ends[0], ends[-1])
    marks = np.union1d(ends, kept_updates) if batches.per_epoch > 1 else ends
    at_marks, last_step = take_steps(schedules, w, last_step, batches, epochs[:-1], marks)

    # 2. Evaluate the objective before the stretch and after each of its epochs.
    at_ends = at_marks if len(marks) == len(ends) else at_marks.take(marks.searchsorted(ends), 1)
    losses, gradients = objective.evaluate(at_ends, *np.array([s.strengths for s in schedules]).T)
    progress = gradients[1:]
    if any(on_weights := [schedule.trial.stop == "weights" for schedule in schedules]):
        changes = objective.relative_change(np.diff(at_ends, axis=1))
        progress = np.where(on_weights, changes, progress)
    if not epochs_run:
        for descent, loss in zip(descents, losses[0], strict=True):
            descent.start_loss = max(loss, objective.at_zero)

    # 3. Find each trial's last epoch, if that is in this stretch.
    limits = [(BLOWN_UP * d.start_loss, d.schedule.tol, d.schedule.epochs) for d in descents]
    most_loss, tol, last_epoch = np.array(limits).T
    converged = (progress <= tol) & (tol > 0)  # tol=0 runs every epoch
    blown_up = ~(losses[1:] <= most_loss)  # NaN too
    ended = converged | blown_up | (epochs[1:, None] == last_epoch)
    has_ended = ended.any(axis=0).tolist()

    # 4. Take each trial up to there, and add the stretch to its history.
    kept_epochs = _kept_between(epochs[0], epochs[-1])
    traced = np.union1d(kept_updates, kept_epochs * batches.per_epoch)
    at_traced = at_marks[:, marks.searchsorted(traced)]
    kept_losses = losses[kept_epochs - epochs_run]
    at_last = at_ends[:, -1].copy()  # a view would keep every epoch's weights in memory
    for i, descent in enumerate(descents):
        descent.history.append(Stretch(traced, at_traced[:, :, i], kept_losses[:, i]))
        descent.w, descent.last_step = at_last[:, i], last_step[:, i]
        end = int(ended[:, i].argmax()) + 1 if has_ended[i] else None
        if descent.best and aside:
            own = at_ends[:, : (end or n_epochs) + 1, i]
            errors = aside.squared_errors(batches.design.polynomial(own)).sum(axis=1)
            end = descent.best.follow(epochs_run, errors, own) or end
        if end:
            before, after = losses[end - 1 : end + 1, i]
            descent.judge(epochs_run + end, before, after, converged[end - 1, i])
            end = descent.epochs_run - epochs_run  # one less, if the last epoch overflowed
            descent.finish(at_ends[:, end, i].copy(), gradients[end, i])
    return n_epochs


def _kept_between(after: int, last: int) -> Array:
    """The counts of epochs, or of updates, in this range that a history keeps."""
    kept = kept_counts()
    start, stop = kept.searchsorted([after, last], "right")
    return kept[start:stop]


def _stretch_length(descents: list[Descent], n_weights: int, n_rows: int, epochs_run: int) -> int:
    work = (n_weights + ROW_OVERHEAD) * n_rows  # of an epoch
    affordable = min(MOST_STRETCH_WORK // work, MOST_STRETCH_WEIGHTS // n_weights)
    # Stretches grow with the epochs run, which bounds the work done past a trial's stop.
    wanted = max(epochs_run // 2, LEAST_STRETCH_WORK // work)
    left = max(descent.schedule.epochs for descent in descents) - epochs_run
    return int(max(min(affordable, wanted, left, MOST_STRETCH_EPOCHS), 1))
