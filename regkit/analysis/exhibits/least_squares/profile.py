"""The loss, the likelihood and the angles along one weight, for the first target."""

from functools import partial
from typing import Any

import numpy as np

from regkit.analysis.exhibits.designs import term_names, training_design
from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.models.polynomial.fitted import Polynomial
from regkit.models.polynomial.statistics import likelihood
from regkit.search.problem import Problem
from regkit.support.arrays import Array, column_norms, or_one

MOST_COSINES = 6  # curves that one panel can tell apart


def plan_profile(result: ProblemResult) -> list[Analysis]:
    if result.selected is None or not isinstance(result.scored, Polynomial):
        return []
    job = partial(_profile, index=result.selected, w=result.scored.weights[:, 0])
    return [result.analysis(job, [result.selected], 0)]


def _profile(problem: Problem, index: int, w: Array) -> dict[str, Any] | None:
    """Loss, likelihood and the residual's angles as the largest weight leaves its best value."""
    if not w[1:].any():
        return None
    design = training_design(problem, index)
    phi, term = design.scaling.matrix[:, : design.n_terms], 1 + int(np.argmax(abs(w[1:])))
    residual = design.factor.z[:, 0] - phi @ w
    steps = np.linspace(-1, 1, 81) * np.linalg.norm(residual) / np.linalg.norm(phi[:, term]) / 2
    residuals = residual[:, None] - phi[:, [term]] * steps
    errors, names = column_norms(residuals) ** 2, term_names(problem, design)
    cosines = phi.T @ residuals / np.outer(or_one(column_norms(phi)), or_one(np.sqrt(errors)))
    shown = [term, *(j for j in range(design.n_terms) if j != term)][:MOST_COSINES]
    columns = {
        "weight": w[term] + steps,
        "loss": errors / (2 * design.factor.total_weight),
        "log_likelihood": likelihood(errors, design.rows, 0)["log_likelihood"],
    }
    tiled = {name: np.tile(values, len(shown)) for name, values in columns.items()}
    return tiled | {"term": np.repeat(names[shown], len(steps)), "cosine": cosines[shown].ravel()}
