"""The sweep's tables: besides the trials, the coefficients and the course of each descent."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from regkit.linalg.polynomial import terms_of
from regkit.models.functions import Polynomial
from regkit.models.history import at_epochs
from regkit.search.ledger import DIVERGED
from regkit.search.solved import Solved
from regkit.search.trials_table import Columns, trials_table
from regkit.support.arrays import Array


def _coefficients(solved: Solved) -> Iterator[Columns]:
    problem, recipe = solved.problem, solved.problem.dataset.recipe
    places = [
        place
        for place, (piece, _) in sorted(solved.places.items())
        if piece.forms and solved.scores.status[place] < DIVERGED
    ]
    if not places:
        return
    numbers = [_numbers(solved, place) for place in places]
    codes = {n.shape: np.indices(n.shape[1:]).reshape(2, -1) for n in numbers}
    target, term = np.concatenate([codes[n.shape] for n in numbers], axis=1)
    sizes = [n[0].size for n in numbers]
    term += np.repeat([not problem.trials[place].fit_intercept for place in places], sizes)
    coefficient, weight, error = np.concatenate([n.reshape(3, -1) for n in numbers], axis=1)
    names = terms_of(recipe.kinds, problem.pool.degree).names(recipe.features)
    yield {
        "trial": solved.first + np.repeat(places, sizes),
        "target": pd.Series(recipe.targets, dtype=str).array.take(target),
        "term": pd.Series(names, dtype=str).array.take(term),
        "coefficient": coefficient + 0.0,  # never −0
        "weight": weight + 0.0,
        "standard_error": error,
    }


def _numbers(solved: Solved, place: int) -> Array:
    """A trial's coefficients, weights and standard errors, (3, targets, terms)."""
    piece, within = solved.places[place]
    coefficients, weights = (piece.forms[form][:, within] for form in ("coefficients", "weights"))
    errors = np.full(weights.shape, np.nan)
    if place == solved.selected and solved.model:
        refined = solved.model.function
        assert isinstance(refined, Polynomial)
        coefficients, weights = refined.coefficients, refined.weights
        errors = solved.model.statistics.get("standard_errors", errors)
    first = 0 if solved.problem.trials[place].fit_intercept else 1
    return np.array([coefficients, weights, errors])[:, first:].transpose(0, 2, 1)


def _descents(solved: Solved) -> Iterator[tuple[int, dict[str, Any]]]:
    for place, (piece, within) in sorted(solved.places.items()):
        if piece.histories:
            yield place, piece.histories[within]


def _history(solved: Solved) -> Iterator[Columns]:
    for place, history in _descents(solved):
        epochs, folds = history["epoch"], solved.ledger.by_epoch.get(place, {})
        val_loss = np.full(len(epochs), np.nan)
        if folds and solved.scores.status[place] < DIVERGED:
            errors = sum(at_epochs(folds[fold], epochs) for fold in sorted(folds))
            val_loss = np.asarray(errors) / (2 * solved.scores.held_weight)
        trial = np.full(len(epochs), solved.first + place)
        yield {
            "trial": trial,
            "epoch": epochs,
            "train_loss": history["train_loss"],
            "val_loss": val_loss,
        }


def _updates(solved: Solved) -> Iterator[Columns]:
    for place, history in _descents(solved):
        trial = np.full(len(history["update"]), solved.first + place)
        yield {"trial": trial, "update": history["update"], "loss": history["loss"]}


def _trajectory(solved: Solved) -> Iterator[Columns]:
    for place, history in _descents(solved):
        updates = history["weights_update"]
        weights = history["weights"].transpose(2, 1, 0).reshape(-1, len(updates))
        columns = {"trial": np.full(len(updates), solved.first + place), "update": updates}
        yield columns | {f"w{j}": values for j, values in enumerate(weights)}


def _stacked(
    parts_of: Callable[[Solved], Iterator[Columns]], *names: str
) -> Callable[[Sequence[Solved]], pd.DataFrame]:
    def table(problems: Sequence[Solved]) -> pd.DataFrame:
        parts = [part for solved in problems for part in parts_of(solved)]
        frames = [pd.DataFrame(part, copy=False) for part in parts]
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=list(names))

    return table


TABLES = {
    "trials": trials_table,
    "coefficients": _stacked(
        _coefficients, "trial", "target", "term", "coefficient", "weight", "standard_error"
    ),
    "history": _stacked(_history, "trial", "epoch", "train_loss", "val_loss"),
    "updates": _stacked(_updates, "trial", "update", "loss"),
    "trajectory": _stacked(_trajectory, "trial", "update"),
}
