"""What a model says: each feature's curve with its band, and each pair as a map."""

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from regkit.analysis.effects import BAND
from regkit.errors import counted
from regkit.report.figures import style
from regkit.report.figures.style import Axes, Plot
from regkit.report.figures.view import View

MOST_LEVELS = 12  # that are named along one axis
TIED_WITHIN = 0.05


def effects(view: View) -> Plot | None:
    table = view.exhibit("effects")
    listed, drawn = (
        table[table.part == "listed"],
        list(table[table.part != "listed"].groupby("effect")),
    )
    if not drawn:
        return None
    target = table.target.iloc[0]
    rest = len(listed) - len(drawn)
    details = ["strongest first, each with the other features held fixed", view.summary.label]
    if rest:
        details.append(f"not drawn: {counted(rest, 'other effect')}")
    curves = table[table.part == "curve"]
    half = BAND * curves.get("standard_error", 0 * curves.value).fillna(0)
    is_clear = len(curves) < len(table.value.dropna()) or (curves.value.abs() > half).any()
    half = half.clip(upper=curves.value.abs().max())  # one vast band would flatten every curve
    low, high = (curves.value - half).min(), (curves.value + half).max()
    reach = float(table.value.abs().max()) or 1.0  # of every map's colours
    margin = 0.04 * (high - low or 1)
    finding = _finding(listed, target) if is_clear else f"No feature has a clear effect on {target}"
    columns = 2 if len(drawn) == 4 else 3 if len(drawn) < 10 else 4
    figure, grid = style.panels(len(drawn), finding, *details, columns=columns, height=2.7)
    for axes, (_, rows) in zip(grid, drawn, strict=True):
        if (rows.part == "map").any():
            _map(figure, axes, rows[rows.part == "map"], rows[rows.part == "rug"], reach)
            continue
        _curve(axes, rows[rows.part == "curve"], rows[rows.part == "rug"])
        # One scale for all, so that a weak effect looks weak.
        axes.set_ylim(low - 3 * margin, high + margin)
        axes.set_ylabel(f"effect on {target}" if len(target) <= 20 else "effect")
    marks = {
        "effect": Line2D([], [], color=style.TRAIN),
        f"± {BAND} standard errors": Patch(color=style.TRAIN, alpha=0.2, lw=0),
        "rows": Line2D([], [], color=style.GREY, marker="|", ls=""),
    }
    figure.legend(marks.values(), marks.keys(), loc="outside lower center", ncols=3)
    return figure


def _finding(listed: pd.DataFrame, target: str) -> str:
    strengths, names = listed.strength.to_numpy(), [style.short(name) for name in listed.name]
    if len(names) == 1 or not strengths[0]:
        return f"The effects on {target}"
    if strengths[1] > (1 - TIED_WITHIN) * strengths[0]:
        return f"{names[0]} and {names[1]} have about equally strong effects on {target}"
    return f"{names[0]} has the strongest effect on {target}"


def _curve(axes: Axes, curve: pd.DataFrame, rug: pd.DataFrame) -> None:
    axes.axhline(0, color=style.GREY, lw=0.6)
    half = BAND * curve.standard_error.fillna(0)
    if curve.x_kind.iloc[0] == "category":
        curve = curve.assign(half=half)
        curve = curve.sort_values("value") if len(curve) > MOST_LEVELS else curve
        x = np.arange(len(curve))
        width = min(8, 150 / len(x))
        axes.vlines(
            x, curve.value - curve.half, curve.value + curve.half, style.TRAIN, alpha=0.25, lw=width
        )
        axes.plot(x, curve.value, "o", color=style.TRAIN, ms=min(4.5, width + 1))
        axes.set_xlim(-0.6, len(x) - 0.4)
    else:
        axes.fill_between(
            curve.x, curve.value - half, curve.value + half, color=style.TRAIN, alpha=0.2, lw=0
        )
        axes.plot(curve.x, curve.value, "o-" if len(curve) < 10 else "-", color=style.TRAIN)
        at_bottom = axes.get_xaxis_transform()
        axes.plot(
            rug.x, np.full(len(rug), 0.03), "|", color=style.GREY, alpha=0.4, transform=at_bottom
        )
    _label(axes, "x", curve)


def _map(figure: Plot, axes: Axes, cells: pd.DataFrame, rug: pd.DataFrame, reach: float) -> None:
    surface = cells.pivot_table("value", "y", "x")
    colours = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach, "shading": "nearest"}
    image = axes.pcolormesh(surface.columns, surface.index, surface.to_numpy(), **colours)
    axes.plot(rug.x, rug.y, ".", color=style.INK, ms=1.5, alpha=0.45)
    figure.colorbar(image, ax=axes, pad=0.02, ticks=MaxNLocator(4), format=style.number)
    for which in "xy":
        _label(axes, which, cells.drop_duplicates(which))


def _label(axes: Axes, which: str, points: pd.DataFrame) -> None:
    axis, kind = getattr(axes, f"{which}axis"), points[f"{which}_kind"].iloc[0]
    name = style.short(points[f"{which}_name"].iloc[0], 28)
    if kind == "category":
        levels = points[f"{which}_level"].fillna("").tolist()
        if len(levels) > MOST_LEVELS:
            name = f"{name} ({len(levels):,} levels)"
        picks = np.unique(
            np.linspace(0, len(levels) - 1, 3 if len(levels) > MOST_LEVELS else len(levels)).round()
        )
        labels = [style.short(levels[int(pick)], 14) for pick in picks]
        is_crowded = which == "x" and len(labels) * (1 + max(map(len, labels))) > 24
        turned = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        axis.set_ticks(picks, labels, size=8.5, **turned)
    elif kind == "date":  # matplotlib counts days from 1970 too
        locator = AutoDateLocator(minticks=2, maxticks=5)  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        axis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    else:
        is_integer = bool((points[which] % 1 == 0).all())
        axis.set_major_locator(
            MaxNLocator(3 if points[which].abs().max() > 1e3 else 4, integer=is_integer)
        )
    axis.set_label_text(name)
