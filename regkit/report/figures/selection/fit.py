"""Fitted functions over the data, and what they miss."""

import pandas as pd

from regkit.analysis.exhibits.fits import TRUTH
from regkit.report.figures import style
from regkit.report.figures.style import Axes, Plot
from regkit.report.figures.view import View, symbols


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
        style.scatter(axes, points, points.actual, points.predicted)
        ends = points.actual.min(), points.actual.max()
        axes.plot(ends, ends, color=style.INK, lw=1, label="perfect")
        style.labelled(axes, f"actual {view.target}", f"predicted {view.target}")
    style.legend(figure, axes)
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
