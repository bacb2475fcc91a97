"""A chart as plain data, so that one description serves the image and the report's explorer.

`draw` gives it to matplotlib, and report/web/chart.js to a browser. Neither decides anything.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap, Normalize

from regkit.report.figures import style
from regkit.report.figures.scales import Axis
from regkit.report.figures.style import Axes
from regkit.support.arrays import Array


@dataclass(frozen=True, eq=False)
class Mark:
    """One series.

    Attributes
    ----------
    shape
        A `band` runs from `y` to `value`. `cells` are unit squares, and `value` is their share of
        the chart's colour scale.
    marker
        matplotlib's `o`, `s`, `^`, `v` or `x`.
    scope
        `fixed` is the same for every trial. With `slice` and `rest` there is a point for each of
        the chart's trials, and those inside or outside the current one's slice are shown. With
        `trial`, `y` is the current trial's prediction.
    """

    shape: Literal["line", "dashed", "dots", "band", "cells"]
    label: str
    colour: str
    x: Array
    y: Array
    marker: str = ""
    scope: Literal["fixed", "slice", "rest", "trial"] = "fixed"
    value: Array | None = None


@dataclass(frozen=True, eq=False)
class Spots:
    """Where each trial is. Trials of one slice differ only in the settings on the axes."""

    trials: Array
    slices: Array
    x: Array
    y: Array


@dataclass(frozen=True, eq=False)
class Chart:
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    spots: Spots | None = None
    scale: Axis | None = None  # of the cells
    colours: Sequence[str] = field(default_factory=list)  # from the scale's low end to its high


def draw(chart: Chart, axes: Axes, trial: int = -1, role: str = "") -> None:
    """As it looks for one trial, which gets a ring if it has a `role`, such as `selected`."""
    style.show_axis(axes, "x", chart.x)
    style.show_axis(axes, "y", chart.y)
    in_slice = np.zeros(0, bool)
    if spots := chart.spots:
        index = int(np.argmax(spots.trials == trial))
        in_slice = spots.slices == spots.slices[index]
    for mark in chart.marks:
        rows = {"slice": in_slice, "rest": ~in_slice}.get(mark.scope, np.ones(len(mark.x), bool))
        if np.isfinite(mark.y[rows]).any():
            _draw_mark(chart, axes, mark, rows)
    if spots and role:
        style.mark(axes, spots.x[index], spots.y[index], role)
    if scale := chart.scale:
        colours = ScalarMappable(Normalize(0, 1), ListedColormap(list(chart.colours)))
        bar = axes.figure.colorbar(colours, ax=axes, label=scale.label)
        bar.set_ticks(list(scale.shares(scale.ticks)), labels=scale.texts)


def _draw_mark(chart: Chart, axes: Axes, mark: Mark, rows: Array) -> None:
    x, y = mark.x[rows], mark.y[rows]
    value = y if mark.value is None else mark.value[rows]
    look: dict[str, Any] = {"color": mark.colour, "label": mark.label}
    if mark.shape == "band":
        axes.fill_between(x, y, value, alpha=0.18, lw=0, **look)
    elif mark.shape == "cells":
        square = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
        fills = ListedColormap(list(chart.colours))(value)
        corners = list(np.column_stack([x, y])[:, None] + square)
        axes.add_collection(PolyCollection(corners, facecolors=fills, edgecolors=fills, lw=0.3))
    elif mark.shape == "dots":
        look |= style.dot_size(len(x)) | {"mew": 1.5 if mark.marker == "x" else 0}
        axes.plot(x, y, mark.marker, clip_on=False, **look)
    else:
        axes.plot(x, y, mark.marker + {"line": "-", "dashed": "--"}[mark.shape], **look)
