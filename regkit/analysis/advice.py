"""What to change when the selected trial underfits or overfits.

Nothing is guessed. Each setting that could be at fault is changed in turn and validated on the same
folds, and the change that helps most is the advice.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import Change, ProblemResult
from regkit.config.trial import Trial
from regkit.errors import RegkitError
from regkit.search.cv_results import CVResults
from regkit.search.plan import plan_tasks
from regkit.search.problem import Problem, make_problem
from regkit.search.selection import Scores

# For the values of one setting: estimated seconds, and rows × terms² of the largest.
MOST_SECONDS, MOST_OPERATIONS = 0.5, 2e9
HELPS = 0.95  # a change is advised only if it leaves at most this share of the error
AS_GOOD = 1.02  # a smaller change wins if its error is within this of a larger one's


def plan(result: ProblemResult) -> list[Analysis]:
    if (index := result.selected) is None or result.verdicts[index] not in ("underfit", "overfit"):
        return []
    details, position, _ = result.cv.refit_of(index)
    findings = details.findings[position] if details.findings else {}
    changes = _changes(result.trial, findings, result.verdicts[index] == "underfit")
    return [
        result.analysis(partial(_try, index=index, name=name, values=values), [index], len(values))
        for name, values in changes
        if values
    ]


def with_advice(result: ProblemResult, outcomes: Sequence[Any]) -> ProblemResult:
    changes = [change for own in outcomes if isinstance(own, list) for change in own]
    if not changes:
        return result
    lowest = min(change.relative_error for change in changes)
    if lowest > HELPS * result.scores.relative(result.scores.val)[result.selected]:
        return result
    return replace(result, advice=next(c for c in changes if c.relative_error <= AS_GOOD * lowest))


def _changes(
    trial: Trial, findings: dict[str, Any], underfits: bool
) -> Iterator[tuple[str, list[Any]]]:
    """Settings with the values to try. Those that a user would rather change come first."""
    own = trial.parameters
    if "next_lr" in findings and underfits:
        if findings["diagnosis"] != "good":
            yield "lr", [float(f"{findings['next_lr']:.2g}")]
        yield "epochs", [10 * findings["epochs"]]
    if own.get("scaling", "standard") != "standard":
        yield "scaling", ["standard"]
    if own.get("lam") is not None:
        yield "lam", ["auto"]
    if "degree" in own:
        higher, lower = (trial.degree + step for step in (1, 2, 4)), range(1, min(trial.degree, 6))
        yield "degree", list(higher if underfits else lower)
    if own.get("lam") is None and not underfits:
        yield "lam", ["auto"]
    for name in own.keys() & {"neighbors", "bandwidth"}:
        values = [own[name] * times ** (-1 if underfits else 1) for times in (2, 4, 8)]
        yield name, values if name == "bandwidth" else [int(np.ceil(value)) for value in values]


def _try(problem: Problem, index: int, name: str, values: list[Any]) -> list[Change]:
    trial, shape = problem.trials[index], problem.shape
    family = problem.family(trial)
    if name == "lam" and trial.penalty is None:
        if "ridge" not in family.penalties:
            return []
        trial = trial.replace(penalty="ridge")
    trials = [
        changed
        for changed in (trial.replace(**{name: value}) for value in values)
        if shape.rows * family.count_terms(changed, shape.kinds) ** 2 <= MOST_OPERATIONS
        and family.cost([changed], shape) * problem.n_folds <= MOST_SECONDS
    ]
    case = replace(problem.case, candidates=replace(problem.case.candidates, trials=trials))
    try:
        other = make_problem(case, problem.dataset, problem.split, n_jobs=1)
    except RegkitError:  # as for more neighbours than rows
        return []
    results = CVResults(other)
    tasks = list(plan_tasks(0, other, results))
    if not tasks or sum(task.seconds for task in tasks) > 2 * MOST_SECONDS:
        return []
    for result in (result for task in tasks for result in task.run(other)):
        results.add(result)
    scores = Scores.of(other, results)
    relative, rmse = scores.relative(scores.val), np.sqrt(scores.val.mean(axis=1))
    changes = [
        Change(name, other.trials[i].parameters[name], float(relative[i]), float(rmse[i]))
        for i in np.flatnonzero(scores.is_usable)
    ]
    return sorted(changes, key=lambda change: change.relative_error) if name == "lam" else changes
