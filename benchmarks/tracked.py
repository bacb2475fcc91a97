"""Whole processes: a tracked sweep beside the stock stack, and the command line's start."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import REGKIT, Row, agree, curved, once, process, timed

DEGREES = "degree=range(1,11)"


def rows() -> Iterator[Row]:
    import mlflow

    x, y = curved(400, 1)
    pd.DataFrame({"x": x[:, 0], "y": y}).to_csv("data.csv", index=False)
    store = f"sqlite:///{Path.cwd()}/stock.db"
    stock_env = os.environ | {
        "MLFLOW_TRACKING_URI": store,
        "STOCK_DATA": str(Path("data.csv").resolve()),
    }
    client = mlflow.MlflowClient(store)  # built beforehand: two workers cannot both create it
    stock = [
        sys.executable,
        Path(__file__).with_name("peers") / "stock.py",
        "-m",
        "hydra/launcher=joblib",
    ]
    ours = [*REGKIT, "-m", "dataset=data.csv", "target=y", "split=blocks", "test_size=0", DEGREES]

    for count, target in ((20, 10), (100, 30)):
        lams = "lam=" + ",".join(map(repr, np.logspace(-4, 2, count).tolist()))
        theirs = timed(lambda lams=lams: process(*stock, DEGREES, lams, env=stock_env), warm=False)
        if count == 20:
            cold = os.environ | {
                "XDG_CACHE_HOME": str(Path("cache").resolve()),
                "NUMBA_CACHE_DIR": "numba",
            }
            first = once(lambda lams=lams, cold=cold: process(*ours, lams, env=cold))
            yield Row(
                "Very first tracked sweep: no store, no caches",
                first.seconds,
                "stock stack",
                theirs.seconds,
            )
        mine = timed(lambda lams=lams: process(*ours, lams))
        trials = pd.read_csv(max(Path("outputs/data").glob("*/trials.csv"), key=os.path.getmtime))
        runs = client.search_runs(["0"], max_results=10 * count)
        found = {
            (int(r.data.params["degree"]), float(r.data.params["lam"])): r.data.metrics["val_mse"]
            for r in runs
        }
        agree(
            trials.val_mse,
            [found[key] for key in zip(trials.degree, trials.lam, strict=True)],
            1e-6,
        )
        yield Row(
            f"Tracked sweep, {10 * count:,} trials",
            mine.seconds,
            "stock stack",
            theirs.seconds,
            target,
        )

    importing = timed(lambda: process(sys.executable, "-c", "import sklearn.linear_model")).seconds
    for argument in ("--help", "degre=2"):
        mine = timed(
            lambda argument=argument: subprocess.run([*REGKIT, argument], capture_output=True)
        )
        yield Row(f"`regkit {argument}`", mine.seconds, "importing scikit-learn", importing, 2)
