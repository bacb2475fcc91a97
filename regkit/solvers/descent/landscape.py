"""The objective as descent sees it, from the factor alone. The intercept is one more weight."""

import numpy as np

from regkit.linalg.design import Design
from regkit.support.arrays import Array, column_norms, or_one


class Landscape:
    """Weights here are (terms, points, trials, targets); τ and γ are (trials, 1)."""

    def __init__(self, design: Design) -> None:
        self.phi = np.ascontiguousarray(design.scaling.matrix[: design.height, : design.count])
        self.z = np.ascontiguousarray(design.factor.z[: design.height])
        self.unreachable = float(np.sum(design.factor.z[design.height :] ** 2))
        self.penalised = (np.arange(design.count) >= design.start).astype(float)
        self.baseline = float(np.sum(design.factor.z**2) / 2)  # J at w = 0

        # Progress is measured as if the terms were standardised, whatever their scaling is.
        first, root = design.first, self.phi[0, 0]
        self.means = self.phi[0] / root * self.penalised if design.free else 0 * self.penalised
        self.spreads = or_one(column_norms(self.phi[first:]))
        self.spreads[0] = abs(root) or 1.0
        signal = column_norms(self.phi[1:].T @ self.z[1:] / self.spreads[:, None])
        spread, size = column_norms(design.factor.z[1:]), column_norms(design.factor.z)
        self.reference = or_one(np.maximum(signal, np.maximum(1e-2 * spread, 1e-8 * size)))

    def extreme_curvatures(self) -> tuple[float, float]:
        phi = self.phi
        gram = phi @ phi.T if len(phi) < phi.shape[1] else phi.T @ phi
        if not np.isfinite(gram.trace()):
            raise OverflowError("the terms overflow float64; lower degree, or scale them")
        squares = np.linalg.eigvalsh(gram)
        return float(squares[squares >= 1e-12 * squares[-1]][0]), float(squares[-1])

    def survey(self, w: Array, tau: Array, gamma: Array) -> tuple[Array, Array]:
        """J and the relative size of its gradient, each (points, trials)."""
        count = len(w)
        residual = (self.phi @ w.reshape(count, -1)).reshape(-1, *w.shape[1:])
        residual -= self.z[:, None, None]
        loss = (np.einsum("ipkt,ipkt->pk", residual, residual) + self.unreachable) / 2
        gradient = (self.phi.T @ residual.reshape(len(residual), -1)).reshape(w.shape)
        gradient -= self.means[:, None, None, None] * gradient[0]
        if gamma.any() or tau.any():
            reach = self.penalised[:, None, None, None]
            loss += (reach * (tau * abs(w) + gamma / 2 * w**2)).sum(axis=(0, 3))
            gradient += reach * gamma * w
            # The proximal gradient: unlike a subgradient, it is continuous where a weight is 0.
            pull = self.spreads[:, None, None, None] ** 2 * w - gradient
            gradient += np.clip(pull, -reach * tau, reach * tau)
        return loss, self._relative(gradient / self.spreads[:, None, None, None])

    def change(self, steps: Array) -> Array:
        """The relative size of these changes in the weights, (points, trials)."""
        standardised = steps * self.spreads[:, None, None, None]
        standardised[0] += self.spreads[0] * np.tensordot(self.means, steps, 1)
        return self._relative(standardised)

    def _relative(self, vectors: Array) -> Array:
        norms = np.sqrt(np.einsum("jpkt,jpkt->pkt", vectors, vectors))
        return np.asarray((norms / self.reference).max(axis=2))
