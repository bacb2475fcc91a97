"""Whether weights minimise ½‖a·w − z‖² + τ‖w‖₁ + γ/2·‖w‖², judged without trusting the solver.

With the correlations c = aᵀ(z − a·w) − γw, the optimality (KKT) conditions are

    cⱼ = τ·sign(wⱼ) where wⱼ ≠ 0,    |cⱼ| ≤ τ where wⱼ = 0.
"""

import numpy as np

from regkit.support.arrays import EPSILON, Array, column_norms

KKT_TOLERANCE = 1e-6  # of τ
FIT_TOLERANCE = 1e-6  # of the target's size: how far the fitted values may be from the optimum's
# Of τ. A correlation with more rounding than this cannot tell whether its column belongs.
TOO_NOISY = 1e-3
NOISE_MARGIN = 10  # by which a correlation's error may exceed its estimate, of one rounding


def is_optimal(
    a: Array, z: Array, rest: Array, path: Array, correlation: Array, tau: Array, gamma: Array
) -> Array:
    """For each λ, from its weights and their correlations, both (λ, columns).

    `rest` continues z in the factor's further rows, where `a` is zero. How many rows `a` has
    depends on the sweep's highest degree, and with `rest` the verdict does not.
    """
    per_tau = correlation / tau[:, None]
    # |c/τ − sign(w)| must be 0 for a nonzero weight, and may be up to 1 for a zero one.
    kkt_violation = abs(per_tau - np.sign(path)) - (path == 0)
    met: Array = kkt_violation.max(axis=1) <= KKT_TOLERANCE
    for i in np.flatnonzero(~met):
        met[i] = _is_optimal_but_for_rounding(a, z, rest, path[i], tau[i], gamma[i])
    return met


def _is_optimal_but_for_rounding(
    a: Array, z: Array, rest: Array, w: Array, tau: float, gamma: float
) -> bool:
    """At tiny λ even the exact answer violates the conditions once it is rounded.

    Allowing for that rounding in c would pass weights that are far from the optimum. So the
    conditions are checked on the residual of the exact minimum for w's own columns and signs.
    """
    is_active, norms = w != 0, column_norms(a)
    active, residual = a[:, is_active], z - a @ w
    if gamma:  # a ridge term is least squares on further rows
        active = np.vstack([active, np.sqrt(gamma) * np.eye(active.shape[1])])
        residual = np.concatenate([residual, -np.sqrt(gamma) * w[is_active]])

    # 1. The Newton step to that minimum moves the fitted values by q·step.
    lengths = column_norms(active)
    q, r = np.linalg.qr(active / lengths)
    if len(r) < len(lengths) or not r.diagonal().all():  # the active columns are dependent
        return False
    step = q.T @ residual - np.linalg.solve(r.T, tau * np.sign(w[is_active]) / lengths)
    exact_residual = (residual - q @ step)[: len(a)]

    # 2. That step must be negligible, and no other column may want to enter.
    size, error = (np.linalg.norm(np.concatenate([part, rest])) for part in (z, residual))
    noise = EPSILON * norms * error  # in each correlation
    stays_out = abs(exact_residual @ a) <= tau * (1 + KKT_TOLERANCE) + NOISE_MARGIN * noise
    if not (np.linalg.norm(step) <= FIT_TOLERANCE * size and stays_out[~is_active].all()):
        return False

    # 3. Rounding must not leave the minimum itself in doubt. It moves the fitted values through
    #    the weights, and through the correlations of the columns that may belong.
    least = _least_singular_value(a[:, is_active | (noise > TOO_NOISY * tau)], gamma)
    return bool(least and EPSILON * (abs(w) @ norms + error / least) <= FIT_TOLERANCE * size)


def _least_singular_value(a: Array, gamma: float) -> float:
    """Of the columns with their ridge rows, each scaled to length 1; or a lower bound on it."""
    lengths = np.hypot(column_norms(a), np.sqrt(gamma))
    of_ridge = (np.sqrt(gamma) / lengths).min(initial=1)
    if a.shape[1] > len(a):
        return float(of_ridge)
    return float(max(of_ridge, np.linalg.svd(a / lengths, compute_uv=False).min(initial=1)))
