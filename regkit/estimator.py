"""One trial as a scikit-learn estimator."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_array

from regkit.config.schema import SETTINGS, Columns, Trial, Validation, checked, named_values
from regkit.data.preparation import Preparation
from regkit.data.splits import make_split
from regkit.data.table import Table
from regkit.errors import RegkitError, counted
from regkit.io.frames import (
    as_array,
    as_trained,
    column_names,
    default_names,
    is_frame,
    is_one_dimensional,
    labelled_table,
    table_of,
)
from regkit.linalg.rows import Rows
from regkit.models.fitted import Model, fit_model, statistics_of
from regkit.models.fitting import fitter_of
from regkit.models.functions import Polynomial
from regkit.models.prediction import predict_table
from regkit.search import feasibility
from regkit.search.grid import TRIAL_SETTINGS, trials_of
from regkit.support.arrays import Array

_UNVALIDATED = Validation(test_size=0, cv="none")
_COLUMN_SETTINGS = (
    "features",
    "categorical",
    "derived",
    "lags",
    "horizon",
    "time_column",
    "groups",
    "missing",
    "weight_kind",
)
ROWS_FOR_MEANS = 4_096


@dataclass(eq=False, repr=False, kw_only=True)
class Regressor(RegressorMixin, BaseEstimator, Trial):  # type: ignore[misc]
    """Minimise ½‖Φw + b − y‖² + λ/2·(ρ‖w‖₁ + (1 − ρ)‖w‖²) over the scaled polynomial terms Φ.

    The parameters are the model's settings, which `regkit --help` lists, and `missing` and `seed`.
    `coef_` and `intercept_` are those of the raw terms `terms_`, in the data's own units.
    """

    features: Any = None
    categorical: Any = None
    derived: Any = None
    lags: int | None = None
    horizon: int = 1
    time_column: str | None = None
    groups: str | None = None
    missing: str | None = None
    weight_kind: str = "relative"
    seed: int = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        trial, seed = self._trial(), checked("seed", self.seed)
        table, roles = labelled_table(_two_dimensional(X), y, {"sample_weight": sample_weight})
        values = ((name, getattr(self, name)) for name in _COLUMN_SETTINGS)
        own = {name: checked(name, value) for name, value in values if value is not None}
        preparation = Preparation(table, Columns(**roles, **own), every_column=True)
        dataset = preparation.dataset(_UNVALIDATED)
        split = make_split(dataset, _UNVALIDATED)
        feasibility.check(dataset, split, _UNVALIDATED, [trial])
        rows = Rows.at(dataset.observations, dataset.usable)
        with np.errstate(all="ignore"):
            model = fit_model(dataset, fitter_of(rows, trial.degree, seed, n_jobs=-1), trial)
        if self.missing is None:
            # scikit-learn's scorers cannot skip a row, so one without a prediction voids them all.
            model = replace(model, fill=rows.sample(ROWS_FOR_MEANS).x.mean(axis=0))

        self._adopt(model, table.given, flat=is_one_dimensional(y))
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
        """A row with a gap gets NaN only if `missing` is drop."""
        model = self._fitted()
        if model.status == "diverged":
            raise RegkitError(
                f"The fit diverged. Fit again with lr={model.findings['next_lr']:.3g}."
            )
        predicted = predict_table(model, as_trained(self._table(X), model.recipe))
        for warning in predicted.warnings:
            warnings.warn(warning, stacklevel=2)
        if self.missing is None and predicted.filled:
            warnings.warn(
                f"Predicted {counted(predicted.filled, 'row')} with gaps at the features' training"
                " means. Set missing='drop' to get NaN there, or 'median' to fit such rows too.",
                stacklevel=2,
            )
        return self._shaped(predicted.values)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², over the rows that have a target and a prediction."""
        predicted, y = self.predict(X), np.asarray(y, dtype=float)
        known = np.isfinite(np.column_stack([predicted, y])).all(axis=1)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(r2_score(y[known], predicted[known], sample_weight=weights))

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
        """A fitted estimator whose parameters would give the same model again."""
        recipe, columns = model.recipe, columns or model.recipe.needed
        derived = {
            name: text for name, text in recipe.derived.items() if name not in recipe.outputs
        }
        features = [name for name in recipe.inputs if name not in (*derived, *recipe.outputs)]
        regressor = cls(
            **named_values(model.trial),
            features=None if recipe.uses_every_column and not recipe.lags else features,
            categorical=list(recipe.categories) or None,
            derived=derived or None,
            lags=recipe.lags,
            horizon=recipe.horizon,
            time_column=recipe.time if recipe.lags else None,
            groups=recipe.series,
            missing="drop" if model.fill is None else "median",
            weight_kind=model.weight_kind,
            seed=model.seed,
        )
        regressor._adopt(model, columns, flat)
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
        table = table_of(X if len(columns) == 1 and is_one_dimensional(X) else _two_dimensional(X))
        if _has_names(X) and (
            table.columns.keys() >= set(columns) or columns != default_names(len(columns))
        ):
            return table
        if len(table.given) != len(columns):
            raise RegkitError(
                f"X has {len(table.given)} features, but Regressor is expecting"
                f" {len(columns)} features as input."
            )
        renamed = {new: table.columns[old] for new, old in zip(columns, table.given, strict=True)}
        block = table.block and (tuple(columns), table.block[1])
        return Table(table.name, renamed, table.row_numbers, block=block)


def _has_names(X: Any) -> bool:
    return any(isinstance(name, str) for name in column_names(X))


def _two_dimensional(X: Any) -> Any:
    """With scikit-learn's own errors for what it cannot take."""
    usual = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "fi" and X.size
    if usual or is_frame(X) or hasattr(X, "iloc"):
        return X
    return check_array(
        as_array(X) if isinstance(X, list) else X,
        dtype=None,
        ensure_all_finite=False,
        input_name="X",
    )
