"""Numbers behind the figures of what one fit is."""

from regkit.analysis.exhibits.least_squares import profile

PLANS = {"profile": profile.plan_profile}
