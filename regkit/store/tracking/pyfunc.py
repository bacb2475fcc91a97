"""The selected model in MLflow's format, written without MLflow, whose import takes seconds."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from regkit.io.cells import TRUTHS, read_number
from regkit.io.frames import table_of
from regkit.models.fitted import Model
from regkit.store.models import read_model

LOADER = "regkit.records.tracking.pyfunc"
PINNED = ("regkit", "mlflow", "numpy", "scipy", "pandas")


def model_files(model: Model, source: Path, versions: dict[str, str]) -> dict[str, bytes | Path]:
    python, pins = versions["python"], [f"{name}=={versions[name]}" for name in PINNED]
    inputs = [
        {"type": _type(model, name), "name": name, "required": True} for name in model.recipe.needed
    ]
    outputs = [{"type": "double", "name": name, "required": True} for name in model.recipe.targets]
    flavor = {
        "loader_module": LOADER,
        "data": "model.json",
        "env": {"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
        "python_version": python,
    }
    documents = {
        "MLmodel": {
            "flavors": {"python_function": flavor},
            "mlflow_version": versions["mlflow"],
            "signature": {"inputs": json.dumps(inputs), "outputs": json.dumps(outputs)},
        },
        "python_env.yaml": {
            "python": python,
            "build_dependencies": ["pip"],
            "dependencies": ["-r requirements.txt"],
        },
        "conda.yaml": {
            "name": "regkit",
            "channels": ["conda-forge"],
            "dependencies": [f"python={python}", "pip", {"pip": pins}],
        },
    }
    files: dict[str, bytes | Path] = {n: yaml.safe_dump(d).encode() for n, d in documents.items()}
    return files | {"model.json": source, "requirements.txt": "\n".join([*pins, ""]).encode()}


def _type(model: Model, name: str) -> str:
    """MLflow turns int64 away from a double, so a column that can be whole numbers takes any."""
    if levels := model.recipe.levels.get(name):
        words = not any(read_number(word) or word.lower() in TRUTHS for word in levels)
        return "string" if words else "any"
    if model.ranges is None or name not in model.recipe.features:
        return "any"
    return "double" if (model.ranges[:, model.recipe.features.index(name)] % 1).any() else "any"


@dataclass(frozen=True)
class _Loaded:
    model: Model

    def predict(self, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        predictions = self.model.predict(self.model.features_of(table_of(model_input, "The input")))
        return pd.DataFrame(predictions, model_input.index, self.model.recipe.targets)


def load_model(path: str) -> _Loaded:
    return _Loaded(read_model(Path(path)))
