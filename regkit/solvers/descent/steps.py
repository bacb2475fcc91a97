"""The compiled updates. A lane is one trial's weights for one target; lanes fill SIMD registers."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from regkit.solvers.descent.batches import Batches
from regkit.solvers.descent.lanes import WIDTH, load, prefetch, store
from regkit.solvers.descent.schedule import Schedule, rates
from regkit.support.arrays import Array
from regkit.support.compiled import REORDER, Kernel, callable_from_kernels

PACK_PAYS_FROM = 8  # lanes; fewer run one after another, and fill the registers with terms instead
ROWS_AHEAD = 12  # shuffled rows miss the cache, so each is asked for this long before its turn
CACHED = 2**16  # numbers that stay in a core's cache unasked
CACHE_LINE = 8  # numbers


class _Pack(NamedTuple):
    """Lanes that step as one. Each array has a last axis of WIDTH lanes; a lone lane's has none."""

    w: Array  # (terms), updated in place
    last_step: Array  # (terms), and so is this, under momentum
    momentum: Array  # (1)
    l1: Array  # (2): the share of τ of a usual batch, and of a short one
    l2: Array  # and of γ
    steps: Array  # (2 × epochs): the step on each of those; the last epoch's holds from then on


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
    by_trial = np.array([(s.trial.momentum, *s.strengths, *s.step_per_rate) for s in schedules]).T
    momentum, strengths, step_per_rate = by_trial[:1], by_trial[1:3], by_trial[3:]
    l1, l2 = batches.penalty_shares[:, None] * strengths[:, None]
    is_steady = all(schedule.shape == "constant" for schedule in schedules)
    steps = (
        rates(schedules, epochs[:1] if is_steady else epochs)[:, None] * step_per_rate
    ).reshape(-1, n_trials)
    by_lane = [own.reshape(n_terms, n_lanes) for own in (w, last_step)]
    by_lane += [
        own.repeat(n_targets, 1) if n_targets > 1 else own for own in (momentum, l1, l2, steps)
    ]
    width = WIDTH if n_lanes >= PACK_PAYS_FROM else 1
    firsts = range(0, n_lanes, width)
    packs = [_Pack(*(_lanes_of(own, first, width) for own in by_lane)) for first in firsts]

    copies = np.empty((n_terms, len(marks), n_lanes))
    copies[:, 0] = by_lane[0]
    penalised, updates_run = batches.design.penalised.astype(float), marks[0]
    for phi, y, orders, which in batches.next_epochs(len(epochs)):
        for first, pack in zip(firsts, packs, strict=True):
            *state, steps = pack
            lanes = *state, steps if is_steady else steps[2 * which.start :], penalised, first
            _TAKE_STEPS(phi, y, orders, batches.size, *lanes, marks - updates_run, copies)
        updates_run += len(orders) * ceil(orders.shape[1] / batches.size)
    last_step = np.column_stack([pack.last_step for pack in packs])[:, :n_lanes]
    return copies.reshape(n_terms, len(marks), n_trials, n_targets), last_step.reshape(w.shape)


def _lanes_of(array: Array, first: int, width: int) -> Array:
    """A copy of these columns. Lanes that are left over hold zeros, which stay zeros."""
    if width == 1:
        return array[:, first].copy()
    columns, lanes = array[:, first : first + WIDTH], np.zeros((len(array), WIDTH))
    lanes[:, : columns.shape[1]] = columns
    return lanes


@callable_from_kernels()
def _aligned_zeros(like: Array) -> Array:
    """A register that straddles two cache lines takes twice as long to load and to store."""
    room = np.zeros(like.size + CACHE_LINE)
    start = CACHE_LINE - np.int64(room.ctypes.data) // room.itemsize % CACHE_LINE
    return room[start : start + like.size].reshape(like.shape)


def _take_steps(
    phi: Array,  # (rows, terms)
    y: Array,  # (rows, targets)
    orders: Array,  # (epochs, rows)
    batch: int,
    weights: Array,  # these six are a _Pack
    last_step: Array,
    momentum: Array,
    l1: Array,
    l2: Array,
    steps: Array,
    penalised: Array,  # (terms)
    first_lane: int,  # the pack's, among all the lanes
    marks: Array,  # after how many updates to copy w...
    copies: Array,  # ...to (terms, marks, all the lanes)
) -> None:
    """For each batch of rows B: w ← soft(w·(1 − step·l2) − step·Φ_Bᵀ(Φ_B·w − y_B), step·l1).

    soft(v, t) moves v toward 0 by at most t, which is the proximal step of the L1 term. Momentum
    adds β times the last change of w to v.
    """
    terms, length, n_targets = len(weights), orders.shape[1], y.shape[1]
    w = _aligned_zeros(weights)
    for j in range(terms):
        store(w, j, load(weights, j))
    by_lane, flat_copies = w.reshape(terms, -1), copies.reshape(-1)
    n_lanes = min(by_lane.shape[1], copies.shape[2] - first_lane)
    gradient, shrink, threshold = _aligned_zeros(w), _aligned_zeros(w), _aligned_zeros(w)
    targets, target_of = np.zeros_like(momentum), (first_lane + np.arange(n_lanes)) % n_targets
    zero, has_momentum = load(targets, 0), momentum.any()
    # A lone row with nothing to follow its step can change w directly, with no sum of gradients.
    steps_at_once = batch == 1 and not has_momentum and not l1.any()
    prefetch_until = length - ROWS_AHEAD if phi.size > CACHED else 0
    updates, mark = 0, np.count_nonzero(marks <= 0)
    for epoch in range(len(orders)):
        step, left_in_batch = zero, 0
        for i in range(length):
            # 1. Ask for a later row.
            if i < prefetch_until:
                later = orders[epoch, i + ROWS_AHEAD]
                for j in range(0, terms + CACHE_LINE - 1, CACHE_LINE):
                    prefetch(phi, later * terms + min(j, terms - 1))
                prefetch(y, later * n_targets)
            # 2. Begin a batch. Only an epoch's first and its short last one change the step.
            if left_in_batch == 0:
                left_in_batch = min(batch, length - i)
                if i == 0 or left_in_batch < batch:
                    short = 1 if left_in_batch < batch else 0
                    step = load(steps, min(2 * epoch, len(steps) - 2) + short)
                    for j in range(terms):
                        store(shrink, j, 1.0 - step * load(l2, short) * penalised[j])
                        store(threshold, j, step * load(l1, short) * penalised[j])
            # 3. Add this row's gradient.
            row = np.uint64(orders[epoch, i])  # unsigned, so Numba tests for no negative index
            error = zero - y[row, 0]
            if n_targets > 1:
                for lane in range(n_lanes):
                    targets.flat[lane] = y[row, target_of[lane]]
                error = zero - load(targets, 0)
            for j in range(terms):
                error = error + phi[row, j] * load(w, j)
            error = error * step
            if steps_at_once:
                for j in range(terms):
                    store(w, j, load(w, j) * load(shrink, j) - phi[row, j] * error)
            else:
                for j in range(terms):
                    store(gradient, j, load(gradient, j) + phi[row, j] * error)
            left_in_batch -= 1
            if left_in_batch:
                continue
            # 4. End the batch with its update.
            if not steps_at_once:
                for j in range(terms):
                    before, limit = load(w, j), load(threshold, j)
                    moved = before * load(shrink, j) - load(gradient, j)
                    if has_momentum:
                        moved = moved + load(momentum, 0) * load(last_step, j)
                    moved = moved - min(max(moved, zero - limit), limit)
                    if has_momentum:
                        store(last_step, j, moved - before)
                    store(w, j, moved)
                    store(gradient, j, zero)
            updates += 1
            if mark < len(marks) and updates == marks[mark]:
                for j in range(terms):
                    at = (j * len(marks) + mark) * copies.shape[2] + first_lane
                    if n_lanes == by_lane.shape[1]:
                        store(flat_copies[at:], 0, load(w, j))
                    else:
                        for lane in range(n_lanes):
                            flat_copies[at + lane] = by_lane[j, lane]
                mark += 1
    for j in range(terms):
        store(weights, j, load(w, j))


_TAKE_STEPS = Kernel(_take_steps, REORDER)
