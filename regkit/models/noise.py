"""How the size of the residuals varies from row to row.

    log E|r|³ = b + Σⱼ wⱼ·rampⱼ(inputs)

The noise is the cube root of E|r|³. It follows the residuals' tail, where an interval ends, better
than E|r| does when their shape varies too, as it does under a model that misses a pattern.

A ramp rises from 0 to 1 between two quantiles of one input, so each input's effect is piecewise
linear, and flat beyond the rows that were seen. A level's indicator is a ramp from 0 to 1.
"""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from regkit.linalg.kinds import Kinds
from regkit.support.arrays import Array

FEWEST_ROWS = 40  # fewer cannot tell uneven noise from chance
MOST_RAMPS = 10  # for a number
MOST_LEVELS, FEWEST_ROWS_OF_LEVEL = 50, 10  # other levels share the first one's noise
MOST_CANDIDATES, MOST_INPUTS = 32, 8  # these bound the time and the storage
FALSE_ALARMS = 0.01  # how often even noise should get an input
POWER = 3
NOISE_RANGE = 1e3  # either side of a typical residual: a run of zeros has no logarithm
LARGEST_RATIO = 25.0  # of |r|³ to its fitted value, so that one outlier does not set the scale
PENALTY = 2.0  # on each ramp's rise in the log, in rows' worth of evidence
LONGEST_STEP = 2.0  # in the log; Fisher scoring overshoots from far below
MOST_STEPS, TOLERANCE = 50, 0.01  # a width need not be known to better than 1%


class Ramps(NamedTuple):
    columns: Array
    lows: Array
    highs: Array

    def at(self, inputs: Array) -> Array:
        """(rows, ramps)"""
        rise = (inputs[:, self.columns] - self.lows) / (self.highs - self.lows)
        return np.asarray(np.clip(rise, 0, 1))


_NO_RAMPS = Ramps(np.zeros(0, dtype=int), np.zeros(0), np.zeros(0))


@dataclass(frozen=True, eq=False)
class Noise:
    """One target's noise, relative to a typical row's. Without ramps it is 1 everywhere.

    Its inputs are the features, followed by the prediction.
    """

    columns: Array
    lows: Array
    highs: Array
    weights: Array
    intercept: Array
    bounds: Array  # of the log: effects that never met in a row must not add up to a new extreme

    def at(self, x: Array, predictions: Array) -> Array:
        ramps = Ramps(self.columns.astype(int), self.lows, self.highs)
        log = ramps.at(np.column_stack([x, predictions])) @ self.weights + self.intercept
        return np.asarray(np.exp(np.clip(log, *self.bounds) / POWER))


def fit_noise(x: Array, predictions: Array, sizes: Array, kinds: Kinds) -> tuple[Noise, Array]:
    """Fit the absolute residuals `sizes`, adding inputs for as long as one is significant.

    Returns
    -------
    The noise, and its value at each row had that row been left out. A fit leans towards its own
    rows, so dividing their residuals by it would give intervals that are too narrow.
    """
    even = Noise(*_NO_RAMPS, np.zeros(0), np.zeros(()), np.zeros(2)), np.ones(len(x))
    typical = np.quantile(sizes, 0.6) or sizes.mean()
    if len(x) < FEWEST_ROWS or not 0 < typical < np.inf:
        return even
    sizes = np.clip(sizes / typical, 1 / NOISE_RANGE, NOISE_RANGE) ** POWER
    inputs, ramps = np.column_stack([x, predictions]), _NO_RAMPS
    fit = _gamma_regression(ramps.at(inputs), sizes, np.zeros(len(x)))

    candidates = _candidates(inputs, kinds)
    false_alarms = FALSE_ALARMS / max(len(candidates), 1)  # Bonferroni's correction
    if len(candidates) > MOST_CANDIDATES:
        evidence = [_evidence(_basis(each.at(inputs)), fit.residuals) for each in candidates]
        candidates = [candidates[i] for i in np.argsort(evidence)[-MOST_CANDIDATES:]]
    bases = [_basis(each.at(inputs)) for each in candidates]
    for _ in range(min(MOST_INPUTS, len(candidates))):
        evidence = [_evidence(basis, fit.residuals) for basis in bases]
        best = int(np.argmax(evidence))
        if evidence[best] < -NormalDist().inv_cdf(false_alarms):
            break
        del bases[best]
        ramps = Ramps(*map(np.concatenate, zip(ramps, candidates.pop(best), strict=True)))
        fit = _gamma_regression(ramps.at(inputs), sizes, fit.log)
    if not len(ramps.columns):
        return even
    bounds = np.array([fit.log.min(), fit.log.max()])
    noise = Noise(*ramps, fit.weights, fit.intercept, bounds)
    return noise, np.exp(np.clip(fit.left_out, *bounds) / POWER)


def _candidates(inputs: Array, kinds: Kinds) -> list[Ramps]:
    """The ramps of each number and of each category that varies."""
    count = min(round(len(inputs) ** (1 / 3) / 2), MOST_RAMPS)  # 2 for 100 rows, 5 for 1,000
    found = []
    for column in np.flatnonzero([*kinds.numeric, True]):
        ranks = np.linspace(0, len(inputs) - 1, count + 1).astype(int)
        knots = np.unique(np.sort(inputs[:, column])[ranks])
        found.append(Ramps(np.full(len(knots) - 1, column), knots[:-1], knots[1:]))
    for start, stop, _ in kinds.categories:
        rows = np.count_nonzero(inputs[:, start:stop] == 1, axis=0)
        levels = np.argsort(-rows, kind="stable")[:MOST_LEVELS]
        levels = levels[rows[levels] >= FEWEST_ROWS_OF_LEVEL]
        found.append(Ramps(start + levels, np.zeros(len(levels)), np.ones(len(levels))))
    return [ramps for ramps in found if len(ramps.columns)]


def _basis(design: Array) -> Array:
    """Orthonormal columns that span the centred design."""
    design = design - design.mean(axis=0)
    squares, directions = np.linalg.eigh(design.T @ design)
    kept = squares > 1e-9 * len(design)
    return np.asarray(design @ (directions[:, kept] / np.sqrt(squares[kept])))


def _evidence(basis: Array, residuals: Array) -> float:
    """The score test that these columns explain the residuals, as a normal deviate.

    If they do not, ‖Qᵀe‖² / var(e) is χ² with a degree of freedom for each column. Its cube root
    is nearly normal (Wilson and Hilferty), which lets inputs of different sizes be compared.
    """
    dof, variance = basis.shape[1], residuals.var()
    if not dof or variance < TOLERANCE**2:
        return -np.inf
    chi_squared, spread = np.sum((residuals @ basis) ** 2) / variance, 2 / (9 * dof)
    return float((np.cbrt(chi_squared / dof) - 1 + spread) / np.sqrt(spread))


class _Fit(NamedTuple):
    weights: Array
    intercept: Array
    log: Array  # the fitted log size of each row
    left_out: Array  # the same, without that row
    residuals: Array  # size / fitted size − 1


def _gamma_regression(design: Array, sizes: Array, log: Array) -> _Fit:
    """A ridge gamma regression with a log link, by Fisher scoring from the fitted values `log`.

    Each step is a ridge regression of z = η + size/exp(η) − 1. The rows' weights are all 1 in this
    family, so one solve serves every step, and leaving a row out moves its η by −h/(1 − h)·(z − η).
    """
    means = design.mean(axis=0)
    centred = design - means
    solver = np.linalg.inv(centred.T @ centred + PENALTY * np.eye(len(means))) @ centred.T
    for _ in range(MOST_STEPS):
        z = log + np.minimum(sizes / np.exp(log), LARGEST_RATIO) - 1
        weights = solver @ z
        step = z.mean() + centred @ weights - log
        length = abs(step).max()
        log = log + step / max(length / LONGEST_STEP, 1)
        if length < TOLERANCE:
            break
    leverage = 1 / len(sizes) + np.einsum("ij,ji->i", centred, solver)
    left_out = log - leverage / (1 - leverage) * (z - log)
    return _Fit(weights, z.mean() - means @ weights, log, left_out, z - log)
