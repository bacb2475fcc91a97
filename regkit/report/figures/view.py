"""What one figure looks at: the problems of a result that differ only in their seed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from regkit.models.delivered import Model
from regkit.results.names import trial_name, value_in_words
from regkit.results.summary import Summary, describe
from regkit.results.sweep_result import SweepResult
from regkit.support.lazy import lazy

Row = Any  # one trial, as a pandas Series
_WORDS = {
    "basis": "{}",
    "penalty": "{}",
    "degree": "degree {}",
    "target_transform": "{} target",
    "lam": "λ = {}",
    "neighbors": "k = {}",
    "bandwidth": "bandwidth {}",
}
_USUAL = (("basis", "polynomial"), ("target_transform", "none"))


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
        return self.result.rows_of("trials", self.summary.number).set_index("trial", drop=False)

    @lazy
    def trials(self) -> pd.DataFrame:
        """`own`, with the errors `train`, `val`, `low` and `high`.

        One seed gives a standard error each way. Several give medians and the middle 80%.
        """
        own = self.own
        every = self._of_every_seed if self.pools_seeds else own
        if len(self.summary.targets) > 1:
            train, val = (np.sqrt((1 - every[f"{p}_r2"]).clip(lower=0)) for p in ("train", "val"))
        else:
            train, val = every.train_rmse, every.val_rmse
        if not self.pools_seeds:
            spread = (own.val_mse_se / own.val_mse / 2).clip(upper=0.5) * val
            return own.assign(train=train, val=val, low=val - spread, high=val + spread)

        def by_seed(values: pd.Series) -> pd.DataFrame:
            return pd.DataFrame(np.reshape(values, (len(self.family), -1)), columns=own.index)

        low, middle, high = by_seed(val).quantile([0.1, 0.5, 0.9]).to_numpy()
        pooled = own.assign(train=by_seed(train).median(), val=middle, low=low, high=high)
        # With lam=auto each seed has its own grid, whose steps are matched by their place in it.
        return pooled.assign(lam=by_seed(every.lam).median())

    @lazy
    def pools_seeds(self) -> bool:
        """Whether there are several seeds with the same trials. A random search draws its own."""
        is_drawn = "n_trials" in self.own and self.own.n_trials.notna().any()
        if len(self.family) == 1 or is_drawn:
            return False
        return len(self._of_every_seed) == len(self.own) * len(self.family)

    @property
    def seeds_shown(self) -> str:
        if len(self.family) == 1:
            return ""
        return f"{'medians' if self.pools_seeds else 'the first'} of {len(self.family):,} seeds"

    @lazy
    def _of_every_seed(self) -> pd.DataFrame:
        table = self.result.table("trials")
        return table[table.problem.isin([summary.number for summary in self.family])]

    @property
    def descends(self) -> bool:
        return bool(self.own.trial.isin(self.result.table("history").trial).any())

    @property
    def band_name(self) -> str:
        return (
            f"middle 80% of {len(self.family)} seeds" if self.pools_seeds else "± 1 standard error"
        )

    @property
    def part(self) -> str:
        """Of the rows, on which the trials are ranked."""
        return "validation" if self.summary.folds else "training"

    @property
    def ranking(self) -> str:
        return "val" if self.summary.folds else "train"

    def best(self, among: pd.DataFrame) -> Row | None:
        """The selected trial if it is among these, or else the one with the lowest error."""
        if not self.pools_seeds and self.summary.selected in among.index:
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

    @property
    def choice(self) -> str:
        """The selected trial in full, where `label` has only what tells a trial from the others."""
        if self.summary.selected is None:
            return ""
        row: Row = self.own.loc[self.summary.selected]
        return trial_name(row.dropna().to_dict(), self.summary.varied)

    def label(self, trial: Any, *free: str) -> str:
        """By the settings that tell it from the others, but for the `free` ones."""
        row = self.own.loc[trial]
        settings = self.held(row, *free)
        if "solver" in settings and self._implies_its_solver(row):
            del settings["solver"]
        return in_words(settings) or (
            "" if free else str(row["basis" if "basis" in settings else "solver"])
        )

    def _implies_its_solver(self, row: Row) -> bool:
        """As k does for knn: no other solver has these settings, with this basis and penalty."""
        own, alike = self.own, np.ones(len(self.own), dtype=bool)
        others = [name for name in self.summary.varied if name != "solver"]
        for name in others:
            if name in ("basis", "penalty") and pd.notna(row[name]):
                alike &= (own[name] == row[name]).to_numpy()
            else:
                alike &= own[name].isna().to_numpy() == pd.isna(row[name])
        is_named = any(name in _WORDS and pd.notna(row[name]) for name in others)
        return is_named and own.solver[alike].nunique() == 1


def in_words(settings: Mapping[str, Any]) -> str:
    """ridge, degree 9, λ = 0.001. What is usual, such as an untransformed target, goes unsaid."""
    said = {name: value for name, value in settings.items() if (name, value) not in _USUAL}
    return ", ".join(
        _WORDS[name].format(value_in_words(name, value))
        if name in _WORDS
        else symbols(describe({name: value}))
        for name, value in said.items()
    )


def symbols(text: str) -> str:
    return text.replace("lam=", "λ=").replace("lr=", "α=").replace("solver=", "")
