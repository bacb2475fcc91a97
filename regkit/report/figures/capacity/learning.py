"""Learning curves: errors against the number of fitted rows."""

import numpy as np
import pandas as pd

from regkit.report.figures import style
from regkit.report.figures.style import Axes, Plot
from regkit.report.figures.view import View
from regkit.report.figures.words import TIE, holds_from, rmse_name, sentence
from regkit.support.numbers import readable

CLOSED_GAP = 1.1  # the larger of the two RMSEs over the smaller
# Changes in the validation RMSE as the rows double. Between the two, nothing is claimed.
FALLING, LEVEL = 0.05, 0.03


def learning_curve(view: View) -> Plot:
    curve = view.exhibit("learning_curve")
    in_time = view.own.split.iloc[0] == "time"
    folds = "on the later folds only, so it ends elsewhere than the validation RMSE" * in_time
    figure, axes = style.single(outlook(curve), view.summary.label, view.choice, folds)
    _error_axes(axes, view, curve, ["train_rmse", "val_rmse"])
    _learning(axes, curve)
    style.legend(figure, axes)
    return figure


def outlook(curve: pd.DataFrame) -> str:
    """What more rows would do, judged by the end of the curve.

    The gap alone does not tell. Under a fixed λ both errors fall together, since more rows outweigh
    the penalty, and the training error of one nearest neighbour is 0 for ever.
    """
    plain = "Training and validation error against the rows fitted"
    last, earlier = curve.iloc[-1], curve.iloc[:-1]
    if not len(earlier) or not (curve.val_rmse > 0).all():
        return plain
    half = earlier.iloc[np.argmin(abs(np.log(2 * earlier.rows / last.rows)))]
    since = curve.val_rmse[curve.rows >= half.rows]
    fall, gap = 1 - last.val_rmse / half.val_rmse, last.val_rmse / (last.train_rmse or 1e-300)
    # A fall that ended early in that stretch says nothing of further rows.
    late_fall = 1 - last.val_rmse / since.iloc[(len(since) - 1) // 2]
    stretch = f"from {half.rows:,.0f} rows to {last.rows:,.0f}"
    is_new_low = last.val_rmse < (1 - FALLING) * curve.val_rmse[curve.rows <= half.rows].min()
    if is_new_low and late_fall > FALLING / 2:
        share = min(fall, 0.99)  # an error that is left has not fallen by 100%
        return f"More rows should help: the validation error fell by {share:.0%} {stretch}"
    if since.max() > (1 + LEVEL) * since.min():
        return plain
    if 1 / CLOSED_GAP < gap < CLOSED_GAP:
        return f"More rows would help little: the two errors have met, and are level {stretch}"
    if gap > 1:
        return f"The validation error is level {stretch}, but still above the training error"
    return plain


def learning_curves(view: View) -> Plot:
    table = view.exhibit("learning_curves")
    curves = {view.label(trial): own for trial, own in table.groupby("trial", sort=False)}
    finding = _race(curves) if len(curves) > 1 else outlook(table)
    which = "the least and the most flexible trial" if len(view.own) > 2 else ""
    figure, grid = style.panels(len(curves), finding, view.summary.label, which, height=3.8)
    for axes, (label, curve) in zip(grid, curves.items(), strict=True):
        _error_axes(axes, view, table, ["train_rmse", "val_rmse"])
        _learning(axes, curve)
        axes.set_title(label)
    style.legend(figure, grid[0])
    return figure


def _race(curves: dict[str, pd.DataFrame]) -> str:
    """Which of two trials has the lower validation error, on how many rows."""
    errors = pd.DataFrame({name: own.set_index("rows").val_rmse for name, own in curves.items()})
    errors = errors.dropna()
    rows = errors.index.to_series()
    ahead, behind = errors.iloc[-1].sort_values().index
    if (start := holds_from(rows, errors[behind] > TIE * errors[ahead])) is not None:
        ending = f"from {start:,} rows on, {ahead} has the lower validation error"
    else:
        start = holds_from(rows, errors.max(axis=1) <= TIE * errors.min(axis=1))
        ending = f"from {start:,} rows on, {' and '.join(curves)} tie"
    first, second = errors.iloc[0].sort_values().index
    if errors[second].iloc[0] > TIE * errors[first].iloc[0] and start != rows.iloc[0]:
        return f"On {rows.iloc[0]:,} rows {first} is better; {ending}"
    return sentence(ending)


def penalty_or_rows(view: View) -> Plot:
    table = view.exhibit("penalty_or_rows")
    details = f"degree {table.degree.iloc[0]}", "validation picks λ at each size"
    figure, axes = style.single(_worth_of_penalty(table), view.summary.label, *details)
    _error_axes(axes, view, table, ["plain_rmse", "ridge_rmse"])
    axes.plot(table.rows, table.plain_rmse, "s-", color=style.VAL, label="no penalty")
    axes.plot(table.rows, table.ridge_rmse, "D-", color=style.SERIES[4], label="ridge")
    style.labelled(axes, "rows fitted", f"validation {rmse_name(view)}")
    style.legend(figure, axes)
    return figure


def _worth_of_penalty(table: pd.DataFrame) -> str:
    gains = table.plain_rmse > TIE * table.ridge_rmse
    if not gains.any():
        return f"A penalty gains less than {TIE - 1:.0%} on any number of these rows"
    most = table.iloc[(table.plain_rmse / table.ridge_rmse).argmax()]
    cut = (
        f"On {most.rows:,.0f} rows a penalty cuts the RMSE from {readable(most.plain_rmse)} to"
        f" {readable(most.ridge_rmse)}"
    )
    if enough := holds_from(table.rows, ~gains):
        return f"{cut}; from {enough:,} rows on, it gains under {TIE - 1:.0%}"
    return f"{cut}; on {table.rows.iloc[-1]:,} it still helps"


def _error_axes(axes: Axes, view: View, table: pd.DataFrame, errors: list[str]) -> None:
    style.logarithmic(axes, "x", table.rows.min() / 1.1, table.rows.max() * 1.1)
    axes.update_datalim([(table.rows.min(), e) for e in table[errors].stack().agg(["min", "max"])])
    style.error_axis(axes, table[errors], floor=table[errors[-1]].min() / 30)
    style.labelled(axes, "rows fitted", rmse_name(view))


def _learning(axes: Axes, curve: pd.DataFrame) -> None:
    axes.plot(curve.rows, curve.val_rmse, "s-", color=style.VAL, label="validation")
    axes.plot(curve.rows, curve.train_rmse, "o-", color=style.TRAIN, label="training", zorder=1.9)
    bottom = axes.get_ylim()[0]
    if axes.get_yscale() == "log" and len(below := curve.rows[curve.train_rmse < bottom]):
        edge = [bottom] * len(below)
        axes.plot(below, edge, "v", color=style.TRAIN, clip_on=False, label="off the scale")
