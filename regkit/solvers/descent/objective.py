"""The objective as descent sees it, from the factor alone. The intercept is one more weight."""

import numpy as np

from regkit.linalg.design import Design
from regkit.support.arrays import Array, column_norms, or_one

# Progress is relative to the gradient of a fit by the intercept alone. That can be 0, so it has
# floors: shares of the target's spread, and of its size, which sets the rounding errors.
LEAST_SHARE_OF_SPREAD = 1e-2
LEAST_SHARE_OF_SIZE = 1e-8
# A curvature below this share of the greatest is that of dependent terms. Descent ignores it.
FLAT = 1e-12


class Objective:
    """J = ½‖Φw − y‖² + τ‖w‖₁ + γ/2·‖w‖², with the penalties on the `penalised` terms only.

    Weights here are (terms, points, trials, targets); τ and γ are (trials, 1).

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
        self._spreads = or_one(column_norms(self.phi[design.factor_rows]))
        self._spreads[0] = abs(root_n) or 1.0
        gradient = column_norms(self.phi[1:].T @ self.z[1:] / self._spreads[:, None])
        spread, size = column_norms(all_z[1:]), column_norms(all_z)
        floor = np.maximum(LEAST_SHARE_OF_SPREAD * spread, LEAST_SHARE_OF_SIZE * size)
        self._reference = or_one(np.maximum(gradient, floor))  # (targets,)

    def evaluate(self, w: Array, tau: Array, gamma: Array) -> tuple[Array, Array]:
        """J and the relative size of its gradient, each (points, trials)."""
        spreads = _by_term(self._spreads)
        residual = (self.phi @ w.reshape(len(w), -1)).reshape(-1, *w.shape[1:])
        residual -= self.z[:, None, None]
        loss = (np.einsum("ipkt,ipkt->pk", residual, residual) + self._irreducible) / 2
        gradient = (self.phi.T @ residual.reshape(len(residual), -1)).reshape(w.shape)
        gradient -= _by_term(self._means) * gradient[0]  # as if the terms were centred
        if gamma.any() or tau.any():
            penalised = _by_term(self.penalised)
            loss += (penalised * (tau * abs(w) + gamma / 2 * w**2)).sum(axis=(0, 3))
            gradient += penalised * gamma * w
            # The proximal gradient: unlike a subgradient, it is continuous where a weight is 0.
            correlation = spreads**2 * w - gradient
            gradient += np.clip(correlation, -penalised * tau, penalised * tau)
        return loss, self._relative(gradient / spreads)

    def relative_change(self, steps: Array) -> Array:
        """The relative size of these changes in the weights, (points, trials)."""
        standardised = steps * _by_term(self._spreads)
        standardised[0] += self._spreads[0] * np.tensordot(self._means, steps, 1)
        return self._relative(standardised)

    def _relative(self, vectors: Array) -> Array:
        """Their norms over the terms, for the target that is furthest behind."""
        norms = np.sqrt(np.einsum("jpkt,jpkt->pkt", vectors, vectors))
        return np.asarray((norms / self._reference).max(axis=2))


def extreme_curvatures(phi: Array) -> tuple[float, float]:
    """The least nonzero and the greatest eigenvalue of ΦᵀΦ, the Hessian of the squared error."""
    gram = phi @ phi.T if len(phi) < phi.shape[1] else phi.T @ phi
    if not np.isfinite(gram.trace()):
        raise OverflowError("the terms overflow float64; lower degree, or scale them")
    curvatures = np.linalg.eigvalsh(gram)
    return float(curvatures[curvatures >= FLAT * curvatures[-1]][0]), float(curvatures[-1])


def _by_term(values: Array) -> Array:
    return values[:, None, None, None]
