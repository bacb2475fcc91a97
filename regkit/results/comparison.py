"""Methods' test scores over data sets and seeds, from one sweep or several.

Only scores from the same data and the same test rows are ranked against each other.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regkit.analysis.methods import method_name
from regkit.analysis.paired import NEGLIGIBLE, paired_test
from regkit.config.schema import is_parameter
from regkit.errors import counted
from regkit.results.schema import setting_columns
from regkit.results.summary import Summary, describe
from regkit.results.sweep_result import SweepResult
from regkit.support.arrays import Array

COLUMNS = (
    *("dataset", "method", "test_rmse", "se", "rank"),
    *("difference", "difference_se", "p_value", "wins", "splits"),
)


class Comparison(NamedTuple):
    """A row for each data set and method, and what could not be paired."""

    table: pd.DataFrame
    notes: list[str]

    @property
    def ranks(self) -> pd.DataFrame:
        """A row for each data set that ranks all the methods, and a column for each method."""
        return self.table.pivot(index="dataset", columns="method", values="rank").dropna()

    @property
    def mean_ranks(self) -> "pd.Series[float]":
        """The best first; empty unless there are several data sets and methods."""
        if min(self.ranks.shape) < 2:
            return pd.Series(dtype=float)
        return self.ranks.mean().sort_values(kind="stable")


class SplitKey(NamedTuple):
    """All that decides which rows are fitted and which are tested."""

    digest: str
    way: str
    seed: int | None  # None where it does not move the test rows
    train_rows: int
    test_rows: int


@dataclass(frozen=True, eq=False)
class Repeats:
    """One sweep's problems that differ only in their seed.

    `rmse` and `se` have a row for each split, in the order of `splits`, and a column for each
    method.
    """

    source: str
    dataset: str
    settings: dict[str, Any]
    splits: list[SplitKey]
    rmse: pd.DataFrame
    se: pd.DataFrame


def compare_results(results: Mapping[str, SweepResult]) -> Comparison:
    """`results` are by the name that the notes call them."""
    groups: list[list[Repeats]] = []
    notes = []
    for source, result in results.items():
        found = list(_repeats_of(source, result))
        if lacking := len(result.seed_groups) - len(found):
            notes.append(f"Left out {counted(lacking, 'problem')} of {source} with no test score.")
        for repeats in found:
            if group := next((g for g in groups if _shared_splits([*g, repeats])), None):
                group.append(repeats)
            else:
                groups.append([repeats])
    if not groups:
        return Comparison(pd.DataFrame(columns=list(COLUMNS)), notes)

    names = _distinct([(group[0].dataset, group[0]) for group in groups])
    tables = [_rank(name, group) for name, group in zip(names, groups, strict=True)]
    table = pd.concat(tables, ignore_index=True)
    if table["rank"].notna().all():
        table = table.astype({"rank": int})
    notes += _on_pairing(dict(zip(names, groups, strict=True)), len(results))
    notes += [
        f"{row['method']} has no score on some splits of {row['dataset']}, so it is not ranked."
        for row in table[table["rank"].isna()].to_dict("records")
    ]
    return Comparison(table, notes)


def _repeats_of(source: str, result: SweepResult) -> Iterator[Repeats]:
    trials = result.table("trials")
    names = [name for name in setting_columns(trials.columns) if not is_parameter(name)]
    firsts = trials.drop_duplicates("problem").set_index("problem")[names].to_dict("index")
    scores = _method_scores(result)
    scores = scores[np.isfinite(scores.test_rmse)]
    for family in result.seed_groups:
        keys = {summary.number: _split_key(summary, firsts[summary.number]) for summary in family}
        own = scores[scores.problem.isin(keys)]
        if not len(own):
            continue
        splits = list(dict.fromkeys(keys[number] for number in own.problem))
        position = {split: index for index, split in enumerate(splits)}
        # Seeds that share their test rows are one split, with their mean score.
        by_split = own.assign(split=[position[keys[number]] for number in own.problem])
        means = by_split.groupby(["split", "method"], sort=False)[["test_rmse", "test_rmse_se"]]
        wide = means.mean().unstack().sort_index()
        settings = {n: v for n, v in firsts[family[0].number].items() if n != "seed"}
        rmse, se = (pd.DataFrame(wide[name]) for name in ("test_rmse", "test_rmse_se"))
        yield Repeats(
            source, family[0].dataset, {str(n): v for n, v in settings.items()}, splits, rmse, se
        )


def _method_scores(result: SweepResult) -> pd.DataFrame:
    """A folder from before the `methods` table has only its selected trials' test scores."""
    if len(methods := result.table("methods")):
        return methods
    trials = result.table("trials")
    selected = trials[trials.selected]
    parts = selected.reindex(columns=["solver", "basis", "penalty"]).to_numpy(object)
    names = [method_name(*(v if pd.notna(v) else None for v in row)) for row in parts]
    return selected[["problem", "test_rmse"]].assign(method=names, test_rmse_se=np.nan)


def _split_key(summary: Summary, settings: Mapping[Hashable, Any]) -> SplitKey:
    way = "column" if pd.notna(settings.get("split_column")) else settings["split"]
    seed = settings["seed"] if way == "shuffle" else None
    return SplitKey(summary.digest, way, seed, summary.rows["train"], summary.rows["test"])


def _shared_splits(group: Sequence[Repeats]) -> list[SplitKey]:
    common = set(group[0].splits).intersection(*(repeats.splits for repeats in group))
    return [split for split in group[0].splits if split in common]


def _rank(dataset: str, group: Sequence[Repeats]) -> pd.DataFrame:
    """One data set's rows of the table, from the splits that all of the group share."""
    splits = _shared_splits(group)
    methods = _distinct([(method, each) for each in group for method in each.rmse.columns])
    rows = [[each.splits.index(split) for split in splits] for each in group]
    rmse = pd.DataFrame(np.hstack([e.rmse.iloc[r] for e, r in zip(group, rows, strict=True)]))
    se = pd.DataFrame(np.hstack([e.se.iloc[r] for e, r in zip(group, rows, strict=True)]))

    means = rmse.mean(skipna=False).to_numpy()  # a mean over other splits is not comparable
    best = int(np.nan_to_num(means, nan=np.inf).argmin())
    is_equal = means <= means[best] * (1 + NEGLIGIBLE)
    difference_se = p_value = np.full(len(methods), np.nan)
    if len(splits) > 1:
        # Seeds draw generated data afresh, but only deal a file's rows out again.
        is_redealt = len({split.digest for split in splits}) < len(splits)
        overlap = splits[0].test_rows / splits[0].train_rows if is_redealt else 0
        test = paired_test(rmse.sub(rmse[best], axis=0).to_numpy().T, overlap)
        is_best = np.arange(len(methods)) == best
        difference_se = np.where(is_best, np.nan, test.se)
        p_value = np.where(is_best, np.nan, np.where(is_equal, 1, test.p_value))
    columns = {
        "dataset": dataset,
        "method": methods,
        "test_rmse": rmse.mean(),
        "se": rmse.sem() if len(splits) > 1 else se.iloc[0],
        "rank": _ranks(means),
        "difference": np.where(is_equal, 0, means - means[best]),
        "difference_se": difference_se,
        "p_value": p_value,
        "wins": rmse.le(rmse.min(axis=1) * (1 + NEGLIGIBLE), axis=0).sum(),
        "splits": rmse.count(),
    }
    return pd.DataFrame(columns).sort_values(["rank", "test_rmse"], kind="stable")


def _ranks(means: Array) -> Array:
    """1 plus the number of methods that are better by more than rounding."""
    better = (means[:, None] > means * (1 + NEGLIGIBLE)).sum(axis=1)
    return np.where(np.isnan(means), np.nan, 1.0 + better)


def _distinct(named: Sequence[tuple[str, Repeats]]) -> list[str]:
    """Names that occur twice gain the settings in which they differ, and their sweep."""
    names, seen = [], Counter[str]()
    for name, own in named:
        namesakes = [other for other_name, other in named if other_name == name]
        differing = {
            setting: value
            for setting, value in own.settings.items()
            if pd.notna(value) and any(o.settings.get(setting) != value for o in namesakes)
        }
        source = own.source if any(other.source != own.source for other in namesakes) else ""
        detail = ", ".join(filter(None, [source, describe(differing)]))
        full = f"{name} ({detail})" if detail else name
        seen[full] += 1
        names.append(full if seen[full] == 1 else f"{full} #{seen[full]}")
    return names


def _on_pairing(groups: Mapping[str, Sequence[Repeats]], n_sources: int) -> Iterator[str]:
    if n_sources < 2:
        return
    sources = {name: {repeats.source for repeats in group} for name, group in groups.items()}
    explained = {source for own in sources.values() if len(own) > 1 for source in own}
    for name, group in groups.items():
        shared = len(_shared_splits(group))
        for repeats in group:
            if len(repeats.splits) > shared:
                yield (
                    f"On {name}, only {shared} of the {len(repeats.splits)} splits of"
                    f" {repeats.source} are shared, and only those are used. Run all with the same"
                    " seeds."
                )
    for (a, (first, *_)), (b, (second, *_)) in combinations(groups.items(), 2):
        is_same_data = bool({s.digest for s in first.splits} & {s.digest for s in second.splits})
        if sources[a].isdisjoint(sources[b]) and (is_same_data or first.dataset == second.dataset):
            explained |= sources[a] | sources[b]
            why = "their data differ (rows, features, target, or the seed of generated data)"
            if is_same_data:
                why = "their splits differ. Run both with the same seed, test_size and split"
            yield f"{a} and {b} are not paired: {why}."
    for source in sorted(set().union(*sources.values()) - explained):
        yield f"{source} is not paired: no other result has its data."
