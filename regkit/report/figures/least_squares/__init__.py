"""Figures of what one fit is: its residuals, its geometry and its folds."""

from regkit.report.figures.kinds import Kind

KINDS = {
    "residuals": Kind("least_squares.residuals", ("points",)),
    "three_views": Kind("least_squares.readings", ("profile",)),
}
