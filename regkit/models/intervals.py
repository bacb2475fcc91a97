"""Normalised conformal intervals: prediction ± q·s(x).

The scale s(x) = noise(x)·√(1 + leverage(x)) says how a row's error compares with other rows', and
q is a quantile of the out-of-fold |residual| / s(x). So the coverage is right on average even
where the scale is wrong, and a good scale makes it right for each kind of row too.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np

from regkit.errors import RegkitError
from regkit.linalg.kinds import Kinds
from regkit.linalg.rows import block_size
from regkit.models.leverage import Leverage
from regkit.models.noise import Noise, fit_noise
from regkit.support.arrays import Array

MOST_RESIDUALS = 20_000  # a sample of this size settles a 90% interval's coverage to ±0.2%
MOST_KEPT = 2_000


@dataclass(frozen=True, eq=False)
class Residuals:
    """|residual| / scale at some ranks, from 1 for the smallest. The largest is always kept."""

    ranks: Array
    sizes: Array  # (ranks, targets)

    @classmethod
    def of(cls, residuals: Array) -> "Residuals":
        count = len(residuals)
        ranks = np.ceil(np.linspace(0, count, min(count, MOST_KEPT) + 1)[1:] - 1e-6).astype(int)
        return cls(ranks, np.sort(abs(residuals), axis=0)[ranks - 1])

    def quantile(self, level: float) -> Array:
        if not 0 < level < 1:
            raise RegkitError(
                f"The interval {level:g} is not a share between 0 and 1, such as 0.9."
            )
        count = int(self.ranks[-1]) if len(self.ranks) else 0
        rank = ceil(round((count + 1) * level, 9))
        if rank > count:
            needed = ceil(round(level / (1 - level), 9))
            more = ", or sweep with cv on more rows" if needed <= MOST_RESIDUALS else ""
            raise RegkitError(
                f"A {100 * level:g}% interval needs {needed:,} out-of-fold residuals, and this"
                f" model has {count:,}. Lower the level{more}."
            )
        return np.asarray(self.sizes[np.searchsorted(self.ranks, rank)])


@dataclass(frozen=True, eq=False)
class Scale:
    noises: list[Noise]  # one for each target
    leverage: Leverage

    def at(self, x: Array, predictions: Array, kinds: Kinds) -> Array:
        """(rows, targets)"""
        scales, size = np.empty(predictions.shape), 8 * block_size(len(kinds))
        for start in range(0, len(x), size):
            rows = slice(start, start + size)
            widening = np.sqrt(1 + self.leverage.at(x[rows], kinds))
            for target, noise in enumerate(self.noises):
                scales[rows, target] = widening * noise.at(x[rows], predictions[rows, target])
        return scales


def calibrate(
    x: Array, predictions: Array, residuals: Array, leverage: Leverage, kinds: Kinds
) -> tuple[Residuals, Scale]:
    """From training rows, with their out-of-fold predictions and residuals as (rows, targets)."""
    sizes = abs(residuals) / np.sqrt(1 + leverage.at(x, kinds, left_out=True))[:, None]
    fits = [fit_noise(x, p, own, kinds) for p, own in zip(predictions.T, sizes.T, strict=True)]
    noises, left_out = zip(*fits, strict=True)
    return Residuals.of(sizes / np.column_stack(left_out)), Scale(list(noises), leverage)
