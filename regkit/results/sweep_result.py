"""All that a sweep found, whether it was just computed or is read back from its folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from regkit.models.delivered import Model
from regkit.results.summary import Summary
from regkit.support.lazy import lazy


@dataclass(frozen=True, eq=False)
class SweepResult:
    """Reading it fits nothing.

    Attributes
    ----------
    tables
        By name, as `results.schema` declares them.
    summaries
        Each problem's answer.
    models
        The selected models, by problem.
    exhibits
        The numbers that only figures need, by name and problem.
    exhibit_failures
        Why an exhibit that was asked for is not there.
    """

    tables: Mapping[str, pd.DataFrame]
    summaries: Sequence[Summary]
    models: Mapping[int, Model]
    exhibits: Mapping[tuple[str, int], pd.DataFrame] = field(default_factory=dict)
    exhibit_failures: Mapping[tuple[str, int], str] = field(default_factory=dict)

    def table(self, name: str) -> pd.DataFrame:
        return self.tables[name]

    def rows_of(self, name: str, problem: int) -> pd.DataFrame:
        table = self.table(name)
        return table[table.problem == problem]

    # These may be read from a folder on demand, and `get` would hide a KeyError of the reading.
    def model(self, problem: int) -> Model | None:
        return self.models[problem] if problem in self.models else None  # noqa: SIM401

    def exhibit(self, name: str, problem: int) -> pd.DataFrame | None:
        return self.exhibits[name, problem] if (name, problem) in self.exhibits else None  # noqa: SIM401

    @lazy
    def seed_groups(self) -> list[list[Summary]]:
        """Problems that differ only in their seed."""
        groups: dict[str, list[Summary]] = {}
        for summary in self.summaries:
            groups.setdefault(summary.family, []).append(summary)
        return list(groups.values())

    def with_run_ids(self, ids: Sequence[str]) -> "SweepResult":
        trials = self.tables["trials"].assign(run_id=list(ids))
        return replace(self, tables={**self.tables, "trials": trials})
