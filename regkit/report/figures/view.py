"""What one figure looks at: the problems of a result that differ only in their seed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regkit.models.delivered import Model
from regkit.results.summary import Summary, describe
from regkit.results.sweep_result import SweepResult
from regkit.support.lazy import lazy

Row = Any  # one trial, as a pandas Series


@dataclass(frozen=True, eq=False)
class View:
    result: SweepResult
    family: Sequence[Summary]

    @property
    def summary(self) -> Summary:
        """The first seed's, which is the one shown where a figure has room for only one."""
        return self.family[0]

    @property
    def target(self) -> str:
        return self.summary.targets[0]

    @property
    def error_name(self) -> str:
        several = len(self.summary.targets) > 1
        return "√(1 − R²), over the targets" if several else f"RMSE of {self.target}"

    @property
    def model(self) -> Model | None:
        return self.result.model(self.summary.number)

    def exhibit(self, name: str) -> pd.DataFrame:
        table = self.result.exhibit(name, self.summary.number)
        assert table is not None
        return table

    @lazy
    def own(self) -> pd.DataFrame:
        """The first seed's trials, by their number."""
        trials = self.result.table("trials")
        return trials[trials.problem == self.summary.number].set_index("trial", drop=False)

    @lazy
    def trials(self) -> pd.DataFrame:
        """`own`, with the errors `train`, `val`, `low` and `high`.

        One seed gives a standard error each way. Several give medians and the middle 80%.
        """
        table, own = self.result.table("trials"), self.own
        every = table[table.problem.isin([summary.number for summary in self.family])]
        if len(self.summary.targets) > 1:
            train, val = (np.sqrt((1 - every[f"{p}_r2"]).clip(lower=0)) for p in ("train", "val"))
        else:
            train, val = every.train_rmse, every.val_rmse
        if len(self.family) == 1 or len(every) != len(own) * len(self.family):
            train, val = np.array(train)[: len(own)], np.array(val)[: len(own)]
            spread = (own.val_mse_se / own.val_mse / 2).clip(upper=0.5).to_numpy() * val
            return own.assign(train=train, val=val, low=val - spread, high=val + spread)
        train, val = (pd.DataFrame(np.reshape(e, (len(self.family), -1))) for e in (train, val))
        low, middle, high = val.quantile([0.1, 0.5, 0.9]).to_numpy()
        return own.assign(train=train.median().to_numpy(), val=middle, low=low, high=high)

    @property
    def descends(self) -> bool:
        return bool(self.own.trial.isin(self.result.table("history").trial).any())

    @property
    def band_name(self) -> str:
        seeds = len(self.family)
        return f"median and middle 80% of {seeds} seeds" if seeds > 1 else "± 1 standard error"

    @property
    def ranking(self) -> str:
        return "val" if self.summary.folds else "train"

    def best(self, among: pd.DataFrame) -> Row | None:
        """The selected trial if it is among these, or else the one with the lowest error."""
        if len(self.family) == 1 and self.summary.selected in among.index:
            return among.loc[self.summary.selected]
        errors = among[self.ranking].dropna()
        return among.loc[errors.index[int(errors.argmin())]] if len(errors) else None

    def around(self, anchor: Row, *free: str) -> pd.DataFrame:
        """The trials that differ from `anchor` only in the `free` settings."""
        trials, keep = self.trials, np.ones(len(self.trials), dtype=bool)
        for name in self.held(anchor, *free):
            keep &= (trials[name] == anchor[name]).to_numpy()
        return trials[keep].dropna(subset=list(free)).sort_values(list(free))

    def held(self, anchor: Row, *free: str) -> dict[str, Any]:
        names = (name for name in self.summary.varied if name not in free)
        return {name: anchor[name] for name in names if pd.notna(anchor[name])}

    def verdict(self, trial: Any) -> str:
        return str(self.own.verdict.dropna().get(trial, ""))

    def label(self, trial: Any) -> str:
        row = self.own.loc[trial]
        return symbols(describe(self.held(row)) or f"solver={row['solver']}")


def symbols(text: str) -> str:
    return text.replace("lam=", "λ=").replace("lr=", "α=").replace("solver=", "")
