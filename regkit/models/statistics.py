"""What a fit says about itself."""

from collections.abc import Sequence

import numpy as np

from regkit.config.schema import Trial
from regkit.config.trial import strengths
from regkit.linalg.design import Design
from regkit.linalg.rows import Rows, block_size
from regkit.models.fitting import Fit, weighted_squares
from regkit.support.arrays import Array, column_norms, or_one


def errors_and_freedom(fit: Fit, trials: Sequence[Trial]) -> tuple[Array, Array]:
    """Squared errors on the fitted rows (trials, targets), and effective degrees of freedom."""
    design, solution = fit
    if solution.smooth:
        x, y, weights = design.rows.take()
        predictions, own_share = solution.smooth(x)
        return weighted_squares(predictions - y[:, None], weights), own_share.sum(axis=0)
    errors = design.factor.squared_errors(solution.polynomial)
    return errors, _freedom(design, solution.weights, trials) + design.first


def fitted_errors(fit: Fit) -> Array:
    if fit.solution.smooth:
        return errors_and_freedom(fit, [])[0]
    return fit.design.factor.squared_errors(fit.solution.polynomial)


def leave_one_out_residuals(fit: Fit, rows: Array) -> Array:
    """Least squares' e / (1 − h) at these fitted rows; NaN where h is too close to 1 to trust."""
    design, data = fit.design, fit.design.rows.data
    residuals = np.empty((len(rows), data.y.shape[1]))
    for start in range(0, len(rows), size := block_size(design.count)):
        index = rows[start : start + size]
        terms = design.basis.expand(data.x[index])
        leverage = column_norms(design.whitener.T @ terms.T) ** 2
        spare = 1 - (leverage if data.weights is None else leverage * data.weights[index])
        misses = data.y[index] - terms @ fit.solution.polynomial[:, 0]
        residuals[start : start + size] = misses / np.where(spare > 1e-4, spare, np.nan)[:, None]
    return residuals


def _freedom(design: Design, weights: Array, trials: Sequence[Trial]) -> Array:
    """The trace of the hat matrix at the optimum; under L1, on the nonzero weights alone."""
    tau, gamma = np.array([strengths(trial) for trial in trials]).T
    freedom = np.zeros(len(trials))
    if not tau.all():
        squares = design.svd[1][:, None] ** 2
        freedom = np.where(gamma > 0, (squares / or_one(squares + gamma)).sum(axis=0), len(squares))
    if tau.any():
        active = weights[design.columns] != 0
        freedom = np.where(tau > 0, active.sum(axis=0).mean(axis=1), freedom)
        for i in np.flatnonzero(tau * gamma):
            traces = [_shrunk(design.a[:, chosen], gamma[i]) for chosen in active[:, i].T]
            freedom[i] = np.mean(traces)
    return freedom


def _shrunk(a: Array, gamma: float) -> float:
    squares = np.linalg.eigvalsh(a.T @ a if a.shape[1] < len(a) else a @ a.T).clip(0)
    return float(np.sum(squares / (squares + gamma)))


def total_squares(design: Design) -> Array:
    """Of each target: about its mean, or about zero for a model without an intercept."""
    return column_norms(design.factor.z[design.scaling.intercept != "none" :]) ** 2


def r_squared(errors: Array, totals: Array) -> Array:
    """A constant target has no variance to explain."""
    return np.asarray(1 - errors / np.where(totals > 0, totals, np.nan))


def likelihood(errors: Array, rows: Rows, dof: Array | float) -> dict[str, Array]:
    """For least squares with Gaussian noise, from the weighted sums of squared errors.

    Relative weights are scaled to a mean of 1, and row i has the variance σ²/wᵢ. AIC and BIC
    count the coefficients, not the noise.
    """
    n, weights = rows.sample_size, rows.data.weights
    errors = errors * (n / rows.weight)
    residual_dof = np.where(n > dof + 1e-9, n - dof, np.nan)
    with np.errstate(divide="ignore"):
        log = -n / 2 * (np.log(2 * np.pi * errors / n) + 1)
    if weights is not None and not rows.data.weights_are_counts:
        log += np.log(weights[rows.index] * (n / rows.weight)).sum() / 2
    log = np.where(np.isnan(residual_dof), np.nan, log)
    return {
        "sigma": np.sqrt(errors / residual_dof),
        "log_likelihood": log,
        "aic": 2 * dof - 2 * log,
        "bic": np.log(n) * dof - 2 * log,
    }


def standard_errors(design: Design, sigma: Array) -> Array:
    """Of least squares' coefficients, (terms, targets); NaN where the rows do not settle them."""
    if not design.determined:
        return np.full((design.count, len(sigma)), np.nan)
    mean_weight = design.rows.weight / design.rows.sample_size  # which σ has been freed of
    return np.outer(column_norms(design.basis.plain(design.whitener).T), sigma * mean_weight**0.5)
