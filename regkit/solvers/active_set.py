"""The compiled core of `cd`: minimise ½‖Aw − z‖² + τ‖w‖₁ + γ/2·‖w‖² along a path.

With the signs of the nonzero weights fixed, the objective is quadratic, and one Newton step
reaches its minimum. The method alternates such steps, cut short where a weight reaches zero,
with adding the columns whose correlation with the residual exceeds τ.

The functions share these arrays, and change them in place:

    a        (columns, rows): A by column, so that a[j] is column j
    norms2   (columns,): ‖a[j]‖²
    w, sign  (columns,): the weights, and the sign that each active one must keep; else 0
    r        (rows,): the residual z − Aw
    active   the active columns, in its first `n_active` entries
    lower    the Cholesky factor of AᵀA + γI on those, kept up to date as they come and go
"""

import numpy as np

from regkit.support.arrays import EPSILON, Array
from regkit.support.compiled import REORDER, Kernel, callable_from_kernels

# Shares of τ, far inside what `cd` accepts.
PRECISION = 1e-10  # by which a correlation must exceed τ for its column to enter
SETTLED = 1e-12  # a gradient on the active columns that needs no further Newton step

# A column's squared distance from the span of the active ones, relative to its own ‖a[j]‖².
CLEARLY_NEW = 3e-3  # it may enter beside the strongest column, and is unlikely to leave at once
NEARLY_DEPENDENT = 1e-5  # Cholesky's subtraction has lost five digits
LEAST_PIVOT = 1e-26  # what rounding leaves of a dependent column
MOST_PROJECTIONS = 8  # each gains as many digits as the active columns' condition number leaves

NOT_FACTORED = -1  # as `n_active`: `lower` has to be built


def _follow_path(a: Array, z: Array, taus: Array, gammas: Array, w: Array) -> Array:
    """The weights (λ, columns). The first λ starts from `w`, and each other from the last."""
    n_columns, n_rows = a.shape
    path = np.zeros((len(taus), n_columns))
    norms2 = np.zeros(n_columns)
    for j in range(n_columns):
        norms2[j] = _dot(a[j], a[j], n_rows)
    most_active = n_columns if gammas[0] > 0 else min(n_columns, n_rows + 1)
    lower, active = np.empty((most_active, most_active)), np.zeros(most_active, dtype=np.intp)
    sign, r, n_active = np.zeros(n_columns), np.zeros(n_rows), NOT_FACTORED
    for i in range(len(taus)):
        tau, gamma = taus[i], gammas[i]
        for row in range(n_rows):
            r[row] = z[row]
        for j in range(n_columns):
            if w[j] != 0:
                _subtract(r, w[j], a[j], n_rows)
        if gamma > 0:  # it differs from the last one, and is part of the factor
            n_active = NOT_FACTORED
        if gamma == 0 or not _descend_coordinates(a, norms2, r, w, tau, gamma):
            if n_active == NOT_FACTORED:
                n_active = 0
                for j in range(n_columns):
                    sign[j] = np.sign(w[j])
                    if w[j] != 0:
                        n_active += _add(a, norms2, gamma, lower, active, n_active, j, 0.0)
            n_active = _optimise(a, norms2, r, w, sign, tau, gamma, lower, active, n_active)
        for j in range(n_columns):
            path[i, j] = w[j]
    return path


@callable_from_kernels(REORDER)
def _descend_coordinates(
    a: Array, norms2: Array, r: Array, w: Array, tau: float, gamma: float
) -> bool:
    """Coordinate descent, for as long as it is cheaper than a factorisation. Did it converge?

    It does under a strong ridge term. Otherwise it stalls on correlated columns.
    """
    n_columns, n_rows = a.shape
    sweeps = 0
    while True:
        kkt_violation, nonzero = 0.0, 0
        for j in range(n_columns):
            correlation = _dot(a[j], r, n_rows) + norms2[j] * w[j]
            shrunk = np.sign(correlation) * max(abs(correlation) - tau, 0.0)
            change = shrunk / (norms2[j] + gamma) - w[j]
            if change != 0:
                _subtract(r, change, a[j], n_rows)
                w[j] += change
                kkt_violation += abs(change) * (norms2[j] + gamma)
            nonzero += w[j] != 0
        sweeps += 1
        if kkt_violation <= PRECISION * min(tau, gamma * np.sqrt(_dot(w, w, n_columns))):
            return True
        factorisation_flops = nonzero**2 * (n_rows + nonzero / 3)
        if sweeps * 4.0 * n_columns * n_rows > factorisation_flops:
            return False


@callable_from_kernels(REORDER)
def _optimise(
    a: Array,
    norms2: Array,
    r: Array,
    w: Array,
    sign: Array,
    tau: float,
    gamma: float,
    lower: Array,
    active: Array,
    n_active: int,
) -> int:
    """Reach the optimum for one λ, and give the new `n_active`."""
    n_columns, n_rows = a.shape
    correlation, excess, step = np.zeros(n_columns), np.zeros(n_columns), np.zeros(len(active))
    for _ in range(100 + 20 * n_columns):  # a bound, in case rounding makes it cycle
        # 1. Newton steps on the active columns, until the gradient is gone or they stop halving.
        before = np.inf
        while True:
            noise = 4 * EPSILON * np.sqrt(_dot(r, r, n_rows))  # in a correlation, per ‖a[j]‖
            unsettled = 0.0
            for k in range(n_active):
                j = active[k]
                step[k] = _dot(a[j], r, n_rows) - gamma * w[j] - tau * sign[j]
                negligible = SETTLED * tau + noise * norms2[j] ** 0.5
                unsettled = max(unsettled, abs(step[k]) / negligible)
            if unsettled <= 1:
                break
            # Progress shows in how far a step moves the fit, ‖lower⁻¹·gradient‖. The gradient
            # itself can grow: a long step along nearly dependent columns leaves rounding in r.
            _solve_lower(lower, step, n_active)
            distance = np.sqrt(_dot(step, step, n_active))
            if distance > before / 2:
                break
            _solve_upper(lower, step, n_active)
            blocking, before = _take_step(a, r, w, sign, active, n_active, step), distance
            if blocking >= 0:
                sign[active[blocking]], before = 0, np.inf
                n_active = _remove(lower, active, n_active, blocking)

        # 2. By how much each other column violates |correlation| ≤ τ.
        for j in range(n_columns):
            correlation[j] = _dot(a[j], r, n_rows) if sign[j] == 0 else 0.0
            excess[j] = abs(correlation[j]) - tau * (1 + PRECISION) - noise * norms2[j] ** 0.5

        # 3. The strongest of them enters, and a few more if they add a direction of their own.
        least_distance, refused = 0.0, 0
        for _ in range(8 + n_active // 4):
            strongest = 0
            for j in range(n_columns):
                if excess[j] > excess[strongest]:
                    strongest = j
            if excess[strongest] <= 0 or n_active == len(active) or refused == 2:
                break
            excess[strongest] = 0
            if _add(a, norms2, gamma, lower, active, n_active, strongest, least_distance):
                sign[strongest], n_active = np.sign(correlation[strongest]), n_active + 1
            else:
                refused += 1
            least_distance = CLEARLY_NEW
        if least_distance == 0:  # no column entered, so this is the optimum
            break
    return n_active


@callable_from_kernels(REORDER)
def _take_step(
    a: Array, r: Array, w: Array, sign: Array, active: Array, n_active: int, step: Array
) -> int:
    """Add `step` to the active weights.

    If a weight reaches zero on the way, stop there and give its index in `active`; else −1.
    """
    share, blocking = 1.0, -1
    for k in range(n_active):
        j = active[k]
        if step[k] * sign[j] < 0 and -w[j] / step[k] <= share:
            share, blocking = max(-w[j] / step[k], 0.0), k
    if share > 0:
        # Updating r, rather than recomputing it, keeps its error small beside r itself.
        for k in range(n_active):
            w[active[k]] += share * step[k]
            _subtract(r, share * step[k], a[active[k]], len(r))
    if blocking >= 0:
        w[active[blocking]] = 0
    return blocking


@callable_from_kernels(REORDER)
def _add(
    a: Array,
    norms2: Array,
    gamma: float,
    lower: Array,
    active: Array,
    n_active: int,
    j: int,
    least_distance: float,
) -> bool:
    """Add column j as a new row of the factor, unless it lies too close to the active ones."""
    n_rows, row = a.shape[1], lower[n_active]
    for k in range(n_active):
        row[k] = _dot(a[active[k]], a[j], n_rows)
    _solve_lower(lower, row, n_active)
    distance = norms2[j] + gamma - _dot(row, row, n_active)
    if least_distance and distance < least_distance * norms2[j]:
        return False
    if distance < NEARLY_DEPENDENT * norms2[j]:
        distance = _project(a, norms2, gamma, lower, active, n_active, j)
    # A dependent column gets a tiny pivot, so the next step trades it for another.
    row[n_active], active[n_active] = np.sqrt(max(distance, LEAST_PIVOT * norms2[j])), j
    return True


@callable_from_kernels(REORDER)
def _project(
    a: Array, norms2: Array, gamma: float, lower: Array, active: Array, n_active: int, j: int
) -> float:
    """Correct the factor's new row, and give column j's squared distance, as QR would find them.

    This is iterative refinement of the mixture of active columns that is nearest to a[j]. The
    rest of a[j], and the row, follow afresh from the mixture: updating them would keep the
    rounding errors of the first guess, which can be far larger than the distance.
    """
    n_rows, row = a.shape[1], lower[n_active]
    mixture, correction, rest = np.zeros(n_active), row[:n_active].copy(), np.zeros(n_rows)
    distance = 0.0
    for _ in range(MOST_PROJECTIONS):
        along_active = _dot(correction, correction, n_active)
        _solve_upper(lower, correction, n_active)
        _subtract(mixture, -1.0, correction, n_active)
        for i in range(n_rows):
            rest[i] = a[j, i]
        for k in range(n_active):
            _subtract(rest, mixture[k], a[active[k]], n_rows)
        distance = _dot(rest, rest, n_rows) + gamma * (1 + _dot(mixture, mixture, n_active))
        if along_active <= max(distance, LEAST_PIVOT * norms2[j]):
            break
        for k in range(n_active):
            correction[k] = _dot(a[active[k]], rest, n_rows) - gamma * mixture[k]
        _solve_lower(lower, correction, n_active)
    for k in range(n_active):  # row = lowerᵀ·mixture
        row[k] = 0
        _subtract(row, -mixture[k], lower[k], k + 1)
    return distance


@callable_from_kernels(REORDER)
def _remove(lower: Array, active: Array, n_active: int, index: int) -> int:
    """Drop a row of the factor, and restore the triangle by Givens rotations."""
    cos, sin = np.zeros(n_active), np.zeros(n_active)
    for k in range(index, n_active - 1):
        active[k] = active[k + 1]
        old, new = lower[k + 1], lower[k]
        for c in range(index):
            new[c] = old[c]
        carried = old[index]
        for c in range(index, k):
            new[c] = cos[c] * carried + sin[c] * old[c + 1]
            carried = cos[c] * old[c + 1] - sin[c] * carried
        new[k] = np.sqrt(carried**2 + old[k + 1] ** 2)
        cos[k], sin[k] = carried / new[k], old[k + 1] / new[k]
    return n_active - 1


@callable_from_kernels(REORDER)
def _solve_lower(lower: Array, b: Array, n_active: int) -> None:
    for k in range(n_active):
        b[k] = (b[k] - _dot(lower[k], b, k)) / lower[k, k]


@callable_from_kernels(REORDER)
def _solve_upper(lower: Array, b: Array, n_active: int) -> None:
    for k in range(n_active - 1, -1, -1):
        b[k] /= lower[k, k]
        _subtract(b, b[k], lower[k], k)


@callable_from_kernels(REORDER)
def _dot(u: Array, v: Array, length: int) -> float:
    total = 0.0
    for i in range(length):
        total += u[i] * v[i]
    return total


@callable_from_kernels(REORDER)
def _subtract(u: Array, times: float, v: Array, length: int) -> None:
    for i in range(length):
        u[i] -= times * v[i]


FOLLOW_PATH = Kernel(_follow_path, REORDER)
