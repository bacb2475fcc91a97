"""A line's normal equations where most features are indicators, from counts of their levels.

A row has one level of each category, however many indicators stand for it. So the product of two
categories' indicators is a table of counts, and that of a category with itself is diagonal.
Nothing here costs rows × indicators. `level_ridge` solves the equations.
"""

from itertools import combinations
from typing import Any

import numpy as np

from regkit.linalg.basis import Basis
from regkit.linalg.kinds import Kinds
from regkit.linalg.rows import Rows
from regkit.linalg.scaling import CONSTANT_RANGE, ScalingRule, is_centred
from regkit.support.arrays import Array, column_norms, or_one
from regkit.support.lazy import lazy

FEWEST_INDICATORS = 200  # with fewer, a factor of the rows takes no time worth saving
FEWEST_PER_CATEGORY = 8  # on average: one count costs as much as dozens of BLAS's products
# Of the rows' weight, outside any one level. A level's variance p(1 − p) needs the digits of 1 − p.
LEAST_OTHER_SHARE = 1e-7


def block_widths(kinds: Kinds) -> tuple[int, int]:
    """The indicators of the widest category, and all the other terms."""
    widest = max((stop - start for start, stop, _ in kinds.categories), default=0)
    return widest, 1 + len(kinds) - widest


def has_many_levels(kinds: Kinds, rows: int) -> bool:
    """Whether counting pays. With more terms than rows, the rows' own factor is the smaller."""
    indicators = sum(stop - start for start, stop, _ in kinds.categories)
    enough = max(FEWEST_INDICATORS, FEWEST_PER_CATEGORY * len(kinds.categories))
    return indicators >= enough and block_widths(kinds)[1] < rows


class LevelRows:
    """The terms B of some rows in a basis of degree 1, with the indicators as a sparse matrix.

    Attributes
    ----------
    levels
        (categories, rows)
    dense_terms, dense
        The constant and the numeric features: their indices, and their values less `means`.
    """

    def __init__(self, rows: Rows, basis: Basis, means: Array | None = None) -> None:
        data, index = rows.data, rows.index
        self.rows, self.n_terms = rows, len(basis.terms)
        self.y = data.y[index]
        self.weights = data.weights_at(index)
        self.levels = np.array([levels[index] for levels in data.levels])

        numeric = np.flatnonzero(data.kinds.numeric)
        self.numbers = np.asfortranarray(data.numbers[index])
        if rows.fill is not None:
            self.numbers = np.where(np.isnan(self.numbers), rows.fill[numeric], self.numbers)
        self.dense_terms = np.append(0, 1 + numeric)
        self.dense = np.ones((len(index), len(self.dense_terms)), order="F")
        self.dense[:, 1:] = (self.numbers - basis.anchor[numeric]) / basis.unit[numeric]
        if means is None:
            means = np.append(0, self.weights @ self.dense[:, 1:] / self.weights.sum())
        self.means = means
        self.dense -= means

    @lazy
    def indicators(self) -> Any:
        """Sparse, (rows, terms). A first level has no indicator, so its entry is 0."""
        from scipy.sparse import csr_array

        starts = [category.start for category in self.rows.data.kinds.categories]
        levels = np.ascontiguousarray(self.levels.T, dtype=np.int32)
        columns = levels + np.array(starts, dtype=np.int32)
        pointers = np.arange(0, levels.size + 1, len(starts), dtype=np.int32)
        entries = (levels > 0).ravel().astype(float), columns.ravel(), pointers
        return csr_array(entries, shape=(len(levels), self.n_terms))

    def times(self, v: Array) -> Array:
        """B·v for v (terms, columns). A level that was not fitted takes the average effect."""
        values: Array = self.indicators @ v + self.dense @ v[self.dense_terms]
        for category, absent, shares in self.rows.stand_ins:
            levels = self.levels[self.rows.data.kinds.categories.index(category)]
            values[absent[levels]] += shares[1:] @ v[1 + category.start : 1 + category.stop]
        return values

    def correlations(self, values: Array) -> Array:
        """Bᵀ·values, with each row counted by its weight, for values (rows, columns)."""
        weighted = self.weights[:, None] * values
        sums: Array = self.indicators.T @ weighted
        sums[self.dense_terms] = self.dense.T @ weighted
        return sums


class LevelGram:
    """BᵀB = [[diag(counts), cross], [crossᵀ, corner]], for the terms that vary over the rows.

    Attributes
    ----------
    first, rest
        The terms of the two blocks: the widest category's, and the others, from the constant on.
    sums, squares
        (terms,): the first row of BᵀB, and its diagonal.
    z
        (terms, targets): Bᵀ(y − `target_means`).
    is_clear
        Whether it is beyond doubt which terms vary. If not, use a `Design`.
    """

    def __init__(self, rows: Rows) -> None:
        self.basis = Basis.around(rows, degree=1, centred=True)
        self.terms = terms = LevelRows(rows, self.basis)
        self.kinds, self.total = rows.data.kinds, float(terms.weights.sum())

        # 1. Every term's products with the dense terms and the targets. A constant target gives 0.
        shifted = terms.y - terms.y[0]
        shifted_means = terms.weights @ shifted / self.total
        self.target_means = terms.y[0] + shifted_means
        products = terms.correlations(np.column_stack([terms.dense, shifted - shifted_means]))
        self._with_dense, self.z = np.hsplit(products, [len(terms.dense_terms)])
        self.sums = products[:, 0]
        self.squares = self.sums.copy()  # an indicator is its own square
        self.squares[terms.dense_terms] = self._with_dense[terms.dense_terms].diagonal()

        # 2. Which terms vary.
        self.least, self.greatest = terms.numbers.min(axis=0), terms.numbers.max(axis=0)
        extent, size = self.greatest - self.least, np.maximum(-self.least, self.greatest)
        self.varies = self.sums > 0
        self.varies[terms.dense_terms[1:]] = extent > 0
        for (start, _, _), levels in zip(self.kinds.categories, terms.levels, strict=True):
            if levels[0] and (levels == levels[0]).all():
                self.varies[start + levels[0]] = False
        shares = self.sums[1:][self.varies[1:] & ~self.kinds.numeric] / self.total
        self.is_clear = bool(
            ((extent == 0) | (extent > 10 * CONSTANT_RANGE * size)).all()
            and (shares < 1 - LEAST_OTHER_SHARE).all()
            and np.isfinite(products).all()
            and self.squares[self.varies].all()
        )

        # 3. The blocks.
        start, stop, _ = max(self.kinds.categories, key=lambda own: own.stop - own.start)
        is_first = np.zeros(terms.n_terms, dtype=bool)
        is_first[1 + start : 1 + stop] = True
        self.first = np.flatnonzero(self.varies & is_first)
        self.rest = np.flatnonzero(self.varies & ~is_first)
        columns = self._columns(np.flatnonzero(~is_first))
        if not self.varies[~is_first].all():
            columns = columns[:, self.varies[~is_first]]
        self.counts = self.sums[self.first]
        self.cross, self.corner = columns[self.first], columns[self.rest]

    def _columns(self, wanted: Array) -> Array:
        """These columns of BᵀB. They are the dense terms and some whole categories."""
        terms, categories = self.terms, self.kinds.categories
        weights = None if terms.rows.data.weights is None else terms.weights
        columns = np.zeros((terms.n_terms, len(wanted)))
        columns[wanted, np.arange(len(wanted))] = self.squares[wanted]
        columns[:, wanted.searchsorted(terms.dense_terms)] = self._with_dense
        columns[terms.dense_terms] = self._with_dense[wanted].T

        # Each category's terms, and its columns among those wanted, which may be none.
        spans = [slice(1 + start, 1 + stop) for start, stop, _ in categories]
        among_wanted = [slice(*wanted.searchsorted([span.start, span.stop])) for span in spans]
        sizes = [1 + stop - start for start, stop, _ in categories]
        for a, b in combinations(range(len(categories)), 2):
            pairs = terms.levels[a] * sizes[b] + terms.levels[b]
            table = np.bincount(pairs, weights, sizes[a] * sizes[b]).reshape(sizes[a], -1)[1:, 1:]
            for down, across, counts in (a, b, table), (b, a, table.T):
                if (own := among_wanted[across]).start < own.stop:
                    columns[spans[down], own] = counts
        return columns

    def scaling(self, rule: ScalingRule) -> tuple[Array, Array, Array]:
        """What `scaling.scale` finds, for a free intercept.

        Returns
        -------
        spreads : (terms,). A term's weight is its coefficient times this; 0 if it is constant.
        origin : (terms,). The terms' values where all the scaled ones are 0.
        centres : (features,)
        """
        basis, numeric, numbers = self.basis, self.kinds.numeric, self.terms.dense_terms[1:]
        origin = self.sums / self.total
        deviations = np.sqrt((self.squares / self.total - origin**2).clip(0))
        means = basis.anchor + basis.unit * self.offsets[1:]
        is_shifted = is_centred(means, basis.unit * deviations[1:], self.kinds, rule)
        centres, spreads = np.where(is_shifted, means, 0.0), deviations
        if rule.scaling != "standard":
            zero, spreads = centres.copy(), np.append(0, 1 / basis.unit)
            if rule.scaling == "minmax":
                zero[numeric] = self.least
                spreads[numbers] *= self.greatest - self.least
            origin = np.append(1, (zero - basis.anchor) / basis.unit) - self.offsets
        return spreads * self.varies, origin, centres

    @lazy
    def offsets(self) -> Array:
        """(terms,): what B lacks of the basis's own terms."""
        offsets = np.zeros(self.terms.n_terms)
        offsets[self.terms.dense_terms] = self.terms.means
        return offsets

    def polynomial(self, v: Array) -> Array:
        """In the basis, from B's coefficients (terms, ...)."""
        polynomial = v.copy()
        polynomial[0] -= np.tensordot(self.offsets, v, 1)
        return polynomial

    def coefficients(self, v: Array) -> Array:
        """In the data's own units, from B's coefficients (terms, ...)."""
        plain: Array = (v.T / np.append(1, self.basis.unit)).T
        plain[0] = np.tensordot(self.at_zero, v, 1)
        return plain

    @lazy
    def at_zero(self) -> Array:
        """B's terms where every feature is 0."""
        return np.asarray(np.append(1, -self.basis.anchor / self.basis.unit) - self.offsets)

    @lazy
    def lengths(self) -> Array:
        """Of B's columns, fit to divide by."""
        return or_one(np.sqrt(self.squares))

    def norms(self, v: Array) -> Array:
        """‖B·v‖ for each column of v, from the rows, which keep what BᵀB rounds away."""
        return column_norms(np.sqrt(self.terms.weights)[:, None] * self.terms.times(v))
