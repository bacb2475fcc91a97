"""What it costs to solve, as the features grow in number."""

from collections.abc import Sequence

import pandas as pd

from regkit.analysis.exhibits.descent.costs import CLOSE_ENOUGH
from regkit.errors import counted
from regkit.report.figures import style
from regkit.report.figures.style import Axes, Plot
from regkit.report.figures.view import Row, View
from regkit.report.figures.words import clauses, left_out
from regkit.support.numbers import readable

ABOUT_EQUAL = 1.25  # a ratio of costs that a rougher count, or another run's clock, could undo


def solver_cost(views: Sequence[View]) -> Plot:
    table = pd.concat([view.exhibit("costs") for view in views], ignore_index=True)
    # The weights, unless only the rows differ.
    by = "rows" if table.terms.nunique() == 1 < table.rows.nunique() else "terms"
    table = table.sort_values(by)
    rows = " to ".join(f"{n:,}" for n in sorted({table.rows.min(), table.rows.max()}))
    figure, grid = style.panels(
        2,
        cheaper(table, by),
        f"regkit.textbook on n = {rows} rows",
        f"descent is given its safe rate, and stops within {CLOSE_ENOUGH:.2%} of the least loss",
        height=3.6,
    )
    for axes, unit in zip(grid, ("operations", "seconds"), strict=True):
        x, normal, step = table[by], table[f"normal_{unit}"], table[f"step_{unit}"]
        descent, cut_short = step * table.steps, ~table.arrived
        axes.plot(x, normal, "o-", color=style.SERIES[4], label="normal equation: nd² + ⅔d³")
        axes.plot(x, descent, "s-", color=style.SERIES[0], label="descent, all its steps")
        axes.plot(x, step, "s--", color=style.SERIES[0], mfc="white", label="one step: 4nd")
        if cut_short.any():
            look = {"color": style.INK, "ms": 9, "label": "stopped before it arrived"}
            axes.plot(x[cut_short], descent[cut_short], "^", **look)
        style.logarithmic(axes, "y", min(step.min(), normal.min()) / 2, 2 * max(*normal, *descent))
        _width_axis(axes, x)
        name = "arithmetic operations" if unit == "operations" else "seconds on this machine"
        style.labelled(axes, "rows, n" if by == "rows" else "weights, d", name)
    style.legend(figure, grid[0])
    return figure


def cheaper(table: pd.DataFrame, by: str = "terms") -> str:
    """Which method needs less arithmetic, at each end of the table. The clock decides nothing."""
    noun, ends = "row" if by == "rows" else "weight", table.drop_duplicates(by)
    if len(ends) < len(table):
        return "The cost of the normal equation and of descent"  # several problems of one size
    picks = ends.iloc[[0, -1] if len(ends) > 1 else [0]].itertuples()
    parts = (f"with {counted(getattr(row, by), noun)} {_ratio(row)}" for row in picks)
    return f"In operations, {clauses(*parts)}"


def _ratio(row: Row) -> str:
    ratio = row.steps * row.step_operations / row.normal_operations
    if ratio > ABOUT_EQUAL:
        over = "" if row.arrived else "over "
        return f"the normal equation is {over}{readable(ratio, 2)} times cheaper"
    if not row.arrived:
        return f"descent has not arrived after {counted(row.steps, 'step')}"
    if ratio < 1 / ABOUT_EQUAL:
        return f"descent is {readable(1 / ratio, 2)} times cheaper"
    return "the two cost about the same"


def timing(views: Sequence[View]) -> Plot:
    parts = [
        view.trials.join(view.exhibit("timings").set_index("trial")).assign(
            width=len(view.summary.features), label=[view.label(t) for t in view.trials.index]
        )
        for view in views
    ]
    table = pd.concat(parts).dropna(subset="seconds")
    lines = list(table.groupby("label"))
    figure, (left, right) = style.panels(
        2,
        fastest(table[table.width == table.width.max()]),
        "each trial fitted alone by regkit, from the raw rows",
        left_out(len(style.SERIES), len(lines)),
    )
    looks = zip(style.SERIES, "os^Dv<>p", strict=True)
    for (label, line), (colour, marker) in zip(lines, looks, strict=False):
        look = {"color": colour, "marker": marker, "mfc": "none", "ms": 7}
        left.plot(line.width, line.seconds, label=label, **look)
        right.plot(line.width, line[views[0].ranking], **look)
    style.error_axis(left, table.seconds)
    for axes, name in ((left, "seconds"), (right, f"{views[0].part} {views[0].error_name}")):
        _width_axis(axes, table.width)
        style.labelled(axes, "features", name)
    style.legend(figure, left)
    return figure


def fastest(widest: pd.DataFrame) -> str:
    quick, slow = (widest.sort_values("seconds").iloc[i] for i in (0, -1))
    start, low, high = f"With {counted(quick.width, 'feature')}", quick.seconds, slow.seconds
    if len(widest) > 1 and high < ABOUT_EQUAL * low:
        return f"{start}, the trials take about the same time, {readable(1e3 * low, 2)} ms"
    finding = f"{start}, {quick.label} takes {readable(1e3 * low)} ms"
    return finding + (f" and {slow.label} {readable(1e3 * high)} ms" if len(widest) > 1 else "")


def _width_axis(axes: Axes, values: "pd.Series[int]") -> None:
    style.logarithmic(axes, "x", values.min() / 1.3, values.max() * 1.3)
    axes.set_xticks(values.unique())
