"""Figures of forecasts and of several targets."""

from regkit.report.figures.kinds import Kind

KINDS = {
    "error_by_target": Kind("series.targets", suits=lambda view: len(view.summary.targets) > 1),
}
