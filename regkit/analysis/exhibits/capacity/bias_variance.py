"""Bias², variance and noise: every trial is refitted on many fresh draws from the known truth."""

from functools import partial
from typing import Any

import numpy as np

from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.io.generators import generate, has_known_truth, noise_of, noiseless
from regkit.linalg.rows import Observations, Rows
from regkit.models.folds import TrainingSet
from regkit.search.plan import batches_of, cost
from regkit.search.problem import Problem

DRAWS = 200
POINTS = 400


def plan(result: ProblemResult) -> list[Analysis]:
    problem = result.problem
    if not has_known_truth(problem.case.source, problem.dataset.recipe):
        return []
    usable = np.flatnonzero(result.scores.is_usable).tolist()
    batches = batches_of(problem, usable)
    job = partial(_decompose, batches=batches, first=result.first)
    seconds = DRAWS * sum(cost(problem, batch) for batch in batches)
    # It runs in this process, since a worker may not know a plugin's generator.
    return [
        Analysis(
            result.number, job, seconds, thread_safe=False, here=True, fits=DRAWS * len(usable)
        )
    ]


def _decompose(problem: Problem, batches: list[list[int]], first: int) -> dict[str, Any]:
    """At each point, the mean squared error over the draws is bias² + variance."""
    trials, source, recipe = problem.trials, problem.case.source, problem.dataset.recipe
    seed, indices = problem.training.seed, sorted(index for batch in batches for index in batch)
    x, truth = noiseless(source, recipe, POINTS, seed)
    mean_error, mean_square = np.zeros((2, POINTS, len(trials)))
    for draw in range(DRAWS):
        table = generate(source, [seed, 3, draw], problem.shape.rows)
        rows = Rows.at(Observations(recipe.x(table), recipe.y(table), None, recipe.kinds))
        fold = TrainingSet.of(rows, [trials[index] for index in indices], seed).fold()
        for batch in batches:
            own = [trials[index] for index in batch]
            error = problem.family(own[0]).fit_together(fold, own).predict(x)[:, :, 0] - truth
            mean_error[:, batch] += error / DRAWS
            mean_square[:, batch] += error**2 / DRAWS
    bias = np.mean(mean_error[:, indices] ** 2, axis=0)
    return {
        "trial": first + np.array(indices),
        "bias2": bias,
        "variance": mean_square[:, indices].mean(axis=0) - bias,
        "noise": noise_of(source) ** 2,
    }
