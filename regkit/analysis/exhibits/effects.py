"""The delivered model's effects on its first target, as one long table."""

from collections.abc import Iterator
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
from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult
from regkit.linalg.rows import Rows
from regkit.models.base import FittedModel
from regkit.models.delivered import Model
from regkit.models.folds import TrainingSet
from regkit.models.spline import Spline
from regkit.search.plan import cost
from regkit.search.problem import Problem
from regkit.support.arrays import Array, evenly_spread

MOST_EFFECTS = 12
SAMPLED_ROWS, RUG_ROWS = 2_000, 300
JACKKNIFE_GROUPS = 10
SLOW_FIT = 0.1  # estimated seconds, above which half as many groups do


def plan(result: ProblemResult) -> list[Analysis]:
    if result.model is None or (index := result.selected) is None:
        return []
    is_spline = isinstance(result.model.fitted.core, Spline)
    groups = JACKKNIFE_GROUPS // (2 if cost(result.problem, [index]) > SLOW_FIT else 1)
    job = partial(_table, model=result.model, groups=groups)
    return [result.analysis(job, [index], 0 if is_spline else groups)]


def _table(problem: Problem, model: Model, groups: int) -> dict[str, Any] | None:
    """Rows of `part` curve, rug and map, and one `listed` for each effect, drawn or not."""
    rows = _fitted_rows(problem)
    x = rows.filled().sample(SAMPLED_ROWS).x
    if isinstance(model.fitted.core, Spline):
        effects = spline_effects(model)
    else:
        replicates = [_predictor(own) for own in _jackknife(problem, model, rows, groups)]
        effects = partial_effects(model.recipe, x, _predictor(model.fitted), replicates)

    parts = [{"part": ["listed"], **_heading(n, effect)} for n, effect in enumerate(effects)]
    drawable = [(number, effect) for number, effect in enumerate(effects) if len(effect.axes) < 3]
    for number, effect in drawable[:MOST_EFFECTS]:
        parts += [_heading(number, effect) | own for own in _parts(effect, x)]
    if not parts:
        return None
    table = pd.concat(map(pd.DataFrame, parts), ignore_index=True)
    return {str(name): own for name, own in table.items()} | {"target": fitted_targets(model)[0]}


def without_bands(problem: Problem, model: Model) -> list[NamedEffect]:
    """Of the first target. These need no further fit."""
    x = _fitted_rows(problem).filled().sample(SAMPLED_ROWS).x
    return partial_effects(model.recipe, x, _predictor(model.fitted), ())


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
        yield problem.family(trial).fit_together(training.fold(spans), [trial]).model(0)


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
