"""The delivered model's effects on its first target, as one long table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from regkit.analysis.effects import (
    Axis,
    NamedEffect,
    Predictor,
    fitted_targets,
    partial_effects,
    spline_effects,
)
from regkit.analysis.jobs import Analysis, Failure
from regkit.analysis.problem_result import ProblemResult
from regkit.analysis.refits import fit_fold
from regkit.linalg.rows import Rows
from regkit.models.base import FittedModel
from regkit.models.delivered import Model
from regkit.models.folds import TrainingSet
from regkit.models.polynomial.fitted import Polynomial
from regkit.models.spline import Spline
from regkit.search.plan import cost
from regkit.search.problem import Problem
from regkit.support.arrays import Array, evenly_spread

LONGEST_EQUATION = 20  # terms
MOST_EFFECTS = 12
SAMPLED_ROWS, RUG_ROWS = 2_000, 300
JACKKNIFE_GROUPS = 10
SLOW_FIT = 0.1  # estimated seconds, above which half as many groups do


def plan(result: ProblemResult) -> list[Analysis]:
    if result.model is None or result.selected is None:
        return []
    return [_analysis(result, partial(_table, known=result.effects), is_known=bool(result.effects))]


def plan_for_words(result: ProblemResult) -> list[Analysis]:
    """If effects are asked for, they stand in for an equation that is too long to print."""
    fitted = result.model and result.model.fitted.core
    if not isinstance(fitted, Polynomial) or "effects" not in result.problem.case.figures:
        return []
    is_long = np.count_nonzero(fitted.coefficients[1:, 0]) > LONGEST_EQUATION
    return [_analysis(result, _effects, is_known=False)] if is_long else []


def with_effects(result: ProblemResult, outcomes: Sequence[Any]) -> ProblemResult:
    """After a failure the figure tries again, and reports it."""
    if not outcomes or isinstance(outcomes[0], Failure):
        return result
    return replace(result, effects=outcomes[0])


def _analysis(result: ProblemResult, job: Callable[..., Any], is_known: bool) -> Analysis:
    model, index = result.model, result.selected
    assert model is not None
    assert index is not None
    groups = JACKKNIFE_GROUPS // (2 if cost(result.problem, [index]) > SLOW_FIT else 1)
    fits = 0 if is_known or isinstance(model.fitted.core, Spline) else groups
    return result.analysis(partial(job, model=model, groups=groups), [index], fits)


def _effects(problem: Problem, model: Model, groups: int) -> list[NamedEffect]:
    if isinstance(model.fitted.core, Spline):
        return spline_effects(model)
    rows = _fitted_rows(problem)
    replicates = [_predictor(own) for own in _jackknife(problem, model, rows, groups)]
    x = rows.filled().sample(SAMPLED_ROWS).x
    return partial_effects(model.recipe, x, _predictor(model.fitted), replicates)


def _table(
    problem: Problem, model: Model, groups: int, known: Sequence[NamedEffect]
) -> dict[str, Any] | None:
    """Rows of `part` curve, rug and map, and one `listed` for each effect, drawn or not."""
    effects = known or _effects(problem, model, groups)
    x = _fitted_rows(problem).filled().sample(SAMPLED_ROWS).x
    parts = [{"part": ["listed"], **_heading(n, effect)} for n, effect in enumerate(effects)]
    drawable = [(number, effect) for number, effect in enumerate(effects) if len(effect.axes) < 3]
    for number, effect in drawable[:MOST_EFFECTS]:
        parts += [_heading(number, effect) | own for own in _parts(effect, x)]
    if not parts:
        return None
    table = pd.concat(map(pd.DataFrame, parts), ignore_index=True)
    return {str(name): own for name, own in table.items()} | {"target": fitted_targets(model)[0]}


def _fitted_rows(problem: Problem) -> Rows:
    rows = problem.training.rows()
    if not problem.everything:
        return rows
    order = np.concatenate([problem.split.rows(rows.spans), problem.split.test])
    return Rows.at(problem.everything.observations, order)


def _predictor(fitted: FittedModel) -> Predictor:
    return lambda x: np.reshape(fitted.core.predict(x), (len(x), -1))[:, 0]


def _jackknife(problem: Problem, model: Model, rows: Rows, groups: int) -> Iterator[FittedModel]:
    """Fits that each lack one stretch of the rows, which come shuffled or in the order of time."""
    ((start, stop),), trial = rows.spans, model.trial
    if len(rows) < 2 * groups:
        return
    cuts = np.linspace(start, stop, groups + 1).round().astype(int).tolist()
    fitted = [tuple(s for s in ((start, a), (b, stop)) if s[0] < s[1]) for a, b in pairwise(cuts)]
    training = TrainingSet(rows.data, rows.order, [rows.spans, *fitted], [trial], model.seed)
    for spans in fitted:
        yield fit_fold(problem, trial, training.fold(spans))


def _heading(number: int, effect: NamedEffect) -> dict[str, Any]:
    return {"effect": number, "name": effect.name, "strength": effect.strength}


def _parts(effect: NamedEffect, x: Array) -> Iterator[dict[str, Any]]:
    first, *others = effect.axes
    if all(axis.levels is None for axis in effect.axes):
        rug = x[evenly_spread(len(x), RUG_ROWS)]
        yield {"part": "rug"} | {
            n: rug[:, a.columns.start] for n, a in zip("xy", effect.axes, strict=False)
        }
    if others:
        across, up = np.indices(effect.values.shape).reshape(2, -1)
        positions = _positions("x", first, across) | _positions("y", others[0], up)
        yield {"part": "map", **positions, "value": effect.values.ravel()}
        return
    errors = np.nan if effect.standard_errors is None else effect.standard_errors
    positions = _positions("x", first, np.arange(len(first.grid)))
    yield {"part": "curve", **positions, "value": effect.values, "standard_error": errors}


def _positions(prefix: str, axis: Axis, indices: Array) -> dict[str, Any]:
    kind = "date" if axis.is_date else "number" if axis.levels is None else "category"
    columns = {
        prefix: axis.grid[indices] * 1.0,
        f"{prefix}_name": axis.name,
        f"{prefix}_kind": kind,
    }
    if axis.levels is not None:
        columns[f"{prefix}_level"] = [axis.levels[index] for index in indices]
    return columns
