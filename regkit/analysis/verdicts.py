"""Underfit, good or overfit, and the remedy. docs/selection.md states the rule."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from regkit.analysis.problem_result import ProblemResult
from regkit.config.trial import Trial
from regkit.linalg.rows import Rows
from regkit.search.problem import Problem
from regkit.search.selection import EXACT, Scores
from regkit.support.arrays import Array, or_one

NEAR = 1.25  # times the lowest validation error
WIDE_GAP = 0.25  # of the target's variance
PROBED_ROWS = 500
PROBED_FEATURES = 12
LEFT_OVER = 0.15  # of the residuals' variance, beyond what chance would explain


def verdicts(scores: Scores, misses_structure: bool) -> list[str | None]:
    train, val = scores.relative(scores.train), scores.relative(scores.val)
    if np.isnan(val).all():
        return [None] * len(val)
    best = np.nanargmin(val)
    near = val <= max(NEAR * val[best] + np.nan_to_num(scores.relative_se[best]), EXACT)
    rules = [
        (np.isnan(val), None),
        (~near & (train > val[best]), "underfit"),
        ((val > 2 * train) & (val - train > WIDE_GAP), "overfit"),
        (near, "underfit" if misses_structure else "good"),
        (scores.dof > scores.dof[best] + 1e-9, "overfit"),
        (np.isnan(scores.dof + scores.dof[best]) & (train < train[best]), "overfit"),
        (True, "underfit"),
    ]
    first = np.argmax([np.broadcast_to(holds, len(val)) for holds, _ in rules], axis=0)
    return [rules[rule][1] for rule in first]


def misses_structure(
    problem: Problem, index: int, rows: Rows, predict: Callable[[Array], Array]
) -> bool:
    """Whether higher powers of the features explain more of the residuals than chance would."""
    degrees = [trial.parameters.get("degree", -1) for trial in problem.trials]
    # Only at the top of the grid can the other trials not tell whether more capacity helps.
    has_rival = any("knots" in trial.parameters for trial in problem.trials)
    if not problem.n_folds or has_rival or (degree := degrees[index]) < max(0, *degrees):
        return False
    x, y, _ = rows.sample(PROBED_ROWS)
    residuals = y - predict(x)
    residuals -= residuals.mean(axis=0)
    low, high = x.min(axis=0), x.max(axis=0)
    u = ((2 * x - low - high) / or_one(high - low))[:, :PROBED_FEATURES]
    powers = np.polynomial.chebyshev.chebvander(u, min(degree, 8) + 2)[:, :, 1:].reshape(len(u), -1)
    left, spare = np.sum(residuals**2, axis=0), len(u) - 1 - powers.shape[1]
    if spare < 8 or (left <= 1e-16 * np.sum(y**2, axis=0)).all():
        return False
    powers -= powers.mean(axis=0)
    correlations, gram = powers.T @ residuals, powers.T @ powers + 1e-8 * np.eye(powers.shape[1])
    share = np.mean(
        np.sum(correlations * np.linalg.solve(gram, correlations), axis=0) / or_one(left)
    )
    chance = powers.shape[1] / (len(u) - 1)
    return bool(share > chance + max(LEFT_OVER, 3 * np.sqrt(2 * chance * (1 - chance) / len(u))))


def remedy(verdict: str | None, trial: Trial) -> str | None:
    more, less = "a more flexible model", "a less flexible model"
    if "degree" in trial.parameters:
        more, less = "raise degree", "more λ (raise lam) or a lower degree"
    elif "knots" in trial.parameters:
        more, less = "leave lam unset, or lower it", "a smoother curve (raise lam) or fewer pairs"
    elif "metric" in trial.parameters:
        more, less = "fewer neighbours", "a wider neighbourhood"
    if verdict == "underfit":
        return f"It needs more capacity: {more}."
    if verdict == "overfit":
        return f"It needs more data, or else {less}."
    return verdict and "It shows no sign of underfitting or overfitting."


def plan(result: "ProblemResult") -> list[Any]:
    return []


def with_verdicts(result: "ProblemResult", outcomes: Any) -> "ProblemResult":
    return replace(result, verdicts=verdicts(result.scores, False))
