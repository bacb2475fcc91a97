"""Least squares and ridge, solved directly: minimise ½‖a·w − z‖² + λ/2·‖w‖².

`_by_svd` is the whole method for most fits. The rest serves raw powers that are too nearly
dependent for it, as at a high degree or far from zero. The one model that the user gets is then
refined to the last digit, by `PolynomialFamily.deliver`.
"""

from collections.abc import Sequence

import numpy as np

from regkit.config.trial import Trial
from regkit.linalg.design import NO_DEPENDENCE, WELL_CONDITIONED, Design
from regkit.solvers.base import Solution, Solver
from regkit.support.arrays import EPSILON, Array, or_one

# With more terms than rows, the centred basis costs terms³ for each λ.
MOST_TERMS_WHEN_WIDE = 2_000
# How far, relative to the target, the search for the smallest weights may move the fitted values.
HARMLESS_CHANGE = 1e-6


def solve(design: Design, trials: Sequence[Trial]) -> Solution:
    return ridge_path(design, np.array([trial.lam or 0.0 for trial in trials]))


def ridge_path(design: Design, lams: Array) -> Solution:
    """The solution for each of `lams`. At λ = 0 it is the best fit with the smallest ‖w‖."""
    solution = Solution.linear(design, _by_svd(design, lams))
    if unsure := _ill_conditioned(design, lams):  # the indices of those λ to solve again
        weights, polynomial = _in_centred_basis(design, lams[unsure])
        solution.weights[:, unsure] = weights
        solution.polynomial[:, unsure] = polynomial
    return solution


def _by_svd(design: Design, lams: Array) -> Array:
    """w (columns, lams, targets).

    With a = U·diag(s)·Vᵀ, the solution is V·diag(s / (s² + λ))·Uᵀz, so one SVD serves all λ.
    """
    u, s, vt = design.svd
    (rank, n_columns), n_targets = vt.shape, design.z.shape[1]
    shrinkage = s[:, None] / or_one(s[:, None] ** 2 + lams)  # (rank, lams)
    along_v = shrinkage[:, :, None] * (u.T @ design.z)[:, None]  # (rank, lams, targets)
    w: Array = vt.T @ along_v.reshape(rank, len(lams) * n_targets)
    return w.reshape(n_columns, len(lams), n_targets)


def is_well_conditioned(design: Design, lams: Array) -> Array:
    """For each λ, whether the raw powers need no taming, or get enough of it."""
    if not len(s := design.svd[1]):
        return np.ones(len(lams), dtype=bool)
    return np.asarray(s[0] <= WELL_CONDITIONED * np.sqrt(s[-1] ** 2 + lams))


def _ill_conditioned(design: Design, lams: Array) -> list[int]:
    """The indices of the λ that are too small to tame the raw powers, if there is a remedy."""
    s, (n_rows, n_columns) = design.svd[1], design.a.shape
    if not len(s) or s[0] <= WELL_CONDITIONED * s[-1]:
        return []
    if n_columns > max(n_rows, MOST_TERMS_WHEN_WIDE):
        return []
    return list(np.flatnonzero(~is_well_conditioned(design, lams)))


def _in_centred_basis(design: Design, lams: Array) -> tuple[Array, Array]:
    """The `weights` and the `polynomial`, each (terms, lams, targets), without raw powers.

    For the centred terms B and their coefficients v, the weights are w = Lv. The problem becomes
    ‖Bv − z‖² + λ‖Lv‖², in which B is well conditioned and only the penalty is not.
    """
    from scipy.linalg import qr, solve_triangular

    # 1. Pivoted QR puts `rank` independent columns first: B = Q·[R₁ R₂]. Split v and L likewise.
    balanced, lengths = design.balanced
    rank, unknowns = design.rank, design.unknowns
    q, r, pivots = qr(balanced, mode="economic", pivoting=True)
    r1, z = r[:rank, :rank], q[:, :rank].T @ design.z
    to_weights = (design.to_weights(unknowns)[:, unknowns] / lengths)[:, pivots]
    l1, l2 = to_weights[:, :rank], to_weights[:, rank:]

    # 2. The other columns are mixtures of those, R₂ = R₁·D, so the rows identify only
    #    t = v₁ + D·v₂. The weights are w = L₁·t + (L₂ − L₁·D)·v₂.
    dependence = solve_triangular(r1, r[:rank, rank:])
    dependence[abs(dependence) < NO_DEPENDENCE] = 0
    weights_of_v2 = l2 - l1 @ dependence
    fit_of_v2 = r[:, rank:] - r[:, :rank] @ dependence  # 0 if the dependence is exact

    # 3. For any t, take the v₂ that makes ‖w‖ smallest. Both v₂ and w are then linear in t.
    v2_from_t = _least_squares(weights_of_v2, -l1)
    weights_from_t = l1 + weights_of_v2 @ v2_from_t

    # 4. That leaves a problem of full rank for each λ: ‖R₁·t − z‖² + λ‖penalty·t‖².
    def best_t(lam: float, penalty: Array) -> Array:
        if not lam:
            return np.asarray(solve_triangular(r1, z))
        padded = np.concatenate([z, np.zeros((len(penalty), z.shape[1]))])
        return _least_squares(np.concatenate([r1, np.sqrt(lam) * penalty]), padded)

    polynomial = np.zeros((design.n_terms, len(lams), z.shape[1]))
    weights = np.zeros_like(polynomial)
    pivoted_terms = np.arange(design.n_terms)[unknowns][pivots]
    for index, lam in enumerate(lams):
        t = best_t(lam, weights_from_t)
        v2, w = v2_from_t @ t, weights_from_t @ t
        change_of_fit = np.linalg.norm(fit_of_v2 @ v2) + EPSILON * np.linalg.norm(v2)
        if change_of_fit > HARMLESS_CHANGE * np.linalg.norm(z):
            # At very high degrees terms are only nearly dependent. Drop them, and keep the fit.
            t = best_t(lam, l1)
            v2, w = np.zeros_like(v2), l1 @ t
        v = np.concatenate([t - dependence @ v2, v2])
        polynomial[pivoted_terms, index] = v / lengths[pivots, None]
        weights[unknowns, index] = w
    return design.complete(weights[design.columns]), design.fit_free_terms(polynomial)


def _least_squares(a: Array, b: Array) -> Array:
    """Accurate even when the rows differ in size by many orders: largest first, with pivoting."""
    from scipy.linalg import qr, solve_triangular

    x = np.zeros((a.shape[1], b.shape[1]))
    if len(x):
        largest_first = np.argsort(-abs(a).max(axis=1))
        q, r, pivots = qr(a[largest_first], mode="economic", pivoting=True)
        x[pivots] = solve_triangular(r, q.T @ b[largest_first])
    return x


SOLVER = Solver("normal", solve, penalties=("ridge",))
