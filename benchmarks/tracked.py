"""Whole processes: a tracked sweep beside two made by hand, and the command line's start."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import REGKIT, Row, agree, curved, once, process, timed

PEERS = Path(__file__).with_name("peers")
DEGREES = "degree=range(1,11)"
OURS = [*REGKIT, "dataset=data.csv", "target=y", "split=blocks", "test_size=0", DEGREES]
GRID_SEARCH, HYDRA = "`GridSearchCV` and `log_batch`", "a Hydra job for each trial"


def assert_same_errors(client) -> None:
    """Those of regkit's latest sweep, and of the peer's."""
    trials = pd.read_csv(max(Path("outputs/data").glob("*/trials.csv"), key=os.path.getmtime))
    runs = (run.data for run in client.search_runs(["0"], max_results=len(trials)))
    found = {(int(r.params["degree"]), float(r.params["lam"])): r.metrics["val_mse"] for r in runs}
    agree(trials.val_mse, [found[key] for key in zip(trials.degree, trials.lam, strict=True)], 1e-6)


def sweeps() -> Iterator[Row]:
    import mlflow

    x, y = curved(400, 1)
    pd.DataFrame({"x": x[:, 0], "y": y}).to_csv("data.csv", index=False)
    store = f"sqlite:///{Path.cwd()}/peers.db"
    client = mlflow.MlflowClient(store)  # built beforehand: two workers cannot both create it
    env = os.environ | {"MLFLOW_TRACKING_URI": store, "STOCK_DATA": f"{Path.cwd()}/data.csv"}
    peer = partial(process, sys.executable, env=env)

    for count in (20, 100):
        lams = ",".join(map(repr, np.logspace(-4, 2, count).tolist()))
        job, ours = f"Tracked sweep, {10 * count:,} trials", partial(process, *OURS, f"lam={lams}")
        cold = os.environ | {"XDG_CACHE_HOME": f"{Path.cwd()}/cache", "NUMBA_CACHE_DIR": "numba"}
        first = once(partial(ours, env=cold)) if count == 20 else None
        mine = timed(ours).seconds
        search = partial(peer, PEERS / "grid_search.py", "data.csv", lams)
        # Starting workers pays only in the larger sweep, so the smaller tries both ways.
        ways = [timed(partial(search, jobs), warm=False) for jobs in ((1, -1) if first else (-1,))]
        theirs = min(way.seconds for way in ways)
        assert_same_errors(client)
        yield Row(job, mine, GRID_SEARCH, theirs, 10)
        if first:
            yield Row("The very first, with no store or caches", first.seconds, GRID_SEARCH, theirs)
            hydra = PEERS / "stock.py", "-m", "hydra/launcher=joblib", DEGREES, f"lam={lams}"
            theirs = once(partial(peer, *hydra)).seconds
            assert_same_errors(client)
            yield Row(job, mine, HYDRA, theirs, 10)


def rows() -> Iterator[Row]:
    yield from sweeps()
    importing = timed(partial(process, sys.executable, "-c", "import sklearn.linear_model")).seconds
    for argument in ("--help", "degre=2"):
        mine = timed(partial(subprocess.run, [*REGKIT, argument], capture_output=True))
        yield Row(f"`regkit {argument}`", mine.seconds, "importing scikit-learn", importing, 2)
