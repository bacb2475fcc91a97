"""python -m benchmarks [NAME ...]"""

import os
import sys
import warnings
from contextlib import chdir
from importlib import import_module
from tempfile import TemporaryDirectory

from benchmarks.harness import HEADER

WITH_PEERS = (
    "tracked",
    "ridge",
    "lasso",
    "structure",
    "neighbors",
    "outside",
    "descent",
    "single",
    "reading",
)
OTHERS = ("report", "scale", "width", "digits")

if __name__ == "__main__":
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ["PYTHONWARNINGS"] = "ignore"
    warnings.simplefilter("ignore")
    names = sys.argv[1:] or [*WITH_PEERS, *OTHERS]
    if unknown := set(names) - {*WITH_PEERS, *OTHERS}:
        sys.exit(f"No benchmark is called {unknown.pop()}. Choose from {WITH_PEERS + OTHERS}.")
    if names[0] in WITH_PEERS:
        print(HEADER)
    for module in [import_module(f"benchmarks.{name}") for name in names]:
        with TemporaryDirectory() as scratch, chdir(scratch):
            for row in module.rows():
                print(row, flush=True)
