"""How descent goes: its loss by epoch and by update, its steps and its time."""

from collections.abc import Sequence

import pandas as pd

from regkit.errors import counted
from regkit.report.figures import style
from regkit.report.figures.style import Plot
from regkit.report.figures.view import View
from regkit.support.arrays import evenly_spread

MOST_CURVES = len(style.SERIES)


def loss_curves(view: View) -> Plot | None:
    if (found := _courses(view, "history")) is None:
        return None
    trials, history = found
    finding = _soonest(view, history, "epoch", "train_loss")
    if len(trials) > 1:
        return _by_step(view, finding, trials, history, "epoch", "train_loss")
    figure, axes = style.single(finding, view.summary.label)
    axes.plot(history.epoch, history.train_loss, color=style.TRAIN, label="training")
    if history.val_loss.notna().any():
        axes.plot(history.epoch, history.val_loss, color=style.VAL, label="validation")
    style.error_axis(axes, history[["train_loss", "val_loss"]])
    style.labelled(axes, "epoch", "loss per row")
    style.legend(figure, axes)
    return figure


def loss_by_update(view: View) -> Plot | None:
    if (found := _courses(view, "updates")) is None:
        return None
    trials, updates = found
    return _by_step(
        view, _soonest(view, updates, "update", "loss"), trials, updates, "update", "loss"
    )


def steps_to_converge(view: View) -> Plot | None:
    if (found := _courses(view, "updates")) is None:
        return None
    trials, steps = found[0], found[1].groupby("trial")["update"].max().clip(lower=1)
    done, slowest = steps[trials.status == "ok"], steps.idxmax()
    finding = "No trial converges"
    if len(done):
        finding = f"{view.label(done.idxmin())} converges in {counted(done.min(), 'update')}"
        if steps.max() > done.min():
            finding += f"; {view.label(slowest)} takes {steps.max():,}"
    figure, (axes,) = style.panels(1, finding, view.summary.label, height=1 + len(steps) / 3)
    bars = axes.barh(range(len(steps)), steps, color=style.SERIES[: len(steps)])
    notes = [f"{n:,} ({status})" for n, status in zip(steps, trials.status, strict=True)]
    axes.bar_label(bars, notes, padding=3)
    axes.set_yticks(range(len(steps)), [style.short(view.label(t)) for t in steps.index])
    style.logarithmic(axes, "x", 0.5, 10 * steps.max() ** 1.3)
    axes.set(ylim=(len(steps) - 0.5, -0.5), xlabel="updates")
    return figure


def timing(views: Sequence[View]) -> Plot:
    parts = [
        view.trials.join(view.exhibit("timings").set_index("trial")).assign(
            width=len(view.summary.features), label=[view.label(t) for t in view.trials.index]
        )
        for view in views
    ]
    table, widest = pd.concat(parts), max(parts, key=lambda part: part.width.iloc[0])
    fastest, slowest = (
        widest.sort_values("seconds").dropna(subset="seconds").iloc[i] for i in (0, -1)
    )
    finding = (
        f"With {fastest.width:,} features, {fastest.label} takes {1e3 * fastest.seconds:.3g} ms"
        f" and {slowest.label} {1e3 * slowest.seconds:.3g} ms"
    )
    figure, (left, right) = style.panels(2, finding, "each trial fitted alone, from the raw rows")
    looks = zip(style.SERIES, "os^Dv<>p", strict=True)
    for (label, line), (colour, marker) in zip(table.groupby("label"), looks, strict=False):
        look = {"color": colour, "marker": marker, "mfc": "none", "ms": 7}
        left.plot(line.width, line.seconds, label=label, **look)
        right.plot(line.width, line[views[0].ranking], **look)
    style.error_axis(left, table.seconds)
    for axes, name in ((left, "seconds"), (right, f"validation {views[0].error_name}")):
        style.logarithmic(axes, "x", table.width.min() / 1.3, table.width.max() * 1.3)
        style.labelled(axes, "features", name)
    style.legend(figure, left)
    return figure


def _courses(view: View, name: str) -> tuple[pd.DataFrame, pd.DataFrame] | None:
    """An even choice of the trials that descend, and their rows of a table."""
    table = view.result.table(name)
    trials = view.own[view.own.trial.isin(table.trial)]
    if not len(trials):
        return None
    picks = evenly_spread(len(trials), MOST_CURVES)
    return trials.iloc[picks], table[table.trial.isin(trials.index[picks])]


def _soonest(view: View, table: pd.DataFrame, step: str, loss: str) -> str:
    final = table.groupby("trial")[loss].last()
    if table.trial.nunique() == 1:
        status = view.own.status[table.trial.iloc[0]]
        return f"The loss is {final.iloc[0]:.4g} after {table[step].max():,} {step}s ({status})"
    first = table[table[loss] <= 1.05 * final.min()].sort_values(step).iloc[0]
    label = view.label(int(first.trial))
    return f"{label} is first within 5% of the lowest loss, at {step} {int(first[step]):,}"


def _by_step(
    view: View, finding: str, trials: pd.DataFrame, table: pd.DataFrame, step: str, loss: str
) -> Plot:
    figure, (axes,) = style.panels(1, finding, view.summary.label, height=3.5 + len(trials) / 10)
    for trial, colour in zip(trials.itertuples(), style.SERIES, strict=False):
        line = table[table.trial == trial.trial]
        diagnosis = str(getattr(trial, "diagnosis", "")).replace("_", " ")
        remark = "diverged" if trial.status == "diverged" else diagnosis
        label = style.short(view.label(int(line.trial.iloc[0])), 30)
        if "lr" in view.summary.varied or trial.status == "diverged":
            label += f": {remark}"
        axes.plot(line[step] + 1, line[loss], color=colour, lw=1.4, label=label)
    start = table[table[step] == 0][loss].max()
    style.error_axis(axes, table[loss].clip(upper=10 * start))
    style.logarithmic(axes, "x", 1, table[step].max() + 2)
    style.labelled(axes, f"{step} + 1", "training loss per row")
    style.legend(figure, axes, columns=2)
    return figure
