"""A few rows that move the whole fit: a stray value, a large Cook's distance or a gross error."""

from collections.abc import Iterator

import numpy as np

from regkit.analysis.checks.evidence import MOST_TARGETS, Evidence, Residuals
from regkit.analysis.refits import is_smooth
from regkit.errors import listing
from regkit.models.polynomial.robust import FULL_LEVERAGE, influence_of, leverages
from regkit.models.polynomial.statistics import is_least_squares
from regkit.support.arrays import Array, evenly_spread

FEWEST_VALUES = 10  # distinct ones, for a column to have a range of its own
LARGEST_STRAY_SHARE = 0.3
# A stray value's distance from the others, in their ranges. Skewed data has far values by nature,
# so a mere gap must be wider than that to a code: a negative whole number, or 99, 999, ...
WIDE_GAP, GAP_TO_A_CODE, GAP_BELOW_POSITIVES = 5, 1.5, 0.25
LARGE_COOKS_DISTANCE, LARGE_T = 1, 4
GROSS_ERROR, GROSS_SHARE = 10, 0.3  # in robust standard deviations, and of the squared error
MEDIAN_TO_DEVIATION = 1.4826  # for Gaussian noise
FEWEST_ROWS = 10
MOST_VALUES = 20_000_000


def check(evidence: Evidence) -> str | None:
    if evidence.is_generated:  # it has no cell to correct
        return None
    messages = (_on_residuals(evidence, own) for own in evidence.residuals)
    return _on_stray_values(evidence) or next(filter(None, messages), None)


def _on_stray_values(evidence: Evidence) -> str | None:
    """Repeated ones hide each other from Cook's distance, so they are sought by column."""
    index, found = evidence.training.index, dict[float, dict[str, Array]]()
    for name, values in _columns(evidence):
        if (stray := _stray_value(values[~np.isnan(values)])) is not None:
            found.setdefault(stray, {})[name] = index[values == stray]
    if not found:
        return None
    value, columns = max(found.items(), key=lambda item: sum(map(len, item[1].values())))
    rows = evidence.name_rows(np.unique(np.concatenate(list(columns.values()))))
    return (
        f"The value {value:.15g} of {listing(columns, 3)} in {rows} lies far from all the others."
        f" If it marks a gap or is a mistake, set 'dataset.na_values=[{value:.15g}]'."
    )


def _columns(evidence: Evidence) -> Iterator[tuple[str, Array]]:
    """The training rows of the numeric columns that stand in the file as they are."""
    recipe, rows = evidence.recipe, evidence.training
    targets = [] if recipe.lags else recipe.targets[:MOST_TARGETS]
    columns = [(name, rows.data.y[:, t]) for t, name in enumerate(targets)]
    columns += [(name, rows.data.x[:, j]) for name, j in evidence.numeric.items()]
    for name, values in columns[: max(MOST_VALUES // len(rows), 1)]:
        if name not in recipe.derived and name not in recipe.dates and name not in recipe.calendar:
            yield name, values[rows.index]


def _stray_value(values: Array) -> float | None:
    for value in map(float, (values.min(), values.max()) if len(values) else ()):
        rest = values[values != value]
        if value == 0 or len(rest) < (1 - LARGEST_STRAY_SHARE) * len(values):
            continue  # 0 mostly means none
        least, greatest, needed = rest.min(), rest.max(), float(WIDE_GAP)
        if value.is_integer() and value < 0:
            needed = GAP_BELOW_POSITIVES if least >= 0 and value <= -9 else GAP_TO_A_CODE
        elif value.is_integer() and value >= 99 and set(f"{value:.0f}") == {"9"}:
            needed = GAP_TO_A_CODE
        is_far = max(least - value, value - greatest) > needed * (greatest - least)
        if is_far and len(np.unique(rest[evenly_spread(len(rest), 1000)])) >= FEWEST_VALUES:
            return value
    return None


def _on_residuals(evidence: Evidence, residuals: Residuals) -> str | None:
    index, errors = residuals.index, residuals.scaled
    target = evidence.recipe.targets[residuals.target]
    if len(index) < FEWEST_ROWS:
        return None
    remedy = "Correct or delete it if it is wrong"
    is_positive = (evidence.sample.y > 0).all()
    if is_positive and all(t.target_transform == "none" for t in evidence.problem.trials):
        remedy += "; if it is right, try target_transform=none,log"
    if is_least_squares(evidence.trial):
        distances, t = cooks_distances(evidence, residuals)
        # The outermost rows of any polynomial have a large distance, though they are not off.
        distances = np.where(abs(t) > LARGE_T, distances, 0)
        if distances[worst := int(distances.argmax())] > LARGE_COOKS_DISTANCE:
            return (
                f"The fit of '{target}' hangs on {evidence.name_cases(index[[worst]])}, whose"
                f" Cook's distance is {distances[worst]:.3g}. {remedy}."
            )
    worst, typical = int(abs(errors).argmax()), MEDIAN_TO_DEVIATION * np.median(abs(errors))
    share = errors[worst] ** 2 / (errors @ errors)
    if (
        is_smooth(evidence.trial)
        and share > GROSS_SHARE
        and abs(errors[worst]) > GROSS_ERROR * typical
    ):
        return (
            f"Of the squared error of '{target}' on {len(index):,} training rows, {share:.0%} comes"
            f" from {evidence.name_cases(index[[worst]])}. {remedy}."
        )
    return None


def cooks_distances(evidence: Evidence, residuals: Residuals) -> tuple[Array, Array]:
    """Least squares' D = r²·h / (k·(1 − h)), and each row's t against the fit that lacks it.

    r = e / (σ·√(1 − h)) is the standardised residual, h the leverage and k the number of terms.
    """
    problem, trial, rows = evidence.problem, evidence.trial, evidence.training
    influence = influence_of(problem.fold(problem.full_fit, [trial]), trial)
    leverage, k = leverages(influence, residuals.index), influence.rank
    weights = rows.data.weights if rows.data.weights_are_counts else None
    mean_square = np.average(
        residuals.scaled**2, 0, None if weights is None else weights[residuals.index]
    )
    dof = np.float64(rows.sample_size - k)
    free = np.where(leverage < 1 - FULL_LEVERAGE, 1 - leverage, np.nan)
    r_squared = residuals.scaled**2 / (mean_square * rows.sample_size / dof * free)
    t = np.sqrt(r_squared * (dof - 1) / np.maximum(dof - r_squared, 0))
    return r_squared * leverage / (k * free), t
