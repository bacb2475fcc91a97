"""Any family, fitted to the logarithm or the root of the target and scored in its own units.

exp of a predicted log is a median, which is too low for a mean. So the way back averages over the
fitted rows' residuals e (Duan's smearing): E[y] = exp(f)·mean(exp(e)), or f² + mean(e²) for a root.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regkit.config.trial import Trial
from regkit.linalg.kinds import Kinds, average_over_levels
from regkit.linalg.rows import Rows, block_size
from regkit.models.base import Details, Fits, FittedModel, History, ModelFamily, Shape
from regkit.models.folds import Fold, TrainingSet
from regkit.support.arrays import Array, as_plain_data
from regkit.support.lazy import lazy

FORWARD = {"log": np.log, "sqrt": np.sqrt}
LARGEST_LOG = 300.0  # a wild extrapolation then has a huge error, and not an infinite one
# These compare models only if they are of the same quantity.
_IN_FITTED_UNITS = ("rmse", "r2", "log_likelihood", "aic", "bic")


def has_transform(y: Array, transform: str) -> Array:
    """For each value, whether it has a logarithm or a root."""
    return np.asarray(y > 0 if transform == "log" else y >= 0)


def back(fitted: Array, smearing: Array, transform: str) -> Array:
    if transform == "log":
        return np.asarray(np.exp(np.minimum(fitted + smearing, LARGEST_LOG)))
    return np.asarray(np.maximum(fitted, 0) ** 2 + smearing)


@dataclass(frozen=True, eq=False)
class Retransformed(FittedModel):
    """`smearing` is log mean(exp(e)) or mean(e²), for each target."""

    inner: FittedModel
    transform: str
    smearing: Array

    def predict(self, x: Array) -> Array:
        fitted = np.reshape(self.inner.predict(x), (len(x), -1))
        return back(fitted, self.smearing, self.transform)

    @property
    def core(self) -> FittedModel:
        return self.inner

    @property
    def status(self) -> str:  # type: ignore[override]
        return self.inner.status

    @property
    def dof(self) -> float:  # type: ignore[override]
        return self.inner.dof

    @property
    def findings(self) -> Mapping[str, Any]:  # type: ignore[override]
        return self.inner.findings

    @property
    def history(self) -> History | None:  # type: ignore[override]
        return self.inner.history

    def statistics(self) -> dict[str, Array]:
        return {n: v for n, v in self.inner.statistics().items() if n not in _IN_FITTED_UNITS}

    def coefficient_table(self) -> dict[str, Array]:
        return self.inner.coefficient_table()

    def to_json(self) -> dict[str, Any]:
        return self.inner.to_json() | {"smearing": as_plain_data(self.smearing)}


class TransformedFits(Fits):
    def __init__(self, fold: Fold, inner: Fits, transform: str) -> None:
        self.fold, self.inner, self.transform = fold, inner, transform

    @property
    def statuses(self) -> list[str]:
        return self.inner.statuses

    def model(self, index: int) -> Retransformed:
        return Retransformed(self.inner.model(index), self.transform, self.smearing[index])

    def predict(self, x: Array) -> Array:
        def each_level(x: Array) -> Array:
            return back(self.inner.predict(x), self.smearing, self.transform)

        return average_over_levels(each_level, x, self.fold.rows.data.kinds)

    def held_errors_by_epoch(self) -> list[Array]:
        return self.inner.held_errors_by_epoch()  # a descent's losses stay in the fitted units

    def details(self) -> Details:
        details = self.inner.details()
        kept = {
            n: v for n, v in details.statistics.items() if n not in (*_IN_FITTED_UNITS, "sigma")
        }
        arrays = details.arrays | {"smearing": self.smearing}
        return replace(details, errors=self.training_errors(), statistics=kept, arrays=arrays)

    @lazy
    def smearing(self) -> Array:
        """(trials, targets)"""
        return _smearing(self.inner, self.inner.fold.rows, self.transform)


class TransformedFamily(ModelFamily):
    def __init__(self, inner: ModelFamily, transform: str) -> None:
        self.inner, self.transform = inner, transform
        self.name, self.thread_safe = inner.name, inner.thread_safe
        self.penalties, self.most_together = inner.penalties, inner.most_together

    def fit_together(self, fold: Fold, trials: Sequence[Trial]) -> TransformedFits:
        return TransformedFits(
            fold, self.inner.fit_together(self._fold(fold), trials), self.transform
        )

    def deliver(self, fold: Fold, trial: Trial, scored: FittedModel | None = None) -> Retransformed:
        inner_fold = self._fold(fold)
        inner = self.inner.deliver(inner_fold, trial, scored and scored.core)
        (smearing,) = _smearing(Fits(inner_fold, [inner]), inner_fold.rows, self.transform)
        return Retransformed(inner, self.transform, smearing)

    def restore(
        self, details: Details, index: int, trial: Trial, kinds: Kinds
    ) -> Retransformed | None:
        inner = self.inner.restore(details, index, trial, kinds)
        smearing = details.arrays["smearing"][index]
        return None if inner is None else Retransformed(inner, self.transform, smearing)

    def resolve(self, trial: Trial, training: TrainingSet) -> list[Trial]:
        return self.inner.resolve(trial, self._training(training))

    def cost(self, trials: Sequence[Trial], shape: Shape) -> float:
        terms = self.count_terms(trials[0], shape.kinds)
        # The way back needs every row's prediction, where the family alone may need none.
        return self.inner.cost(trials, shape) + 1e-8 * shape.rows * (len(trials) + terms)

    def setup_cost(self, training: TrainingSet, shape: Shape) -> float:
        return self.inner.setup_cost(training, shape)

    def prepare(self, training: TrainingSet, trials: Sequence[Trial]) -> None:
        self.inner.prepare(self._training(training), trials)

    def count_terms(self, trial: Trial, kinds: Kinds) -> int:
        return self.inner.count_terms(trial, kinds)

    def term_names(self, trial: Trial, kinds: Kinds, features: Sequence[str]) -> list[str]:
        return self.inner.term_names(trial, kinds, features)

    def complexity(self, trial: Trial) -> tuple[float, ...]:
        return (*self.inner.complexity(trial), 1)

    def _training(self, training: TrainingSet) -> TrainingSet:
        def make() -> TrainingSet:
            with np.errstate(all="ignore"):  # rows that are not fitted may have no logarithm
                y = FORWARD[self.transform](training.data.y)
            return replace(training, data=replace(training.data, y=y), _shared={})

        return training.shared(("target", self.transform), make)

    def _fold(self, fold: Fold) -> Fold:
        def make() -> Fold:
            training = self._training(fold.training)
            rows, held = (replace(own, data=training.data) for own in (fold.rows, fold.held))
            return Fold(training, rows, held, fold.trials)

        return fold.shared(("target", self.transform), make)


def _smearing(fits: Fits, rows: Rows, transform: str) -> Array:
    total = np.zeros(1)
    for x, y, weights in rows.blocks(8 * block_size(len(fits.statuses) * rows.data.y.shape[1])):
        residuals = y[:, None] - fits.predict(x)
        terms = np.exp(np.minimum(residuals, LARGEST_LOG)) if transform == "log" else residuals**2
        total = total + np.tensordot(np.ones(len(x)) if weights is None else weights, terms, 1)
    return np.asarray(np.log(total / rows.weight) if transform == "log" else total / rows.weight)
