"""Where a figure's heading, panels and legend go. Lengths are in points, unless they say so.

Labels are wrapped and measured, and the figure grows to hold them. Unlike matplotlib's layout
engines, this draws nothing, and it keeps each panel within a box of its own.
"""

from collections.abc import Sequence
from math import ceil
from typing import Any

from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from regkit.report.figures.lettering import INCH, height_of, wrap_in_place
from regkit.report.figures.panel import PAD, Panel

# A phone is 360 px wide. It shows a tile of 360 points with 10-point type as 10 px.
TILE_WIDTH = 360.0
PANEL_WIDTH = 246.0  # in a grid, unless the labels would leave the axes less than:
_NARROWEST_AXES = 165.0
Tile = tuple[int, int, int, int]  # left, top, width and height, in pixels
Grid = list[dict[int, Panel]]  # each row's panels, by their column


def find_panels(figure: Figure, axes_height: float) -> Grid:
    cells: dict[int, dict[int, list[Any]]] = {}
    for axes in figure.axes:
        if spec := axes.get_subplotspec():
            row = cells.setdefault(spec.rowspan.start, {})
            row.setdefault(spec.colspan.start, []).append(axes)
    cell = PANEL_WIDTH if any(max(row) for row in cells.values()) else TILE_WIDTH
    return [
        {column: Panel(row[column], cell, axes_height) for column in sorted(row)}
        for _, row in sorted(cells.items())
    ]


def arrange(figure: Figure, heading: Sequence[Text], grid: Grid) -> list[Tile]:
    """Size the figure and place its parts. Gives a tile for each panel, and for the legend."""
    renderer: Any = RendererAgg(1, 1, figure.dpi)  # type: ignore[no-untyped-call]
    pixels = figure.dpi / INCH  # to a point
    cell = _fit_panels(grid, renderer)
    across = cell * (1 + max(max(row) for row in grid))

    down = PAD  # from the top, as a picture's pixels are counted
    text_tops, axes_bottoms, legend_tops, boxes = [], [], [], []
    for text in heading:
        wrap_in_place(text, across - 2 * PAD)
        text_tops.append(down)
        down += height_of(text) + PAD / 3
    for row in grid:
        to_bottom = max(panel.above + panel.high for panel in row.values())
        high = to_bottom + max(panel.below for panel in row.values())
        boxes += [(column * cell, down, cell, high) for column in row]
        axes_bottoms.append(down + to_bottom)
        down += high
    for legend in figure.legends:
        legend_tops.append(down)
        down += legend.get_window_extent(renderer).height / pixels + PAD / 2
    if len(boxes) == 1:
        boxes = [(0, boxes[0][1], across, down - boxes[0][1])]
    elif legend_tops:
        wide = _whole_pixels(TILE_WIDTH, pixels)
        boxes.append(((across - wide) / 2, legend_tops[0], wide, down - legend_tops[0]))

    size = round(across * pixels), ceil(down * pixels)
    inches = [(side + 1e-6) / figure.dpi for side in size]  # Agg rounds down
    figure.set_size_inches(inches[0], inches[1])
    up = size[1] / pixels
    for text, top in zip(heading, text_tops, strict=True):
        text.set_position((PAD / across, 1 - top / up))
    for row, bottom in zip(grid, axes_bottoms, strict=True):
        for column, panel in row.items():
            panel.place(column * cell + panel.left, up - bottom)
            panel.apply()
    for legend, top in zip(figure.legends, legend_tops, strict=True):
        legend.set_bbox_to_anchor((0.5, 1 - top / up))
    return [_in_pixels(box, pixels) for box in boxes]


def _fit_panels(grid: Grid, renderer: Any) -> float:
    """Fit the y axes, choose one width for all cells, then fit the x axes. Returns the width."""
    panels = [panel for row in grid for panel in row.values()]
    for row in grid:
        for panel in row.values():
            panel.fit_vertical()
        highest = max(panel.high for panel in row.values())
        for panel in row.values():
            panel.high = highest
            panel.measure(renderer, with_ends=False)
    needed = max(max(p.cell, p.left + _NARROWEST_AXES + p.right) for p in panels)
    cell = _whole_pixels(min(needed, TILE_WIDTH), renderer.dpi / INCH)
    for panel in panels:
        panel.cell = cell
        for _ in range(3):  # labels at the ends narrow the axes, which may crowd the labels
            wide = panel.wide
            panel.fit_horizontal()
            panel.measure(renderer)
            if panel.wide > wide - 1:
                break
    return cell


def _whole_pixels(length: float, pixels: float) -> float:
    return int(length * pixels + 1e-6) / pixels


def _in_pixels(box: Sequence[float], pixels: float) -> Tile:
    left, top, wide, high = (side * pixels for side in box)
    return round(left), round(top), round(wide), round(top + high) - round(top)
