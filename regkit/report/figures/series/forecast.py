"""The forecast over time, beside the naive ones."""

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from regkit.analysis.paired import SIGNIFICANCE
from regkit.errors import counted
from regkit.report.figures import style
from regkit.report.figures.style import Axes, Plot
from regkit.report.figures.view import View
from regkit.support.numbers import readable

CLOSE_UP = 40  # rows, in which the lines can be told apart
SLIGHT = 0.02  # of an RMSE: a line fitted to a random walk trails the last value by less, steadily
_NAIVE = {  # its name and its colour
    "last_value": ("last value", style.SERIES[2]),
    "last_training_value": ("last training value", style.SERIES[2]),
    "seasonal": ("seasonal forecast", style.SERIES[3]),
}
MODEL = style.SERIES[0]


def forecast(view: View) -> Plot:
    table = view.exhibit("forecast")
    held, facts, settings = table[table.model.notna()], table.iloc[0], view.own.iloc[0].dropna()
    has_lags, horizon = "lags" in settings, int(settings.get("horizon", 1))
    target = view.target.removesuffix("+1") if has_lags else view.target
    part = "test" if view.summary.rows["test"] else "validation"
    comparison, periods = _comparison(facts), {"": table}
    if len(held) > 2 * CLOSE_UP:
        # From afar, a naive forecast is the actual values again, and would only hide them.
        whole = table.drop(columns=["last_value", "seasonal"], errors="ignore")
        overview = "Without the naive forecasts" if "last_value" in table else "The whole period"
        periods = {overview: whole, f"The last {CLOSE_UP} rows": table[-CLOSE_UP:]}
    figure, grid = style.panels(
        len(periods),
        f"On the {part} rows{', one step ahead' * has_lags}, the model {comparison}",
        view.summary.label,
        view.choice,
        f"errors on all {counted(int(facts.held_rows), f'{part} row')}"
        + ("" if part == "test" else " of the last fold"),
        "a tie is slight or within chance" if "ties with" in comparison else "",
        f"step 1 of {horizon} is drawn" if horizon > 1 else "",
        f"only {target}" if len(view.summary.targets) > horizon else "",
        f"1 of their {facts.held_series:,} series is drawn" if facts.held_series > 1 else "",
        f"its last {len(held):,} are drawn"
        if facts.held_series == 1 and len(held) < facts.held_rows
        else "",
    )
    for axes, (title, rows) in zip(grid, periods.items(), strict=True):
        _draw_period(axes, rows, part)
        axes.set_title(title)
        style.labelled(axes, _time_label(rows), target)
    style.legend(figure, grid[-1], columns=3)
    return figure


def _comparison(facts: pd.Series) -> str:
    rivals: dict[str, list[str]] = {}  # by how the model stands to them
    for name in (name for name in _NAIVE if name in facts):
        rmse = facts[f"rmse_{name}"]
        verb = "beats" if facts.rmse_model < rmse else "loses to"
        if facts[f"p_{name}"] >= SIGNIFICANCE or abs(facts.rmse_model - rmse) < SLIGHT * rmse:
            verb = "ties with"
        rivals.setdefault(verb, []).append(f"the {_NAIVE[name][0]} ({readable(rmse)})")
    clauses = (f"{verb} {' and '.join(names)}" for verb, names in rivals.items())
    return f"(RMSE {readable(facts.rmse_model)}) {' and '.join(clauses)}"


def _times(rows: pd.DataFrame) -> np.ndarray:
    days = rows.time.to_numpy(float)
    return (days * 86_400).round().astype("datetime64[s]") if rows.are_dates.iloc[0] else days


def _time_label(rows: pd.DataFrame) -> str:
    """Ticks within a year or a day do not say which one it is."""
    name = str(rows.time_name.iloc[0])
    if not rows.are_dates.iloc[0]:
        return name
    first, last = np.datetime_as_string(_times(rows)[[0, -1]], "D")
    return f"{name}, {first}" + (f" to {last}" if last != first else "")


def _draw_period(axes: Axes, rows: pd.DataFrame, part: str) -> None:
    time, is_held = _times(rows), rows.model.notna().to_numpy()
    is_close = is_held.sum() <= 2 * CLOSE_UP
    width = 1.4 if is_close else 0.6
    # A held-out row between two fitted ones has no neighbour to draw a line to.
    dots = "." if is_close or (np.diff(np.flatnonzero(is_held)) > 1).any() else ""
    axes.plot(time, rows.actual, f"{dots}-", color=style.INK, lw=width, label="actual")
    axes.plot(time, rows.model, f"{dots}-", color=MODEL, lw=1.3 * width, label="model", zorder=3)
    for name, (label, colour) in _NAIVE.items():
        if name in rows:
            axes.plot(time, rows[name], f"{dots}-", c=colour, lw=1, label=label, zorder=1.5)
    band = {"transform": axes.get_xaxis_transform(), "color": "#EEEEEE", "lw": 0, "zorder": 0}
    axes.fill_between(time, 0, is_held, step="mid", label=f"{part} rows", **band)
    axes.margins(x=0.01)
    if rows.are_dates.iloc[0]:
        locator = AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        formatter = ConciseDateFormatter(locator, show_offset=False)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(formatter)
