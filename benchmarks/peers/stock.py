"""The stock stack: a Hydra job for each trial, a scikit-learn pipeline and MLflow."""

import os

import hydra
import mlflow
import pandas as pd
from hydra.core.config_store import ConfigStore
from omegaconf import DictConfig
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

ConfigStore.instance().store("config", {"degree": 1, "lam": 1.0})


@hydra.main(config_name="config", version_base="1.3")
def trial(config: DictConfig) -> None:
    table = pd.read_csv(os.environ["STOCK_DATA"])
    x, y = table.drop(columns="y").to_numpy(), table.y.to_numpy()
    terms = PolynomialFeatures(config.degree, include_bias=False)
    model = make_pipeline(terms, StandardScaler(), Ridge(config.lam))
    errors = -cross_val_score(model, x, y, cv=KFold(5), scoring="neg_mean_squared_error")
    train_mse = ((model.fit(x, y).predict(x) - y) ** 2).mean()
    with mlflow.start_run():
        mlflow.log_params(dict(config))
        mlflow.log_metrics({"val_mse": errors.mean(), "train_rmse": train_mse**0.5})
        mlflow.log_dict({"weights": model[-1].coef_.tolist()}, "weights.json")


if __name__ == "__main__":
    trial()
