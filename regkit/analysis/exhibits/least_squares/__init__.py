"""Numbers behind the figures of what one fit is."""

from regkit.analysis.exhibits.least_squares import folds, profile, projection, residuals, surface

PLANS = {
    "surface": surface.plan_surface,
    "profile": profile.plan_profile,
    "projection": projection.plan_projection,
    "residuals": residuals.plan_residuals,
    "fold_roles": folds.plan_fold_roles,
}
