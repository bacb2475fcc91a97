"""Descent on the loss surface of an intercept and a slope."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from regkit.errors import counted
from regkit.report.figures import style
from regkit.report.figures.descent import races
from regkit.report.figures.descent.walks import (
    CONTOUR,
    LATE,
    Walk,
    coefficient_names,
    contours,
    units_note,
    walks_of,
    window,
)
from regkit.report.figures.style import Axes, Plot
from regkit.report.figures.view import View
from regkit.report.figures.words import clauses, left_out
from regkit.support.arrays import Array, evenly_spread
from regkit.support.numbers import readable

MOST_PANELS = 6
FRAMES = 16
ARRIVED = 0.01  # of the first distance from the minimum
EQUALLY_NEAR = 3.0  # a ratio of excess losses that another shuffle of the rows could undo
EQUALLY_STRAIGHT = 1.05


def trajectories(view: View) -> Plot:
    every = walks_of(view)
    walks = [every[i] for i in evenly_spread(len(every), MOST_PANELS)]
    is_thinned = any(walk.updates[-1] >= len(walk.updates) for walk in walks)
    figure, grid = style.panels(
        len(walks),
        _path_finding(view, every),
        view.summary.label,
        left_out(len(walks), len(every)),
        units_note(walks),
        "long paths are thinned" if is_thinned else "",
        columns=2 if len(walks) == 4 else 3,
    )
    limits = window(walks[0].bowl, [_in_sight(walk) for walk in walks])
    titles = style.shorten_all([view.label(walk.trial) for walk in walks], 30)
    for axes, walk, title in zip(grid, walks, titles, strict=True):
        contours(axes, walk.bowl, limits)
        axes.plot(*walk.w, ".-", color=style.SERIES[0], lw=0.8, ms=3, alpha=0.75, label="path")
        if _is_noisy(view, walks):
            late = f"last {LATE:.0%} of the updates"
            axes.plot(*walk.w[:, walk.is_late], ".", color=style.SERIES[6], ms=6, label=late)
        axes.plot(*walk.w[:, 0], "s", color=style.INK, label="start")
        axes.set_title(title + ": diverged" * walk.diverged)
        style.labelled(axes, *coefficient_names(view))
    style.legend(figure, grid[0], columns=3)
    return figure


def excess_loss(view: View) -> Plot:
    every = walks_of(view)
    walks = [every[i] for i in evenly_spread(len(every), len(style.SERIES))]
    late = pd.Series({walk.trial: walk.late_excess for walk in every if not walk.diverged})
    finding = "The loss above its least"
    if len(late) and late.max() > EQUALLY_NEAR * late.min():
        finding = (
            f"{view.label(late.idxmax())} ends {readable(late.max(), 2)} above the least loss;"
            f" {view.label(late.idxmin())} ends {readable(late.min(), 2)} above"
        )
    figure, axes = style.single(
        clauses(finding, races.diverged(view, view.own.loc[[w.trial for w in every]])),
        view.summary.label,
        f"the end is the mean over the last {LATE:.0%} of the updates",
        left_out(len(walks), len(every)),
    )
    for walk, colour in zip(walks, style.SERIES, strict=False):
        axes.plot(walk.updates + 1, walk.excess, color=colour, lw=1.3, label=view.label(walk.trial))
    style.error_axis(axes, np.hstack([w.excess.clip(max=10 * w.excess[0]) for w in walks]))
    style.logarithmic(axes, "x", 1, max(walk.updates[-1] for walk in walks) + 2)
    style.labelled(axes, "update + 1", "loss per row, minus the least")
    style.legend(figure, axes, columns=3)
    return figure


def loss_surface(view: View) -> Plot:
    walk = _best_walk(view)
    details = view.summary.label, view.label(walk.trial), units_note([walk])
    figure, (left, middle, right) = style.panels(3, _ending(walk), *details, height=3.8)
    seen, names = _in_sight(walk), coefficient_names(view)
    mirrored = 2 * walk.bowl.bottom[:, None] - seen  # so that the bowl has both its sides
    limits = window(walk.bowl, [seen, mirrored])
    place = middle.get_subplotspec()
    middle.remove()
    solid: Axes = figure.add_subplot(place, projection="3d", computed_zorder=False)
    rings = walk.bowl.rings(walk.excess[: seen.shape[1]].max())
    solid.plot_wireframe(*rings, walk.bowl(*rings), color=CONTOUR, lw=0.6, rstride=1, cstride=3)
    solid.plot(*seen, walk.bowl(*seen), color=style.INK, lw=1)
    solid.set(xlabel="intercept", ylabel="slope", title="loss per row")
    solid.view_init(elev=22, azim=-25)
    solid.set_box_aspect(None, zoom=0.85)
    solid.locator_params(nbins=3)
    solid.xaxis.labelpad = 10
    solid.zaxis.set_major_formatter(style.number)
    solid.tick_params(axis="z", pad=1.5 * len(readable(solid.get_zlim()[1], 1)))
    ends = _data(left, view)
    contours(right, walk.bowl, limits)
    right.plot(*seen, color=style.INK, lw=1, label="path")
    style.labelled(right, *names)
    for step, colour in zip(_milestones(walk, 5), style.SERIES, strict=False):
        intercept, slope = point = walk.w[:, step]
        left.plot(ends, intercept + slope * ends, color=colour)
        solid.plot(*point, walk.bowl(*point), "o", color=colour, ms=7)
        right.plot(*point, "o", color=colour, ms=8, label=f"update {walk.updates[step]:,}")
    style.legend(figure, right, left, columns=5)
    return figure


def descent(view: View) -> Plot:
    walk = _best_walk(view)
    figure, (left, right) = style.panels(2, _ending(walk), view.summary.label, height=3.3)
    ends = _data(left, view)
    contours(right, walk.bowl, window(walk.bowl, [_in_sight(walk)]))
    style.labelled(right, *coefficient_names(view))
    (line,) = left.plot(ends, walk.w[0, 0] + walk.w[1, 0] * ends, color=style.SERIES[0], lw=2)
    (path,) = right.plot(*walk.w, "o-", color=style.SERIES[0], markevery=[-1], ms=7, label="path")
    style.legend(figure, right)

    def show(step: int) -> None:
        line.set_ydata(walk.w[0, step] + walk.w[1, step] * ends)
        path.set_data(*walk.w[:, : step + 1])
        left.set_title(f"update {walk.updates[step]:,}")
        right.set_title(f"loss {readable(walk.bowl(*walk.w[:, step]), 4)}")

    steps = _milestones(walk, FRAMES)
    show(steps[-1])
    figure.frames = [partial(show, step) for step in steps]
    return figure


def _path_finding(view: View, every: Sequence[Walk]) -> str:
    """What the swept settings are about: where noise settles, who arrives, or who goes straight."""
    trials = view.own.loc[[walk.trial for walk in every]]
    lost, walks = races.diverged(view, trials), [walk for walk in every if not walk.diverged]
    if not walks:
        return lost
    if len(every) == 1:
        return _ending(every[0])
    varied = set(view.summary.varied)
    if not races.share_a_loss(view):
        finding = "The path of each descent"
    elif {"solver", "batch_size"} & varied:
        first = races.leaders(pd.Series({w.trial: w.detour for w in walks}), EQUALLY_STRAIGHT)
        words = "takes the straightest path", "tie for the straightest path"
        finding = races.subject(view, first, len(every), *words)
    elif _is_noisy(view, walks):
        first = races.leaders(pd.Series({w.trial: w.late_excess for w in walks}), EQUALLY_NEAR)
        words = "ends nearest the minimum", "tie in ending nearest the minimum"
        finding = races.subject(view, first, len(every), *words)
    else:
        finding = _first_to_arrive(view, walks, len(every))
    return clauses(finding, lost)


def _is_noisy(view: View, walks: Sequence[Walk]) -> bool:
    return any(view.own.solver[walk.trial] != "gd" for walk in walks)


def _first_to_arrive(view: View, walks: Sequence[Walk], total: int) -> str:
    arrivals = pd.Series({walk.trial: _arrival(walk) for walk in walks})
    if np.isinf(arrivals.min()):
        return "No trial reaches the minimum"
    finding = races.subject(view, races.leaders(arrivals), total, "is", "are")
    finding += f" {1 - ARRIVED:.0%} of the way after {counted(int(arrivals.min()), 'update')}"
    later = arrivals[arrivals > arrivals.min()].sort_values(kind="stable")
    for trial, n in later.tail(1 if len(later) > 2 else 2).items():
        finding += f"; {view.label(trial)} " + (f"needs {n:,.0f}" if n < np.inf else "falls short")
    return finding


def _arrival(walk: Walk) -> float:
    """The update from which it stays at the minimum, as far as the eye can tell; ∞ if none."""
    away = np.flatnonzero(walk.distances > ARRIVED * walk.distances[0])
    step = away[-1] + 1 if len(away) else 0
    return float(walk.updates[step]) if step < len(walk.updates) else np.inf


def _ending(walk: Walk) -> str:
    if walk.diverged:
        return "Descent diverges: the rate is too large"
    end, best = (
        f"intercept {readable(w[0])} and slope {readable(w[1])}"
        for w in (walk.w[:, -1], walk.bowl.bottom)
    )
    if end == best:
        return f"Descent walks to the line of least loss, with {end}"
    return f"Descent ends at {end}; the least loss is at {best}"


def _best_walk(view: View) -> Walk:
    """The selected trial's, whose coefficients are the ones printed; or else the lowest."""
    return min(walks_of(view), key=lambda w: (w.trial != view.summary.selected, w.excess[-1]))


def _in_sight(walk: Walk) -> Array:
    """A diverging path is followed for its first three steps."""
    return walk.w[:, :4] if walk.diverged else walk.w


def _milestones(walk: Walk, count: int) -> list[int]:
    """Steps that are evenly spread along the path."""
    travelled = walk.travelled[: _in_sight(walk).shape[1]]
    steps = np.searchsorted(travelled, np.linspace(0, travelled[-1], count)[:-1])
    return sorted({*steps.tolist(), len(travelled) - 1})


def _data(axes: Axes, view: View) -> Array:
    points = view.exhibit("points")
    style.scatter(axes, points, points.x, points.actual)
    style.labelled(axes, view.summary.features[0], view.target)
    return np.array([points.x.min(), points.x.max()])
