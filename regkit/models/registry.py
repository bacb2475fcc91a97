"""Finding a family from what the user gave as `solver`."""

from typing import Any

from regkit import solvers
from regkit.config.paths import HOME
from regkit.config.solver_choice import Target, unknown_solver
from regkit.models.base import ModelFamily
from regkit.models.neighbors import KernelFamily, KnnFamily
from regkit.models.polynomial.family import PolynomialFamily

FAMILIES: dict[str, ModelFamily] = {family.name: family for family in (KnnFamily(), KernelFamily())}


def registered_families() -> dict[str, ModelFamily]:
    """The built-in ones and the plugins', by name."""
    return {name: PolynomialFamily(solver) for name, solver in solvers.REGISTRY.items()} | FAMILIES


def family_of(choice: Any) -> ModelFamily:
    if isinstance(choice, str) and "." not in choice:
        if choice in FAMILIES:
            return FAMILIES[choice]
        if choice in solvers.REGISTRY:
            return PolynomialFamily(solvers.REGISTRY[choice])
        choice = _shipped_estimator(choice)
    # Only now is scikit-learn worth its import.
    from regkit.models.estimator import EstimatorFamily

    return EstimatorFamily.of(choice)


def _shipped_estimator(name: str) -> Target:
    """One that a file in conf/solver/ defines under its own name."""
    import yaml

    files = {path.stem: path for path in (HOME / "conf" / "solver").glob("*.yaml")}
    node = yaml.safe_load(files[name].read_bytes()) if name in files else {}
    if "_target_" not in node:
        raise unknown_solver(name, [*registered_families(), *files])
    return Target(name, node)
