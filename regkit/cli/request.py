"""From arguments to a request: checked grids, and the settings of the run as a whole."""

import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence, Sized
from copy import copy
from dataclasses import replace
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from regkit.cli.grids import GridBuilder
from regkit.cli.interpolation import mark_references
from regkit.cli.library import Library
from regkit.cli.overrides import Typed, Values, expand_globs, values_of
from regkit.config.imports import class_paths_in, load_plugin
from regkit.config.schema import (
    OF_ONE_STUDY,
    SECTION_OF,
    SECTIONS,
    SETTINGS,
    Run,
    Source,
    is_own_parameter,
    section_of,
    validate,
)
from regkit.config.values import as_plain_data
from regkit.errors import RegkitError, listing, suggestion
from regkit.io.frames import is_frame, table_of
from regkit.store.config import DATA_FILE, Request
from regkit.support.secrets import redacted

IN_MEMORY = Path(DATA_FILE).stem  # what messages and MLflow call a frame
LONGEST_NAME = 250  # MLflow's tables keep 256 characters of an experiment's
_REMOVED = object()  # stands for `~NAME.PARAM`, whose default only its solver knows


def build_request(typed: Typed, library: Library, arguments: Sequence[str]) -> Request:
    folders = [str(folder.resolve()) for folder in library.folders]
    # At the end, so that a `_target_` can name a module there, which hides nothing installed.
    sys.path += [folder for folder in folders if folder not in sys.path]

    groups, settings = {}, {}
    for name, text in typed.items():
        if name == "experiment" or not (name in SETTINGS or is_own_parameter(name)):
            groups[name] = _options_of(name, text, library)
        elif text is None:
            settings[name] = [SETTINGS[name].default if name in SETTINGS else _REMOVED]
        else:
            settings[name] = mark_references(name, values_of(name, text), is_typed=True)

    builder = GridBuilder(library, settings)
    grids = _distinct([_validate(grid) for grid in builder.build(groups)])
    plugins = [*builder.plugins.values(), *map(load_plugin, _modules_in(folders, grids))]
    run = replace(_run_of(grids), plugins=tuple(dict.fromkeys(plugins)))
    return Request(grids, run, shlex.join(["regkit", *map(redacted, arguments)]))


def build_request_on(
    data: Any, typed: Typed, library: Library, arguments: Sequence[str]
) -> Request:
    """For a data frame. Its settings are composed as for the file that will keep its rows."""
    if not (isinstance(data, Sized) and is_frame(data)):  # a lazy frame has no length
        raise RegkitError(
            f"data= takes a data frame of pandas, polars or Arrow, not a {type(data).__name__}."
            " For a file, write dataset=FILE; for arrays, use regkit.sweep(X, y)."
        )
    _refuse_other_sources(typed)
    # The result makes its models and figures on demand, by when the caller's frame may differ.
    table = replace(table_of(copy(data), IN_MEMORY), block=None)
    if not (len(table) and table.given):
        raise RegkitError(f"data has the shape ({len(table)}, {len(table.given)}). It is empty.")

    request = build_request(typed | {"dataset": DATA_FILE}, library, arguments)
    source = {"dataset": [IN_MEMORY], "dataset.path": [DATA_FILE]}
    for grid in request.grids:  # a study may have set some too
        unset = [name for name in SETTINGS if grid.get(name) == [SETTINGS[name].default]]
        _refuse_other_sources(name for name in grid if name not in (*source, *unset))
    call = ", ".join([*(repr(redacted(argument)) for argument in arguments), "data=frame"])
    return replace(
        request,
        grids=[{**grid, **source} for grid in request.grids],
        command=f"regkit.run({call})  # the frame is kept in {DATA_FILE}",
        data=table,
    )


def _refuse_other_sources(names: Iterable[str]) -> None:
    for name in names:
        if name in ("dataset", "dataset.path"):
            raise RegkitError(f"data= and {name}= both give the rows. Leave one of them out.")
        if SECTION_OF.get(name) is Source:
            raise RegkitError(
                f"{name} is for a file or a generator, and data= is taken as typed. Leave it out,"
                " and prepare the frame itself."
            )


def _options_of(group: str, text: str | None, library: Library) -> list[str | None]:
    """The studies, or the options of one of the user's own groups."""
    if text is None:
        return [None]
    group = group.removeprefix("+")
    known = library.options(group)
    if not text.strip():
        raise RegkitError(f"{group}= has no value. Choose from {listing(known, most=16)}.")
    choices = [str(choice or "none") for choice in values_of("experiment", text)]
    options: list[str | None] = []
    for name in expand_globs(group, choices, list(known)):
        if name != "none" and not library.find(f"{group}/{name}"):
            what = "study" if group == "experiment" else group
            raise RegkitError(f"There is no {what} '{name}'. {suggestion(name, known)}")
        options.append(None if name == "none" else name)
    return options


def _validate(grid: Values) -> Values:
    return {
        name: _distinct([validate(name, value) for value in own])
        for name, own in grid.items()
        if own[0] is not _REMOVED
    }


def _distinct(values: list[Any]) -> list[Any]:
    """By their text, since a regressor's parameter can be a list, and may tell 1 from 1.0."""
    return list({repr(value): value for value in values}.values())


def _modules_in(folders: list[str], grids: list[Values]) -> Iterator[str]:
    """The solvers' files in --config-dir or here. As plugins, `resume` finds them from anywhere."""
    folders = [*folders, str(Path.cwd())]
    solvers = [as_plain_data(solver) for grid in grids for solver in grid["solver"]]
    modules = dict.fromkeys(path.rpartition(".")[0] for path in class_paths_in({"solver": solvers}))
    for module in filter(str.isidentifier, modules):
        spec = PathFinder.find_spec(module, [*sys.path, str(Path.cwd())])
        if spec and spec.origin and str(Path(spec.origin).parent) in folders:
            yield spec.origin


def _run_of(grids: list[Values]) -> Run:
    values: dict[str, Any] = {}
    for name in (entry.name for entry in SECTIONS[Run]):
        found = list(dict.fromkeys(value for grid in grids for value in grid.get(name, [])))
        if len(found) > 1 and name not in OF_ONE_STUDY:
            raise RegkitError(
                f"{name} applies to the whole run, so it cannot be swept. Give one value."
            )
        values |= {name: found[0]} if found else {}
    run = section_of(Run, values)
    names = (
        grid["experiment"][0] or Path(grid["dataset"][0].removesuffix(".gz")).stem for grid in grids
    )
    return replace(run, name=(run.name or "+".join(dict.fromkeys(names)))[:LONGEST_NAME])
