"""The answer in words and small tables, as the terminal, the report and MLflow all give it."""

from collections.abc import Iterator, Sequence

import pandas as pd

from regkit.config.schema import is_parameter
from regkit.config.values import format_value
from regkit.errors import counted
from regkit.report import comparison, diagnostics
from regkit.report.blocks import Block, Formula, Grid, as_lines
from regkit.results.schema import setting_columns
from regkit.results.summary import Summary, describe_wins, telling_settings
from regkit.results.sweep_result import SweepResult
from regkit.support.numbers import readable

LEADERS = 5
MOST_COLUMNS = 20  # of each type, on a terminal
MOST_FAMILIES = 6
# What a reader looks for first comes first, since a narrow screen shows only that.
_LEADING = ("trial", "val_rmse", "verdict")
_RESULTS = ("status", "train_rmse", "val_mse_se", "val_r2", "test_rmse", "weight_norm")
_DETAILS = ("nonzero", "dof", "tied", "selected", "diagnosis", "next_lr", "reason")
_SCORES = {"rmse": "RMSE", "r2": "R²", "mae": "MAE"}
_MEASURED = ("train_", "val_", "test_", "weight_norm", "dof")
MODEL = "What the model says"


def lines(result: SweepResult) -> Iterator[str]:
    """For a terminal."""
    for family in result.seed_groups[:MOST_FAMILIES]:
        summary = family[0]
        if summary.number:
            yield ""
        if summary.family:
            yield f"[{summary.family}]"
        yield from findings(family)
        yield from on_scores(summary)
        for title, blocks in sections(result, summary, brief=True).items():
            if body := list(as_lines(blocks)):
                yield from ("", title, *(f"  {line}" for line in body))
    if (more := len(result.seed_groups) - MOST_FAMILIES) > 0:
        yield f"\nThe report has {counted(more, 'more problem')}."
    if overall := list(comparison.on_sweep(result)):
        yield from ("", *as_lines(overall))


def sections(result: SweepResult, summary: Summary, brief: bool) -> dict[str, list[Block]]:
    """All that follows the answer, by title. A section may be empty."""
    return {
        "Against the baselines": [*diagnostics.on_baselines(result, summary)],
        "Checks": [*diagnostics.on_checks(result, summary)],
        MODEL: [
            *([Formula(summary.equations)] if summary.equations else []),
            *diagnostics.on_importance(result, summary, brief),
            *diagnostics.on_coefficients(result, summary, brief),
            *diagnostics.on_stability(result, summary),
        ],
        choice_title(summary): [*_on_choice(result, summary)],
        "Data": [on_data(summary), *on_columns(summary, MOST_COLUMNS if brief else None)],
    }


def choice_title(summary: Summary) -> str:
    return "Why this trial" if summary.reason else "Trials"


def _on_choice(result: SweepResult, summary: Summary) -> Iterator[Block]:
    trials = result.rows_of("trials", summary.number)
    if why := " ".join(filter(None, [summary.reason, *comparison.on_ties(trials, summary)])):
        yield why
    if len(trials) > 1 or "diagnosis" in trials or summary.selected is None:
        yield _leaders(trials, summary)
    yield from comparison.on_methods(result, summary)


def varied(result: SweepResult) -> list[str]:
    """The settings that differ among trials or among problems."""
    trials = result.table("trials")
    columns = setting_columns(trials.columns)
    names = {name for summary in result.summaries for name in summary.varied}
    if len(result.summaries) > 1:
        of_problems = trials.drop_duplicates("problem")[[n for n in columns if not is_parameter(n)]]
        names |= set(telling_settings(of_problems.map(str).to_dict("records")))
    return [name for name in columns if name in names]


def overview(result: SweepResult) -> pd.DataFrame:
    """The columns that tell the trials apart; selected trials come first, and then the best."""
    trials = result.table("trials")
    names = [*_LEADING, *varied(result), *_RESULTS, *_DETAILS]
    ranked = trials.sort_values(["selected", "val_r2"], ascending=False, kind="stable")
    return ranked[[name for name in names if name in trials and trials[name].notna().any()]]


def headline(family: Sequence[Summary]) -> str:
    return findings(family)[0]


def findings(family: Sequence[Summary]) -> list[str]:
    """Over several seeds: the count of wins, and then the first seed, which the rest is about."""
    first = family[0]
    if len(family) == 1:
        return [first.finding]
    own = f"The first of {len(family):,} seeds ({first.label}). {first.finding}"
    return list(filter(None, [describe_wins(family), own]))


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
    scores = {name: readable(value) for name, value in summary.scores.items()}
    scores |= {name: f"{value:.3f}" for name, value in summary.scores.items() if "r2" in name}
    if "test_rmse_upper" in scores:
        lower, upper = scores["test_rmse_lower"], scores["test_rmse_upper"]
        scores["test_rmse"] += f" (95% interval {lower} to {upper})"
    for part, name in (("test", "Test"), ("train", "Training")):
        found = [
            f"{word} {scores[k]}" for s, word in _SCORES.items() if (k := f"{part}_{s}") in scores
        ]
        if found:
            yield f"{name} {', '.join(found)}."
    if "nested_mse_se" in scores:
        yield (
            f"Nested validation of the whole selection: RMSE {scores['nested_rmse']} (MSE"
            f" {scores['nested_mse']} ± {scores['nested_mse_se']})."
        )


def _leaders(trials: pd.DataFrame, summary: Summary) -> Grid:
    """The best few trials, the selected one among them."""
    ranked = trials.sort_values(["val_r2", "train_r2"], ascending=False, kind="stable")
    best = ranked[ranked.selected | (ranked.reset_index().index < LEADERS)]
    names = [*_LEADING, *summary.varied, "train_rmse", "val_r2"]
    if (best.status != "ok").any():
        names.append("status")
    names += ["diagnosis", "next_lr"]
    names = [name for name in names if name in best and best[name].notna().any()]
    rows = best[names].astype(object).to_numpy().tolist()
    cells = [[cell(name, value) for name, value in zip(names, row, strict=True)] for row in rows]
    marked = zip(best.selected, cells, strict=True)
    return [["", *names], *(["*" if selected else "", *row] for selected, row in marked)]


def cell(name: str, value: object) -> str:
    """A setting is shown as it would be typed."""
    if value is None or value is pd.NA or value != value:
        return ""
    if not isinstance(value, float) or not name.startswith(_MEASURED):
        return format_value(value)
    return f"{value:.3f}" if name == "val_r2" and value > -100 else readable(value, 4)
