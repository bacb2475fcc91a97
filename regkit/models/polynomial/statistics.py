"""What a fit says about itself."""

from collections.abc import Sequence

import numpy as np

from regkit.config.trial import Trial
from regkit.linalg.design import Design
from regkit.linalg.rows import Rows
from regkit.solvers.penalty import strengths
from regkit.support.arrays import Array, column_norms, or_one, r_squared


def is_least_squares(trial: Trial) -> bool:
    """Solved exactly, and without a penalty."""
    return trial.family == "normal" and not trial.lam


def by_trial(
    penalised: Array, errors: Array, dof: Array, rows: Rows, trials: Sequence[Trial]
) -> dict[str, Array]:
    """Columns of `trials.csv`, from the penalised weights (terms, trials, targets)."""
    measured = {
        "weight_norm": np.sqrt(np.einsum("jkt,jkt->k", penalised, penalised)),
        "nonzero": np.count_nonzero(penalised, axis=(0, 2)),
    }
    has_likelihood = [is_least_squares(trial) for trial in trials]
    if any(has_likelihood):
        for name, values in likelihood(errors, rows, dof[:, None]).items():
            combined = values.mean(axis=1) if name == "sigma" else values.sum(axis=1)
            measured[name] = np.where(has_likelihood & np.isfinite(combined), combined, np.nan)
    return measured


def of_model(
    errors: Array, totals: Array, rows: Rows, dof: float, per_sigma: Array | None
) -> dict[str, Array]:
    """A delivered model's statistics. Only least squares has standard errors `per_sigma`."""
    known = {"rmse": np.sqrt(errors / rows.weight), "r2": r_squared(errors, totals)}
    if per_sigma is not None:
        known |= likelihood(errors, rows, dof)
        mean_weight = rows.weight / rows.sample_size  # which σ has been freed of
        known["standard_errors"] = np.outer(per_sigma, known["sigma"] * mean_weight**0.5)
    return known


def degrees_of_freedom(design: Design, weights: Array, trials: Sequence[Trial]) -> Array:
    """The trace of the hat matrix, Σ s² / (s² + γ) over the singular values s of the terms.

    Under an L1 penalty only the terms with a nonzero weight count. A free intercept adds 1,
    and so does each independent control.
    """
    tau, gamma = np.array([strengths(trial) for trial in trials]).T
    dof = np.zeros(len(trials))
    if not tau.all():
        squares = design.svd[1][:, None] ** 2
        dof = np.where(gamma > 0, (squares / or_one(squares + gamma)).sum(axis=0), len(squares))
    if tau.any():
        active = weights[design.columns] != 0
        dof = np.where(tau > 0, active.sum(axis=0).mean(axis=1), dof)
        for i in np.flatnonzero(tau * gamma):  # the elastic net is ridge on each target's own terms
            dof[i] = np.mean([_ridge_trace(design.a[:, own], gamma[i]) for own in active[:, i].T])
    return np.asarray(dof + design.free_dof)


def _ridge_trace(a: Array, gamma: float) -> float:
    squares = np.linalg.eigvalsh(a.T @ a if a.shape[1] < len(a) else a @ a.T).clip(0)
    return float(np.sum(squares / (squares + gamma)))


def total_squares(design: Design) -> Array:
    """Of each target: about its mean, or about zero for a model without an intercept."""
    z = design.factor.z  # its first row holds the mean
    return column_norms(z if design.scaling.intercept == "none" else z[1:]) ** 2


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


def errors_per_sigma(design: Design) -> Array:
    """Least squares' standard errors at σ = 1, (terms,); NaN where the rows do not settle them."""
    if not design.has_unique_solution:
        return np.full(design.n_terms, np.nan)
    # The covariance is σ²·MMᵀ for the whitener M, here taken to plain powers.
    return column_norms(design.basis.plain(design.whitener).T)
