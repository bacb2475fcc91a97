"""The objective as descent sees it, from the factor alone. The intercept is one more weight."""

from math import ceil

import numpy as np

from regkit.linalg.design import Design
from regkit.support.arrays import Array, column_norms, or_one
from regkit.support.compiled import REORDER, Kernel

# Progress is relative to the gradient of a fit by the intercept alone. That can be 0, so it has
# floors: shares of the target's spread, and of its size, which sets the rounding errors.
LEAST_SHARE_OF_SPREAD = 1e-2
LEAST_SHARE_OF_SIZE = 1e-8
# A curvature below this share of the greatest is that of dependent terms. Descent ignores it.
FLAT = 1e-12
EVALUATED_AT_ONCE = 2**14  # weights, so that they stay in the cache...
BLAS_COLUMNS = 256  # ...but no fewer columns than BLAS needs to reach its speed


class Objective:
    """J = ½‖Φw − y‖² + τ‖w‖₁ + γ/2·‖w‖², with the penalties on the `penalised` terms only.

    Weights here are (terms, points, trials, targets); τ and γ are (trials,).

    Attributes
    ----------
    phi, z
        The factor of Φ and y, with the intercept's row and column.
    penalised
        (terms,): 1 where the penalty reaches, and else 0.
    at_zero
        J at w = 0.
    """

    def __init__(self, design: Design) -> None:
        n_rows, all_z = design.n_factor_rows, design.factor.z
        self.phi = np.ascontiguousarray(design.scaling.matrix[:n_rows, : design.n_terms])
        self.z = np.ascontiguousarray(all_z[:n_rows])
        self.penalised = design.penalised.astype(float)
        self.at_zero = float(np.sum(all_z**2) / 2)
        self._irreducible = float(np.sum(all_z[n_rows:] ** 2))  # no weights can fit this

        # Progress is measured as if the terms were standardised, whatever their scaling is.
        root_n = self.phi[0, 0]
        self._means = np.zeros(design.n_terms)
        if design.has_free_intercept:
            self._means[1:] = self.phi[0, 1:] / root_n
        self._centred_phi = self.phi - self.phi[:, :1] * self._means
        self._spreads = or_one(column_norms(self.phi[design.factor_rows]))
        self._spreads[0] = abs(root_n) or 1.0
        gradient = column_norms(self.phi[1:].T @ self.z[1:] / self._spreads[:, None])
        spread, size = column_norms(all_z[1:]), column_norms(all_z)
        floor = np.maximum(LEAST_SHARE_OF_SPREAD * spread, LEAST_SHARE_OF_SIZE * size)
        self._reference = or_one(np.maximum(gradient, floor))  # (targets,)

    def evaluate(self, w: Array, tau: Array, gamma: Array) -> tuple[Array, Array]:
        """J and the relative size of its gradient, each (points, trials)."""
        n_terms, n_points, n_trials, n_targets = w.shape
        per_point = n_trials * n_targets
        at_once = min(ceil(max(EVALUATED_AT_ONCE / n_terms, BLAS_COLUMNS) / per_point), n_points)
        # Each column is one target of one trial at one point.
        columns, size = w.reshape(n_terms, -1), at_once * per_point
        tau, gamma = (np.tile(own.repeat(n_targets), at_once) for own in (tau, gamma))
        z = np.tile(self.z, at_once * n_trials)
        loss, squares = np.zeros((2, columns.shape[1]))
        for start in range(0, len(loss), size):
            part = slice(start, start + size)
            residual = self.phi @ columns[:, part]
            residual -= z[:, : residual.shape[1]]
            gradient = self._centred_phi.T @ residual
            fixed = self.penalised, self._spreads, tau, gamma
            _ADD_UP(columns, start, residual, gradient, *fixed, loss[part], squares[part])
        loss, squares = loss.reshape(w.shape[1:]), squares.reshape(w.shape[1:])
        total = loss[..., 0] if n_targets == 1 else loss.sum(axis=2)
        total += self._irreducible / 2
        return total, self._relative(squares)

    def relative_change(self, steps: Array) -> Array:
        """The relative size of these changes in the weights, (points, trials)."""
        standardised = steps * self._spreads[:, None, None, None]
        standardised[0] += self._spreads[0] * np.tensordot(self._means, steps, 1)
        return self._relative(np.einsum("jpkt,jpkt->pkt", standardised, standardised))

    def _relative(self, squares: Array) -> Array:
        """From squared norms (points, trials, targets), for the target that is furthest behind."""
        norms = np.sqrt(squares, out=squares)
        norms /= self._reference
        return np.asarray(norms[..., 0] if norms.shape[2] == 1 else norms.max(axis=2))


def _add_up(
    w: Array,  # (terms, all the columns)
    start: int,  # the first of them that the other arrays are for
    residual: Array,  # (factor rows, columns)
    gradient: Array,  # (terms, columns), of the squared error
    penalised: Array,  # (terms)
    spreads: Array,
    tau: Array,  # (columns)
    gamma: Array,
    loss: Array,  # (columns): gets J, but for its irreducible part
    squares: Array,  # and the squared norm of J's gradient in standardised terms
) -> None:
    for i in range(len(residual)):
        for k in range(len(loss)):
            loss[k] += residual[i, k] ** 2 / 2
    for j in range(len(w)):
        weights, spread, reaches = w[j, start:], spreads[j], penalised[j]
        for k in range(len(loss)):
            weight, l1, l2 = weights[k], reaches * tau[k], reaches * gamma[k]
            loss[k] += l1 * abs(weight) + l2 / 2 * weight * weight
            slope = gradient[j, k] + l2 * weight
            # The proximal gradient: unlike a subgradient, it is continuous where a weight is 0.
            slope += min(max(spread**2 * weight - slope, -l1), l1)
            squares[k] += (slope / spread) ** 2


_ADD_UP = Kernel(_add_up, REORDER)


def extreme_curvatures(phi: Array) -> tuple[float, float]:
    """The least nonzero and the greatest eigenvalue of ΦᵀΦ, the Hessian of the squared error."""
    gram = phi @ phi.T if len(phi) < phi.shape[1] else phi.T @ phi
    if not np.isfinite(gram.trace()):
        raise OverflowError("the terms overflow float64; lower degree, or scale them")
    curvatures = np.linalg.eigvalsh(gram)
    return float(curvatures[curvatures >= FLAT * curvatures[-1]][0]), float(curvatures[-1])
