"""Tables with very many rows, as a sweep of descents makes."""

import io

import numpy as np
import pandas as pd
from helpers import client

import regkit
from regkit.store import sheets
from regkit.store.tracking import runs


def test_a_long_table_of_numbers_is_read_back_exactly(project):
    rows = sheets.ARROW_PAYS_FROM + 1
    losses = np.random.default_rng(0).lognormal(0, 50, rows)
    losses[:3] = np.nan, np.inf, 5e-324
    table = pd.DataFrame({"trial": np.arange(rows), "loss": losses, "unused": np.nan})
    sheets.write_table(table, stream := io.BytesIO())
    (project / "long.csv").write_bytes(stream.getvalue())
    read = sheets.read_table(project / "long.csv", [])
    pd.testing.assert_frame_equal(read, table, check_exact=True)


def test_mlflow_gets_long_histories_thinned_with_their_ends(monkeypatch):
    monkeypatch.setattr(runs, "MOST_EPOCHS_LOGGED", 20)
    result = regkit.run("solver=gd", "lr=0.01,0.02", "epochs=50", "tol=0", "plots=false")
    logged = client().get_metric_history(result.trials.run_id[0], "train_loss")
    whole = result.history.query("trial == 0").set_index("epoch").train_loss
    assert len(whole) == 51
    assert {0, 50} <= {point.step for point in logged}
    assert len(logged) <= 11
    assert all(point.value == whole[point.step] for point in logged)
