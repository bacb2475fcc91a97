"""The other features, each as a whole command, on a small and a large file."""

import os
import subprocess
from collections.abc import Iterator
from functools import partial
from time import perf_counter

import numpy as np
import pandas as pd

from benchmarks.harness import REGKIT, curved, duration, once, process
from regkit.cli.library import Library

SIZES = (500, 30_000)
NUMERIC = "features=[x0,x1,x2,x3]"
RIDGE = ("target=y", NUMERIC, "degree=1,2,3", "lam=auto")
SGD = ("target=y", NUMERIC, "degree=1,2,3", "solver=sgd", "lr=0.0001,0.001", "epochs=200")
JOBS = {
    "Ridge, 90 trials": RIDGE,
    "Lasso, 90 trials": (*RIDGE, "penalty=lasso"),
    "Leave-one-out, least squares": ("target=y", NUMERIC, "degree=1,2,3", "cv=loo"),
    "Leave-one-out, ridge": (*RIDGE, "cv=loo"),
    "Nested validation": (*RIDGE, "nested=5"),
    "20 seeds": (*RIDGE, "seed=range(0,20)"),
    "50 targets": ("target=y", "lags=20", "horizon=50", "lam=auto"),
    "Text columns, with gaps filled": ("target=y", "degree=1,2", "lam=auto", "missing=median"),
    "`knn`, 20 values of k": ("target=y", NUMERIC, "solver=knn", "neighbors=range(1,21)"),
    "`kernel`, 4 bandwidths": ("target=y", NUMERIC, "solver=kernel", "bandwidth=0.1,0.2,0.5,1"),
    "SGD, 6 trials": SGD,
    "Least squares, with intervals and p-values": ("target=y", NUMERIC, "degree=3"),
    "Splines": ("target=y", "basis=spline"),
    "`regkit auto`": ("experiment=auto", "target=y"),
}
MANY_TRIALS = {
    "500 seeds × 10 degrees": ("seed=range(0,500)", "degree=range(0,10)"),
    "2,000 descents": ("solver=gd", "lr=logspace(-3,0,2000)"),
}


def seconds(*arguments: str) -> str:
    return duration(once(partial(process, *REGKIT, *arguments)).seconds)


def rows() -> Iterator[str]:
    for count in SIZES:
        (x, y), random = curved(count, 4, seed=7), np.random.default_rng(7)
        table = pd.DataFrame(x, columns=["x0", "x1", "x2", "x3"]).assign(y=y)
        table["town"] = random.choice([f"town {i}" for i in range(30)], count)
        table["patchy"] = np.where(
            random.uniform(size=count) < 0.1, np.nan, random.normal(size=count)
        )
        table.to_csv(f"{count}.csv", index=False)
    yield f"\n| Whole command | {' | '.join(f'{n:,} rows' for n in SIZES)} |\n|---|--:|--:|"
    for number, (job, settings) in enumerate(JOBS.items()):
        times = [seconds(f"dataset={n}.csv", f"output_dir={number}_{n}", *settings) for n in SIZES]
        yield f"| {job} | {' | '.join(times)} |"
    times = [seconds("predict", f"0_{n}", f"{n}.csv") for n in SIZES]
    yield f"| `regkit predict` | {' | '.join(times)} |"
    times = [seconds("compare", f"0_{n}", f"1_{n}") for n in SIZES]
    yield f"| `regkit compare` | {' | '.join(times)} |"
    yield from others()


def others() -> Iterator[str]:
    yield "\n| Whole command | Time |\n|---|--:|"
    for job, settings in MANY_TRIALS.items():
        yield f"| {job} | {seconds(*settings)} |"
    studies = {
        name: once(partial(process, *REGKIT, f"experiment={name}")).seconds
        for name in Library.of(None).studies
    }
    ranked = sorted(studies, key=studies.get)
    for word, name in (("quickest", ranked[0]), ("slowest", ranked[-1])):
        yield f"| The {word} study, `{name}` | {duration(studies[name])} |"
    for solver in ("penalty=lasso", "solver=sgd"):
        cold = os.environ | {"NUMBA_CACHE_DIR": solver}
        first = once(partial(process, *REGKIT, solver, "lam=1", env=cold)).seconds
        yield f"| The very first `{solver}`, with Numba compiling | {duration(first)} |"
    start = perf_counter()
    with subprocess.Popen([*REGKIT, "ui"], stdout=subprocess.PIPE, text=True) as ui:
        try:
            server = ui.stdout.readline().split()[-1].partition("/#")[0]
            yield f"| `regkit ui`, until its link works | {duration(perf_counter() - start)} |"
            time = seconds("dataset=500.csv", *RIDGE, f"tracking_uri={server}", "name=remote")
            yield f"| Ridge, 90 trials, to a `mlflow server` on the same cores | {time} |"
        finally:
            ui.terminate()
