"""scikit-learn's searches on 5 folds. As a script: searches.py knn|SVR|boosting FILE.csv"""

import sys

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

KS = np.arange(1, 21)
GRIDS = {"SVR": ("C", [0.1, 1, 10]), "boosting": ("max_depth", [2, 4, 8])}


def scaled_folds(x, y):
    for fitted, held in KFold(5).split(x):
        scaler = StandardScaler().fit(x[fitted])
        yield scaler.transform(x[fitted]), y[fitted], scaler.transform(x[held]), y[held]


def one_query_per_fold(x, y, algorithm="auto"):
    """The neighbours for the largest k hold those for every smaller one."""
    from sklearn.neighbors import NearestNeighbors

    errors = np.zeros(len(KS))
    for x_fitted, y_fitted, x_held, y_held in scaled_folds(x, y):
        search = NearestNeighbors(n_neighbors=KS[-1], algorithm=algorithm, n_jobs=-1).fit(x_fitted)
        means = y_fitted[search.kneighbors(x_held, return_distance=False)].cumsum(axis=1) / KS
        errors += np.sum((means - y_held[:, None]) ** 2, axis=0)
    return errors / len(y)


def grid_search(model, parameter, values, x, y, n_jobs=-1):
    """It refits the best, as regkit does."""
    pipeline = make_pipeline(StandardScaler(), model)
    grid = {f"{pipeline.steps[-1][0]}__{parameter}": values}
    search = GridSearchCV(pipeline, grid, scoring="neg_mean_squared_error", n_jobs=n_jobs)
    return -search.fit(x, y).cv_results_["mean_test_score"]


def outside_search(name, x, y, n_jobs=-1):
    if name == "SVR":
        from sklearn.svm import SVR

        return grid_search(SVR(), *GRIDS[name], x, y, n_jobs)
    from sklearn.ensemble import HistGradientBoostingRegressor

    return grid_search(HistGradientBoostingRegressor(random_state=0), *GRIDS[name], x, y, n_jobs)


if __name__ == "__main__":
    name, table = sys.argv[1], pd.read_csv(sys.argv[2], float_precision="round_trip")
    problem = table.drop(columns="y").to_numpy(), table.y.to_numpy()
    print(*(one_query_per_fold(*problem) if name == "knn" else outside_search(name, *problem)))
