"""The contract between a sweep and a model. The search knows no more of any model than this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from enum import IntEnum
from typing import Any, NamedTuple, Self

import numpy as np

from regkit.config.setting import Setting
from regkit.config.trial import Trial
from regkit.linalg.kinds import Kinds, average_over_levels
from regkit.linalg.rows import Rows
from regkit.models.folds import Fold, TrainingSet
from regkit.support.arrays import Array, as_plain_data, weighted_squares

History = dict[str, Array]  # a descent's losses and weights, by epoch and by update
ROWS_PREDICTED_AT_ONCE = 2**16
MOST_RESIDUALS_KEPT = 2_000_000


class Status(IntEnum):
    """From best to worst. A trial has the worst status of its fits."""

    ok = 0
    not_converged = 1
    diverged = 2
    failed = 3


class FittedModel:
    """What a family's `fit` returns. The model that is scored is the model that is delivered.

    A subclass needs only `predict`. If it is a dataclass of numbers and arrays, it is stored as
    JSON with no further code.

    Attributes
    ----------
    status
        `ok`, `not_converged` or `diverged`.
    dof
        Its effective degrees of freedom, by which `select=one_se` finds the simplest trial.
    findings
        Further columns for `trials.csv`.
    history
        `epoch` and `train_loss`, if it was fitted step by step.
    """

    status: str = "ok"
    dof: float = np.nan
    findings: Mapping[str, Any] = {}
    history: History | None = None
    is_linear_in_indicators = False  # then an unseen level's average takes no extra predictions

    def predict(self, x: Array) -> Array:
        """(rows, targets) from features (rows, features), which have no gaps."""
        raise NotImplementedError

    @property
    def core(self) -> "FittedModel":
        """The model itself, without the way back from a transformed target."""
        return self

    def statistics(self) -> dict[str, Array]:
        """Beside its errors, what it knows of its fit. The last axis is the targets."""
        return {}

    def coefficient_table(self) -> dict[str, Array]:
        """Its `coefficients`, `weights` and `standard_errors`, each (terms, targets), if any."""
        return {}

    def to_json(self) -> dict[str, Any]:
        """Plain data, from which `from_json` makes the same model."""
        if not is_dataclass(self):
            raise TypeError(f"{type(self).__name__} must be a dataclass, or define to_json")
        return {"state": {f.name: as_plain_data(getattr(self, f.name)) for f in fields(self)}}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        values = saved["state"].items()
        return cls(**{name: np.array(v) if isinstance(v, list) else v for name, v in values})


class Shape(NamedTuple):
    """What is known of a problem before anything is fitted."""

    kinds: Kinds
    rows: int  # of the largest fit
    fewest_rows: int  # of the smallest
    folds: int
    has_weights: bool
    max_terms: int | None = None


@dataclass
class Details:
    """Of several trials' fits on all the training rows. Each array's first axis is the trials.

    Attributes
    ----------
    errors
        (trials, targets): weighted sums of squared errors on the fitted rows.
    statistics
        Further numeric columns of `trials.csv`.
    arrays
        `coefficients` and `weights`, each (trials, targets, terms), where there are terms; and
        whatever else the family's `restore` needs.
    states
        For each trial, any plain data that `restore` needs.
    """

    errors: Array
    dof: Array
    statistics: dict[str, Array] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)
    findings: list[dict[str, Any]] = field(default_factory=list)
    histories: list[History | None] = field(default_factory=list)
    states: list[Any] = field(default_factory=list)


class Fits:
    """Several trials fitted on one fold. A family whose trials share work overrides the scoring."""

    # (rows, trials, targets), if scoring had to predict them. They spare a refit for intervals.
    held_residuals: Array | None = None

    def __init__(self, fold: Fold, models: Sequence[FittedModel]) -> None:
        self.fold, self._models = fold, models

    @property
    def statuses(self) -> list[str]:
        return [model.status for model in self._models]

    def model(self, index: int) -> FittedModel:
        return self._models[index]

    def predict(self, x: Array) -> Array:
        """(rows, trials, targets)"""
        data = self.fold.rows.data
        each = [predict(model, x, data.kinds, data.y.shape[1]) for model in self._models]
        return np.stack(each, axis=1)

    def training_errors(self) -> Array:
        """Weighted sums of squared errors on the fitted rows, (trials, targets)."""
        return self._squared_errors(self.fold.rows)

    def held_errors(self, fold: Fold) -> Array:
        """The same on the held rows of this fold, or of another of the same training set."""
        rows = fold.held
        if len(rows) * len(self.statuses) * rows.data.y.shape[1] > MOST_RESIDUALS_KEPT:
            return self._squared_errors(rows)
        x, y, weights = rows.take()
        self.held_residuals = y[:, None] - self.predict(x)
        return weighted_squares(self.held_residuals, weights)

    def held_errors_by_epoch(self) -> list[Array]:
        """For each trial that descends, summed over the targets."""
        return []

    def details(self) -> Details:
        return Details(
            self.training_errors(),
            np.array([model.dof for model in self._models], dtype=float),
            findings=[dict(model.findings) for model in self._models],
            histories=[model.history for model in self._models],
        )

    def _squared_errors(self, rows: Rows) -> Array:
        blocks = rows.blocks(min(ROWS_PREDICTED_AT_ONCE, MOST_RESIDUALS_KEPT // len(self.statuses)))
        sums = [weighted_squares(self.predict(x) - y[:, None], w) for x, y, w in blocks]
        return np.asarray(np.sum(sums, axis=0))


class ModelFamily:
    """A kind of model. A subclass needs a `name` and `fit`; the rest makes sweeps faster.

    Attributes
    ----------
    name
        What users type as `solver=NAME`.
    parameters
        The settings that it reads. Its own `Setting("delta", 1.0)` is typed as `NAME.delta` and
        is `trial.delta`; those of `built_in(...)` keep their plain names.
    penalties
        Those that it can take. It then reads `trial.penalty` and `trial.lam`.
    takes_weights
        Whether it honours the rows' weights. If not, `sample_weight` is refused.
    together, most_together
        The parameters in which the trials of one `fit_together` may differ, and how many it takes.
    thread_safe
        Whether fits can run on several threads. If not, they run in turn or in processes.
    """

    name: str
    parameters: Sequence[Setting] = ()
    penalties: Sequence[str] = ()
    takes_weights = False
    together: Sequence[str] = ()
    most_together = 10_000
    thread_safe = False

    def fit(self, rows: Rows, trial: Trial, seed: int) -> FittedModel:
        """Fit one trial. `x, y, weights = rows.take()`, and y is (rows, targets)."""
        raise NotImplementedError

    def fit_together(self, fold: Fold, trials: Sequence[Trial]) -> Fits:
        return Fits(fold, [self.fit(fold.rows, trial, fold.training.seed) for trial in trials])

    def deliver(self, fold: Fold, trial: Trial, scored: FittedModel | None = None) -> FittedModel:
        """The model that the user gets: the one that was scored, unless it can be made exact."""
        return scored or self.fit_together(fold, [trial]).model(0)

    def restore(
        self, details: Details, index: int, trial: Trial, kinds: Kinds
    ) -> FittedModel | None:
        """The model behind one trial's details, if it can be had without a fit."""
        return None

    # Before any work

    def own_parameter(self, name: str) -> Setting | None:
        """For a family that cannot list all of its parameters beforehand."""
        return None

    def adapt(self, trial: Trial, shape: Shape) -> Trial:
        """The trial, made smaller if it passes `max_terms`."""
        return trial

    def check(self, trials: Sequence[Trial], shape: Shape) -> None:
        """Raise RegkitError for trials that cannot be fitted on such rows."""

    def resolve(self, trial: Trial, training: TrainingSet) -> list[Trial]:
        """The trials that one with an `auto` grid stands for."""
        return [trial]

    # Planning

    def cost(self, trials: Sequence[Trial], shape: Shape) -> float:
        """Rough seconds for one `fit_together`. It only steers how work is shared out."""
        return len(trials) * (0.005 + 2e-6 * shape.rows * len(shape.kinds))

    def setup_cost(self, training: TrainingSet, shape: Shape) -> float:
        """Rough seconds for the work that all of a fold's trials share."""
        return 0.0

    def prepare(self, training: TrainingSet, trials: Sequence[Trial]) -> None:
        """Do the work that all folds share, so that each worker need not."""

    def leave_one_out_shortcuts(self, training: TrainingSet, trials: Sequence[Trial]) -> list[bool]:
        """For each trial of a batch, whether `leave_one_out_together` can score it."""
        return [False] * len(trials)

    def leave_one_out_together(self, fold: Fold, trials: Sequence[Trial], rows: Array) -> Array:
        """The left-out residuals at these of the fold's rows, (rows, trials, targets).

        They come from one fit to all its rows, and are NaN where a row must be refitted after all.
        """
        raise NotImplementedError

    # Results

    def count_terms(self, trial: Trial, kinds: Kinds) -> int:
        """How many coefficients each target has."""
        return 0

    def term_names(self, trial: Trial, kinds: Kinds, features: Sequence[str]) -> list[str]:
        return []

    def complexity(self, trial: Trial) -> tuple[float, ...]:
        """Among trials of equal degrees of freedom, the smallest of these is the simplest."""
        return ()


def predict(model: FittedModel, x: Array, kinds: Kinds, targets: int) -> Array:
    """Any model's predictions as (rows, targets), with the average for an unseen level."""

    def plainly(x: Array) -> Array:
        predictions = np.asarray(model.predict(x), dtype=float)
        if predictions.size != len(x) * targets:
            raise ValueError(f"predict gave the shape {predictions.shape}, not {len(x), targets}")
        return predictions.reshape(len(x), targets)

    if not len(x):
        return np.zeros((0, targets))
    return plainly(x) if model.is_linear_in_indicators else average_over_levels(plainly, x, kinds)
