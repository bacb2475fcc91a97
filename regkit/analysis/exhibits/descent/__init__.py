"""Numbers behind the figures of gradient descent."""

from regkit.analysis.exhibits.descent import costs, planes, rival, slices, timings

PLANS = {
    "planes": planes.plan_planes,
    "parabola": slices.plan_parabola,
    "valley": slices.plan_valley,
    "ridge_rival": rival.plan,
    "timings": timings.plan,
    "costs": costs.plan,
}
