"""The strongest tracked sweep by hand: one `GridSearchCV`, then a `log_batch` for each trial.

python grid_search.py FILE LAM,LAM,... JOBS
"""

import sys
import time

import pandas as pd
from mlflow import MlflowClient
from mlflow.entities import Metric, Param
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

if __name__ == "__main__":
    file, lams, jobs = sys.argv[1:]
    table = pd.read_csv(file)
    model = make_pipeline(PolynomialFeatures(include_bias=False), StandardScaler(), Ridge())
    grid = {
        "polynomialfeatures__degree": range(1, 11),
        "ridge__alpha": [float(lam) for lam in lams.split(",")],
    }
    search = GridSearchCV(model, grid, scoring="neg_mean_squared_error", n_jobs=int(jobs))
    found = search.fit(table.drop(columns="y").to_numpy(), table.y.to_numpy()).cv_results_

    client, now = MlflowClient(), int(1000 * time.time())
    for settings, score in zip(found["params"], found["mean_test_score"], strict=True):
        run = client.create_run("0").info.run_id
        params = [Param("degree", str(settings["polynomialfeatures__degree"]))]
        params.append(Param("lam", repr(settings["ridge__alpha"])))
        client.log_batch(run, [Metric("val_mse", -score, now, 0)], params)
        client.set_terminated(run)
