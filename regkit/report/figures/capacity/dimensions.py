"""What very many columns do: to least squares as they pass the rows, and to nearest neighbours."""

import pandas as pd

from regkit.data.splits import HOLDOUT_SHARE
from regkit.report.figures import style
from regkit.report.figures.style import Plot
from regkit.report.figures.view import View, symbols
from regkit.report.figures.words import TIE, holds_from, rmse_name
from regkit.results.summary import describe
from regkit.support.arrays import evenly_spread
from regkit.support.numbers import readable

PEAK = 2  # a peak is this many times the lowest error on each side of it
MOST_LINES = 4


def double_descent(view: View) -> Plot | None:
    summary, coefficients = view.summary, view.result.table("coefficients")
    trials = view.trials.assign(terms=coefficients.groupby("trial").size() / len(summary.targets))
    if not len(trials := trials.dropna(subset=["terms", "val"]).fillna({"lam": 0})):
        return None
    # Any other swept setting is held, or a line would have several errors for one size.
    held = view.held(trials.iloc[trials.lam.argmin()], "degree", "lam")
    for name, value in held.items():
        trials = trials[trials[name] == value]
    lines = [line.sort_values("terms") for _, line in trials.groupby("lam")]
    shown = [lines[index] for index in evenly_spread(len(lines), MOST_LINES)]
    rows = summary.rows["train"] * (1 - (1 / summary.folds if summary.folds > 1 else HOLDOUT_SHARE))
    figure, axes = style.single(
        _descents(lines[0], lines[-1], rows),
        summary.family,
        symbols(describe(held)),
        view.band_name if summary.folds > 1 or len(view.family) > 1 else "",
        f"{len(shown)} of {len(lines)} values of λ" if len(shown) < len(lines) else "",
    )
    for line, colour in zip(shown, (style.VAL, *style.SERIES), strict=False):
        label = f"λ = {readable(line.lam.iloc[0])}"
        axes.fill_between(line.terms, line.low, line.high, color=colour, alpha=0.15, lw=0)
        axes.plot(line.terms, line.val, "s-", color=colour, label=label)
    axes.axvline(rows, color=style.GREY, ls=":", label="terms = rows")
    style.logarithmic(axes, "x", trials.terms.min() / 1.15, max(trials.terms.max(), rows) * 1.15)
    style.error_axis(axes, pd.concat(shown)[["low", "val", "high"]])
    style.labelled(axes, "terms", f"validation {view.error_name}")
    style.legend(figure, axes)
    return figure


def _descents(weakest: pd.DataFrame, strongest: pd.DataFrame, rows: float) -> str:
    subject = f"At λ = {readable(weakest.lam.iloc[0])} the error"
    if (peak := _peak(weakest)) is None:
        if weakest.val.argmax() == len(weakest) - 1 > 0:
            return f"{subject} is highest at the most terms: there is no second descent"
        return f"{subject} has no clear peak with a second descent"
    terms, height = weakest.terms.iloc[peak], weakest.val.iloc[peak]
    finding = f"{subject} peaks at {terms:,.0f} terms, fitted to {rows:,.0f} rows, and falls again"
    if _peak(strongest) is None and PEAK * strongest.val.max() < height:
        finding += f"; λ = {readable(strongest.lam.iloc[0])} removes the peak"
    return finding


def _peak(line: pd.DataFrame) -> int | None:
    """The position of the highest error that has far lower ones on both sides."""
    errors = line.val.to_numpy()
    peaks = [
        top
        for top in range(1, len(errors) - 1)
        if errors[top] > PEAK * max(errors[:top].min(), errors[top + 1 :].min())
    ]
    return max(peaks, key=errors.item, default=None)


def irrelevant_features(view: View) -> Plot:
    table = view.exhibit("irrelevant_features")
    figure, axes = style.single(
        _toll_of_noise(table),
        view.summary.label,
        f"{table.rows.iloc[0]:,} rows fitted",
        "validation picks k and λ at each point",
    )
    x = style.setting_axis(axes, "added", table.added)
    axes.plot(x, table.knn_rmse, "s-", color=style.VAL, label="k-NN")
    axes.plot(x, table.lasso_rmse, "D-", color=style.SERIES[4], label="linear lasso")
    axes.plot(x, table.mean_rmse, ":", color=style.GREY, label="predicting the mean")
    axes.set_ylim(0, 1.08 * table.filter(like="_rmse").max().max() or 1)
    style.labelled(axes, "irrelevant features added", f"validation {rmse_name(view)}")
    style.legend(figure, axes)
    return figure


def _toll_of_noise(table: pd.DataFrame) -> str:
    def change(errors: pd.Series) -> str:
        return f"from {readable(errors.iloc[0], 2)} to {readable(errors.iloc[-1], 2)}"

    finding = (
        f"{table.added.iloc[-1]} irrelevant features take k-NN's RMSE {change(table.knn_rmse)},"
        f" and the lasso's {change(table.lasso_rmse)}"
    )
    if start := holds_from(table.added, table.knn_rmse > TIE * table.lasso_rmse):
        finding += f"; from {start} on, the lasso wins"
    return finding
