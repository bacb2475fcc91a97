"""How sure the coefficients are, which columns matter, and what the checks found."""

from collections.abc import Iterator

import pandas as pd

from regkit.errors import counted, listing
from regkit.report.blocks import Block
from regkit.results.summary import Summary
from regkit.results.sweep_result import SweepResult

MOST_TERMS = 12
MOST_COLUMNS = 5
STABLE = 0.8  # a share of the resamples
EXACT_FIT = 1 - 1e-12  # an R² whose residuals are only rounding


def on_problem(result: SweepResult, summary: Summary) -> Iterator[Block]:
    def own(name: str) -> pd.DataFrame:
        table = result.table(name)
        return table[table.problem == summary.number]

    coefficients = result.table("coefficients")
    if "p_value" in coefficients and summary.scores.get("train_r2", 1) < EXACT_FIT:
        selected = coefficients[coefficients.trial == summary.selected]
        yield from _on_coefficients(selected, summary, own("trials"))
    if len(stability := own("stability")):
        yield _on_stability(stability, summary)
    importance = own("importance")
    if len(importance) > 1 and len(leading := importance[importance.importance > 0]):
        leading = leading[leading.importance >= leading.importance.max() / 1000][:MOST_COLUMNS]
        pairs = zip(leading.column, leading.importance, strict=True)
        rises = ", ".join(f"{column} {float(f'{rise:.3g}'):g}" for column, rise in pairs)
        unit = ", in the targets' standard deviations," if len(summary.targets) > 1 else ""
        yield f"Shuffling a column raises the validation RMSE{unit} by: {rises}."
    checks = own("checks")
    for check, message in zip(checks.check, checks.message, strict=True):
        yield f"Check ({check}): {message}"


def _on_coefficients(
    table: pd.DataFrame, summary: Summary, trials: pd.DataFrame
) -> Iterator[Block]:
    first = table[table.target == summary.targets[0]]
    if first.p_value.isna().all():
        return
    shown = first.loc[first.p_value.sort_values(kind="stable").index[:MOST_TERMS]].sort_index()
    heading = "term" if len(summary.targets) == 1 else f"term of {summary.targets[0]}"
    rows = shown[["term", "coefficient", "lower", "upper", "p_value"]].to_numpy().tolist()
    yield [
        [heading, "coefficient", "95% from", "to", "p-value"],
        *([term, *map(_number, values), _p_value(p)] for term, *values, p in rows),
    ]
    if more := len(table) - len(shown):
        which = "These have the smallest p-values; " if len(shown) < len(first) else ""
        yield f"{which}coefficients.csv has {counted(more, 'more term')}."
    if len(trials) > 1:
        yield (
            "The model was chosen on these same rows, so the intervals are too narrow and the"
            " p-values too small."
        )


def _number(value: float) -> str:
    return "" if pd.isna(value) else f"{value:.4g}"


def _p_value(p: float) -> str:
    return "" if pd.isna(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def _on_stability(table: pd.DataFrame, summary: Summary) -> str:
    first = table[table.target == summary.targets[0]]
    stable = first[first.share_kept >= STABLE].sort_values(
        "share_kept", ascending=False, kind="stable"
    )
    of_target = f" for {summary.targets[0]}" if len(summary.targets) > 1 else ""
    return (
        f"In at least {STABLE:.0%} of {int(first.resamples.iloc[0])} resamples, the penalty keeps"
        f" {listing(stable.term, MOST_COLUMNS) or 'no term'}{of_target}. stability.csv has each"
        " term's share."
    )
