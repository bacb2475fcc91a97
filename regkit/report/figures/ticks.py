"""Tick labels that are plain to read and keep clear of each other. Lengths are in points."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.ticker import (
    FixedLocator,
    Formatter,
    FuncFormatter,
    LogFormatter,
    NullFormatter,
    ScalarFormatter,
)

from regkit.report.figures.lettering import TYPE_SIZE, height, width, wrap
from regkit.report.figures.scales import tick_labels
from regkit.support.arrays import Array

_GAP = 0.6 * TYPE_SIZE  # between labels side by side
_LONGEST_TURNED = 110.0  # a longer name is wrapped, if there is room between the ticks
_NUMBER = re.compile(r"[-−+\d.,:×⁻⁰¹²³⁴-⁹e% ]*")


class _Readable(Formatter):
    """Numbers in full, with no offset or power of ten in a corner."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        axis: Any = self.axis
        span = np.ptp(axis.get_view_interval()) if axis.get_scale() == "linear" else 0.0
        return tick_labels(values, span)


@dataclass
class Ticks:
    """Those of one axis that lie within its limits. `apply` hands them back to the axis."""

    axis: Any
    values: Array
    labels: list[str]
    shares: Array  # how far along the axis each is, from 0 to 1
    is_turned: bool = False  # to read upwards, under an x axis

    @classmethod
    def of(cls, axis: Any) -> "Ticks":
        # matplotlib's own formats need an offset or mathtext.
        if isinstance(axis.get_major_formatter(), ScalarFormatter | LogFormatter):
            axis.set_major_formatter(_Readable())
        if isinstance(axis.get_minor_formatter(), LogFormatter):
            axis.set_minor_formatter(NullFormatter())
        values = np.asarray(axis.get_majorticklocs(), dtype=float)
        scaled = axis.get_transform().transform(np.concatenate([axis.get_view_interval(), values]))
        shares = (scaled[2:] - scaled[0]) / (scaled[1] - scaled[0])
        formatter = axis.get_major_formatter()
        ticks = cls(axis, values, formatter.format_ticks(values), shares)
        ticks._keep(np.flatnonzero(abs(shares - 0.5) <= 0.5 + 1e-9))
        if isinstance(formatter, _Readable):  # the hidden ones have no say in the digits
            ticks.labels = formatter.format_ticks(list(ticks.values))
        elif corner := formatter.get_offset():  # such as the year of the last date
            axis.set_label_text(f"{axis.get_label_text()} (last tick: {corner})".strip())
        return ticks

    @property
    def is_horizontal(self) -> bool:
        return bool(self.axis.axis_name == "x")

    @property
    def sizes(self) -> tuple[Array, Array]:
        """Of each label: along the axis, and away from it."""
        scale = self.axis.majorTicks[0].label1.get_fontsize() / TYPE_SIZE
        wide, high = (scale * np.array([*map(size, self.labels)]) for size in (width, height))
        return (wide, high) if self.is_horizontal and not self.is_turned else (high, wide)

    def fit_vertical(self, length: float, room: float) -> float:
        """Thin out a y axis's numbers, or wrap its names to `room`. Gives the length it needs."""
        if self._are_numbers:
            self._thin(length, gap=0)
            return length
        self.labels = [wrap(label, room) for label in self.labels]
        return max(length, self._length_needed(gap=2))

    def fit_horizontal(self, length: float) -> None:
        """Thin out an x axis's numbers, or wrap or turn its names."""
        if self._are_numbers:
            self._thin(length, _GAP)
            return
        spacing = length * abs(np.diff(self.shares)).min(initial=1)
        words = [word for label in self.labels for word in label.split()]
        if not self.is_turned and max(map(width, words)) + _GAP <= spacing:
            self.labels = [wrap(label, spacing - _GAP) for label in self.labels]
            return
        self.is_turned = True
        for index, label in enumerate(self.labels):
            if height(wrapped := wrap(label, _LONGEST_TURNED)) <= spacing:
                self.labels[index] = wrapped
        self._thin(length, gap=0)

    def apply(self) -> None:
        """Fixed, or matplotlib would choose others, of other widths, as the axes are resized."""
        by_value = dict(zip(self.values, self.labels, strict=True))
        self.axis.set_major_locator(FixedLocator(list(self.values)))
        self.axis.set_major_formatter(FuncFormatter(lambda value, _: by_value.get(value, "")))
        if self.is_horizontal:
            for tick in self.axis.get_major_ticks():
                for label in (tick.label1, tick.label2):
                    label.set_rotation(90 if self.is_turned else 0)
                    label.set_rotation_mode("default")
                    label.set_horizontalalignment("center")
        elif any("\n" in label for label in self.labels):
            for label in self.axis.get_majorticklabels():
                label.set_verticalalignment("center")

    @property
    def _are_numbers(self) -> bool:
        """Or dates: the reader can tell what lies between two labels, so some may go."""
        is_dates = type(self.axis.get_major_formatter()).__module__ == "matplotlib.dates"
        return is_dates or all(_NUMBER.fullmatch(label.strip()) for label in self.labels)

    def _keep(self, indices: Any) -> None:
        self.values, self.shares = self.values[indices], self.shares[indices]
        self.labels = [self.labels[index] for index in indices]

    def _thin(self, length: float, gap: float) -> None:
        step = 1
        while self._length_needed(gap, step) > length:
            step += 1
        self._keep(np.arange(0, len(self.values), step))

    def _length_needed(self, gap: float, step: int = 1) -> float:
        """Of an axis on which every `step`th label, centred on its tick, is `gap` from the next."""
        sizes, apart = self.sizes[0][::step] + gap, abs(np.diff(self.shares[::step]))
        needed = (sizes[1:] + sizes[:-1])[apart > 0] / 2 / apart[apart > 0]
        return float(needed.max(initial=0))
