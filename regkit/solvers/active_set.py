"""The compiled core of `cd`: minimise ½‖Aw − z‖² + τ‖w‖₁ + γ/2·‖w‖² along a path.

With the signs of the nonzero weights fixed, the objective is quadratic, and one Newton step
reaches its minimum. The method alternates such steps, cut short where a weight reaches zero,
with admitting the columns whose pull exceeds τ. `lower` is the Cholesky factor of
AᵀA + γI on the `active` columns, kept up to date as they come and go. A is stored by column.
"""

import numpy as np

from regkit.support.arrays import EPSILON, Array
from regkit.support.compiled import REORDER, Kernel, callable_from_kernels

PRECISION = 1e-10  # of τ
NEARLY_DEPENDENT = 1e-5  # a column's squared distance from the active ones, relative to its size
CLEARLY_NEW = 3e-3


def _follow_path(a: Array, z: Array, taus: Array, gammas: Array, w: Array) -> Array:
    width, height = a.shape
    path = np.zeros((len(taus), width))
    squares = np.zeros(width)
    for j in range(width):
        squares[j] = _dot(a[j], a[j], height)
    room = width if gammas[0] > 0 else min(width, height + 1)
    lower, active = np.empty((room, room)), np.zeros(room, dtype=np.intp)
    sign, r, size = np.zeros(width), np.zeros(height), -1  # -1: the factor has to be built
    for i in range(len(taus)):
        tau, gamma = taus[i], gammas[i]
        for row in range(height):
            r[row] = z[row]
        for j in range(width):
            if w[j] != 0:
                _subtract(r, w[j], a[j], height)
        if gamma > 0:
            size = -1
        if gamma == 0 or not _descend_coordinates(a, squares, r, w, tau, gamma):
            if size < 0:
                size = 0
                for j in range(width):
                    sign[j] = np.sign(w[j])
                    if w[j] != 0:
                        size += _admit(a, squares, gamma, lower, active, size, j, 0.0)
            size = _optimise(a, squares, r, w, sign, tau, gamma, lower, active, size)
        for j in range(width):
            path[i, j] = w[j]
    return path


@callable_from_kernels(REORDER)
def _descend_coordinates(
    a: Array, squares: Array, r: Array, w: Array, tau: float, gamma: float
) -> bool:
    """A strong ridge term lets plain sweeps finish sooner than a factorisation; did they?"""
    width, height = a.shape
    sweeps = 0
    while True:
        breach, nonzero = 0.0, 0
        for j in range(width):
            pull = _dot(a[j], r, height) + squares[j] * w[j]
            change = np.sign(pull) * max(abs(pull) - tau, 0.0) / (squares[j] + gamma) - w[j]
            if change != 0:
                _subtract(r, change, a[j], height)
                w[j] += change
                breach += abs(change) * (squares[j] + gamma)
            nonzero += w[j] != 0
        sweeps += 1
        if breach <= PRECISION * min(tau, gamma * np.sqrt(_dot(w, w, width))):
            return True
        if sweeps * 4.0 * width * height > nonzero**2 * (height + nonzero / 3):
            return False


@callable_from_kernels(REORDER)
def _optimise(
    a: Array,
    squares: Array,
    r: Array,
    w: Array,
    sign: Array,
    tau: float,
    gamma: float,
    lower: Array,
    active: Array,
    size: int,
) -> int:
    width, height = a.shape
    pull, excess, step = np.zeros(width), np.zeros(width), np.zeros(len(active))
    for _ in range(100 + 20 * width):
        noise = 4 * EPSILON * np.sqrt(_dot(r, r, height))
        before = np.inf
        while size:
            unsettled = 0.0
            for k in range(size):
                j = active[k]
                step[k] = _dot(a[j], r, height) - gamma * w[j] - tau * sign[j]
                unsettled = max(unsettled, abs(step[k]) / (1e-12 * tau + noise * squares[j] ** 0.5))
            if unsettled <= 1 or unsettled > before / 2:
                break
            blocking = _newton_step(a, r, w, sign, lower, active, size, step)
            before = unsettled
            if blocking >= 0:
                sign[active[blocking]], before = 0, np.inf
                size = _dismiss(lower, active, size, blocking)

        for j in range(width):
            pull[j] = _dot(a[j], r, height) if sign[j] == 0 else 0.0
            excess[j] = abs(pull[j]) - tau * (1 + PRECISION) - noise * squares[j] ** 0.5
        # The strongest column always enters; others only if they add a direction of their own.
        least_new, refused = 0.0, 0
        for _ in range(8 + size // 4):
            strongest = 0
            for j in range(width):
                if excess[j] > excess[strongest]:
                    strongest = j
            if excess[strongest] <= 0 or size == len(active) or refused == 2:
                break
            excess[strongest] = 0
            if _admit(a, squares, gamma, lower, active, size, strongest, least_new):
                sign[strongest], size = np.sign(pull[strongest]), size + 1
            else:
                refused += 1
            least_new = CLEARLY_NEW
        if least_new == 0:
            break
    return size


@callable_from_kernels(REORDER)
def _newton_step(
    a: Array, r: Array, w: Array, sign: Array, lower: Array, active: Array, size: int, step: Array
) -> int:
    """Go toward the minimum; if a weight reaches zero first, stop there and name its place."""
    _solve_lower(lower, step, size)
    _solve_upper(lower, step, size)
    share, blocking = 1.0, -1
    for k in range(size):
        j = active[k]
        if step[k] * sign[j] < 0 and -w[j] / step[k] <= share:
            share, blocking = max(-w[j] / step[k], 0.0), k
    if share > 0:
        # Updating r, rather than recomputing it, keeps its error small beside r itself.
        for k in range(size):
            w[active[k]] += share * step[k]
            _subtract(r, share * step[k], a[active[k]], len(r))
    if blocking >= 0:
        w[active[blocking]] = 0
    return blocking


@callable_from_kernels(REORDER)
def _admit(
    a: Array,
    squares: Array,
    gamma: float,
    lower: Array,
    active: Array,
    size: int,
    j: int,
    least_new: float,
) -> bool:
    height, row = a.shape[1], lower[size]
    for k in range(size):
        row[k] = _dot(a[active[k]], a[j], height)
    _solve_lower(lower, row, size)
    distance = squares[j] + gamma - _dot(row, row, size)
    if least_new and distance < least_new * squares[j]:
        return False
    if distance < NEARLY_DEPENDENT * squares[j]:
        # That subtraction lost its digits. Project the column itself, twice, as QR would.
        rest, mix, more = a[j].copy(), np.zeros(size), np.zeros(size)
        for k in range(size):
            row[k] = 0
        for _ in range(2):
            for k in range(size):
                more[k] = _dot(a[active[k]], rest, height) - gamma * mix[k]
            _solve_lower(lower, more, size)
            _subtract(row, -1.0, more, size)
            _solve_upper(lower, more, size)
            _subtract(mix, -1.0, more, size)
            for k in range(size):
                _subtract(rest, more[k], a[active[k]], height)
        distance = _dot(rest, rest, height) + gamma * (1 + _dot(mix, mix, size))
    # A dependent column gets a tiny pivot, so the next step trades it for another.
    row[size], active[size] = np.sqrt(max(distance, 1e-26 * squares[j])), j
    return True


@callable_from_kernels(REORDER)
def _dismiss(lower: Array, active: Array, size: int, place: int) -> int:
    """Drop a row of the factor, and rotate the later ones back to a triangle."""
    cos, sin = np.zeros(size), np.zeros(size)
    for k in range(place, size - 1):
        active[k] = active[k + 1]
        old, new = lower[k + 1], lower[k]
        for c in range(place):
            new[c] = old[c]
        carried = old[place]
        for c in range(place, k):
            new[c] = cos[c] * carried + sin[c] * old[c + 1]
            carried = cos[c] * old[c + 1] - sin[c] * carried
        new[k] = np.sqrt(carried**2 + old[k + 1] ** 2)
        cos[k], sin[k] = carried / new[k], old[k + 1] / new[k]
    return size - 1


@callable_from_kernels(REORDER)
def _solve_lower(lower: Array, b: Array, size: int) -> None:
    for k in range(size):
        b[k] = (b[k] - _dot(lower[k], b, k)) / lower[k, k]


@callable_from_kernels(REORDER)
def _solve_upper(lower: Array, b: Array, size: int) -> None:
    for k in range(size - 1, -1, -1):
        b[k] /= lower[k, k]
        _subtract(b, b[k], lower[k], k)


@callable_from_kernels(REORDER)
def _dot(u: Array, v: Array, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += u[i] * v[i]
    return total


@callable_from_kernels(REORDER)
def _subtract(u: Array, times: float, v: Array, count: int) -> None:
    for i in range(count):
        u[i] -= times * v[i]


FOLLOW_PATH = Kernel(_follow_path, REORDER)
