"""Checks of the data and of the selected model. Each is silent, or names a fault and its remedy.

A check is a function from `Evidence` to a message or None. To add one, list it in `CHECKS`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from regkit.analysis.checks import collinearity, duplicates, influence, leak, noise, selection
from regkit.analysis.checks.evidence import Evidence
from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.search.problem import Problem

CHECKS: dict[str, Callable[[Evidence], str | None]] = {
    "leak": leak.check,
    "duplicates": duplicates.check,
    "collinearity": collinearity.check,
    "influence": influence.check,
    "uneven_noise": noise.uneven_noise,
    "autocorrelation": noise.autocorrelation,
    "grid_edge": selection.grid_edge,
    "test_gap": selection.gap_to_test,
}


def plan(result: ProblemResult) -> list[Analysis]:
    """One job, since the checks share their sample of rows and their residuals."""
    index, scores = result.selected, result.scores
    if index is None or result.scored is None or not result.problem.case.validation.checks:
        return []
    job = partial(
        _run,
        index=index,
        fitted=result.scored,
        val_mse=scores.val[index],
        test_mse=result.test.get("mse"),
        is_best=not result.is_simplified,
        verdict=result.verdicts[index],
        beats_the_mean=bool(scores.relative(scores.val)[index] < 1),
    )
    return [result.analysis(job, [index], fits=0)]


def _run(problem: Problem, **known: Any) -> dict[str, list[str]]:
    evidence = Evidence(problem, **known)
    with np.errstate(all="ignore"):  # a constant gives NaN, which passes no threshold
        found = {name: message for name, check in CHECKS.items() if (message := check(evidence))}
    return {"check": list(found), "message": list(found.values())}
