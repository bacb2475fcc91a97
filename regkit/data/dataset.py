"""A table made ready to fit: its matrices, and which of its rows can be used."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from regkit.data.recipe import Recipe
from regkit.data.timeline import Times
from regkit.linalg.rows import Observations, block_size
from regkit.support.arrays import Array
from regkit.support.lazy import lazy

TRAIN, VAL, TEST = range(3)  # the parts that a split_column can name


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    recipe: Recipe
    observations: Observations  # every row of the table; only those in `usable` are ever read
    usable: Array | None  # None is all of them
    fills_gaps: bool
    groups: Array | None
    parts: Array | None  # TRAIN, VAL or TEST for each row, from a split_column
    notes: tuple[str, ...]
    rows_read: int
    row_numbers: Sequence[int] | Array  # as the user would count them
    series_overlap: bool  # whether several series run at the same time
    times: Times | None = None  # of each row, where a column orders them

    @property
    def rows(self) -> Array:
        return np.arange(len(self.observations.x)) if self.usable is None else self.usable

    @property
    def series(self) -> Array:
        """For each row, the number of its series."""
        if self.recipe.series and self.groups is not None:
            return self.groups
        return np.zeros(len(self.observations.x), int)

    @lazy
    def digest(self) -> str:
        """Of all that the results depend on. Saving the file another way does not change it."""
        data = self.observations
        digest = hashlib.sha256(repr((self.recipe.features, self.recipe.targets)).encode())
        arrays = data.x, data.y, data.weights, self.groups, self.parts
        for array in (array for array in arrays if array is not None):
            size = block_size(max(array[:1].size, 1))
            for start in range(0, len(array), size):
                block = np.ascontiguousarray(array[start : start + size])
                if not np.isfinite(block).all():
                    block = np.nan_to_num(block, nan=1e300)
                digest.update(block.data)
        return digest.hexdigest()
