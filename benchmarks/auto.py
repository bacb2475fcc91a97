"""`regkit auto` as a whole command on real data, and on a million rows.

    python -m benchmarks.auto FOLDER

FOLDER holds CSV files whose last column is the target. The ratio is of the selected model's test
RMSE to that of the spline model, which is fitted to the same training rows.
"""

import os
import sys
from contextlib import chdir
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

import pandas as pd

import regkit
from benchmarks.harness import REGKIT, curved, duration, once, process
from benchmarks.scale import MEASURED


def main(paths: list[Path]) -> None:
    process(*REGKIT, "experiment=auto")  # makes the store, and has Numba compile
    print("| Data set | Time | RMSE / the spline's |\n|---|--:|--:|")
    ratios = []
    for path in paths:
        target = f"target={pd.read_csv(path, nrows=0).columns[-1]}"
        timing = once(partial(process, *REGKIT, "auto", path, target, f"output_dir={path.stem}"))
        alone = "basis=spline", "cv=none", "plots=false", "tracking_uri=none"
        spline = regkit.run(f"dataset={path}", target, *alone)
        ratios.append(regkit.load(path.stem).trials.test_rmse.max() / spline.trials.test_rmse[0])
        print(f"| {path.stem} | {duration(timing.seconds)} | {ratios[-1]:.3f} |", flush=True)
    print(f"| Geometric mean | | {geometric_mean(ratios):.3f} |")

    x, y = curved(1_000_000, 10)
    pd.DataFrame(x).add_prefix("x").assign(y=y - y.min() + 1).to_parquet("million.parquet")
    # With one worker the process holds all the memory that is used.
    command = sys.executable, "-c", MEASURED, "auto", "million.parquet", "target=y", "n_jobs=1"
    timing = once(partial(process, *command))
    peak = int(timing.answer.split()[-1]) * 1024 / 1e9
    print(f"\n1,000,000 × 10, on one core: {duration(timing.seconds)} and {peak:.2f} GB.")


if __name__ == "__main__":
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    files = sorted(Path(sys.argv[1]).resolve().glob("*.csv"))
    with TemporaryDirectory() as scratch, chdir(scratch):
        main(files)
