"""Sweeps from Python."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from regkit.config import limits
from regkit.config.docstrings import documents
from regkit.config.imports import load_plugin
from regkit.config.schema import SECTION_OF, SETTINGS, Run, Source, lookup, section_of, validate
from regkit.errors import RegkitError, listing
from regkit.io.frames import is_one_dimensional, labelled_table, table_of
from regkit.linalg.basis import Basis
from regkit.linalg.kinds import Kinds
from regkit.linalg.polynomial import count_terms, terms_of
from regkit.report.figures.catalogue import refuse_unfit
from regkit.result import Result
from regkit.results.comparison import Comparison, compare_results
from regkit.results.sweep_result import SweepResult
from regkit.search.grid import cases_of
from regkit.search.problem import prepare_problems
from regkit.stages import Sweep
from regkit.support.arrays import Array
from regkit.support.progress import activity

_ROW_SETTINGS = ("sample_weight", "groups", "split_column")
_SWEEP_SETTINGS = [
    name
    for name, section in SECTION_OF.items()
    if (section not in (Source, Run) and name != "target")
    or name in ("figures", "default_figures", "plugins", "n_jobs", "cluster")
]


@documents(_SWEEP_SETTINGS)
@activity("Starting")
def sweep(X: Any, y: Any, **settings: Any) -> Result:
    """Validate every combination of the settings that are sequences, and select one.

    Nothing is written. `regkit.run` does the same with a folder, a report and MLflow.

    Parameters
    ----------
    X : array or data frame, (rows, columns)
        A frame of pandas, polars or Arrow is taken as typed.
    y : array, or the name or names of columns of X
        `sample_weight`, `groups` and `split_column` are given in the same way.
    {settings}
    NAME__PARAM
        A solver's own parameter, as in `solver=SVR(), SVR__C=[1, 10]`. A tuple is one value here,
        as in `MLPRegressor__hidden_layer_sizes=(32, 32)`.

    Returns
    -------
    Result

    Examples
    --------
    >>> result = regkit.sweep(houses, "price", degree=range(4), penalty=["ridge", "lasso"])
    >>> result.trials
    >>> result.best.predict(houses)
    """
    rows = {name: settings.pop(name, None) for name in _ROW_SETTINGS}
    # The result makes its model and figures on demand, by when the caller's X may have changed.
    table, roles = labelled_table(copy(X), y, rows)
    grid = {"dataset": ["X"], **{name: [value] for name, value in roles.items()}}
    for keyword, value in settings.items():
        name = lookup(keyword.replace("__", ".", 1)).name
        if name in SETTINGS and name not in _SWEEP_SETTINGS and name != "target":
            raise RegkitError(
                f"regkit.sweep reads and writes no files, so '{name}' is for regkit.run."
            )
        grid[name] = [validate(name, each) for each in _swept_values(name, value)]
    run = section_of(Run, {name: values[0] for name, values in grid.items()})
    for plugin in run.plugins:
        load_plugin(plugin)
    problems = prepare_problems(cases_of([grid]), run.n_jobs, table)
    refuse_unfit(problems)
    unused = {*roles.pop("target"), *roles.values()}
    columns = [name for name in table.given if name not in unused]
    return Result(sweep=Sweep(problems, run), columns=columns, flat=is_one_dimensional(y))


def load(folder: str | os.PathLike[str], trust: bool = False) -> Result:
    """The result that a sweep left in its folder.

    Parameters
    ----------
    folder
        As `regkit.run` or the command line wrote it, in this or any earlier release.
    trust
        Let its models import a plugin, or a class that is not scikit-learn's. The tables need none.

    Examples
    --------
    >>> regkit.load("outputs/first").best.predict(houses)
    """
    from regkit.store.reading import read_result

    return Result(read_result(Path(folder), trust), folder=Path(folder))


def compare(*results: Result | str | os.PathLike[str]) -> pd.DataFrame:
    """Rank the methods of several sweeps by their test errors, on each data set.

    Only results that share data and splits are paired. A warning names those that do not.

    Parameters
    ----------
    *results
        Each is a `Result` or a sweep's folder. Nothing that a folder names is imported.

    Returns
    -------
    DataFrame
        A row for each `dataset` and `method`: the mean `test_rmse` over the `splits`, its `se` and
        `rank`; the paired `difference` to the best method, with `difference_se` and `p_value`;
        and `wins`, the splits on which its test error is the lowest.

    Examples
    --------
    >>> regkit.compare(result, "outputs/boosting")
    """
    comparison = comparison_of(results)
    for note in comparison.notes:
        warnings.warn(note, stacklevel=2)
    return comparison.table


def comparison_of(results: Sequence[Result | str | os.PathLike[str]]) -> Comparison:
    """The table of `compare`, with its notes."""
    if not results:
        raise RegkitError("compare needs at least one sweep's folder or result.")
    named: dict[str, SweepResult] = {}
    for number, given in enumerate(results, 1):
        if not isinstance(given, Result | str | os.PathLike):
            raise RegkitError(
                f"compare takes results and folders, one to an argument, and got a"
                f" {type(given).__name__}."
            )
        result = given if isinstance(given, Result) else load(given)
        named[str(result.folder or f"result {number}")] = result._finished
    comparison = compare_results(named)
    if comparison.table.empty:
        raise RegkitError(
            f"There is no test score in {listing(named)}. Run with test_size above 0, and with cv"
            " so that a trial is selected."
        )
    return comparison


def polynomial_features(X: Any, degree: int) -> Array:
    """All products of up to `degree` columns, after a leading column of ones.

    Parameters
    ----------
    X : array or data frame of numbers, (rows, columns)
    degree

    Returns
    -------
    (rows, terms), degree by degree.

    Examples
    --------
    >>> regkit.polynomial_features([[2, 3]], 2)
    array([[1., 2., 3., 4., 6., 9.]])
    """
    table, degree = table_of(X), validate("degree", degree)
    kinds = Kinds(len(table.given))
    if (count := count_terms(kinds, degree)) > limits.TERMS:
        raise RegkitError(f"degree={degree} makes {count:,} terms; the limit is {limits.TERMS:,}.")
    x = np.column_stack([table.numbers(name) for name in table.given])
    return Basis(terms_of(kinds, degree), np.zeros(len(kinds)), np.ones(len(kinds))).expand(x)


def _swept_values(name: str, value: Any) -> list[Any]:
    value, form = value.tolist() if isinstance(value, np.ndarray) else value, lookup(name).kind.form
    # An ensemble or a pipeline can be iterated too.
    is_one = hasattr(value, "fit") or (form == "any" and isinstance(value, tuple))
    if is_one or isinstance(value, str | Mapping) or not isinstance(value, Iterable):
        return [value]
    values = list(value)
    if form == "names" and all(isinstance(v, str | int | os.PathLike) for v in values):
        return [values]
    if values and lookup(name).kind.is_vector(values):
        return [values]
    if not values:
        raise RegkitError(f"{name} has no values to sweep. Give it at least one.")
    return values
