"""Fitted functions over the data, and what they miss."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
import pandas as pd

from regkit.analysis.exhibits.fits import TRUTH
from regkit.report.figures import style
from regkit.report.figures.style import Axes, Plot
from regkit.report.figures.view import View, symbols

MOST_PANELS = 12


def fit(view: View) -> Plot | None:
    summary = view.summary
    if summary.selected is None:
        return None
    scores, curves = summary.scores, view.result.exhibit("curves", summary.number)
    part, name = ("test", "test") if "test_r2" in scores else ("train", "training")
    quality = f"has a {name} R² of {scores[f'{part}_r2']:.3f}" if f"{part}_r2" in scores else "fits"
    figure, axes = style.single(f"{symbols(summary.choice)} {quality}", summary.label)
    if curves is not None:
        _over_data(axes, view, curves, summary.selected)
        style.labelled(axes, summary.features[0], view.target)
    else:
        points = view.exhibit("points")
        scatter(axes, points, points.actual, points.predicted)
        ends = points.actual.min(), points.actual.max()
        axes.plot(ends, ends, color=style.INK, lw=1, label="perfect")
        style.labelled(axes, f"actual {view.target}", f"predicted {view.target}")
    style.legend(figure, axes)
    return figure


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


def residuals(view: View) -> Plot | None:
    if view.summary.selected is None:
        return None
    points = view.exhibit("points")
    misses = points.actual - points.predicted
    ranked = np.sort(misses[~points.is_test])
    normal = np.array([NormalDist().inv_cdf((i + 0.5) / len(ranked)) for i in range(len(ranked))])
    agreement = np.corrcoef(normal, ranked)[0, 1] if ranked.std() else 0.0
    finding = f"The residuals {'are close to' if agreement > 0.98 else 'depart from'} a Gaussian"
    detail = f"correlation with its quantiles {agreement:.3f}"
    figure, (left, right) = style.panels(2, finding, view.summary.label, detail)
    scatter(left, points, points.predicted, misses)
    left.axhline(0, color=style.INK, lw=1)
    style.labelled(left, f"predicted {view.target}", "actual − predicted")
    right.plot(normal, ranked, ".", color=style.TRAIN)
    right.plot(normal, ranked.mean() + ranked.std() * normal, color=style.INK, lw=1)
    style.labelled(right, "Gaussian quantile", "training residual")
    style.legend(figure, left)
    return figure


def scatter(axes: Axes, points: pd.DataFrame, x: pd.Series, y: pd.Series) -> None:
    look = {"ms": 5, "alpha": 0.9} if len(points) < 150 else {"ms": 3, "alpha": 0.5}
    test = points.is_test
    axes.plot(x[~test], y[~test], "o", color=style.TRAIN, mew=0, label="training rows", **look)
    if test.any():
        axes.plot(x[test], y[test], "^", color=style.GREY, mew=0, label="test rows", **look)


def _over_data(axes: Axes, view: View, curves: pd.DataFrame, trial: int) -> None:
    points, truth = view.exhibit("points"), curves[curves.trial == TRUTH]
    scatter(axes, points, points.x, points.actual)
    if len(truth):
        axes.plot(truth.x, truth.y, "--", color=style.TRUTH, lw=1.3, label="truth")
    line = curves[curves.trial == trial]
    axes.plot(line.x, line.y, color=style.INK, lw=1.7, label="fit")
    low, high = points.actual.min(), points.actual.max()
    margin = (high - low or 1) * (0.3 if len(points) < 150 else 0.08)
    axes.set_ylim(low - margin, high + margin)
