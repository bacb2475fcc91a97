"""What every store must hold of a sweep, whichever writer filled it."""

import json
import os
from unittest.mock import patch

import pandas as pd
from numpy.testing import assert_allclose

ROWS = pd.DataFrame({"x": [0.1, 0.5, 0.9]})


def ids_of(result):
    """The experiment's and the parent run's."""
    ids = json.loads((result.folder / "mlflow.json").read_text())
    return ids["experiment_id"], ids["run_id"]


def models_of(store, name):
    return store.search_logged_models([store.get_experiment_by_name(name).experiment_id])


def saved_view(store, result, key=None):
    """Its state, and the runs on its first page."""
    experiment, parent = ids_of(result)
    saved = store.get_experiment(experiment).tags[f"mlflow.sharedViewState.{key or parent}"]
    state = json.loads(json.loads(saved)["state"])
    order = f"{state['orderByKey']} {'ASC' if state['orderByAsc'] else 'DESC'}"
    return state, store.search_runs([experiment], state["searchFilter"], 1, 100, [order])


def curves(store, result):
    """Each prepared chart of the parent's, as a table with its x for an index."""

    def history(key):
        points = store.get_metric_history(ids_of(result)[1], key)
        return [point.value for point in sorted(points, key=lambda point: point.step)]

    return {
        x: pd.DataFrame(
            {key.partition("/")[2]: history(key) for key in chart["selectedMetricKeys"]}, history(x)
        )
        for chart in saved_view(store, result)[0]["compareRunCharts"]
        if (x := chart.get("selectedXAxisMetricKey"))
    }


def assert_prepared_view(store, result):
    """For a sweep over `degree`, among others."""
    trials = result.trials
    parent, *ranked = saved_view(store, result)[1]
    assert parent.info.run_id == ids_of(result)[1]
    assert [run.data.metrics["val_rmse"] for run in ranked] == sorted(trials.val_rmse)[:99]
    assert len({run.info.run_id[:8] for run in ranked}) == len(ranked)
    best = trials.loc[trials.groupby("degree").val_rmse.idxmin()].set_index("degree")
    curve = curves(store, result)["by degree/degree"]
    assert list(curve.index) == list(best.index)
    assert_allclose(curve, best[["val_rmse", "train_rmse"]], rtol=1e-15)
    (winner,) = trials[trials.selected].itertuples()
    assert parent.data.params["selected_degree"] == str(winner.degree)
    assert_allclose(parent.data.metrics["selected_val_rmse"], winner.val_rmse)


def assert_model_registers(store, result):
    """For a sweep on the default data."""
    import mlflow

    (model,) = [m for m in models_of(store, "sine") if "regkit.superseded" not in m.tags]
    (winner,) = result.trials[result.trials.selected].itertuples()
    scores = {metric.key: metric.value for metric in model.metrics}
    assert (scores["val_rmse"], scores["test_rmse"]) == (winner.val_rmse, winner.test_rmse)
    assert (model.status, model.params["degree"]) == ("READY", str(winner.degree))
    assert len(store.get_metric_history(winner.run_id, "val_rmse")) == 1
    with patch.dict(os.environ, MLFLOW_TRACKING_URI=store.tracking_uri):
        for uri in (f"models:/{model.model_id}", f"runs:/{ids_of(result)[1]}/model"):
            version = mlflow.register_model(uri, "sine").version
            for loaded in map(mlflow.pyfunc.load_model, (uri, f"models:/sine/{version}")):
                assert loaded.metadata.model_id == model.model_id
                assert_allclose(loaded.predict(ROWS).y, result.best.predict(ROWS))
