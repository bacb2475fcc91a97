"""An axis as plain data: its range, its ticks and their texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from regkit.results.names import SYMBOLS
from regkit.support.arrays import Array
from regkit.support.numbers import readable, readable_ticks

_SETTING_LABELS = SYMBOLS | {"neighbors": "neighbours k", "momentum": "momentum β"}
MARGIN = 0.05  # of the range, at each end
MOST_TICKS = 7
WIDE_RANGE = 8  # a ratio of largest to smallest that a linear axis no longer shows well
_ROUNDING = 1e-12  # of an axis's range
_ROUND_STEPS = MaxNLocator(MOST_TICKS, steps=[1, 2, 2.5, 5, 10])


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: Sequence[float]
    texts: Sequence[str]
    is_log: bool = False

    def shares(self, values: Any) -> Array:
        """How far along the axis the values lie: 0 at its low end, and 1 at its high end."""
        values, low, high = np.asarray(values, dtype=float), self.low, self.high
        if self.is_log:
            values, low, high = np.log(values.clip(1e-300)), np.log(low), np.log(high)
        return np.asarray((values - low) / (high - low))


def tick_labels(ticks: Sequence[float], span: float) -> list[str]:
    """On a linear axis of this span, 0.1 + 0.2 − 0.3 is meant as 0. For a log axis, give 0."""
    ticks = [tick if abs(tick) > _ROUNDING * span else 0.0 for tick in ticks]
    return [label.replace("-", "−") for label in readable_ticks(ticks)]


def linear_axis(label: str, values: Any, margin: float = MARGIN) -> Axis:
    low, high = _with_margin(np.nanmin(values), np.nanmax(values), margin)
    ticks = [tick for tick in _ROUND_STEPS.tick_values(low, high) if low <= tick <= high]
    return Axis(label, low, high, ticks, tick_labels(ticks, high - low))


def log_axis(label: str, low: float, high: float) -> Axis:
    ticks = _round_values(low, high).tolist()
    return Axis(label, low, high, ticks, [readable(tick) for tick in ticks], is_log=True)


def log_axis_around(label: str, low: float, high: float) -> Axis:
    margin = (high / low) ** MARGIN
    return log_axis(label, low / margin, high * margin)


def setting_axis(name: str, values: Any) -> tuple[Axis, Array]:
    """With each value's place on it. A wide range is logarithmic, and 0 then sits apart."""
    values, label = np.asarray(values, dtype=float), _SETTING_LABELS.get(name, name)
    distinct = np.unique(values)
    positive = distinct[distinct > 0]
    is_wide = len(positive) > 1 and positive[-1] > WIDE_RANGE * positive[0]
    if name == "degree":
        ticks = distinct[:: -(-len(distinct) // 12)]
        ends = _with_margin(distinct[0], distinct[-1])
        return Axis(label, *ends, ticks.tolist(), [f"{tick:g}" for tick in ticks]), values
    if name == "l1_ratio" or distinct[0] < 0 or not is_wide:
        return linear_axis(label, values), values
    ticks = _round_values(positive[0], positive[-1]) if len(positive) > 5 else positive
    marked, texts = np.log10(ticks).tolist(), [readable(tick) for tick in ticks]
    zero = np.log10(positive[0]) - max(np.log10(positive[-1] / positive[0]) / 6, 0.3)
    if distinct[0] == 0:
        marked, texts = [zero, *marked], ["0", *texts]
    places = np.log10(values, out=np.full(len(values), zero), where=values > 0)
    return Axis(label, *_with_margin(places.min(), places.max()), marked, texts), places


def _round_values(low: float, high: float) -> Array:
    """A few for a log axis: powers of ten, or finer steps where there are too few of those."""
    exponents = np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
    for steps in ([1], [1, 3], [1, 2, 5], [1, 2, 3, 4, 6, 8]):
        values = np.outer(10.0**exponents, steps).ravel()
        values = values[(values >= low * 0.999) & (values <= high * 1.001)]
        if len(values) >= 4:
            break
    return np.asarray(
        values[:: -(-len(values) // (MOST_TICKS - 1))] if len(values) else [low, high]
    )


def _with_margin(low: float, high: float, margin: float = MARGIN) -> tuple[float, float]:
    """A range that is only rounding is widened, as for a single value."""
    size = max(abs(low), abs(high))
    room = margin * (high - low) if high - low > _ROUNDING * size else size / 10 or 1.0
    return float(low - room), float(high + room)
