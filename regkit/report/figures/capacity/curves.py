"""Why a model errs: too few rows, too little capacity or too much."""

import pandas as pd

from regkit.config.values import format_value
from regkit.data.splits import HOLDOUT_SHARE
from regkit.report.figures import style
from regkit.report.figures.kinds import CURVE_SETTINGS
from regkit.report.figures.style import Axes, Plot
from regkit.report.figures.view import View, symbols
from regkit.results.summary import describe

CLOSED_GAP = 1.15  # validation over training RMSE


def learning_curve(view: View) -> Plot:
    curve = view.exhibit("learning_curve")
    finding = f"More rows {_outlook(curve)}"
    figure, axes = style.single(finding, view.summary.label, symbols(view.summary.choice))
    _learning(axes, view, curve)
    style.legend(figure, axes)
    return figure


def learning_curves(view: View) -> Plot:
    curves = list(view.exhibit("learning_curves").groupby("trial"))
    gaps = {trial: c.val_rmse.iloc[-1] / c.train_rmse.iloc[-1] for trial, c in curves}
    finding = f"{view.label(max(gaps, key=gaps.__getitem__))} has most to gain from more rows"
    figure, grid = style.panels(len(curves), finding, view.summary.label)
    for axes, (_, curve) in zip(grid, curves, strict=True):
        _learning(axes, view, curve)
        trial = curve.trial.iloc[0]
        axes.set_title(style.short(f"{view.label(trial)}: {view.verdict(trial)}"))
    style.legend(figure, grid[0])
    return figure


def bias_variance(view: View) -> Plot | None:
    parts = view.trials.join(view.exhibit("bias_variance").set_index("trial"))
    parts["total"] = parts.bias2 + parts.variance + parts.noise
    names = [name for name in CURVE_SETTINGS if name in view.summary.varied][:3]
    if not names or parts.total.isna().all():
        return None
    # Each setting is shown where the others regularise least, so that its own effect is seen.
    anchor, lines = parts.iloc[parts.dof.argmax()], {}
    for name in names:
        if len(line := parts.loc[view.around(anchor, name).index]) > 1:
            lines[name] = line
    if not lines:
        return None
    bests = [
        f"{name}={format_value(line[name].iloc[line.total.argmin()])}"
        for name, line in lines.items()
    ]
    finding = symbols(f"Bias and variance sum to the least error at {' or at '.join(bests)}")
    figure, grid = style.panels(len(lines), finding, view.summary.label, height=3.6)
    for axes, (name, line) in zip(grid, lines.items(), strict=True):
        x = style.setting_axis(axes, name, line[name])
        axes.plot(x, line.bias2, "o-", color=style.SERIES[0], label="bias²")
        axes.plot(x, line.variance, "^-", color=style.SERIES[1], label="variance")
        axes.plot(x, line.noise, ":", color=style.GREY, label="noise")
        axes.plot(x, line.total, "s-", color=style.VAL, label="their sum")
        style.mark(axes, x[line.total.argmin()], line.total.min(), "least")
        style.error_axis(axes, line[["bias2", "variance", "total"]], floor=line.total.min() / 200)
        style.labelled(axes, style.SYMBOLS.get(name, name), f"mean squared error of {view.target}")
        held = describe(view.held(anchor, name))
        axes.set_title(held and f"at {symbols(held)}")
    style.legend(figure, grid[0], columns=5)
    return figure


def double_descent(view: View) -> Plot | None:
    summary, coefficients = view.summary, view.result.table("coefficients")
    trials = view.trials.assign(terms=coefficients.groupby("trial").size() / len(summary.targets))
    lines = list(trials.dropna(subset=["terms", "val"]).fillna({"lam": 0}).groupby("lam"))
    if not lines:
        return None
    rows = summary.rows["train"] * (1 - (1 / summary.folds if summary.folds > 1 else HOLDOUT_SHARE))
    (lam, weakest), (_, strongest) = lines[0], lines[-1]
    peak = weakest.terms.iloc[weakest.val.argmax()]
    finding = (
        f"At λ = {format_value(lam)} the error peaks at {peak:.0f} terms, fitted to {rows:.0f} rows"
    )
    if weakest.val.max() > 3 * strongest.val.max():
        finding += "; ridge removes the peak"
    figure, axes = style.single(finding, summary.family, view.band_name)
    for (lam, line), colour in zip(lines[:3], (style.VAL, *style.SERIES), strict=False):
        line = line.sort_values("terms")
        axes.fill_between(line.terms, line.low, line.high, color=colour, alpha=0.15, lw=0)
        axes.plot(line.terms, line.val, "s-", color=colour, label=f"λ = {format_value(lam)}")
    axes.axvline(rows, color=style.GREY, ls=":", label="terms = rows")
    style.logarithmic(axes, "x", trials.terms.min() / 1.15, trials.terms.max() * 1.15)
    style.error_axis(axes, trials[["low", "high"]])
    style.labelled(axes, "terms", f"validation {view.error_name}")
    style.legend(figure, axes)
    return figure


def _outlook(curve: pd.DataFrame) -> str:
    if curve.val_rmse.iloc[-1] > CLOSED_GAP * curve.train_rmse.iloc[-1]:
        return "should help: validation error is still above training error"
    return "would help little: the two errors have met"


def _learning(axes: Axes, view: View, curve: pd.DataFrame) -> None:
    style.logarithmic(axes, "x", curve.rows.min() / 1.1, curve.rows.max() * 1.1)
    style.error_axis(axes, curve[["train_rmse", "val_rmse"]], floor=curve.val_rmse.min() / 30)
    style.training_line(axes, curve.rows, curve.train_rmse)
    axes.plot(curve.rows, curve.val_rmse, "s-", color=style.VAL, label="validation")
    several = len(view.summary.targets) > 1
    style.labelled(axes, "rows fitted", "RMSE over the targets" if several else view.error_name)
