"""The errors, as segments from the rows to the fitted line or plane."""

from math import isqrt
from typing import Any

import numpy as np
import pandas as pd

from regkit.report.figures import style
from regkit.report.figures.lettering import width
from regkit.report.figures.style import Plot
from regkit.report.figures.view import View
from regkit.support.numbers import readable

ERROR = style.SERIES[1]
ROUNDING = 1e-18  # of the squares about the mean: a sum below this is an exact fit's
FEW_ROWS = 60  # up to which the marks can be bold


def segments(view: View) -> Plot:
    rows, grid = _rows_and_grid(view)
    name, mean = _name_of_fit(view, "line"), rows["mean"].iloc[0]
    figure, panels = style.panels(2, _finding(rows, name), *_details(view, rows), sharey=True)
    fits = {
        "mean": (np.full(len(rows), mean), np.full(len(grid), mean)),
        name: (rows.predicted, grid.predicted),
    }
    size = 5 if len(rows) <= FEW_ROWS else 3
    for axes, (title, (at_rows, line)), total in zip(
        panels, fits.items(), _sums(rows), strict=True
    ):
        axes.plot(rows.x0, rows.actual, "o", color=style.TRAIN, ms=size, label="training rows")
        axes.plot(grid.x0, line, color=style.INK, lw=1.7, label="prediction")
        axes.vlines(rows.x0, at_rows, rows.actual, color=ERROR, lw=size / 3, label="errors")
        axes.set_title(f"The {title}: Σ error² = {total}")
        style.labelled(axes, view.summary.features[0], view.target)
    style.legend(figure, panels[0])
    return figure


def plane(view: View) -> Plot:
    rows, grid = _rows_and_grid(view)
    name = _name_of_fit(view, "plane")
    figure, (flat,) = style.panels(1, _finding(rows, name), *_details(view, rows), height=3.8)
    axes = figure.add_subplot(flat.get_subplotspec(), projection="3d", computed_zorder=False)
    flat.remove()
    side = isqrt(len(grid))
    x, y, z = (grid[own].to_numpy().reshape(side, side) for own in ("x0", "x1", "predicted"))
    axes.plot_surface(x, y, z, color="#CCCCCC", alpha=0.5, shade=False, ec="#999999", lw=0.4)
    size = 4.5 if len(rows) <= FEW_ROWS else 2.5
    # One line, broken by a gap after each row's segment.
    gap = np.full(len(rows), np.nan)
    ends = (rows.x0, rows.x0), (rows.x1, rows.x1), (rows.predicted, rows.actual)
    axes.plot(*(np.ravel([*own, gap], "F") for own in ends), c=ERROR, lw=size / 3, label="errors")
    is_above = rows.actual >= rows.predicted
    for where, own, face in (
        ("above", rows[is_above], style.TRAIN),
        ("below", rows[~is_above], "white"),
    ):
        look = {"color": style.TRAIN, "mfc": face, "ms": size}
        axes.plot(own.x0, own.x1, own.actual, "o", label=f"rows {where} it", **look)
    axes.plot([], [], [], color="#CCCCCC", lw=8, label=f"the {name}")
    labels = style.shorten_all([*view.summary.features, view.target], 24)
    axes.locator_params(nbins=4)
    for axis, label in zip((axes.xaxis, axes.yaxis, axes.zaxis), labels, strict=True):
        _label_in_space(axis, label)
    # From the corner next to the lowest one, the surface shows its face and its slope.
    corners = {-135: z[0, 0], -45: z[-1, 0], 45: z[-1, -1], 135: z[0, -1]}
    axes.view_init(elev=16, azim=min(corners, key=corners.__getitem__) + 15)
    axes.set_box_aspect((4, 4, 3), zoom=1.05)
    handles, names = axes.get_legend_handles_labels()
    figure.legend(handles[::-1], names[::-1], ncols=4)
    return figure


def _label_in_space(axis: Any, label: str) -> None:
    """In three dimensions, matplotlib places a label without regard to the ticks' width."""
    axis.set_major_formatter(lambda value, _: readable(value, 6))
    widest = max(map(width, axis.get_major_formatter().format_ticks(axis.get_majorticklocs())))
    axis.set_tick_params(pad=widest / 4)
    axis.set_label_text(label)
    axis.labelpad = 0.6 * widest


def _rows_and_grid(view: View) -> tuple[pd.DataFrame, pd.DataFrame]:
    surface = view.exhibit("surface")
    return surface[surface.actual.notna()], surface[surface.actual.isna()]


def _name_of_fit(view: View, if_flat: str) -> str:
    trial = view.own.loc[view.summary.selected]
    is_flat = trial.get("degree") == 1 and trial.get("target_transform", "none") == "none"
    return if_flat if is_flat else "fit"


def _sums(rows: pd.DataFrame) -> tuple[str, str]:
    """Of the squared errors of the mean, and of the fit."""
    before, after = rows.squares_about_mean.iloc[0], rows.squares.iloc[0]
    return readable(before), readable(after if after > ROUNDING * before > 0 else 0)


def _finding(rows: pd.DataFrame, name: str) -> str:
    before, after = _sums(rows)
    if before == after:
        return f"The {name} and the mean have the same sum of squared errors, {after}"
    verb = "cuts" if rows.squares.iloc[0] < rows.squares_about_mean.iloc[0] else "raises"
    return f"The {name} {verb} the sum of squared errors from the mean's {before} to {after}"


def _details(view: View, rows: pd.DataFrame) -> list[str]:
    count = view.summary.rows["train"]
    sums = "weighted sums" if pd.notna(view.own.iloc[0].get("sample_weight")) else "sums"
    drawn = f", of which {len(rows)} are drawn" if len(rows) < count else ""
    return [view.summary.label, view.choice, f"{sums} over {count:,} training rows{drawn}"]
