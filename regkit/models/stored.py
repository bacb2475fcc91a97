"""A model as JSON: data only. docs/folder.md describes the format."""

import sys
from dataclasses import asdict
from typing import Any

import numpy as np

from regkit.config import values
from regkit.config.imports import class_paths_in, load_plugin, origin_of, refuse_untrusted
from regkit.config.schema import validate
from regkit.config.solver_choice import Target
from regkit.config.trial import Trial
from regkit.data.categories import Category
from regkit.data.columns import plain_number
from regkit.data.recipe import Recipe
from regkit.data.table import Notation
from regkit.errors import RegkitError
from regkit.models.base import FittedModel
from regkit.models.delivered import Model
from regkit.models.intervals import Residuals, Scale
from regkit.models.leverage import Leverage
from regkit.models.neighbors import Neighborhood
from regkit.models.noise import Noise
from regkit.models.polynomial.fitted import Polynomial
from regkit.models.spline import Spline
from regkit.models.transformed import Retransformed
from regkit.support.arrays import Array, as_plain_data

FORMAT = 2
Saved = dict[str, Any]
_KINDS = {
    "Polynomial": "polynomial",
    "Neighborhood": "neighbors",
    "FittedEstimator": "estimator",
    "Spline": "spline",
}


def to_json(model: Model) -> Saved:
    fitted, recipe, residuals = model.fitted, model.recipe, model.residuals
    home, name = sys.modules.get(type(fitted.core).__module__), type(fitted.core).__name__
    if home and home.__name__.startswith("regkit."):
        kind = {"kind": _KINDS[name]}
    else:
        kind = {"kind": "plugin", "plugin": origin_of(home) if home else "", "class": name}
    if isinstance(fitted.core, Polynomial):
        kind |= {"terms": fitted.core.basis.terms.names(recipe.features)}  # type: ignore[dict-item]
    is_nameable = isinstance(model.solver, str | Target)
    return {
        "format": FORMAT,
        **kind,
        "solver": values.as_plain_data(model.solver) if is_nameable else model.trial.family,
        "family": model.trial.family,
        "settings": dict(model.trial.parameters),
        "seed": model.seed,
        "weight_kind": model.weight_kind,
        "status": fitted.status,
        "findings": {name: as_plain_data(value) for name, value in fitted.findings.items()},
        "recipe": asdict(recipe),
        "targets": recipe.targets,
        **fitted.to_json(),
        "fill": as_plain_data(model.fill),
        "ranges": as_plain_data(model.ranges),
        "statistics": {name: as_plain_data(a) for name, a in (model.statistics or {}).items()},
        "residuals": residuals and _plain_fields(residuals),
        "scale": model.scale and _scale_to_json(model.scale),
    }


def from_json(saved: Saved, source: str, trust: bool = False) -> Model:
    """`source` names the file in messages. Without `trust`, it imports no one else's code."""

    def array(value: Any) -> Array | None:
        return None if value is None else np.array(value, dtype=float)

    saved = _upgrade_format_1(saved) if saved["format"] == 1 else saved
    if not trust:  # its estimator's parameters could name these, and `fit` would import them
        refuse_untrusted(
            class_paths_in({key: saved[key] for key in ("solver", "settings")}), source
        )
    trial, recipe = Trial(saved["family"], saved["settings"]), recipe_of(saved)
    fitted = _fitted(saved, recipe, trial, source, trust)
    if trial.target_transform != "none":
        fitted = Retransformed(fitted, trial.target_transform, np.array(saved["smearing"], float))
    residuals = saved["residuals"] and {k: np.array(v) for k, v in saved["residuals"].items()}
    return Model(
        trial,
        validate("solver", saved["solver"]),
        recipe,
        fitted,
        array(saved["fill"]),
        saved["seed"],
        saved["weight_kind"],
        {name: np.array(value, dtype=float) for name, value in saved["statistics"].items()},
        array(saved["ranges"]),
        Residuals(**residuals) if residuals else None,
        _scale_from_json(saved["scale"]) if saved.get("scale") else None,
    )


def _plain_fields(arrays: Residuals | Noise | Leverage) -> Saved:
    return {name: as_plain_data(array) for name, array in vars(arrays).items()}


def _scale_to_json(scale: Scale) -> Saved:
    noises = [_plain_fields(noise) for noise in scale.noises]
    return {"noises": noises, "leverage": _plain_fields(scale.leverage)}


def _scale_from_json(saved: Saved) -> Scale:
    def arrays(fields: Saved) -> dict[str, Array]:
        return {name: np.array(value, dtype=float) for name, value in fields.items()}

    noises = [Noise(**arrays(noise)) for noise in saved["noises"]]
    return Scale(noises, Leverage(**arrays(saved["leverage"])))


def _fitted(saved: Saved, recipe: Recipe, trial: Trial, source: str, trust: bool) -> FittedModel:
    if saved["kind"] == "polynomial":
        return Polynomial.load(saved, recipe.kinds, trial.degree)
    if saved["kind"] == "spline":
        return Spline.from_json(saved)
    if saved["kind"] == "neighbors":
        return Neighborhood.load(saved, recipe.kinds, trial)
    if saved["kind"] == "estimator":
        from regkit.models.estimator import FittedEstimator

        return FittedEstimator.load(saved, source, trust)
    return _plugin_class(saved["plugin"], saved["class"], source, trust).from_json(saved)


def _plugin_class(plugin: str, name: str, source: str, trust: bool) -> type[FittedModel]:
    def defined() -> type[FittedModel] | None:
        """The latest class of that name, if this process has already been given one."""
        found, queue = None, [FittedModel]
        for known in queue:
            queue += known.__subclasses__()
            home = sys.modules.get(known.__module__)
            found = known if home and (origin_of(home), known.__name__) == (plugin, name) else found
        return found

    if defined() is None:
        if not trust:
            refuse_untrusted([plugin], source)
        load_plugin(plugin)
    if (found := defined()) is None:
        raise RegkitError(f"{source} needs the class {name}, which {plugin} does not define.")
    return found


def recipe_of(saved: Saved) -> Recipe:
    fields = (_upgrade_format_1(saved) if saved["format"] == 1 else saved)["recipe"]
    typed = {
        "inputs": tuple(fields["inputs"]),
        "outputs": tuple(fields["outputs"]),
        "categories": {name: Category(**own) for name, own in fields["categories"].items()},
        "notation": Notation(**fields["notation"]),
    }
    return Recipe(**fields | typed)


def _upgrade_format_1(old: Saved) -> Saved:
    """It kept only the names of levels, and read every table as it read a text file."""
    recipe: Saved = dict(old["recipe"], notation={"is_text": True, "percent": None})
    recipe["categories"] = {
        name: {
            "levels": levels,
            "shares": [1 / len(levels)] * len(levels),
            "counts": (),
            "any_spelling": True,
            "by_value": all(plain_number(level) is not None for level in levels),
            "gap_is_unseen": False,
        }
        for name, levels in recipe.pop("levels").items()
    }
    return old | {
        "format": 2,
        "kind": "polynomial" if "polynomial" in old else "neighbors",
        "solver": old["settings"]["solver"],
        "family": old["settings"]["solver"],
        "settings": old["settings"] | {"target_transform": "none"},
        "weight_kind": "count",
        "recipe": recipe,
    }
