"""Which features are numbers and which are the indicators of a category's levels."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from math import comb
from typing import NamedTuple

import numpy as np

from regkit.support.arrays import Array
from regkit.support.lazy import lazy

# A level gets a curve of its own if it has this many rows for each of that curve's terms...
ROWS_PER_TERM = 5
# ...or this share of all rows, since validation then notices if the curve is wild.
NOTICEABLE_SHARE = 0.1
MOST_LEVELS_AVERAGED = 32  # each costs a prediction


class Indicators(NamedTuple):
    """The features `start:stop` are 0/1 indicators of all but the first level of one category."""

    start: int
    stop: int
    counts: tuple[int, ...] = ()  # training rows of every level, if they are known

    def levels(self, x: Array) -> tuple[Array, Array]:
        """Each row's level, and whether it has none, but fractions or gaps. It then gets 0."""
        indicators = x[:, self.start : self.stop]
        sums = indicators @ np.arange(1.0, 1 + self.stop - self.start)  # one pass, and no copy
        levels = np.nan_to_num(sums).astype(np.intp)
        levels *= indicators[np.arange(len(x)), levels - 1] == 1
        return levels, levels != sums


@dataclass(frozen=True)
class Kinds:
    width: int
    categories: tuple[Indicators, ...] = ()
    unpenalized: tuple[int, ...] = ()  # no penalty reaches a term made of these features alone

    def __len__(self) -> int:
        return self.width

    @lazy
    def numeric(self) -> Array:
        numeric = np.ones(self.width, dtype=bool)
        for start, stop, _ in self.categories:
            numeric[start:stop] = False
        return numeric

    def in_terms_of_degree(self, degree: int) -> Array:
        """Which features occur in terms of this degree: all but the indicators of rare levels.

        Three rows cannot settle a curve, so a rare level only shifts the common one.
        """
        allowed, numbers = np.ones(self.width, dtype=bool), int(self.numeric.sum())
        for start, stop, counts in self.categories if degree > 1 else ():
            if not counts:
                continue
            own_terms = comb(numbers + degree - 1, numbers)
            enough = min(ROWS_PER_TERM * own_terms, NOTICEABLE_SHARE * sum(counts))
            has_curve = np.greater_equal(counts, enough)
            if not has_curve[0]:
                # The terms without an indicator are the first level's curve. If that level is
                # rare, the commonest level shares the curve and so settles it.
                has_curve[np.argmax(counts)] = False
            allowed[start:stop] = has_curve[1:]
        return allowed


def average_over_levels(predict: Callable[[Array], Array], x: Array, kinds: Kinds) -> Array:
    """Predict, giving a row with an unseen level the average of the levels' predictions.

    Such a row has each level's share as its indicators. A model that is linear in them needs no
    more, but to a tree or to neighbours those fractions would look like the commonest level.
    """
    for start, stop, _ in kinds.categories:
        indicators = x[:, start:stop]
        if not (unseen := ((indicators > 0) & (indicators < 1)).any(axis=1)).any():
            continue
        shares = indicators[unseen.argmax()]
        shares = np.concatenate([[max(1 - shares.sum(), 0)], shares])
        if len(shares) > MOST_LEVELS_AVERAGED:
            quantiles = (np.arange(MOST_LEVELS_AVERAGED) + 0.5) / MOST_LEVELS_AVERAGED
            shares = np.bincount(np.cumsum(shares).searchsorted(quantiles)) / len(quantiles)
        levels = np.flatnonzero(shares)
        copies = np.repeat(x[unseen][None], len(levels), axis=0)  # (levels, rows, features)
        copies[:, :, start:stop] = (levels[:, None] == np.arange(1, 1 + stop - start))[:, None]
        seen = np.count_nonzero(~unseen)
        together = np.concatenate([x[~unseen], copies.reshape(-1, x.shape[1])])
        found = average_over_levels(predict, together, kinds)
        predictions = np.empty((len(x), *found.shape[1:]))
        predictions[~unseen] = found[:seen]
        by_level = found[seen:].reshape(len(levels), -1, *found.shape[1:])
        predictions[unseen] = np.tensordot(shares[levels], by_level, 1)
        return predictions
    return predict(x)


class FormulaName(str):
    """A feature's name that is arithmetic, as a column called `J-D` is not."""


def bracketed(name: str, operators: str) -> str:
    """In brackets, if it is a formula with one of these operators outside its own brackets."""
    if not isinstance(name, FormulaName):
        return name
    depths = accumulate((sign == "(") - (sign == ")") for sign in name)
    is_open = any(sign in operators and not d for sign, d in zip(name, depths, strict=True))
    return f"({name})" if is_open else name
