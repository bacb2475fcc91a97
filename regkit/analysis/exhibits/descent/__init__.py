"""Numbers behind the figures of gradient descent."""

from regkit.analysis.exhibits.descent import planes, timings

PLANS = {"planes": planes.plan_planes, "timings": timings.plan}
