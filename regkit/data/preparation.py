"""From a typed table to a data set. What has to be learnt is learnt from the training rows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from regkit.config.schema import Columns, Validation
from regkit.data.columns import GAP, Dates, Labels
from regkit.data.dataset import TEST, TRAIN, VAL, Dataset
from regkit.data.recipe import Recipe
from regkit.data.roles import Roles, assign_roles, useless_columns
from regkit.data.size import refuse_large_features
from regkit.data.splits import training_rows
from regkit.data.table import Table
from regkit.data.timeline import Timeline, find_time_column, order_by_time
from regkit.errors import RegkitError, counted, listing, suggestion
from regkit.linalg.rows import Observations, block_size
from regkit.support.arrays import Array

PARTS = {"train": TRAIN, "training": TRAIN, "test": TEST}
PARTS |= dict.fromkeys(["val", "valid", "validation"], VAL)
STRADDLING = -1  # a window whose targets lie in two parts belongs to neither


class Preparation:
    """Prepares one table under one choice of columns, for any split of its rows.

    With `every_column`, as for an estimator, no column is left out for being useless.
    """

    def __init__(
        self, table: Table, columns: Columns, split: str = "auto", every_column: bool = False
    ) -> None:
        self.columns, self.rows_read = columns, len(table)
        self.roles: Roles = assign_roles(table, columns, every_column)
        self.notes = list(table.notes)
        self.in_order = bool(columns.lags) or split in ("time", "blocks")
        self.timeline, table = self._timeline(table, split), self.roles.table
        if self.timeline and not np.array_equal(self.timeline.order, np.arange(len(table))):
            table = table.take(self.timeline.order)
        self.table = table
        self._drafts: dict[frozenset[str], Dataset] = {}

    def dataset(self, validation: Validation) -> Dataset:
        """With the columns and the levels that the training rows of this split call for."""
        table, roles = self.table, self.roles
        if not (roles.doubtful or roles.categorical or roles.recipe.text_factors):
            return self._finish(self._draft({}), {})
        # The split is of the usable rows, which depend on the gaps in the columns that are used.
        # So a first opinion, on all the rows, gives the split whose training rows decide.
        useless = useless_columns(table, roles, np.arange(len(table)))
        rows = training_rows(self._draft(useless), validation)
        useless = useless_columns(table, roles, rows)
        dataset = self._finish(self._draft(useless), useless)
        return self.with_levels(dataset, training_rows(dataset, validation))

    def with_levels(self, dataset: Dataset, rows: Array) -> Dataset:
        """With the levels that these rows hold. Any other level gets their average effect."""
        table, recipe = self.table, dataset.recipe
        if not (names := self._categories(recipe.inputs)):
            return dataset
        weights = dataset.observations.weights
        recipe = recipe.with_levels(table, names, rows, weights, gaps=dataset.fills_gaps)
        refuse_large_features(table, recipe)
        if not recipe.features:
            raise RegkitError(f"No feature of {table.name} varies over the training rows.")
        observations = replace(dataset.observations, x=recipe.x(table), kinds=recipe.kinds)
        notes = dict.fromkeys([*dataset.notes, *_level_notes(table, recipe, rows)])
        return replace(dataset, recipe=recipe, observations=observations, notes=tuple(notes))

    def _categories(self, inputs: Sequence[str]) -> list[str]:
        """The columns whose levels these inputs need."""
        factors = (own for name in inputs for own in self.roles.recipe.text_factors.get(name, ()))
        return list(dict.fromkeys([*(n for n in inputs if n in self.roles.categorical), *factors]))

    def _timeline(self, table: Table, split: str) -> Timeline | None:
        columns = self.columns
        if not columns.lags and split != "time":
            if columns.time_column:
                raise RegkitError("time_column orders the rows only under lags or split=time.")
            return None
        series = self.roles.recipe.series
        if (name := find_time_column(table, columns.time_column, series)) is None:
            self.notes.append(
                f"{table.name} has no dates, so its first row counts as the oldest. To order the"
                " rows by a column, set time_column."
            )
            return None
        timeline = order_by_time(
            table,
            name,
            lagged=bool(columns.lags),
            series=series,
            series_by_series=split != "time",
        )
        self.notes += timeline.notes
        return timeline

    def _finish(self, draft: Dataset, useless: dict[str, str]) -> Dataset:
        table, recipe, timeline = self.table, self.roles.recipe, self.timeline
        left_out = self.roles.left_out | useless
        inputs = tuple(name for name in recipe.inputs if name not in useless)
        used = {source for name in (*inputs, *recipe.outputs) for source in recipe.sources(name)}
        as_they_are = {*inputs, *(s for name in recipe.outputs for s in recipe.sources(name))}
        recipe = replace(
            recipe,
            inputs=inputs,
            calendar={n: own for n, own in recipe.calendar.items() if n in inputs},
            uses_every_column=as_they_are >= {*table.given},
        )
        columns = (table.columns[name] for name in recipe.dates)
        orders = (column.day_first for column in columns if isinstance(column, Dates))
        recipe = replace(recipe, day_first=next((o for o in orders if o is not None), None))
        if timeline:
            left_out.pop(timeline.column, None)
            recipe = replace(recipe, time=timeline.column, day_first=timeline.day_first)
        notes = [f"Left out column '{name}': {why}." for name, why in left_out.items() if why]
        if not inputs:
            reasons = " ".join(notes) or "Name a column that varies in features=[...]."
            raise RegkitError(f"{table.name} has no feature to predict from. {reasons}")
        if self.columns.dates == "calendar" and recipe.lags and recipe.time not in (None, *used):
            notes.append(
                f"Under lags, dates=calendar uses '{recipe.time}' only if features names it."
            )
        if percent := [name for name in table.notation.percent or () if name in used]:
            notes.append(f"Percentages in {listing(percent)} are read as printed, so 12% is 12.")
        return replace(draft, recipe=recipe, notes=(*self.notes, *notes, *draft.notes))

    def _draft(self, useless: dict[str, str]) -> Dataset:
        """Without these columns, and so far without the categories' indicators."""
        if (key := frozenset(useless)) not in self._drafts:
            inputs = [name for name in self.roles.recipe.inputs if name not in useless]
            numeric = tuple(name for name in inputs if name not in self.roles.categorical)
            categories = self._categories(inputs)
            self._drafts[key] = self._usable(replace(self.roles.recipe, inputs=numeric), categories)
        return self._drafts[key]

    def _usable(self, recipe: Recipe, categories: list[str]) -> Dataset:
        table, columns, notes = self.table, self.columns, []
        if recipe.lags and recipe.lags + recipe.horizon > len(table):
            raise RegkitError(
                f"lags={recipe.lags} and horizon={recipe.horizon} leave no usable row among the"
                f" {len(table):,} of {table.name}. Lower them."
            )
        refuse_large_features(table, recipe)
        x, y = recipe.x(table), recipe.y(table)
        x_gaps, lost = _rows_with_gaps(x, recipe, table), _rows_with_gaps(y, recipe, table)
        fills = columns.missing == "median"
        if not fills:
            lost = lost | x_gaps
            for name in categories:
                lost = lost | recipe.in_window(table, table.gaps(table.find(name)))

        weights = groups = parts = None
        excluded = np.zeros(len(table), dtype=bool)  # on purpose, and not for a gap
        if recipe.lags:
            for step in (1 - recipe.lags, recipe.horizon):
                excluded |= np.isnan(recipe.shift(table, np.zeros(len(table)), step))
            notes.append(f"{counted(int(excluded.sum()), 'row')} lack a full window or horizon.")
        if columns.sample_weight:
            weights = _weights(table, recipe, table.find(columns.sample_weight))
            lost, excluded = lost | np.isnan(weights), excluded | (weights == 0)
            if weightless := int(np.count_nonzero(weights == 0)):
                notes.append(f"Left out {counted(weightless, 'row')} of weight 0.")
        if columns.groups:
            groups = _group_numbers(table.labels(table.find(columns.groups)))
            lost = lost | (groups == GAP)
        if columns.split_column:
            parts = _parts(table, recipe, table.find(columns.split_column))
            lost, excluded = lost | np.isnan(parts), excluded | (parts == STRADDLING)

        lost = lost & ~excluded
        if dropped := int(np.count_nonzero(lost)):
            features = [] if fills else [*recipe.inputs, *categories]
            blame = _count_gaps(table, recipe, columns, features)
            if recipe.lags:
                reach = "horizon" if fills else "window or horizon"
                blame += f". Under lags, a gap drops every row whose {reach} holds it"
            if 2 * dropped > np.count_nonzero(~excluded):
                raise RegkitError(
                    f"Gaps (NaN) would drop {dropped:,} of the {len(table):,} rows of {table.name}:"
                    f" {blame}. Leave such columns out with features=[...], or set missing=median."
                )
            notes.append(f"Dropped {counted(dropped, 'row')} with gaps: {blame}.")
        unusable = lost | excluded
        if unusable.all():
            raise RegkitError(f"{table.name} has no usable row. {' '.join(notes)}".strip())
        if filled := int(np.count_nonzero(x_gaps & ~unusable)):
            notes.append(
                f"Filled gaps in {counted(filled, 'row')} with medians of the fitted rows."
            )
        counts = columns.weight_kind == "count"
        return Dataset(
            table.name,
            recipe,
            Observations(x, y, weights, recipe.kinds, bool(filled), counts, groups, self.in_order),
            np.flatnonzero(~unusable) if unusable.any() else None,
            fills,
            groups,
            parts,
            tuple(notes),
            self.rows_read,
            table.row_numbers,
            bool(self.timeline and self.timeline.series_overlap),
            self.timeline.times if self.timeline else None,
        )


def _level_notes(table: Table, recipe: Recipe, rows: Array) -> Iterator[str]:
    for name, category in recipe.categories.items():
        labels = table.labels(table.find(name)).take(rows)
        present = [labels.values[code] for code in np.flatnonzero(labels.counts)]
        if joined := sorted(set(present).difference(category.levels)):
            yield f"Column '{name}': {listing(joined, 3)} joined another spelling of the same word."
        if None in category.levels:
            yield f"Column '{name}': its gaps are a level of their own."


def _rows_with_gaps(matrix: Array, recipe: Recipe, table: Table) -> Array:
    gaps = np.zeros(len(matrix), dtype=bool)
    size, checked = block_size(max(matrix.shape[1], 1)), False
    for start in range(0, len(matrix), size):
        block = matrix[start : start + size]
        # One sum of squares finds a gap, an infinity or a value whose square would overflow.
        if not np.einsum("ij,ij->", block, block) < 1e300:
            if not checked:
                recipe.refuse_infinite(table)
            gaps[start : start + size], checked = np.isnan(block).any(axis=1), True
    return gaps


def _weights(table: Table, recipe: Recipe, name: str) -> Array:
    weights = table.numbers(name)
    if (bad := (weights < 0) | np.isinf(weights)).any():
        raise RegkitError(
            f"{table.where(name, int(bad.argmax()))}: a row's weight must be finite and 0 or more."
        )
    if not (weights > 0).any():
        raise RegkitError(f"Every weight in '{name}' is zero. Give some rows a weight above zero.")
    return recipe.shift(table, weights, 1 if recipe.lags else 0)


def _group_numbers(labels: Labels) -> Array:
    """Groups are numbered in the order in which they first appear."""
    _, first, inverse = np.unique(labels.codes, return_index=True, return_inverse=True)
    return np.where(labels.codes == GAP, GAP, np.argsort(np.argsort(first))[inverse])


def _parts(table: Table, recipe: Recipe, name: str) -> Array:
    labels = table.labels(name)
    words = [value.strip().lower() for value in labels.values]
    for code in np.flatnonzero(labels.counts):
        if words[code] not in PARTS:
            word = labels.values[code]
            raise RegkitError(
                f"{table.where(name, int(np.argmax(labels.codes == code)))}: split_column cannot"
                f" hold '{word}'. {suggestion(word, ['train', 'val', 'test'])}"
            )
    parts = labels.by_row([PARTS.get(word, np.nan) for word in words], np.nan)
    if not recipe.lags:
        return parts
    # A window goes where its targets are.
    ahead = np.array([recipe.shift(table, parts, step + 1) for step in range(recipe.horizon)])
    return np.where(np.ptp(ahead, axis=0) > 0, STRADDLING, ahead[0])


def _count_gaps(table: Table, recipe: Recipe, columns: Columns, features: list[str]) -> str:
    others = columns.sample_weight, columns.groups, columns.split_column
    gaps = {}
    for name in (*features, *recipe.outputs, *(table.find(other) for other in others if other)):
        if name in recipe.derived:
            gaps[name] = int(np.isnan(recipe.numbers(table, name)).sum())
        else:
            gaps[name] = int(table.gaps(table.find(name)).sum())
    worst = sorted((name for name in gaps if gaps[name]), key=lambda name: -gaps[name])
    return ", ".join(f"{gaps[name]:,} in '{name}'" for name in worst[:6])
