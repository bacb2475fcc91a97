"""Time and peak memory of whole tracked sweeps with figures, as rows and trials grow tenfold."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.harness import duration, process, timed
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
    for count in (500_000, 5_000_000):
        file = write_csv(Path(f"{count}.csv"), count, 8)
        jobs[f"{count:,} × 8 from CSV, degrees 1 to 3"] = (
            f"dataset={file}",
            "target=y",
            "degree=1,2,3",
        )
    for count in (100, 1_000):
        jobs[f"{10 * count:,} trials"] = (
            "dataset.n=400",
            "degree=range(1,11)",
            f"lam=logspace(-6,2,{count})",
        )
    for job, settings in jobs.items():
        timing = timed(partial(process, sys.executable, "-c", MEASURED, *settings, "n_jobs=1"))
        peak = int(timing.answer.split()[-1]) * 1024 / 1e9
        yield f"| {job} | {duration(timing.seconds)} | {peak:.2f} GB |"
