"""The target, projected on the space that the columns span."""

from typing import Any

import numpy as np
import pandas as pd

from regkit.analysis.exhibits.least_squares.projection import RIGHT_ANGLE_FROM
from regkit.report.figures import style
from regkit.report.figures.least_squares.readings import what_holds_back
from regkit.report.figures.least_squares.segments import ERROR
from regkit.report.figures.style import Axes, Plot
from regkit.report.figures.view import View
from regkit.support.arrays import Array
from regkit.support.numbers import readable

SPAN, COLUMN_COLOURS = "#DDDDDD", (style.SERIES[0], style.SERIES[2], style.SERIES[3])
TURN, TILT = np.radians(-12), np.radians(22)  # of the camera that sees the span from above
CORNER = 0.07  # the side of the right angle's mark, as a share of the target's length
UP = np.array([0.0, 0.0, 1.0])


def projection(view: View) -> Plot:
    vectors = view.exhibit("projection")
    target, fit = vectors[["u", "v", "height"]].to_numpy(float)[:2]
    angle, count, is_centred = vectors[["angle", "columns", "is_centred"]].iloc[0]
    columns = vectors[vectors.vector == "column"]
    if np.isnan(angle):
        finding = "The target lies in the span of the columns, so the fit leaves no residual"
    elif not count:
        finding = "With no column but the intercept, the residual is all of the target's spread"
    elif angle >= RIGHT_ANGLE_FROM:
        finding = "The fit is the target's projection: the residual meets the columns at 90°"
    else:
        finding = (
            f"{what_holds_back(view)} short of the projection: the residual meets the columns at"
            f" {angle:.1f}°"
        )
    drawn = columns.iloc[: len(COLUMN_COLOURS)]
    figure, (above, side) = style.panels(
        2,
        finding,
        view.summary.label,
        view.choice,
        f"vectors of {view.summary.rows['train']:,} training rows"
        + (", less their means" if is_centred else ""),
        "lengths are RMS",
        "one plane of the span is drawn"
        + f", with {len(drawn)} of its {count:,} columns" * bool(len(drawn))
        if len(drawn) < count
        else "",
        height=2.6,
    )
    scale = float(np.linalg.norm(target)) or 1.0
    corners = _corners_of_span(drawn, [target / scale, fit / scale])
    across = np.array([np.cos(TURN), -np.sin(TURN), 0])
    away = np.array([np.sin(TURN), np.cos(TURN), 0])
    camera = np.array([across, np.sin(TILT) * away + np.cos(TILT) * UP])
    above.fill(*(camera @ corners.T), color=SPAN, lw=3, zorder=0, label="span of the columns")
    names = style.shorten_all(list(drawn.name), 24)
    for direction, name, colour in zip(_directions(drawn), names, COLUMN_COLOURS, strict=False):
        _arrow(above, camera, np.zeros(3), direction, colour, f"column {name}")
    for axes, lens in ((above, camera), (side, _facing(target, fit))):
        _draw_triangle(axes, lens, target, fit, angle >= RIGHT_ANGLE_FROM, view.target)
        axes.set_aspect("equal", adjustable="datalim")
        axes.margins(0.06)
        axes.set_axis_off()
    if angle < RIGHT_ANGLE_FROM:
        drop = np.array([target, target * [1, 1, 0]]) / scale
        above.plot(*(camera @ drop.T), ":", color=style.GREY, label="to the projection")
    above.set_title("From above the span")
    side.set_title(_pythagoras(target, fit) if angle >= RIGHT_ANGLE_FROM else "Face on")
    style.legend(figure, above, columns=3)
    return figure


def _directions(columns: pd.DataFrame) -> Array:
    """A column's own length depends on its units, so each is drawn at a fixed one."""
    vectors = columns[["u", "v", "height"]].to_numpy(float)
    return np.asarray(0.6 * vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _corners_of_span(columns: pd.DataFrame, others: list[Array]) -> Array:
    """The corners of a piece of the span that lies under every arrow."""
    points = np.array([np.zeros(3), *_directions(columns), *others])
    is_line = len(columns) and columns["columns"].iloc[0] == 1
    margin = np.array([0.15, 0 if is_line else 0.18, 0])
    (left, near, _), (right, far, _) = points.min(axis=0) - margin, points.max(axis=0) + margin
    return np.array([[left, near, 0], [right, near, 0], [right, far, 0], [left, far, 0]])


def _facing(target: Array, fit: Array) -> Array:
    """The camera that sees the triangle undistorted, with the fit level."""
    level = fit / np.linalg.norm(fit) if fit.any() else np.array([1.0, 0, 0])
    rest = target - level * (level @ target)
    return np.array([level, rest / (np.linalg.norm(rest) or 1)])


def _draw_triangle(
    axes: Axes, camera: Array, target: Array, fit: Array, is_right: bool, name: str
) -> None:
    scale = float(np.linalg.norm(target)) or 1.0
    origin, top, foot = np.zeros(3), target / scale, fit / scale
    sides = {
        f"target {style.short(name, 24)}": (origin, top, style.TRAIN),
        "fit": (origin, foot, style.INK),
        "residual": (foot, top, ERROR),
    }
    for label, (start, end, colour) in sides.items():
        length = readable(round(float(np.linalg.norm(end - start)), 9) * scale)
        _arrow(axes, camera, start, end, colour, f"{label}, length {length}")
    if is_right and foot.any():
        size = min(CORNER, top[2] / 2)
        back = -size * foot / np.linalg.norm(foot)
        mark = foot + np.array([back, back + size * UP, size * UP])
        axes.plot(*(camera @ mark.T), color=style.INK, lw=1)


def _arrow(axes: Axes, camera: Array, start: Array, end: Array, colour: str, label: str) -> None:
    tail, tip = camera @ start, camera @ end
    axes.plot(*np.transpose([tail, tip]), color=colour, lw=1.8, label=label)
    if np.linalg.norm(tip - tail) > CORNER / 2:
        head: Any = {"arrowstyle": "-|>", "color": colour, "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", tip, tail, arrowprops=head | {"mutation_scale": 14})


def _pythagoras(target: Array, fit: Array) -> str:
    whole, *legs = (readable(float(np.linalg.norm(v))) for v in (target, fit, target - fit))
    return f"Face on: {whole}² = {legs[0]}² + {legs[1]}²"
