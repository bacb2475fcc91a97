"""One cell of a figure's grid, and the margins that its labels need. Lengths are in points.

The margins are added up from the labels' letters, since asking matplotlib for them costs as much
as drawing the figure.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.transforms import Bbox

from regkit.report.figures.lettering import INCH, height_of, width_of, wrap_in_place
from regkit.report.figures.ticks import Ticks

PAD = 6.0  # inside every tile
_TITLE_PAD = 6.0  # matplotlib's
_LABEL_PAD = 3.0  # between tick labels and their axis's label
_MOST_LABEL_LINES = 3  # beside a y axis, which is lengthened to keep to it
_NAMES_WIDTH = 140.0  # of the tick labels beside a y axis, which leaves a tile's half for the data
_WIDEST_LEFT, _WIDEST_RIGHT = 200.0, 130.0  # margins


class Panel:
    """Axes with their twins, insets and colour bar."""

    def __init__(self, axes: Sequence[Any], cell: float, high: float) -> None:
        self.axes, self.cell, self.high = axes, cell, high
        self.left, self.right, self.above, self.below = 48.0, 2 * PAD, PAD, PAD  # a first guess
        self.place(0, 0)
        parts = [part for own in axes for part in (own, *own.child_axes)]
        self._flat = [part for part in parts if part.name == "rectilinear"]
        self._others = [part for part in parts if part.name != "rectilinear"]
        self.ticks = [
            Ticks.of(axis)
            for part in self._flat
            for axis in (part.xaxis, part.yaxis)
            if part.axison and axis.get_visible()
        ]

    @property
    def wide(self) -> float:
        return max(self.cell - self.left - self.right, PAD)  # its cell may have yet to grow

    def place(self, left: float, bottom: float) -> None:
        """By the corner of its axes."""
        across, up = self.axes[0].figure.get_size_inches() * INCH
        for axes in self.axes:
            axes.set_position((left / across, bottom / up, self.wide / across, self.high / up))
            for part in (axes, *axes.child_axes):
                part.set_in_layout(True)  # which `set_position` turns off
                locator = part.get_axes_locator()
                part.apply_aspect(locator(part, None) if locator else None)

    def fit_vertical(self) -> None:
        """Wrap what stands beside the axes, and make them high enough for it."""
        y_ticks = [ticks for ticks in self.ticks if not ticks.is_horizontal]
        for ticks in y_ticks:
            # A fifth more, since lines end early between words.
            self.high = max(self.high, 1.2 * width_of(ticks.axis.label) / _MOST_LABEL_LINES)
        self.place(0, 0)
        for ticks in y_ticks:
            length = self._box(ticks.axis.axes).height
            self.high *= ticks.fit_vertical(length, _NAMES_WIDTH) / length
        for ticks in y_ticks:
            wrap_in_place(ticks.axis.label, self.high)

    def fit_horizontal(self) -> None:
        """Wrap what stands above and below the axes, which is centred on them."""
        self.place(0, 0)
        room = self.wide + 2 * (min(self.left, self.right) - PAD)
        for axes in self.axes:
            wrap_in_place(axes.title, room)
        for ticks in self.ticks:
            if ticks.is_horizontal:
                wrap_in_place(ticks.axis.label, room)
                ticks.fit_horizontal(self._box(ticks.axis.axes).width)

    def measure(self, renderer: Any, with_ends: bool = True) -> None:
        """Set the margins. `with_ends` counts x tick labels that reach past their axis's ends."""
        self.place(0, 0)
        inner = self._box(self.axes[0])
        boxes = [inner, *self._tick_boxes(with_ends)]
        for axes in self._flat:
            box, extras = self._box(axes), [*axes.texts, *filter(None, [axes.get_legend()])]
            if title := height_of(axes.title):
                box = Bbox.from_extents(*box.p0, box.x1, box.y1 + _TITLE_PAD + title)
            boxes += [box, *(self._in_points(extra.get_tightbbox(renderer)) for extra in extras)]
        for axes in self._others:
            axes.draw(renderer)  # the labels of 3-D axes have no places until then
            boxes.append(self._in_points(axes.get_tightbbox(renderer)))
        outer = Bbox.union([box for box in boxes if box and np.isfinite(box.extents).all()])
        self.left, self.below = PAD + inner.p0 - outer.p0
        self.right, self.above = PAD + outer.p1 - inner.p1
        # A text far outside its axes, as a plugin may place one, must not squeeze them to nothing.
        self.left, self.right = min(self.left, _WIDEST_LEFT), min(self.right, _WIDEST_RIGHT)

    def apply(self) -> None:
        for ticks in self.ticks:
            ticks.apply()
            # matplotlib would measure every tick label again to place the axis's label.
            box, offset = self._box(ticks.axis.axes), _depth(ticks) + _LABEL_PAD
            share = offset / (box.height if ticks.is_horizontal else box.width)
            share = 1 + share if _is_opposite(ticks) else -share
            ticks.axis.set_label_coords(*((0.5, share) if ticks.is_horizontal else (share, 0.5)))

    def _tick_boxes(self, with_ends: bool) -> Iterator[Bbox]:
        """For each axis, the box of its tick labels and its label."""
        for ticks in self.ticks:
            corners = self._box(ticks.axis.axes).get_points().copy()
            xs, ys = corners.T  # views, so that changing them moves the corners
            along, away = (xs, ys) if ticks.is_horizontal else (ys, xs)
            if ticks.labels and (with_ends or not ticks.is_horizontal):
                places, halves = along[0] + ticks.shares * np.ptp(along), ticks.sizes[0] / 2
                along[:] = (places - halves).min(), (places + halves).max()
            label = height_of(ticks.axis.label)
            depth = _depth(ticks) + (label + _LABEL_PAD if label else 0)
            away += (0, depth) if _is_opposite(ticks) else (-depth, 0)
            yield Bbox(corners)

    def _box(self, axes: Any) -> Any:
        return self._in_points(axes.bbox)

    def _in_points(self, box: Any) -> Any:
        return box and Bbox(box.get_points() * INCH / self.axes[0].figure.dpi)


def _depth(ticks: Ticks) -> float:
    """From an axis to the far side of its tick labels."""
    if not ticks.labels:
        return 0.0
    first = ticks.axis.majorTicks[0]
    is_labelled = first.label1.get_visible() or first.label2.get_visible()
    return float(first.get_tick_padding() + is_labelled * (first.get_pad() + ticks.sizes[1].max()))


def _is_opposite(ticks: Ticks) -> bool:
    return ticks.axis.get_label_position() in ("top", "right") or bool(
        ticks.axis.majorTicks[0].label2.get_visible()
    )
