"""From rows to Gram matrices: on a sample that is held in memory, or on all rows in blocks."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from regkit.linalg.rows import Block, Rows, block_size
from regkit.splines.basis import (
    N_LINES,
    Basis,
    Category,
    Feature,
    Numeric,
    block_rows,
    main_terms,
    numeric_feature,
    term_values,
)
from regkit.support.arrays import Array, or_one

# Knots and interactions are chosen on at most this many rows, whose terms take about 100 MB.
SAMPLE_ROWS = 12_000
SAMPLE_ELEMENTS = 3_000_000  # of x, so that a wide table has a smaller sample
MIN_SAMPLE_ROWS = 2_000

# The penalty sets a curve's smoothness, so knots need only be plenty: 2√rows, within these bounds.
FEWEST_AUTO_KNOTS, MOST_AUTO_KNOTS = 20, 100
# Many features share these totals, since a fit's time grows with the cube of its terms.
TOTAL_AUTO_KNOTS, TOTAL_KNOTS = 500, 2_000
FEWEST_SHARED_KNOTS = 4

SPARE_SLOTS = 800  # room to grow without copying, which takes no memory until it is written


@dataclass(frozen=True, eq=False)
class Sample:
    """Evenly spread rows as marginals, and the scaling that all rows get.

    Row weights are divided by `weight_unit`, their mean over all rows. Targets are centred and
    divided by their range. So nothing that follows depends on units.
    """

    rows: Rows
    basis: Basis
    controls: tuple[int, ...]  # the features that no penalty reaches
    marginals: Array  # (marginals, sampled rows)
    mean_squares: Array  # (marginals,)
    y: Array  # (sampled rows, targets)
    weights: Array  # (sampled rows,)
    y_centres: Array
    y_scales: Array
    weight_unit: float

    @property
    def is_complete(self) -> bool:
        return len(self.y) == len(self.rows)

    def main_marginals(self, feature: int) -> Array:
        """All but the held line, which on the fitted rows is the same as the line."""
        span = self.basis.spans[feature]
        indices = np.arange(span.start, span.stop)
        is_numeric = isinstance(self.basis.features[feature], Numeric)
        return indices[indices != span.start + 1] if is_numeric else indices

    def unpenalized_terms(self) -> Array:
        """The intercept, and then the controls."""
        return main_terms(np.concatenate([[0], *map(self.main_marginals, self.controls)]))


def draw_sample(
    rows: Rows, categories: Sequence[slice], knots: int | None, unpenalized: Collection[int]
) -> Sample:
    """Read all rows once, and build the basis."""
    (x, y, weights), lows, highs, weight_unit = _survey(rows)
    width = x.shape[1]
    y_scales = or_one(highs[width:] - lows[width:])
    y_centres = lows[width:] + np.average(y - lows[width:], axis=0, weights=weights)
    weights = np.ones(len(x)) if weights is None else weights / weight_unit
    shares = weights / weights.sum()

    features = _features(x, lows, highs, categories, knots, unpenalized)
    size = 1 + sum(len(feature.orders) for feature in features)
    raw = Basis(features, np.zeros(size), np.ones(size))
    marginals = raw.evaluate(x)
    centres = marginals @ shares
    centres[0] = 0
    marginals -= centres[:, None]
    # The floor is for what varies only in rows outside the sample.
    variances = np.einsum("ij,ij,j->i", marginals, marginals, shares).clip(0.25 / len(rows))

    # Lines are standardised as in ridge regression. Indicators are not, so that a rare level
    # is shrunk more than a common one.
    scales = np.ones(size)
    for feature, span in zip(features, raw.spans, strict=True):
        n_lines = N_LINES if isinstance(feature, Numeric) else int(feature.n_levels == 2)
        lines = slice(span.start, span.start + n_lines)
        scales[lines] = np.sqrt(variances[lines])
    marginals /= scales[:, None]

    controls = [i for i, feature in enumerate(features) if set(feature.columns) & set(unpenalized)]
    return Sample(
        rows=rows,
        basis=Basis(features, centres, scales),
        controls=tuple(controls),
        marginals=marginals,
        mean_squares=variances / scales**2,
        y=(y - y_centres) / y_scales,
        weights=weights,
        y_centres=y_centres,
        y_scales=y_scales,
        weight_unit=weight_unit,
    )


def _survey(rows: Rows) -> tuple[Block, Array, Array, float]:
    """The sampled rows, the extremes of [x | y] over all rows, and their mean weight."""
    n_features = rows.data.x.shape[1]
    width = n_features + rows.data.y.shape[1]
    count = min(len(rows), SAMPLE_ROWS, max(SAMPLE_ELEMENTS // width, MIN_SAMPLE_ROWS))
    # One row from each of `count` equal stretches. Its place there moves by the golden ratio,
    # since a fixed step through hourly rows, say, could meet only a few of the hours.
    edges = np.arange(count + 1) * len(rows) // count
    offsets = np.arange(count) * (np.sqrt(5) - 1) / 2 % 1
    chosen = np.zeros(len(rows), dtype=bool)
    chosen[edges[:-1] + (offsets * np.diff(edges)).astype(int)] = True

    lows, highs = np.full(width, np.inf), np.full(width, -np.inf)
    tables, weights, total_weight, start = [], [], 0.0, 0
    for block in rows.blocks(block_size(width)):
        table = np.hstack([block.x, block.y], dtype=float)
        lows, highs = np.minimum(lows, table.min(axis=0)), np.maximum(highs, table.max(axis=0))
        keep = chosen[start : start + len(table)]
        start += len(table)
        tables.append(table[keep])
        if block.weights is not None:
            weights.append(block.weights[keep])
        total_weight += len(table) if block.weights is None else float(block.weights.sum())
    table = np.concatenate(tables)
    x, y = table[:, :n_features], table[:, n_features:]
    sampled = Block(x, y, np.concatenate(weights) if weights else None)
    return sampled, lows, highs, total_weight / len(rows)


def _features(
    x: Array,
    lows: Array,
    highs: Array,
    categories: Sequence[slice],
    knots: int | None,
    unpenalized: Collection[int],
) -> tuple[Feature, ...]:
    """In the order of their columns, without those that are constant."""
    varies = (lows < highs)[: x.shape[1]]
    features: list[Feature] = [
        Category(int(span.start), int(span.stop - span.start + 1))
        for span in categories
        if varies[span].any()
    ]
    for span in categories:
        varies[span] = False
    numeric = np.flatnonzero(varies).tolist()

    # Two-valued columns need no knots, so they get no share of them.
    is_between = (x > lows[: x.shape[1]]) & (x < highs[: x.shape[1]])
    n_curves = max(int(np.count_nonzero(is_between.any(axis=0) & varies)), 1)
    if knots is None:
        # A lone curve can afford to follow fast cycles, since no other competes for the rows.
        plenty = 2 * np.sqrt(len(x)) if n_curves > 1 else len(x) / 2
        plenty = int(min(max(plenty, FEWEST_AUTO_KNOTS), MOST_AUTO_KNOTS))
        knots = min(plenty, max(TOTAL_AUTO_KNOTS // n_curves, FEWEST_SHARED_KNOTS))
    knots = min(knots, TOTAL_KNOTS // n_curves)

    for column in numeric:
        low, high = float(lows[column]), float(highs[column])
        n_knots = 2 if column in unpenalized else knots
        features.append(numeric_feature(column, low, high, x[:, column], n_knots))
    return tuple(sorted(features, key=lambda feature: feature.column))


@dataclass(frozen=True, eq=False)
class Moments:
    """All that least squares needs of terms Φ, a target y and row weights W."""

    gram: Array  # ΦᵀWΦ
    cross: Array  # ΦᵀWy
    total: float  # yᵀWy
    n_rows: int


def moments_of_all_rows(sample: Sample, target: int, terms: Array) -> Moments:
    gram, cross, total = np.zeros((len(terms), len(terms))), np.zeros(len(terms)), 0.0
    for x, y, weights in sample.rows.blocks(block_rows(len(terms) + len(sample.marginals))):
        values = term_values(sample.basis.evaluate(x, terms), terms)
        scaled = (y[:, target] - sample.y_centres[target]) / sample.y_scales[target]
        if weights is not None:
            roots = np.sqrt(weights / sample.weight_unit)
            values *= roots
            scaled *= roots
        gram += values @ values.T
        cross += values @ scaled
        total += float(scaled @ scaled)
    return Moments(gram, cross, total, len(sample.rows))


class Design:
    """One target's terms on the sample, with each row times the root of its weight.

    The search changes a part of the terms at a time, and the Gram matrix is most of its cost. So
    each term has a slot, which keeps its values and its products until a new term needs the room.
    """

    def __init__(self, sample: Sample, target: int) -> None:
        self.sample = sample
        self.root_weights = np.sqrt(sample.weights)
        self.y = sample.y[:, target] * self.root_weights
        self._slots: dict[tuple[int, ...], int] = {}
        self._values = self._store = np.empty((0, len(self.y)))
        self._gram = np.empty((0, 0))

    def values(self, terms: Array) -> Array:
        values = term_values(self.sample.marginals, terms)
        values *= self.root_weights
        return values

    def moments(self, terms: Array) -> Moments:
        slots = self._load(terms)
        cross = (self._values @ self.y)[slots]
        return Moments(self._gram[slots][:, slots], cross, float(self.y @ self.y), len(self.y))

    def residuals(self, terms: Array, weights: Array) -> Array:
        slots = self._load(terms)
        by_slot = np.zeros(len(self._values))
        by_slot[slots] = weights
        residuals: Array = self.y - by_slot @ self._values
        return residuals

    def _load(self, terms: Array) -> list[int]:
        """The slots of these terms, once those that had none have been computed."""
        keys = list(map(tuple, terms.tolist()))
        missing = [key for key in keys if key not in self._slots]
        if missing:
            wanted = set(keys)
            unused = [key for key in self._slots if key not in wanted][: len(missing)]
            reused = [self._slots.pop(key) for key in unused]
            slots = reused + self._add_slots(len(missing) - len(reused))
            self._slots.update(zip(missing, slots, strict=True))
            fresh = self._values[slots] = self.values(np.array(missing))
            if len(fresh) == len(self._values):  # a matrix times its own transpose is twice as fast
                self._gram[np.ix_(slots, slots)] = fresh @ fresh.T
            else:
                products = fresh @ self._values.T
                self._gram[slots], self._gram[:, slots] = products, products.T
        return [self._slots[key] for key in keys]

    def _add_slots(self, count: int) -> list[int]:
        old, new = len(self._values), len(self._values) + count
        if new > len(self._store):
            self._store = np.empty((new + SPARE_SLOTS, len(self.y)))
            self._store[:old] = self._values
        self._values = self._store[:new]
        gram = np.zeros((new, new))
        gram[:old, :old] = self._gram
        self._gram = gram
        return list(range(old, new))
