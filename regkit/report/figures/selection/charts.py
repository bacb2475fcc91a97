"""The charts that are both an image and a part of the explorer."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from regkit.report.figures import style
from regkit.report.figures.chart import Chart, Mark, Spots
from regkit.report.figures.scales import (
    MOST_TICKS,
    WIDE_RANGE,
    Axis,
    linear_axis,
    log_axis_around,
    setting_axis,
)
from regkit.report.figures.view import View
from regkit.support.arrays import Array
from regkit.support.numbers import readable

# A log axis reaches this far above and below the lowest validation error. More would flatten its U.
ABOVE, BELOW = 300, 30
OFF_THE_SCALE = "off the scale"
ROOM_TO_SWING = 0.3  # of the target's range, above and below: a fit may pass the rows by so much
MOST_MARKERS = 30  # on a line
_LOSSES = {
    "train_loss": ("training", style.TRAIN),
    "val_loss": ("validation", style.VAL),
    "stop_loss": ("rows set aside for stopping", style.SERIES[1]),
}
_PALE_VALIDATION = "#F0C7A6"
_HEAT = [to_hex(colour) for colour in colormaps["viridis_r"](np.linspace(0, 1, 64))]

Line = tuple[Array, Array]  # x and y


class Points(NamedTuple):
    """Some rows of the data: the first feature, the first target, and which were not fitted."""

    x: Array
    actual: Array
    is_held: Array
    held_as: str = "test"  # or validation

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Points":
        return cls(table.x.to_numpy(), table.actual.to_numpy(), table.is_test.to_numpy())


def error_chart(view: View, trials: pd.DataFrame, setting: str) -> Chart:
    """Training and validation error against one setting. All of `trials` have that setting."""
    columns = _sorted_columns(view, trials, [setting])
    x_axis, x = setting_axis(setting, columns[setting])
    ranked, train = columns[view.ranking], columns["train"]
    y_axis = _error_axis(view.error_name, ranked, np.concatenate([train, columns["high"]]))
    is_dense = np.bincount(columns["slice"]).max() > MOST_MARKERS
    on_scale = ranked.clip(y_axis.low, y_axis.high)
    marks = [
        Mark("dots", "other trials", "#BBBBBB", x, on_scale, "o", "rest"),
        Mark("line", "training", style.TRAIN, x, train, "" if is_dense else "o", "slice"),
    ]
    if view.summary.folds:
        low, high, val = columns["low"], columns["high"], columns["val"]
        marks += [
            Mark("line", "validation", style.VAL, x, val, "" if is_dense else "s", "slice"),
            Mark("band", view.band_name, style.VAL, x, low, scope="slice", value=high),
        ]
    top, bottom = np.full(len(x), y_axis.high), np.full(len(x), y_axis.low)
    for label, marker, edge, holds in (
        (OFF_THE_SCALE, "^", top, ranked > y_axis.high),
        (OFF_THE_SCALE, "v", bottom, train < y_axis.low),
        ("diverged or failed", "x", top, np.isnan(ranked)),
    ):
        if holds.any():
            y = np.where(holds, edge, np.nan)
            marks.append(Mark("dots", label, style.INK, x, y, marker, "slice"))
    spots = Spots(columns["trial"], columns["slice"], x, np.where(np.isnan(ranked), top, on_scale))
    return Chart(x_axis, y_axis, marks, spots)


def heat_chart(view: View, trials: pd.DataFrame) -> Chart:
    """The error by λ and degree. Its colours are spent on the contenders, not on explosions."""
    columns = _sorted_columns(view, trials, ["lam", "degree"])
    errors = columns[view.ranking]
    low = max(np.nanmin(errors), 1e-30)
    high = max(min(np.nanquantile(errors, 0.85), 10 * low), 1.001 * low)
    ticks = np.geomspace(low, high, 4).tolist()
    texts = [readable(tick, 3 if high > 1.05 * low else 5) for tick in ticks]
    if np.nanmax(errors) > high:
        texts[-1] = f"≥ {texts[-1]}"
    scale = Axis(f"{view.part} {view.error_name}", low, high, ticks, texts, is_log=True)
    x_axis, x = _cell_axis("λ", columns["lam"], 4)
    y_axis, y = _cell_axis("degree", columns["degree"], 2 * MOST_TICKS)
    has_error = np.isfinite(errors)
    shares = scale.shares(errors).clip(0, 1)
    marks = [
        Mark("cells", "", "", x, np.where(has_error, y, np.nan), scope="slice", value=shares),
        Mark(
            "dots", "diverged or failed", style.INK, x, np.where(has_error, np.nan, y), "x", "slice"
        ),
    ]
    spots = Spots(columns["trial"], columns["slice"], x, y)
    return Chart(x_axis, y_axis, marks, spots, scale, _HEAT)


def curve_chart(view: View, points: Points, fit: Line, truth: Line | None) -> Chart:
    """The fitted function of one feature. The axis keeps to the rows, so a wild fit leaves it."""
    marks = _rows(points, points.x, points.actual)
    if truth:
        marks.append(Mark("dashed", "truth", style.TRUTH, *truth))
    marks.append(Mark("line", "fit", style.INK, *fit, scope="trial"))
    x_axis = linear_axis(view.summary.features[0], np.concatenate([points.x, fit[0]]))
    margin = ROOM_TO_SWING if len(points.x) < style.CROWD else ROOM_TO_SWING / 3
    return Chart(x_axis, linear_axis(view.target, points.actual, margin), marks)


def prediction_chart(view: View, points: Points, predicted: Array) -> Chart:
    """Predicted against actual. A wild prediction is marked on the edge that it passes."""
    ends = np.array([points.actual.min(), points.actual.max()])
    widest = linear_axis("", ends, ROOM_TO_SWING)
    shown = predicted.clip(widest.low, widest.high)
    is_wild = shown != predicted
    marks = [
        *_rows(points, points.actual, np.where(is_wild, np.nan, predicted), are_predictions=True),
        Mark("line", "perfect", style.INK, ends, ends),
        Mark("dots", OFF_THE_SCALE, style.INK, points.actual[is_wild], shown[is_wild], "x"),
    ]
    y_axis = linear_axis(f"predicted {view.target}", np.concatenate([ends, shown]))
    return Chart(linear_axis(f"actual {view.target}", ends), y_axis, marks)


def line_of(table: pd.DataFrame) -> Line:
    return table.x.to_numpy(), table.y.to_numpy()


def loss_chart(history: pd.DataFrame, kept: Any) -> Chart:
    """One descent's losses by epoch. `kept` is the epoch that early stopping kept, or NaN."""
    epochs = history.epoch.to_numpy()
    curves = {name: history[name].to_numpy(float) for name in _LOSSES if name in history}
    losses = np.concatenate(list(curves.values()))
    losses = losses[np.isfinite(losses) & (losses > 0)]
    y_axis = linear_axis("loss per row", [*losses, 0])
    if len(losses) and losses.max() > WIDE_RANGE * losses.min():
        y_axis = log_axis_around("loss per row", losses.min(), losses.max())
    x_axis, x = setting_axis("epoch", epochs)
    marks = [Mark("line", *_LOSSES[name], x, y) for name, y in curves.items()]
    if pd.notna(kept):
        at, ends = np.interp([kept, kept], epochs, x), np.array([y_axis.low, y_axis.high])
        marks.append(Mark("dashed", f"kept: epoch {int(kept):,}", style.CHOSEN, at, ends))
    return Chart(x_axis, y_axis, marks)


def _sorted_columns(view: View, trials: pd.DataFrame, free: list[str]) -> dict[str, Array]:
    """In the order of the first free setting, and with each trial's slice."""
    held = [trials[name].astype(str).tolist() for name in view.summary.varied if name not in free]
    numbers: dict[tuple[str, ...], int] = {}
    slices = [numbers.setdefault(key, len(numbers)) for key in zip(*held, strict=True)]
    columns = {n: trials[n].to_numpy(float) for n in (*free, "train", "val", "low", "high")}
    columns |= {"trial": trials.trial.to_numpy(), "slice": np.array(slices or [0] * len(trials))}
    order = np.argsort(columns[free[0]], kind="stable")
    return {name: values[order] for name, values in columns.items()}


def _error_axis(label: str, ranked: Array, others: Array) -> Axis:
    """Linear, unless the errors that rank the trials explode."""
    least, greatest = np.nanmin(ranked), np.nanmax(ranked)
    every = np.concatenate([ranked, others])
    if greatest <= WIDE_RANGE * least or least <= 0:
        return linear_axis(label, every)
    return log_axis_around(
        label, max(np.nanmin(every), least / BELOW), min(np.nanmax(every), least * ABOVE)
    )


def _cell_axis(label: str, values: Array, most_ticks: int) -> tuple[Axis, Array]:
    distinct, places = np.unique(values, return_inverse=True)
    ticks = list(range(0, len(distinct), -(-len(distinct) // most_ticks)))
    texts = [readable(distinct[tick], 2) for tick in ticks]
    return Axis(label, -0.5, len(distinct) - 0.5, ticks, texts), places.astype(float)


def _rows(points: Points, x: Array, y: Array, are_predictions: bool = False) -> list[Mark]:
    kinds = [("training rows", style.TRAIN, "o", ~points.is_held)]
    if points.held_as == "test":
        kinds.append(("test rows", style.GREY, "^", points.is_held))
    else:  # there can be more of these than of the fitted rows, so they go behind, and paler
        kinds.insert(0, ("validation rows", _PALE_VALIDATION, "s", points.is_held))
    return [
        Mark("dots", label, colour, x[own], y[own], marker, "trial" if are_predictions else "fixed")
        for label, colour, marker, own in kinds
        if own.any()
    ]
