"""Residuals that differ in spread, or that follow each other."""

from math import exp
from typing import NamedTuple

import numpy as np

from regkit.analysis.checks.evidence import Evidence, Residuals, ranks
from regkit.data.splits import way_of
from regkit.support.arrays import Array, evenly_spread

BINS, FEWEST_ROWS = 5, 40
MOST_ROWS, MOST_COLUMNS = 4_000, 30
# A finding must be both sure and large: among many rows, any real data departs a little.
FALSE_ALARMS, LARGE_RATIO = 0.01, 2
LARGE_CORRELATION, LARGE_Z = 0.3, 3
FEWEST_PAIRS = 20
SMOOTH = 0.1  # of the residuals' variance; neighbours that differ by less show misfit, not noise
PREDICTION = ""  # as the name of an axis, which no column can have


class UnevenNoise(NamedTuple):
    residuals: Residuals
    along: str  # a column's name, or PREDICTION
    ratio: float  # of the largest spread in a fifth of the rows to the smallest
    rises: bool  # with the prediction


def uneven_noise(evidence: Evidence) -> str | None:
    if not (found := find_uneven_noise(evidence)):
        return None
    along = "the prediction" if found.along == PREDICTION else f"'{found.along}'"
    ratio = f"{found.ratio:.1f}" if found.ratio < 100 else "over 100"
    return (
        f"The noise of '{evidence.recipe.targets[found.residuals.target]}' changes with {along}:"
        f" it is {ratio} times as large in one fifth of the rows as in another."
        f" {_remedy_for_noise(evidence, found.rises)}"
    )


def axes_of(evidence: Evidence, residuals: Residuals) -> dict[str, Array]:
    """What the residuals may depend on: the prediction, and the first numeric columns."""
    columns = list(evidence.numeric.items())[:MOST_COLUMNS]
    return {PREDICTION: residuals.predicted} | {name: residuals.x[:, j] for name, j in columns}


def find_uneven_noise(evidence: Evidence) -> UnevenNoise | None:
    """For the first target that has it, along the axis where it is greatest."""
    for residuals in evidence.residuals:
        if len(residuals.index) < FEWEST_ROWS:
            continue
        kept = evenly_spread(len(residuals.index), MOST_ROWS)
        axes = axes_of(evidence, residuals)
        alpha = FALSE_ALARMS / (len(axes) * len(evidence.residuals))
        tests = {n: _spread_along(axis[kept], residuals.scaled[kept]) for n, axis in axes.items()}
        found = {n: spreads for n, (p, spreads) in tests.items() if p < alpha}
        ratios = {name: spreads.max() / spreads.min() for name, spreads in found.items()}
        if max(ratios.values(), default=0) >= LARGE_RATIO:
            name = max(ratios, key=ratios.__getitem__)
            rises = PREDICTION in found and found[PREDICTION][-1] > found[PREDICTION][0]
            return UnevenNoise(residuals, name, ratios[name], rises)
    return None


def _spread_along(axis: Array, errors: Array) -> tuple[float, Array]:
    """The mean |residual| in each fifth along the axis, and Kruskal and Wallis's p-value for them.

    Each fifth's own line is taken out first, so that a missed curve does not pass for noise.
    """
    order = np.argsort(axis, kind="stable")
    axis, errors, n = axis[order], errors[order], len(axis)
    is_smooth = np.mean(np.diff(errors) ** 2) / 2 < SMOOTH * errors.var()
    if is_smooth or len(np.unique(axis)) < BINS:
        return 1.0, np.ones(BINS)
    sizes = []
    for u, e in zip(np.array_split(axis, BINS), np.array_split(errors, BINS), strict=True):
        u, e = u - u.mean(), e - e.mean()
        sizes.append(abs(e - u * (u @ e) / (u @ u or 1)))
    ranked = np.array_split(ranks(np.concatenate(sizes)) - (n - 1) / 2, BINS)
    h = 12 / (n * (n + 1)) * sum(own.sum() ** 2 / len(own) for own in ranked)
    return exp(-h / 2) * (1 + h / 2), np.array([own.mean() for own in sizes])  # χ², 4 dof


def _remedy_for_noise(evidence: Evidence, rises: bool) -> str:
    problem = evidence.problem
    if problem.case.validation.errors == "classical":
        return "Classical intervals are then wrong: set errors=robust."
    is_untried = all(trial.target_transform == "none" for trial in problem.trials)
    if rises and is_untried and (evidence.sample.y >= 0).all():
        return f"Try target_transform=none,{'log' if evidence.sample.y.all() else 'sqrt'}."
    return "If you know each row's variance, give its inverse as sample_weight=COLUMN."


def autocorrelation(evidence: Evidence) -> str | None:
    dataset, recipe = evidence.problem.dataset, evidence.recipe
    if dataset.groups is not None and not recipe.lags:
        return None  # rows of a group may be alike: the folds and the intervals allow for it
    for residuals in evidence.residuals:
        steps = np.diff(dataset.observations.y[residuals.index, residuals.target])
        if not recipe.lags and ((steps >= 0).all() or (steps <= 0).all()):
            continue  # rows that are sorted by their target have no order of their own
        correlation, pairs = _lag_one(residuals, dataset.groups if recipe.lags else None)
        if abs(correlation) > max(LARGE_CORRELATION, LARGE_Z / max(pairs, 1) ** 0.5):
            return (
                f"The residuals of '{recipe.targets[residuals.target]}' in neighbouring rows have"
                f" a correlation of {correlation:.2f}, {_remedy_for_order(evidence)}"
            )
    return None


def _lag_one(residuals: Residuals, series: Array | None) -> tuple[float, int]:
    """The rank correlation of each residual with the next, and the number of such pairs."""
    index, ranked = residuals.index, ranks(residuals.scaled)
    if series is not None:
        order = np.argsort(series[index], kind="stable")
        index, ranked = index[order], ranked[order]
    follows = np.diff(index) == 1 if series is None else np.diff(series[index]) == 0
    if (pairs := int(follows.sum())) < FEWEST_PAIRS:
        return 0.0, pairs
    return float(np.corrcoef(ranked[:-1][follows], ranked[1:][follows])[0, 1]), pairs


def _remedy_for_order(evidence: Evidence) -> str:
    if lags := evidence.recipe.lags:
        return f"so the past holds more than the model uses. Try lags={2 * lags}."
    if way_of(evidence.problem.dataset, evidence.problem.case.validation) == "shuffle":
        return (
            "so shuffled folds may flatter the model. Set split=time for a series, or else"
            " split=blocks or groups=COLUMN. In rows sorted by a feature, it is a missed curve."
        )
    return "so intervals are too narrow. For a series, try lags=3; for clusters, groups=COLUMN."
