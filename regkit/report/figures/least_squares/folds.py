"""Which rows train, validate and test in each fold, and each fold's error."""

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from regkit.analysis.exhibits.least_squares.folds import ROLES
from regkit.report.figures import style
from regkit.report.figures.style import Axes, Plot
from regkit.report.figures.view import View
from regkit.report.figures.words import left_out
from regkit.support.arrays import evenly_spread
from regkit.support.numbers import readable

_COLOURS = dict(zip(ROLES, ("#E8E8E8", style.TRAIN, style.VAL, style.GREY), strict=True))
_RULES = {
    "once": "Each training row validates once",
    "alone": "Each training row validates once, alone",
    "blocks": "Each block of neighbouring rows validates once",
    "later": "Each fold validates on rows after those that it fits",
    "groups": "Each fold validates on groups that it does not fit",
    "other": "The rows that fit and validate",
}
MOST_TICKS = 10
MOST_BORDERS = 60  # between rows or groups; more would hide the colours


def folds(view: View) -> Plot:
    table, summary = view.exhibit("fold_roles"), view.summary
    by_fold = table.groupby("fold").first()
    rows = table[table.fold == table.fold.iloc[0]]
    figure, (left, right) = style.panels(
        2,
        _finding(table.iloc[0], summary.folds),
        summary.label,
        view.choice,
        left_out(len(by_fold), summary.folds, "folds"),
        left_out(len(rows), summary.rows["used"], "rows"),
    )
    _draw_roles(left, table, rows, view)
    right.barh(range(len(by_fold)), by_fold.rmse, color=style.VAL)
    pooled = summary.scores["val_rmse"]
    line = right.axvline(pooled, color=style.INK, ls="--", lw=1.3)
    of_what = view.target if len(summary.targets) == 1 else "all the targets"
    style.labelled(right, f"validation RMSE of {of_what}", "fold")
    ticks = np.arange(0, len(by_fold), -(-len(by_fold) // MOST_TICKS))
    for axes in (left, right):  # they are numbered as in the table of folds
        axes.set_yticks(ticks, [str(fold) for fold in by_fold.index[ticks]])
        axes.set_ylim(len(by_fold) - 0.5, -0.5)
    roles = [role for role in (*ROLES[1:], ROLES[0]) if (table.role == role).any()]
    handles = [*(Patch(color=_COLOURS[role]) for role in roles), line]
    figure.legend(
        handles, [*roles, f"all folds: {readable(pooled)}"], ncols=4 if len(handles) <= 4 else 3
    )
    return figure


def _draw_roles(axes: Axes, table: pd.DataFrame, rows: pd.DataFrame, view: View) -> None:
    codes = table.role.map(ROLES.index).to_numpy().reshape(-1, len(rows))
    colours = ListedColormap(list(_COLOURS.values()))
    axes.imshow(
        codes, cmap=colours, vmin=0, vmax=len(ROLES) - 1, aspect="auto", interpolation="nearest"
    )
    for between in np.arange(len(codes) - 1) + 0.5:
        axes.axhline(between, color="white", lw=min(15 / len(codes), 3))
    groups = view.own.iloc[0].get("groups")
    has_groups = isinstance(groups, str)
    borders = np.flatnonzero(np.diff(rows.group if has_groups else rows.position)) + 0.5
    for border in borders if len(borders) <= MOST_BORDERS else ():
        axes.axvline(border, color="white", lw=1.5 if has_groups else 0.4)
    ticks = evenly_spread(len(rows), 4)
    axes.set_xticks(ticks, [f"{place:,}" for place in rows.position.iloc[ticks]])
    order = "time" if rows.is_sorted_by_time.iloc[0] else "the data"
    order = f"grouped by {groups}" if has_groups else f"in the order of {order}"
    style.labelled(axes, f"rows, {order}", "fold")


def _finding(facts: pd.Series, count: int) -> str:
    low, high = readable(facts.lowest_rmse), readable(facts.highest_rmse)
    if count == 1:
        return f"One fold validates, with an RMSE of {low}"
    errors = f"is {low} in all" if low == high else f"runs from {low} to {high} over the"
    return f"{_RULES[facts.rule]}; the RMSE {errors} {count:,} folds"
