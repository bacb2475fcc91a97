"""Least squares and ridge, solved directly: ½‖Φw + b − y‖² + λ/2·‖w‖²."""

from collections.abc import Sequence

import numpy as np

from regkit.config.trial import Trial
from regkit.linalg.design import WELL_CONDITIONED, Design
from regkit.solvers.base import Solution, Solver
from regkit.support.arrays import EPSILON, Array, or_one

MOST_TERMS_WHEN_WIDE = 2_000  # for the centred basis, which costs terms³ for each λ
EXACT_ZERO = 1e-11
HARMLESS = 1e-6  # a relative change in the fitted values


def solve(design: Design, trials: Sequence[Trial]) -> Solution:
    return ridge_path(design, np.array([trial.lam or 0.0 for trial in trials]))


def ridge_path(design: Design, lams: Array) -> Solution:
    """Every λ from one SVD; those too small to tame raw powers are solved in the centred basis."""
    u, s, vt = design.svd
    gain = s[:, None] / or_one(s[:, None] ** 2 + lams)  # (rank, lams)
    spectral = gain[:, :, None] * (u.T @ design.z)[:, None]  # (rank, lams, targets)
    w = vt.T @ spectral.reshape(len(s), spectral.shape[1] * spectral.shape[2])
    solution = Solution.linear(design, w.reshape(len(w), *spectral.shape[1:]))

    height, width = design.a.shape
    if len(s) and s[0] > WELL_CONDITIONED * s[-1] and width <= max(height, MOST_TERMS_WHEN_WIDE):
        delicate = s[0] > WELL_CONDITIONED * np.sqrt(s[-1] ** 2 + lams)
        if delicate.any():
            weights, polynomial = _in_centred_basis(design, lams[delicate])
            solution.weights[:, delicate], solution.polynomial[:, delicate] = weights, polynomial
    return solution


def _in_centred_basis(design: Design, lams: Array) -> tuple[Array, Array]:
    """Minimise ‖Rv − z‖² + λ‖Lv‖², where w = Lv; at λ = 0, the least ‖Lv‖ among the best fits."""
    from scipy.linalg import qr, solve_triangular

    balanced, sizes = design.balanced
    rank, start = design.rank, design.start
    q, r, pivots = qr(balanced, mode="economic", pivoting=True)
    independent, z = r[:rank, :rank], q[:, :rank].T @ design.z
    to_weights = _to_weights(design)[start:, start:]
    penalty = (to_weights / sizes)[:, pivots]

    # The rows see only seen = v[:rank] + dependence·v[rank:]. The penalty settles the rest.
    dependence = solve_triangular(independent, r[:rank, rank:])
    dependence[abs(dependence) < EXACT_ZERO] = 0
    unseen = penalty[:, rank:] - penalty[:, :rank] @ dependence
    rest_from_seen = _least_squares(unseen, -penalty[:, :rank])
    settled = penalty[:, :rank] + unseen @ rest_from_seen
    drift = r[:, rank:] - r[:, :rank] @ dependence

    def fitted(lam: float, penalty: Array) -> Array:
        if not lam:
            return np.asarray(solve_triangular(independent, z))
        padded = np.concatenate([z, np.zeros((len(penalty), z.shape[1]))])
        return _least_squares(np.concatenate([independent, np.sqrt(lam) * penalty]), padded)

    polynomial = np.zeros((design.count, len(lams), z.shape[1]))
    weights = np.zeros_like(polynomial)
    for i, lam in enumerate(lams):
        seen = fitted(lam, settled)
        rest, weights[start:, i] = rest_from_seen @ seen, settled @ seen
        # At very high degrees terms are only nearly dependent, and the rest would spoil the fit.
        if np.linalg.norm(drift @ rest) + EPSILON * np.linalg.norm(
            rest
        ) > HARMLESS * np.linalg.norm(z):
            seen = fitted(lam, penalty[:, :rank])
            rest, weights[start:, i] = 0 * rest, penalty[:, :rank] @ seen
        v = np.concatenate([seen - dependence @ rest, rest])
        polynomial[start + pivots, i] = v / sizes[pivots, None]
    return design.complete(weights[design.columns]), design.anchored(polynomial)


def _to_weights(design: Design) -> Array:
    """L. A constant term is penalised too, at any strength, which keeps its weight at 0."""
    basis, raw = design.basis, design.raw
    inverse_shift = basis.terms.shift((raw.anchor - basis.anchor) / basis.unit)
    dense = inverse_shift if isinstance(inverse_shift, np.ndarray) else inverse_shift.toarray()
    live = design.gain[design.columns]
    gain = np.where(design.gain == 0, live.min(), design.gain)
    matrix: Array = dense / gain[:, None]
    return matrix


def _least_squares(a: Array, b: Array) -> Array:
    """Accurate even when the rows differ in size by many orders: largest first, with pivoting."""
    from scipy.linalg import qr, solve_triangular

    x = np.zeros((a.shape[1], b.shape[1]))
    if len(x):
        rows = np.argsort(-abs(a).max(axis=1))
        q, r, pivots = qr(a[rows], mode="economic", pivoting=True)
        x[pivots] = solve_triangular(r, q.T @ b[rows])
    return x


SOLVER = Solver("normal", solve, penalties=("ridge",))
