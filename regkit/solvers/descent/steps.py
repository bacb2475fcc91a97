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
    target: Array,  # (lanes)
    steps: Array,  # (epochs, 2, lanes): for a full batch and for a short one
    l1: Array,  # (2, lanes): such a batch's share of τ
    l2: Array,  # and of γ
    penalised: Array,  # (terms)
    marks: Array,  # after how many updates to copy w...
    copies: Array,  # ...to (marks, terms, lanes)
) -> None:
    terms, lanes = w.shape
    length = orders.shape[1]
    rows, answers = np.zeros((GATHERED, terms)), np.zeros((GATHERED, y.shape[1]))
    residual, gradient = np.zeros(lanes), np.zeros((terms, lanes))
    keep, cut = np.zeros((terms, lanes)), np.zeros((terms, lanes))
    flat_w, flat_gradient = w.reshape(terms * lanes), gradient.reshape(terms * lanes)
    flat_keep, flat_cut = keep.reshape(terms * lanes), cut.reshape(terms * lanes)
    plain = batch == 1
    for lane in range(lanes):
        plain = plain and l1[0, lane] == 0
    updates = mark = 0
    for epoch in range(len(orders)):
        step, waiting = steps[epoch, 0], 0
        for i in range(length):
            if i % GATHERED == 0:
                # A short loop over one value in each cache line keeps many misses in flight.
                for ahead in range(min(GATHERED, length - i)):
                    row = orders[epoch, i + ahead]
                    rows[ahead, 0] = phi[row, 0] + phi[row, terms // 2] + phi[row, terms - 1]
                    answers[ahead, 0] = y[row, 0]
                for ahead in range(min(GATHERED, length - i)):
                    row = orders[epoch, i + ahead]
                    for j in range(terms):
                        rows[ahead, j] = phi[row, j]
                    for t in range(y.shape[1]):
                        answers[ahead, t] = y[row, t]
            if waiting == 0:
                waiting = min(batch, length - i)
                if i == 0 or waiting < batch:
                    short = 1 if waiting < batch else 0
                    step = steps[epoch, short]
                    for j in range(terms):
                        for lane in range(lanes):
                            keep[j, lane] = 1 - step[lane] * l2[short, lane] * penalised[j]
                            cut[j, lane] = step[lane] * l1[short, lane] * penalised[j]
            at = i % GATHERED
            if lanes == 1:
                error = -answers[at, target[0]]
                for j in range(terms):
                    error += rows[at, j] * flat_w[j]
                error *= step[0]
                if plain:
                    for j in range(terms):
                        flat_w[j] = flat_w[j] * flat_keep[j] - rows[at, j] * error
                else:
                    for j in range(terms):
                        flat_gradient[j] += rows[at, j] * error
            else:
                for lane in range(lanes):
                    residual[lane] = -answers[at, target[lane]]
                _across_lanes(rows, at, w, residual, step, gradient, keep, plain)
            waiting -= 1
            if waiting:
                continue
            if not plain:
                for q in range(terms * lanes):
                    moved = flat_w[q] * flat_keep[q] - flat_gradient[q]
                    flat_w[q] = moved - min(max(moved, -flat_cut[q]), flat_cut[q])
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
    at: int,
    w: Array,
    residual: Array,
    step: Array,
    gradient: Array,
    keep: Array,
    plain: bool,
) -> None:
    """Add one row's step to `gradient`, or, if it is the batch and no L1 follows, take it."""
    terms, lanes = w.shape
    for j in range(terms):
        value = rows[at, j]
        for lane in range(lanes):
            residual[lane] += value * w[j, lane]
    for lane in range(lanes):
        residual[lane] *= step[lane]
    for j in range(terms):
        value = rows[at, j]
        if plain:
            for lane in range(lanes):
                w[j, lane] = w[j, lane] * keep[j, lane] - value * residual[lane]
        else:
            for lane in range(lanes):
                gradient[j, lane] += value * residual[lane]


TAKE_STEPS = Kernel(_take_steps, REORDER)
