"""The tables' columns and types, declared once. Builders follow this, and readers ask it."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from regkit.config.schema import SETTINGS, is_own_parameter

# In `trials`, the settings come between `problem` and `status`. Columns that are not declared,
# such as a plugin's findings or a trajectory's weights, come last but for `run_id`.
SCHEMAS: dict[str, dict[str, type]] = {
    "trials": {
        "trial": int,
        "problem": int,
        "status": str,
        **dict.fromkeys(["train_rmse", "val_rmse", "val_mse", "val_mse_se"], float),
        **dict.fromkeys(["val_r2", "train_r2", "weight_norm"], float),
        "nonzero": int,
        "dof": float,
        "verdict": str,
        "selected": bool,
        "tied": bool,
        **dict.fromkeys(["test_rmse", "test_r2", "test_mae"], float),
        "run_id": str,
    },
    "coefficients": {
        "trial": int,
        "target": str,
        "term": str,
        **dict.fromkeys(["coefficient", "weight", "standard_error"], float),
        "problem": int,
    },
    "folds": {"problem": int, "trial": int, "fold": int, "val_mse": float},
    "baselines": {"problem": int, "name": str, "val_rmse": float},
    "methods": {
        "problem": int,
        "method": str,
        "trial": int,
        **dict.fromkeys(["val_rmse", "test_rmse", "test_rmse_se"], float),
    },
    "checks": {"problem": int, "check": str, "message": str},
    "importance": {"problem": int, "column": str, "importance": float},
    "stability": {"problem": int, "target": str, "term": str, "share_kept": float},
    "history": {"trial": int, "epoch": int, "train_loss": float, "val_loss": float},
    "updates": {"trial": int, "update": int, "loss": float},
    "trajectory": {"trial": int, "update": int},
}
_BY_TARGET = re.compile(r"(train|val|test)_rmse_")  # followed by a target's name, of any form


def empty_table(name: str) -> pd.DataFrame:
    return pd.DataFrame(
        {c: np.zeros(0, object if t is str else t) for c, t in SCHEMAS[name].items()}
    )


def setting_columns(columns: Iterable[str]) -> list[str]:
    """Those of the trials' columns that hold settings."""
    return [
        c for c in columns if c in SETTINGS or (is_own_parameter(c) and not _BY_TARGET.match(c))
    ]


def in_declared_order(columns: Iterable[str]) -> list[str]:
    """The trials' columns; settings in the schema's order, with solvers' own ones last."""
    present = list(columns)
    rank = {name: index for index, name in enumerate(SETTINGS)} | {"experiment": -1}
    settings = sorted(setting_columns(present), key=lambda name: rank.get(name, len(rank)))
    trial, problem, *results, run_id = SCHEMAS["trials"]
    others = [name for name in present if name not in SCHEMAS["trials"] and name not in settings]
    return [trial, problem, *settings, *results, *others, run_id]


def with_integers(table: pd.DataFrame) -> pd.DataFrame:
    """Gaps turn a column of whole numbers into floats, which would be written 32.0."""

    def is_integer(name: str) -> bool:
        if name in SETTINGS:
            return SETTINGS[name].kind.number_type is int
        return SCHEMAS["trials"].get(name) is int

    gappy = [n for n, dtype in table.dtypes.items() if dtype.kind == "f" and is_integer(str(n))]
    return table.astype(dict.fromkeys(gappy, "Int64")) if gappy else table
