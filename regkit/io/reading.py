"""What a reader is told beforehand: the user's settings, and what the columns are wanted for."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from regkit.config.schema import Columns, Source
from regkit.data.recipe import Recipe
from regkit.data.table import Notation, match_name
from regkit.io import cells
from regkit.io.layout import Layout, Row, find_layout
from regkit.support.text import tidy


@dataclass(frozen=True)
class Reading:
    """How to read one file.

    Attributes
    ----------
    name
        What messages call the file.
    wanted
        Columns that it should have, which gives away its header and its sheet.
    categorical
        Columns whose every cell is a level as typed, even `NA` or `02139`.
    labels
        Columns whose text is kept as well, such as the groups.
    numeric
        Columns that must be numbers, however few of their cells are.
    levels
        The levels that a model knows, by column. A row that has one is no footer.
    trained
        For rows to predict, how the model's own rows were read.
    """

    name: str
    source: Source
    wanted: Collection[str] = ()
    categorical: Collection[str] = ()
    labels: Collection[str] = ()
    numeric: Collection[str] = ()
    levels: Mapping[str, Collection[str | None]] = field(default_factory=dict, hash=False)
    trained: Notation | None = None

    @classmethod
    def for_training(cls, name: str, source: Source, columns: Columns) -> "Reading":
        wanted = *(columns.target or ()), *(columns.features or ())
        labels = (columns.groups,) if columns.groups else ()
        return cls(name, source, wanted, columns.categorical or (), labels)

    @classmethod
    def for_predicting(cls, name: str, source: Source, recipe: Recipe) -> "Reading":
        """As the recipe's own rows were read, but for what `source` says."""
        levels = {column: category.levels for column, category in recipe.categories.items()}
        as_typed = [c for c, own in levels.items() if any(v and cells.is_gap(v) for v in own)]
        source = replace(
            source,
            na_values=(*recipe.notation.na_values, *(source.na_values or ())),
            day_first=recipe.day_first if source.day_first is None else source.day_first,
        )
        labels = [*levels, *([recipe.series] if recipe.series else [])]
        numeric = recipe.needed_as_numbers
        return cls(name, source, recipe.needed, as_typed, labels, numeric, levels, recipe.notation)

    @property
    def every_row(self) -> bool:
        """A row to predict stays even if it has only gaps, so that the others keep their places."""
        return self.trained is not None

    @property
    def na_values(self) -> frozenset[str]:
        return frozenset(map(tidy, self.source.na_values or ()))

    def text_columns(self, names: Collection[str]) -> set[str]:
        return resolve([*self.categorical, *self.labels], names)

    def levels_of(self, name: str) -> Collection[str | None]:
        """Those that the model knows for the column that a file calls `name`."""
        return self.levels.get(match_name(name, self.levels) or "", ())

    def layout(self, rows: list[Row]) -> Layout:
        if marks := self.na_values:
            rows = [["NA" if tidy(cell) in marks else cell for cell in row] for row in rows]
        return find_layout(rows, self.name, self.wanted, self.source.header)


def resolve(wanted: Iterable[str], names: Collection[str]) -> set[str]:
    """Those of the wanted columns that are there, as `names` spells them."""
    known = dict.fromkeys(names)
    return {name for each in wanted if (name := match_name(each, known)) is not None}
