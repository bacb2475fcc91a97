"""What a model says: each feature's curve with its band, and each pair as a map."""

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from regkit.analysis.effects import BAND, is_clear
from regkit.errors import counted
from regkit.report.figures import style
from regkit.report.figures.style import Axes, Plot
from regkit.report.figures.view import View
from regkit.support.arrays import evenly_spread

MOST_LEVELS = 12  # that are named along one axis
TIED_WITHIN = 0.05
LONGEST_NAME, LONGEST_LEVEL = 60, 18  # in characters


def effects(view: View) -> Plot | None:
    table = view.exhibit("effects")
    listed = table[table.part == "listed"]
    drawn = list(table[table.part != "listed"].groupby("effect"))
    if not drawn:
        return None
    target = table.target.iloc[0]
    curves = table[table.part == "curve"]
    # A table of maps alone has no such column.
    band = BAND * curves.get("standard_error", pd.Series(0.0, curves.index)).fillna(0)
    half = band.clip(upper=curves.value.abs().max())  # one vast band would flatten every curve
    low, high = (curves.value - half).min(), (curves.value + half).max()
    margin = 0.04 * (high - low or 1)
    low, high = low - 3 * margin, high + margin  # with room for the rug
    reach = float(table.value.abs().max()) or 1.0  # of every map's colours

    details = ["strongest first, each with the other features held fixed", view.summary.label]
    if rest := len(listed) - len(drawn):
        details.append(f"not drawn: {counted(rest, 'other effect')}")
    if ((curves.value - band < low) | (curves.value + band > high)).any():
        details.append("the widest bands run off the scale")
    finding = _finding(listed, curves, target)
    columns = 2 if len(drawn) == 4 else 3 if len(drawn) < 10 else 4
    figure, grid = style.panels(len(drawn), finding, *details, columns=columns, height=2.7)
    features = table.filter(["x_name", "y_name"]).melt().value.dropna().unique()
    names = dict(zip(features, style.shorten_all(features, LONGEST_NAME), strict=True))
    measure = f"effect on {style.short(target, LONGEST_NAME)}"
    for axes, (_, rows) in zip(grid, drawn, strict=True):
        rug = rows[rows.part == "rug"]
        if len(cells := rows[rows.part == "map"]):
            _map(figure, axes, cells, rug, reach, measure)
            for which in "xy":
                _label(axes, which, cells.drop_duplicates(which), names)
        else:
            curve = rows[rows.part == "curve"]
            if curve.x_kind.iloc[0] == "category" and len(curve) > MOST_LEVELS:
                curve = curve.sort_values("value")
            _curve(axes, curve, rug)
            _label(axes, "x", curve, names)
            # One scale for all, so that a weak effect looks weak.
            axes.set(ylim=(low, high), ylabel=measure)
    _legend(figure, table, has_bands=bool(band.any()))
    return figure


def _finding(listed: pd.DataFrame, curves: pd.DataFrame, target: str) -> str:
    """Maps and the effects that are not drawn have no bands, so are never called unclear."""
    unclear = {
        number
        for number, curve in curves.groupby("effect")
        if not is_clear(curve.value.to_numpy(), curve.standard_error.fillna(0).to_numpy())
    }
    if len(unclear) == len(listed):
        return f"No feature has a clear effect on {target}"
    strengths, names = listed.strength.to_numpy(), list(listed.name)
    if len(names) == 1 or not strengths[0] or listed.effect.iloc[0] in unclear:
        return f"The effects on {target}"
    *others, last = names[: np.count_nonzero(strengths > (1 - TIED_WITHIN) * strengths[0])]
    if others:
        return f"{', '.join(others)} and {last} have about equally strong effects on {target}"
    return f"{last} has the strongest effect on {target}"


def _legend(figure: Plot, table: pd.DataFrame, has_bands: bool) -> None:
    """Of the marks that are drawn."""
    curves, maps, rugs = (set(table.effect[table.part == p]) for p in ("curve", "map", "rug"))
    marks = [
        (curves, "effect", Line2D([], [], color=style.TRAIN)),
        (has_bands, f"± {BAND} standard errors", Patch(color=style.TRAIN, alpha=0.2, lw=0)),
        (curves & rugs, "rows", Line2D([], [], color=style.GREY, marker="|", ms=7, ls="")),
        (maps & rugs, "rows, on a map", Line2D([], [], color=style.INK, marker=".", ls="")),
    ]
    if shown := {label: mark for is_drawn, label, mark in marks if is_drawn}:
        figure.legend(shown.values(), shown.keys())


def _curve(axes: Axes, curve: pd.DataFrame, rug: pd.DataFrame) -> None:
    axes.axhline(0, color=style.GREY, lw=0.6)
    half = BAND * curve.standard_error.fillna(0)
    if curve.x_kind.iloc[0] == "category":
        x = np.arange(len(curve))
        width = min(8, 150 / len(x))
        axes.vlines(x, curve.value - half, curve.value + half, style.TRAIN, alpha=0.25, lw=width)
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


def _map(
    figure: Plot, axes: Axes, cells: pd.DataFrame, rug: pd.DataFrame, reach: float, measure: str
) -> None:
    surface = cells.pivot_table("value", "y", "x")
    colours = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach, "shading": "nearest"}
    image = axes.pcolormesh(surface.columns, surface.index, surface.to_numpy(), **colours)
    axes.plot(rug.x, rug.y, ".", color=style.INK, ms=1.5, alpha=0.45)
    figure.colorbar(image, ax=axes, ticks=MaxNLocator(4), label=measure)


def _label(axes: Axes, which: str, points: pd.DataFrame, names: dict[str, str]) -> None:
    axis, kind = getattr(axes, f"{which}axis"), points[f"{which}_kind"].iloc[0]
    name = names[points[f"{which}_name"].iloc[0]]
    if kind == "category":
        levels = style.shorten_all(points[f"{which}_level"].fillna(""), LONGEST_LEVEL)
        picks = evenly_spread(len(levels), MOST_LEVELS)
        if len(picks) < len(levels):
            name = f"{name} ({len(picks)} of {len(levels):,} levels named)"
        axis.set_ticks(picks, [levels[pick] for pick in picks])
    elif kind == "date":  # matplotlib counts days from 1970 too
        locator = AutoDateLocator(minticks=2, maxticks=5)  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        axis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    else:
        is_integer = bool((points[which] % 1 == 0).all())
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], integer=is_integer))
    axis.set_label_text(name)
