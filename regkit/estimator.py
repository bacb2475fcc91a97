"""One trial as a scikit-learn estimator."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.validation import check_array

from regkit.config.schema import SETTINGS, Columns, Trial, Validation, checked, named_values
from regkit.data.dataset import prepare
from regkit.data.splits import make_split
from regkit.data.table import Table
from regkit.errors import RegkitError
from regkit.io.frames import default_names, labelled_table, table_of
from regkit.linalg.rows import Rows
from regkit.models.fitted import Model, fit_model, statistics_of
from regkit.models.fitting import fitter_of
from regkit.models.functions import Polynomial
from regkit.search import feasibility
from regkit.search.grid import TRIAL_SETTINGS, trials_of
from regkit.search.problem import with_training_levels
from regkit.support.arrays import Array

_UNVALIDATED = Validation(test_size=0, cv="none")


@dataclass(eq=False, repr=False, kw_only=True)
class Regressor(RegressorMixin, BaseEstimator, Trial):  # type: ignore[misc]
    """Minimise ½‖Φw + b − y‖² + λ/2·(ρ‖w‖₁ + (1 − ρ)‖w‖²) over the scaled polynomial terms Φ.

    The parameters are the model's settings, which `regkit --help` lists, and `missing` and `seed`.
    `coef_` and `intercept_` are those of the raw terms `terms_`, in the data's own units.
    """

    missing: str = "drop"
    seed: int = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        trial, seed = self._trial(), checked("seed", self.seed)
        table, roles = labelled_table(_two_dimensional(X), y, {"sample_weight": sample_weight})
        dataset = prepare(table, Columns(**roles, missing=checked("missing", self.missing)))
        split = make_split(dataset, _UNVALIDATED)
        dataset = with_training_levels(dataset, table, split)
        feasibility.check(dataset, split, _UNVALIDATED, [trial])
        rows = Rows.at(dataset.observations, dataset.usable)
        with np.errstate(all="ignore"):
            model = fit_model(dataset, fitter_of(rows, trial.degree, seed, n_jobs=-1), trial)

        self._adopt(model, table.given, flat=np.asarray(y).ndim < 2)
        self.notes_ = list(dataset.notes)
        self.__dict__.pop("feature_names_in_", None)
        if _has_names(X):
            self.feature_names_in_ = np.array(table.given, dtype=object)
        if model.status != "ok":
            advice = " Raise epochs." if model.findings else ""
            if model.findings.get("diagnosis", "good") != "good":
                advice = f" Try lr={model.findings['next_lr']:.3g}."
            warnings.warn(f"The fit is {model.status}.{advice}", ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: Any) -> Array:
        """NaN for a row with a gap, unless `missing` is median."""
        model = self._fitted()
        if model.status == "diverged":
            raise RegkitError(
                f"The fit diverged. Fit again with lr={model.findings['next_lr']:.3g}."
            )
        table = self._table(X)
        for note in model.recipe.unseen_levels(table):
            warnings.warn(note, stacklevel=2)
        return self._shaped(model.predict(model.features_of(table)))

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[Array, Array]:
        """Conformal lower and upper bounds, from a model that a sweep selected."""
        half_width, centre = self._shaped(self._fitted().half_width(level)), self.predict(X)
        return centre - half_width, centre + half_width

    @property
    def coef_(self) -> Array:
        return self._shaped(self._polynomial().coefficients[1:]).T

    @property
    def intercept_(self) -> Any:
        return self._shaped(self._polynomial().coefficients[0])[()]

    @property
    def weights_(self) -> Array:
        """w itself, for the scaled terms."""
        return self._shaped(self._polynomial().weights[1:]).T

    @property
    def terms_(self) -> list[str]:
        return self._fitted().terms[1:]

    @property
    def status_(self) -> str:
        return self._fitted().status

    @property
    def history_(self) -> dict[str, Array] | None:
        """A descent's `train_loss` by `epoch`, and its `loss` and `weights` by `update`."""
        history = self._fitted().history
        return history and history | {"weights": self._shaped(history["weights"])}

    @property
    def statistics_(self) -> dict[str, Any]:
        """On the fitted rows: rmse, mae, r2 and dof, and more for least squares and descent."""
        model = self._fitted()
        return {n: self._shaped(v).T[()] for n, v in statistics_of(model).items()} | model.findings

    @classmethod
    def _of(cls, model: Model, columns: list[str] | None, flat: bool) -> Self:
        missing = "drop" if model.fill is None else "median"
        regressor = cls(**named_values(model.trial), missing=missing, seed=model.seed)
        regressor._adopt(model, columns or model.recipe.needed, flat)
        return regressor

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _trial(self) -> Trial:
        values = ((name, getattr(self, name)) for name in TRIAL_SETTINGS)
        grid = {n: [checked(n, value)] for n, value in values if value is not SETTINGS[n].default}
        (trial,), _ = trials_of(grid)
        if trial.lam == "auto":
            raise RegkitError(
                "Regressor needs a number for lam. To search for one, use regkit.sweep."
            )
        return trial

    def _adopt(self, model: Model, columns: list[str], flat: bool) -> None:
        self._model, self._columns, self.n_features_in_ = model, columns, len(columns)
        self._flat = flat and len(model.recipe.targets) == 1

    def _fitted(self) -> Model:
        if "_model" not in vars(self):
            raise NotFittedError("This Regressor is not fitted yet. Call fit first.")
        return self._model

    def _polynomial(self) -> Polynomial:
        if not isinstance(function := self._fitted().function, Polynomial):
            raise AttributeError(f"solver={self.solver} has no coefficients.")
        return function

    def _shaped(self, values: Array) -> Array:
        return values[..., 0] if self._flat else values

    def _table(self, X: Any) -> Table:
        """Columns are matched by name where both sides have names, and else by position."""
        columns = self._columns
        table = table_of(X if len(columns) == 1 and np.ndim(X) == 1 else _two_dimensional(X))
        if _has_names(X) and (
            table.columns.keys() >= set(columns) or columns != default_names(len(columns))
        ):
            return table
        if len(table.columns) != len(columns):
            raise RegkitError(
                f"X has {len(table.columns)} features, but Regressor is expecting"
                f" {len(columns)} features as input."
            )
        renamed = dict(zip(columns, table.columns.values(), strict=True))
        return replace(
            table, columns=renamed, block=table.block and (tuple(columns), table.block[1])
        )


def _has_names(X: Any) -> bool:
    return any(isinstance(name, str) for name in getattr(X, "columns", ()))


def _two_dimensional(X: Any) -> Any:
    """With scikit-learn's own errors for what it cannot take."""
    usual = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "fi" and X.size
    if usual or hasattr(X, "iloc"):
        return X
    return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
