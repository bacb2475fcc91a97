"""Early stopping beside ridge: two ways to keep the weights small."""

import pandas as pd

from regkit.report.figures import style
from regkit.report.figures.descent.losses import HIGHEST
from regkit.report.figures.style import Plot
from regkit.report.figures.view import View
from regkit.report.figures.words import left_out
from regkit.support.numbers import readable

TURNS_UP = 0.02  # a smaller rise of the validation loss looks flat


def early_stopping(view: View) -> Plot:
    ridge, history = view.exhibit("ridge_rival"), view.result.table("history")
    trial = view.own.loc[ridge.trial.iloc[0]]
    history = history[history.trial == trial.trial].set_index("epoch")
    kept, best = int(trial.best_epoch), ridge.iloc[ridge.stop_loss.argmin()]
    finding = "Descent diverges: the rate is too large"
    if trial.status != "diverged":
        finding = turn(history.stop_loss, kept, ridge.stop_loss.min())
    figure, (left, right) = style.panels(
        2,
        finding,
        view.summary.label,
        view.label(trial.trial),
        f"both are fitted to {1 - trial.stop_size:.0%} of the training rows, and tuned on the rest",
        left_out(1, int((view.own.stop == "validation").sum())),
        height=3.6,
    )
    for axes, x, table in ((left, history.index + 1, history), (right, ridge.lam, ridge)):
        axes.plot(x, table.train_loss, color=style.TRAIN, label="training")
        axes.plot(x, table.stop_loss, color=style.VAL, label="validation (rows set aside)")
        style.logarithmic(axes, "x", x.min(), max(x.max(), 2 * x.min()))
    style.mark(left, kept + 1, history.stop_loss[kept], "kept")
    style.mark(right, best.lam, best.stop_loss)
    right.invert_xaxis()  # so that the weights grow to the right in both panels
    left.set_title(f"descent: epoch {kept:,} is kept")
    right.set_title(f"ridge: λ={readable(best.lam, 2)} is best")
    # One scale for both. Training losses far below any validation loss run off it.
    losses = pd.concat([history, ridge])[["train_loss", "stop_loss"]]
    shown = losses.clip(losses.stop_loss.min() / 10, HIGHEST * history.stop_loss.iloc[0])
    for axes, name in ((left, "epoch + 1"), (right, "λ, falling")):
        axes.set_ylim(0, 1.08 * shown.max().max() or 1)
        if shown.stop_loss.max() > HIGHEST * shown.stop_loss.min():
            style.error_axis(axes, shown)
        style.labelled(axes, name, "loss per row")
    style.legend(figure, left)
    return figure


def turn(losses: "pd.Series[float]", kept: int, ridge: float) -> str:
    """`losses` are those of the rows set aside, by epoch, and `ridge` is ridge's least there."""
    least, last = losses[kept], losses.iloc[-1]
    rival = f"ridge's least is {readable(ridge)}"
    if last <= (1 + TURNS_UP) * least:
        return f"The validation loss ends at about its least, {readable(last)}; {rival}"
    fall = f"falls to {readable(least)} at epoch {kept:,}"
    fall = fall if kept else f"is least at the start, {readable(least)}"
    return f"The validation loss {fall}, then rises to {readable(last)}; {rival}"
