"""How a table's columns become features. A model keeps its recipe to repeat it on new rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regkit.data.formulas import Formula
from regkit.data.table import Table, same_word
from regkit.errors import RegkitError, counted, listing
from regkit.linalg.polynomial import NUMERIC, Kinds
from regkit.support.arrays import Array
from regkit.support.lazy import lazy


@dataclass(frozen=True)
class Recipe:
    inputs: tuple[str, ...]  # columns and derived columns, in order
    outputs: tuple[str, ...]
    levels: dict[str, tuple[str, ...]]  # of the text inputs; the first has no indicator
    derived: dict[str, str]
    lags: int | None = None
    horizon: int = 1
    series: str | None = None  # under lags, the column that tells one series from another

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Recipe":
        levels = {name: tuple(words) for name, words in saved["levels"].items()}
        tuples = {key: tuple(saved[key]) for key in ("inputs", "outputs")}
        return cls(**{**saved, **tuples, "levels": levels})

    @property
    def targets(self) -> list[str]:
        if not self.lags:
            return list(self.outputs)
        return [f"{name}+{step + 1}" for name in self.outputs for step in range(self.horizon)]

    @lazy
    def features(self) -> list[str]:
        return [name for name, _ in self._features()]

    @lazy
    def kinds(self) -> Kinds:
        return tuple(kind for _, kind in self._features())

    @property
    def needed(self) -> list[str]:
        """The columns that new rows must have."""
        names = [source for name in self.inputs for source in self.sources(name)]
        return list(dict.fromkeys(names + ([self.series] if self.series else [])))

    def sources(self, name: str) -> list[str]:
        if name not in self.derived:
            return [name]
        return [s for used in Formula(name, self.derived[name]).columns for s in self.sources(used)]

    def _features(self) -> Iterator[tuple[str, int]]:
        if not self.levels and not self.lags:
            yield from ((name, NUMERIC) for name in self.inputs)
            return
        for number, (name, lag) in enumerate(self._columns()):
            label = f"{name}_lag{lag + 1}" if self.lags else name
            if name in self.levels:
                yield from ((f"{label}={level}", number) for level in self.levels[name][1:])
            else:
                yield label, NUMERIC

    def _columns(self) -> Iterator[tuple[str, int]]:
        return ((name, lag) for name in self.inputs for lag in range(self.lags or 1))

    def numbers(self, table: Table, name: str) -> Array:
        """A column or derived column. Arithmetic that has no answer gives infinity, not a gap."""
        if name not in self.derived:
            return table.numbers(table.find(name))
        formula = Formula(name, self.derived[name])
        values = formula.evaluate(lambda used: self.numbers(table, used))
        gaps = np.any([np.isnan(self.numbers(table, used)) for used in formula.columns], axis=0)
        return np.where(gaps, np.nan, np.where(np.isnan(values), np.inf, values))

    def x(self, table: Table) -> Array:
        """(rows, features), with NaN for gaps. Under lags, row i is the window that ends there."""
        if table.block and table.block[0] == self.inputs and not (self.lags or self.levels):
            return table.block[1]
        columns: list[Array] = []
        for name in self.inputs:
            own = (
                self._indicators(table, name)
                if name in self.levels
                else [self.numbers(table, name)]
            )
            for lag in range(self.lags or 1):
                columns += [self.moved(table, values, -lag) for values in own]
        return _side_by_side(columns, len(table))

    def y(self, table: Table) -> Array:
        steps = range(1, self.horizon + 1) if self.lags else [0]
        outputs = [self.numbers(table, name) for name in self.outputs]
        return _side_by_side([self.moved(table, v, s) for v in outputs for s in steps], len(table))

    def moved(self, table: Table, values: Array, step: int) -> Array:
        """For each row, the value `step` rows later in the same series; NaN past its ends."""
        if not step:
            return values
        series = (
            table.labels(table.find(self.series)).codes if self.series else np.zeros(len(table))
        )
        order = np.argsort(series, kind="stable")
        here = np.arange(max(-step, 0), max(len(order) - max(step, 0), 0))
        here = here[series[order[here]] == series[order[here + step]]]
        result = np.full(len(values), np.nan)
        result[order[here]] = values[order[here + step]]
        return result

    def _indicators(self, table: Table, name: str) -> list[Array]:
        codes = self._level_numbers(table, name)
        gaps = np.where(codes == -2, np.nan, 0.0)
        return [gaps + (codes == level) for level in range(1, len(self.levels[name]))]

    def _level_numbers(self, table: Table, name: str) -> Array:
        """Each row's place among the levels; -1 for a new level and -2 for a gap."""
        labels = table.labels(table.find(name))
        places = {same_word(level): place for place, level in enumerate(self.levels[name])}
        places[""] = -2
        return np.array([places.get(same_word(value), -1) for value in labels.values])[labels.codes]

    def unseen_levels(self, table: Table) -> Iterator[str]:
        for name, levels in self.levels.items():
            if (new := self._level_numbers(table, name) == -1).any():
                words = table.labels(table.find(name)).take(new).values
                yield (
                    f"Column '{name}': {listing(words, 5)} did not occur in training, so"
                    f" {counted(int(new.sum()), 'row')} counted as '{levels[0]}'."
                )

    def with_levels_of(self, table: Table, rows: Array) -> "Recipe":
        """With only the levels that these rows hold."""
        levels = {}
        for name, known in self.levels.items():
            codes = self._level_numbers(table, name).astype(float)
            windows = [self.moved(table, codes, -lag)[rows] for lag in range(self.lags or 1)]
            places = [int(place) for place in np.unique(windows) if place >= 0]
            levels[name] = tuple(known[place] for place in places) or known[:1]
        return replace(self, levels=levels)

    def refuse_infinite(self, table: Table) -> None:
        for name in (*self.inputs, *self.outputs):
            if name not in self.levels and (bad := abs(self.numbers(table, name)) > 1e150).any():
                what = "the value is infinite or beyond 1e150. Correct or empty the cell."
                if name in self.derived:
                    what = f"'{self.derived[name]}' has no finite value. Change the formula or row."
                raise RegkitError(f"{table.where(name, int(bad.argmax()))}: {what}")


def _side_by_side(columns: list[Array], rows: int) -> Array:
    matrix = np.empty((rows, len(columns)))
    # A block at a time, the strided writes stay in the cache.
    for start in range(0, rows, 4096):
        for place, column in enumerate(columns):
            matrix[start : start + 4096, place] = column[start : start + 4096]
    return matrix
