"""Small tables written inline, and their predictions through every interface."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
from helpers import QUICK

import regkit

TINY = ("test_size=0", "cv=2")


def written(content, name="rows.csv"):
    """A frame, bytes, or text in which ' / ' ends a line."""
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False)
    if isinstance(content, str):
        content = (content.replace(" / ", "\n").rstrip("\n") + "\n").encode()
    Path(name).write_bytes(content)
    return name


def swept(content, *settings, name="rows.csv"):
    return regkit.run(f"dataset={written(content, name)}", *QUICK, *settings)


def tracked(content, *settings):
    return regkit.run(f"dataset={written(content)}", "plots=false", *settings)


def predictions(cli, result, content, *options, name="new.csv"):
    """What `regkit predict` writes, and its notes."""
    code, out, notes = cli("predict", result.folder, written(content, name), *options)
    assert code == 0, notes
    return pd.read_csv(io.StringIO(out), skip_blank_lines=False), notes


def mlflow_model():
    """The one model in the store of this test."""
    import mlflow

    (path,) = Path("outputs").rglob("MLmodel")
    return mlflow.pyfunc.load_model(str(path.parent))


def everywhere(cli, result, frame):
    """The first target's predictions by the command line, Python and the MLflow model."""
    target = result.problems[0].targets[0]
    by_command = predictions(cli, result, frame)[0][target]
    return np.array([by_command, result.best.predict(frame), mlflow_model().predict(frame)[target]])
