"""Everything that a plugin needs: a file of your own that adds solvers, generators or figures.

Examples
--------
>>> from regkit.plugins import POSITIVE, RowSolver, Setting, register
>>> register(RowSolver("huber", solve, settings=[Setting("delta", 1.0, POSITIVE)]))

    regkit plugins=huber.py solver=normal,huber huber.delta=0.5,1,2
"""

from regkit import solvers
from regkit.config.parameters import built_in
from regkit.config.setting import Setting
from regkit.config.trial import Trial
from regkit.config.values import FLAG, NON_NEGATIVE, POSITIVE, RATIO, choice, integer
from regkit.errors import RegkitError
from regkit.io.generators import GENERATORS, Draw, Generator
from regkit.models.base import FittedModel, ModelFamily
from regkit.models.registry import FAMILIES, registered_families
from regkit.report.figures.catalogue import KINDS, Figure
from regkit.solvers import RowSolution, RowSolver, ScaledRows, Solution, Solver

__all__ = [
    "FLAG",
    "NON_NEGATIVE",
    "POSITIVE",
    "RATIO",
    "Draw",
    "Figure",
    "FittedModel",
    "Generator",
    "ModelFamily",
    "RowSolution",
    "RowSolver",
    "ScaledRows",
    "Setting",
    "Solution",
    "Solver",
    "Trial",
    "built_in",
    "choice",
    "integer",
    "register",
]


def register(*additions: Solver | ModelFamily | Generator | Figure) -> None:
    """Make these available under their names, on the command line and in Python.

    Registering a name again replaces your own earlier addition, as when a notebook's cell is rerun.
    """
    for each in additions:
        if not isinstance(each, Solver | ModelFamily | Generator | Figure):
            raise RegkitError(
                f"register takes a Solver, a ModelFamily, a Generator or a Figure, not {each!r}."
                " If that is a class, register an instance of it."
            )
        taken = _BUILT_IN[type(each) if isinstance(each, Generator | Figure) else Solver]
        if not str(getattr(each, "name", "")).isidentifier() or each.name in taken:
            raise RegkitError(
                f"A plugin's {type(each).__name__} needs a name of one word that is not regkit's"
                f" own, and has {getattr(each, 'name', None)!r}."
            )
        if isinstance(each, Generator):
            GENERATORS[each.name] = each
        elif isinstance(each, Figure):
            KINDS[each.name] = each.kind
        elif isinstance(each, Solver):
            FAMILIES.pop(each.name, None)
            solvers.register(each)
        else:
            FAMILIES[each.name] = each


# A user's solver may be in `solvers.REGISTRY` before this import. Only regkit's are thread-safe.
_BUILT_IN: dict[type, set[str]] = {
    Solver: {
        "auto",
        "spline",
        *(name for name, family in registered_families().items() if family.thread_safe),
    },
    Generator: set(GENERATORS),
    Figure: set(KINDS),
}
