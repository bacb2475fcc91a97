"""The compiled updates.

A lane is one trial's weights for one target. Lanes step in packs, and each innermost loop runs over
a pack's lanes, which the compiler turns into SIMD instructions. A lone lane is a pack of width 1.
The kernel may not reorder or fuse its arithmetic, so a lane gets the same bits in any pack.
"""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from regkit.solvers.descent.batches import Batches
from regkit.solvers.descent.schedule import Schedule, rates
from regkit.support.arrays import Array
from regkit.support.compiled import Kernel, callable_from_kernels

NARROW_PACK, WIDE_PACK = 32, 64  # lanes; a wide one takes a fifth less time than two narrow ones
PACK_PAYS_FROM = 5  # lanes; fewer are quicker one after another
GROUP = 4  # terms in a pass over the lanes; the compiler uses no SIMD for a pass with only one
GATHERED = 64  # rows fetched at once, so that their cache misses overlap
CACHED = 2**16  # numbers that stay in a core's cache
CACHE_LINE = 8  # numbers


class _Pack(NamedTuple):
    """Lanes that step as one. Spare lanes and spare terms hold zeros, which stay zeros."""

    w: Array  # (terms padded to whole groups, width), updated in place
    last_step: Array  # and so is this, under momentum
    momentum: Array  # (1, width)
    l1: Array  # (2, width): the share of τ of a usual batch, and of a short one
    l2: Array  # and of γ
    # (2 × epochs, width): each epoch's step on a usual batch, and on a short one. If no rate
    # falls, there is only one epoch's, which serves for all.
    steps: Array


def take_steps(
    schedules: Sequence[Schedule],
    w: Array,
    last_step: Array,
    batches: Batches,
    epochs: Array,
    marks: Array,
) -> tuple[Array, Array]:
    """Run these epochs, counted from 0, from the weights w (terms, trials, targets).

    Returns
    -------
    weights : (terms, marks, trials, targets)
        After each marked number of updates. The first mark is the start.
    last_step : (terms, trials, targets)
        The change that momentum carries into the next update.
    """
    n_terms, n_trials, n_targets = w.shape
    n_lanes = n_trials * n_targets
    n_padded = GROUP * ceil(n_terms / GROUP)
    penalised, state = np.zeros(n_padded), np.zeros((2, n_padded, n_lanes))
    penalised[:n_terms] = batches.design.penalised
    state[:, :n_terms] = np.reshape([w, last_step], (2, n_terms, n_lanes))
    settings = [own.repeat(n_targets, axis=1) for own in _settings(schedules, batches, epochs)]
    width = _pack_width(n_lanes)
    packs = {
        first: _Pack(*(_lanes_of(own, first, width) for own in (*state, *settings)))
        for first in range(0, n_lanes, width)
    }

    copies = np.empty((n_terms, len(marks), n_lanes))
    copies[:, 0] = state[0, :n_terms]
    updates_run = marks[0]
    for phi, y, orders, first_epoch in batches.next_epochs(len(epochs)):
        rows = phi, y, orders, first_epoch, batches.size, penalised
        for first, pack in packs.items():
            targets = tuple((np.arange(first, first + width) % n_targets).tolist())
            _STEP_PACK(*rows, pack, targets, first, marks - updates_run, copies)
        updates_run += len(orders) * ceil(orders.shape[1] / batches.size)
    last_step = np.hstack([pack.last_step for pack in packs.values()])[:n_terms, :n_lanes]
    return copies.reshape(n_terms, len(marks), n_trials, n_targets), last_step.reshape(w.shape)


def _pack_width(n_lanes: int) -> int:
    if n_lanes < PACK_PAYS_FROM:
        return 1
    return NARROW_PACK if n_lanes <= NARROW_PACK else WIDE_PACK


def _settings(schedules: Sequence[Schedule], batches: Batches, epochs: Array) -> list[Array]:
    """The momentum, l1, l2 and steps of a `_Pack`, with a column for each trial."""
    by_trial = np.array([(s.trial.momentum, *s.strengths, *s.step_per_rate) for s in schedules]).T
    momentum, strengths, step_per_rate = by_trial[:1], by_trial[1:3], by_trial[3:]
    l1, l2 = batches.penalty_shares[:, None] * strengths[:, None]
    is_steady = all(schedule.shape == "constant" for schedule in schedules)
    steps = rates(schedules, epochs[:1] if is_steady else epochs)[:, None] * step_per_rate
    return [momentum, l1, l2, steps.reshape(-1, len(schedules))]


def _lanes_of(array: Array, first: int, width: int) -> Array:
    """A copy of `width` columns, with zeros for those past the end."""
    columns, lanes = array[:, first : first + width], np.zeros((len(array), width))
    lanes[:, : columns.shape[1]] = columns
    return lanes


def _step_pack(
    phi: Array,  # (rows, terms)
    y: Array,  # (rows, targets)
    orders: Array,  # (epochs, rows)
    first_epoch: int,  # that of `orders`, among those of the pack's steps
    batch: int,
    penalised: Array,  # (padded terms): 1 where the penalty reaches, and else 0
    pack: _Pack,
    targets: tuple[int, ...],  # each lane's column of y
    first_lane: int,  # the pack's, among all the lanes
    marks: Array,  # after how many updates to copy w...
    copies: Array,  # ...to (terms, marks, all the lanes)
) -> None:
    """For each batch of rows B: w ← soft(w − step·(Φ_Bᵀ(Φ_B·w − y_B) + l2·w), step·l1).

    soft(v, t) moves v toward 0 by at most t, which is the proximal step of the L1 term. Momentum
    adds β times the last change of w to v.
    """
    # A tuple's length is part of its type, so Numba compiles for each width, as a constant.
    width, target_of = len(targets), np.array(targets)
    n_terms, n_padded, n_rows = phi.shape[1], len(pack.w), orders.shape[1]
    n_lanes = min(width, copies.shape[2] - first_lane)  # those that are not spare
    # These three are flat, with term j of a lane at j·width + lane.
    w, last_step = _aligned(pack.w), _aligned(pack.last_step)
    gradient = _aligned(np.zeros_like(pack.w))  # of the batch so far
    # These have a number for each lane.
    momentum, zeros = _aligned(pack.momentum), np.zeros_like(pack.momentum)
    error, step, l1, l2 = _aligned(zeros), _aligned(zeros), _aligned(zeros), _aligned(zeros)
    rows, answers = np.zeros((GATHERED, n_padded)), np.zeros((GATHERED, y.shape[1]))
    is_plain_sgd = batch == 1 and not momentum.any() and not pack.l1.any()

    updates, mark = 0, np.count_nonzero(marks <= 0)
    for epoch in range(len(orders)):
        left_in_batch = 0
        for position in range(n_rows):
            i = position % GATHERED  # in `rows` and `answers`
            if i == 0:
                _gather(phi, y, orders[epoch, position : position + GATHERED], rows, answers)

            # 1. Begin a batch. Only an epoch's first and its short last one change the step.
            if left_in_batch == 0:
                left_in_batch = min(batch, n_rows - position)
                short = 1 if left_in_batch < batch else 0
                if position == 0 or short:
                    which = min(2 * (first_epoch + epoch), len(pack.steps) - 2) + short
                    for lane in range(width):
                        step[lane] = pack.steps[which, lane]
                        l1[lane], l2[lane] = pack.l1[short, lane], pack.l2[short, lane]
            left_in_batch -= 1

            # 2. The row's error φ·w − y.
            if y.shape[1] == 1:
                answer = answers[i, 0]
                for lane in range(width):
                    error[lane] = -answer
            else:
                for lane in range(width):
                    error[lane] = -answers[i, target_of[lane]]
            for group in range(n_padded // GROUP):
                for lane in range(width):
                    part = -0.0  # unlike 0.0, this changes no sum, so it costs no addition
                    for k in range(GROUP):
                        j = group * GROUP + k
                        part += rows[i, j] * w[j * width + lane]
                    error[lane] += part

            # 3. Each row but the batch's last only adds to the gradient.
            if left_in_batch:
                for group in range(n_padded // GROUP):
                    for lane in range(width):
                        own_error = error[lane]
                        for k in range(GROUP):
                            j = group * GROUP + k
                            gradient[j * width + lane] += rows[i, j] * own_error
                continue

            # 4. The last makes the update.
            for j in range(n_padded):
                value, reaches = rows[i, j], penalised[j]
                for lane in range(width):
                    at = j * width + lane
                    moved = w[at] - step[lane] * (value * error[lane] + reaches * l2[lane] * w[at])
                    if not is_plain_sgd:  # for which these lines would change nothing
                        moved += momentum[lane] * last_step[at] - step[lane] * gradient[at]
                        limit = step[lane] * reaches * l1[lane]
                        moved -= min(max(moved, -limit), limit)
                        last_step[at], gradient[at] = moved - w[at], 0.0
                    w[at] = moved

            # 5. Copy w if this update is marked.
            updates += 1
            if mark < len(marks) and updates == marks[mark]:
                for j in range(n_terms):
                    for lane in range(n_lanes):
                        copies[j, mark, np.uint64(first_lane + lane)] = w[j * width + lane]
                mark += 1
    for at in range(len(w)):
        pack.w.flat[at], pack.last_step.flat[at] = w[at], last_step[at]


@callable_from_kernels()
def _gather(phi: Array, y: Array, order: Array, rows: Array, answers: Array) -> None:
    """Copy these rows of Φ and y to the top of `rows` and `answers`."""
    n_terms = phi.shape[1]
    for target in range(y.shape[1]):
        for i in range(len(order)):
            answers[i, target] = y[order[i], target]
    # Shuffled rows miss the cache. Short loops over a number in each line overlap the most misses.
    if phi.size > CACHED:
        for line in range(n_terms // CACHE_LINE + 2):
            j = np.uint64(min(line * CACHE_LINE, n_terms - 1))
            for i in range(len(order)):
                rows[i, j] = phi[order[i], j]
    for i in range(len(order)):
        row = order[i]
        for term in range(n_terms):
            rows[i, term] = phi[row, term]


@callable_from_kernels()
def _aligned(array: Array) -> Array:
    """A flat copy that starts a cache line. A register that straddles two is twice as slow."""
    room = np.empty(array.size + CACHE_LINE)
    start = CACHE_LINE - np.int64(room.ctypes.data) // room.itemsize % CACHE_LINE
    for at in range(array.size):
        room[start + at] = array.flat[at]
    return room[start : start + array.size]


_STEP_PACK = Kernel(_step_pack)
