"""Least squares as least loss, as greatest likelihood and as a right angle."""

import numpy as np

from regkit.analysis.exhibits.least_squares.projection import RIGHT_ANGLE_FROM
from regkit.report.figures import style
from regkit.report.figures.style import Plot
from regkit.report.figures.view import View
from regkit.support.numbers import readable


def three_views(view: View) -> Plot:
    profile = view.exhibit("profile")
    term, angle, columns = profile[["term", "angle", "columns"]].iloc[0]
    own, lines = profile[profile.term == term], profile.groupby("term", sort=False)
    fitted = own.coefficient.iloc[len(own) // 2]
    if np.isnan(angle):
        finding = "The fit passes through every row: its loss is 0, and its likelihood has no bound"
    elif angle >= RIGHT_ANGLE_FROM:
        finding = "Least loss, greatest likelihood and right angles are one and the same fit"
    else:
        finding = f"{what_holds_back(view)} away from the least loss"
    figure, grid = style.panels(
        3,
        finding,
        view.summary.label,
        view.choice,
        f"on the training rows, the coefficient of {style.short(term)} is {readable(fitted, 4)}",
        f"the cosines of {len(lines)} of {columns:,} columns" if len(lines) < columns else "",
    )
    grid[0].plot(own.coefficient, own.loss, color=style.TRAIN)
    grid[1].plot(own.coefficient, own.log_likelihood, color=style.TRAIN)
    labels = style.shorten_all([str(name) for name, _ in lines], 24)
    for (_, line), label, colour in zip(lines, labels, style.SERIES, strict=False):
        # The space keeps a name that starts with _ in the legend.
        grid[2].plot(line.coefficient, line.cosine, color=colour, label=f" {label}")
    grid[2].axhline(0, color=style.GREY, lw=0.6)
    names = "loss: half the mean squared error", "log-likelihood", "cosine of residual and column"
    for axes, name in zip(grid, names, strict=True):
        axes.axvline(fitted, color=style.CHOSEN, ls=":", label="the fit")
        style.labelled(axes, f"coefficient of {term}", name)
    style.legend(figure, grid[2], columns=7)
    return figure


def what_holds_back(view: View) -> str:
    """The start of a sentence on a selected trial that is not the least-squares fit."""
    lam = view.own.loc[view.summary.selected].get("lam")
    return "The penalty holds the fit" if isinstance(lam, float) and lam > 0 else "The fit stops"
