"""Least squares as least loss, as greatest likelihood and as a right angle."""

from regkit.report.figures import style
from regkit.report.figures.style import Plot
from regkit.report.figures.view import View, symbols


def three_views(view: View) -> Plot:
    profile = view.exhibit("profile")
    term = profile.term.iloc[0]
    own = profile[profile.term == term]
    fitted = own.weight.iloc[len(own) // 2]
    agree = own.loss.argmin() == len(own) // 2
    finding = "Least loss, greatest likelihood and right angles are one and the same fit"
    finding = finding if agree else "The penalty holds the fit away from the least loss"
    figure, grid = style.panels(3, finding, view.summary.label, symbols(view.summary.choice))
    grid[0].plot(own.weight, own.loss, color=style.TRAIN)
    grid[1].plot(own.weight, own.log_likelihood, color=style.TRAIN)
    for (name, line), colour in zip(
        profile.groupby("term", sort=False), style.SERIES, strict=False
    ):
        grid[2].plot(line.weight, line.cosine, color=colour, label=f" {style.short(str(name), 16)}")
    grid[2].axhline(0, color=style.GREY, lw=0.6)
    names = (
        "loss: half the mean squared error",
        "Gaussian log-likelihood",
        "cosine of residual and column",
    )
    for axes, name in zip(grid, names, strict=True):
        axes.axvline(fitted, color=style.CHOSEN, ls=":", label="the fit")
        style.labelled(axes, f"weight of {term}", name)
    style.legend(figure, grid[2], columns=7)
    return figure
