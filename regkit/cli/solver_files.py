"""What a file in solver/ says, and which solver a parameter such as `solver.C` belongs to."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from regkit.cli.config_source import REQUIRED, Node, is_definition, read_yaml, solver_name
from regkit.cli.interpolation import mark_references
from regkit.cli.layers import Layer, read_layer
from regkit.cli.library import SHIPPED, Library
from regkit.cli.overrides import Values
from regkit.config.parameters import PARAMETERS
from regkit.config.schema import ALIASES, SETTINGS
from regkit.config.solver_choice import Target, unknown_solver
from regkit.config.values import Interval
from regkit.errors import RegkitError, listing
from regkit.models.base import ModelFamily
from regkit.models.registry import registered_families


def adds_settings(solver: str, library: Library) -> bool:
    """If not, the solver's name says it all, and there is nothing to compose."""
    if not (path := library.options("solver").get(solver)):
        return False
    node = read_yaml(path)
    is_known_to_registry = path.parent == SHIPPED / "solver" and is_definition(node)
    return not is_known_to_registry and node != {"solver": solver}


def read_solver_layer(name: str, node: Node, files: Sequence[Path]) -> Layer:
    """A file has a `_target_`, at its top or under `solver:`, or settings for a known solver."""
    if is_definition(node):
        node = dict(node)
        # No regressor takes these two, and they are regkit's business.
        outside: Node = {key: node.pop(key) for key in ("hydra", "plugins") if key in node}
        node = {"solver": node, **outside}
    if is_definition(node.get("solver")):
        others = {key: value for key, value in node.items() if key != "solver"}
        return replace(
            read_layer(others, files, {"solver": name}), definitions={name: node["solver"]}
        )

    solver = node.get("solver")
    if not solver or isinstance(solver, dict):
        solver = name
    if _has_own_parameters(str(solver)):  # then `delta: 2` is its own, and no misspelt setting
        node = {_own_if_unknown(str(key), value): value for key, value in node.items()}
    return read_layer(node, files, {"solver": solver})


def refuse_unknown_solver(name: str, library: Library) -> None:
    """For a name that nothing defines. The registry would not suggest the user's own files."""
    registered, files = registered_families(), library.options("solver")
    if "." in name or name in registered or (SHIPPED / "solver" / f"{name}.yaml").exists():
        return
    if name in files:
        raise RegkitError(f"{files[name]} needs a _target_, or a line such as 'solver: gd'.")
    raise unknown_solver(name, [*registered, *files])


def name_own_parameters(values: Values, solvers: Sequence[Any]) -> Values:
    """Hydra's `solver.PARAM` as `NAME.PARAM`, or as the plain setting that the solver reads."""
    named = {}
    for name, own in values.items():
        group, _, parameter = name.partition(".")
        if group == "solver" and parameter:
            names = list(dict.fromkeys(map(solver_name, solvers)))
            if len(names) > 1:
                raise RegkitError(
                    f"{name} could belong to {listing(names)}. Write it with its solver's name,"
                    f" as in {names[-1]}.{parameter}."
                )
            name = parameter if _is_shared(names[0], parameter) else f"{names[0]}.{parameter}"
        named[name] = own
    return named


def define_solvers(values: Values, definitions: Mapping[str, Node]) -> list[Any]:
    """The values of `solver`, with a Target for each that has a definition."""
    solvers = []
    for solver in values["solver"]:
        if isinstance(solver, str) and solver in definitions:
            definition = dict(definitions[solver])
            for parameter, value in definition.items():
                # The regressor is made once before the trials set their own values.
                if value == REQUIRED and (given := values.get(f"{solver}.{parameter}")):
                    first = given[0]
                    definition[parameter] = first.low if isinstance(first, Interval) else first
            (solver,) = mark_references("solver", [Target(solver, definition)])
        solvers.append(solver)
    return solvers


def _own_if_unknown(key: str, value: Any) -> str:
    is_known = key in (*SETTINGS, *ALIASES, "hydra", "grids") or "." in key
    return key if is_known or isinstance(value, dict) else f"solver.{key}"


def _has_own_parameters(solver: str) -> bool:
    if family := registered_families().get(solver):
        return bool(_own_parameters(family))
    return solver != "auto"


def _is_shared(solver: str, parameter: str) -> bool:
    if not (family := registered_families().get(solver)):
        return solver == "auto" and parameter in PARAMETERS
    return parameter in PARAMETERS and parameter not in _own_parameters(family)


def _own_parameters(family: ModelFamily) -> list[str]:
    """A plugin's own setting may have the name of one of regkit's."""
    return [own.name for own in family.parameters if PARAMETERS.get(own.name) is not own]
