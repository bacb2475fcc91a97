"""Numbers behind the figures of capacity and penalties."""

from regkit.analysis.exhibits import fits
from regkit.analysis.exhibits.capacity import bias_variance, irrelevant, learning, penalties

PLANS = {
    "predictions": fits.plan_predictions,
    "learning_curve": learning.plan_for_selected,
    "learning_curves": learning.plan_for_extremes,
    "fits_by_rows": learning.plan_fits,
    "penalty_or_rows": learning.plan_with_ridge,
    "pair": penalties.plan_strongest_pair,
    "controls": penalties.plan_controls,
    "bias_variance": bias_variance.plan,
    "many_fits": bias_variance.plan_many_fits,
    "irrelevant_features": irrelevant.plan,
}
