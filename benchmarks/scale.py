"""Time and peak memory of whole tracked sweeps with figures, as rows and trials grow tenfold."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from pyarrow import csv, parquet

from benchmarks.harness import duration, once, process
from benchmarks.reading import write_csv

# The kernel's own record of the peak, which a child does not inherit from this large process.
MEASURED = """
import sys, re
from regkit.cli.main import main
assert main(sys.argv[1:]) == 0
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def rows() -> Iterator[str]:
    yield "\n| Sweep, with `n_jobs=1` | Time | Peak memory |\n|---|--:|--:|"
    jobs = {}
    files = [write_csv(Path(f"{count}.csv"), count, 8) for count in (500_000, 5_000_000)]
    parquet.write_table(csv.read_csv(files[-1]), "5000000.parquet")
    for file in (*files, Path("5000000.parquet")):
        kind = {".csv": "CSV", ".parquet": "Parquet"}[file.suffix]
        job = f"{int(file.stem):,} × 8 from {kind}, degrees 1 to 3"
        jobs[job] = f"dataset={file}", "target=y", "degree=1,2,3"
    for count in (100, 1_000):
        jobs[f"{10 * count:,} trials"] = (
            "dataset.n=400",
            "degree=range(1,11)",
            f"lam=logspace(-6,2,{count})",
        )
    for job, settings in jobs.items():
        timing = once(partial(process, sys.executable, "-c", MEASURED, *settings, "n_jobs=1"))
        peak = int(timing.answer.split()[-1]) * 1024 / 1e9
        yield f"| {job} | {duration(timing.seconds)} | {peak:.2f} GB |"
