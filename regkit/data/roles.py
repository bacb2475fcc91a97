"""Which columns are targets and features, and which of those are categories."""

import math
import re
from dataclasses import replace

import numpy as np

from regkit.config import limits
from regkit.config.schema import Columns
from regkit.data.formulas import Formula
from regkit.data.recipe import Recipe
from regkit.data.table import Table, Text
from regkit.errors import RegkitError, listing
from regkit.io import cells

_IDENTIFIER = re.compile(r"(?i:id|index|row|no\.?|#|unnamed: ?\d+|.*[_ .]id)|.*[a-z](Id|ID)")


def write_recipe(table: Table, columns: Columns) -> tuple[Recipe, list[str]]:
    """The recipe, and a note for each column that it leaves out."""
    derived = _formulas(table, columns)

    def find(name: str) -> str:
        return name if name in derived else table.find(name)

    columns = replace(
        columns,
        target=_rejoined(columns.target, table),
        features=_rejoined(columns.features, table),
    )
    if not columns.target:
        raise RegkitError(
            f"Say which column of {table.name} to predict with target=NAME. It has"
            f" {listing(table.columns, 20)}."
        )
    if columns.horizon > 1 and not columns.lags:
        raise RegkitError(
            f"horizon={columns.horizon} needs lags, the number of past values to use."
        )
    outputs = tuple(dict.fromkeys(map(find, columns.target)))
    series = table.find(columns.groups) if columns.lags and columns.groups else None
    recipe = Recipe((), outputs, {}, derived, columns.lags, columns.horizon, series)
    _refuse_text_targets(table, recipe)
    categorical = {table.find(name) for name in columns.categorical or ()}

    revealing = {source for name in outputs for source in recipe.sources(name)} | set(outputs)
    chosen = columns.features is not None
    if chosen or columns.lags:
        names = [*(outputs if columns.lags else ()), *map(find, columns.features or ())]
    else:
        parts = columns.sample_weight, columns.groups, columns.split_column
        taken = revealing | {table.find(name) for name in parts if name}
        names = [name for name in table.columns if name not in taken]
        if table.repeated:
            names = list(map(table.find, names))
    names = list(dict.fromkeys([*names, *(name for name in derived if name not in outputs)]))
    if not columns.lags:
        _refuse_leaks(recipe, names)

    inputs, levels, notes = [], {}, []
    for name in names:
        if name not in derived:
            if name not in categorical and (
                why := _useless(table, name, chosen or name in outputs)
            ):
                notes.append(f"Left out column '{name}': {why}.")
                continue
            if name in categorical or not table.is_numeric(name):
                levels[name] = _levels(table, name)
        inputs.append(name)
    recipe = replace(recipe, inputs=tuple(inputs), levels=levels)
    if not recipe.features:
        reasons = " ".join(notes) or "Name a column that varies in features=[...]."
        raise RegkitError(f"{table.name} has no feature to predict from. {reasons}")
    return recipe, notes


def _rejoined(names: tuple[str, ...] | None, table: Table) -> tuple[str, ...] | None:
    """In a list on the command line, a name such as 'Price, USD' arrives in two parts."""
    if not names or table.columns.keys() >= set(names):
        return names
    whole: list[str] = []
    for name in names:
        joined = [f"{whole[-1]}{comma}{name}" for comma in (", ", ",")] if whole else []
        if found := [candidate for candidate in joined if candidate in table.columns]:
            whole[-1] = found[0]
        else:
            whole.append(name)
    return tuple(whole)


def _formulas(table: Table, columns: Columns) -> dict[str, str]:
    derived: dict[str, str] = {}
    for name, text in columns.derived or ():
        if name in table.columns:
            raise RegkitError(f"derived: {table.name} already has '{name}'. Choose another name.")

        def known(used: str) -> np.ndarray:
            _ = used in derived or table.find(used)
            return np.ones(1)

        Formula(name, text).evaluate(known)
        derived[name] = text
    return derived


def _refuse_text_targets(table: Table, recipe: Recipe) -> None:
    for name in recipe.outputs:
        column = table.columns.get(name)
        if isinstance(column, Text) and not (column.is_numeric or column.is_boolean):
            examples = listing(filter(None, table.labels(name).values), 3)
            raise RegkitError(
                f"The target '{name}' of {table.name} holds text ({examples}), and regression"
                " needs numbers. Choose another target, or write it as bare numbers."
            )


def _refuse_leaks(recipe: Recipe, features: list[str]) -> None:
    """A derived target can be a function of the plain features, as in y = sin(x), on purpose."""
    plain = {name.casefold() for name in features if name not in recipe.derived}
    for target in recipe.outputs:
        hidden = {source.casefold() for source in recipe.sources(target)} - plain
        for name in features:
            sources = recipe.sources(name) if name in recipe.derived else ()
            if name == target or (hidden and hidden <= {source.casefold() for source in sources}):
                raise RegkitError(
                    f"The feature '{name}' is or uses the target, which would give the answer"
                    " away. Remove it from features or derived."
                )


def _useless(table: Table, name: str, chosen: bool) -> str | None:
    column = table.columns[name]
    suspect = name in table.unnamed or _IDENTIFIER.fullmatch(name)
    if not (suspect or isinstance(column, Text) or math.isnan(column[0])):
        return None
    if not table.is_numeric(name):
        return _useless_text(table.labels(name))
    if chosen:
        return None
    values = table.numbers(name)
    if np.isnan(values[0]) and np.isnan(values).all():
        return "it is empty"
    index = name in table.unnamed and len(table.unnamed) < len(table.columns)
    named_so = (index or _IDENTIFIER.fullmatch(name)) and len(values) > 2
    if named_so and len(np.unique(values)) == len(values) and (values == np.round(values)).all():
        return "it numbers the rows (name it in features to keep it)"
    return None


def _useless_text(labels: Text) -> str | None:
    present = np.array([bool(value) for value in labels.values]) & (labels.counts > 0)
    distinct, rows = int(present.sum()), int(labels.counts[present].sum())
    words = [value for value in labels.values[:200] if value]
    if 2 * sum(map(cells.is_date, words)) > len(words):
        return "it holds dates or times (to use them, add them as numbers)"
    if distinct > limits.LEVELS or (distinct == rows > 3) or distinct > max(rows / 2, 15):
        return (
            f"with {distinct:,} different values in {rows:,} rows it is an identifier or free"
            " text (name it in categorical to keep it)"
        )
    return None


def _levels(table: Table, name: str) -> tuple[str, ...]:
    words = [value for value in table.labels(name).values if value]
    numeric = not isinstance(table.columns[name], Text)
    return tuple(sorted(words, key=float) if numeric else sorted(words)) or ("",)
