"""How a table's columns become features. A model keeps its recipe to repeat it on new rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from regkit.data.categories import MISSING_LEVEL, UNSEEN, Category
from regkit.data.columns import GAP
from regkit.data.formulas import Formula
from regkit.data.table import Notation, Table
from regkit.errors import RegkitError, counted, listing
from regkit.linalg.kinds import FormulaName, Indicators, Kinds
from regkit.support.arrays import Array
from regkit.support.lazy import lazy

LARGEST_VALUE = 1e150  # its square is still finite
ROWS_AT_ONCE = 4096  # so that the strided writes of a block stay in the cache


@dataclass(frozen=True)
class Recipe:
    inputs: tuple[str, ...]  # columns and derived columns, in order
    outputs: tuple[str, ...]
    derived: dict[str, str] = field(default_factory=dict)
    categories: dict[str, Category] = field(default_factory=dict)  # by column
    # The text columns that multiply a derived one. It has a feature for each choice of indicators.
    text_factors: dict[str, Sequence[str]] = field(default_factory=dict)
    calendar: dict[str, Sequence[str]] = field(default_factory=dict)  # see `data.calendar`
    dates: Sequence[str] = ()  # columns that are used as their days since 1970
    unpenalized: Sequence[str] = ()  # inputs
    lags: int | None = None
    horizon: int = 1
    series: str | None = None  # under lags, the column that tells one series from another
    time: str | None = None  # the column that orders the rows
    day_first: bool | None = None  # how its dates were read
    notation: Notation = field(default_factory=Notation)
    uses_every_column: bool = False  # of the table, but for the targets

    @property
    def targets(self) -> list[str]:
        if not self.lags:
            return list(self.outputs)
        return [f"{name}+{step + 1}" for name in self.outputs for step in range(self.horizon)]

    @lazy
    def features(self) -> list[str]:
        if not (self.categories or self.lags or self.derived):
            return list(self.inputs)
        return [
            FormulaName(feature) if self._is_named_by_formula(name) else feature
            for name, lag in self._lagged_inputs()
            for feature in self._features_of(name, f"_lag{lag + 1}" if self.lags else "")
        ]

    @lazy
    def kinds(self) -> Kinds:
        groups, unpenalized, start = [], list[int](), 0
        for name, _ in self._lagged_inputs() if self.categories or self.unpenalized else ():
            category = self.categories.get(name)
            stop = start + self.width(name)
            if category and stop > start:
                groups.append(Indicators(start, stop, tuple(category.counts)))
            if name in self.unpenalized:
                unpenalized += range(start, stop)
            start = stop
        return Kinds(len(self.features), tuple(groups), tuple(unpenalized))

    def width(self, name: str) -> int:
        """How many features an input gives, for each lag."""
        return prod(len(self.categories[own].levels) - 1 for own in self._categories_in(name))

    @property
    def needed(self) -> list[str]:
        """The columns that new rows must have."""
        names = [source for name in self.inputs for source in self.sources(name)]
        return list(dict.fromkeys(names + ([self.series] if self.series else [])))

    @property
    def needed_as_numbers(self) -> list[str]:
        numeric = (name for name in self.inputs if name not in self.categories)
        sources = ((name, source) for name in numeric for source in self.sources(name))
        return [s for n, s in sources if s not in (*self.dates, *self.text_factors.get(n, ()))]

    def sources(self, name: str) -> list[str]:
        """The table's own columns behind a column or a derived one."""
        if name in self.calendar:
            return [self.calendar[name][0]]
        if name not in self.derived:
            return [name]
        return [s for used in Formula(name, self.derived[name]).columns for s in self.sources(used)]

    def numbers(self, table: Table, name: str) -> Array:
        """A column or derived column. Arithmetic that has no answer gives infinity, not a gap.

        A text factor counts as 1 here.
        """
        if name not in self.derived:
            return table.numbers(table.find(name))
        formula, text = Formula(name, self.derived[name]), self.text_factors.get(name, ())
        used = {
            c: np.ones(len(table)) if c in text else self.numbers(table, c) for c in formula.columns
        }
        values = formula.evaluate(used.__getitem__)
        gaps = np.any([np.isnan(column) for column in used.values()], axis=0)
        return np.where(gaps, np.nan, np.where(np.isnan(values), np.inf, values))

    def x(self, table: Table) -> Array:
        """(rows, features), with NaN for gaps. Under lags, row i is the window that ends there."""
        if table.block and table.block[0] == self.inputs and not (self.lags or self.categories):
            return table.block[1]
        columns: list[Array | _Coded] = []
        for name in self.inputs:
            if name in self.categories and not self.lags:
                columns.append(_Coded(self.categories[name], self.level_codes(table, name)))
                continue
            values = None if name in self.categories else self.numbers(table, name)[:, None]
            for own in self._categories_in(name):
                indicators = self.categories[own].indicators(self.level_codes(table, own))
                if values is not None:
                    indicators = (values[:, :, None] * indicators[:, None]).reshape(len(table), -1)
                values = indicators
            assert values is not None
            columns += [self.shift(table, values, -lag) for lag in range(self.lags or 1)]
        return _side_by_side(columns, len(table))

    def y(self, table: Table) -> Array:
        steps = range(1, self.horizon + 1) if self.lags else [0]
        outputs = [self.numbers(table, name)[:, None] for name in self.outputs]
        return _side_by_side([self.shift(table, v, s) for v in outputs for s in steps], len(table))

    def shift(self, table: Table, values: Array, step: int) -> Array:
        """For each row, the value `step` rows later in the same series; NaN past its ends."""
        if not step:
            return values
        series = table.series_codes(self.series)
        order = np.argsort(series, kind="stable")
        here = np.arange(max(-step, 0), max(len(order) - max(step, 0), 0))
        here = here[series[order[here]] == series[order[here + step]]]
        shifted = np.full(values.shape, np.nan)
        shifted[order[here]] = values[order[here + step]]
        return shifted

    def in_window(self, table: Table, flags: Array, ahead: bool = False) -> Array:
        """Whether a row's window holds a flagged row; or, `ahead`, it is in a flagged window."""
        steps = (lag if ahead else -lag for lag in range(self.lags or 1))
        return np.asarray(np.any([self.shift(table, flags, step) == 1 for step in steps], axis=0))

    def level_codes(self, table: Table, name: str) -> Array:
        return self.categories[name].codes(table.labels(table.find(name)), table.notation.is_text)

    def with_levels(
        self, table: Table, names: Sequence[str], rows: Array, weights: Array | None, gaps: bool
    ) -> "Recipe":
        """With the columns `names` as categories of the levels that these rows hold.

        With `gaps`, a gap is a level too.
        """
        if self.lags:
            flags = np.isin(np.arange(len(table)), rows)
            rows, weights = np.flatnonzero(self.in_window(table, flags, ahead=True)), None
        weights = None if weights is None else weights[rows]
        categories = {
            name: Category.learn(
                table.labels(table.find(name)).take(rows), weights, table.notation.is_text, gaps
            )
            for name in names
        }
        return replace(self, categories=categories)

    def unseen_levels(self, table: Table) -> Iterator[str]:
        for name in self.categories:
            if (unseen := self.level_codes(table, name) == UNSEEN).any():
                labels = table.labels(table.find(name))
                codes = np.unique(labels.codes[unseen])
                words = [MISSING_LEVEL if code == GAP else labels.values[code] for code in codes]
                yield (
                    f"Column '{name}': {listing(words, 5)} did not occur in training, so"
                    f" {counted(int(unseen.sum()), 'row')} got the average effect of its levels."
                )

    def refuse_infinite(self, table: Table) -> None:
        for name in (name for name in (*self.inputs, *self.outputs) if name not in self.categories):
            if (bad := abs(self.numbers(table, name)) > LARGEST_VALUE).any():
                what = "the value is infinite or beyond 1e150. Correct or empty the cell."
                if name in self.derived:
                    what = f"'{self.derived[name]}' has no finite value. Change the formula or row."
                raise RegkitError(f"{table.where(name, int(bad.argmax()))}: {what}")

    def _categories_in(self, name: str) -> list[str]:
        """Of those whose levels have been learnt."""
        return [own for own in self.text_factors.get(name, [name]) if own in self.categories]

    def _features_of(self, name: str, suffix: str) -> list[str]:
        columns = self._categories_in(name)
        if name in self.categories:
            return [f"{name}{suffix}={level}" for level in self.categories[name].names[1:]]
        features = []
        for levels in product(*(self.categories[own].names[1:] for own in columns)):
            named = {own: f"{own}={level}" for own, level in zip(columns, levels, strict=True)}
            if named and self._is_named_by_formula(name):
                features.append(Formula(name, self.derived[name]).with_names(named) + suffix)
            else:
                features.append(
                    f"{name}{suffix}" + (f"[{','.join(named.values())}]" if named else "")
                )
        return features

    def _is_named_by_formula(self, name: str) -> bool:
        return name in self.derived and name == self.derived[name].replace("`", "")

    def _lagged_inputs(self) -> Iterator[tuple[str, int]]:
        return ((name, lag) for name in self.inputs for lag in range(self.lags or 1))


class _Coded(NamedTuple):
    """Indicators that are yet to be written. Nearly all are 0, so they are not worth copying."""

    category: Category
    codes: Array


def _side_by_side(parts: Sequence[Array | _Coded], rows: int) -> Array:
    widths = [len(p.category.levels) - 1 if isinstance(p, _Coded) else p.shape[1] for p in parts]
    edges = np.cumsum([0, *widths]).tolist()
    matrix = np.zeros((rows, edges[-1]))
    for start in range(0, rows, ROWS_AT_ONCE):
        block = slice(start, start + ROWS_AT_ONCE)
        for left, right, part in zip(edges, edges[1:], parts, strict=False):
            if isinstance(part, _Coded):
                part.category.indicators(part.codes[block], matrix[block, left:right])
            else:
                matrix[block, left:right] = part[block]
    return matrix
