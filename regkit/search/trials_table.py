"""The table with a row for each trial: its problem's settings, its own, and its results."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from regkit.config.schema import named_values
from regkit.config.trial import is_least_squares
from regkit.config.values import spelled
from regkit.data.splits import way_of
from regkit.models.statistics import likelihood
from regkit.search.grid import TRIAL_SETTINGS, by_setting, read_by
from regkit.search.ledger import DIVERGED
from regkit.search.problem import Problem
from regkit.search.solved import Solved
from regkit.solvers.base import STATUSES

Columns = dict[str, Any]
_MEASURED = ("sigma", "log_likelihood", "aic", "bic")


def problem_settings(problem: Problem) -> dict[str, Any]:
    """Those that are set."""
    case = problem.case
    named = {"experiment": case.experiment, **named_values(case.source)}
    named |= named_values(case.columns) | named_values(case.validation)
    named |= {"dataset.path": None, "dataset.generator": None}
    named |= {"split": way_of(problem.dataset, case.validation)}
    named |= {} if case.columns.lags else {"horizon": None}
    named |= {} if case.columns.sample_weight else {"weight_kind": None}
    plain = (bool, int, float)
    return {n: v if isinstance(v, plain) else spelled(v) for n, v in named.items() if v is not None}


def trials_table(problems: Sequence[Solved]) -> pd.DataFrame:
    counts = [len(solved.problem.trials) for solved in problems]
    groups = (
        [_shared_settings(number, solved) for number, solved in enumerate(problems)],
        [_trial_settings(solved) for solved in problems],
        [_results(solved) for solved in problems],
    )
    columns = {
        name: _column([part.get(name, [None] * n) for part, n in zip(parts, counts, strict=True)])
        for parts in groups
        for name in dict.fromkeys(name for part in parts for name in part)
    }
    columns["run_id"] = pd.Series(
        [None] * sum(counts), dtype=str
    ).array  # until MLflow has the trials
    return pd.DataFrame(columns, copy=False)


def _shared_settings(number: int, solved: Solved) -> Columns:
    count = len(solved.problem.trials)
    shared = {"problem": number, **problem_settings(solved.problem)}
    return {"trial": solved.first + np.arange(count)} | {n: [v] * count for n, v in shared.items()}


def _column(parts: list[Any]) -> Any:
    """With the type that reading it back from a CSV file would give."""
    if all(isinstance(part, np.ndarray) for part in parts):
        return np.concatenate(parts)
    values = [value for part in parts for value in part] if len(parts) > 1 else parts[0]
    kinds = set(map(type, values))
    if kinds == {type(None)}:
        return np.full(len(values), np.nan)
    if kinds in ({bool}, {int}):
        return np.array(values)
    if kinds == {bool, type(None)}:
        return np.array([np.nan if value is None else value for value in values], dtype=object)
    if str not in kinds:
        return np.array(values, dtype=float)
    if not kinds <= {str, type(None)}:
        values = [None if value is None else spelled(value) for value in values]
    return np.array(values, dtype=object)


def _trial_settings(solved: Solved) -> Columns:
    trials, solvers = solved.problem.trials, solved.problem.solvers
    kinds = [(trial.solver, trial.penalty) for trial in trials]
    read = {kind: read_by(solvers[kind[0]], kind[1]) for kind in set(kinds)}
    columns: Columns = {}
    for name, values in by_setting(trials).items():
        readers = {kind for kind in read if name in read[kind]}
        if len(readers) in (0, len(read)):
            columns[name] = list(values) if readers else [None] * len(trials)
        else:
            pairs = zip(values, kinds, strict=True)
            columns[name] = [value if kind in readers else None for value, kind in pairs]
    for place in solved.ledger.reasons:
        for name in ("lr", "epochs", "tol", "schedule", "decay"):
            if columns[name][place] == "auto":
                columns[name][place] = None  # it never became anything
    for place, findings in _findings(solved):
        for name in findings.keys() & columns.keys():
            columns[name][place] = findings[name]
    return columns


def _findings(solved: Solved) -> Iterator[tuple[int, dict[str, Any]]]:
    for piece in solved.ledger.wholes:
        for place, own, findings in zip(piece.trials, piece.status, piece.findings, strict=False):
            if own < DIVERGED and solved.scores.status[place] == DIVERGED:  # on a fold alone
                findings = findings | {"diagnosis": "too_large", "next_lr": findings["lr"] / 3}
            yield place, findings


def _results(solved: Solved) -> Columns:
    problem, scores, count = solved.problem, solved.scores, len(solved.problem.trials)
    chosen = np.arange(count) == solved.selected
    explained = 1 if scores.variance.any() else np.nan  # a constant target has no R²
    norm, nonzero = np.full((2, count), np.nan)
    for piece in solved.ledger.wholes:
        if piece.forms:
            trial = problem.trials[piece.trials[0]]
            w = piece.forms["weights"][0 if trial.penalize_intercept else 1 :]
            norm[piece.trials] = np.sqrt(np.einsum("jkt,jkt->k", w, w))
            nonzero[piece.trials] = np.count_nonzero(w, axis=(0, 2))
    unusable = scores.status >= DIVERGED
    norm[unusable] = nonzero[unusable] = np.nan
    test = {name: np.where(chosen, values.mean(), np.nan) for name, values in solved.test.items()}
    empty = np.full(count, np.nan)
    columns: Columns = {
        "status": [STATUSES[code] for code in scores.status],
        "train_rmse": np.sqrt(scores.train.mean(axis=1)),
        "val_rmse": np.sqrt(scores.val.mean(axis=1)),
        "val_mse": scores.val.mean(axis=1),
        "val_mse_se": scores.val_se,
        "val_r2": explained - scores.relative(scores.val),
        "train_r2": explained - scores.relative(scores.train),
        "weight_norm": norm,
        "nonzero": nonzero if np.isnan(nonzero).any() else nonzero.astype(int),
        "dof": scores.freedom,
        "verdict": solved.verdicts,
        "selected": chosen,
        "test_rmse": np.sqrt(test.get("mse", empty)),
        "test_r2": test.get("r2", empty),
        "test_mae": test.get("mae", empty),
    }
    columns |= {name: np.where(chosen, value, np.nan) for name, value in solved.nested.items()}
    return columns | _by_target(solved) | _by_solver(solved)


def _by_target(solved: Solved) -> Columns:
    targets, scores = solved.problem.dataset.recipe.targets, solved.scores
    test = np.full_like(scores.val, np.nan)
    if solved.test:
        test[solved.selected] = solved.test["mse"]
    return {
        f"{part}_rmse_{target}": np.sqrt(errors[:, t])
        for part, errors in (("train", scores.train), ("val", scores.val), ("test", test))
        for t, target in enumerate(targets if len(targets) > 1 else [])
    }


def _by_solver(solved: Solved) -> Columns:
    scores, trials = solved.scores, solved.problem.trials
    columns: Columns = {}
    if any(plain := [is_least_squares(trial) for trial in trials]):
        found = likelihood(scores.train * scores.weight, solved.training, scores.freedom[:, None])
        for name in _MEASURED:
            combined = found[name].mean(axis=1) if name == "sigma" else found[name].sum(axis=1)
            columns[name] = np.where(plain & np.isfinite(combined), combined, np.nan)
    for place, findings in _findings(solved):
        for name in findings:
            if name not in TRIAL_SETTINGS:
                columns.setdefault(name, [None] * len(trials))[place] = findings[name]
    if solved.ledger.reasons:
        columns["reason"] = [solved.ledger.reasons.get(place) for place in range(len(trials))]
    return columns
