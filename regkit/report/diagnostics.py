"""Whether the selected model can be trusted, and what it says: checks, importance, coefficients."""

from collections.abc import Iterator

import pandas as pd

from regkit.errors import counted, listing
from regkit.report.blocks import Bars, Block
from regkit.report.comparison import format_p_value
from regkit.results.summary import Summary
from regkit.results.sweep_result import SweepResult
from regkit.results.verdict_words import BASELINE_NAMES
from regkit.support.numbers import readable

MOST_TERMS_IN_BRIEF, MOST_TERMS = 12, 2_000
MOST_COLUMNS_IN_BRIEF, MOST_COLUMNS = 5, 20
STABLE = 0.8  # a share of the resamples
EXACT_FIT = 1 - 1e-12  # an R² whose residuals are only rounding


def on_baselines(result: SweepResult, summary: Summary) -> Iterator[Block]:
    if summary.standing:
        yield summary.standing
    baselines = result.rows_of("baselines", summary.number)
    # The RMSE of several targets depends on their units, and could contradict the sentence.
    if len(baselines) and "val_rmse" in summary.scores and len(summary.targets) == 1:
        yield Bars(
            ("model", "validation RMSE"),
            ["this model", *(BASELINE_NAMES[name] for name in baselines.name)],
            [summary.scores["val_rmse"], *baselines.val_rmse],
        )


def on_checks(result: SweepResult, summary: Summary) -> Iterator[Block]:
    checks = result.rows_of("checks", summary.number)
    for check, message in zip(checks.check, checks.message, strict=True):
        yield f"Check ({check}): {message}"
    if summary.passes_checks:
        yield "The checks found nothing amiss."
    yield from (f"Note: {note}" for note in summary.notes)


def on_importance(result: SweepResult, summary: Summary, brief: bool) -> Iterator[Block]:
    table = result.rows_of("importance", summary.number)
    leading = table[table.importance >= table.importance.max() / 1000]
    if len(table) < 2 or not table.importance.max() > 0:
        return
    unit = ", in the targets' standard deviations," if len(summary.targets) > 1 else ""
    shown = leading[:MOST_COLUMNS_IN_BRIEF] if brief else table[:MOST_COLUMNS]
    others = len(table) - len(shown)
    rest = f" importance.csv has {counted(others, 'lesser column')}." if others else ""
    if brief:
        pairs = zip(shown.column, shown.importance, strict=True)
        rises = "; ".join(f"{column} {readable(rise)}" for column, rise in pairs)
        yield f"Shuffling a column raises the validation RMSE{unit} by: {rises}.{rest}"
    else:
        yield f"A column's importance is how much shuffling it raises the RMSE{unit[:-1]}.{rest}"
        yield Bars(("column", "importance"), list(shown.column), list(shown.importance))


def on_coefficients(result: SweepResult, summary: Summary, brief: bool) -> Iterator[Block]:
    """In brief, only where they have intervals: the equation has the rest."""
    table = result.table("coefficients")
    table = table[table.trial == summary.selected]
    is_inexact = summary.scores.get("train_r2", 1) < EXACT_FIT
    has_intervals = is_inexact and "p_value" in table and table.p_value.notna().any()
    if not len(table) or (brief and not has_intervals):
        return
    shown, which = table[:MOST_TERMS], ""
    if brief:
        shown = first = table[table.target == summary.targets[0]]
        if len(first) > MOST_TERMS_IN_BRIEF:
            shown = first.nsmallest(MOST_TERMS_IN_BRIEF, "p_value").sort_index()
            which = "These have the smallest p-values; "
    columns = {"target": list(shown.target)} if len(summary.targets) > 1 else {}
    columns |= {"term": list(shown.term), "coefficient": _numbers(shown.coefficient)}
    if has_intervals:
        columns |= {"95% from": _numbers(shown.lower), "to": _numbers(shown.upper)}
        columns |= {"p-value": [format_p_value(p) for p in shown.p_value]}
    yield [list(columns), *map(list, zip(*columns.values(), strict=True))]
    if more := len(table) - len(shown):
        yield f"{which}coefficients.csv has {counted(more, 'more term')}."
    if has_intervals and len(result.rows_of("trials", summary.number)) > 1:
        yield (
            "The model was chosen on these same rows, so the intervals are too narrow and the"
            " p-values too small."
        )


def on_stability(result: SweepResult, summary: Summary) -> Iterator[Block]:
    table = result.rows_of("stability", summary.number)
    if not len(first := table[table.target == summary.targets[0]]):
        return
    stable = first[first.share_kept >= STABLE].sort_values(
        "share_kept", ascending=False, kind="stable"
    )
    of_target = f" for {summary.targets[0]}" if len(summary.targets) > 1 else ""
    yield (
        f"In at least {STABLE:.0%} of {int(first.resamples.iloc[0])} resamples, the penalty keeps"
        f" {listing(stable.term, MOST_COLUMNS_IN_BRIEF) or 'no term'}{of_target}. stability.csv"
        " has each term's share."
    )


def _numbers(values: pd.Series) -> list[str]:
    return ["" if pd.isna(value) else readable(value, 4) for value in values]
