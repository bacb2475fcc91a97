"""Every fold of leave-one-out from one fit, for least squares and ridge.

Without row i, its residual is e / (1 − h), for its residual e and leverage h under the fit to all
the rows (Sherman and Morrison). Under a penalty, that fit must have the fold's own penalty,
λ·wᵀ(I + Δ)w. Since Δ is small, e and h follow from the usual fit by a short series.

A residual is NaN where the row must be refitted after all.
"""

from collections.abc import Callable, Sequence

import numpy as np

from regkit.config.trial import Trial
from regkit.linalg.controls import partial_out
from regkit.linalg.design import Design
from regkit.linalg.fold_penalties import Changes, FoldPenalties
from regkit.linalg.rows import block_size
from regkit.linalg.scaling import ScalingRule
from regkit.models.folds import Fold
from regkit.models.polynomial.factors import design_of, scaling_rule
from regkit.solvers.normal import is_well_conditioned, ridge_path
from regkit.support.arrays import EPSILON, Array, column_norms

# Below this, 1 − h has lost too many digits to divide by.
LEAST_RESIDUAL_SHARE = 1e-4
# Ridge's h comes from raw powers, with an error of up to εκ². So 1 − h must also be large enough
# for the division to keep this relative accuracy...
ACCURACY = 1e-10
# ...but need never be above this, where a refit would be no more accurate.
SAFE_RESIDUAL_SHARE = 0.1
# Of ‖Δ‖. Each term of the series is then at most half the last, and no term becomes constant.
LARGEST_CHANGE = 0.5
# What the series may leave out, as a share of the residual or, if that is small, of a typical one.
TOLERANCE = 1e-12
MOST_TERMS = 60  # of the series: 2⁻⁶⁰ is below any rounding


def has_shortcut(fold: Fold, trials: Sequence[Trial]) -> list[bool]:
    """For a batch, on all the rows. Ridge's series is in raw powers, so λ must tame them."""
    lams = np.array([trial.lam or 0.0 for trial in trials])
    if not lams.any():
        return [True] * len(trials)
    design = partial_out(design_of(fold, trials[0]))
    is_known = FoldPenalties(design, scaling_rule(trials[0])).are_known
    return list((lams == 0) | (is_known & is_well_conditioned(design, lams)))


def residuals(fold: Fold, trials: Sequence[Trial], rows: Array) -> Array:
    """At these of the fold's rows, (rows, trials, targets), for trials that have the shortcut."""
    design, lams = design_of(fold, trials[0]), np.array([trial.lam or 0.0 for trial in trials])
    found = np.empty((len(rows), len(trials), design.z.shape[1]))
    if not lams.all():
        found[:, lams == 0] = _least_squares(design, rows)[:, None]
    if lams.any():
        rule = scaling_rule(trials[0])
        found[:, lams > 0] = _ridge(partial_out(design), rule, lams[lams > 0], rows)
    return found


def _least_squares(design: Design, rows: Array) -> Array:
    """No scaling changes the fit."""
    data, polynomial = design.rows.data, ridge_path(design, np.zeros(1)).polynomial[:, 0]
    residuals = np.empty((len(rows), data.y.shape[1]))
    size = block_size(design.n_terms)
    for start in range(0, len(rows), size):
        index = rows[start : start + size]
        terms = design.basis.expand(data.x[index])
        leverage = data.weights_at(index) * column_norms(design.whitener.T @ terms.T) ** 2
        residuals[start : start + size] = _left_out(data.y[index] - terms @ polynomial, leverage)
    return residuals


def _ridge(design: Design, rule: ScalingRule, lams: Array, rows: Array) -> Array:
    solution = ridge_path(design, lams)
    data, penalties = design.rows.data, FoldPenalties(design, rule)
    _, s, vt = design.svd
    squared_condition = (s.max(initial=0) ** 2 + lams) / (s.min(initial=np.inf) ** 2 + lams)
    least_shares = EPSILON * squared_condition / ACCURACY
    least_shares = least_shares.clip(LEAST_RESIDUAL_SHARE, SAFE_RESIDUAL_SHARE)
    typical = np.sqrt(design.factor.squared_errors(solution.polynomial) / penalties.total)
    residuals = np.empty((len(rows), len(lams), data.y.shape[1]))
    # Each block makes its own shrinkage matrices, so it should be much taller than they are.
    size = max(block_size(design.n_terms), 8 * len(s))
    for start in range(0, len(rows), size):
        index = rows[start : start + size]
        x, weights = data.x[index], data.weights_at(index)
        changes, (phi, free_leverage) = penalties.at(x, weights), design.as_rows_of_a(x)
        errors = data.y[index, None] - design.basis.evaluate(x, solution.polynomial)
        leverages = free_leverage[:, None] + (phi @ vt.T) ** 2 @ (1 / (s[:, None] ** 2 + lams))
        for i, lam in enumerate(lams):
            e, h = errors[:, i], leverages[:, i]
            h[~(changes.norm < LARGEST_CHANGE)] = np.nan
            if changes.norm.any():
                w = solution.weights[design.columns, i]
                _add_series(e, h, phi, weights, w, lam, design, changes, typical[i])
            residuals[start : start + size, i] = _left_out(e, weights * h, least_shares[i])
    # A level's only row gets the average of the other levels' effects, and not its own.
    for levels in data.levels:
        counts = np.bincount(levels[design.rows.index])
        residuals[counts[levels[rows]] == 1] = np.nan
    return residuals


def _add_series(
    e: Array,
    h: Array,
    phi: Array,
    weights: Array,
    w: Array,
    lam: float,
    design: Design,
    changes: Changes,
    typical: Array,
) -> None:
    """Change each row's e and h, in place, to those under its own fold's penalty.

    With M = λ(aᵀa + λI)⁻¹, z₀ = Mφ and zₖ₊₁ = −MΔzₖ, they become

        e + Σ wᵀΔzₖ    and    h − Σ z₀ᵀΔzₖ / λ.

    The terms after the k-th add at most ‖Δzₖ‖·‖M‖ / (1 − ‖M‖‖Δ‖) times ‖Δw‖, or ‖Δz₀‖ / λ.
    A row is done when that no longer shows in its residual.
    """
    shrink, norm = _shrinkage(design, lam)
    gain = norm / (1 - norm * changes.norm)
    rows: Array | slice = slice(None)
    z = first = shrink(phi)
    for term in range(MOST_TERMS):
        changed = changes.times(z, rows)
        e[rows] += changed @ w
        h[rows] -= np.einsum("ij,ij->i", changed, first[rows]) / lam
        lengths = column_norms(changed.T)
        if not term:
            reach_of_e = gain[:, None] * changes.lengths(w)
            reach_of_h = gain * weights * lengths / lam
        share = (1 - weights[rows] * h[rows])[:, None]
        reach = reach_of_e[rows] + reach_of_h[rows, None] * abs(e[rows]) / share
        allowed = TOLERANCE * np.maximum(abs(e[rows]), share * typical)
        if not (goes_on := (lengths[:, None] * reach > allowed).any(axis=1)).any():
            return
        rows, z = np.arange(len(e))[rows][goes_on], shrink(-changed[goes_on])
    h[rows] = np.nan


def _shrinkage(design: Design, lam: float) -> tuple[Callable[[Array], Array], float]:
    """What multiplies rows by M = λ(aᵀa + λI)⁻¹, and ‖M‖. Where `a` has no rank, M is 1."""
    _, s, vt = design.svd
    if len(s) < vt.shape[1]:
        kept = s**2 / (s**2 + lam)
        return lambda rows: rows - (rows @ vt.T * kept) @ vt, 1.0
    matrix = vt.T * (lam / (s**2 + lam)) @ vt
    return lambda rows: rows @ matrix, float(lam / (s.min(initial=np.inf) ** 2 + lam))


def _left_out(residuals: Array, leverage: Array, least: float = LEAST_RESIDUAL_SHARE) -> Array:
    """e / (1 − h), or NaN where 1 − h is not above `least`."""
    share = 1 - leverage
    return np.asarray(residuals / np.where(share > least, share, np.nan)[:, None])
