"""Cut the missing work into tasks. How it is cut changes no result."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from itertools import compress

import numpy as np

from regkit.search.cv_results import MISSING, CVResults
from regkit.search.problem import Problem
from regkit.search.tasks import Batch, Task
from regkit.support.threads import single_threaded_blas

LONGEST_TASK = 0.25  # estimated seconds, as are all the costs here
SHORTEST_TASK = 0.005
CALL = 2e-4  # Python's share of fitting one batch
TASKS_FOR_BALANCE = 8
SETUPS_PER_TASK = 20  # a task's fits should outweigh preparing their fold this many times


def plan_tasks(number: int, problem: Problem, results: CVResults) -> Iterator[Task]:
    missing = results.status == MISSING
    shortcuts = _with_shortcut(problem) if _has_single_row_folds(problem) else set()
    alike: dict[tuple[bytes, bool], list[int]] = defaultdict(list)
    for index in range(len(problem.trials)):
        alike[missing[index].tobytes(), index in shortcuts].append(index)
    for (_, by_shortcut), indices in alike.items():
        if not (folds := np.flatnonzero(missing[indices[0]]).tolist()):
            continue
        batches = batches_of(problem, indices)
        if by_shortcut:
            yield from (_shortcut_task(number, problem, folds, batch) for batch in batches)
        else:
            yield from _pack(number, problem, folds, batches)


def cost(problem: Problem, batch: Batch) -> float:
    trials = [problem.trials[index] for index in batch]
    return CALL + problem.family(trials[0]).cost(trials, problem.shape)


def batches_of(problem: Problem, indices: Iterable[int]) -> list[Batch]:
    """Trials share a batch if they differ only where their family allows."""
    families = problem.case.candidates.families
    together = {
        name: frozenset([*family.together, *(f"{name}.{own}" for own in family.together)])
        for name, family in families.items()
    }
    groups: dict[Hashable, Batch] = defaultdict(list)
    for index in indices:
        trial = problem.trials[index]
        groups[trial.key_without(together[trial.family])].append(index)
    batches = []
    for group in groups.values():
        most = problem.family(problem.trials[group[0]]).most_together
        batches += [group[start : start + most] for start in range(0, len(group), most)]
    return batches


def _has_single_row_folds(problem: Problem) -> bool:
    dataset, every_row = problem.dataset, problem.n_folds == problem.shape.rows
    plain = dataset.recipe.horizon == 1 and not dataset.observations.has_gaps
    return problem.case.validation.cv == "loo" and every_row and plain


def _with_shortcut(problem: Problem) -> set[int]:
    """The trials whose folds of leave-one-out can come from one fit."""
    found: set[int] = set()
    for batch in batches_of(problem, range(len(problem.trials))):
        trials = [problem.trials[index] for index in batch]
        # A trial that raises an error here is refitted, and reports it from there.
        with suppress(Exception), single_threaded_blas(), np.errstate(all="ignore"):
            flags = problem.family(trials[0]).leave_one_out_shortcuts(problem.training, trials)
            found.update(compress(batch, flags))
    return found


def _shortcut_task(number: int, problem: Problem, folds: list[int], batch: Batch) -> Task:
    trial, shape = problem.trials[batch[0]], problem.shape
    leverages = 1e-9 * shape.rows * problem.family(trial).count_terms(trial, shape.kinds) ** 2
    seconds = cost(problem, batch) + leverages * (1 + len(batch) / 10)
    return Task(number, folds, [batch], seconds, problem.family(trial).thread_safe, True)


def _pack(number: int, problem: Problem, folds: list[int], batches: list[Batch]) -> Iterator[Task]:
    """Short batches are bundled and then given several folds, so that tasks are of like length."""
    families = {problem.family(problem.trials[batch[0]]) for batch in batches}
    setup = 2 * CALL + max(f.setup_cost(problem.training, problem.shape) for f in families)
    thread_safe = all(family.thread_safe for family in families)
    costs = [cost(problem, batch) for batch in batches]
    total = len(folds) * (setup + sum(costs))
    length = max(min(LONGEST_TASK, total / TASKS_FOR_BALANCE), SHORTEST_TASK)

    bundles: list[list[Batch]] = []
    seconds: list[float] = []
    for batch, own in zip(batches, costs, strict=True):
        if not bundles or seconds[-1] > max(length, SETUPS_PER_TASK * setup):
            bundles.append([])
            seconds.append(setup)
        bundles[-1].append(batch)
        seconds[-1] += own
    for bundle, each in zip(bundles, seconds, strict=True):
        step = max(int(length / each), 1)
        for start in range(0, len(folds), step):
            own_folds = folds[start : start + step]
            yield Task(number, own_folds, bundle, len(own_folds) * each, thread_safe)
