"""Which columns are targets and features, and which of those cannot predict anything."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np

from regkit.config.schema import Columns
from regkit.data.calendar import calendar_of, shows_cycle, with_calendar
from regkit.data.columns import Dates, Labels
from regkit.data.formulas import Formula, quote_names
from regkit.data.recipe import Recipe
from regkit.data.table import Table, match_name
from regkit.errors import RegkitError, listing
from regkit.support.arrays import Array

# Text is an identifier if its levels hardly repeat. Few levels are cheap, so they need fewer rows.
FEW_LEVELS, ROWS_PER_LEVEL = 15, 2
MANY_LEVELS, ROWS_PER_LEVEL_AMONG_MANY = 100, 5
_IDENTIFIER = re.compile(r"(?i:id|index|row|no\.?|#|unnamed: ?\d+|.*[_ .]id)|.*[a-z](Id|ID)")


@dataclass(frozen=True)
class Roles:
    """What the settings and the columns' types say, before any row is looked at."""

    table: Table  # with any columns of the calendar
    recipe: Recipe  # its inputs are all the candidates, and it has no levels yet
    categorical: frozenset[str]  # the inputs that are categories
    doubtful: list[str]  # candidates that the training rows may show to be useless
    left_out: dict[str, str]  # with the reasons


def assign_roles(table: Table, columns: Columns, every_column: bool = False) -> Roles:
    """With `every_column`, as for an estimator, no candidate is left out or doubted."""
    derived = _formulas(table, columns)

    def find(names: tuple[str, ...] | None) -> list[str]:
        return [_column_or_formula(table, name, derived) for name in _rejoin(names, table)]

    if not columns.target:
        raise RegkitError(
            f"Say which column of {table.name} to predict with target=NAME. It has"
            f" {listing(table.columns, 20)}."
        )
    if columns.horizon > 1 and not columns.lags:
        raise RegkitError(
            f"horizon={columns.horizon} needs lags, the number of past values to use."
        )
    outputs = tuple(dict.fromkeys(find(columns.target)))
    series = table.find(columns.groups) if columns.lags and columns.groups else None
    recipe = Recipe((), outputs, derived, lags=columns.lags, horizon=columns.horizon, series=series)
    _refuse_text_targets(table, outputs)
    declared = {table.find(name) for name in _rejoin(columns.categorical, table)}

    left_out: dict[str, str] = {}
    is_chosen = columns.features is not None or bool(columns.lags)
    if is_chosen:
        names = [*(outputs if columns.lags else ()), *find(columns.features)]
    else:
        names = _unassigned(table, columns, recipe)
        left_out = {} if every_column else _not_features(table, names, declared, columns.dates)
    names += [name for name in derived if name not in outputs]
    names = [name for name in dict.fromkeys(names) if name not in left_out]
    calendar = {}
    if columns.dates == "calendar":
        dated = [n for n in names if isinstance(table.columns.get(n), Dates) and n not in declared]
        calendar = calendar_of(table, dated)
        table = with_calendar(table, calendar)
        # A time of day has no trend.
        names = [n for n in names if not getattr(table.columns.get(n), "is_clock", False)]
        names += calendar
    recipe = replace(recipe, calendar=calendar, text_factors=_text_factors(table, recipe, declared))
    if not columns.lags:
        _refuse_leaks(recipe, names)

    own = [name for name in names if name not in derived and name not in outputs]
    typed = [name for name in own if not isinstance(table.columns[name], np.ndarray)]
    categorical = declared.intersection(own).union(filter(table.is_text, typed))
    numeric = (name for name in names if name not in categorical or name in calendar)
    sources = dict.fromkeys(source for name in numeric for source in recipe.sources(name))
    dates = [name for name in sources if isinstance(table.columns.get(name), Dates)]
    unpenalized = find(columns.unpenalized)
    if others := [name for name in unpenalized if name not in names]:
        raise RegkitError(f"unpenalized names {listing(others)}, which features does not include.")
    recipe = replace(
        recipe, inputs=tuple(names), dates=dates, unpenalized=unpenalized, notation=table.notation
    )
    doubtful = [
        name
        for name in ([] if every_column else own)
        if name not in (*declared, *unpenalized, *calendar) and _is_doubtful(table, name, is_chosen)
    ]
    doubtful += calendar
    return Roles(table, recipe, frozenset(categorical), doubtful, left_out)


def useless_columns(table: Table, roles: Roles, rows: Array) -> dict[str, str]:
    """Those of the doubtful columns that these rows show to be no features, with any reasons."""
    useless: dict[str, str] = {}
    for name in roles.doubtful:
        if name in roles.recipe.calendar:
            date, part = roles.recipe.calendar[name]
            useless |= {} if shows_cycle(table.numbers(date)[rows], part) else {name: ""}
        elif why := (_useless_text if table.is_text(name) else _useless_numbers)(table, name, rows):
            useless[name] = why
    return useless


def _column_or_formula(table: Table, entry: str, derived: dict[str, str]) -> str:
    """An entry that is no column's name may be a formula, which then joins `derived`."""
    if entry in derived:
        return entry
    if match_name(entry, table.columns) or not re.search(r"[-+*/^%(]", entry):
        return table.find(entry)
    formula = Formula(entry.replace("`", ""), quote_names(entry, table.columns))
    try:
        _check(formula, table, derived)
    except RegkitError:
        if get_close_matches(entry, table.columns, cutoff=0.85):  # as with 'Prise (USD)'
            table.find(entry)
        raise
    derived[formula.name] = formula.text
    return formula.name


def _text_factors(table: Table, recipe: Recipe, declared: set[str]) -> dict[str, Sequence[str]]:
    """A category that has numbers too is those numbers in `derived`, where it can be anywhere."""
    found: dict[str, Sequence[str]] = {}
    for name, text in recipe.derived.items():
        formula, factors = Formula(name, text), []
        for used in (used for used in formula.factors if used not in recipe.derived):
            column = table.columns[own := table.find(used)]
            is_words = isinstance(column, Labels) and column.numbers is None and table.is_text(own)
            is_category = own in declared or table.is_text(own)
            if is_words or (is_category and name == text.replace("`", "")):
                factors.append(used)
        if factors and name not in recipe.outputs:
            found[name] = factors
        if nested := [used for used in formula.columns if used in found]:
            raise RegkitError(
                f"'{name}' cannot use '{nested[0]}', which has a column for each level."
            )
    return found


def _unassigned(table: Table, columns: Columns, recipe: Recipe) -> list[str]:
    """Every column except the targets and their sources, weights, groups and split."""
    parts = columns.sample_weight, columns.groups, columns.split_column
    taken = {source for name in recipe.outputs for source in recipe.sources(name)}
    taken |= {table.find(name) for name in parts if name} | table.added
    names = [name for name in table.columns if name not in taken]
    return [table.find(name) for name in names] if table.repeated else names


def _not_features(table: Table, names: list[str], declared: set[str], dates: str) -> dict[str, str]:
    left_out = {}
    for name in (name for name in names if name not in declared):
        if isinstance(table.columns[name], Dates):
            if dates == "skip":
                left_out[name] = "it holds dates or times (to use them, set dates=calendar)"
        elif name in table.index and not table.index.issuperset(names):
            left_out[name] = "it is the index of the rows (name it in features to keep it)"
    return left_out


def _is_doubtful(table: Table, name: str, is_chosen: bool) -> bool:
    column = table.columns[name]
    if isinstance(column, Labels) and column.kind != "numbers":
        return column.kind == "text"
    if is_chosen or isinstance(column, Dates):
        return False
    has_gaps = table.gaps(name).any() if isinstance(column, Labels) else math.isnan(column[0])
    return bool(has_gaps or _is_headed_like_row_numbers(table, name))


def _is_headed_like_row_numbers(table: Table, name: str) -> bool:
    lacks_name = name in table.unnamed and len(table.unnamed) < len(table.columns)
    return table.notation.is_text and bool(lacks_name or _IDENTIFIER.fullmatch(name))


def _useless_numbers(table: Table, name: str, rows: Array) -> str | None:
    in_file_order = rows[np.argsort(np.asarray(table.row_numbers)[rows])]
    values = table.numbers(name)[in_file_order]
    if np.isnan(values).all():
        return "it is empty"
    if len(values) < 3 or not _is_headed_like_row_numbers(table, name):
        return None
    if (values % 1).any() or len(np.unique(values)) < len(values):
        return None
    # A measurement can be called NO or index too, but then it neither counts nor runs in order.
    steps = np.diff(values)
    counts = np.ptp(values) < len(table) or (steps > 0).all() or (steps < 0).all()
    if counts or name in table.unnamed:
        return "it numbers the rows (name it in features to keep it)"
    return None


def _useless_text(table: Table, name: str, rows: Array) -> str | None:
    counts = table.labels(name).take(rows).counts
    levels, filled = int(np.count_nonzero(counts)), int(counts.sum())
    if not levels:
        return "it is empty"
    fewest = ROWS_PER_LEVEL_AMONG_MANY if levels > MANY_LEVELS else ROWS_PER_LEVEL
    if (levels == filled and filled > 3) or (levels > FEW_LEVELS and filled < fewest * levels):
        return (
            f"with {levels:,} different values in {filled:,} training rows it is an identifier or"
            " free text (name it in categorical to keep it)"
        )
    return None


def _rejoin(names: tuple[str, ...] | None, table: Table) -> list[str]:
    """In a list on the command line, a name such as 'Price, USD' arrives in two parts."""
    if not names or table.columns.keys() >= set(names):
        return list(names or ())
    rejoined: list[str] = []
    for name in names:
        joined = [f"{rejoined[-1]}{comma}{name}" for comma in (", ", ",")] if rejoined else []
        if found := [candidate for candidate in joined if candidate in table.columns]:
            rejoined[-1] = found[0]
        else:
            rejoined.append(name)
    return rejoined


def _formulas(table: Table, columns: Columns) -> dict[str, str]:
    derived: dict[str, str] = {}
    for name, text in columns.derived or ():
        if name in table.columns:
            raise RegkitError(f"derived: {table.name} already has '{name}'. Choose another name.")
        _check(Formula(name, text), table, derived)
        derived[name] = text
    return derived


def _check(formula: Formula, table: Table, derived: dict[str, str]) -> None:
    """That it is arithmetic on columns that exist."""

    def stand_in(used: str) -> Array:
        if used not in derived:
            table.find(used)
        return np.ones(1)

    formula.evaluate(stand_in)


def _refuse_text_targets(table: Table, outputs: tuple[str, ...]) -> None:
    for name in outputs:
        column = table.columns.get(name)
        is_text = isinstance(column, Labels) and column.numbers is None and not column.fault
        if is_text or isinstance(column, Dates):
            examples = listing(table.labels(name).values[:3])
            raise RegkitError(
                f"The target '{name}' of {table.name} holds {'text' if is_text else 'dates'}"
                f" ({examples}), and regression needs numbers. Choose another target, or write it"
                " as bare numbers."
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
