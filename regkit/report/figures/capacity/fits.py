"""Several trials' fitted functions, side by side."""

from collections.abc import Sequence

import pandas as pd

from regkit.analysis.exhibits.fits import TRUTH
from regkit.report.figures import style
from regkit.report.figures.style import Axes, Plot
from regkit.report.figures.view import View, symbols

MOST_PANELS = 12


def fits(views: Sequence[View]) -> Plot:
    shown = [(v, t) for v in views for t in v.exhibit("curves").trial.unique() if t != TRUTH]
    shown, first = shown[:MOST_PANELS], views[0]
    verdicts = [view.verdict(trial) for view, trial in shown]
    counts = {
        "underfit": "too stiff",
        "good": "good",
        "overfit": "bent to the noise",
        "no_signal": "no better than the mean",
    }
    tally = [f"{verdicts.count(v)} {words}" for v, words in counts.items() if v in verdicts]
    finding = f"Of {len(shown)} fits: {', '.join(tally)}" if tally else "The fits, side by side"
    if len(views) == 1 and tally:
        finding = f"{symbols(first.summary.choice)} is selected. {finding}"
    columns = {4: 2, 7: 4, 8: 4, 9: 5, 10: 5, 11: 4, 12: 4}.get(len(shown), 3)
    figure, grid = style.panels(len(shown), finding, columns=columns, height=2.4, sharey=True)
    for axes, (view, trial), verdict in zip(grid, shown, verdicts, strict=True):
        _over_data(axes, view, view.exhibit("curves"), trial)
        axes.locator_params("x", nbins=3)
        chosen = trial == view.summary.selected and len(view.own) > 1
        name = ", ".join(filter(None, [view.summary.family, view.label(trial)]))
        remark = f"{verdict}, selected" if chosen else verdict
        axes.set_title(
            f"{style.short(name, 130 // columns)}\n{remark}", weight="bold" if chosen else None
        )
    for axes in grid[-columns:]:
        axes.set_xlabel(style.short(first.summary.features[0], 24))
    for axes in grid[::columns]:
        axes.set_ylabel(style.short(first.target, 24))
    style.legend(figure, grid[0])
    return figure


def _over_data(axes: Axes, view: View, curves: pd.DataFrame, trial: int) -> None:
    points, truth = view.exhibit("points"), curves[curves.trial == TRUTH]
    style.scatter(axes, points, points.x, points.actual)
    if len(truth):
        axes.plot(truth.x, truth.y, "--", color=style.TRUTH, lw=1.3, label="truth")
    line = curves[curves.trial == trial]
    axes.plot(line.x, line.y, color=style.INK, lw=1.7, label="fit")
    low, high = points.actual.min(), points.actual.max()
    margin = (high - low or 1) * (0.3 if len(points) < 150 else 0.08)
    axes.set_ylim(low - margin, high + margin)
