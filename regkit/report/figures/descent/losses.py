"""How descent goes: its loss by epoch and by update, and its number of steps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from regkit.errors import counted
from regkit.report.figures import style
from regkit.report.figures.chart import draw
from regkit.report.figures.descent import races
from regkit.report.figures.selection.charts import loss_chart
from regkit.report.figures.style import Plot
from regkit.report.figures.view import Row, View
from regkit.report.figures.words import clauses, left_out
from regkit.support.arrays import evenly_spread
from regkit.support.numbers import readable

MOST_CURVES = len(style.SERIES)
NEAR = 0.05  # a share above the lowest loss that the eye can hardly see on these axes
EXACT_FIT = 1e-12  # of the first loss: below this, losses differ only by rounding
HIGHEST = 10  # times the first loss: a diverging curve leaves the plot here


class Race(NamedTuple):
    """A title, and the trials that it names first."""

    finding: str
    winners: Sequence[int] = ()


def loss_curves(view: View) -> Plot | None:
    trials, history = _courses(view, "history")
    if len(trials) != 1:
        return _by_step(view, trials, history, "epoch", "train_loss")
    finding = _race(view, trials, history, "epoch", "train_loss").finding
    figure, axes = style.single(finding, view.summary.label)
    draw(loss_chart(history, trials.iloc[0].get("best_epoch", np.nan)), axes)
    style.legend(figure, axes)
    return figure


def loss_by_update(view: View) -> Plot | None:
    return _by_step(view, *_courses(view, "updates"), "update", "loss")


def steps_to_converge(view: View) -> Plot | None:
    trials, updates = _courses(view, "updates")
    if not len(trials):
        return None
    every = updates.groupby("trial")["update"].max().clip(lower=1)
    ends = pd.Series([_ending(trial) for trial in trials.itertuples()], trials.index)
    race = _first_to_converge(view, every, ends)
    steps = every[_drawn(trials, race.winners).index]
    details = (
        view.summary.label,
        "converged: the gradient is below tol, for all the weights together"
        if (ends == "converged").any() and (trials.stop == "gradient").all()
        else "",
        left_out(len(steps), len(trials)),
    )
    figure, (axes,) = style.panels(1, race.finding, *details, height=1.2 + len(steps) / 2.5)
    bars = axes.barh(range(len(steps)), steps, color=style.SERIES[: len(steps)])
    axes.bar_label(bars, [f"{n:,}" for n in steps], padding=3)
    labels = style.shorten_all([view.label(trial) for trial in steps.index], 40)
    notes = ("" if end == "converged" else f" ({end})" for end in ends[steps.index])
    axes.set_yticks(range(len(steps)), [a + b for a, b in zip(labels, notes, strict=True)])
    style.logarithmic(axes, "x", 0.5, 4 * steps.max() ** 1.5)  # room for the numbers
    axes.set(ylim=(len(steps) - 0.5, -0.5), xlabel="updates")
    return figure


def _ending(trial: Row) -> str:
    """The status `ok` is also that of a trial that was never asked to converge."""
    if trial.status != "ok":
        return str(trial.status).replace("_", " ")
    return "converged" if trial.tol > 0 and trial.stop != "validation" else "stopped"


def _first_to_converge(view: View, steps: "pd.Series[int]", ends: "pd.Series[str]") -> Race:
    done, unfinished = steps[ends == "converged"], steps[ends == "not converged"]
    if not len(done):
        stopped = (ends == "stopped").any()
        return Race("The updates that each trial took" if stopped else "No trial converges")
    first = races.leaders(done)
    finding = races.subject(view, first, len(steps), "converges", "converge")
    finding += f" in {counted(done.min(), 'update')}"
    if len(unfinished) and unfinished.max() >= done.max():
        finding += f"; {view.label(unfinished.idxmax())} has not after {unfinished.max():,}"
    elif done.max() > done.min():
        finding += f"; {view.label(done.idxmax())} takes {done.max():,}"
    return Race(finding, first)


def _courses(view: View, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """All the trials that descend, and their rows of a table."""
    table = view.result.table(name)
    table = table[table.trial.isin(view.own.index)]
    return view.own[view.own.index.isin(table.trial.unique())], table


def _drawn(trials: pd.DataFrame, winners: Sequence[int]) -> pd.DataFrame:
    """An even choice of them, in which a winner takes the place of its nearest neighbour."""
    picks = evenly_spread(len(trials), MOST_CURVES)
    if winners:
        winner = trials.index.get_indexer(pd.Index(winners[:1]))[0]
        picks[np.argmin(abs(picks - winner))] = winner
    return trials.iloc[picks]


def _race(view: View, trials: pd.DataFrame, table: pd.DataFrame, step: str, loss: str) -> Race:
    if len(trials) == 1:
        last, status = table.iloc[-1], str(trials.status.iloc[0]).replace("_", " ")
        after = counted(int(last[step]), step)
        return Race(f"The loss is {readable(last[loss], 4)} after {after} ({status})")
    lost, stable = races.diverged(view, trials), trials.index[trials.status != "diverged"]
    if not len(stable):
        return Race(lost)
    # A plugin's solver reports a loss of its own.
    has_own_loss = trials.solver.nunique() > 1 and trials.lr.isna().any()
    if has_own_loss or not races.share_a_loss(view):
        return Race(clauses(f"The training loss by {step}", lost))

    table = table[table.trial.isin(stable)]
    lowest = table[loss].min()
    goal = lowest + NEAR * abs(lowest) + EXACT_FIT * abs(table[loss].iloc[0])
    arrivals = table[table[loss] <= goal].groupby("trial")[step].min()
    if not arrivals.min() > 0:  # they start as low as they get, so there is no race
        return Race(clauses(f"The training loss by {step}", lost))
    first = races.leaders(arrivals)
    who = races.subject(view, first, len(trials), "is first", "tie for first")
    finding = f"{who} within {NEAR:.0%} of the lowest loss, at {step} {arrivals.min():,}"
    return Race(clauses(finding, lost), first)


def _by_step(
    view: View, trials: pd.DataFrame, table: pd.DataFrame, step: str, loss: str
) -> Plot | None:
    if not len(trials):
        return None
    race = _race(view, trials, table, step, loss)
    drawn = _drawn(trials, race.winners)
    table = table[table.trial.isin(drawn.index)]
    details = view.summary.label, left_out(len(drawn), len(trials))
    figure, axes = style.single(race.finding, *details)
    labels = style.shorten_all([view.label(trial) for trial in drawn.index], 40)
    for trial, label, colour in zip(drawn.itertuples(), labels, style.SERIES, strict=False):
        line, diagnosis = table[table.trial == trial.trial], getattr(trial, "diagnosis", None)
        if trial.status == "diverged":
            label += ": diverged"
        elif "lr" in view.summary.varied and isinstance(diagnosis, str):
            label += f": {diagnosis.replace('_', ' ')}"
        axes.plot(line[step] + 1, line[loss], color=colour, lw=1.6, label=label)
    shown = table[loss].clip(upper=HIGHEST * table[table[step] == 0][loss].max())
    style.error_axis(axes, shown)
    style.logarithmic(axes, "x", 1, table[step].max() + 2)
    style.labelled(axes, f"{step} + 1", "training loss per row")
    style.legend(figure, axes, columns=3)
    return figure
