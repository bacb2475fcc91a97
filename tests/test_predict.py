import io
import json
import shutil
import sys
from pathlib import Path
from urllib.request import Request

import numpy as np
import pandas as pd
import pytest
from helpers import EVERY_SOLVER, client, fetch, free_port, quick_run, runs_of, started, wait_until
from numpy.testing import assert_allclose

import regkit


def houses(rows, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"area": random.uniform(50, 200, rows), "rooms": random.integers(1, 6, rows)}
    )
    table["side"] = random.choice(["east", "north", "west"], rows)
    return table.assign(
        price=2 * table.area + 9 * (table.side == "west") + 5 * random.standard_t(4, rows)
    )


@pytest.fixture
def predicted(cli):
    def call(folder, table, *options):
        table.to_csv("new.csv", index=False)
        code, out, notes = cli("predict", folder, "new.csv", *options)
        assert code == 0, notes
        return pd.read_csv(io.StringIO(out)), notes

    return call


def fitted(*settings, rows=200, run=quick_run):
    houses(rows, 0).to_csv("houses.csv", index=False)
    return run("dataset=houses.csv", "target=price", *settings)


@pytest.mark.parametrize("solver", EVERY_SOLVER)
def test_python_the_command_and_a_served_model_agree(predicted, solver):
    result = fitted(
        f"solver={solver}",
        "degree=2",
        "missing=median",
        "derived={size:'log(area)'}",
        "plots=false",
        run=regkit.run,
    )
    new = houses(12, 1)[["side", "rooms", "area"]]
    new.loc[3, "area"] = np.nan
    expected = result.best.predict(new)
    assert np.isfinite(expected).all()
    assert_allclose(predicted(result.folder, new)[0].price, expected, rtol=1e-13)

    (parent,), _ = runs_of(client(), "houses")
    port, bin_folder = free_port(), Path(sys.executable).parent
    serve = [
        sys.executable,
        "-m",
        "mlflow",
        "models",
        "serve",
        "-m",
        f"runs:/{parent.info.run_id}/model",
    ]
    env = {
        "MLFLOW_TRACKING_URI": "sqlite:///outputs/mlflow.db",
        "PATH": f"{bin_folder}:/usr/bin:/bin",
    }
    with started([*serve, "--env-manager", "local", "-h", "127.0.0.1", "-p", port], env):
        wait_until(lambda: fetch(f"http://127.0.0.1:{port}/ping"))
        body = json.dumps(
            {"dataframe_split": json.loads(new.to_json(orient="split", double_precision=15))}
        )
        request = Request(
            f"http://127.0.0.1:{port}/invocations",
            body.encode(),
            {"Content-Type": "application/json"},
        )
        served = pd.DataFrame(json.load(fetch(request))["predictions"])
    assert_allclose(served.price, expected, rtol=1e-10)


def test_the_model_has_a_signature_and_pins_and_can_be_registered(monkeypatch):
    import mlflow

    result = fitted("plots=false", run=regkit.run)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", client().tracking_uri)
    (parent,), _ = runs_of(client(), "houses")
    version = mlflow.register_model(f"runs:/{parent.info.run_id}/model", "prices").version
    model = mlflow.pyfunc.load_model(f"models:/prices/{version}")
    assert model.metadata.signature.inputs.input_names() == ["area", "rooms", "side"]
    assert_allclose(model.predict(houses(5, 1)).price, result.best.predict(houses(5, 1)))
    (pins,) = Path("outputs").rglob("requirements.txt")
    assert f"numpy=={np.__version__}" in pins.read_text()
    assert not list(Path("outputs").rglob("*.p*kl*"))


def test_every_row_keeps_its_place_and_oddities_are_reported(predicted):
    result, new = fitted(), houses(6, 1).drop(columns="price").astype(object)
    new.iloc[1, 0], new.iloc[2], new.iloc[3, 2], new.iloc[4, 0] = None, None, "south", 9000
    table, notes = predicted(result.folder, new)
    assert list(table.price.isna()) == [False, True, True, False, False, False]
    for words in (
        "Left 2 rows empty",
        "'south' did not occur in training",
        "Outside the training range of 'area'",
    ):
        assert words in notes


def test_a_lone_column_keeps_its_gaps(predicted):
    table, _ = predicted(
        quick_run().folder, pd.DataFrame({"x": [np.nan, 0.2, np.nan, 0.4, np.nan]})
    )
    assert list(table.y.isna()) == [True, False, True, False, True]


def test_a_last_row_with_only_a_name_is_not_a_footer(predicted):
    table, _ = predicted(
        quick_run().folder, pd.DataFrame({"id": ["p", "q", "r"], "x": [0.1, 0.2, None]})
    )
    assert list(table.y.isna()) == [False, False, True]


def test_a_missing_column_is_named(refusal):
    folder = fitted().folder
    houses(3, 1).rename(columns={"area": "areas"}).to_csv("new.csv", index=False)
    assert "no column 'area'. Did you mean 'areas'?" in refusal("predict", folder, "new.csv")


def test_a_ninety_percent_interval_covers_ninety_percent(predicted):
    fresh = houses(20_000, 1)
    table, _ = predicted(fitted(rows=6000).folder, fresh, "--interval", 0.9)
    assert 0.88 <= fresh.price.between(table.price_lower, table.price_upper).mean() <= 0.92


def test_too_few_residuals_for_the_level_are_refused(refusal):
    assert "needs 99 out-of-fold residuals" in refusal(
        "predict", fitted(rows=50).folder, "houses.csv", "--interval", 0.99
    )


def test_lags_forecast_from_the_window_that_ends_at_each_row(predicted):
    series = pd.DataFrame({"level": np.sin(np.arange(80) / 3)})
    series.to_csv("series.csv", index=False)
    table, _ = predicted(
        quick_run("dataset=series.csv", "target=level", "lags=2", "horizon=2").folder, series
    )
    assert table.iloc[0].isna().all()
    assert_allclose(table[1:], np.sin((np.arange(1, 80)[:, None] + [1, 2]) / 3), atol=1e-10)


def test_each_problem_has_its_own_model(predicted, refusal):
    result = fitted("seed=0,1")
    assert "--problem" in refusal("predict", result.folder, "houses.csv")
    table, _ = predicted(result.folder, houses(4, 1), "--problem", 1)
    assert_allclose(table.price, result.model(1).predict(houses(4, 1)))


@pytest.mark.parametrize(
    "stored", sorted(Path(__file__).with_name("stored").iterdir()), ids=lambda path: path.name
)
def test_folders_of_every_format_open_predict_and_rerun(cli, predicted, stored):
    folder = shutil.copytree(stored, "copy")
    result = regkit.load(folder)
    assert result.trials.selected.sum() == 1
    coefficients = result.coefficients[
        result.coefficients.trial == result.trials.selected.idxmax()
    ].coefficient
    expected = np.polynomial.polynomial.polyval([0.2, 0.7], coefficients)
    assert_allclose(
        predicted(folder, pd.DataFrame({"x": [0.2, 0.7]}), "--interval", 0.8)[0].y, expected
    )
    assert cli("rerun", folder)[0] == 0


def test_a_newer_format_is_refused(refusal):
    model = (folder := fitted().folder) / "model.json"
    model.write_text(model.read_text().replace('"format": 2', '"format": 99'))
    assert "Upgrade regkit" in refusal("predict", folder, "houses.csv")
