"""The answer in words and small tables, as the terminal, the report and MLflow all give it."""

from collections.abc import Iterator, Sequence

import pandas as pd

from regkit.config.schema import is_parameter
from regkit.config.values import format_value
from regkit.errors import counted
from regkit.report import comparison, diagnostics
from regkit.report.blocks import Block, as_lines
from regkit.results.schema import setting_columns
from regkit.results.summary import Summary, wins
from regkit.results.sweep_result import SweepResult

LEADERS = 5
MOST_COLUMNS = 20  # of each type, on a terminal
MOST_FAMILIES = 6
_RESULTS = ("status", "train_rmse", "val_rmse", "val_mse_se", "val_r2", "test_rmse", "weight_norm")
_DETAILS = ("nonzero", "dof", "verdict", "tied", "selected", "diagnosis", "next_lr", "reason")
_SCORES = {"rmse": "RMSE", "r2": "R²", "mae": "MAE"}


def lines(result: SweepResult) -> Iterator[str]:
    """For a terminal."""
    for family in result.seed_groups[:MOST_FAMILIES]:
        summary = family[0]
        if summary.number:
            yield ""
        if summary.label:
            yield f"[{summary.label}]"
        yield from (on_data(summary), *on_columns(summary, MOST_COLUMNS), "")
        yield from as_lines([leaders(result, summary)])
        yield from ("", summary.finding, *(f"  {equation}" for equation in summary.equations))
        yield from (f"  {line}" for line in on_scores(summary))
        yield from as_lines(details(result, summary))
        yield from (f"Note: {note}" for note in summary.notes)
        if len(family) > 1 and wins(family):
            yield from ("", headline(family))
    if (more := len(result.seed_groups) - MOST_FAMILIES) > 0:
        yield f"\nThe report has {counted(more, 'more problem')}."
    if overall := list(comparison.on_sweep(result)):
        yield from ("", *as_lines(overall))


def details(result: SweepResult, summary: Summary) -> list[Block]:
    return [*comparison.on_problem(result, summary), *diagnostics.on_problem(result, summary)]


def varied(result: SweepResult) -> list[str]:
    """The settings that differ among trials or among problems."""
    trials = result.table("trials")
    columns = setting_columns(trials.columns)
    names = {name for summary in result.summaries for name in summary.varied}
    if len(result.summaries) > 1:
        names |= {n for n in columns if not is_parameter(n) and trials[n].nunique() > 1}
    return [name for name in columns if name in names]


def overview(result: SweepResult) -> pd.DataFrame:
    """The columns that tell the trials apart; selected trials come first, and then the best."""
    trials = result.table("trials")
    names = ["trial", *varied(result), *_RESULTS, *_DETAILS]
    ranked = trials.sort_values(["selected", "val_r2"], ascending=False, kind="stable")
    return ranked[[name for name in names if name in trials and trials[name].notna().any()]]


def headline(family: Sequence[Summary]) -> str:
    if len(family) == 1 or not (counts := wins(family)):
        return family[0].finding
    rest = "".join(f"; {choice} wins {count}" for choice, count in counts[1:LEADERS])
    return f"{counts[0][0]} wins {counts[0][1]} of {len(family)} seeds{rest}."


def on_data(summary: Summary) -> str:
    rows, folds = summary.rows, summary.folds
    validation = {0: "no validation", 1: "one validation set"}.get(folds, f"{folds:,} folds")
    return (
        f"{summary.dataset}: {rows['used']:,} of {rows['read']:,} rows used, {rows['train']:,} to"
        f" train ({validation}) and {rows['test']:,} to test."
    )


def on_columns(summary: Summary, most: int | None = None) -> Iterator[str]:
    for kind, names in summary.columns.items():
        listed = names[:most]
        rest = f" and {len(names) - len(listed):,} more" if len(listed) < len(names) else ""
        yield f"Used as {kind}: {', '.join(listed)}{rest}."


def on_scores(summary: Summary) -> Iterator[str]:
    scores = summary.scores
    for part, name in (("train", "Training"), ("test", "Test")):
        found = [
            f"{word} {scores[key]:.4g}"
            for s, word in _SCORES.items()
            if (key := f"{part}_{s}") in scores
        ]
        if found:
            yield f"{name} {', '.join(found)}"
    if "test_rmse_upper" in scores:
        lower, upper = scores["test_rmse_lower"], scores["test_rmse_upper"]
        yield f"95% interval of the test RMSE: {lower:.4g} to {upper:.4g}"
    if "nested_mse_se" in scores:
        yield (
            f"Nested validation of the whole selection: RMSE {scores['nested_rmse']:.4g} (MSE"
            f" {scores['nested_mse']:.4g} ± {scores['nested_mse_se']:.2g})"
        )


def leaders(result: SweepResult, summary: Summary) -> list[list[str]]:
    """A header and the best few trials, the selected one among them."""
    trials = result.table("trials")
    trials = trials[trials.problem == summary.number]
    ranked = trials.sort_values(["val_r2", "train_r2"], ascending=False, kind="stable")
    best = ranked[ranked.selected | (ranked.reset_index().index < LEADERS)]
    names = ["trial", *summary.varied, "train_rmse", "val_rmse", "val_r2", "verdict"]
    if (best.status != "ok").any():
        names.append("status")
    names += ["diagnosis", "next_lr"]
    names = [name for name in names if name in best and best[name].notna().any()]
    rows = best[names].astype(object).to_numpy().tolist()
    cells = [[cell(name, value) for name, value in zip(names, row, strict=True)] for row in rows]
    marked = zip(best.selected, cells, strict=True)
    return [["", *names], *(["*" if selected else "", *row] for selected, row in marked)]


def cell(name: str, value: object) -> str:
    if value is None or value is pd.NA or value != value:
        return ""
    measured = isinstance(value, float) and name.startswith(("train_", "val_", "test_"))
    return f"{value:.5g}" if measured else format_value(value)
