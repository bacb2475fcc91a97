"""Validation error against what the sweep varied."""

from typing import Any

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.ticker import NullLocator

from regkit.config.values import format_value
from regkit.report.figures import style
from regkit.report.figures.kinds import CURVE_SETTINGS
from regkit.report.figures.style import Plot
from regkit.report.figures.view import Row, View, symbols
from regkit.results import summary
from regkit.results.summary import describe

MOST_BARS = 12


def error_by(view: View, setting: str) -> Plot | None:
    if (best := view.best(view.trials.dropna(subset=setting))) is None:
        return None
    line, held = view.around(best, setting), describe(view.held(best, setting))
    band = view.band_name if view.summary.folds > 1 else ""
    figure, axes = style.single(
        _finding(view, best, setting), view.summary.family, held and f"at {symbols(held)}", band
    )
    x = style.setting_axis(axes, setting, line[setting])
    style.error_axis(axes, line[["train", "val", "high"]], floor=best[view.ranking] / 30)
    style.training_line(axes, x, line.train)
    if view.summary.folds:
        axes.fill_between(x, line.low, line.high, color=style.VAL, alpha=0.18, lw=0)
        axes.plot(x, line.val, "s-", color=style.VAL, label="validation")
        chosen = best.selected and len(view.family) == 1
        style.mark(
            axes, x[line.index.get_loc(best.trial)], best.val, "selected" if chosen else "lowest"
        )
    style.labelled(axes, style.SYMBOLS.get(setting, setting), view.error_name)
    style.legend(figure, axes)
    return figure


def heatmap(view: View) -> Plot | None:
    if (best := view.best(view.trials.dropna(subset=["degree", "lam"]))) is None:
        return None
    cells = view.around(best, "degree", "lam").drop_duplicates(["degree", "lam"])
    grid = cells.pivot(index="degree", columns="lam", values=view.ranking)
    held = describe(view.held(best, "degree", "lam"))
    finding = _finding(view, best, "degree", "lam")
    figure, axes = style.single(finding, view.summary.family, symbols(held), legend=False)
    # The colours are spent on the contenders, and not on errors that explode.
    errors = grid.to_numpy()
    low = max(np.nanmin(errors), 1e-30)
    high = max(min(np.nanquantile(errors, 0.85), 10 * low), 1.001 * low)
    image = axes.pcolormesh(errors.clip(low), norm=LogNorm(low, high), cmap="viridis_r")
    bar = figure.colorbar(image, ax=axes, extend="max", fraction=0.11, pad=0.02, aspect=24)
    ticks = np.geomspace(low, high, 5)
    bar.set_ticks(list(ticks), labels=[f"{tick:.4g}" for tick in ticks])
    bar.ax.yaxis.set_minor_locator(NullLocator())
    bar.set_label(style.short(f"{_part(view)} {view.error_name}"))
    axes.set_position(axes.get_position().translated(-0.035, 0))
    bar.ax.set_position(bar.ax.get_position().translated(-0.035, 0))
    for axis, values, most in ((axes.xaxis, grid.columns, 6), (axes.yaxis, grid.index, 12)):
        places = np.arange(0, len(values), -(-len(values) // most))
        axis.set_ticks(places + 0.5, [style.number(float(f"{v:.2g}")) for v in values[places]])
    cell = np.argmax(grid.columns == best.lam), np.argmax(grid.index == best.degree)
    style.mark(axes, cell[0] + 0.5, cell[1] + 0.5)
    style.labelled(axes, "λ", "degree")
    return figure


def rivals(view: View) -> Plot | None:
    """The best trial for each value of the settings that no curve shows."""
    names = [name for name in view.summary.varied if name not in CURVE_SETTINGS] or ["solver"]
    ranked = view.trials.dropna(subset=view.ranking).sort_values(view.ranking)
    kinds = ranked.drop_duplicates(names)
    is_shown = ranked.index.isin(kinds.index[:MOST_BARS])
    best = ranked[is_shown | (ranked.selected & (len(view.family) == 1))]
    which = "the best trial of each kind" if len(kinds) < len(ranked) else ""
    more = f"not drawn: {len(kinds) - MOST_BARS} worse" if len(kinds) > MOST_BARS else ""
    if len(kinds) < 2:
        return None
    labels = [view.label(trial) for trial in best.trial]
    finding = f"{labels[0]} has the lowest {_part(view)} error"
    band = view.band_name if view.summary.folds > 1 else ""
    figure, (axes,) = style.panels(
        1, finding, view.summary.family, which, more, band, height=1.2 + len(best) / 4
    )
    y = np.arange(len(best))
    axes.plot(best.train, y, "o", color=style.TRAIN, label="training")
    if view.summary.folds:
        axes.hlines(y, best.low, best.high, color=style.VAL, alpha=0.4, lw=3)
        axes.plot(best.val, y, "s", color=style.VAL, label="validation")
    if best.selected.any() and len(view.family) == 1:
        style.mark(axes, best[best.selected].val.iloc[0], y[best.selected][0])
    axes.set_yticks(y, [style.short(label, 48) for label in labels])
    axes.set(ylim=(len(best) - 0.5, -0.5), xlabel=style.short(view.error_name))
    style.legend(figure, axes)
    return figure


def wins(view: View) -> Plot | None:
    if not (counts := summary.wins(view.family)[:MOST_BARS]):
        return None
    labels, times = [symbols(choice) for choice, _ in counts], [count for _, count in counts]
    finding = f"{labels[0]} wins {times[0]} of {len(view.family)} seeds"
    figure, (axes,) = style.panels(1, finding, view.summary.family, height=1 + len(counts) / 4)
    axes.bar_label(axes.barh(range(len(counts)), times, color=style.VAL), padding=3)
    axes.set_yticks(range(len(counts)), [style.short(label, 48) for label in labels])
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set(ylim=(len(counts) - 0.5, -0.5), xlabel="seeds in which it is selected")
    return figure


def _part(view: View) -> str:
    return "validation" if view.summary.folds else "training"


def _finding(view: View, best: Row, *settings: str) -> str:
    words: dict[str, Any] = {"degree": "Degree ", "lam": "λ = ", "neighbors": "k = "}
    subject = " with ".join(
        words.get(name, f"{name} = ") + format_value(best[name]) for name in settings
    )
    if best.selected and best["select"] == "one_se" and len(view.family) == 1:
        return f"{subject} is the simplest within one standard error of the best"
    return f"{subject} has the lowest {_part(view)} error"
