"""Bias², variance and noise: every trial is refitted on many fresh draws from the known truth."""

from typing import Any

import numpy as np

from regkit.io.generators import generate, has_known_truth, noise_of, noiseless
from regkit.linalg.rows import Observations, Rows
from regkit.models.fitting import fitter_of
from regkit.search.plan import batches_of
from regkit.search.solved import Solved

DRAWS = 200
POINTS = 400


def decomposition(solved: Solved) -> dict[str, Any] | None:
    problem, trials = solved.problem, solved.problem.trials
    source, recipe, seed = problem.case.source, problem.dataset.recipe, problem.pool.seed
    if not has_known_truth(source, recipe):
        return None
    x, truth = noiseless(source, recipe, POINTS, seed)
    batches = batches_of(problem, list(range(len(trials))))
    misses, squares = np.zeros((2, POINTS, len(trials)))
    for draw in range(DRAWS):
        table = generate(source, [seed, 3, draw], problem.rows)
        rows = Rows.at(Observations(recipe.x(table), recipe.y(table), None, recipe.kinds))
        fitter = fitter_of(rows, problem.pool.degree, seed)
        for batch in batches:
            own = [trials[place] for place in batch]
            miss = fitter.fit(problem.solvers[own[0].solver], own).predict(x)[:, :, 0] - truth
            misses[:, batch] += miss / DRAWS
            squares[:, batch] += miss**2 / DRAWS
    bias = np.mean(misses**2, axis=0)
    return {
        "trial": solved.first + np.arange(len(trials)),
        "bias2": bias,
        "variance": squares.mean(axis=0) - bias,
        "noise": noise_of(source) ** 2,
    }
