"""The compiled updates. A lane is one trial's weights for one target; lanes fill SIMD registers."""

import numpy as np

from regkit.support.arrays import Array
from regkit.support.compiled import REORDER, Kernel, callable_from_kernels

GATHERED = 32  # rows fetched at once, so that their cache misses overlap


def _take_steps(
    phi: Array,  # (rows, terms)
    y: Array,  # (rows, targets)
    orders: Array,  # (epochs, rows)
    batch: int,
    w: Array,  # (terms, lanes), updated in place
    last_step: Array,  # (terms, lanes), and so is this, under momentum
    momentum: Array,  # (lanes)
    target: Array,  # (lanes)
    steps: Array,  # (epochs, 2, lanes): for a usual batch and for a short one
    l1: Array,  # (2, lanes): such a batch's share of τ
    l2: Array,  # and of γ
    penalised: Array,  # (terms)
    marks: Array,  # after how many updates to copy w...
    copies: Array,  # ...to (marks, terms, lanes)
) -> None:
    """For each batch of rows B: w ← soft(w·(1 − step·l2) − step·Φ_Bᵀ(Φ_B·w − y_B), step·l1).

    soft(v, t) moves v toward 0 by at most t, which is the proximal step of the L1 term. Momentum
    adds β times the last change of w to v.
    """
    terms, lanes = w.shape
    length = orders.shape[1]
    rows, targets = np.zeros((GATHERED, terms)), np.zeros((GATHERED, y.shape[1]))
    residual, gradient = np.zeros(lanes), np.zeros((terms, lanes))
    shrink, threshold = np.zeros((terms, lanes)), np.zeros((terms, lanes))
    flat_w, flat_gradient = w.reshape(terms * lanes), gradient.reshape(terms * lanes)
    flat_shrink, flat_threshold = shrink.reshape(terms * lanes), threshold.reshape(terms * lanes)
    # A lone row with no L1 step after it can change w directly, with no sum of gradients.
    has_momentum = momentum.any()
    steps_at_once = batch == 1 and not has_momentum
    for lane in range(lanes):
        steps_at_once = steps_at_once and l1[0, lane] == 0
    updates = mark = 0
    for epoch in range(len(orders)):
        step, left_in_batch = steps[epoch, 0], 0
        for i in range(length):
            # 1. Fetch the next few rows.
            if i % GATHERED == 0:
                # A short loop over one value in each cache line keeps many misses in flight.
                for ahead in range(min(GATHERED, length - i)):
                    row = orders[epoch, i + ahead]
                    rows[ahead, 0] = phi[row, 0] + phi[row, terms // 2] + phi[row, terms - 1]
                    targets[ahead, 0] = y[row, 0]
                for ahead in range(min(GATHERED, length - i)):
                    row = orders[epoch, i + ahead]
                    for j in range(terms):
                        rows[ahead, j] = phi[row, j]
                    for t in range(y.shape[1]):
                        targets[ahead, t] = y[row, t]
            # 2. Begin a batch. Only an epoch's first and its short last one change the step.
            if left_in_batch == 0:
                left_in_batch = min(batch, length - i)
                if i == 0 or left_in_batch < batch:
                    short = 1 if left_in_batch < batch else 0
                    step = steps[epoch, short]
                    for j in range(terms):
                        for lane in range(lanes):
                            shrink[j, lane] = 1 - step[lane] * l2[short, lane] * penalised[j]
                            threshold[j, lane] = step[lane] * l1[short, lane] * penalised[j]
            # 3. Add this row's gradient. A lone lane fills the registers with terms instead.
            slot = i % GATHERED
            if lanes == 1:
                error = -targets[slot, target[0]]
                for j in range(terms):
                    error += rows[slot, j] * flat_w[j]
                error *= step[0]
                if steps_at_once:
                    for j in range(terms):
                        flat_w[j] = flat_w[j] * flat_shrink[j] - rows[slot, j] * error
                else:
                    for j in range(terms):
                        flat_gradient[j] += rows[slot, j] * error
            else:
                for lane in range(lanes):
                    residual[lane] = -targets[slot, target[lane]]
                _across_lanes(rows, slot, w, residual, step, gradient, shrink, steps_at_once)
            left_in_batch -= 1
            if left_in_batch:
                continue
            # 4. End the batch with its update.
            if has_momentum:
                for j in range(terms):
                    for lane in range(lanes):
                        moved = w[j, lane] * shrink[j, lane] - gradient[j, lane]
                        moved += momentum[lane] * last_step[j, lane]
                        moved -= min(max(moved, -threshold[j, lane]), threshold[j, lane])
                        last_step[j, lane], w[j, lane] = moved - w[j, lane], moved
                        gradient[j, lane] = 0
            elif not steps_at_once:
                for q in range(terms * lanes):
                    moved = flat_w[q] * flat_shrink[q] - flat_gradient[q]
                    limit = flat_threshold[q]
                    flat_w[q] = moved - min(max(moved, -limit), limit)
                    flat_gradient[q] = 0
            updates += 1
            if mark < len(marks) and updates == marks[mark]:
                for j in range(terms):
                    for lane in range(lanes):
                        copies[mark, j, lane] = w[j, lane]
                mark += 1


@callable_from_kernels(REORDER)
def _across_lanes(
    rows: Array,
    slot: int,
    w: Array,
    residual: Array,
    step: Array,
    gradient: Array,
    shrink: Array,
    steps_at_once: bool,
) -> None:
    """Add one row's step to `gradient`, or, if it is the batch and no L1 follows, take it."""
    terms, lanes = w.shape
    for j in range(terms):
        value = rows[slot, j]
        for lane in range(lanes):
            residual[lane] += value * w[j, lane]
    for lane in range(lanes):
        residual[lane] *= step[lane]
    for j in range(terms):
        value = rows[slot, j]
        if steps_at_once:
            for lane in range(lanes):
                w[j, lane] = w[j, lane] * shrink[j, lane] - value * residual[lane]
        else:
            for lane in range(lanes):
                gradient[j, lane] += value * residual[lane]


TAKE_STEPS = Kernel(_take_steps, REORDER)
