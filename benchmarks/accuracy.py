"""The spline model's test error and CPU time on real data, as ratios to gradient boosting's.

    python -m benchmarks.accuracy FOLDER [--cache peers.json]

FOLDER holds CSV files whose last column is the target. Every method has its default settings and
one thread. EBM (interpret-core) and pyGAM take part where they are installed or in the cache.
"""

import argparse
import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean
from time import process_time

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import ShuffleSplit
from threadpoolctl import threadpool_limits

from regkit import Regressor

SPLITS = ShuffleSplit(3, test_size=0.25, random_state=1)

# Fits the training features and target, and predicts for the test features.
Method = Callable[[pd.DataFrame, np.ndarray, pd.DataFrame], np.ndarray]
Scores = list[list[float]]  # each split's test MSE and CPU seconds


def regkit(train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    return Regressor(basis="spline").fit(train, y).predict(test)


def boosting(train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    return HistGradientBoostingRegressor(random_state=0).fit(train, y).predict(test)


def ebm(train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    from interpret.glassbox import ExplainableBoostingRegressor

    return ExplainableBoostingRegressor(n_jobs=1).fit(train, y).predict(test)


def pygam(train: pd.DataFrame, y: np.ndarray, test: pd.DataFrame) -> np.ndarray:
    """A spline for each number and a factor for each text column, with pyGAM's search for λ."""
    from pygam import LinearGAM, f, s
    from pygam.terms import TermList

    x, x_test = train.copy(), test.copy()
    text = list(train.select_dtypes("category"))
    for name in text:  # pyGAM refuses an unseen level, so the commonest stands in for it
        levels = train[name].cat.remove_unused_categories().value_counts().index.astype(str)
        x[name] = levels.get_indexer(train[name].astype(str))
        x_test[name] = levels.get_indexer(test[name].astype(str)).clip(0)
    terms = TermList(*[(f if name in text else s)(index) for index, name in enumerate(train)])
    model = LinearGAM(terms).gridsearch(x.to_numpy(float), y, progress=False)
    return model.predict(x_test.to_numpy(float))


@dataclass(frozen=True)
class Peer:
    method: Method
    package: str
    n_splits: int


PEERS = {"EBM": Peer(ebm, "interpret", 1), "pyGAM": Peer(pygam, "pygam", 3)}


def read(path: Path) -> tuple[pd.DataFrame, np.ndarray]:
    table = pd.read_csv(path)
    features = table.iloc[:, :-1]
    text = features.select_dtypes(exclude="number")
    return features.astype(dict.fromkeys(text, "category")), table.iloc[:, -1].to_numpy(float)


def score(method: Method, features: pd.DataFrame, y: np.ndarray, n_splits: int = 3) -> Scores:
    scores = []
    for train, test in list(SPLITS.split(y))[:n_splits]:
        arguments = features.iloc[train], y[train], features.iloc[test]
        start = process_time()
        predictions = method(*arguments)
        scores.append([float(np.mean((predictions - y[test]) ** 2)), process_time() - start])
    return scores


def ratios(scores: Scores, baseline: Scores) -> tuple[float, float]:
    """Of RMSE and of CPU time, on the splits that `scores` has."""
    mse, seconds = np.sum(scores, axis=0) / np.sum(baseline[: len(scores)], axis=0)
    return float(np.sqrt(mse)), float(seconds)


def peer_scores(paths: list[Path], cache: Path | None) -> dict[str, dict[str, Scores]]:
    """By peer and data set, for the peers that are installed or have all their scores cached."""
    known = json.loads(cache.read_text()) if cache and cache.exists() else {}
    for name, peer in PEERS.items():
        scores = known.setdefault(name, {})
        for path in paths:
            if path.stem not in scores and find_spec(peer.package):
                scores[path.stem] = score(peer.method, *read(path), peer.n_splits)
                if cache:
                    cache.write_text(json.dumps(known))
    return {name: known[name] for name in PEERS if all(p.stem in known[name] for p in paths)}


def format_row(label: str, pairs: list[tuple[float, float]]) -> str:
    errors = [f"{error:.3f}" for error, _ in pairs]
    times = [f"{time:,.0f}×" if time >= 20 else f"{time:.2f}×" for _, time in pairs]
    return f"| {' | '.join([label, *errors, *times])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", type=Path, help="a JSON file that keeps the peers' scores")
    options = parser.parse_args()
    paths = sorted(options.folder.glob("*.csv"))
    if not paths:
        parser.error(f"{options.folder} has no CSV files")
    peers = peer_scores(paths, options.cache)

    names = ["regkit", *peers]
    print("| Data set |", *[f"{name} {kind} |" for kind in ("RMSE", "time") for name in names])
    print("|---|" + "--:|" * 2 * len(names))
    for method in (regkit, boosting):  # so that no timing includes imports
        score(method, *read(paths[0]), n_splits=1)
    table, ours = [], {}
    for path in paths:
        features, y = read(path)
        baseline, ours[path.stem] = score(boosting, features, y), score(regkit, features, y)
        table.append([ratios(scores[path.stem], baseline) for scores in (ours, *peers.values())])
        print(format_row(path.stem, table[-1]), flush=True)
    print(format_row("**Geometric mean**", np.exp(np.log(table).mean(axis=0)).tolist()))
    for name, scores in peers.items():
        ratio = geometric_mean(ratios(scores[stem], ours[stem])[0] for stem in ours)
        print(
            f"\nOn its {PEERS[name].n_splits} of 3 splits, {name} has {ratio:.3f}× regkit's RMSE."
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main()
