"""What degree, penalties and the loss do to the weights."""

import numpy as np
import pandas as pd

from regkit.config.values import format_value
from regkit.report.figures import style
from regkit.report.figures.bowl import Bowl
from regkit.report.figures.style import Axes, Plot
from regkit.report.figures.view import View

NAMED_PATHS = 7
MOST_PATHS = 150


def weights(view: View) -> Plot | None:
    if (best := view.best(view.trials.dropna(subset="weight_norm"))) is None:
        return None
    line = view.around(best, "degree").query("weight_norm > 0")
    if len(line) < 2:
        return None
    norms = line.weight_norm
    finding = (
        f"From degree {line.degree.iloc[0]:g} to {line.degree.iloc[-1]:g} the weights' norm goes"
        f" from {style.number(norms.iloc[0])} to {style.number(norms.iloc[-1])}"
    )
    figure, axes = style.single(finding, view.summary.label)
    each = _weights_of(view, line).query("weight != 0")
    axes.plot(line.degree[each.trial], abs(each.weight), ".", color=style.GREY, label="one weight")
    axes.plot(
        style.setting_axis(axes, "degree", line.degree),
        norms,
        "D-",
        color=style.SERIES[0],
        label="‖w‖",
    )
    if best.selected and best.weight_norm:
        style.mark(axes, best.degree, best.weight_norm)
    style.error_axis(axes, np.concatenate([norms, abs(each.weight)]), floor=norms.min() / 100)
    style.labelled(axes, "degree", "size of the weights of the scaled terms")
    style.legend(figure, axes)
    return figure


def paths(view: View) -> Plot | None:
    groups = view.trials.dropna(subset=["lam", "weight_norm"]).groupby("penalty", sort=False)
    bests = [
        best for _, group in groups if (best := view.best(group.query("degree > 0"))) is not None
    ]
    lines = [view.around(best, "lam").dropna(subset="weight_norm") for best in bests]
    if not lines:
        return None
    tables = [_weights_of(view, line).pivot_table("weight", "trial", "term") for line in lines]
    tables = [table.reindex(line.index) for table, line in zip(tables, lines, strict=True)]
    chosen = [table.loc[best.trial] for table, best in zip(tables, bests, strict=True)]
    kept = [
        f"{best.penalty.replace('_', ' ')} keeps {np.count_nonzero(w)} of {len(w)}"
        for best, w in zip(bests, chosen, strict=True)
    ]
    finding = f"Weights shrink as λ grows; at its best λ, {', '.join(kept)}"
    figure, grid = style.panels(len(lines), finding, view.summary.label, height=3.7, sharey=True)
    named = list(pd.concat(chosen, axis=1).abs().max(axis=1).nlargest(NAMED_PATHS).index)
    for axes, best, line, table in zip(grid, bests, lines, tables, strict=True):
        x = style.setting_axis(axes, "lam", line.lam)
        rest = table.drop(columns=named, errors="ignore")
        if len(others := rest.abs().max().nlargest(MOST_PATHS).index):
            axes.plot(x, rest[others], color="#BBBBBB", lw=0.8)
        for term, colour in zip(named, style.SERIES, strict=False):
            path = table.get(term, np.full(len(x), np.nan))
            axes.plot(x, path, color=colour, label=f" {style.short(term, 16)}")
        axes.axvline(x[line.index.get_loc(best.trial)], color=style.CHOSEN, ls=":", label="best λ")
        axes.set_title(f"{best.penalty}, degree {format_value(best.degree)}")
    # On a linear axis, weights that explode at tiny λ would flatten all the rest.
    reach = 4 * max(float(abs(w).max()) for w in chosen)
    if reach and max(float(table.abs().max().max()) for table in tables) > reach:
        grid[0].set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(reach / 4)), linscale=2)
        grid[0].yaxis.set_major_formatter(style.number)
        grid[0].yaxis.set_ticks([], minor=True)
    grid[0].set_ylabel("weight of the scaled term")
    style.legend(figure, grid[0], columns=4 if len(grid) < 3 else 8)
    return figure


def penalty_balls(view: View) -> Plot | None:
    pair = view.exhibit("pair").iloc[0]
    bowl = Bowl.of(pair)
    if not (size := float(abs(bowl.bottom).max())):
        return None
    angles = np.linspace(0, 2 * np.pi, 1441)
    circle = np.array([np.cos(angles), np.sin(angles)])
    balls = {"lasso: |w₁| + |w₂| ≤ t": circle / abs(circle).sum(axis=0), "ridge: ‖w‖ ≤ t": circle}
    # The largest of a few budgets t that is tight enough to zero a weight.
    for radius in size * np.array([0.55, 0.45, 0.35, 0.25]):
        touches = [radius * ball[:, np.argmin(bowl(*(radius * ball)))] for ball in balls.values()]
        if corner := abs(touches[0]).min() < 1e-9 * radius:
            break
    finding = "The loss meets the L1 ball at a corner, where one weight is 0"
    finding = finding if corner else "The loss meets the L1 ball nearer a corner than the L2 ball"
    figure, grid = style.panels(
        2, finding, "two terms fitted alone", view.summary.label, height=3.5
    )
    centre, reach = 0.75 * bowl.bottom, 1.35 * size
    for axes, (title, ball), touch in zip(grid, balls.items(), touches, strict=True):
        x, y = np.meshgrid(*(np.linspace(c - reach, c + reach, 120) for c in centre))
        levels = bowl.least + (bowl(*touch) - bowl.least) * np.array([0.1, 0.4, 1.0])
        axes.contour(x, y, bowl(x, y), levels, colors=style.TRAIN, linewidths=[0.7, 0.7, 1.5])
        axes.fill(*(radius * ball), color=style.SERIES[0], alpha=0.3, label="allowed weights")
        axes.plot(*bowl.bottom, "+", color=style.TRAIN, ms=10, label="least squares")
        axes.plot(*touch, "o", color=style.CHOSEN, ms=7, label="penalised answer")
        _crosshair(axes)
        axes.set(title=title)
        style.labelled(axes, f"w₁: {pair['first']}", f"w₂: {pair['second']}")
    style.legend(figure, grid[0])
    return figure


def _weights_of(view: View, trials: pd.DataFrame) -> pd.DataFrame:
    table = view.result.table("coefficients")
    table = table[table.trial.isin(trials.index)]
    return table[(table.target == view.target) & (table.term != "intercept")]


def _crosshair(axes: Axes) -> None:
    axes.axhline(0, color=style.GREY, lw=0.6)
    axes.axvline(0, color=style.GREY, lw=0.6)
