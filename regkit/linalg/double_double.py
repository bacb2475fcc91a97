"""Polynomials in double-double arithmetic: each number is a sum hi + lo, good to 32 digits."""

from collections.abc import Callable
from typing import Any

import numpy as np

from regkit.linalg.basis import Basis
from regkit.linalg.rows import Rows
from regkit.support.arrays import Array
from regkit.support.compiled import Kernel, callable_from_kernels

Pair = tuple[float, float]
LANES = 64  # rows side by side, for SIMD
ROWS_AT_ONCE = 2**16  # a block may be a copy, so this bounds the memory
SPLITTER = 2.0**27 + 1  # cuts a float64 into two halves of 26 bits

# Both kernels also run as plain Python, to the same bits. Small jobs do, until they have cost
# about as much as loading Numba would.
_interpreted_steps_left = 40_000


def residual_sums(rows: Rows, basis: Basis, polynomial: Array) -> tuple[Array, Array]:
    """Bᵀr (terms, targets) and ‖r‖² (targets) for r = y − B·(polynomial[0] + polynomial[1])."""
    _, n_terms, targets = polynomial.shape
    sums = np.zeros((2, n_terms + 1, targets))
    kernel = _cheapest(_ACCUMULATE, len(rows) * n_terms * targets)
    terms = basis.terms
    for x, y, weights in rows.blocks(ROWS_AT_ONCE):
        weights = np.ones(len(x)) if weights is None else weights
        block = (np.require(part, float, ["C", "W"]) for part in (x, y, weights))
        kernel(*block, basis.anchor, 1 / basis.unit, terms.parent, terms.feature, polynomial, sums)
    total = sums[0] + sums[1]
    return total[:-1], total[-1]


def shifted(basis: Basis, polynomial: Array, anchor: Array) -> Array:
    """A double-double polynomial (2, terms, targets) re-expanded about another anchor, rounded."""
    terms, result = basis.terms, np.zeros_like(polynomial)
    delta = np.array(_two_sum(anchor, -basis.anchor)) / basis.unit
    kernel = _cheapest(_SHIFT, len(terms.binomials[0]) * polynomial.shape[2])
    kernel(delta, terms.parent, terms.feature, *terms.binomials, polynomial, result)
    rounded: Array = result[0] + result[1]
    return rounded


def widened(polynomial: Array) -> Array:
    """A polynomial (terms, targets) as a double-double one, (2, terms, targets)."""
    return np.array([polynomial, np.zeros_like(polynomial)])


def plus(polynomial: Array, correction: Array) -> Array:
    """A double-double polynomial plus a small plain one."""
    return np.array(_two_sum(polynomial[0], polynomial[1] + correction))


def _cheapest(kernel: Kernel, steps: int) -> Callable[..., Any]:
    global _interpreted_steps_left
    if kernel.loaded or steps > _interpreted_steps_left:
        return kernel
    _interpreted_steps_left -= steps
    return kernel.interpreted


@callable_from_kernels()
def _two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """Knuth's sum: a + b rounded, and exactly what the rounding lost."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@callable_from_kernels()
def _add(a: float, a_lo: float, b: float, b_lo: float) -> Pair:
    total, error = _two_sum(a, b)
    return total, error + (a_lo + b_lo)


@callable_from_kernels()
def _multiply(a: float, a_lo: float, b: float, b_lo: float) -> Pair:
    """Dekker's product: halves of 26 bits multiply exactly."""
    a_big, b_big = SPLITTER * a, SPLITTER * b
    a_top, b_top = a_big - (a_big - a), b_big - (b_big - b)
    a_end, b_end = a - a_top, b - b_top
    product = a * b
    error = ((a_top * b_top - product) + a_top * b_end + a_end * b_top) + a_end * b_end
    return product, error + (a * b_lo + a_lo * b)


def _accumulate(
    x: Array,
    y: Array,
    weights: Array,
    anchor: Array,
    per_unit: Array,
    parent: Array,
    feature: Array,
    polynomial: Array,
    sums: Array,
) -> None:
    """Add these rows' Bᵀr and ‖r‖², both weighted, to `sums` (2, terms + 1, targets)."""
    n_terms, targets = len(parent), y.shape[1]
    lanes = min(LANES, len(x))
    shape = n_terms + 1, lanes  # the terms, and then r
    hi, lo = np.ones(shape), np.zeros(shape)
    r, r_lo = np.zeros(lanes), np.zeros(lanes)
    total, total_lo = np.zeros((targets, *shape)), np.zeros((targets, *shape))
    for start in range(0, len(x), lanes):
        size = min(lanes, len(x) - start)
        # 1. The terms of these rows, one row to a lane.
        for j in range(1, n_terms):
            p, f = parent[j], feature[j]
            term, term_lo = hi[j], lo[j]
            if p == 0:
                for i in range(size):
                    u, u_lo = _two_sum(x[start + i, f], -anchor[f])
                    term[i], term_lo[i] = u * per_unit[f], u_lo * per_unit[f]
            else:
                a, a_lo, b, b_lo = hi[p], lo[p], hi[1 + f], lo[1 + f]
                for i in range(size):
                    term[i], term_lo[i] = _multiply(a[i], a_lo[i], b[i], b_lo[i])
        for t in range(targets):
            # 2. Their residuals.
            for i in range(size):
                r[i], r_lo[i] = y[start + i, t], 0.0
            for j in range(n_terms):
                term, term_lo, v, v_lo = hi[j], lo[j], -polynomial[0, j, t], -polynomial[1, j, t]
                for i in range(size):
                    part, part_lo = _multiply(term[i], term_lo[i], v, v_lo)
                    r[i], r_lo[i] = _add(r[i], r_lo[i], part, part_lo)
            # 3. The weighted residual times each term, and times the residual itself.
            for i in range(size):
                hi[n_terms, i], lo[n_terms, i] = _two_sum(r[i], r_lo[i])
                weight = weights[start + i]
                r[i], r_lo[i] = _multiply(hi[n_terms, i], lo[n_terms, i], weight, 0.0)
            for j in range(n_terms + 1):
                term, term_lo, s, s_lo = hi[j], lo[j], total[t, j], total_lo[t, j]
                for i in range(size):
                    part, part_lo = _multiply(term[i], term_lo[i], r[i], r_lo[i])
                    s[i], s_lo[i] = _add(s[i], s_lo[i], part, part_lo)
    # 4. The sum over the lanes.
    for t in range(targets):
        for j in range(n_terms + 1):
            for i in range(lanes):
                sums[0, j, t], sums[1, j, t] = _add(
                    sums[0, j, t], sums[1, j, t], total[t, j, i], total_lo[t, j, i]
                )


def _shift(
    delta: Array,
    parent: Array,
    feature: Array,
    source: Array,
    destination: Array,
    rest: Array,
    multiple: Array,
    polynomial: Array,
    result: Array,
) -> None:
    """result += `Terms.shift`(delta) @ polynomial, entry by entry of `Terms.binomials`."""
    hi, lo = np.ones(len(parent)), np.zeros(len(parent))  # the terms of delta
    for j in range(1, len(parent)):
        p, f = parent[j], feature[j]
        hi[j], lo[j] = _multiply(hi[p], lo[p], delta[0, f], delta[1, f])
    for entry in range(len(source)):
        j, k = source[entry], destination[entry]
        factor, factor_lo = _multiply(hi[rest[entry]], lo[rest[entry]], multiple[entry], 0.0)
        for t in range(polynomial.shape[2]):
            part, part_lo = _multiply(factor, factor_lo, polynomial[0, j, t], polynomial[1, j, t])
            result[0, k, t], result[1, k, t] = _add(result[0, k, t], result[1, k, t], part, part_lo)


_ACCUMULATE, _SHIFT = Kernel(_accumulate), Kernel(_shift)
