"""All that a sweep found, whether it was just computed or is read back from its folder."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import numpy as np
import pandas as pd

from regkit.config.schema import Run
from regkit.models.fitted import Model
from regkit.search import workers
from regkit.search.exhibits import EXHIBITS
from regkit.search.ledger import Ledger, Piece
from regkit.search.problem import Problem, with_outer
from regkit.search.solved import Solved
from regkit.search.summary import Summary, summaries
from regkit.search.tables import TABLES
from regkit.support.lazy import lazy
from regkit.support.threads import single_threaded_blas

T = TypeVar("T")


class Outcome(ABC):
    def __init__(self) -> None:
        self.tables: dict[str, pd.DataFrame] = {}
        self.exhibits: dict[tuple[str, int], pd.DataFrame | None] = {}

    def table(self, name: str) -> pd.DataFrame:
        if name not in self.tables:
            self.tables[name] = self._table(name)
        return self.tables[name]

    def exhibit(self, name: str, problem: int) -> pd.DataFrame | None:
        """Numbers that only a figure needs; None where there are none to be had."""
        if (name, problem) not in self.exhibits:
            self.exhibits[name, problem] = self._exhibit(name, problem)
        return self.exhibits[name, problem]

    @lazy
    def summaries(self) -> list[Summary]:
        return self._summaries()

    @lazy
    def families(self) -> list[list[Summary]]:
        """Problems that differ only in their seed."""
        families: dict[str, list[Summary]] = {}
        for summary in self.summaries:
            families.setdefault(summary.family, []).append(summary)
        return list(families.values())

    @abstractmethod
    def model(self, problem: int) -> Model | None: ...

    @abstractmethod
    def _table(self, name: str) -> pd.DataFrame: ...

    @abstractmethod
    def _exhibit(self, name: str, problem: int) -> pd.DataFrame | None: ...

    @abstractmethod
    def _summaries(self) -> list[Summary]: ...


class Computed(Outcome):
    def __init__(self, problems: Sequence[Solved]) -> None:
        super().__init__()
        self.problems = problems

    def model(self, problem: int) -> Model | None:
        return self.problems[problem].model

    def _table(self, name: str) -> pd.DataFrame:
        return self._pinned(lambda: TABLES[name](self.problems))

    def _exhibit(self, name: str, problem: int) -> pd.DataFrame | None:
        columns = self._pinned(lambda: EXHIBITS[name](self.problems[problem]))
        return None if columns is None else pd.DataFrame(columns)

    def _summaries(self) -> list[Summary]:
        return self._pinned(lambda: summaries(self.problems))

    @staticmethod
    def _pinned(work: Callable[[], T]) -> T:
        with single_threaded_blas(), np.errstate(all="ignore"):
            return work()


def solve(
    problems: Sequence[Problem],
    run: Run,
    known: Iterable[tuple[int, Piece]] = (),
    keep: workers.Keep | None = None,
) -> Computed:
    """Compute what `known` lacks, and select."""
    everything = list(with_outer(problems))
    ledgers = {problem: Ledger(problem) for problem in everything}
    for number, piece in known:
        ledgers[everything[number]].enter(piece)
    workers.compute(everything, list(ledgers.values()), run, keep)
    solved, first = [], 0
    for problem in problems:
        outer = [Solved(part, ledgers[part]) for part in problem.outer]
        solved.append(Solved(problem, ledgers[problem], first, outer))
        first += len(problem.trials)
    return Computed(solved)
