"""Cut the missing work into tasks. How it is cut changes no result."""

from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from regkit.config.schema import Trial
from regkit.config.trial import is_least_squares
from regkit.search.grid import TRIAL_SETTINGS
from regkit.search.ledger import MISSING, Ledger
from regkit.search.problem import Problem

LONGEST_TASK = 0.25  # estimated seconds, as are all the costs here
CALL = 2e-4  # Python's share of one call of a solver

Batch = list[int]  # trials that one call of their solver fits


class Task(NamedTuple):
    problem: int
    folds: list[int]
    batches: list[Batch]
    seconds: float
    shortcut: bool = False  # leave-one-out from the hat matrix

    @property
    def fits(self) -> int:
        return len(self.folds) * sum(map(len, self.batches))


def plan(number: int, problem: Problem, ledger: Ledger) -> Iterator[Task]:
    missing = ledger.status == MISSING
    alike: dict[tuple[bytes, bool], list[int]] = defaultdict(list)
    # Under a penalty each fold's own scaling matters, and no one hat matrix gives them all.
    quick = has_single_row_folds(problem)
    for place, trial in enumerate(problem.trials):
        alike[missing[place].tobytes(), quick and is_least_squares(trial)].append(place)
    for (_, shortcut), places in alike.items():
        folds, batches = np.flatnonzero(missing[places[0]]).tolist(), batches_of(problem, places)
        if folds and shortcut:
            for batch in batches:
                passing = 1e-9 * problem.rows * problem.terms(problem.trials[batch[0]]) ** 2
                yield Task(number, folds, [batch], cost(problem, batch) + passing, shortcut)
        elif folds:
            yield from _packed(number, problem, folds, batches)


def cost(problem: Problem, batch: Batch) -> float:
    trials = [problem.trials[place] for place in batch]
    solver = problem.solvers[trials[0].solver]
    return CALL + solver.cost(problem.rows, problem.terms(trials[0]), trials)


def has_single_row_folds(problem: Problem) -> bool:
    dataset, every_row = problem.dataset, problem.whole == problem.rows
    plain = dataset.recipe.horizon == 1 and not dataset.observations.has_gaps
    return problem.case.validation.cv == "loo" and every_row and plain


def batches_of(problem: Problem, places: list[int]) -> list[Batch]:
    apart = {
        name: attrgetter(*(s for s in TRIAL_SETTINGS if s not in solver.together))
        for name, solver in problem.solvers.items()
    }
    groups: dict[Any, Batch] = defaultdict(list)
    for place in places:
        trial = problem.trials[place]
        groups[apart[trial.solver](trial)].append(place)
    batches = []
    for group in groups.values():
        most = problem.solvers[problem.trials[group[0]].solver].most_together
        batches += [group[start : start + most] for start in range(0, len(group), most)]
    return batches


def _packed(
    number: int, problem: Problem, folds: list[int], batches: list[Batch]
) -> Iterator[Task]:
    terms = problem.terms(Trial(degree=problem.pool.degree))
    reduced = problem.rows if problem.dataset.observations.has_gaps else 4 * terms
    setup = 2 * CALL + 1e-10 * min(reduced, problem.rows) * terms**2  # of a fold, in each task
    costs = [cost(problem, batch) for batch in batches]
    wanted = max(min(LONGEST_TASK, len(folds) * (setup + sum(costs)) / 8), 0.005)
    bundles: list[tuple[list[Batch], list[float]]] = []
    for batch, seconds in zip(batches, costs, strict=True):
        if not bundles or sum(bundles[-1][1]) > max(wanted, 20 * setup):
            bundles.append(([], [setup]))
        bundles[-1][0].append(batch)
        bundles[-1][1].append(seconds)
    for bundle, parts in bundles:
        step = max(int(wanted / sum(parts)), 1)
        for start in range(0, len(folds), step):
            run = folds[start : start + step]
            yield Task(number, run, bundle, len(run) * sum(parts))
