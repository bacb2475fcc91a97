"""A descent over an intercept and a slope, in the units of the printed coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regkit.report.figures import style
from regkit.report.figures.bowl import Bowl
from regkit.report.figures.style import Axes
from regkit.report.figures.view import Row, View
from regkit.support.arrays import Array

LATE = 0.2  # the last share of a walk's updates, by which it is judged to have settled
ROUNDING = 1e-12  # of the loss at w = 0: no smaller excess can be told from 0
CONTOUR = "#9ECAE1"


@dataclass(frozen=True, eq=False)
class Walk:
    trial: int
    bowl: Bowl
    updates: Array
    w: Array  # (2, updates): the intercept and the slope
    is_scaled: bool  # whether descent took its steps in other units
    diverged: bool

    @property
    def excess(self) -> Array:
        """The loss above its least, after each update."""
        return np.asarray(np.maximum(self.bowl(*self.w) - self.bowl.least, ROUNDING * self.bowl.c))

    @property
    def is_late(self) -> Array:
        return np.asarray(self.updates >= (1 - LATE) * self.updates[-1])

    @property
    def late_excess(self) -> float:
        return float(self.excess[self.is_late].mean())

    @property
    def travelled(self) -> Array:
        """The length of the path up to each update, as it looks on the page."""
        steps = np.diff(self.w) / self.bowl.extents[:, None]
        return np.concatenate([[0], np.cumsum(np.hypot(*steps))])

    @property
    def distances(self) -> Array:
        """From the minimum, after each update, as they look on the page."""
        return np.asarray(np.hypot(*((self.w.T - self.bowl.bottom) / self.bowl.extents).T))

    @property
    def detour(self) -> float:
        """The path's length, in multiples of the straight line between its ends."""
        straight = np.hypot(*(self.w[:, -1] - self.w[:, 0]) / self.bowl.extents)
        return float(self.travelled[-1] / straight) if straight else 1.0


def walks_of(view: View) -> list[Walk]:
    paths, walks = view.result.table("trajectory").groupby("trial"), []
    for _, plane in view.exhibit("planes").iterrows():
        trial = int(plane.trial)
        own, is_scaled = paths.get_group(trial), (plane.at_zero, plane.gain) != (0, 1)
        w = _to_coefficients(plane) @ own[["w0", "w1"]].to_numpy().T
        diverged = view.own.status[trial] == "diverged"
        walks.append(Walk(trial, bowl_of(plane), own["update"].to_numpy(), w, is_scaled, diverged))
    return sorted(walks, key=lambda walk: walk.trial)


def bowl_of(plane: Row) -> Bowl:
    """The loss over the coefficients b. With w = Mb, H becomes MᵀHM and g becomes Mᵀg."""
    scaled, m = Bowl.of(plane), np.linalg.inv(_to_coefficients(plane))
    return Bowl(m.T @ scaled.h @ m, m.T @ scaled.g, scaled.c, scaled.tau / abs(plane.gain))


def _to_coefficients(plane: Row) -> Array:
    """w₀ + w₁·(at_zero + gain·x) has the intercept w₀ + at_zero·w₁ and the slope gain·w₁."""
    return np.array([[1, plane.at_zero], [0, plane.gain]])


def units_note(walks: Sequence[Walk]) -> str:
    if any(walk.is_scaled for walk in walks):
        return "axes are in the data's units, though descent steps in scaled weights"
    return ""


def window(bowl: Bowl, paths: Sequence[Array]) -> Array:
    """Limits (2, 2) around the paths and the minimum, at which the contours are not squashed."""
    points = np.column_stack([bowl.bottom, *paths])
    low, high = points.min(axis=1), points.max(axis=1)
    reach = 0.7 * (np.max((high - low) / bowl.extents) or 1) * bowl.extents
    return np.column_stack([(low + high) / 2 - reach, (low + high) / 2 + reach])


def contours(axes: Axes, bowl: Bowl, limits: Array) -> None:
    x, y = np.meshgrid(*(np.linspace(low, high, 120) for low, high in limits))
    z = bowl(x, y)
    levels = bowl.least + (z.max() - bowl.least or 1) * np.geomspace(1e-3, 0.8, 9)
    axes.contour(x, y, z, levels, colors=CONTOUR, linewidths=0.9)
    axes.plot([], [], color=CONTOUR, label="equal loss")
    axes.plot(*bowl.bottom, "+", color=style.CHOSEN, ms=12, mew=1.5, label="minimum", zorder=5)
    axes.set(xlim=limits[0], ylim=limits[1])
    axes.locator_params(nbins=5)


def coefficient_names(view: View) -> tuple[str, str]:
    return "intercept", f"slope on {view.summary.features[0]}"
