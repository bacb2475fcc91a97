"""The table with a row for each trial: its problem's settings, its own, and its results."""

from collections.abc import Iterator, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from regkit.analysis.problem_result import ProblemResult
from regkit.analysis.ties import tied_with_best
from regkit.config.parameters import PARAMETERS
from regkit.config.schema import named_values
from regkit.config.values import format_exactly
from regkit.data.splits import way_of
from regkit.models.base import Status
from regkit.results.schema import in_declared_order
from regkit.search.problem import Problem

Columns = dict[str, Any]
_STATUS_NAMES = [status.name for status in Status]


def trials_table(results: Sequence[ProblemResult]) -> pd.DataFrame:
    parts = [_columns(number, result) for number, result in enumerate(results)]
    counts = [len(result.problem.trials) for result in results]
    gaps = [[None] * count for count in counts]
    columns = {
        name: _join([part.get(name, own) for part, own in zip(parts, gaps, strict=True)])
        for name in dict.fromkeys(name for part in parts for name in part)
    }
    columns["run_id"] = pd.Series([None] * sum(counts), dtype=str).array  # until MLflow has them
    return pd.DataFrame({name: columns[name] for name in in_declared_order(columns)}, copy=False)


def problem_settings(problem: Problem) -> dict[str, Any]:
    """Those that are set and that apply."""
    case = problem.case
    named = {"experiment": case.experiment, **named_values(case.source)}
    named |= named_values(case.columns) | named_values(case.validation)
    named |= {"dataset.path": None, "dataset.generator": None}
    named |= {"split": way_of(problem.dataset, case.validation)}
    named |= {} if case.columns.lags else {"horizon": None}
    named |= {} if case.columns.sample_weight else {"weight_kind": None}
    return {name: as_cell(value) for name, value in named.items() if value is not None}


def as_cell(value: Any) -> Any:
    """A setting's value as a number, a flag or text."""
    if value is None:
        return "null"
    return value if isinstance(value, bool | int | float | str) else format_exactly(value)


def _columns(number: int, result: ProblemResult) -> Columns:
    count = len(result.problem.trials)
    shared = {"problem": number, **problem_settings(result.problem)}
    columns: Columns = {"trial": result.first + np.arange(count)}
    columns |= {name: [value] * count for name, value in shared.items()}
    columns |= _parameters(result) | _scores(result) | _scores_by_target(result)
    columns |= _statistics(result)
    # A finding that has a parameter's name says what its `auto` became.
    for index, findings in _findings(result):
        for name, value in findings.items():
            columns.setdefault(name, [None] * count)[index] = value
    if result.cv.reasons:
        columns["reason"] = [result.cv.reasons.get(index) for index in range(count)]
    return columns


def _join(parts: list[Any]) -> Any:
    """One column, with the type that reading it back from a CSV file would give."""
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    values = [value for part in parts for value in part] if len(parts) > 1 else parts[0]
    types = set(map(type, values))
    if types == {type(None)}:
        return np.full(len(values), np.nan)
    if types in ({bool}, {int}):
        return np.array(values)
    if types == {bool, type(None)}:
        return np.array([np.nan if value is None else value for value in values], dtype=object)
    if all(issubclass(each, Real) for each in types - {type(None)}):
        return np.array(values, dtype=float)
    if not types <= {str, type(None)}:
        values = [None if value is None else format_exactly(value) for value in values]
    return np.array(values, dtype=object)


def _parameters(result: ProblemResult) -> Columns:
    """Empty where a trial does not read one."""
    each = [trial.parameters for trial in result.problem.trials]
    read = dict.fromkeys(name for names in dict.fromkeys(map(tuple, each)) for name in names)
    columns: Columns = {name: [None] * len(each) for name in PARAMETERS}
    for name in read:
        columns[name] = [parameters.get(name) for parameters in each]
        if name not in PARAMETERS:  # here None is a value, as in max_depth=null
            columns[name] = [as_cell(own[name]) if name in own else None for own in each]
        elif PARAMETERS[name].kind.number_type:
            for index in result.cv.reasons:
                if columns[name][index] == "auto":
                    columns[name][index] = None  # it failed, and never became a number
    return columns


def _findings(result: ProblemResult) -> Iterator[tuple[int, dict[str, Any]]]:
    for trials, details in result.cv.refits:
        for index, findings in zip(trials, details.findings, strict=False):
            worst, of_refit = result.scores.status[index], result.cv.status[index, -1]
            only_on_a_fold = worst == Status.diverged and of_refit != Status.diverged
            if "next_lr" in findings and only_on_a_fold:
                findings = findings | {"diagnosis": "too_large", "next_lr": findings["lr"] / 3}
            yield index, findings


def _scores(result: ProblemResult) -> Columns:
    scores, count = result.scores, len(result.problem.trials)
    is_selected = np.arange(count) == result.selected
    tied = tied_with_best(result)
    explained = 1 if scores.variance.any() else np.nan  # a constant target has no R²

    def of_selected(values: Any) -> Any:
        return np.where(is_selected, np.mean(values), np.nan)

    return {
        "status": [_STATUS_NAMES[code] for code in scores.status.tolist()],
        "train_rmse": np.sqrt(scores.train.mean(axis=1)),
        "val_rmse": np.sqrt(scores.val.mean(axis=1)),
        "val_mse": scores.val.mean(axis=1),
        "val_mse_se": scores.val_se,
        "val_r2": explained - scores.relative(scores.val),
        "train_r2": explained - scores.relative(scores.train),
        "dof": scores.dof,
        "verdict": list(result.verdicts),
        "selected": is_selected,
        "tied": [None] * count if tied is None else tied.tolist(),
        "test_rmse": np.sqrt(of_selected(result.test.get("mse", np.nan))),
        "test_r2": of_selected(result.test.get("r2", np.nan)),
        "test_mae": of_selected(result.test.get("mae", np.nan)),
        **{name: of_selected(value) for name, value in result.nested.items()},
    }


def _scores_by_target(result: ProblemResult) -> Columns:
    targets, scores = result.problem.dataset.recipe.targets, result.scores
    test = np.full_like(scores.val, np.nan)
    if result.test:
        test[result.selected] = result.test["mse"]
    return {
        f"{part}_rmse_{target}": np.sqrt(errors[:, t])
        for part, errors in (("train", scores.train), ("val", scores.val), ("test", test))
        for t, target in enumerate(targets if len(targets) > 1 else [])
    }


def _statistics(result: ProblemResult) -> Columns:
    """What the families measured, such as the weights' norm."""
    count = len(result.problem.trials)
    columns: Columns = {name: np.full(count, np.nan) for name in ("weight_norm", "nonzero")}
    for trials, details in result.cv.refits:
        for name, values in details.statistics.items():
            if name not in columns:
                columns[name] = np.full(count, np.nan)
            columns[name][trials] = values
    is_unusable = ~result.scores.is_usable
    for values in columns.values():
        values[is_unusable] = np.nan
    if not np.isnan(columns["nonzero"]).any():
        columns["nonzero"] = columns["nonzero"].astype(int)
    return columns
