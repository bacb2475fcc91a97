"""What regkit refuses before any work starts. docs/scale.md gives the reasons."""

import os
from contextlib import suppress
from pathlib import Path

from regkit.errors import RegkitError
from regkit.support.numbers import readable

_CONTAINER_LIMITS = "/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"


def _machine_bytes() -> int:
    """This machine's memory, or its container's. Where neither is known, as good as no limit."""
    found = [2**62]
    with suppress(AttributeError, OSError, ValueError):  # Windows has no sysconf
        found.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # it holds "max" if there is no limit
            found.append(int(Path(file).read_text()))
    return min(found)


TERMS = 50_000
TRIALS = 100_000
COEFFICIENTS = 50_000_000  # trials × terms × targets
FOLD_SCORES = 200_000_000  # trials × folds × targets
MACHINE_BYTES = _machine_bytes()  # for a job's peak, working copies included
MEMORY_BYTES = min(16 * 2**30, MACHINE_BYTES)  # for the features, or for the factors
# Rows × (lagged features + targets). One setting turns a small file into gigabytes of windows, and
# a sweep holds them three times over: 7 GiB at this limit.
WINDOW_CELLS = 300_000_000
KERNEL_ROWS = 50_000
AUTO_TERMS = 400  # under max_terms=auto...
AUTO_OPERATIONS = 20_000_000_000  # ...and rows × terms²


def refuse_bytes(needed: float, limit: int, what: str, remedy: str) -> None:
    """`limit` is MEMORY_BYTES or MACHINE_BYTES."""
    if needed > limit:
        whose = "this machine has" if limit == MACHINE_BYTES else "the limit is"
        raise RegkitError(
            f"{what} would take about {readable(needed / 2**30)} GiB of memory; {whose}"
            f" {readable(limit / 2**30)} GiB. {remedy}"
        )
