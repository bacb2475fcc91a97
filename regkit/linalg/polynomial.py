"""The terms of a polynomial: their order, their names and their values."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from math import comb
from typing import Any

import numpy as np

from regkit.support.arrays import Array
from regkit.support.lazy import lazy

NUMERIC = -1
LARGEST_DENSE_SHIFT = 400

# For each feature: NUMERIC, or the number of the text column of which it is an indicator.
Kinds = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Terms:
    """Term 0 is the constant; term j is term `parent[j]` times feature `feature[j]`.

    The order is that of `combinations_with_replacement`, degree by degree. No term has two
    indicators of one text column, since that product is an indicator again or zero.
    """

    kinds: Kinds
    parent: Array
    feature: Array
    counts: tuple[int, ...]  # terms up to each degree
    children: tuple[tuple[int, int], ...]  # of each parent: first child, and that one's feature

    def __len__(self) -> int:
        return self.counts[-1]

    def __reduce__(self) -> tuple[Any, ...]:
        return terms_of, (self.kinds, self.degree)

    @property
    def degree(self) -> int:
        return len(self.counts) - 1

    @lazy
    def numeric(self) -> Array:
        return np.equal(self.kinds, NUMERIC)

    def fill(self, values: Array) -> Array:
        """Complete `values` (terms, ...), in which the terms of degree 1 are given."""
        width = len(self.kinds)
        values[0] = 1
        for parent, (child, feature) in enumerate(self.children[1:], 1):
            products = values[child : child + width - feature]
            np.multiply(values[parent], values[1 + feature : 1 + width], out=products)
        return values

    def at(self, point: Array) -> Array:
        """The value of each term at one point."""
        values = np.ones(len(self))
        for start, stop in zip(self.counts, self.counts[1:], strict=False):
            values[start:stop] = values[self.parent[start:stop]] * point[self.feature[start:stop]]
        return values

    def names(self, features: Sequence[str]) -> list[str]:
        if self.degree == 1:
            return ["intercept", *features]
        factors: list[tuple[int, ...]] = [()]
        for parent, feature in zip(self.parent[1:], self.feature[1:], strict=True):
            factors.append((*factors[parent], feature))

        def power(feature: int, exponent: int) -> str:
            return features[feature] + (f"^{exponent}" if exponent > 1 else "")

        products = ("*".join(power(*pair) for pair in Counter(f).items()) for f in factors[1:])
        return ["intercept", *products]

    @lazy
    def binomials(self) -> tuple[Array, Array, Array, Array]:
        """(j, k, rest, count): term j of u + δ holds count × term k of u × term rest of δ."""
        child_of = np.array([child - feature for child, feature in self.children])
        j = k = rest = np.zeros(1, dtype=np.intp)
        count: Array = np.ones(1)
        layers = [(j, k, rest, count)]
        for start, stop in zip(self.counts, self.counts[1:], strict=False):
            new = np.arange(start, stop)
            first, last = (np.searchsorted(j, self.parent[new], side) for side in ("left", "right"))
            sizes = last - first
            entry = np.repeat(first - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
            j = np.repeat(new, sizes)
            # The new factor, u + δ, gives each of the parent's entries two descendants.
            k = np.concatenate([child_of[k[entry]] + self.feature[j], k[entry]])
            rest = np.concatenate([rest[entry], child_of[rest[entry]] + self.feature[j]])
            j = np.tile(j, 2)
            _, kept, merged = np.unique(j * stop + k, return_index=True, return_inverse=True)
            j, k, rest = j[kept], k[kept], rest[kept]
            count = np.bincount(merged, np.tile(count[entry], 2))
            layers.append((j, k, rest, count))
        j, k, rest, count = (np.concatenate(parts) for parts in zip(*layers, strict=True))
        return j, k, rest, count

    def shift(self, delta: Array) -> Any:
        """The triangular T with terms(u + δ) = terms(u) @ T; sparse when it is large."""
        j, k, rest, count = self.binomials
        entries = count * self.at(delta)[rest]
        if len(self) > LARGEST_DENSE_SHIFT:
            from scipy.sparse import csc_array

            return csc_array((entries, (k, j)), shape=(len(self), len(self)))
        matrix = np.zeros((len(self), len(self)))
        matrix[k, j] = entries
        return matrix


@lru_cache(maxsize=128)
def terms_of(kinds: Kinds, degree: int) -> Terms:
    width = len(kinds)
    following: list[int] = []  # the first feature that may multiply a term ending in each feature
    for kind, run in groupby(kinds):
        start, size = len(following), len(list(run))
        following += range(start, start + size) if kind == NUMERIC else [start + size] * size
    parent, feature, counts, children = [0], [0], [1], []
    for previous in range(degree):
        for term in range(counts[previous - 1] if previous else 0, counts[previous]):
            first = following[feature[term]] if term else 0
            children.append((len(parent), first))
            parent += [term] * (width - first)
            feature += range(first, width)
        counts.append(len(parent))
    return Terms(kinds, np.array(parent), np.array(feature), tuple(counts), tuple(children))


@lru_cache(maxsize=128)
def count_terms(kinds: Kinds, degree: int) -> int:
    """`len(terms_of(kinds, degree))`, without listing them."""
    sizes = Counter(kinds)
    numeric = sizes.pop(NUMERIC, 0)
    products = [1] + [0] * degree  # of indicators alone, by degree
    for size in sizes.values():
        products = [a + size * b for a, b in zip(products, [0, *products], strict=False)]
    return sum(
        count * comb(numeric + degree - used, numeric) for used, count in enumerate(products)
    )
