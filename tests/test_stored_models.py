"""MLflow models as earlier releases wrote them, with what those releases predicted."""

import io
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from numpy.testing import assert_allclose

STORED = Path(__file__).with_name("stored_models")


@pytest.mark.parametrize(
    "model", sorted(path.parent for path in STORED.rglob("MLmodel")), ids=lambda path: path.name
)
def test_a_stored_model_predicts_what_it_did(cli, model):
    expected = pd.read_csv(model.parent / "predictions.csv")[model.name]
    out = cli("predict", model / "model.json", STORED / "homes.csv")[1]
    assert_allclose(pd.read_csv(io.StringIO(out)).iloc[:, -1], expected, rtol=1e-12)
    served = mlflow.pyfunc.load_model(str(model)).predict(pd.read_csv(STORED / "homes.csv"))
    assert_allclose(served.iloc[:, 0], expected, rtol=1e-12)
