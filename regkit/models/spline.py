"""The spline family: a curve for each feature, and surfaces for the pairs that earn their place.

`regkit.splines` has the mathematics.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from regkit.config.parameters import built_in
from regkit.config.trial import Trial
from regkit.linalg.kinds import Kinds
from regkit.linalg.rows import Rows
from regkit.models.base import Details, Fits, FittedModel, ModelFamily, Shape
from regkit.models.folds import Fold, TrainingSet
from regkit.models.polynomial.auto_lam import log_grid
from regkit.splines import SplineFit, fit_splines, lam_range
from regkit.support.arrays import Array
from regkit.support.threads import single_threaded_blas


@dataclass(frozen=True, eq=False)
class Spline(FittedModel):
    fit: SplineFit
    is_linear_in_indicators = True

    def predict(self, x: Array) -> Array:
        return self.fit.predict(x)

    @property
    def dof(self) -> float:  # type: ignore[override]
        return float(np.mean(self.fit.dof))

    def to_json(self) -> dict[str, Any]:
        return {"spline": self.fit.to_json()}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        return cls(SplineFit.from_json(saved["spline"]))


class SplineFits(Fits):
    def __init__(self, fold: Fold, fits: Sequence[SplineFit]) -> None:
        super().__init__(fold, [Spline(fit) for fit in fits])
        self.fits = fits

    def training_errors(self) -> Array:
        return np.array([fit.squared_errors for fit in self.fits])

    def details(self) -> Details:
        details = super().details()
        details.states = [fit.to_json() for fit in self.fits]
        return details


class SplineFamily(ModelFamily):
    """One search for the knots and pairs serves every λ."""

    name = "spline"
    parameters = built_in("knots", "pairs")
    penalties = ("ridge",)
    together = ("penalty", "lam")
    takes_weights = thread_safe = True

    def fit_together(self, fold: Fold, trials: Sequence[Trial]) -> SplineFits:
        return SplineFits(fold, _fit(fold.rows, trials))

    def deliver(self, fold: Fold, trial: Trial, scored: FittedModel | None = None) -> Spline:
        """The same function again, with the effects and their bands."""
        return Spline(*_fit(fold.rows, [trial], describe=True))

    def restore(self, details: Details, index: int, trial: Trial, kinds: Kinds) -> Spline:
        return Spline(SplineFit.from_json(details.states[index]))

    def resolve(self, trial: Trial, training: TrainingSet) -> list[Trial]:
        if trial.lam != "auto":
            return [trial]
        rows = training.rows().filled()
        with single_threaded_blas():
            ends = lam_range(rows, _categories(rows), **_options(rows, trial, "knots"))
        return [trial.replace(lam=lam) for lam in log_grid(*ends)]

    def cost(self, trials: Sequence[Trial], shape: Shape) -> float:
        search = 0.002 + 4e-6 * min(shape.rows, 12_000) * min(len(shape.kinds), 12)
        return (search + 2e-6 * shape.rows) * (1 + len(trials) / 12)

    def complexity(self, trial: Trial) -> tuple[float, ...]:
        return (np.inf,)  # where it ties with a polynomial, the equation is easier to read


def _fit(rows: Rows, trials: Sequence[Trial], describe: bool = False) -> list[SplineFit]:
    lams, options = [trial.lam for trial in trials], _options(rows, trials[0], "knots", "pairs")
    return fit_splines(rows, _categories(rows), lams=lams, describe=describe, **options)


def _categories(rows: Rows) -> list[slice]:
    return [slice(category.start, category.stop) for category in rows.data.kinds.categories]


def _options(rows: Rows, trial: Trial, *names: str) -> dict[str, Any]:
    given = {name: value for name in names if (value := trial.parameters[name]) != "auto"}
    return given | {"unpenalized": rows.data.kinds.unpenalized}
