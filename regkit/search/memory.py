"""Sweeps that would not fit in memory, besides those with too many features or terms."""

from collections import Counter
from collections.abc import Iterable, Sequence

from regkit.config import limits
from regkit.config.schema import Columns, Source, Validation
from regkit.data.dataset import Dataset
from regkit.search.grid import Case
from regkit.support.arrays import Array

BYTES_PER_FOLD = 400  # Python's objects that say which rows it has


def refuse_large_split(dataset: Dataset, validation: Validation) -> None:
    if validation.cv == "loo" and dataset.groups is None:
        rows = len(dataset.observations.y)
        needed = BYTES_PER_FOLD * rows * (1 + (validation.nested or 0))
        limits.refuse_bytes(needed, limits.MACHINE_BYTES, f"cv=loo on {rows:,} rows", "Use cv=10.")


class HeldRows:
    """Every problem's rows stay in memory to the end, so many small problems can be too much."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self._problems = len(cases)
        self._waiting = Counter((case.source, case.columns) for case in cases)
        self._last: tuple[Source, Columns] | None = None
        self._seen: set[int] = set()  # problems may share an array
        self._bytes = 0

    def add(self, case: Case, arrays: Iterable[Array | None]) -> None:
        new = {id(a): a.nbytes for a in arrays if a is not None and id(a) not in self._seen}
        self._seen.update(new)
        self._bytes += (added := sum(new.values()))
        self._waiting[data := (case.source, case.columns)] -= 1
        # The second problem on some data shows what each further one will add.
        to_come = added * self._waiting[data] if data == self._last else 0
        self._last = data
        limits.refuse_bytes(
            self._bytes + to_come,
            limits.MACHINE_BYTES,
            f"The rows of the {self._problems:,} problems",
            "Sweep fewer seeds or data settings at a time, or use fewer rows.",
        )
