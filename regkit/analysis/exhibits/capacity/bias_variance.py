"""Bias², variance and noise: every trial is refitted on many fresh draws from the known truth."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from regkit.analysis.exhibits.fits import from_stiff_to_flexible, landmarks, truth_is_a_curve
from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.io.generators import generate, has_known_truth, noise_of, noiseless
from regkit.linalg.rows import Observations, Rows
from regkit.models.folds import TrainingSet
from regkit.search.plan import batches_of, cost
from regkit.search.problem import Problem
from regkit.support.arrays import Array, evenly_spread

DRAWS = 200
POINTS = 400
DRAWS_SHOWN = 20
POINTS_SHOWN = 100


class Decomposition(NamedTuple):
    """The last axis is the problem's trials."""

    mean_error: Array  # at each point, over the draws
    bias2: Array
    variance: Array


def plan(result: ProblemResult) -> list[Analysis]:
    return _plan(result, _table)


def plan_many_fits(result: ProblemResult) -> list[Analysis]:
    return _plan(result, _many_fits)


def _plan(result: ProblemResult, function: Callable[..., Any]) -> list[Analysis]:
    problem = result.problem
    usable = from_stiff_to_flexible(result, np.flatnonzero(result.scores.is_usable).tolist())
    if not usable or not has_known_truth(problem.case.source, problem.dataset.recipe):
        return []
    job = result.analysis(partial(function, usable=usable, first=result.first), usable, DRAWS)
    seconds = DRAWS * sum(cost(problem, batch) for batch in batches_of(problem, usable))
    # It runs in this process, since a worker may not know a plugin's generator.
    return [replace(job, seconds=seconds, thread_safe=False, here=True)]


def _table(problem: Problem, usable: list[int], first: int) -> dict[str, Any]:
    parts, indices = _decomposition(problem, usable), np.sort(usable)
    return {
        "trial": first + indices,
        "bias2": parts.bias2[indices],
        "variance": parts.variance[indices],
        "noise": noise_of(problem.case.source) ** 2,
    }


def _many_fits(problem: Problem, usable: list[int], first: int) -> dict[str, Any]:
    """For a few trials: the first draws' fits (`fit_0`, ...), and the mean fit over all draws."""
    parts, line = _decomposition(problem, usable), _one_setting(problem, usable)
    best = min(line, key=(parts.bias2 + parts.variance).item)
    indices = sorted(landmarks(line, best), key=line.index)
    x, truth = _truth(problem)
    shown = np.argsort(x[:, 0])[evenly_spread(POINTS, POINTS_SHOWN)]
    columns = {
        "trial": np.repeat(first + np.array(indices), len(shown)),
        "truth": np.tile(truth[shown, 0], len(indices)),
        "mean": (truth + parts.mean_error)[shown][:, indices].T.ravel(),
    }
    if truth_is_a_curve(problem):
        columns["x"] = np.tile(x[shown, 0], len(indices))
    for draw, fits in enumerate(_refits(problem, indices, x[shown], DRAWS_SHOWN)):
        columns[f"fit_{draw}"] = fits[:, indices].T.ravel()
    return columns


def _one_setting(problem: Problem, ordered: list[int]) -> list[int]:
    """The trials that differ from the most flexible in one setting: the first that varies."""
    trials, flexible = problem.trials, problem.trials[ordered[-1]]
    for name in flexible.parameters:
        free = frozenset([name])
        line = [i for i in ordered if trials[i].key_without(free) == flexible.key_without(free)]
        if len(line) > 1:
            return line
    return ordered


def _decomposition(problem: Problem, indices: Sequence[int]) -> Decomposition:
    """At each point, the mean squared error over the draws is bias² + variance."""

    def decompose() -> Decomposition:
        x, truth = _truth(problem)
        mean_error, mean_square = np.zeros((2, POINTS, len(problem.trials)))
        for fits in _refits(problem, indices, x, DRAWS):
            mean_error += (fits - truth) / DRAWS
            mean_square += (fits - truth) ** 2 / DRAWS
        bias2 = np.mean(mean_error**2, axis=0)
        return Decomposition(mean_error, bias2, mean_square.mean(axis=0) - bias2)

    return problem.training.shared("bias_variance", decompose)  # both exhibits need it


def _truth(problem: Problem) -> tuple[Array, Array]:
    return noiseless(problem.case.source, problem.dataset.recipe, POINTS, problem.training.seed)


def _refits(problem: Problem, indices: Sequence[int], x: Array, draws: int) -> Iterator[Array]:
    """For each draw, the predictions at x, (points, the problem's trials); 0 for other trials."""
    trials, recipe, seed = problem.trials, problem.dataset.recipe, problem.training.seed
    batches = batches_of(problem, sorted(indices))
    for draw in range(draws):
        table = generate(problem.case.source, [seed, 3, draw], problem.shape.rows)
        rows = Rows.at(Observations(recipe.x(table), recipe.y(table), None, recipe.kinds))
        fold = TrainingSet.of(rows, [trials[index] for index in indices], seed).fold()
        predictions = np.zeros((len(x), len(trials)))
        for batch in batches:
            own = [trials[index] for index in batch]
            fits = problem.family(own[0]).fit_together(fold, own)
            predictions[:, batch] = fits.predict(x)[:, :, 0]
        yield predictions
