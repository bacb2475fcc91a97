"""Observations, and views of some of their rows that are read a block at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from regkit.linalg.kinds import Indicators, Kinds
from regkit.support.arrays import Array
from regkit.support.lazy import lazy

Spans = tuple[tuple[int, int], ...]
BLOCK_ELEMENTS = 2**17  # about a core's cache


@dataclass(frozen=True, eq=False)
class Observations:
    x: Array  # (rows, features)
    y: Array  # (rows, targets)
    weights: Array | None
    kinds: Kinds
    has_gaps: bool = False  # in rows that are used, so that each fit fills them
    weights_are_counts: bool = False  # of repeated rows; otherwise only their ratios matter
    # For a fit that sets some of its own rows aside:
    groups: Array | None = None
    in_order: bool = False  # as in time, so that rows are not to be shuffled

    def weights_at(self, index: Array) -> Array:
        """Those of these rows, which are all 1 if the rows have no weights."""
        return np.ones(len(index)) if self.weights is None else self.weights[index]

    @lazy
    def gappy(self) -> list[int]:
        """The features that have gaps."""
        return list(np.flatnonzero(np.isnan(self.x.sum(axis=0))))

    @lazy
    def numbers(self) -> Array:
        """The features that are not indicators."""
        return self.x.take(np.flatnonzero(self.kinds.numeric), axis=1)

    @property
    def levels(self) -> list[Array]:
        """For each category, each row's level."""
        return [levels for levels, _ in self._levels]

    @lazy
    def has_unseen_level(self) -> Array:
        """For each row. A gap counts too."""
        return np.asarray(np.any([is_unseen for _, is_unseen in self._levels], axis=0))

    @lazy
    def _levels(self) -> list[tuple[Array, Array]]:
        return [category.levels(self.x) for category in self.kinds.categories]


class StandIn(NamedTuple):
    """What a row gets as indicators if its level is absent from the fitted rows."""

    category: Indicators
    absent: Array  # for each level
    shares: Array  # of the fitted rows' weight, for each level


class Block(NamedTuple):
    x: Array
    y: Array
    weights: Array | None


@dataclass(frozen=True, eq=False)
class Rows:
    """The rows at some spans of `order`. They are always read in file order."""

    data: Observations
    order: Array | None  # None is the file's own
    spans: Spans
    fill: Array | None = None  # what stands in for a gap in each feature
    stand_ins: tuple[StandIn, ...] = ()

    @classmethod
    def at(cls, data: Observations, index: Array | None = None) -> "Rows":
        return cls(data, index, ((0, len(data.x if index is None else index)),))

    def __len__(self) -> int:
        return self._count

    @lazy
    def _count(self) -> int:
        return sum(stop - start for start, stop in self.spans)

    @lazy
    def index(self) -> Array:
        pieces = [
            np.arange(start, stop) if self.order is None else self.order[start:stop]
            for start, stop in self.spans
        ]
        return np.sort(np.concatenate(pieces))

    @property
    def weight(self) -> float:
        weights = self.data.weights
        return len(self) if weights is None else float(weights[self.index].sum())

    @property
    def sample_size(self) -> float:
        """The n of standard errors and likelihoods."""
        return self.weight if self.data.weights_are_counts else len(self)

    def take(self, positions: Array | slice = slice(None)) -> Block:
        """The rows at these positions among this view's own."""
        x, y, weights = self.data.x, self.data.y, self.data.weights
        if self.order is None and len(self.spans) == 1:
            span = slice(*self.spans[0])
            x, y = x[span][positions], y[span][positions]
            weights = None if weights is None else weights[span][positions]
        else:
            index = self.index[positions]
            x, y = x[index], y[index]
            weights = None if weights is None else weights[index]
        if self.fill is not None:
            x = np.where(np.isnan(x), self.fill, x)
        x = x.copy() if self.stand_ins else x
        for category, absent, shares in self.stand_ins:
            x[absent[category.levels(x)[0]], category.start : category.stop] = shares[1:]
        return Block(x, y, weights)

    def blocks(self, size: int) -> Iterator[Block]:
        return (self.take(slice(start, start + size)) for start in range(0, len(self), size))

    def sample(self, most: int) -> Block:
        """Evenly spread rows, found without listing them all."""
        step = -(-len(self) // most)
        if step == 1:
            return self.take()
        spread = np.concatenate([np.arange(start, stop, step) for start, stop in self.spans])
        index = spread if self.order is None else self.order[spread]
        return replace(self, order=index, spans=((0, len(index)),)).take()

    def medians(self, features: Iterable[int]) -> Array:
        """Of these features, over the values that are there; a row counts by its weight."""
        medians = np.zeros(self.data.x.shape[1])
        weights = self.data.weights_at(self.index)
        for feature in features:
            values = self.data.x[self.index, feature]
            ranked = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
            if len(ranked):
                share = np.cumsum(weights[ranked])
                middle = [share.searchsorted(share[-1] / 2, side) for side in ("left", "right")]
                medians[feature] = values[ranked[middle]].mean()
        return medians

    def filled(self) -> "Rows":
        """These rows with their own medians in their gaps."""
        return replace(self, fill=self.medians(self.data.gappy)) if self.data.has_gaps else self

    def as_new_to(self, fitted: "Rows") -> "Rows":
        """These rows as a model of the `fitted` rows would get them.

        Gaps take the fitted medians, and a level that was not fitted takes the average effect.
        """
        stand_ins, weights = [], self.data.weights
        for category, levels in zip(self.data.kinds.categories, self.data.levels, strict=True):
            totals = np.bincount(
                levels[fitted.index],
                None if weights is None else weights[fitted.index],
                1 + category.stop - category.start,
            )
            if len(self) and not totals[levels[self.index]].all():
                stand_ins.append(StandIn(category, totals == 0, totals / totals.sum()))
        return replace(self, fill=fitted.fill, stand_ins=tuple(stand_ins))


def block_size(width: int) -> int:
    return max(BLOCK_ELEMENTS // width, 32)
