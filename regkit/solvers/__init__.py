"""The numerical solvers: arrays in, one `Solution` out.

`normal`, `cd` and `descent` find a polynomial's weights. `knn` and `kernel` average nearby rows.
`base` and `on_rows` are the contracts; `active_set` and `optimality` serve `cd`, and `tiles` serves
`knn` and `kernel`.
"""

from regkit.solvers import cd, descent, normal
from regkit.solvers.base import Solution, Solver
from regkit.solvers.on_rows import RowSolution, RowSolver, ScaledRows

REGISTRY: dict[str, Solver] = {}


def register(*solvers: Solver) -> None:
    """Make solvers of polynomials available under their names."""
    REGISTRY.update({solver.name: solver for solver in solvers})


register(normal.SOLVER, cd.SOLVER, *descent.SOLVERS)

__all__ = ["REGISTRY", "RowSolution", "RowSolver", "ScaledRows", "Solution", "Solver", "register"]
