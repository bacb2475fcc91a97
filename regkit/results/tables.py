"""The sweep's tables: besides the trials, the coefficients and the history of each descent."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from regkit.analysis.inference import INTERVAL_COLUMNS, intervals
from regkit.analysis.problem_result import ProblemResult
from regkit.config.trial import Trial
from regkit.data.recipe import Recipe
from regkit.models.base import History
from regkit.models.polynomial.history import at_epochs
from regkit.results.baselines_table import baselines_table
from regkit.results.folds_table import folds_table
from regkit.results.schema import SCHEMAS, empty_table
from regkit.results.trials_table import Columns, trials_table
from regkit.support.arrays import Array


def build_table(name: str, results: Sequence[ProblemResult]) -> pd.DataFrame:
    if name == "trials":
        return trials_table(results)
    if name == "coefficients":
        return _coefficients_table(results)
    if name == "folds":
        return folds_table(results)
    if name == "baselines":
        return baselines_table(results)
    return _stack(name, [part for result in results for part in _DESCENT_TABLES[name](result)])


def _stack(name: str, parts: list[Columns]) -> pd.DataFrame:
    """A part that lacks a column has gaps there."""
    if not parts:
        return empty_table(name)
    names = dict.fromkeys([*SCHEMAS[name], *(column for part in parts for column in part)])

    def column(name: str) -> Array:
        own = (p[name] if name in p else np.full(len(p["trial"]), np.nan) for p in parts)
        return np.concatenate(list(own))

    return pd.DataFrame({name: column(name) for name in names}, copy=False)


def _coefficients_table(results: Sequence[ProblemResult]) -> pd.DataFrame:
    # Targets and terms are numbered first, since millions of rows can share a few names.
    codes: dict[str, int] = {}
    parts = [part for n, result in enumerate(results) for part in _coefficients(n, result, codes)]
    table = _stack("coefficients", parts)
    if not table.trial.is_monotonic_increasing:
        table = table.sort_values("trial", kind="stable", ignore_index=True)
    if parts:
        names = pd.Series(list(codes), dtype=str).array
        for column in ("target", "term"):
            table[column] = names.take(table[column].to_numpy())
    return table


def _coefficients(number: int, result: ProblemResult, codes: dict[str, int]) -> Iterator[Columns]:
    problem, recipe = result.problem, result.problem.dataset.recipe

    def encode(names: Sequence[str]) -> Array:
        return np.array([codes.setdefault(name, len(codes)) for name in names], dtype=np.intp)

    def rows(indices: Array, names: Sequence[str], arrays: Mapping[str, Array]) -> Columns:
        """Each array is (trials, targets, terms). Adding 0 turns −0 into 0."""
        terms, count = encode(names), arrays["weights"].size
        errors = arrays.get("standard_errors", np.full(count, np.nan))
        return {
            "trial": np.repeat(result.first + indices, len(targets) * len(terms)),
            "target": np.tile(np.repeat(targets, len(terms)), len(indices)),
            "term": np.tile(terms, len(indices) * len(targets)),
            "coefficient": arrays["coefficients"].ravel() + 0.0,
            "weight": arrays["weights"].ravel() + 0.0,
            "standard_error": errors.ravel(),
            "problem": np.full(count, number),
            **{name: arrays[name].ravel() for name in INTERVAL_COLUMNS if name in arrays},
        }

    def names_of(trial: Trial, recipe: Recipe) -> list[str]:
        return problem.family(trial).term_names(trial, recipe.kinds, recipe.features)

    targets, is_listed = encode(recipe.targets), result.scores.is_usable
    if result.model and (exact := result.model.fitted.coefficient_table()):
        # The selected trial's are those of the model that is delivered.
        is_listed[result.selected], names = False, names_of(result.trial, result.model.recipe)
        exact = exact | intervals(result)
        own = {name: array[len(array) - len(names) :].T[None] for name, array in exact.items()}
        yield rows(np.array([result.selected]), names, own)
    for trials, details in result.cv.refits:
        if "coefficients" in details.arrays:
            kept = is_listed[trials]
            own = {name: details.arrays[name][kept] for name in ("coefficients", "weights")}
            yield rows(np.array(trials)[kept], names_of(problem.trials[trials[0]], recipe), own)


def _histories(result: ProblemResult, holding: str) -> Iterator[tuple[int, History]]:
    for index, (details, position, _) in result.refits.items():
        if details.histories and (history := details.histories[position]) and holding in history:
            yield index, history


def _history(result: ProblemResult) -> Iterator[Columns]:
    for index, history in _histories(result, "epoch"):
        epochs, folds = np.asarray(history["epoch"]), result.cv.by_epoch.get(index, {})
        val_loss = np.full(len(epochs), np.nan)
        if folds and result.scores.is_usable[index]:
            errors = sum(at_epochs(folds[fold], epochs) for fold in sorted(folds))
            val_loss = np.asarray(errors) / (2 * result.scores.held_weight)
        yield {
            "trial": np.full(len(epochs), result.first + index),
            "epoch": epochs,
            "train_loss": history["train_loss"],
            "val_loss": val_loss,
            **({"stop_loss": history["stop_loss"]} if "stop_loss" in history else {}),
        }


def _updates(result: ProblemResult) -> Iterator[Columns]:
    for index, history in _histories(result, "update"):
        trial = np.full(len(history["update"]), result.first + index)
        yield {"trial": trial, "update": history["update"], "loss": history["loss"]}


def _trajectory(result: ProblemResult) -> Iterator[Columns]:
    for index, history in _histories(result, "weights_update"):
        updates = history["weights_update"]
        weights = history["weights"].transpose(2, 1, 0).reshape(-1, len(updates))
        columns = {"trial": np.full(len(updates), result.first + index), "update": updates}
        yield columns | {f"w{j}": values for j, values in enumerate(weights)}


_DESCENT_TABLES: dict[str, Callable[[ProblemResult], Iterator[Columns]]] = {
    "history": _history,
    "updates": _updates,
    "trajectory": _trajectory,
}
