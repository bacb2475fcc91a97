"""A table made ready to fit: its matrices, and which of its rows can be used."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np

from regkit.config import limits
from regkit.config.schema import Columns
from regkit.data.recipe import Recipe
from regkit.data.roles import write_recipe
from regkit.data.table import Table, Text
from regkit.errors import RegkitError, counted, suggestion
from regkit.linalg.rows import Observations, block_size
from regkit.support.arrays import Array
from regkit.support.lazy import lazy

PARTS = {"train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "test": 2}


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    recipe: Recipe
    observations: Observations  # every row of the table; only those in `usable` are ever read
    usable: Array | None  # None is all of them
    fills_gaps: bool
    groups: Array | None
    parts: Array | None  # from split_column: 0 train, 1 val, 2 test
    notes: tuple[str, ...]

    @property
    def rows(self) -> Array:
        return np.arange(len(self.observations.x)) if self.usable is None else self.usable

    @lazy
    def digest(self) -> str:
        """Of all that the results depend on. Saving the file another way does not change it."""
        data = self.observations
        digest = hashlib.sha256(repr((self.recipe.features, self.recipe.targets)).encode())
        for array in (data.x, data.y, data.weights, self.groups, self.parts):
            for start in range(0, 0 if array is None else len(array), 2**14):
                assert array is not None
                digest.update(np.nan_to_num(array[start : start + 2**14], nan=1e300).tobytes())
        return digest.hexdigest()

    def with_recipe(self, recipe: Recipe, table: Table) -> "Dataset":
        if not recipe.features:
            raise RegkitError(f"No feature of {self.name} varies over the training rows.")
        observations = replace(self.observations, x=recipe.x(table), kinds=recipe.kinds)
        return replace(self, recipe=recipe, observations=observations)


def prepare(table: Table, columns: Columns) -> Dataset:
    recipe, notes = write_recipe(table, columns)
    if 8 * len(table) * (len(recipe.features) + len(recipe.targets)) > limits.MEMORY_BYTES:
        raise RegkitError(
            f"{len(table):,} rows of {len(recipe.features):,} features pass the limit of"
            f" {limits.MEMORY_BYTES >> 30} GiB. Choose fewer features, lags or rows."
        )
    x, y = recipe.x(table), recipe.y(table)
    x_gaps, y_gaps = _rows_with_gaps(x, recipe, table), _rows_with_gaps(y, recipe, table)
    fills = columns.missing == "median"
    lost = y_gaps if fills else x_gaps | y_gaps

    weights = groups = parts = None
    excluded = np.zeros(len(table), dtype=bool)
    if recipe.lags:
        ends = (
            recipe.moved(table, np.zeros(len(table)), s) for s in (1 - recipe.lags, recipe.horizon)
        )
        excluded = np.isnan(sum(ends))
        notes.append(f"{counted(int(excluded.sum()), 'row')} lack a full window or horizon.")
    if columns.sample_weight:
        weights = _weights(table, recipe, table.find(columns.sample_weight))
        lost, excluded = lost | np.isnan(weights), excluded | (weights == 0)
    if columns.groups:
        groups = _numbered(table.labels(table.find(columns.groups)))
        lost = lost | (groups < 0)
    if columns.split_column:
        parts = _parts(table, recipe, table.find(columns.split_column))
        lost, excluded = lost | np.isnan(parts), excluded | (parts < 0)

    lost = lost & ~excluded
    if dropped := int(np.count_nonzero(lost)):
        blame = _blame(table, recipe, columns, lost)
        if 2 * dropped > np.count_nonzero(~excluded):
            raise RegkitError(
                f"Gaps (NaN) would drop {dropped:,} of the {len(table):,} rows of {table.name}:"
                f" {blame}. Leave such columns out with features=[...], or set missing=median."
            )
        notes.append(f"Dropped {counted(dropped, 'row')} with gaps: {blame}.")
    unusable = lost | excluded
    if unusable.all():
        raise RegkitError(f"{table.name} has no usable row. {' '.join(notes)}".strip())
    if filled := int(np.count_nonzero(x_gaps & ~unusable)):
        notes.append(f"Filled gaps in {counted(filled, 'row')} with medians of the fitted rows.")
    usable = np.flatnonzero(~unusable) if unusable.any() else None
    observations = Observations(x, y, weights, recipe.kinds, has_gaps=bool(filled))
    return Dataset(
        table.name, recipe, observations, usable, fills, groups, parts, (*table.notes, *notes)
    )


def _rows_with_gaps(matrix: Array, recipe: Recipe, table: Table) -> Array:
    gaps = np.zeros(len(matrix), dtype=bool)
    size, checked = block_size(matrix.shape[1]), False
    for start in range(0, len(matrix), size):
        block = matrix[start : start + size]
        # One sum of squares finds a gap, an infinity or a value whose square would overflow.
        if not np.einsum("ij,ij->", block, block) < 1e300:
            if not checked:
                recipe.refuse_infinite(table)
            gaps[start : start + size], checked = np.isnan(block).any(axis=1), True
    return gaps


def _weights(table: Table, recipe: Recipe, name: str) -> Array:
    weights = table.numbers(name)
    if (bad := (weights < 0) | np.isinf(weights)).any():
        raise RegkitError(
            f"{table.where(name, int(bad.argmax()))}: a row's weight must be finite and 0 or more."
        )
    if not (weights > 0).any():
        raise RegkitError(f"Every weight in '{name}' is zero. Give some rows a weight above zero.")
    return recipe.moved(table, weights, 1 if recipe.lags else 0)


def _numbered(labels: Text) -> Array:
    """Groups in the order in which they first appear; -1 for a gap."""
    present, first = np.unique(labels.codes, return_index=True)
    numbers = np.zeros(len(labels.values), dtype=int)
    numbers[present] = np.argsort(np.argsort(first))
    numbers[labels.values.index("")] = -1
    return numbers[labels.codes]


def _parts(table: Table, recipe: Recipe, name: str) -> Array:
    labels = table.labels(name)
    for code, word in enumerate(labels.values):
        if word and word.lower() not in PARTS:
            raise RegkitError(
                f"{table.where(name, int(np.argmax(labels.codes == code)))}: split_column cannot"
                f" hold '{word}'. {suggestion(word, ['train', 'val', 'test'])}"
            )
    parts = np.array([PARTS.get(word.lower(), np.nan) for word in labels.values])[labels.codes]
    if not recipe.lags:
        return parts
    # A window goes where its targets are; one whose targets straddle two parts goes nowhere.
    ahead = np.array([recipe.moved(table, parts, step + 1) for step in range(recipe.horizon)])
    return np.where(np.ptp(ahead, axis=0) > 0, -1, ahead[0])


def _blame(table: Table, recipe: Recipe, columns: Columns, lost: Array) -> str:
    others = columns.sample_weight, columns.groups, columns.split_column
    names = (*(() if columns.missing == "median" else recipe.inputs), *recipe.outputs)
    gaps = {}
    for name in (*names, *(table.find(other) for other in others if other)):
        if name in recipe.derived or table.is_numeric(name):
            gaps[name] = int(np.isnan(recipe.numbers(table, name)).sum())
        else:
            labels = table.labels(name)
            gaps[name] = int(labels.counts[labels.values.index("")])
    worst = sorted((name for name in gaps if gaps[name]), key=lambda name: -gaps[name])
    return ", ".join(f"{gaps[name]:,} in '{name}'" for name in worst[:6])
