"""The solver library. A new solver is one module with a `SOLVER`, and its name below."""

from regkit.errors import RegkitError, suggestion
from regkit.solvers import cd, descent, kernel, knn, normal
from regkit.solvers.base import Solution, Solver

REGISTRY: dict[str, Solver] = {}


def register(*solvers: Solver) -> None:
    """Make solvers available to `Regressor`, `sweep` and `run` under their names."""
    REGISTRY.update({solver.name: solver for solver in solvers})


def solver_named(name: str) -> Solver:
    if name not in REGISTRY:
        raise RegkitError(f"solver={name} is unknown. {suggestion(name, REGISTRY)}")
    return REGISTRY[name]


register(normal.SOLVER, cd.SOLVER, *descent.SOLVERS, knn.SOLVER, kernel.SOLVER)

__all__ = ["REGISTRY", "Solution", "Solver", "register", "solver_named"]
