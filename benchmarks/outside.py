"""An outside estimator: 3 settings × 5 folds, on all the cores."""

import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from joblib.executor import get_memmapping_executor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.svm import SVR

import regkit
from benchmarks.harness import REGKIT, Row, Timing, agree, curved, once, process, timed
from benchmarks.peers import searches

MODELS = {"SVR": SVR(), "boosting": HistGradientBoostingRegressor(random_state=0)}
SIZES = [("SVR", 500), ("SVR", 4_000), ("boosting", 500), ("boosting", 50_000)]
SAME_FOLDS = {"split": "blocks", "test_size": 0}
TOLERANCE = 1e-9


def ours(x, y, **settings):
    return regkit.sweep(x, y, **SAME_FOLDS, **settings).trials.val_mse


def measure(work, rows: int) -> Timing:
    """A small job is repeated. A large one runs once, and starts its own workers."""
    if rows <= 2_000:
        return timed(work)
    get_memmapping_executor(1).shutdown()
    return once(work)


def python_rows(job, x, y, settings, name, peer, target=None) -> Iterator[Row]:
    """Without the checks and baselines, which the peer lacks too, and then as by default."""
    for label, checks, goal in (", `checks=false`", False, target), ("", True, None):
        mine = measure(partial(ours, x, y, **settings, checks=checks), len(x))
        agree(mine.answer, peer.answer, TOLERANCE)
        yield Row(job + label, mine.seconds, name, peer.seconds, goal)


def command_row(name, x, y, arguments, peer_name) -> Row:
    """With its checks, figures, report and MLflow runs, against a script that only prints."""
    folder = f"{name}_{len(x)}"
    pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(f"{folder}.csv", index=False)
    arguments = *arguments, *(f"{setting}={value}" for setting, value in SAME_FOLDS.items())
    command = *REGKIT, f"dataset={folder}.csv", "target=y", f"output_dir={folder}", *arguments
    mine = once(partial(process, *command))
    peer = once(partial(process, sys.executable, searches.__file__, name, f"{folder}.csv"))
    errors = pd.read_csv(f"{folder}/trials.csv").val_mse
    agree(errors, np.array(peer.answer.split(), dtype=float), TOLERANCE)
    job = f"`{name}`, {len(x):,} × {x.shape[1]}, whole command"
    return Row(job, mine.seconds, f"{peer_name}, as a script", peer.seconds)


def rows() -> Iterator[Row]:
    for name, count in SIZES:
        (x, y), (parameter, values) = curved(count, 4), searches.GRIDS[name]
        model = MODELS[name]
        peer = measure(partial(searches.outside_search, name, x, y), count)
        settings = {"solver": model, f"{type(model).__name__}.{parameter}": values}
        yield from python_rows(f"`{name}`, {count:,} × 4", x, y, settings, "`GridSearchCV`", peer)
        solver = "sklearn.svm.SVR" if name == "SVR" else name
        grid = f"{name}.{parameter}={','.join(map(str, values))}"
        seeded = ["boosting.random_state=0"] if name == "boosting" else []
        yield command_row(name, x, y, [f"solver={solver}", grid, *seeded], "`GridSearchCV`")
