"""The look that all figures share."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import FuncFormatter, NullLocator

from regkit.report.figures.lettering import INCH
from regkit.report.figures.lettering import short as short
from regkit.report.figures.lettering import shorten_all as shorten_all
from regkit.report.figures.plot import Plot as Plot
from regkit.report.figures.plot import styled as styled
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
SYMBOLS = {"lam": "λ", "lr": "α", "neighbors": "neighbours k"}
HEIGHT = 3.2  # of a single figure's axes and their labels, in inches
_LABELS_HEIGHT = 0.85  # what a title, tick labels and an axis label usually take of it
_LONGEST_LABEL = 120  # characters, which wrap to three lines


def single(finding: str, *details: str, legend: bool = True) -> tuple[Plot, Axes]:
    """One pair of axes. A legend gets its room when it is added, whatever `legend` says."""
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


def legend(figure: Plot, axes: Axes, columns: int = 4) -> None:
    """Below the axes, where it hides nothing, in as many of `columns` as fit."""
    figure.legend(*axes.get_legend_handles_labels(), ncols=columns)


def labelled(axes: Axes, x: str = "", y: str = "") -> None:
    """Long labels are wrapped when the figure is laid out."""
    x, y = shorten_all([x, y], _LONGEST_LABEL)
    axes.set(xlabel=x, ylabel=y)


def mark(axes: Axes, x: Any, y: Any, label: str = "selected") -> None:
    axes.plot(x, y, "o", ms=12, mfc="none", mec=CHOSEN, mew=1.5, label=label, clip_on=False)


def scatter(axes: Axes, points: pd.DataFrame, x: pd.Series, y: pd.Series) -> None:
    look = {"ms": 5, "alpha": 0.9} if len(points) < 150 else {"ms": 3, "alpha": 0.5}
    test = points.is_test
    axes.plot(x[~test], y[~test], "o", color=TRAIN, mew=0, label="training rows", **look)
    if test.any():
        axes.plot(x[test], y[test], "^", color=GREY, mew=0, label="test rows", **look)


def number(value: Any, _: Any = None) -> str:
    """`readable`, as a tick formatter."""
    return readable(value)


def logarithmic(axes: Axes, which: str, low: float, high: float) -> None:
    """A log axis with a few plain labels."""
    axis = getattr(axes, f"{which}axis")
    axes.set(**{f"{which}scale": "log", f"{which}lim": (low, high)})
    axis.set_minor_locator(NullLocator())
    axis.set_ticks(_round_values(low, high))
    axis.set_major_formatter(FuncFormatter(number))


def error_axis(axes: Axes, errors: Any, floor: float = 0.0) -> None:
    """Logarithmic if the errors explode. Those below `floor` run off the bottom."""
    values = np.asarray(errors, dtype=float).ravel()
    values = values[np.isfinite(values)].clip(floor)
    values = values[values > 0]
    if len(values) and values.max() > 8 * values.min():
        margin = (values.max() / values.min()) ** 0.06
        logarithmic(axes, "y", values.min() / margin, values.max() * margin)


def training_line(axes: Axes, x: Any, errors: Any) -> None:
    """Drawn once the axis is set: an error below it, as of an exact fit, shows as ▼ on its edge."""
    x, errors, bottom = np.asarray(x), np.asarray(errors), axes.get_ylim()[0]
    axes.plot(x, errors, "o-", color=TRAIN, label="training", zorder=1.9)
    if axes.get_yscale() == "log" and (below := errors < bottom).any():
        axes.plot(x[below], np.full(below.sum(), bottom), "v", color=TRAIN, ms=7, clip_on=False)


def setting_axis(axes: Axes, name: str, values: Any) -> Array:
    """Label the x axis for a setting, and give its values' places. On a log axis, 0 sits apart."""
    values = np.asarray(values, dtype=float)
    positive = np.unique(values[values > 0])
    axes.set_xlabel(SYMBOLS.get(name, name))
    if name in ("degree", "l1_ratio") or not len(positive):
        distinct = np.unique(values)
        axes.set_xticks(distinct[:: -(-len(distinct) // 16)])
        return np.asarray(values)
    ticks = _round_values(positive[0], positive[-1]) if len(positive) > 7 else positive
    places, labels = list(np.log10(ticks)), [number(tick) for tick in ticks]
    zero = np.log10(positive[0]) - max(np.log10(positive[-1] / positive[0]) / 8, 0.3)
    if (values == 0).any():
        places, labels = [zero, *places], ["0", *labels]
    axes.set_xticks(places, labels)
    return np.asarray(np.where(values > 0, np.log10(values), zero))


def _round_values(low: float, high: float) -> Array:
    exponents = np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
    for steps in ([1], [1, 3], [1, 2, 5], [1, 2, 3, 4, 6, 8]):
        values = np.outer(10.0**exponents, steps).ravel()
        values = values[(values >= low * 0.999) & (values <= high * 1.001)]
        if len(values) >= 4:
            break
    return np.asarray(values[:: -(-len(values) // 8)] if len(values) else [low, high])
