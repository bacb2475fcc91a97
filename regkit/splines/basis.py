"""Each feature's own terms, called its marginals, and the products of those that make a model.

A model's term is a row of three indices into the marginals, and its value is their product.
Marginal 0 is the constant 1, so (0, 0, 0) is the intercept and (j, 0, 0) is part of a main effect.
Arrays of values are (terms, rows), so that each term is contiguous.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from regkit.support.arrays import Array
from regkit.support.lazy import lazy

MAX_FACTORS = 3
N_LINES = 2  # a numeric feature's first marginals, which are the only ones with a scale
# A line goes on for this many training ranges beyond each end, and is then held. Holding it at once
# would undo the cancellation among collinear features, which all leave their ranges together, and
# new rows of a skewed feature often fall a range or two beyond the old.
LINE_REACH = 3.0
# Ranks are interpolated between these quantiles. They are few, to keep their noise out of the
# knots, and closer at the ends, so that an outlier stretches only the last 1% of the ranks.
RANKS = (1 - np.cos(np.linspace(0, np.pi, 17))) / 2


@dataclass(frozen=True, eq=False)
class Numeric:
    """A numeric column. Its marginals are a line, the line held at the range's ends, and modes.

    The modes span the cubic splines on the knots, smoothest first (see `difference_modes`). They
    are held at the range's ends too.
    """

    column: int
    low: float
    high: float
    knots: tuple[float, ...]  # from 0 at `low` to 1 at `high`
    n_modes: int

    @property
    def columns(self) -> range:
        return range(self.column, self.column + 1)

    @property
    def orders(self) -> Array:
        """Of each marginal: 1 for a line, and k for the mode with k zero crossings."""
        return np.concatenate([[1, 1], np.arange(1, self.n_modes + 1)])

    def evaluate(self, x: Array, out: Array) -> None:
        """Write the marginals, not yet centred, for these rows of this feature's columns.

        If `out` has room for fewer modes than there are, it gets the smoothest.
        """
        position = (x[:, 0] - self.low) / (self.high - self.low)
        out[0] = position.clip(-LINE_REACH, 1 + LINE_REACH)
        out[1] = position.clip(0, 1)
        if len(out) > N_LINES:
            modes = difference_modes(len(self.knots) + 2)[: len(out) - N_LINES]
            np.matmul(modes, b_splines(np.array(self.knots), out[1]), out=out[N_LINES:])


@dataclass(frozen=True, eq=False)
class Category:
    """A text column. Its marginals are the indicators of all levels, the reference's first.

    With two levels, one indicator says all, and it is treated as a line.
    """

    column: int
    n_levels: int

    @property
    def columns(self) -> range:
        return range(self.column, self.column + self.n_levels - 1)

    @property
    def orders(self) -> Array:
        return np.ones(self.n_levels if self.n_levels > 2 else 1)

    def evaluate(self, x: Array, out: Array) -> None:
        out[-x.shape[1] :] = x.T
        if self.n_levels > 2:
            out[0] = 1 - x.sum(axis=1)


Feature = Numeric | Category


@dataclass(frozen=True, eq=False)
class Basis:
    """The marginals of all features, after the constant. Each is (value − centre) / scale."""

    features: tuple[Feature, ...]
    centres: Array  # (marginals,)
    scales: Array  # (marginals,)

    @lazy
    def spans(self) -> list[slice]:
        """Where each feature's marginals are."""
        stops = np.cumsum([1, *[len(feature.orders) for feature in self.features]]).tolist()
        return list(map(slice, stops[:-1], stops[1:]))

    @lazy
    def orders(self) -> Array:
        return np.concatenate([[1.0], *[feature.orders for feature in self.features]])

    def evaluate(self, x: Array, terms: Array | None = None) -> Array:
        """(marginals, rows). If terms are given, modes rougher than they use are left unwritten."""
        is_used = np.full(len(self.orders), terms is None) | (self.orders == 1)
        if terms is not None:
            is_used[terms] = True
        marginals = np.empty((len(self.orders), len(x)))
        marginals[0] = 1
        for index, (feature, span) in enumerate(zip(self.features, self.spans, strict=True)):
            columns = x[:, feature.columns.start : feature.columns.stop]
            count = is_used[span].nonzero()[0][-1] + 1
            self.evaluate_feature(index, columns, marginals[span][:count])
        return marginals

    def evaluate_feature(self, index: int, x: Array, out: Array) -> None:
        self.features[index].evaluate(x, out)
        out -= self.centres[self.spans[index], None][: len(out)]
        out[:N_LINES] /= self.scales[self.spans[index], None][:N_LINES]

    def to_json(self) -> dict[str, Any]:
        features = [
            {**vars(feature), "knots": list(feature.knots)}
            if isinstance(feature, Numeric)
            else dict(vars(feature))
            for feature in self.features
        ]
        return {
            "features": features,
            "centres": self.centres.tolist(),
            "scales": self.scales.tolist(),
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Basis":
        features = tuple(
            Numeric(**{**fields, "knots": tuple(fields["knots"])})
            if "knots" in fields
            else Category(**fields)
            for fields in data["features"]
        )
        return cls(features, np.array(data["centres"]), np.array(data["scales"]))


def main_terms(indices: Array) -> Array:
    """The terms that are these marginals by themselves."""
    terms = np.zeros((len(indices), MAX_FACTORS), dtype=int)
    terms[:, 0] = indices
    return terms


def term_values(marginals: Array, terms: Array) -> Array:
    """(terms, rows). A loop makes no temporary arrays, and so is faster than indexing."""
    values = np.empty((len(terms), marginals.shape[1]))
    for out, (first, second, third) in zip(values, terms.tolist(), strict=True):
        np.multiply(marginals[first], marginals[second], out=out)
        if third:
            out *= marginals[third]
    return values


def block_rows(width: int) -> int:
    """Enough rows for BLAS to be efficient, in a few megabytes."""
    return min(max(2**21 // width, 256), 4096)


def numeric_feature(column: int, low: float, high: float, values: Array, n_knots: int) -> Numeric:
    """A feature with at most `n_knots` knots, placed for these values.

    A column with few distinct values has a knot at each. Otherwise, knots are evenly spaced in the
    mean of a value's position in the range and its rank. Even spacing in the range would spend them
    on a skewed column's thin tail, and even spacing in rank would leave the tail none.
    """
    ordered = np.sort(np.concatenate([[0.0, 1.0], (values - low) / (high - low)]))
    distinct = _distinct(ordered)
    if min(len(distinct), n_knots) <= 2:
        return Numeric(column, low, high, (0.0, 1.0), 0)
    if len(distinct) <= n_knots:
        return Numeric(column, low, high, tuple(distinct.tolist()), len(distinct) - 1)
    quantiles = ordered[(RANKS * (len(ordered) - 1)).round().astype(int)]
    quantiles, tie = np.unique(quantiles, return_inverse=True)
    blend = quantiles + np.bincount(tie, RANKS) / np.bincount(tie)
    knots = _distinct(np.interp(np.linspace(blend[0], blend[-1], n_knots), blend, quantiles))
    return Numeric(column, low, high, tuple(knots.tolist()), len(knots) + 1)


def _distinct(ordered: Array) -> Array:
    """Without positions that differ from the one before by rounding, or too little to divide by."""
    distinct: Array = ordered[np.diff(ordered, prepend=-1.0) > 1e-12 * ordered + 1e-100]
    return distinct


@cache
def difference_modes(size: int) -> Array:
    """The eigenvectors of the P-spline penalty ‖D₂c‖² on `size` B-spline coefficients c.

    D₂ takes second differences. Leaving out the constant, mode k crosses zero k times, and its
    roughness grows about as k⁴. In this basis a roughness penalty is a diagonal ridge penalty.

    Returns
    -------
    (size − 1, size), each row with a mean square of 1 and a positive first element
    """
    differences = np.diff(np.eye(size), 2, axis=0)
    vectors = np.linalg.eigh(differences.T @ differences)[1].T
    # The first two eigenvectors are any basis of the straight sequences, so one is written out.
    modes = np.vstack([np.linspace(1, -1, size), vectors[2:]])
    scaled: Array = modes * (np.sign(modes[:, :1]) / modes.std(axis=1, keepdims=True))
    return scaled


def b_splines(knots: Array, positions: Array) -> Array:
    """The cubic B-splines, (knots + 2, positions), by the recurrence of Cox and de Boor.

    The knots are continued beyond each end with the spacing that they have there.
    """
    steps = np.array([1.0, 2.0])
    before = knots[0] - (knots[1] - knots[0]) * steps[::-1]
    after = knots[-1] + (knots[-1] - knots[-2]) * steps
    padded = np.concatenate([before, knots, after])
    interval = knots[1:-1].searchsorted(positions, "right")
    left = [positions - padded[2 - k :].take(interval) for k in range(3)]
    right = [padded[3 + k :].take(interval) - positions for k in range(3)]

    nonzero: list[Array | float] = [1.0]  # the splines of each degree that cover the interval
    for degree in range(3):
        carried: Array | float = 0.0
        for k in range(degree + 1):
            share = nonzero[k] / (right[k] + left[degree - k])
            nonzero[k] = carried + right[k] * share
            carried = left[degree - k] * share
        nonzero.append(carried)

    values = np.zeros((len(knots) + 2, len(positions)))
    flat_index = interval * len(positions) + np.arange(len(positions))
    for k, value in enumerate(nonzero):
        values[k:].reshape(-1)[flat_index] = value
    return values
