"""The terms of a polynomial: their order, their names and their values."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import comb
from typing import Any, NamedTuple

import numpy as np

from regkit.linalg.kinds import Kinds
from regkit.support.arrays import Array
from regkit.support.lazy import lazy

LARGEST_DENSE_SHIFT = 400  # terms


class Run(NamedTuple):
    """The terms from `start` on are `parent` times each of the features `first:last`."""

    start: int
    parent: int
    first: int
    last: int


@dataclass(frozen=True, eq=False)
class Terms:
    """Term 0 is the constant; term j is term `parent[j]` times feature `feature[j]`.

    The order is that of `combinations_with_replacement`, degree by degree. No term has two
    indicators of one category, since that product is an indicator again or zero.
    """

    kinds: Kinds
    parent: Array
    feature: Array
    counts: tuple[int, ...]  # terms up to each degree
    products: tuple[Run, ...]  # the terms above degree 1

    def __len__(self) -> int:
        return self.counts[-1]

    def __reduce__(self) -> tuple[Any, ...]:
        return terms_of, (self.kinds, self.degree)

    @property
    def degree(self) -> int:
        return len(self.counts) - 1

    def fill(self, values: Array) -> Array:
        """Complete `values` (terms, ...), in which the terms of degree 1 are given."""
        values[0] = 1
        for start, parent, first, last in self.products:
            products = values[start : start + last - first]
            np.multiply(values[parent], values[1 + first : 1 + last], out=products)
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
        keys = self.parent[1:] * len(self.kinds) + self.feature[1:]

        def times(terms: Array, features: Array) -> Array:
            return np.asarray(1 + np.searchsorted(keys, terms * len(self.kinds) + features))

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
            k = np.concatenate([times(k[entry], self.feature[j]), k[entry]])
            rest = np.concatenate([rest[entry], times(rest[entry], self.feature[j])])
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
    following = list(range(len(kinds)))  # the first feature that may follow each one in a term
    for start, stop, _ in kinds.categories:
        following[start:stop] = [stop] * (stop - start)
    parent, feature, counts, runs = [0], [0], [1], []
    for current in range(1, degree + 1):
        allowed = kinds.in_terms_of_degree(current)
        stretches = list(_stretches(allowed))
        is_allowed = [True]  # whether all of a term's features are
        for term in range(1, counts[-1]):
            is_allowed.append(is_allowed[parent[term]] and allowed[feature[term]])
        for term in range(counts[-2] if current > 1 else 0, counts[-1]):
            for start, last in stretches if is_allowed[term] else ():
                if (first := max(start, following[feature[term]] if term else 0)) < last:
                    runs.append(Run(len(parent), term, first, last))
                    parent += [term] * (last - first)
                    feature += range(first, last)
        counts.append(len(parent))
    return Terms(kinds, np.array(parent), np.array(feature), tuple(counts), tuple(runs[1:]))


@lru_cache(maxsize=128)
def count_terms(kinds: Kinds, degree: int) -> int:
    """`len(terms_of(kinds, degree))`, without listing them."""
    numbers = int(kinds.numeric.sum())
    total = 1
    for current in range(1, degree + 1):
        allowed = kinds.in_terms_of_degree(current)
        of_indicators = [1] + [0] * current  # products of indicators alone, by their degree
        for start, stop, _ in kinds.categories:
            size, lower = int(allowed[start:stop].sum()), [0, *of_indicators]
            of_indicators = [a + size * b for a, b in zip(of_indicators, lower, strict=False)]
        total += sum(n * _monomials(numbers, current - d) for d, n in enumerate(of_indicators))
    return total


def _monomials(variables: int, degree: int) -> int:
    return comb(variables + degree - 1, degree) if degree else 1


def _stretches(flags: Array) -> Iterator[tuple[int, int]]:
    """The start and stop of each stretch of true flags."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return zip(edges[::2], edges[1::2], strict=True)
