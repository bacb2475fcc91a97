"""The loss, the likelihood and the angles along one coefficient, for the first target."""

from functools import partial
from typing import Any

import numpy as np

from regkit.analysis.exhibits.designs import term_names, training_design
from regkit.analysis.exhibits.least_squares.projection import EXACT, Geometry
from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.models.polynomial.fitted import Polynomial
from regkit.models.polynomial.statistics import likelihood
from regkit.search.problem import Problem
from regkit.support.arrays import column_norms, or_one

MOST_COSINES = 6  # curves that one panel can tell apart
STEPS = 81  # odd, so that the fit itself is the middle one


def plan_profile(result: ProblemResult) -> list[Analysis]:
    if result.selected is None or not isinstance(result.scored, Polynomial):
        return []
    job = partial(_profile, index=result.selected, fitted=result.scored)
    return [result.analysis(job, [result.selected], 0)]


def _profile(problem: Problem, index: int, fitted: Polynomial) -> dict[str, Any] | None:
    """Loss, likelihood and the residual's angles as the strongest term leaves its fitted value.

    `coefficient` is in the data's units, as printed, and `weight` is that of the scaled term.
    `angle` is between the fit's own residual and all the columns; an exact fit has none.
    """
    design, w = training_design(problem, index), fitted.weights[:, 0]
    if not len(used := np.flatnonzero(design.multiplier)):
        return None
    phi, y = design.scaling.matrix[:, : design.n_terms], design.factor.z[:, 0]
    geometry, residual = Geometry.of(design, w), y - phi @ w
    term = geometry.strongest
    reach = np.linalg.norm(residual if not geometry.is_exact else y) or 1.0
    length = np.linalg.norm(phi[:, term])
    to_least = abs(residual @ phi[:, term]) / length**2  # which a penalised fit stops short of
    steps = np.linspace(-1, 1, STEPS) * max(reach / length / 2, 1.5 * to_least)
    residuals = residual[:, None] - phi[:, [term]] * steps
    lengths, names = column_norms(residuals), term_names(problem, design)
    defined = np.where(lengths > EXACT * reach, lengths, np.nan)  # rounding has no direction
    shown = [term, *used[used != term]][:MOST_COSINES]
    cosines = phi[:, shown].T @ residuals / np.outer(or_one(column_norms(phi[:, shown])), defined)
    # A scaled term is (plain power / its unit − offset) × multiplier.
    per_weight = design.multiplier[term] / design.basis.terms.at(design.basis.unit)[term]
    columns = {
        "coefficient": fitted.coefficients[term, 0] + steps * per_weight,
        "weight": w[term] + steps,
        "loss": lengths**2 / (2 * design.factor.total_weight),
        "log_likelihood": likelihood(defined**2, design.rows, 0)["log_likelihood"],
    }
    return {name: np.tile(values, len(shown)) for name, values in columns.items()} | {
        "term": np.repeat(names[shown], STEPS),
        "cosine": cosines.ravel(),
        "columns": len(used),
        "angle": geometry.angle,
    }
