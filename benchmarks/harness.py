"""Timing side by side, and the rows of the table."""

import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np

REGKIT = [sys.executable, "-m", "regkit"]
REPEATS = 7
ENOUGH_SECONDS = 8  # after these, three timings do


@dataclass(frozen=True)
class Timing:
    seconds: float
    answer: Any


@dataclass(frozen=True)
class Row:
    job: str
    ours: float
    peer: str
    theirs: float
    target: float | None = None

    def __str__(self) -> str:
        ratio = self.theirs / self.ours
        goal = "" if self.target is None else f"{round(self.target, 2):g}×"
        goal += " **missed**" if self.target and ratio < self.target else ""
        shown = f"{ratio:,.0f}" if ratio >= 20 else f"{ratio:.1f}" if ratio >= 1 else f"{ratio:.2f}"
        cells = self.job, duration(self.ours), self.peer, duration(self.theirs), f"{shown}×", goal
        return f"| {' | '.join(cells)} |"


HEADER = "| Job | regkit | Peer | Its time | Ratio | Target |\n|---|--:|---|--:|--:|---|"


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def timed(work: Callable[[], Any], warm: bool = True) -> Timing:
    """The median time, after a first call that warms caches and compiles."""
    if warm:
        work()
    times: list[float] = []
    while (
        len(times) < 3 or (len(times) < REPEATS and sum(times) < ENOUGH_SECONDS) or sum(times) < 1.5
    ):
        start = perf_counter()
        answer = work()
        times.append(perf_counter() - start)
    return Timing(median(times), answer)


def once(work: Callable[[], Any]) -> Timing:
    start = perf_counter()
    answer = work()
    return Timing(perf_counter() - start, answer)


def fastest(peers: Mapping[str, Callable[[], Any]]) -> tuple[str, Timing]:
    """Each peer runs once; those within reach of the lead are then timed in full."""
    first = {name: once(work).seconds for name, work in peers.items()}
    close = [name for name, seconds in first.items() if seconds < 3 * min(first.values()) + 1]
    timings = {name: timed(peers[name], warm=False) for name in close}
    return min(timings.items(), key=lambda pair: pair[1].seconds)


def agree(ours: Any, theirs: Any, tolerance: float) -> None:
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, err_msg="the answers differ")


def process(*command: Any, **options: Any) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return done.stdout


def curved(rows: int, features: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Correlated features, and a target that needs their products."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, features)) + 0.5 * random.normal(size=(rows, 1))
    return x, np.sin(x[:, 0]) + x[:, 0] * x[:, -1] + x[:, -1] + random.normal(size=rows)
