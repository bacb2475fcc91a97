"""Numbers behind the figures of capacity and penalties."""

from regkit.analysis.exhibits.capacity import bias_variance, learning, pair

PLANS = {
    "learning_curve": learning.plan_for_selected,
    "learning_curves": learning.plan_for_extremes,
    "pair": pair.plan_strongest_pair,
    "bias_variance": bias_variance.plan,
}
