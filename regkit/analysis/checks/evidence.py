"""What the checks look at. Only `test_gap` reads a test row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from regkit.analysis.columns import numeric_features
from regkit.analysis.refits import fold_fits, is_smooth, sample
from regkit.analysis.selected import predict_with
from regkit.config.trial import Trial
from regkit.data.recipe import Recipe
from regkit.linalg.rows import Block, Rows
from regkit.models.base import FittedModel
from regkit.models.transformed import FORWARD
from regkit.search.problem import Problem
from regkit.support.arrays import Array
from regkit.support.lazy import lazy

SAMPLED_ROWS = 5_000
MOST_RESIDUALS, STRETCHES = 20_000, 20
MOST_VALUES = 4_000_000  # in a sample of wide rows
MOST_TARGETS = 5
ROUNDING = 1e-12  # a share of the target's variance that is no noise
ROWS_NAMED = 5


@dataclass(frozen=True, eq=False)
class Residuals:
    """Of one target as it was fitted, in file order. `scaled` is times √weight, if relative."""

    target: int
    index: Array
    x: Array
    predicted: Array
    scaled: Array


@dataclass(eq=False)
class Evidence:
    """`fitted` is the selected trial's fit on the training rows. Errors are by target."""

    problem: Problem
    index: int
    fitted: FittedModel
    val_mse: Array
    test_mse: Array | None
    beats_the_mean: bool
    verdict: str | None
    is_best: bool  # by validation, and not just the simplest near the best

    @property
    def trial(self) -> Trial:
        return self.problem.trials[self.index]

    @property
    def recipe(self) -> Recipe:
        return self.problem.dataset.recipe

    @property
    def is_generated(self) -> bool:
        source = self.problem.case.source
        return bool(source.generator) and self.problem.dataset.name == source.name

    @lazy
    def numeric(self) -> dict[str, int]:
        return numeric_features(self.recipe)

    @lazy
    def training(self) -> Rows:
        return self.problem.training.rows().filled()

    def rows_at(self, index: Array) -> Rows:
        return replace(Rows.at(self.training.data, index), fill=self.training.fill)

    @lazy
    def sampled(self) -> Rows:
        most = min(SAMPLED_ROWS, MOST_VALUES // len(self.problem.shape.kinds))
        return self.rows_at(sample(self.training.index, most, self.problem.training.seed))

    @lazy
    def sample(self) -> Block:
        return self.sampled.take()

    @lazy
    def residuals(self) -> list[Residuals]:
        """For the targets that have noise. Those of a model that can memorise are held out."""
        if self.is_generated and self.problem.case.source.noise == 0:
            return []
        forward = FORWARD.get(self.trial.target_transform, np.asarray)
        fits = [(self.fitted, self.rows_at(self._stretches()))]
        if not is_smooth(self.trial):
            fits = fold_fits(self.problem, self.index)
        if not fits:
            return []
        ((fitted, rows),) = fits
        x, y, weights = rows.take()
        y, predicted = forward(y), predict_with(fitted.core, self.problem, x)
        errors = scaled = y - predicted
        if weights is not None and not rows.data.weights_are_counts:
            scaled = errors * np.sqrt(weights)[:, None]
        is_noisy = (errors.var(axis=0) > ROUNDING * y.var(axis=0)) & (np.ptp(y, axis=0) > 0)
        # Windows that look further ahead overlap, so that their errors are alike by design.
        targets = [t for t in range(0, y.shape[1], self.recipe.horizon) if is_noisy[t]]
        return [
            Residuals(t, rows.index, x, predicted[:, t], scaled[:, t])
            for t in targets[:MOST_TARGETS]
        ]

    def name_rows(self, index: Sequence[int] | Array) -> str:
        """By their numbers in the user's file."""
        numbers = sorted(int(self.problem.dataset.row_numbers[i]) for i in index[:ROWS_NAMED])
        rest = f" and {len(index) - ROWS_NAMED:,} more" if len(index) > ROWS_NAMED else ""
        return f"row{'s' if len(index) > 1 else ''} {', '.join(map(str, numbers))}{rest}"

    def name_cases(self, index: Sequence[int] | Array) -> str:
        """Under `lags`, what is predicted is not in the row itself."""
        return ("the forecast from " if self.recipe.lags else "") + self.name_rows(index)

    def _stretches(self) -> Array:
        """The training rows, or of many some stretches, in which neighbours stay together."""
        index, kinds = self.training.index, self.problem.shape.kinds
        terms = self.problem.family(self.trial).count_terms(self.trial, kinds)
        most = min(MOST_RESIDUALS, MOST_VALUES // max(len(kinds), terms))
        if len(index) <= most:
            return index
        length = max(most // STRETCHES, 1)
        return np.concatenate([part[:length] for part in np.array_split(index, STRETCHES)])


def ranks(values: Array) -> Array:
    """From 0. Equal values share the mean of their ranks."""
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts + 1) / 2)[inverse])
