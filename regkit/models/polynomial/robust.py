"""What each row does to least squares: its leverage, and standard errors that trust no noise law.

With the whitener M of the centred terms B, (BᵀWB)⁻¹ = MMᵀ. So a row's terms b give q = Mᵀb, its
leverage is h = w·‖q‖², and a change e in its target moves the coefficients by w·e·Pq, where P is M
in plain powers. No matrix of raw powers is ever inverted.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from regkit.linalg.design import Design
from regkit.linalg.rows import Rows, block_size
from regkit.support.arrays import Array, column_norms

# Below this, 1 − h is rounding: the fit passes through the row whatever its target is.
FULL_LEVERAGE = 1e-9
# A row that has less than this share of a coefficient's variance does not bear on it.
NO_BEARING = 1e-12


def leverages(design: Design, index: Array) -> Array:
    """At these fitted rows. Under counted weights, that of one of a row's repeats."""
    return np.concatenate([leverage for _, _, leverage in _whitened(design, index)])


def hc3_errors(design: Design, residuals: Array) -> Array:
    """√Σ (Pq·w·e / (1 − h))² over the rows, (terms, targets), from residuals e (rows, targets).

    A row of leverage 1 has no residual to show its noise, so what depends on it is NaN.
    """
    rows, plain = design.rows, design.basis.plain(design.whitener)
    weights, lengths = _weights(rows, rows.index), column_norms(plain.T)
    factors = weights if rows.data.weights_are_counts else weights**2  # w repeats of weight 1
    variances = np.zeros((design.n_terms, residuals.shape[1]))
    for block, q, leverage in _whitened(design, rows.index):
        squares, is_full = (q @ plain.T) ** 2, leverage > 1 - FULL_LEVERAGE
        left_out = residuals[block] / np.where(is_full, np.inf, 1 - leverage)[:, None]
        variances += squares.T @ (factors[block, None] * left_out**2)
        variances[weights[block][is_full] @ squares[is_full] > NO_BEARING * lengths**2] = np.nan
    return np.sqrt(variances)


def clustered_errors(design: Design, residuals: Array, groups: Array) -> Array:
    """√(c·Σ (Σ Pq·w·e)²), within and then over the G groups, with c = G/(G − 1)·(n − 1)/(n − k)."""
    rows, plain = design.rows, design.basis.plain(design.whitener)
    order = np.argsort(groups, kind="stable")
    index, groups = rows.index[order], groups[order]
    scores = residuals[order] * _weights(rows, index)[:, None]
    variances = np.zeros((design.n_terms, residuals.shape[1]))
    last_sum, last_group = np.zeros_like(variances), groups[0]  # it may go on in the next block
    for block, q, _ in _whitened(design, index, width=residuals.shape[1]):
        starts = np.flatnonzero(np.diff(groups[block], prepend=-1))
        sums = np.add.reduceat((q @ plain.T)[:, :, None] * scores[block, None], starts)
        if groups[block][0] == last_group:
            sums[0] += last_sum
        else:
            variances += last_sum**2
        variances += np.sum(sums[:-1] ** 2, axis=0)
        last_sum, last_group = sums[-1], groups[block][-1]
    n, count = rows.sample_size, len(np.unique(groups))
    correction = count / (count - 1) * (n - 1) / (n - plain.shape[1])
    return np.asarray(np.sqrt(correction * (variances + last_sum**2)))


def _whitened(design: Design, index: Array, width: int = 1) -> Iterator[tuple[slice, Array, Array]]:
    """Blocks of these rows, in the order given: where each is, its q and its leverages."""
    rows, size = design.rows, max(block_size(design.n_terms * width), 256)
    for start in range(0, len(index), size):
        own = index[block := slice(start, start + size)]
        x = replace(Rows.at(rows.data, np.sort(own)), fill=rows.fill).take().x
        q = design.basis.expand(x[np.argsort(np.argsort(own))]) @ design.whitener
        weights = 1 if rows.data.weights_are_counts else _weights(rows, own)
        yield block, q, weights * column_norms(q.T) ** 2


def _weights(rows: Rows, index: Array) -> Array:
    return np.ones(len(index)) if rows.data.weights is None else rows.data.weights[index]
