"""Each method's best trial by validation, and its own test score, which selects nothing.

A method is a solver, a basis and a penalty. All else is tuned within it, `target_transform` too.
"""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from regkit.analysis.generalisation import ErrorEstimate
from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.analysis.selected import evaluate
from regkit.config.trial import Trial
from regkit.models.base import FittedModel
from regkit.search.problem import Problem
from regkit.search.selection import select

_USUAL_SOLVERS = {None: "normal", "ridge": "normal", "lasso": "cd", "elastic_net": "cd"}


@cache
def method_name(solver: str | None, basis: str | None, penalty: str | None) -> str:
    """As a paper would call it: `ridge`, `spline`, `knn`, and `ridge by gd` for a rarer solver."""
    model = " ".join(filter(None, [basis if basis != "polynomial" else None, penalty]))
    if solver in (None, basis, _USUAL_SOLVERS.get(penalty)):
        return model or "least squares"
    return f"{model} by {solver}" if model else str(solver)


def method_of(trial: Trial) -> str:
    own = trial.parameters
    return method_name(own.get("solver", trial.family), own.get("basis"), own.get("penalty"))


def plan(result: ProblemResult) -> list[Analysis]:
    jobs = []
    for method, index in _best_by_method(result).items():
        val_rmse = float(np.sqrt(result.scores.val[index].mean()))
        row = {"method": method, "trial": result.first + index, "val_rmse": val_rmse}
        if index == result.selected or not len(result.problem.split.test):
            job = partial(_columns, row=row, error=result.test_error)
            jobs.append(result.analysis(job, []))
        else:
            known = result.restore(index)
            job = partial(_score, row=row, index=index, known=known)
            jobs.append(result.analysis(job, [index], fits=0 if known else 1))
    return jobs


def _best_by_method(result: ProblemResult) -> dict[str, int]:
    """The trial that `select` would pick if each method ran alone; the selected one for its own."""
    if result.selected is None:
        return {}
    scores, names = result.scores, np.array([method_of(t) for t in result.problem.trials])
    best = {method_of(result.trial): result.selected}
    for method in dict.fromkeys(names[scores.is_usable].tolist()):
        if method not in best:
            alone = replace(scores, val=np.where((names == method)[:, None], scores.val, np.nan))
            if (index := select(result.problem, alone)) is not None:
                best[method] = index
    return dict(sorted(best.items(), key=lambda item: item[1]))


def _score(
    problem: Problem, row: dict[str, Any], index: int, known: FittedModel | None
) -> dict[str, Any]:
    return _columns(problem, row, evaluate(problem, index, known).test_error)


def _columns(problem: Problem, row: dict[str, Any], error: ErrorEstimate) -> dict[str, Any]:
    cells = row | {"test_rmse": error.rmse, "test_rmse_se": error.se}
    return {name: [value] for name, value in cells.items()}
