"""Ridge as a rival to early stopping: fitted to the same rows, and scored on those set aside."""

from functools import partial
from typing import Any

import numpy as np

from regkit.analysis.exhibits.designs import training_design
from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.linalg.controls import partial_out
from regkit.search.problem import Problem
from regkit.solvers.descent.early_stopping import set_aside
from regkit.solvers.normal import ridge_path

# λ, in multiples of the greatest curvature: from weights of all but 0 to all but least squares.
SHARES = np.geomspace(100, 1e-6, 81)


def plan(result: ProblemResult) -> list[Analysis]:
    """For one trial that stops early: the one with the lowest error."""
    trials, scores = result.problem.trials, result.scores
    early = [i for i in result.refits if trials[i].parameters.get("stop") == "validation"]
    if not early:
        return []
    errors = result.ranking_errors
    index = min(sorted(early), key=lambda i: errors[i] if scores.is_usable[i] else np.inf)
    return [result.analysis(partial(_ridge, index=index, first=result.first), [index])]


def _ridge(problem: Problem, index: int, first: int) -> dict[str, Any]:
    """Losses as in a descent's history: half the mean squared error, summed over the targets."""
    design, aside = set_aside(training_design(problem, index), problem.trials[index].stop_size)
    lams = SHARES * (np.max(design.svd[1], initial=0) ** 2 or 1.0)
    polynomial = ridge_path(partial_out(design), lams).polynomial
    train, stop = (
        part.squared_errors(polynomial).sum(axis=1) / (2 * part.total_weight)
        for part in (design.factor, aside)
    )
    return {"trial": first + index, "lam": lams, "train_loss": train, "stop_loss": stop}
