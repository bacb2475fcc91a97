"""The module that MLflow imports to load a model. Its name is part of the stored format.

What it imports must be among a model's requirements, which store/tracking/pyfunc.py lists.
"""

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from regkit.io.frames import as_trained, table_of
from regkit.models.delivered import Model
from regkit.models.prediction import predict_table
from regkit.store.models import read_model


@dataclass(frozen=True)
class _Loaded:
    model: Model

    def predict(self, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        recipe = self.model.recipe
        predicted = predict_table(
            self.model, as_trained(table_of(model_input, "The input"), recipe)
        )
        for warning in predicted.warnings:
            warnings.warn(warning, stacklevel=2)
        return pd.DataFrame(predicted.values, model_input.index, recipe.targets)


def _load_pyfunc(path: str) -> _Loaded:
    return _Loaded(
        read_model(Path(path), trust=os.environ.get("REGKIT_TRUST", "").lower() == "true")
    )
