"""Whether the selected trial's residuals bend, fan out or have odd tails.

They are the residuals that the checks read, and the fan is the `uneven_noise` check itself, so
the figure and the checks cannot disagree. As there, a finding must be both sure and large.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from regkit.analysis.checks.evidence import Evidence, Residuals
from regkit.analysis.checks.noise import (
    BINS,
    FALSE_ALARMS,
    FEWEST_ROWS,
    PREDICTION,
    axes_of,
    find_uneven_noise,
)
from regkit.analysis.effects import transformed_name
from regkit.analysis.exhibits.least_squares.projection import EXACT
from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.analysis.refits import is_smooth
from regkit.analysis.selected import predict_with
from regkit.models.base import FittedModel
from regkit.search.problem import Problem
from regkit.support.arrays import Array, evenly_spread

MOST_POINTS = 1_000  # in a panel
ROWS_PER_KNOT, FEWEST_KNOTS, MOST_KNOTS = 75, 2, 8
LARGE_BEND = 0.05  # of the residuals' variance
# Excess kurtosis is 0 for a Gaussian, 3 for Laplace's law and −1.2 for a uniform one.
HEAVY_KURTOSIS, LIGHT_KURTOSIS = 1.0, -0.7
LARGE_SKEW = 0.5
ROUNDING = 1e-8  # of the hinges, whose axis has a standard deviation of 1


class Bend(NamedTuple):
    """A broken line through the residuals, and what it adds to a straight one."""

    trend: Array
    share: float  # of their variance
    p_value: float


def plan_residuals(result: ProblemResult) -> list[Analysis]:
    if result.selected is None or result.scored is None:
        return []
    job = partial(_residuals, index=result.selected, fitted=result.scored)
    return [result.analysis(job, [result.selected], fits=0)]


def _residuals(problem: Problem, index: int, fitted: FittedModel) -> dict[str, Any]:
    """The `point`s and the `line` of each `panel`, with its `finding`: none, untested or a word."""
    # What follows `fitted` concerns the selection, which the checks of noise do not read.
    evidence = Evidence(
        problem, index, fitted, np.zeros(0), None, beats_the_mean=True, verdict=None, is_best=True
    )
    with np.errstate(all="ignore"):
        uneven = find_uneven_noise(evidence)
    targets, tested = evidence.recipe.targets, evidence.residuals
    residuals = uneven.residuals if uneven else tested[0] if tested else _plain_residuals(evidence)
    errors, target = residuals.scaled, targets[residuals.target]

    axes = axes_of(evidence, residuals)
    fan_axis = uneven.along if uneven else PREDICTION
    can_test = bool(tested) and len(errors) >= FEWEST_ROWS
    bend_axis, trend, bends = _strongest_bend(axes, errors)
    panels = {
        "bend": _Panel(bend_axis, (axes[bend_axis], errors), (axes[bend_axis], trend), bends),
        "fan": _fan(fan_axis, axes[fan_axis], errors, uneven is not None),
        "tails": _tails(errors, can_test),
    }
    parts = []
    for name, panel in panels.items():
        for mark, (x, y) in (("point", panel.points), ("line", panel.line)):
            kept = np.argsort(x, kind="stable")[evenly_spread(len(x), MOST_POINTS)]
            finding = panel.finding if can_test else "untested"
            labels = {"panel": name, "mark": mark, "along": panel.along, "finding": finding}
            parts.append(
                {n: np.full(len(kept), v) for n, v in labels.items()} | {"x": x[kept], "y": y[kept]}
            )
    transform = evidence.trial.target_transform if tested else "none"
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]} | {
        "target": transformed_name(target, transform),
        "rows": len(errors),
        "has_noise": bool(tested),
        "is_exact": bool(abs(errors).max() <= EXACT * abs(residuals.predicted).max()),
        "are_held_out": bool(tested) and not is_smooth(evidence.trial),
    }


def _plain_residuals(evidence: Evidence) -> Residuals:
    """Where the checks see no noise to test, there is still something to draw."""
    x, y, _ = evidence.sample
    predicted = predict_with(evidence.fitted, evidence.problem, x)[:, 0]
    return Residuals(0, evidence.sampled.index, x, predicted, y[:, 0] - predicted)


class _Panel(NamedTuple):
    along: str
    points: tuple[Array, Array]
    line: tuple[Array, Array]
    finding: str


def _strongest_bend(axes: dict[str, Array], errors: Array) -> tuple[str, Array, str]:
    """Its axis, its trend and the finding. Each axis gets an equal share of the false alarms."""
    bends = {name: bend_along(axis, errors) for name, axis in axes.items()}
    shares = {
        name: bend.share
        for name, bend in bends.items()
        if bend.p_value < FALSE_ALARMS / len(axes) and bend.share >= LARGE_BEND
    }
    # The prediction is the usual axis, so a column takes its place only if it shows no bend.
    name = PREDICTION if PREDICTION in shares or not shares else max(shares, key=shares.__getitem__)
    finding = "bend" if shares else "slope" if _slopes(axes[PREDICTION], errors) else "none"
    return name, bends[name].trend, finding


def _slopes(predicted: Array, errors: Array) -> bool:
    """Least squares leaves no slope, but a penalty or an unfinished descent does.

    With no slope, the products S of the two centred vectors have the mean 0, and (ΣS)²/ΣS² is χ²₁.
    """
    from scipy.special import chdtrc

    products = (predicted - predicted.mean()) * (errors - errors.mean())
    if products.mean() ** 2 <= LARGE_BEND * predicted.var() * errors.var():
        return False
    return bool(chdtrc(1, products.sum() ** 2 / np.sum(products**2)) < FALSE_ALARMS)


def bend_along(axis: Array, errors: Array) -> Bend:
    """Wooldridge's robust score test of a broken line against a straight one.

    Take a straight line out of the residuals e and out of the hinges H = max(axis − knot, 0).
    With no bend, the products S = e·H have the mean 0, and 1ᵀS(SᵀS)⁻¹Sᵀ1 is χ² with rank(H)
    degrees of freedom. That holds for noise of any spread, so a fan does not pass for a bend.
    """
    from scipy.special import chdtrc

    u = (axis - axis.mean()) / (axis.std() or 1)
    count = int(np.clip(len(u) // ROWS_PER_KNOT, FEWEST_KNOTS, MOST_KNOTS))
    knots = np.unique(np.quantile(u, np.arange(1, count + 1) / (count + 1)))
    line = np.column_stack([np.ones(len(u)), u])
    both = np.column_stack([errors, np.maximum(u[:, None] - knots, 0)])
    both -= line @ np.linalg.lstsq(line, both, rcond=None)[0]
    rest, (directions, sizes, _) = both[:, 0], np.linalg.svd(both[:, 1:], full_matrices=False)
    hinges = directions[:, sizes > ROUNDING]  # an axis of two values has none
    curve = hinges @ (hinges.T @ rest)
    trend = errors - rest + curve
    if not hinges.shape[1] or not errors.var():
        return Bend(trend, 0.0, 1.0)
    scores = rest[:, None] * hinges
    statistic = (scores @ np.linalg.lstsq(scores, np.ones(len(u)), rcond=None)[0]).sum()
    return Bend(trend, curve.var() / errors.var(), float(chdtrc(hinges.shape[1], statistic)))


def _fan(along: str, axis: Array, errors: Array, is_uneven: bool) -> _Panel:
    """The mean size in each fifth. It is a fan if that is greatest at one end."""
    fifths = np.array_split(np.argsort(axis, kind="stable"), min(BINS, len(axis)))
    middles = np.array([np.median(axis[own]) for own in fifths])
    sizes = np.array([abs(errors[own]).mean() for own in fifths])
    shape = "fan" if sizes.argmax() in (0, len(sizes) - 1) else "uneven"
    return _Panel(along, (axis, abs(errors)), (middles, sizes), shape if is_uneven else "none")


def _tails(errors: Array, can_test: bool) -> _Panel:
    """The line passes through the quartiles, so that heavy tails cannot tilt it."""
    from scipy.special import ndtri

    gaussian = ndtri((np.arange(len(errors)) + 0.5) / len(errors))
    low, high = np.quantile(errors, [0.25, 0.75])
    ends = gaussian[[0, -1]]
    line = (low + high) / 2 + (high - low) / 2 * ends / ndtri(0.75)
    finding = shape_of_tails(errors) if can_test else "untested"
    return _Panel(PREDICTION, (gaussian, np.sort(errors)), (ends, line), finding)


def shape_of_tails(errors: Array) -> str:
    """By Anscombe and Glynn's test of the kurtosis, and D'Agostino's of the skewness."""
    from scipy import stats

    level, kurtosis = FALSE_ALARMS / 2, stats.kurtosis(errors)
    is_sure = stats.kurtosistest(errors).pvalue < level
    if is_sure and kurtosis > HEAVY_KURTOSIS:
        return "heavy"  # a few outliers on one side then skew any sample, so skew goes unsaid
    if stats.skewtest(errors).pvalue < level and abs(stats.skew(errors)) > LARGE_SKEW:
        return "skewed"
    return "light" if is_sure and kurtosis < LIGHT_KURTOSIS else "none"
