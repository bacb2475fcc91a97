"""The look that all figures share."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import NullLocator

from regkit.report.figures import scales
from regkit.report.figures.lettering import INCH
from regkit.report.figures.lettering import short as short
from regkit.report.figures.lettering import shorten_all as shorten_all
from regkit.report.figures.plot import Plot as Plot
from regkit.report.figures.plot import styled as styled
from regkit.report.figures.scales import Axis
from regkit.support.arrays import Array
from regkit.support.numbers import readable

Axes = Any
# Okabe and Ito's colours, which colour-blind readers can tell apart.
TRAIN, VAL, CHOSEN, TRUTH, INK, GREY = (
    "#0072B2",
    "#D55E00",
    "#000000",
    "#009E73",
    "#222222",
    "#777777",
)
SERIES = ("#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#999933", "#882255", "#777777")
CROWD = 150  # points, from which they are drawn smaller
HEIGHT = 3.2  # of a single figure's axes and their labels, in inches
_LABELS_HEIGHT = 0.85  # what a title, tick labels and an axis label usually take of it
_LONGEST_LABEL = 120  # characters, which wrap to three lines


def single(finding: str, *details: str) -> tuple[Plot, Axes]:
    figure, (axes,) = panels(1, finding, *details, height=HEIGHT)
    return figure, axes


def panels(
    count: int, finding: str, *details: str, columns: int = 3, height: float = 3.3, **sharing: Any
) -> tuple[Plot, list[Axes]]:
    """A grid whose rows are about `height` inches high, and higher if their labels need it."""
    columns = min(count, columns)
    figure = Plot.headed(finding, "; ".join(filter(None, details)), columns)
    figure.axes_height = INCH * max(height - _LABELS_HEIGHT, 0.5)
    cells = figure.add_gridspec(-(-count // columns), columns)
    grid: list[Axes] = []
    for index in range(count):
        # Unlike `subplots`, this leaves every panel its tick labels, to be read alone.
        shared = {name: grid[0] for name, is_shared in sharing.items() if is_shared and grid}
        grid.append(figure.add_subplot(cells[index], **shared))
    return figure, grid


def legend(figure: Plot, *grid: Axes, columns: int = 4) -> None:
    """Of every mark in these panels. It goes below them, in as many of `columns` as fit."""
    handles = {
        label: handle
        for axes in grid
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(list(handles.values()), list(handles), ncols=columns)


def labelled(axes: Axes, x: str = "", y: str = "") -> None:
    """Long labels are wrapped when the figure is laid out."""
    x, y = shorten_all([x, y], _LONGEST_LABEL)
    axes.set(xlabel=x, ylabel=y)


def mark(axes: Axes, x: Any, y: Any, label: str = "selected") -> None:
    axes.plot(x, y, "o", ms=12, mfc="none", mec=CHOSEN, mew=1.5, label=label, clip_on=False)


def dot_size(count: int) -> dict[str, float]:
    return {"ms": 5, "alpha": 0.9} if count < CROWD else {"ms": 3, "alpha": 0.5}


def scatter(axes: Axes, points: pd.DataFrame, x: pd.Series, y: pd.Series) -> None:
    look, test = dot_size(len(points)), points.is_test
    axes.plot(x[~test], y[~test], "o", color=TRAIN, mew=0, label="training rows", **look)
    if test.any():
        axes.plot(x[test], y[test], "^", color=GREY, mew=0, label="test rows", **look)


def number(value: Any, _: Any = None) -> str:
    """`readable`, as a tick formatter."""
    return readable(value)


def show_axis(axes: Axes, which: str, axis: Axis) -> None:
    own = getattr(axes, f"{which}axis")
    if axis.is_log:
        axes.set(**{f"{which}scale": "log"})
    own.set_minor_locator(NullLocator())
    own.set_ticks(axis.ticks, axis.texts)
    axes.set(**{f"{which}lim": (axis.low, axis.high)})
    if axis.label:
        own.set_label_text(short(axis.label, _LONGEST_LABEL))


def logarithmic(axes: Axes, which: str, low: float, high: float) -> None:
    show_axis(axes, which, scales.log_axis("", low, high))
    getattr(axes, f"{which}axis").set_major_formatter(number)  # for ticks that are set later


def error_axis(axes: Axes, errors: Any, floor: float = 0.0) -> None:
    """Logarithmic if the errors explode. Those below `floor` run off the bottom."""
    values = np.asarray(errors, dtype=float).ravel()
    values = values[np.isfinite(values)].clip(floor)
    values = values[values > 0]
    if len(values) and values.max() > scales.WIDE_RANGE * values.min():
        show_axis(axes, "y", scales.log_axis_around("", values.min(), values.max()))


def setting_axis(axes: Axes, name: str, values: Any) -> Array:
    """Make the x axis that of a setting, and give its values' places."""
    axis, places = scales.setting_axis(name, values)
    show_axis(axes, "x", axis)
    return places
