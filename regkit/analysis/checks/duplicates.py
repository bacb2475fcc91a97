"""Copies of a row on both sides of a fold, so that validation scores rows that were fitted."""

import numpy as np

from regkit.analysis.checks.evidence import Evidence
from regkit.analysis.columns import features_by_column
from regkit.linalg.rows import block_size
from regkit.support.arrays import Array

FEWEST_COPIES, LEAST_SHARE = 3, 0.02  # fewer hardly move a score
BEYOND_CHANCE = 3  # times the repeats that discrete values would give by themselves


def check(evidence: Evidence) -> str | None:
    problem, rows = evidence.problem, evidence.training
    if not problem.n_folds or evidence.recipe.lags or evidence.is_generated:
        return None
    index, data = rows.index, rows.data
    x_keys = _hashes(data.x, index, slice(None))
    if _repeats(x_keys) < FEWEST_COPIES:
        return None
    # One number for each distinct row, in which the next value of the target is the next number.
    x_codes = np.unique(x_keys, return_inverse=True)[1].astype(np.int64)
    y_keys = data.y[index, 0] if data.y.shape[1] == 1 else _hashes(data.y, index, slice(None))
    keys = x_codes * (len(index) + 1) + np.unique(y_keys, return_inverse=True)[1]
    distinct, first, inverse = np.unique(keys, return_index=True, return_inverse=True)

    fold_of = np.full(len(data.x), -1)
    for number, fold in enumerate(problem.split.folds):
        fold_of[problem.split.rows(fold.held)] = number
    copies = np.flatnonzero(fold_of[index] != fold_of[index[first[inverse]]])
    if len(copies) < max(FEWEST_COPIES, LEAST_SHARE * len(index)):
        return None
    # If rows repeat by chance, near misses are about as common: equal features, the next target.
    repeated = np.count_nonzero(np.bincount(inverse) > 1)
    if repeated <= BEYOND_CHANCE * np.count_nonzero(np.diff(distinct) == 1):
        return None
    # A target that discrete features settle has no near misses. Shuffled, they repeat as well.
    row_repeats = _repeats(keys)
    features_settle_it = row_repeats > _repeats(x_keys) / 2
    if features_settle_it and row_repeats <= BEYOND_CHANCE * _shuffled_repeats(evidence):
        return None
    copy, original = index[copies[:1]], index[first[inverse[copies[:1]]]]
    return (
        f"{len(copies):,} of the {len(index):,} training rows repeat a row of another fold, as"
        f" {evidence.name_rows(copy)} repeats {evidence.name_rows(original)}, so the validation"
        " error is too low. Delete the copies, or keep them together with groups=COLUMN."
    )


def _shuffled_repeats(evidence: Evidence) -> int:
    """Of the features, if the columns had nothing to do with each other."""
    rows, random = evidence.training, np.random.default_rng([evidence.problem.training.seed, 5])
    keys = np.zeros(len(rows), dtype=np.uint64)
    for features in features_by_column(evidence.recipe).values():
        keys += random.permutation(_hashes(rows.data.x, rows.index, features))
    return _repeats(keys)


def _repeats(keys: Array) -> int:
    return int(np.count_nonzero(np.diff(np.sort(keys)) == 0))


def _hashes(matrix: Array, index: Array, columns: list[int] | slice) -> Array:
    """64 bits for each of these rows, which are equal where the rows are, in these columns."""
    drawn = np.asarray(np.random.default_rng(0).integers(2**63, size=matrix.shape[1]), np.uint64)
    odd, parts = drawn[columns] | np.uint64(1), []
    size = block_size(len(odd))
    for start in range(0, len(index), size):
        block = matrix[index[start : start + size, None], np.arange(matrix.shape[1])[columns]]
        bits = np.add(block, 0.0, dtype=float).view(np.uint64)  # adding 0 turns −0 into 0
        mixed = (bits ^ (bits >> np.uint64(32))) * odd
        parts.append((mixed ^ (mixed >> np.uint64(29))).sum(axis=1))
    return np.concatenate(parts)
