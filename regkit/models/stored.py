"""A model as JSON: data only. docs/folder.md describes the format."""

from dataclasses import asdict
from typing import Any

import numpy as np

from regkit.config.schema import Trial, named_values
from regkit.data.categories import Category
from regkit.data.columns import plain_number
from regkit.data.recipe import Recipe
from regkit.data.table import Notation
from regkit.linalg.basis import Basis
from regkit.linalg.polynomial import terms_of
from regkit.linalg.rows import Observations
from regkit.models.fitted import Model, statistics_of
from regkit.models.functions import Neighbourhood, Polynomial
from regkit.models.intervals import Residuals
from regkit.support.arrays import Array

FORMAT = 2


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
        "weight_kind": model.weight_kind,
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

    trial, recipe = Trial(**saved["settings"]), _recipe(saved)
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
        saved.get("weight_kind", "count"),  # the only kind in format 1
        {name: np.array(value, dtype=float) for name, value in saved["statistics"].items()},
        saved["findings"],
        saved["history"] and {name: np.array(value) for name, value in saved["history"].items()},
        array("ranges"),
        saved["residuals"] and Residuals(**{k: np.array(v) for k, v in saved["residuals"].items()}),
    )


def _recipe(saved: dict[str, Any]) -> Recipe:
    fields = saved["recipe"] if saved["format"] > 1 else _upgrade_recipe(saved["recipe"])
    typed = {
        "inputs": tuple(fields["inputs"]),
        "outputs": tuple(fields["outputs"]),
        "categories": {name: Category(**own) for name, own in fields["categories"].items()},
        "notation": Notation(**fields["notation"]),
    }
    return Recipe(**fields | typed)


def _upgrade_recipe(old: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept only the levels' names, and read every table as it read a text file."""
    categories = {
        name: {
            "levels": levels,
            "shares": [1 / len(levels)] * len(levels),
            "counts": (),
            "any_spelling": True,
            "by_value": all(plain_number(level) is not None for level in levels),
            "gap_is_unseen": False,
        }
        for name, levels in old["levels"].items()
    }
    kept = {name: value for name, value in old.items() if name != "levels"}
    return kept | {"categories": categories, "notation": {"is_text": True, "percent": None}}


def _listed(array: Array | None) -> Any:
    """JSON has no NaN, so what is not finite becomes null."""
    if array is None:
        return None
    finite = np.isfinite(array)
    return (array if finite.all() else np.where(finite, array.astype(object), None)).tolist()  # type: ignore[call-overload]
