"""One trial as a scikit-learn estimator."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_array

from regkit.config.docstrings import documents
from regkit.config.parameters import (
    PARAMETERS,
    DescentParameters,
    ModelParameters,
    NeighborParameters,
)
from regkit.config.schema import Columns, Source, Validation, validate
from regkit.data.preparation import Preparation
from regkit.data.splits import make_split
from regkit.data.table import Table
from regkit.errors import RegkitError, counted
from regkit.io import frames
from regkit.linalg.rows import Rows
from regkit.models.delivered import Model
from regkit.models.neighbors import Neighborhood
from regkit.models.polynomial.fitted import Polynomial
from regkit.models.prediction import Predictions, later_values, predict_table
from regkit.models.trials import Candidates, candidates_of
from regkit.search.grid import Case
from regkit.search.problem import make_problem
from regkit.support.arrays import Array
from regkit.support.progress import activity
from regkit.support.threads import single_threaded_blas

_UNVALIDATED = Validation(test_size=0, cv="none")
_COLUMN_SETTINGS = (
    *("features", "categorical", "unpenalized", "derived", "dates", "weight_kind"),
    *("lags", "horizon", "time_column", "groups"),
)
ROWS_FOR_MEANS = 4_096


@documents([*PARAMETERS, *_COLUMN_SETTINGS, "seed"])
@dataclass(eq=False, repr=False, kw_only=True)
class Regressor(
    RegressorMixin,  # type: ignore[misc]
    BaseEstimator,  # type: ignore[misc]
    NeighborParameters,
    DescentParameters,
    ModelParameters,
):
    """One trial as a scikit-learn estimator.

    By default it minimises ½‖Φw + b − y‖² + λ/2·(ρ‖w‖₁ + (1 − ρ)‖w‖²) over the scaled polynomial
    terms Φ. `lam` must be a number; to search for one, use `regkit.sweep`.

    Parameters
    ----------
    {settings}
    missing : drop or median, default None
        By default a row with a gap is dropped in `fit`, and predicted at the feature's mean.
    solver_params : dict, default None
        The solver's own parameters, as in `solver="boosting", solver_params={"max_depth": 3}`.

    Attributes
    ----------
    coef_, intercept_, terms_
        The coefficients of the raw terms in the data's own units, and the terms' names.
    weights_, status_, history_, statistics_, notes_
        See each one's own description.

    Examples
    --------
    >>> model = regkit.Regressor(degree=3, lam=0.1).fit(X, y)
    >>> model.predict(X), model.coef_
    """

    solver_params: dict[str, Any] | None = None
    features: Any = None
    categorical: Any = None
    unpenalized: Any = None
    derived: Any = None
    dates: str = "skip"
    lags: int | None = None
    horizon: int = 1
    time_column: str | None = None
    groups: str | None = None
    missing: str | None = None
    weight_kind: str = "relative"
    seed: int = 0

    @activity("Fitting")
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to all the rows.

        Parameters
        ----------
        X : array or data frame, (rows, columns)
            Every column is used as it is typed, unless `features` chooses among them.
        y : (rows,) or (rows, targets)
        sample_weight : (rows,), optional
            A row of weight 2 counts like that row written twice.
        """
        candidates = self._candidates()
        table, roles = frames.labelled_table(
            _two_dimensional(X), y, {"sample_weight": sample_weight}
        )
        given = ((name, getattr(self, name)) for name in (*_COLUMN_SETTINGS, "missing"))
        columns = Columns(**roles, **{n: validate(n, v) for n, v in given if v is not None})
        validation = replace(_UNVALIDATED, seed=validate("seed", self.seed))
        dataset = Preparation(table, columns, every_column=True).dataset(validation)
        case = Case(Source(), columns, validation, candidates)
        problem = make_problem(case, dataset, make_split(dataset, validation), n_jobs=-1)

        (trial,), fold = problem.trials, problem.fold(problem.full_fit)
        with single_threaded_blas(), np.errstate(all="ignore"):
            fitted = problem.family(trial).deliver(fold, trial)
            model = Model.of(fitted, trial, self.solver, dataset, fold)
            # A neighbourhood has its rows, so its slow statistics can wait until they are wanted.
            if fitted.status != "diverged" and not isinstance(fitted, Neighborhood):
                model = model.with_statistics(fold.rows)
        if self.missing is None:
            # scikit-learn's scorers cannot skip a row, so one without a prediction voids them all.
            model = replace(model, fill=fold.rows.sample(ROWS_FOR_MEANS).x.mean(axis=0))

        self._adopt(model, table.given, flat=frames.is_one_dimensional(y))
        self.notes_ = [*dataset.notes, *problem.notes]
        self.__dict__.pop("feature_names_in_", None)
        if _has_names(X):
            self.feature_names_in_ = np.array(table.given, dtype=object)
        if self.solver == "auto":  # a named solver may be one of several in a parameter search
            for note in candidates.notes:
                warnings.warn(note, stacklevel=2)
        if fitted.status != "ok":
            message = f"The fit is {fitted.status}.{_advice(model)}"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: Any) -> Array:
        """Predict, matching columns by name where both sides have names.

        A row with a gap gets NaN only if `missing` is drop. An unseen level gets the levels'
        average, with a warning.

        Returns
        -------
        (rows,) or (rows, targets), as y was.
        """
        return self._shaped(self._predictions(X).values)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², over the rows that have a target and a prediction.

        Under `lags`, each forecast is held to the value that followed in X.
        """
        model, predicted, y = self._fitted(), self.predict(X), np.asarray(y, dtype=float)
        if model.recipe.lags:
            y = self._shaped(later_values(model, frames.as_trained(self._table(X), model.recipe)))
        known = np.isfinite(np.column_stack([predicted, y])).all(axis=1)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(r2_score(y[known], predicted[known], sample_weight=weights))

    def predict_interval(self, X: Any, level: float = 0.9) -> tuple[Array, Array]:
        """Conformal lower and upper bounds, from a model that a sweep selected.

        They are wider where the noise is larger, and for a row unlike the training rows.

        Parameters
        ----------
        X : array or data frame
        level
            The share of new rows that the interval should cover.
        """
        predicted = self._predictions(X)
        lower, upper = self._fitted().interval(predicted.x, predicted.values, level)
        return self._shaped(lower), self._shaped(upper)

    @property
    def coef_(self) -> Array:
        """Of the raw terms `terms_`, in the data's own units."""
        return self._shaped(self._polynomial().coefficients[1:]).T

    @property
    def intercept_(self) -> Any:
        """In the target's own units."""
        return self._shaped(self._polynomial().coefficients[0])[()]

    @property
    def weights_(self) -> Array:
        """w itself, for the scaled terms."""
        return self._shaped(self._polynomial().weights[1:]).T

    @property
    def terms_(self) -> list[str]:
        """The names of the terms, such as `x`, `x^2` and `a*b`; none unless it is a polynomial."""
        model = self._fitted()
        if not isinstance(core := model.fitted.core, Polynomial):
            return []
        return core.basis.terms.names(model.recipe.features)[1:]

    @property
    def status_(self) -> str:
        """`ok`, `not_converged` or `diverged`."""
        return self._fitted().fitted.status

    @property
    def history_(self) -> dict[str, Array] | None:
        """A descent's `train_loss` by `epoch`, and its `loss` and `weights` by `update`."""
        history = self._fitted().fitted.history
        if history and "weights" in history:
            return history | {"weights": self._shaped(history["weights"])}
        return history

    @property
    def statistics_(self) -> dict[str, Any]:
        """On the fitted rows: rmse, mae, r2 and dof, and more for least squares and descent."""
        model = self._fitted()
        if model.statistics is None and isinstance(model.fitted, Neighborhood):
            model = self._model = model.with_statistics(Rows.at(model.fitted.data))
        shaped = {name: self._shaped(v).T[()] for name, v in (model.statistics or {}).items()}
        return shaped | dict(model.fitted.findings)

    @classmethod
    def _of(cls, model: Model, columns: list[str] | None, flat: bool) -> Self:
        """A fitted estimator whose parameters would give the same model again."""
        recipe, columns = model.recipe, columns or model.recipe.needed
        derived = {n: text for n, text in recipe.derived.items() if n not in recipe.outputs}
        features = [n for n in recipe.inputs if n not in (*recipe.outputs, *recipe.calendar)]
        features += [own for own, _ in recipe.calendar.values() if own not in features]
        parameters = model.trial.parameters
        own = {name.partition(".")[2]: value for name, value in parameters.items() if "." in name}
        regressor = cls(
            **{n: v for n, v in parameters.items() if n in PARAMETERS} | {"solver": model.solver},
            solver_params=own or None,
            features=None
            if recipe.uses_every_column and not recipe.lags
            else list(dict.fromkeys(features)),
            dates="calendar" if recipe.calendar else "skip",
            categorical=[name for name in recipe.categories if name not in recipe.calendar] or None,
            unpenalized=list(recipe.unpenalized) or None,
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

    def _candidates(self) -> Candidates:
        values = ((name, getattr(self, name)) for name in PARAMETERS)
        grid = {n: [validate(n, v)] for n, v in values if v is not PARAMETERS[n].default}
        candidates = candidates_of([grid])
        if self.solver_params:
            (family,) = candidates.families
            grid |= {f"{family}.{name}": [value] for name, value in self.solver_params.items()}
            candidates = candidates_of([grid])
        if candidates.trials[0].lam == "auto":
            raise RegkitError(
                "Regressor needs a number for lam. To search for one, use regkit.sweep."
            )
        return candidates

    def _adopt(self, model: Model, columns: list[str], flat: bool) -> None:
        self._model, self._columns, self.n_features_in_ = model, columns, len(columns)
        self._flat = flat and len(model.recipe.targets) == 1

    def _fitted(self) -> Model:
        if "_model" not in vars(self):
            raise NotFittedError("This Regressor is not fitted yet. Call fit first.")
        return self._model

    def _predictions(self, X: Any) -> Predictions:
        model = self._fitted()
        if model.fitted.status == "diverged":
            raise RegkitError(f"The fit diverged.{_advice(model)}")
        predicted = predict_table(model, frames.as_trained(self._table(X), model.recipe))
        for warning in predicted.warnings:
            warnings.warn(warning, stacklevel=3)
        if self.missing is None and predicted.filled:
            warnings.warn(
                f"Predicted {counted(predicted.filled, 'row')} with gaps at the features' training"
                " means. Set missing='drop' to get NaN there, or 'median' to fit such rows too.",
                stacklevel=3,
            )
        return predicted

    def _polynomial(self) -> Polynomial:
        if not isinstance(fitted := self._fitted().fitted.core, Polynomial):
            raise AttributeError("Only a polynomial has coefficients.")
        return fitted

    def _shaped(self, values: Array) -> Array:
        return values[..., 0] if self._flat else values

    def _table(self, X: Any) -> Table:
        """Columns are matched by name where both sides have names, and else by position."""
        columns = self._columns
        table = frames.table_of(
            X if len(columns) == 1 and frames.is_one_dimensional(X) else _two_dimensional(X)
        )
        has_them_all = frames.is_frame(X) and table.columns.keys() >= set(columns)
        if has_them_all or (_has_names(X) and columns != frames.default_names(len(columns))):
            return table
        if len(table.given) != len(columns):
            raise RegkitError(
                f"X has {len(table.given)} features, but Regressor is expecting"
                f" {len(columns)} features as input."
            )
        renamed = {new: table.columns[old] for new, old in zip(columns, table.given, strict=True)}
        block = table.block and (tuple(columns), table.block[1])
        return Table(table.name, renamed, table.row_numbers, block=block)


def _advice(model: Model) -> str:
    findings = model.fitted.findings
    if "diagnosis" not in findings:
        return ""
    if findings["diagnosis"] == "good":
        return " Raise epochs."
    return f" Try lr={findings['next_lr']:.3g}."


def _has_names(X: Any) -> bool:
    return any(isinstance(name, str) for name in frames.column_names(X))


def _two_dimensional(X: Any) -> Any:
    """With scikit-learn's own errors for what it cannot take."""
    usual = isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "fi" and X.size
    if usual or frames.is_frame(X) or hasattr(X, "iloc"):
        return X
    return check_array(
        frames.as_array(X) if isinstance(X, list) else X,
        dtype=None,
        ensure_all_finite=False,
        input_name="X",
    )
