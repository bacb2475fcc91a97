"""A model as JSON: data only. docs/folder.md describes the format."""

from dataclasses import asdict
from typing import Any

import numpy as np

from regkit.config.schema import Trial, named_values
from regkit.data.recipe import Recipe
from regkit.linalg.basis import Basis
from regkit.linalg.polynomial import terms_of
from regkit.linalg.rows import Observations
from regkit.models.fitted import Model, statistics_of
from regkit.models.functions import Neighbourhood, Polynomial
from regkit.models.intervals import Residuals
from regkit.support.arrays import Array

FORMAT = 1


def to_json(model: Model) -> dict[str, Any]:
    function, residuals = model.function, model.residuals
    if isinstance(function, Polynomial):
        own = {
            "terms": model.terms,
            "coefficients": _listed(function.coefficients),
            "weights": _listed(function.weights),
            "centres": _listed(function.centres),
            "anchor": _listed(function.basis.anchor),
            "unit": _listed(function.basis.unit),
            "polynomial": _listed(function.polynomial),
        }
    else:
        data = function.data
        own = {"x": _listed(data.x), "y": _listed(data.y), "row_weights": _listed(data.weights)}
    return {
        "format": FORMAT,
        "settings": named_values(model.trial),
        "seed": model.seed,
        "status": model.status,
        "findings": model.findings,
        "recipe": asdict(model.recipe),
        "targets": model.recipe.targets,
        **own,
        "fill": _listed(model.fill),
        "ranges": _listed(model.ranges),
        "statistics": {name: _listed(value) for name, value in statistics_of(model).items()},
        "residuals": residuals and {name: _listed(a) for name, a in vars(residuals).items()},
        "history": model.history and {name: _listed(a) for name, a in model.history.items()},
    }


def from_json(saved: dict[str, Any]) -> Model:
    def array(key: str) -> Any:
        return None if saved[key] is None else np.array(saved[key], dtype=float)

    trial, recipe = Trial(**saved["settings"]), Recipe.from_json(saved["recipe"])
    function: Polynomial | Neighbourhood
    if "polynomial" in saved:
        basis = Basis(terms_of(recipe.kinds, trial.degree), array("anchor"), array("unit"))
        function = Polynomial(
            basis, *map(array, ("polynomial", "coefficients", "weights", "centres"))
        )
    else:
        data = Observations(array("x"), array("y"), array("row_weights"), recipe.kinds)
        function = Neighbourhood(trial, data)
    return Model(
        trial,
        recipe,
        function,
        saved["status"],
        array("fill"),
        saved["seed"],
        {name: np.array(value, dtype=float) for name, value in saved["statistics"].items()},
        saved["findings"],
        saved["history"] and {name: np.array(value) for name, value in saved["history"].items()},
        array("ranges"),
        saved["residuals"] and Residuals(**{k: np.array(v) for k, v in saved["residuals"].items()}),
    )


def _listed(array: Array | None) -> Any:
    """JSON has no NaN, so what is not finite becomes null."""
    if array is None:
        return None
    finite = np.isfinite(array)
    return (array if finite.all() else np.where(finite, array.astype(object), None)).tolist()  # type: ignore[call-overload]
