"""The two kinds of fitted function. Each maps features (rows, features) to (rows, targets)."""

from dataclasses import dataclass
from typing import Any

from regkit.config.schema import Trial
from regkit.linalg.basis import Basis
from regkit.linalg.rows import Observations, Rows
from regkit.models.fitting import Fit, fitter_of
from regkit.solvers import solver_named
from regkit.support.arrays import Array
from regkit.support.lazy import lazy


@dataclass(frozen=True, eq=False)
class Polynomial:
    """Evaluated in the centred basis: plain coefficients can cancel away every digit."""

    basis: Basis
    polynomial: Array  # (terms, targets), like the next two
    coefficients: Array
    weights: Array
    centres: Array  # subtracted from each feature before the penalty sees it

    def __call__(self, x: Array) -> Array:
        return self.basis.evaluate(x, self.polynomial)


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """The fitted rows themselves, for a solver that averages the nearby ones."""

    trial: Trial
    data: Observations

    def __call__(self, x: Array) -> Array:
        return self.fit.predict(x)[:, 0]

    def __reduce__(self) -> tuple[Any, ...]:
        return Neighbourhood, (self.trial, self.data)

    @lazy
    def fit(self) -> Fit:
        fitter = fitter_of(Rows.at(self.data), degree=1, seed=0)
        return fitter.fit(solver_named(self.trial.solver), [self.trial])
