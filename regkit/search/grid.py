"""From swept settings to cases: the settings of one problem, with the trials that compete in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

from regkit.config.schema import (
    OF_ONE_STUDY,
    PROBLEM_SETTINGS,
    Columns,
    Source,
    Validation,
    section_of,
)
from regkit.models.trials import (
    Candidates,
    Grid,
    candidates_of,
    refuse_too_many_trials,
)

__all__ = ["Case", "Grid", "cases_of"]


@dataclass(frozen=True, eq=False)
class Case:
    source: Source
    columns: Columns
    validation: Validation
    candidates: Candidates
    experiment: str | None = None
    description: str | None = None
    figures: tuple[str, ...] = ()
    default_figures: bool = True


def cases_of(grids: Sequence[Grid], strict: bool = True) -> list[Case]:
    """Grids that agree in their data and its split give one case, in which their trials compete.

    Unless `strict`, as for a sweep that has run before, a swept setting may go unread.
    """
    members: dict[tuple[Any, ...], list[int]] = {}  # each case's grids
    for number, grid in enumerate(grids):
        names = [name for name in PROBLEM_SETTINGS if name in grid]
        refuse_too_many_trials(len(members) + prod(len(grid[name]) for name in names))
        for combination in product(*(grid[name] for name in names)):
            values = dict(zip(names, combination, strict=True))
            sections = (section_of(section, values) for section in (Source, Columns, Validation))
            members.setdefault((*sections, grid.get("experiment", [None])[0]), []).append(number)

    cases, total = list[Case](), 0
    made: dict[tuple[Any, ...], Candidates] = {}
    for (source, columns, validation, _), numbers in members.items():
        own = [grids[number] for number in numbers]
        # Unless they are drawn, the trials are the same for every seed.
        drawing = validation.n_trials, validation.seed if validation.n_trials else 0
        if (key := (*numbers, drawing)) not in made:
            made[key] = candidates_of(own, *drawing, strict)
        if not cases:  # a huge sweep is refused before all of its cases are made
            alike = sum(others == numbers for others in members.values())
            refuse_too_many_trials(len(made[key].trials) * alike)
        refuse_too_many_trials(total := total + len(made[key].trials))
        study = {n: own[0][n][0] for n in OF_ONE_STUDY if n in own[0]}
        cases.append(Case(source, columns, validation, made[key], **study))
    return cases
