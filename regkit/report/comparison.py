"""Ties, methods and the table over data sets and seeds, in words and small tables."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from regkit.analysis.paired import SIGNIFICANCE
from regkit.errors import counted
from regkit.report.blocks import Grid
from regkit.results.comparison import Comparison, compare_results
from regkit.results.summary import Summary
from regkit.results.sweep_result import SweepResult
from regkit.support.numbers import readable


def on_methods(result: SweepResult, summary: Summary) -> Iterator[str | Grid]:
    trials = result.rows_of("trials", summary.number)
    if len(methods := result.rows_of("methods", summary.number)) > 1:
        has_test = methods.test_rmse.notna().any()
        yield "Each method's best trial." + " Their test scores select nothing." * bool(has_test)
        rows = methods.merge(trials[["trial", "val_r2", "tied"]], on="trial")
        yield _without_empty_columns(
            [
                ["method", "trial", "val_rmse", "tied", "test_rmse ± se"],
                *(
                    [
                        row["method"],
                        str(row["trial"]),
                        readable(row["val_rmse"], 4),
                        {True: "yes", False: "no"}.get(row["tied"], ""),
                        plus_minus(row["test_rmse"], row["test_rmse_se"]),
                    ]
                    for row in rows.sort_values("val_r2", ascending=False, kind="stable").to_dict(
                        "records"
                    )
                ),
            ]
        )


def on_sweep(result: SweepResult) -> Iterator[str | Grid]:
    """For a sweep over seeds, or one that has several methods on several data sets."""
    has_seeds = len(result.summaries) > len(result.seed_groups)
    has_rivals = len(result.summaries) > 1 and result.table("methods").method.nunique() > 1
    if has_seeds or has_rivals:
        found = compare_results({"this sweep": result})
        if len(found.table):
            yield from on_comparison(found)


def on_comparison(comparison: Comparison) -> Iterator[str | Grid]:
    table = comparison.table
    rows = table.assign(has_rivals=table.dataset.duplicated(keep=False)).to_dict("records")
    if table.splits.max() > 1:
        counts = " or ".join(map(str, sorted(set(table.splits))))
        yield f"Test RMSE of each method's best trial: mean ± standard error over {counts} splits."
    else:
        yield "Test RMSE of each method's best trial, ± its standard error over the test rows."
    header = ["dataset", "method", "test_rmse", "rank", "behind the best", "p", "tied", "wins"]
    grid = _without_empty_columns([header, *map(_cells, rows)])
    yield grid
    if "p" in grid[0]:
        yield (
            "Differences are paired by split, with a variance corrected for shared rows. A method"
            f" is tied with the best if p ≥ {SIGNIFICANCE}, and wins a split with the lowest test"
            " RMSE."
        )
    elif table["rank"].max() > 1:
        yield "One set of test rows cannot tell a win from a tie. Sweep seed, with split=shuffle."
    if len(ranks := comparison.mean_ranks):
        listed = ", ".join(f"{method} {rank:.3g}" for method, rank in ranks.items())
        yield f"Mean rank over {len(comparison.ranks)} data sets: {listed}."
    yield from (f"Note: {note}" for note in comparison.notes)


def plus_minus(value: float, se: float) -> str:
    """The standard error has two digits, and the value as many decimals."""
    if pd.isna(value):
        return ""
    if not se > 0:
        return readable(value, 4)
    decimals = 1 - int(f"{se:.1e}".partition("e")[2])
    if not -6 <= decimals <= 6:
        return f"{readable(value, 4)} ± {readable(se, 2)}"
    return " ± ".join(f"{round(each, decimals):,.{max(decimals, 0)}f}" for each in (value, se))


def format_p_value(p: float) -> str:
    return "" if pd.isna(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def on_ties(trials: pd.DataFrame, summary: Summary) -> Iterator[str]:
    if summary.selected is None or "tied" not in trials or trials.val_rmse.count() < 2:
        return
    if summary.folds == 1:
        yield "One validation set cannot tell a win from a tie. Several folds can, as with cv=5."
    elif (others := int(trials.tied.eq(True).sum()) - 1) > 0:
        yield (
            f"Not a clear win: {counted(others, 'other trial')} {'is' if others == 1 else 'are'}"
            " tied with the best, within the noise of the folds."
        )
        best = trials.sort_values("val_r2", ascending=False).iloc[0]
        faulty = int((trials.tied.eq(True) & trials.verdict.isin(["underfit", "overfit"])).sum())
        if faulty and best.verdict == "good":
            yield (
                f"A tie only means that the folds cannot prove a difference: {faulty:,} of them"
                f" {'errs' if faulty == 1 else 'err'} enough more to be called underfit or overfit."
            )


def _cells(row: dict[Any, Any]) -> list[str]:
    p, is_ranked = row["p_value"], row["has_rivals"] and pd.notna(row["rank"])
    return [
        row["dataset"],
        row["method"],
        plus_minus(row["test_rmse"], row["se"]),
        f"{row['rank']:.0f}" if is_ranked else "",
        plus_minus(row["difference"], row["difference_se"]) if row["difference"] else "",
        format_p_value(p),
        "" if pd.isna(p) else "yes" if p >= SIGNIFICANCE else "no",
        f"{row['wins']} of {row['splits']}" if row["has_rivals"] else "",
    ]


def _without_empty_columns(grid: Grid) -> Grid:
    columns = [column for column in zip(*grid, strict=True) if any(column[1:])]
    return [list(row) for row in zip(*columns, strict=True)]
