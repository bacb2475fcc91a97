"""Figures of forecasts and of several targets."""

from regkit.analysis.exhibits.series.forecast import why_no_forecast
from regkit.report.figures.kinds import Kind
from regkit.report.figures.view import View


def _is_series(view: View) -> bool:
    """Rows with no time column have no exhibit, so under split=time alone they get no figure."""
    settings = view.own.iloc[0]
    return "lags" in settings.dropna() or settings.get("split") == "time"


KINDS = {
    "forecast": Kind("series.forecast", ("forecast",), why_no_forecast, _is_series),
    "error_by_target": Kind("series.targets", suits=lambda view: len(view.summary.targets) > 1),
}
