"""Validation error against what the sweep varied."""

import numpy as np
import pandas as pd

from regkit.errors import counted
from regkit.report.figures import style
from regkit.report.figures.chart import draw
from regkit.report.figures.kinds import CURVE_SETTINGS
from regkit.report.figures.selection.charts import error_chart, heat_chart
from regkit.report.figures.style import Plot
from regkit.report.figures.view import Row, View, symbols
from regkit.report.figures.words import clauses, sentence
from regkit.results import summary
from regkit.results.names import SYMBOLS, equality
from regkit.results.summary import describe_wins

MOST_BARS = 12


def error_by(view: View, setting: str) -> Plot | None:
    candidates = view.trials.dropna(subset=setting)
    if (best := view.best(candidates)) is None:
        return None
    line, held = view.around(best, setting), _held(view, best, setting)
    if len(line) == 1:  # as in a random search, where no two trials share their other settings
        line, held = candidates, ""
    finding = _finding(view, best, line, setting)
    figure, axes = style.single(finding, view.summary.family, held, _scope(view, candidates))
    draw(error_chart(view, line, setting), axes, best.trial, _role(view, best))
    style.legend(figure, axes)
    return figure


def heatmap(view: View) -> Plot | None:
    candidates = view.trials.dropna(subset=["degree", "lam"])
    if (best := view.best(candidates)) is None:
        return None
    cells, held = view.around(best, "degree", "lam"), _held(view, best, "degree", "lam")
    finding = _finding(view, best, cells, "degree", "lam")
    figure, axes = style.single(finding, view.summary.family, held, _scope(view, candidates))
    draw(heat_chart(view, cells), axes, best.trial, _role(view, best))
    style.legend(figure, axes)
    return figure


def rivals(view: View) -> Plot | None:
    """The best trial for each value of the settings that no curve shows."""
    names = [name for name in view.summary.varied if name not in CURVE_SETTINGS] or ["solver"]
    ranked = view.trials.dropna(subset=view.ranking).sort_values(view.ranking, kind="stable")
    kinds = ranked.drop_duplicates(names)
    if len(kinds) < 2:
        return None
    is_selected = ranked.selected & (not view.pools_seeds)
    shown = ranked[ranked.index.isin(kinds.index[:MOST_BARS]) | is_selected]
    labels = [view.label(trial) for trial in shown.trial]
    finding = f"{labels[0]} has the lowest {view.part} error{_ties(view, shown.iloc[0], kinds)}"
    finding = _over_seeds(view, "The rivals") if view.pools_seeds else sentence(finding)
    unusable = len(view.trials) - len(ranked)
    details = (
        "the best trial of each kind" if len(kinds) < len(ranked) else "",
        f"not drawn: {len(kinds) - MOST_BARS} worse" if len(kinds) > MOST_BARS else "",
        f"{counted(unusable, 'trial')} diverged or failed" if unusable else "",
        _scope(view, view.trials),
    )
    height = 1.4 + len(shown) / 3
    figure, (axes,) = style.panels(1, finding, view.summary.family, *details, height=height)
    y = np.arange(len(shown))
    axes.plot(shown.train, y, "o", color=style.TRAIN, label="training")
    if view.summary.folds:
        axes.plot(shown.val, y, "s", color=style.VAL, label="validation")
    if shown.low.notna().any():
        axes.hlines(
            y, shown.low, shown.high, color=style.VAL, alpha=0.4, lw=3, label=view.band_name
        )
    if shown.selected.any() and not view.pools_seeds:
        style.mark(axes, shown[shown.selected].val.iloc[0], y[shown.selected][0])
    axes.set_yticks(y, labels)
    axes.set_ylim(len(shown) - 0.5, -0.5)
    style.labelled(axes, view.error_name)
    style.legend(figure, axes)
    return figure


def wins(view: View) -> Plot | None:
    if not (counts := summary.wins(view.family)):
        return None
    labels = [symbols(choice) for choice, _ in counts[:MOST_BARS]]
    times = [count for _, count in counts[:MOST_BARS]]
    rarer = f"not drawn: {len(counts) - MOST_BARS} rarer" if len(counts) > MOST_BARS else ""
    figure, (axes,) = style.panels(
        1, _over_seeds(view, ""), view.summary.family, rarer, height=1 + len(times) / 3
    )
    axes.bar_label(axes.barh(range(len(times)), times, color=style.VAL), padding=3)
    axes.set_yticks(range(len(times)), labels)
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set(xlim=(0, 1.12 * times[0]), ylim=(len(times) - 0.5, -0.5))
    style.labelled(axes, "seeds in which it is selected")
    return figure


def _held(view: View, best: Row, *free: str) -> str:
    return (held := view.label(best.trial, *free)) and f"with {held}"


def _scope(view: View, candidates: pd.DataFrame) -> str:
    """What a reader should know of the seeds and the trials that are not drawn."""
    is_beaten = view.trials[view.ranking].min() < candidates[view.ranking].min()
    rival = "a trial without this setting has a lower error" if is_beaten else ""
    return clauses(view.seeds_shown, rival)


def _role(view: View, best: Row) -> str:
    """Over seeds there is no ring: the lowest median need not be the one that wins most."""
    return "" if view.pools_seeds else "selected" if best.selected else "lowest"


def _finding(view: View, best: Row, drawn: pd.DataFrame, *settings: str) -> str:
    if view.pools_seeds:
        names = " and ".join(SYMBOLS.get(name, name) for name in settings)
        return _over_seeds(view, f"The error by {names}")
    subject = " with ".join(
        f"Degree {best.degree:g}" if name == "degree" else equality(name, best[name])
        for name in settings
    )
    if best.selected and best["select"] == "one_se" and best.val > view.trials.val.min():
        return f"{subject} is the simplest within one standard error of the best"
    return f"{subject} has the lowest {view.part} error{_ties(view, best, drawn)}"


def _ties(view: View, best: Row, drawn: pd.DataFrame) -> str:
    """Ties are known only with the lowest error of the whole sweep."""
    others = int(drawn.tied.eq(True).sum()) - 1 if "tied" in drawn else 0
    if others < 1 or best.val > view.trials.val.min():
        return ""
    return f", but {counted(others, 'other')} {'is' if others == 1 else 'are'} tied with it"


def _over_seeds(view: View, otherwise: str) -> str:
    return symbols(describe_wins(view.family)).removesuffix(".") or otherwise
