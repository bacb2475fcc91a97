"""The terms of a polynomial: their order, their names and their values."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from math import comb
from typing import Any, NamedTuple

import numpy as np

from regkit.linalg.kinds import Kinds, bracketed
from regkit.support.arrays import Array
from regkit.support.lazy import lazy

LARGEST_DENSE_SHIFT = 400  # terms; above it, a sparse matrix is worth importing SciPy for


class Run(NamedTuple):
    """The terms from `first_term` on are `parent` times each of the features `start:stop`."""

    first_term: int
    parent: int
    start: int
    stop: int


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
        for first_term, parent, start, stop in self.products:
            products = values[first_term : first_term + stop - start]
            np.multiply(values[parent], values[1 + start : 1 + stop], out=products)
        return values

    def at(self, point: Array) -> Array:
        """The value of each term at a point (features,), or at several (features, points)."""
        values = np.ones((len(self), *point.shape[1:]))
        for start, stop in pairwise(self.counts):
            values[start:stop] = values[self.parent[start:stop]] * point[self.feature[start:stop]]
        return values

    def names(self, features: Sequence[str]) -> list[str]:
        features = [bracketed(name, "+-%") for name in features]
        if self.degree == 1:
            return ["intercept", *features]
        factors: list[tuple[int, ...]] = [()]
        for parent, feature in zip(self.parent[1:], self.feature[1:], strict=True):
            factors.append((*factors[parent], feature))

        def power(feature: int, exponent: int) -> str:
            name = features[feature]
            return f"{bracketed(name, '*/^')}^{exponent}" if exponent > 1 else name

        products = ("*".join(power(*pair) for pair in Counter(f).items()) for f in factors[1:])
        return ["intercept", *products]

    @lazy
    def controls(self) -> Array:
        """The terms made of `unpenalized` features alone. The constant is not one of them."""
        if not self.kinds.unpenalized:
            return np.zeros(0, dtype=np.intp)
        is_control = np.isin(np.arange(len(self.kinds)), self.kinds.unpenalized)
        # A product of such flags is 1 only if they all are.
        return 1 + np.flatnonzero(self.at(is_control)[1:])

    @lazy
    def binomials(self) -> tuple[Array, Array, Array, Array]:
        """The binomial expansion of every term of u + δ, as entries (j, k, rest, multiple).

        Term j of u + δ is the sum over its entries of multiple × term k of u × term rest of δ.
        For one feature, (u + δ)² has the entries (2, 0, 2, 1), (2, 1, 1, 2) and (2, 2, 0, 1).
        """
        keys = self.parent[1:] * len(self.kinds) + self.feature[1:]  # they rise with the terms

        def times(terms: Array, features: Array) -> Array:
            """The index of each term's product with a feature."""
            return np.asarray(1 + np.searchsorted(keys, terms * len(self.kinds) + features))

        j = k = rest = np.zeros(1, dtype=np.intp)
        multiple: Array = np.ones(1)
        by_degree = [(j, k, rest, multiple)]
        for start, stop in pairwise(self.counts):
            # 1. Each term of this degree inherits the entries of its parent, which are adjacent.
            new = np.arange(start, stop)
            begins = np.searchsorted(j, self.parent[new], "left")
            sizes = np.searchsorted(j, self.parent[new], "right") - begins
            entry = np.repeat(begins - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
            j = np.repeat(new, sizes)
            # 2. Its new factor, u + δ, makes two of each: one times u and one times δ.
            k = np.concatenate([times(k[entry], self.feature[j]), k[entry]])
            rest = np.concatenate([rest[entry], times(rest[entry], self.feature[j])])
            j = np.tile(j, 2)
            # 3. Like entries add up.
            _, kept, merged = np.unique(j * stop + k, return_index=True, return_inverse=True)
            j, k, rest = j[kept], k[kept], rest[kept]
            multiple = np.bincount(merged, np.tile(multiple[entry], 2))
            by_degree.append((j, k, rest, multiple))
        j, k, rest, multiple = (np.concatenate(parts) for parts in zip(*by_degree, strict=True))
        return j, k, rest, multiple

    def shift(self, delta: Array) -> Any:
        """The triangular T with terms(u + δ) = terms(u) @ T; sparse when it is large."""
        j, k, rest, multiple = self.binomials
        entries = multiple * self.at(delta)[rest]
        if len(self) > LARGEST_DENSE_SHIFT:
            from scipy.sparse import csc_array

            return csc_array((entries, (k, j)), shape=(len(self), len(self)))
        matrix = np.zeros((len(self), len(self)))
        matrix[k, j] = entries
        return matrix


def dense(shift: Any) -> Array:
    """Some of `Terms.shift` as an array, whether it was sparse or not."""
    return shift if isinstance(shift, np.ndarray) else np.asarray(shift.toarray())


@lru_cache(maxsize=128)
def terms_of(kinds: Kinds, degree: int) -> Terms:
    """Each degree's terms are those of the degree below, times the features that may follow."""
    following = list(range(len(kinds)))  # the first feature that may follow each one in a term
    for start, stop, _ in kinds.categories:
        following[start:stop] = [stop] * (stop - start)
    parent, feature, counts, runs = [0], [0], [1], []
    for current in range(1, degree + 1):
        allowed = kinds.in_terms_of_degree(current)
        stretches = list(_stretches(allowed))
        is_allowed = [True]  # for each term, whether all of its features are
        for term in range(1, counts[-1]):
            is_allowed.append(is_allowed[parent[term]] and allowed[feature[term]])
        degree_below = range(counts[-2] if current > 1 else 0, counts[-1])
        for term in degree_below:
            if not is_allowed[term]:
                continue
            earliest = following[feature[term]] if term else 0
            for start, stop in stretches:
                start = max(start, earliest)
                if start < stop:
                    runs.append(Run(len(parent), term, start, stop))
                    parent += [term] * (stop - start)
                    feature += range(start, stop)
        counts.append(len(parent))
    products = tuple(runs[1:])  # the first run is the features themselves
    return Terms(kinds, np.array(parent), np.array(feature), tuple(counts), products)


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
    """How many there are of exactly this degree."""
    return comb(variables + degree - 1, degree) if degree else 1


def _stretches(flags: Array) -> Iterator[tuple[int, int]]:
    """The start and stop of each stretch of true flags."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return zip(edges[::2], edges[1::2], strict=True)
