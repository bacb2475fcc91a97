"""Descent on the loss surface of an intercept and a slope."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from regkit.report.figures import style
from regkit.report.figures.bowl import Bowl
from regkit.report.figures.style import Axes, Plot
from regkit.report.figures.view import Row, View
from regkit.support.arrays import Array

MOST_PANELS = 6
FRAMES = 16


@dataclass(frozen=True, eq=False)
class Walk:
    trial: int
    plane: Row
    bowl: Bowl
    updates: Array
    w: Array  # (2, updates)

    def mesh(self, points: int = 80) -> tuple[Array, Array, Array]:
        start, bottom = self.w[:, 0], self.bowl.bottom
        reach = 0.85 * abs(bottom - start).max() or 1.0
        x, y = np.meshgrid(
            *(np.linspace(c - reach, c + reach, points) for c in (start + bottom) / 2)
        )
        return x, y, self.bowl(x, y)

    def line(self, step: int, x: Array) -> Array:
        return np.asarray(
            self.w[0, step] + self.w[1, step] * (self.plane.at_zero + self.plane.gain * x)
        )


def trajectories(view: View) -> Plot:
    walks = _walks(view)[:MOST_PANELS]
    gaps = [np.mean(w.bowl(*w.w[:, -max(len(w.updates) // 10, 1) :]) - w.bowl.least) for w in walks]
    lengths = [
        np.hypot(*np.diff(w.w)).sum() / (np.hypot(*(w.bowl.bottom - w.w[:, 0])) or 1) for w in walks
    ]
    if {"schedule", "decay", "lr"} & set(view.summary.varied):
        finding = f"{view.label(walks[int(np.argmin(gaps))].trial)} settles nearest the minimum"
    else:
        finding = f"{view.label(walks[int(np.argmin(lengths))].trial)} takes the straightest path"
    columns = 2 if len(walks) == 4 else 3
    figure, grid = style.panels(
        len(walks), finding, view.summary.label, columns=columns, height=3.6
    )
    for axes, walk, colour in zip(grid, walks, style.SERIES, strict=False):
        _contours(axes, view, walk)
        axes.plot(*walk.w, ".-", color=colour, lw=0.8, ms=2.5, alpha=0.7)
        late = walk.w[:, walk.updates > walk.updates[-1] / 2]
        axes.plot(*late, ".", color=style.INK, ms=3, label="second half")
        axes.plot(*walk.w[:, 0], "s", color=style.INK, label="start")
        axes.plot(*walk.w[:, -1], "o", color=style.INK, mfc="white", label="end")
        axes.set_title(style.short(view.label(walk.trial)))
    style.legend(figure, grid[0])
    return figure


def loss_surface(view: View) -> Plot:
    walk = _best_walk(view)
    steps = _milestones(walk, 5)
    finding = "Each line is one point of the loss surface, and descent walks to the lowest"
    figure, (left, middle, right) = style.panels(3, finding, view.label(walk.trial), height=3.8)
    place = middle.get_subplotspec()
    middle.remove()
    solid: Axes = figure.add_subplot(place, projection="3d", computed_zorder=False)
    solid.plot_surface(*walk.mesh(30), cmap="Blues", alpha=0.7, lw=0)
    solid.plot(*walk.w, walk.bowl(*walk.w), color=style.INK, lw=1)
    solid.set(xlabel="intercept", ylabel="slope", title="loss")
    solid.set_box_aspect(None, zoom=0.85)
    solid.locator_params(nbins=4)
    ends = _data(left, view)
    _contours(right, view, walk)
    right.plot(*walk.w, color=style.INK, lw=1)
    for step, colour in zip(steps, style.SERIES, strict=False):
        left.plot(ends, walk.line(step, ends), color=colour, label=f"update {walk.updates[step]:,}")
        solid.plot(*walk.w[:, step], walk.bowl(*walk.w[:, step]), "o", color=colour, ms=7)
        right.plot(*walk.w[:, step], "o", color=colour, ms=8)
    style.legend(figure, left, columns=7)
    return figure


def descent(view: View) -> Plot:
    walk = _best_walk(view)
    figure, (left, right) = style.panels(2, "The line improves as its point descends", height=3.3)
    ends = _data(left, view)
    _contours(right, view, walk)
    (line,) = left.plot(ends, walk.line(0, ends), color=style.SERIES[0], lw=2)
    (path,) = right.plot(*walk.w, "o-", color=style.SERIES[0], markevery=[-1], ms=7)

    def show(step: int) -> None:
        line.set_ydata(walk.line(step, ends))
        path.set_data(*walk.w[:, : step + 1])
        left.set_title(f"update {walk.updates[step]:,}")
        right.set_title(f"loss {walk.bowl(*walk.w[:, step]):.4g}")

    show(len(walk.updates) - 1)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # or the axes would shift from frame to frame
    figure.frames = [partial(show, step) for step in _milestones(walk, FRAMES)]
    return figure


def _walks(view: View) -> list[Walk]:
    table, walks = view.result.table("trajectory"), []
    for _, plane in view.exhibit("planes").iterrows():
        own = table[table.trial == plane.trial]
        w = own[["w0", "w1"]].to_numpy().T
        walks.append(Walk(int(plane.trial), plane, Bowl.of(plane), own["update"].to_numpy(), w))
    return walks


def _best_walk(view: View) -> Walk:
    return min(_walks(view), key=lambda walk: walk.bowl(*walk.w[:, -1]) - walk.bowl.least)


def _milestones(walk: Walk, count: int) -> list[int]:
    """Steps that are evenly spread along the path."""
    travelled = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(walk.w)))])
    steps = np.searchsorted(travelled, np.linspace(0, travelled[-1], count)[:-1])
    return sorted({*steps.tolist(), len(travelled) - 1})


def _data(axes: Axes, view: View) -> Array:
    points = view.exhibit("points")
    style.scatter(axes, points, points.x, points.actual)
    style.labelled(axes, view.summary.features[0], view.target)
    return np.array([points.x.min(), points.x.max()])


def _contours(axes: Axes, view: View, walk: Walk) -> None:
    x, y, z = walk.mesh()
    levels = walk.bowl.least + (z.max() - walk.bowl.least or 1) * np.geomspace(2e-3, 0.8, 9)
    axes.contour(x, y, z, levels, colors="#9ECAE1", linewidths=0.8)
    axes.plot(*walk.bowl.bottom, "+", color=style.CHOSEN, ms=11, label="minimum", zorder=5)
    axes.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()))
    style.labelled(axes, "intercept", f"weight of {view.summary.features[0]}")
