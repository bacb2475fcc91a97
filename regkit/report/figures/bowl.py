"""A quadratic loss over two weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from regkit.report.figures.view import Row
from regkit.support.arrays import Array, or_one


@dataclass(frozen=True, eq=False)
class Bowl:
    """½wᵀHw − gᵀw + c + τ|w₁|"""

    h: Array
    g: Array
    c: float
    tau: float

    @classmethod
    def of(cls, row: Row) -> "Bowl":
        h = np.array([[row.h00, row.h01], [row.h01, row.h11 + row.get("gamma", 0.0)]])
        return cls(h, np.array([row.g0, row.g1]), row.c, row.get("tau", 0.0))

    def __call__(self, x: Any, y: Any) -> Any:
        curved = self.h[0, 0] * x**2 + 2 * self.h[0, 1] * x * y + self.h[1, 1] * y**2
        return curved / 2 - self.g[0] * x - self.g[1] * y + self.c + self.tau * abs(y)

    @property
    def bottom(self) -> Array:
        sides = [self._inverse @ (self.g - [0, s * self.tau]) for s in (1, -1)]
        kink = np.array([self.g[0] / (self.h[0, 0] or 1), 0])
        return np.asarray(min([*sides, kink], key=lambda w: self(*w)))

    @property
    def least(self) -> float:
        return float(self(*self.bottom))

    def gradient(self, w: Array) -> Array:
        """Of the smooth part: Hw − g."""
        return np.asarray(self.h @ w - self.g)

    @property
    def extents(self) -> Array:
        """How far the contour at ½ above the least reaches along each axis: √diag(H⁻¹)."""
        return or_one(np.sqrt(np.diag(self._inverse)))

    def rings(self, height: float) -> Array:
        """x and y, each (rings, angles), of contours from the bottom up to `height` above it."""
        variances, axes = np.linalg.eigh(self._inverse)
        angles, radii = np.linspace(0, 2 * np.pi, 49), np.linspace(0, np.sqrt(2 * height), 11)
        ring = axes * np.sqrt(variances.clip(0)) @ [np.cos(angles), np.sin(angles)]
        return np.asarray(self.bottom[:, None, None] + radii[:, None] * ring[:, None])

    @property
    def _inverse(self) -> Array:
        # Balanced first, or pinv would take a weight in far smaller units for a flat direction.
        units = or_one(np.sqrt(np.diag(self.h)))
        balance = np.outer(units, units)
        return np.asarray(np.linalg.pinv(self.h / balance) / balance)
