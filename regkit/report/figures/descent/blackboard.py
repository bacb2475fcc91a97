"""The lecture's drawings, on the data's own loss: plain steps down the squared error, from 0."""

from collections.abc import Sequence
from math import ceil, log

import numpy as np

from regkit import textbook
from regkit.errors import counted
from regkit.report.figures import style
from regkit.report.figures.bowl import Bowl
from regkit.report.figures.descent import walks
from regkit.report.figures.style import Axes, Plot
from regkit.report.figures.view import Row, View
from regkit.report.figures.words import clauses
from regkit.solvers.descent.objective import FLAT
from regkit.support.arrays import Array, or_one
from regkit.support.numbers import readable

PARABOLA_STEPS = 4
# Rate × curvature is the share of the way to the minimum that one step covers. Past 2 it diverges.
SMALL_GOOD_AND_LARGE = 0.1, 0.6, 2.3
FURTHEST = 6  # times the first distance from the minimum: a diverging path leaves the plot here
VALLEY_STEPS = 20
VALLEY_GOAL = 0.01  # of the first distance from the minimum
ORDER_STEPS = 6
ORDER_RATE = 0.6  # stable for any two columns of mean square 1, whose curvature is at most 2


def parabola(view: View) -> Plot:
    row = view.exhibit("parabola").iloc[0]
    anchor = view.trials.loc[row.trial]
    every = view.around(anchor, "lr").lr.astype(float).unique()
    gain = row.curvature * row.step_per_rate
    rates = _three_rates(every, gain)
    limit = 2 / (row.greatest_curvature * row.step_per_rate)
    figure, grid = style.panels(
        len(rates),
        _progress(rates, gain) if row.best else "The loss in one weight",
        view.summary.label,
        view.label(anchor.trial, "lr"),
        f"{len(rates)} of {len(every)} rates" if len(rates) < len(every) else "",
        "plain steps from 0 on the squared error, other weights held at their best",
        f"if all move, descent diverges above α={readable(limit)}",
    )
    scaled = "" if anchor.scaling == "none" else "scaled "
    for axes, rate in zip(grid, rates, strict=True):
        _draw_parabola(axes, row, rate)
        axes.set_title(f"α={readable(rate)}")
        name = "intercept" if row.term == "intercept" else f"weight of {scaled}{row.term}"
        style.labelled(axes, name, "loss per row")
    style.legend(figure, grid[0], columns=3)
    return figure


def _three_rates(rates: Array, gain: float) -> list[float]:
    """All of them, or those nearest a small, a good and a too large one."""
    if len(rates) <= len(SMALL_GOOD_AND_LARGE):
        return sorted(rates)
    left, chosen = rates.tolist(), []
    for share in reversed(SMALL_GOOD_AND_LARGE):
        alike = [rate for rate in left if (rate * gain > 2) == (share > 2)] or left
        chosen.append(alike[int(np.argmin(abs(np.log(np.array(alike) * gain / share))))])
        left.remove(chosen[-1])
    return sorted(chosen)


def _progress(rates: Sequence[float], gain: float) -> str:
    """Each step multiplies the distance from the minimum by |1 − rate × curvature|."""
    parts = []
    for rate, left in zip(rates, abs(1 - np.array(rates) * gain) ** PARABOLA_STEPS, strict=True):
        if np.isclose(rate * gain, 2, rtol=1e-9):
            outcome = "gets no nearer"
        elif left < 1:
            outcome = f"covers {readable(100 * (1 - left), 2)}% of the way"
        else:
            outcome = f"ends {readable(left)} times as far off"
        parts.append(f"α={readable(rate)} {outcome}")
    return f"In {PARABOLA_STEPS} steps on one weight, {clauses(*parts)}"


def _draw_parabola(axes: Axes, row: Row, rate: float) -> None:
    def loss(w: Array) -> Array:
        return np.asarray(row.least + row.curvature / 2 * (w - row.best) ** 2)

    path = [np.zeros(1)]
    for _ in range(PARABOLA_STEPS):
        slope = row.curvature * (path[-1] - row.best)
        path.append(textbook.update(path[-1], slope, rate * row.step_per_rate))
    w, distance = np.concatenate(path), abs(row.best) or 1.0
    reach = 1.25 * np.clip(np.nanmax(abs(w - row.best)), distance, FURTHEST * distance)
    grid = row.best + np.linspace(-reach, reach, 200)
    axes.plot(grid, loss(grid), color=style.TRAIN, label="training loss")
    near = np.array([-0.35, 0.35]) * reach
    tangent = loss(w[0]) - row.curvature * row.best * near
    axes.plot(near, tangent, "--", color=style.INK, lw=1.3, label="tangent at the start")
    axes.plot(w, loss(w), "o-", color=style.SERIES[6], ms=6, lw=1.2, label="steps")
    axes.plot(0, loss(w[0]), "s", color=style.INK, ms=7, label="start")
    axes.plot(row.best, row.least, "+", color=style.CHOSEN, ms=12, mew=1.5, label="minimum")
    top = float(loss(grid[0]))
    axes.set(xlim=grid[[0, -1]], ylim=(row.least - 0.08 * (top - row.least), top))


def update_order(view: View) -> Plot:
    plane = view.exhibit("planes").iloc[0].copy()
    plane[["tau", "gamma"]] = 0.0
    bowl = walks.bowl_of(plane)
    # As if x had a mean square of 1. Centring it too would part the weights, and hide the lesson.
    rates = ORDER_RATE / or_one(np.diag(bowl.h))
    together, in_turn = [np.zeros(2)], [np.zeros(2)]
    for _ in range(ORDER_STEPS):
        together.append(together[-1] - rates * bowl.gradient(together[-1]))
        for only in np.eye(2):  # the slope's derivative is taken at the new intercept
            in_turn.append(in_turn[-1] - only * rates * bowl.gradient(in_turn[-1]))
    right, other = readable(together[1][1]), readable(in_turn[2][1])
    finding = (
        f"The first step sets the slope to {right}, but to {other} if the intercept goes first"
    )
    if right == other:
        finding = f"The first step sets the slope to {right} in either order"
    figure, grid = style.panels(
        2,
        finding,
        view.summary.label,
        f"{ORDER_STEPS} steps down the squared error at α={ORDER_RATE}, with"
        f" {view.summary.features[0]} scaled but not centred; axes are in the data's units",
        height=3.6,
    )
    paths = np.transpose(together), np.transpose(in_turn)
    titles = "simultaneous: gradient descent", "one weight at a time"
    limits = walks.window(bowl, paths)
    for axes, path, title, every in zip(grid, paths, titles, (1, 2), strict=True):
        walks.contours(axes, bowl, limits)
        axes.plot(*path, "o-", color=style.SERIES[6], markevery=every, label="steps")
        axes.plot(0, 0, "s", color=style.INK, label="start")
        axes.set_title(title)
        style.labelled(axes, *walks.coefficient_names(view))
    style.legend(figure, grid[0])
    return figure


def valley(view: View) -> Plot:
    bowls = [Bowl.of(row) for _, row in view.exhibit("valley").iterrows()]
    rates, (raw, scaled) = zip(*map(best_fixed_rate, bowls), strict=True)
    finding = (
        f"Descent needs {counted(raw, 'step')} in the data's units, and {scaled:,} when scaled"
    )
    if raw == scaled:
        finding = f"Descent needs {counted(raw, 'step')}, scaled or not"
    features = view.summary.features
    figure, grid = style.panels(
        2,
        finding,
        view.summary.label,
        f"steps to cover {1 - VALLEY_GOAL:.0%} of the way, each at its best fixed rate",
        "centred features, so no intercept" if len(features) == 2 else "unscaled is uncentred too",
        f"the first {VALLEY_STEPS} are drawn" if max(raw, scaled) > VALLEY_STEPS else "",
        height=3.2,
    )
    for axes, bowl, rate, steps, kind in zip(
        grid, bowls, rates, (raw, scaled), ("", "scaled "), strict=True
    ):
        path = [np.zeros(2)]
        for _ in range(min(steps, VALLEY_STEPS)):
            path.append(textbook.update(path[-1], bowl.gradient(path[-1]), rate))
        # One unit is as long on both axes, so that a narrow valley looks narrow.
        points = np.array([*path, bowl.bottom])
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        reach = 0.7 * np.ptp(points, axis=0).max() or 1.0
        walks.contours(axes, bowl, np.column_stack([centre - reach, centre + reach]))
        axes.set_aspect("equal")
        axes.plot(*np.transpose(path), "o-", color=style.SERIES[6], lw=0.9, ms=3.5, label="steps")
        axes.plot(0, 0, "s", color=style.INK, label="start")
        axes.set_title(f"{'standardised' if kind else 'unscaled'}, α={readable(rate, 2)}")
        names = ["intercept", *(f"weight of {kind}{name}" for name in features)]
        style.labelled(axes, *names[-2:])
    style.legend(figure, grid[0])
    return figure


def best_fixed_rate(bowl: Bowl) -> tuple[float, int]:
    """The rate 2/(L + μ), for the greatest and least curvatures, and the steps that it needs.

    Each step then multiplies the distance from the minimum by exactly (L − μ)/(L + μ).
    """
    greatest = float(np.linalg.eigvalsh(bowl.h)[-1])
    (h00, h01), (_, h11) = bowl.h
    determinant = h00 * h11 - h01**2
    # Two features that are copies leave a flat direction, along which descent never moves.
    least = determinant / greatest if determinant > FLAT * h00 * h11 else greatest
    covered = 2 * least / (greatest + least)
    steps = ceil(log(VALLEY_GOAL) / np.log1p(-covered)) if covered < 1 - VALLEY_GOAL else 1
    return 2 / (greatest + least), steps
