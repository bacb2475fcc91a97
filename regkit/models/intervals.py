"""Conformal intervals: how far off the out-of-fold predictions were."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from regkit.errors import RegkitError
from regkit.support.arrays import Array

MOST_KEPT = 2_000


@dataclass(frozen=True, eq=False)
class Residuals:
    """Absolute residuals at some ranks, from 1 for the smallest. The largest is always kept."""

    ranks: Array
    sizes: Array  # (ranks, targets)

    @classmethod
    def of(cls, residuals: Array) -> "Residuals":
        count = len(residuals)
        ranks = np.ceil(np.linspace(0, count, min(count, MOST_KEPT) + 1)[1:] - 1e-6).astype(int)
        return cls(ranks, np.sort(abs(residuals), axis=0)[ranks - 1])

    def half_width(self, level: float) -> Array:
        if not 0 < level < 1:
            raise RegkitError(
                f"The interval {level:g} is not a share between 0 and 1, such as 0.9."
            )
        count = int(self.ranks[-1]) if len(self.ranks) else 0
        rank = ceil(round((count + 1) * level, 9))
        if rank > count:
            needed = ceil(round(level / (1 - level), 9))
            raise RegkitError(
                f"A {100 * level:g}% interval needs {needed:,} out-of-fold residuals, and this"
                f" model has {count:,}. Lower the level, or sweep with cv on more rows."
            )
        return np.asarray(self.sizes[np.searchsorted(self.ranks, rank)])
