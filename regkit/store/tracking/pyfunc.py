"""The selected model in MLflow's format, written without MLflow, whose import takes seconds."""

import json
from functools import cache
from pathlib import Path

from regkit.models.stored import recipe_of
from regkit.store.config import dump_yaml
from regkit.store.models import read_model_data
from regkit.store.tracking.bundle import LOADER_MODULE, code_files

# What loading a model and predicting can import. regkit itself comes inside the model.
NEEDED = (
    *("mlflow", "numpy", "scipy", "pandas", "pyarrow", "scikit-learn", "numba", "joblib"),
    *("threadpoolctl", "hydra-core", "pyyaml"),
)


def model_files(
    source: Path, versions: dict[str, str], model_id: str | None, run_id: str
) -> dict[str, bytes | Path]:
    """From the stored model, which is not loaded, so that none of its code has to be trusted."""
    saved = read_model_data(source)
    recipe, python = recipe_of(saved), versions["python"]
    # The sweep recorded the versions that its numbers depend on. The others are left to pip.
    wanted = {name: versions.get(name) for name in NEEDED} | saved.get("requirements", {})
    pins = [f"{name}=={version}" if version else name for name, version in wanted.items()]
    # MLflow refuses an integer for a double and a category for a string, so the model checks types.
    needed, time = recipe.needed, recipe.time
    names = [*needed, *([time] if time and time not in needed else [])]
    inputs = [{"type": "any", "name": name, "required": name in needed} for name in names]
    outputs = [{"type": "double", "name": name, "required": True} for name in recipe.targets]
    flavor = {
        "loader_module": LOADER_MODULE,
        "code": "code",
        "data": "model.json",
        "env": {"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
        "python_version": python,
    }
    description = {
        "flavors": {"python_function": flavor},
        "model_id": model_id,
        "run_id": run_id,
        "mlflow_version": versions["mlflow"],
        "signature": {"inputs": json.dumps(inputs), "outputs": json.dumps(outputs)},
    }
    return {
        "MLmodel": dump_yaml(description).encode(),
        "model.json": source,
        **_environment_files(python, tuple(pins)),
        **code_files(),
    }


@cache
def _environment_files(python: str, pins: tuple[str, ...]) -> dict[str, bytes]:
    """Most of a sweep's models have the same."""
    virtualenv = {
        "python": python,
        "build_dependencies": ["pip"],
        "dependencies": ["-r requirements.txt"],
    }
    conda = {
        "name": "regkit",
        "channels": ["conda-forge"],
        "dependencies": [f"python={python}", "pip", {"pip": list(pins)}],
    }
    return {
        "python_env.yaml": dump_yaml(virtualenv).encode(),
        "conda.yaml": dump_yaml(conda).encode(),
        "requirements.txt": "\n".join([*pins, ""]).encode(),
    }
