"""The methods' test errors, with a panel for each data set."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from regkit.analysis.paired import SIGNIFICANCE
from regkit.report.figures import style
from regkit.report.figures.scales import WIDE_RANGE
from regkit.report.figures.style import Axes, Plot
from regkit.report.figures.view import View
from regkit.results.comparison import Comparison, compare_results

MOST_PANELS = 24
LONGEST_NAME = 64  # in characters, which wrap to about three lines
_MARKS = {  # colour and marker
    "lowest": (style.CHOSEN, "D"),
    "tied with it": (style.SERIES[0], "o"),
    "higher": (style.GREY, "s"),
}


def methods(views: Sequence[View]) -> Plot | None:
    comparison = compare_results({"this sweep": views[0].result})
    return draw_comparison(comparison) if len(comparison.table) else None


def draw_comparison(comparison: Comparison) -> Plot:
    table = comparison.table
    datasets = list(dict.fromkeys(table.dataset))
    shown = datasets[:MOST_PANELS]
    figure, grid = style.panels(
        len(shown),
        _finding(comparison),
        "each method's best trial by validation, ± 1 standard error",
        f"the first {len(shown)} of {len(datasets)} data sets" if shown != datasets else "",
        columns=2 if len(shown) == 4 else 3,
        height=1.1 + table.groupby("dataset").size().max() / 4,
    )
    handles: dict[str, Any] = {}
    titles = style.shorten_all(shown, LONGEST_NAME)
    names = dict(zip(table.method, style.shorten_all(table.method, LONGEST_NAME), strict=True))
    for axes, dataset, title in zip(grid, shown, titles, strict=True):
        _panel(axes, table[table.dataset == dataset].reset_index(drop=True), names)
        axes.set_title(title)
        handles |= {
            label: mark for mark, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
    labels = [label for label in _MARKS if label in handles]
    figure.legend([handles[label] for label in labels], labels)
    return figure


def _panel(axes: Axes, rows: pd.DataFrame, names: dict[str, str]) -> None:
    kinds = pd.Series("higher", rows.index)
    kinds = kinds.mask(rows.p_value >= SIGNIFICANCE, "tied with it")
    kinds = kinds.mask(rows["rank"] == rows["rank"].min(), "lowest")
    for kind, (colour, marker) in _MARKS.items():
        if len(own := rows[kinds == kind]):
            se = own.se.fillna(0)
            axes.errorbar(own.test_rmse, own.index, xerr=se, fmt=marker, color=colour, label=kind)
    low, high = rows.test_rmse.min(), rows.test_rmse.max()
    if low > 0 and high > WIDE_RANGE * low:  # one exploding error would hide the rest
        style.logarithmic(axes, "x", low / 2, high * 2)
    else:
        axes.locator_params(axis="x", nbins=4)
    axes.set_yticks(rows.index, [names[method] for method in rows.method])
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel="test RMSE")


def _finding(comparison: Comparison) -> str:
    table, ranks = comparison.table, comparison.mean_ranks
    if len(ranks) and ranks.iloc[0] < ranks.iloc[1]:
        return f"{ranks.index[0]} has the best mean rank over {len(comparison.ranks)} data sets"
    if table.dataset.nunique() == 1 and table.p_value.notna().any():
        if len(lowest := table.method[table["rank"] == table["rank"].min()]) > 1:
            return f"{' and '.join(lowest)} tie for the lowest test error"
        doubt = ", but not clearly" if (table.p_value >= SIGNIFICANCE).any() else ""
        return f"{lowest.iloc[0]} has the lowest test error{doubt}"
    return "Test error by method"
