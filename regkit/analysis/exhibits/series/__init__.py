"""Numbers behind the figures of forecasts."""

from typing import Any

PLANS: dict[str, Any] = {}
