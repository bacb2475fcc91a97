"""Numbers behind the figures of forecasts."""

from regkit.analysis.exhibits.series import forecast

PLANS = {"forecast": forecast.plan_forecast}
