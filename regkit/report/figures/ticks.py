"""Tick labels that are plain to read and keep clear of each other. Lengths are in points."""

import re
from collections.abc import Sequence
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

from regkit.report.figures.lettering import TYPE_SIZE, width, wrap
from regkit.support.arrays import Array
from regkit.support.numbers import readable

LINE = 1.25 * TYPE_SIZE  # from one line of type to the next
_GAP = 0.6 * TYPE_SIZE  # between labels side by side
_LONGEST_TURNED = 110.0
_NUMBER = re.compile(r"[-−+\d.,:×⁻⁰¹²³⁴-⁹e% ]*")


class Readable(Formatter):
    """Numbers in full, with no offset or power of ten in a corner."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return readable(x, 6).replace("-", "−")

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        if not len(values):
            return []
        steps = np.diff(np.unique(values))
        noise = 1e-6 * steps.min() if len(steps) else 0.0  # 0.1 + 0.2 − 0.3 is a tick at 0
        values = [0.0 if abs(value) < noise else value for value in values]
        for digits in range(3, 17):
            if all(abs(float(f"{v:.{digits}g}") - v) <= 1e4 * noise for v in values):
                break
        labels = [readable(value, digits).replace("-", "−") for value in values]
        may_be_years = all(1000 <= value < 3000 for value in values)
        return [label.replace(",", "") for label in labels] if may_be_years else labels


def use_plain_numbers(axis: Any) -> None:
    """In place of matplotlib's own formats, which need an offset or mathtext."""
    if isinstance(axis.get_major_formatter(), ScalarFormatter | LogFormatter):
        axis.set_major_formatter(Readable())
    if isinstance(axis.get_minor_formatter(), LogFormatter):
        axis.set_minor_formatter(NullFormatter())


def shown(axis: Any) -> tuple[Array, list[str]]:
    """The values and labels of the ticks within the axis's limits."""
    values = np.asarray(axis.get_majorticklocs(), dtype=float)
    labels = axis.get_major_formatter().format_ticks(values)
    keep = np.flatnonzero(abs(_shares(axis, values) - 0.5) <= 0.5 + 1e-9)
    return values[keep], [labels[index] for index in keep]


def relabel(axis: Any, values: Array, labels: Sequence[str]) -> None:
    by_value = dict(zip(values, labels, strict=True))
    axis.set_major_locator(FixedLocator(list(values)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: by_value.get(value, "")))


def fit_upright(axis: Any, length: float, room: float) -> float:
    """Wrap a y axis's names to `room` or thin out its numbers. Gives the length that it needs."""
    values, labels = shown(axis)
    if _are_numbers(axis, labels):
        _thin(axis, values, labels, length, np.full(len(labels), LINE))
        return length
    wrapped = [wrap(label, room) for label in labels]
    if wrapped != labels:
        relabel(axis, values, wrapped)
    heights = np.array([LINE * (label.count("\n") + 1) + 2 for label in wrapped])
    return max(length, _length_needed(_shares(axis, values), heights))


def fit_level(axis: Any, length: float) -> None:
    """Thin out an x axis's numbers, or wrap or turn its names."""
    values, labels = shown(axis)
    if not labels:
        return
    shares, widths = _shares(axis, values), np.array([width(label) + _GAP for label in labels])
    is_turned = axis.get_major_ticks(1)[0].label1.get_rotation() != 0
    if _are_numbers(axis, labels) and not is_turned:
        _thin(axis, values, labels, length, widths)
        return
    if not is_turned and widths.max() < length and _length_needed(shares, widths) <= length:
        return
    spacing = length * abs(np.diff(shares)).min(initial=1)
    words = [word for label in labels for word in label.split()]
    if not is_turned and max(map(width, words), default=0) + _GAP <= spacing:
        relabel(axis, values, [wrap(label, spacing - _GAP) for label in labels])
        return
    if spacing >= 2 * LINE:
        longest = max(_LONGEST_TURNED, 1.25 * widths.max() / (spacing // LINE))
        labels = [wrap(label, longest) for label in labels]
    relabel(axis, values, labels)
    _thin(axis, values, labels, length, np.full(len(labels), 1.1 * TYPE_SIZE))
    for label in axis.get_majorticklabels():
        label.set(rotation=90, ha="right", va="center", rotation_mode="anchor")


def _are_numbers(axis: Any, labels: Sequence[str]) -> bool:
    """Or dates: the reader can tell what lies between two labels, so some may go."""
    is_dates = type(axis.get_major_formatter()).__module__ == "matplotlib.dates"
    return is_dates or all(_NUMBER.fullmatch(label) for label in labels)


def _thin(axis: Any, values: Array, labels: Sequence[str], length: float, sizes: Array) -> None:
    shares, step = _shares(axis, values), 1
    while _length_needed(shares[::step], sizes[::step]) > length:
        step += 1
    if step == 1:
        return
    if type(axis.get_major_formatter()).__module__ == "matplotlib.dates":
        axis.set_major_locator(FixedLocator(list(values[::step])))  # it words dates by their steps
    else:
        relabel(axis, values[::step], labels[::step])


def _shares(axis: Any, values: Array) -> Array:
    """How far along the axis each value is, from 0 to 1."""
    scaled = axis.get_transform().transform(np.concatenate([axis.get_view_interval(), values]))
    return np.asarray((scaled[2:] - scaled[0]) / (scaled[1] - scaled[0]))


def _length_needed(shares: Array, sizes: Array) -> float:
    """Of an axis on which labels of these sizes, centred on their ticks, just touch."""
    apart = abs(np.diff(shares))
    return float(((sizes[1:] + sizes[:-1])[apart > 0] / 2 / apart[apart > 0]).max(initial=0))
