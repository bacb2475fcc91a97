"""Sweeps from Python."""

import os
from collections.abc import Iterable, Mapping
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np

from regkit.config import limits
from regkit.config.schema import Run, Source, checked, lookup, section_of
from regkit.errors import RegkitError
from regkit.io.frames import is_one_dimensional, labelled_table, table_of
from regkit.linalg.basis import Basis
from regkit.linalg.kinds import Kinds
from regkit.linalg.polynomial import count_terms, terms_of
from regkit.report.figures.catalogue import refuse_unfit
from regkit.result import Result
from regkit.search.grid import cases_of
from regkit.search.outcome import solve
from regkit.search.problem import pose
from regkit.support.arrays import Array

_ROW_SETTINGS = ("sample_weight", "groups", "split_column")


def sweep(X: Any, y: Any, **settings: Any) -> Result:
    """Validate every combination of the settings that are sequences, and select one.

    `y`, `sample_weight`, `groups` and `split_column` are arrays, or names of columns of `X`.
    Nothing is written.
    """
    rows = {name: settings.pop(name, None) for name in _ROW_SETTINGS}
    # The result makes its model and figures on demand, by when the caller's X may have changed.
    table, roles = labelled_table(copy(X), y, rows)
    grid = {"dataset": ["X"], **{name: [value] for name, value in roles.items()}}
    for name, value in settings.items():
        entry = lookup(name)
        if entry.section is Source or (
            entry.section is Run and name not in ("n_jobs", "cluster", "figures")
        ):
            raise RegkitError(
                f"regkit.sweep reads and writes no files, so '{name}' is for regkit.run."
            )
        grid[entry.name] = [checked(name, each) for each in _swept(name, value)]
    run = section_of(Run, {name: values[0] for name, values in grid.items()})
    problems = pose(cases_of([grid]), run.n_jobs, table)
    refuse_unfit(problems)
    unused = {*roles.pop("target"), *roles.values()}
    columns = [name for name in table.given if name not in unused]
    return Result(solve(problems, run), None, columns, flat=is_one_dimensional(y))


def load(folder: str | os.PathLike[str]) -> Result:
    """The result that a sweep left in its folder."""
    from regkit.store.folder import Stored

    return Result(Stored(Path(folder)), Path(folder))


def polynomial_features(X: Any, degree: int) -> Array:
    """All products of up to `degree` columns, after a leading column of ones."""
    table, degree = table_of(X), checked("degree", degree)
    kinds = Kinds(len(table.given))
    if (count := count_terms(kinds, degree)) > limits.TERMS:
        raise RegkitError(f"degree={degree} makes {count:,} terms; the limit is {limits.TERMS:,}.")
    x = np.column_stack([table.numbers(name) for name in table.given])
    return Basis(terms_of(kinds, degree), np.zeros(len(kinds)), np.ones(len(kinds))).expand(x)


def _swept(name: str, value: Any) -> list[Any]:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
        return [value]
    values = list(value)
    if lookup(name).kind.form == "names" and all(isinstance(v, str | int) for v in values):
        return [values]
    if not values:
        raise RegkitError(f"{name} has no values to sweep. Give it at least one.")
    return values
