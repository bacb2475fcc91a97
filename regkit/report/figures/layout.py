"""Where a figure's heading, panels and legend go. Lengths are in points, unless they say so.

Labels are wrapped and measured, and the figure grows to hold them. Unlike matplotlib's layout
engines, this draws nothing, and it keeps each panel within a box of its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any, NamedTuple

from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from regkit.report.figures import ticks
from regkit.report.figures.lettering import width, wrap

INCH = 72
# A phone is 360 px wide. It shows a tile of 360 points with 10-point type as 10 px.
TILE_WIDTH = 360.0
PANEL_WIDTH = 246.0  # unless its labels would leave its axes less than:
NARROWEST_AXES = 160.0
PAD = 6.0  # inside every tile
_MOST_LABEL_LINES = 3  # beside a y axis, which is lengthened to keep to it
_NAMES_WIDTH = 0.42 * TILE_WIDTH  # of the tick labels beside a y axis


class Tile(NamedTuple):
    """A part of a picture that can be read alone, in pixels from the top left corner."""

    left: int
    top: int
    width: int
    height: int


@dataclass
class _Panel:
    """One cell of the grid: its axes with any twins, and the margins that their labels need."""

    axes: list[Any]
    row: int
    column: int
    left: float = 48.0
    right: float = PAD
    above: float = PAD
    below: float = PAD

    @property
    def flat(self) -> list[Any]:
        return [axes for axes in self.axes if axes.name != "3d"]

    def place(self, left: float, bottom: float, wide: float, high: float) -> None:
        for axes in self.axes:
            across, up = axes.figure.get_size_inches() * INCH
            axes.set_position((left / across, bottom / up, wide / across, high / up))
            for part in (axes, *axes.child_axes):
                part.set_in_layout(True)  # which `set_position` turns off

    def fit_upright(self, high: float) -> float:
        """Wrap what stands beside the axes. Gives the height that they need."""
        bars = [child for axes in self.flat for child in axes.child_axes]
        uprights = [axes.yaxis for axes in (*self.flat, *bars)]
        for axis in uprights:
            high = max(high, 1.2 * _width_of(axis.label) / _MOST_LABEL_LINES)
            high = ticks.fit_upright(axis, high, _NAMES_WIDTH)
        for axis in uprights:
            _wrap(axis.label, high)
        return high

    def fit_level(self, cell: float) -> None:
        """Wrap what stands above and below the axes, which is centred on them."""
        wide = cell - self.left - self.right
        room = wide + 2 * (min(self.left, self.right) - PAD)
        for axes in self.axes:
            _wrap(axes.title, room)
        for axes in self.flat:
            _wrap(axes.xaxis.label, room)
            ticks.fit_level(axes.xaxis, wide)

    def measure(self, renderer: Any) -> None:
        points = INCH / renderer.dpi
        for axes in self.axes:
            if axes.name == "3d":  # its labels have no places until it is drawn
                axes.draw(renderer)
        # `for_layout_only` leaves out the lengths of the labels that are wrapped to fit.
        boxes = [axes.get_tightbbox(renderer, for_layout_only=True) for axes in self.axes]
        outer, inner = Bbox.union([box for box in boxes if box]), self.axes[0].bbox
        self.left = PAD + points * max(inner.x0 - outer.x0, 0)
        self.right = PAD + points * max(outer.x1 - inner.x1, 0)
        self.above = PAD + points * max(outer.y1 - inner.y1, 0)
        self.below = PAD + points * max(inner.y0 - outer.y0, 0)


def arrange(figure: Figure, heading: Sequence[Text], axes_height: float) -> list[Tile]:
    """Size the figure and place its parts. Gives a tile for each panel, and for the legend."""
    renderer: Any = RendererAgg(1, 1, figure.dpi)  # type: ignore[no-untyped-call]
    panels = _panels(figure)
    columns = 1 + max((panel.column for panel in panels), default=0)
    rows = [[p for p in panels if p.row == row] for row in sorted({p.row for p in panels})]
    cell = TILE_WIDTH if columns == 1 else PANEL_WIDTH
    heights = [_fit_upright(row, cell, axes_height, renderer) for row in rows]
    needed = max((panel.left + NARROWEST_AXES + panel.right for panel in panels), default=0)
    cell = _whole_pixels(min(max(cell, needed), TILE_WIDTH), figure.dpi)
    for row, high in zip(rows, heights, strict=True):
        for panel in row:
            _fit_level(panel, cell, high, renderer)

    # From the top down, as a picture's pixels are counted.
    across, down, text_tops = columns * cell, PAD, []
    for text in heading:
        _wrap(text, across - 2 * PAD)
        text_tops.append(down)
        down += text.get_window_extent(renderer).height * INCH / figure.dpi + PAD / 2
    boxes, axes_bottoms = [], []
    for row, high in zip(rows, heights, strict=True):
        above, below = max(p.above for p in row), max(p.below for p in row)
        boxes += [(panel.column * cell, down, cell, above + high + below) for panel in row]
        axes_bottoms.append(down + above + high)
        down += above + high + below
    legends_top, legend_tops = down, []
    for legend in figure.legends:
        legend_tops.append(down)
        down += legend.get_window_extent(renderer).height * INCH / figure.dpi + PAD / 2
    if len(panels) <= 1:
        top = boxes[0][1] if boxes else legends_top
        boxes = [(0, top, across, down - top)]
    elif figure.legends:
        wide = _whole_pixels(TILE_WIDTH, figure.dpi)
        boxes.append(((across - wide) / 2, legends_top, wide, down - legends_top))

    pixels = figure.dpi / INCH
    size = round(across * pixels), ceil(down * pixels)
    figure.set_size_inches(*((side + 1e-6) / figure.dpi for side in size))  # it rounds down
    up = size[1] / pixels
    for text, top in zip(heading, text_tops, strict=True):
        text.set_position((PAD / across, 1 - top / up))
    for row, high, bottom in zip(rows, heights, axes_bottoms, strict=True):
        for p in row:
            p.place(p.column * cell + p.left, up - bottom, cell - p.left - p.right, high)
    for legend, top in zip(figure.legends, legend_tops, strict=True):
        legend.set_bbox_to_anchor((0.5, 1 - top / up))
    return [_in_pixels(box, pixels) for box in boxes]


def _panels(figure: Figure) -> list[_Panel]:
    found: dict[tuple[int, int], _Panel] = {}
    for axes in figure.axes:
        if spec := axes.get_subplotspec():
            cell = spec.rowspan.start, spec.colspan.start
            found.setdefault(cell, _Panel([], *cell)).axes.append(axes)
    return [found[cell] for cell in sorted(found)]


def _fit_upright(row: Sequence[_Panel], cell: float, high: float, renderer: Any) -> float:
    for panel in row:
        panel.place(0, 0, cell - panel.left - panel.right, high)
    high = max(panel.fit_upright(high) for panel in row)
    for panel in row:
        wide = cell - panel.left - panel.right
        panel.place(0, 0, wide, high)
        for axes in panel.flat:
            _keep_ticks(axes.xaxis)
        panel.measure(renderer)
    return high


def _keep_ticks(axis: Any) -> None:
    """matplotlib would choose other ticks, of other widths, whenever the axes are resized."""
    from matplotlib.ticker import AutoLocator

    if type(locator := axis.get_major_locator()) is AutoLocator:
        locator.set_params(nbins=locator._nbins if locator._nbins != "auto" else 6)


def _fit_level(panel: _Panel, cell: float, high: float, renderer: Any) -> None:
    wide = cell - panel.left - panel.right
    panel.place(0, 0, wide, high)
    panel.fit_level(cell)
    panel.measure(renderer)


def _wrap(text: Text, room: float) -> None:
    size, is_bold = float(text.get_fontsize()), text.get_fontweight() == "bold"
    text.set_text(wrap(text.get_text(), room, size, is_bold))


def _width_of(text: Text) -> float:
    return width(text.get_text(), float(text.get_fontsize()))


def _whole_pixels(length: float, dpi: float) -> float:
    return int(length * dpi / INCH + 1e-6) * INCH / dpi


def _in_pixels(box: Sequence[float], pixels: float) -> Tile:
    left, top, wide, high = (side * pixels for side in box)
    return Tile(round(left), round(top), round(wide), round(top + high) - round(top))
