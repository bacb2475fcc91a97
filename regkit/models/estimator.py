"""Any regressor with `fit` and `predict`, as a family."""

import base64
import inspect
import os
import sys
import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from importlib.metadata import packages_distributions, version
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import ThreadpoolController

from regkit.config.imports import import_class, load_plugin, origin_of, refuse_untrusted
from regkit.config.parameters import built_in
from regkit.config.setting import Setting
from regkit.config.solver_choice import Target
from regkit.config.trial import Trial
from regkit.errors import RegkitError, one_line, suggestion
from regkit.linalg.rows import Rows
from regkit.models.base import FittedModel, ModelFamily, Shape
from regkit.support.arrays import Array
from regkit.support.lazy import lazy

SCALERS = {"standard": StandardScaler, "minmax": MinMaxScaler}


@dataclass(frozen=True, eq=False)
class FittedEstimator(FittedModel):
    """`estimators` has one regressor for all the targets, or one for each."""

    scaler: Any
    estimators: list[Any]
    status: str = "ok"

    def predict(self, x: Array) -> Array:
        x = x if self.scaler is None else self.scaler.transform(x)
        with _one_openmp_thread():
            return np.column_stack([estimator.predict(x) for estimator in self.estimators])

    def to_json(self) -> dict[str, Any]:
        """In skops' format, which unlike a pickle runs no code that the reader has not allowed."""
        from skops import io

        parts = [self.scaler, self.estimators]
        content = io.dumps(parts, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
        # Its classes must be there again, in these versions, wherever it is loaded.
        unknown = io.get_untrusted_types(data=content)
        if unnamed := [name for name in unknown if "<" in name]:
            raise ValueError(f"it holds {unnamed[0]}, which could not be imported again")
        modules = {name.partition(".")[0] for name in unknown}
        modules -= {"sklearn", "regkit", "numpy", "scipy"}
        installed = packages_distributions() if modules else {}
        packages = [
            "scikit-learn",
            "skops",
            *(p for m in sorted(modules) for p in installed.get(m, ())),
        ]
        requirements = {name: version(name) for name in packages}
        origins = (
            origin_of(sys.modules[name])
            for name in sorted(modules - {"__main__"})
            if name in sys.modules
        )
        return {
            "requirements": requirements,
            "files": [o for o in origins if o.endswith(".py")],
            "skops": base64.b64encode(content).decode(),
        }

    @classmethod
    def load(cls, saved: Mapping[str, Any], source: str, trust: bool) -> "FittedEstimator":
        from skops import io

        content = base64.b64decode(saved["skops"])
        unknown = io.get_untrusted_types(data=content)
        if not trust:
            refuse_untrusted([*unknown, *saved["files"]], source)
        for file in filter(os.path.isfile, saved["files"]):
            load_plugin(file)
        for path in unknown:
            import_class(path)  # which also looks in the working folder, and explains a failure
        scaler, estimators = io.loads(content, trusted=unknown)
        return cls(scaler, estimators, saved["status"])


class EstimatorFamily(ModelFamily):
    """Each fit gets a fresh copy of `template`, and features that are scaled on its own rows."""

    parameters = built_in("scaling")

    def __init__(self, name: str, template: Any) -> None:
        self.name, self.template = name, template
        if not (hasattr(template, "fit") and hasattr(template, "predict")):
            raise RegkitError(f"solver={name} is no regressor: it needs fit and predict.")
        if (kind := _estimator_type(template)) not in (None, "regressor"):
            raise RegkitError(f"solver={name} is no regressor: it is a {kind.replace('_', ' ')}.")
        self.takes_weights = _weight_keyword(template) is not None

    @classmethod
    def of(cls, choice: Any) -> "EstimatorFamily":
        """From a class path, a `_target_` definition, a class or an instance."""
        if isinstance(choice, Target):
            return cls(choice.name, _instantiate(choice))
        if isinstance(choice, str):
            return cls.of(import_class(choice))
        name = choice.__name__ if hasattr(choice, "__name__") else type(choice).__name__
        if not hasattr(choice, "fit"):
            raise RegkitError(f"solver={name} is no regressor: it needs fit and predict.")
        try:
            return cls(name, choice() if isinstance(choice, type) else _fresh(choice))
        except TypeError as error:
            raise RegkitError(
                f"solver={name} cannot be made without arguments ({error}). Give them in a file in"
                " solver/, beside its _target_."
            ) from None
        except (AttributeError, RuntimeError) as error:  # from scikit-learn's clone
            raise RegkitError(
                f"solver={name} cannot be copied ({one_line(error)}). Its __init__ must keep each"
                " argument unchanged, under the same name."
            ) from None

    def own_parameter(self, name: str) -> Setting:
        known = _parameters(self.template)
        if (key := name.replace(".", "__")) not in known:
            hint = suggestion(key, known) if known else "It has none."
            raise RegkitError(f"{self.name} has no parameter '{name}'. {hint}")
        return Setting(name, known[key])

    def check(self, trials: Sequence[Trial], shape: Shape) -> None:
        for trial in trials:
            try:
                estimator = self._configure(trial, seed=0)
            except Exception as error:
                raise RegkitError(f"solver={self.name} refuses its settings: {error}") from None
            if shape.has_weights and _weight_keyword(estimator) is None:
                raise RegkitError(f"solver={self.name} takes no sample_weight.")

    def fit(self, rows: Rows, trial: Trial, seed: int) -> FittedEstimator:
        x, y, weights = rows.take()
        scaler = SCALERS[trial.scaling]() if trial.scaling in SCALERS else None
        if scaler is not None:
            weighted = {"sample_weight": weights} if trial.scaling == "standard" else {}
            x = scaler.fit(x, **weighted).transform(x)
        targets = [y] if y.shape[1] > 1 and _takes_several_targets(self.template) else list(y.T)
        estimators = [self._configure(trial, seed) for _ in targets]
        with warnings.catch_warnings(record=True) as caught, _one_openmp_thread():
            warnings.simplefilter("always")
            for estimator, target in zip(estimators, targets, strict=True):
                keyword = _weight_keyword(estimator)
                weighted = {} if weights is None else {str(keyword): weights.copy()}
                # Copies, since an estimator is free to work in place.
                estimator.fit(x.copy(), target.copy(), **weighted)
        gave_up = any(issubclass(warning.category, ConvergenceWarning) for warning in caught)
        return FittedEstimator(scaler, estimators, "not_converged" if gave_up else "ok")

    def cost(self, trials: Sequence[Trial], shape: Shape) -> float:
        """Too low a guess leaves minutes of fitting to one core, so slow kinds have their own."""
        seconds = 0.0
        for trial in trials:
            parameters = self._defaults | self._changes(trial)
            # By their last names, so that a pipeline counts as its steps do.
            own = {name.rpartition("__")[2]: value for name, value in parameters.items()}
            seconds += _seconds_of_known_kind(own, shape) or super().cost([trial], shape)
        return seconds

    @lazy
    def _defaults(self) -> dict[str, Any]:
        return _parameters(self.template)

    def _changes(self, trial: Trial) -> dict[str, Any]:
        prefix = f"{self.name}."
        return {
            name.removeprefix(prefix).replace(".", "__"): value
            for name, value in trial.parameters.items()
            if name.startswith(prefix)
        }

    def _configure(self, trial: Trial, seed: int) -> Any:
        """A fresh estimator. One that has no `random_state` of its own gets the sweep's seed."""
        estimator = _with_parameters(_fresh(self.template), deepcopy(self._changes(trial)))
        for value in _parameters(estimator).values():  # such as a splitter, which hides its own
            if not hasattr(value, "get_params") and getattr(value, "random_state", 0) is None:
                value.random_state = seed % 2**32
        unseeded = [
            name
            for name, value in _parameters(estimator).items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        return _with_parameters(estimator, dict.fromkeys(unseeded, seed % 2**32))


def _seconds_of_known_kind(parameters: Mapping[str, Any], shape: Shape) -> float | None:
    """For one fit and its predictions. The factors were measured on scikit-learn's estimators."""
    rows, features = shape.rows, len(shape.kinds)
    trees, rounds = parameters.get("n_estimators"), parameters.get("max_iter")
    if "kernel" in parameters and "n_components" not in parameters:  # all pairs of rows, as in SVR
        return 0.005 + 5e-10 * rows**2 * (40 + features)
    if isinstance(trees, int):  # each tree sorts every feature
        return trees * (6e-4 + 4e-7 * rows * features)
    if "max_bins" in parameters and isinstance(rounds, int):  # each tree fills histograms
        return rounds * (5e-4 + 1e-8 * rows * features)
    return None


def _instantiate(target: Target) -> Any:
    from hydra.utils import instantiate

    import_class(str(target.definition.get("_target_")))
    try:
        return instantiate(dict(target.definition), _convert_="all")
    except Exception as error:
        raise RegkitError(
            f"solver={target.name} cannot be made ({one_line(error.__cause__ or error)})."
            " Check its _target_ and arguments."
        ) from None


def _fresh(estimator: Any) -> Any:
    return clone(estimator) if hasattr(estimator, "get_params") else deepcopy(estimator)


def _parameters(estimator: Any) -> dict[str, Any]:
    """Without `get_params`, the constructor's arguments that it keeps as attributes."""
    if hasattr(estimator, "get_params"):
        return dict(estimator.get_params())
    names = inspect.signature(type(estimator)).parameters
    return {name: getattr(estimator, name) for name in names if hasattr(estimator, name)}


def _with_parameters(estimator: Any, changes: dict[str, Any]) -> Any:
    if not changes:
        return estimator
    if hasattr(estimator, "set_params"):
        estimator.set_params(**changes)
        return estimator
    return type(estimator)(**_parameters(estimator) | changes)


def _weight_keyword(estimator: Any) -> str | None:
    """The argument of `fit` that takes the rows' weights."""
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        return (inner := _weight_keyword(last)) and f"{step}__{inner}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def _estimator_type(estimator: Any) -> str | None:
    return get_tags(estimator).estimator_type if _has_tags(estimator) else None


def _takes_several_targets(estimator: Any) -> bool:
    return _has_tags(estimator) and get_tags(estimator).target_tags.multi_output


def _has_tags(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and hasattr(estimator, "get_params")


@contextmanager
def _one_openmp_thread() -> Iterator[None]:
    """The sweep's workers already fill the cores."""
    with _openmp().limit(limits=1):
        yield


@cache
def _openmp() -> Any:
    return ThreadpoolController().select(user_api="openmp")
