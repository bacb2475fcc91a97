"""What degree, penalties and the loss do to the weights."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regkit.errors import counted
from regkit.report.figures import style
from regkit.report.figures.bowl import Bowl
from regkit.report.figures.style import Axes, Plot
from regkit.report.figures.view import Row, View, in_words
from regkit.report.figures.words import first_target, joined
from regkit.support.numbers import readable

NAMED_PATHS = 5
MOST_PATHS = 150
EXPLODING = 4  # times the largest weight at the best λ


def weights(view: View) -> Plot | None:
    if (best := view.best(view.trials.dropna(subset="weight_norm"))) is None:
        return None
    line = view.around(best, "degree").query("weight_norm > 0")
    if len(line) < 2:
        return None
    norms = line.weight_norm
    finding = (
        f"From degree {line.degree.iloc[0]:g} to {line.degree.iloc[-1]:g} the weights' norm goes"
        f" from {readable(norms.iloc[0])} to {readable(norms.iloc[-1])}"
    )
    figure, axes = style.single(finding, view.summary.label)
    each = _weights_of(view, line).query("weight != 0")
    axes.plot(line.degree[each.trial], abs(each.weight), ".", color=style.GREY, label="one weight")
    axes.plot(
        style.setting_axis(axes, "degree", line.degree),
        norms,
        "D-",
        color=style.SERIES[0],
        label="‖w‖",
    )
    if best.selected and best.weight_norm:
        style.mark(axes, best.degree, best.weight_norm)
    style.error_axis(axes, np.concatenate([norms, abs(each.weight)]), floor=norms.min() / 100)
    style.labelled(axes, "degree", "size of the scaled weights")
    style.legend(figure, axes)
    return figure


class Path(NamedTuple):
    """One penalty's trials along λ, their weights (trials, terms), and the best of them."""

    trials: pd.DataFrame
    weights: pd.DataFrame
    best: Row

    @property
    def penalty(self) -> str:
        return str(self.best.penalty).replace("_", " ")

    def kept(self, trial: Any) -> int:
        if trial not in self.weights.index:
            return int(self.trials.nonzero[trial])
        return int(np.count_nonzero(self.weights.loc[trial]))

    @property
    def near_best(self) -> Row:
        """The weights at the best λ, or at the next if that trial is not on the path."""
        return self.weights.reindex(self.trials.index).ffill().bfill().loc[self.best.trial]


def paths(view: View) -> Plot | None:
    view = View(view.result, view.family[:1])  # the weights are one seed's, so the errors are too
    controls = view.result.exhibit("controls", view.summary.number)
    spared = [] if controls is None else list(controls.term)
    if not (found := list(_paths(view, spared))):
        return None
    most = max(path.weights.shape[1] for path in found)
    details = [
        view.summary.label,
        first_target(view),
        f"not drawn or counted: {counted(len(spared), 'unpenalized term')}" if spared else "",
        f"the {MOST_PATHS} largest of {most:,} terms" if most > MOST_PATHS else "",
    ]
    figure, grid = style.panels(len(found), _what_is_kept(view, found), *details, height=3.8)
    at_best = pd.concat([path.near_best for path in found], axis=1).abs()
    colours = dict(zip(at_best.max(axis=1).nlargest(NAMED_PATHS).index, style.SERIES, strict=False))
    for axes, path in zip(grid, found, strict=True):
        _draw_path(axes, view, path, colours)
        # Panels share a scale if their weights are in the same units.
        units = path.best.get("target_transform")
        alike = [other for other in found if other.best.get("target_transform") == units]
        largest = max(other.near_best.abs().max() for other in alike)
        _weight_axis(axes, pd.concat(other.weights for other in alike), largest)
    style.legend(figure, *grid)
    return figure


def _paths(view: View, spared: list[str]) -> Iterator[Path]:
    """Every penalty is taken at its own lowest error, so that none is favoured."""
    usable = view.trials.dropna(subset=["lam", "weight_norm", view.ranking])
    for _, group in usable.groupby("penalty", sort=False):
        if not len(group := group[group.degree > 0]):
            continue
        best = group.iloc[group[view.ranking].argmin()]
        line = view.around(best, "lam").dropna(subset="weight_norm")
        # A trial that was refitted to all the rows has other weights, and maybe other terms.
        on_path = line[~(line.selected & line.get("refit", False))]
        weights = _weights_of(view, on_path).pivot_table("weight", "trial", "term")
        weights = weights.reindex(on_path.index).drop(columns=spared, errors="ignore")
        if weights.shape[1]:
            yield Path(line, weights, best)


def _what_is_kept(view: View, found: list[Path]) -> str:
    if not view.summary.folds:
        return "The weights against λ"
    if [path.penalty for path in found] == ["ridge"]:  # which has no zeros to count
        (path,) = found
        weakest, best = path.trials.iloc[0], path.best
        if weakest.trial == best.trial:
            return f"The weakest penalty, λ = {readable(best.lam)}, has the lowest validation error"
        return (
            f"Ridge shrinks the weights' norm from {readable(weakest.weight_norm)} at"
            f" λ = {readable(weakest.lam)} to {readable(best.weight_norm)} at the best λ"
        )
    kept = [f"{p.penalty} keeps {p.kept(p.best.trial)} of {p.weights.shape[1]:,}" for p in found]
    kept[0] += " terms" if found[0].weights.shape[1] > 1 else " term"
    finding = f"At its lowest validation error, {joined(kept)}"
    selected = view.summary.selected
    for path in found:
        if selected in path.trials.index and selected != path.best.trial:
            finding += f"; the simpler {path.penalty} that is selected keeps {path.kept(selected)}"
    return finding


def _draw_path(axes: Axes, view: View, path: Path, colours: dict[str, str]) -> None:
    x = pd.Series(style.setting_axis(axes, "lam", path.trials.lam), path.trials.index)
    table = path.weights
    along, labels = x[table.index], style.shorten_all(list(colours), 24)
    for (term, colour), label in zip(colours.items(), labels, strict=True):
        # matplotlib would hide a label that began with an underscore.
        axes.plot(along, table.get(term, np.nan * along), color=colour, label=f" {label}")
    rest = table.drop(columns=list(colours), errors="ignore")
    if len(others := rest.abs().max().nlargest(MOST_PATHS - len(colours)).index):
        axes.plot(along, rest[others], color="#BBBBBB", lw=0.8, zorder=1)[0].set_label(
            "other terms"
        )
    if view.summary.folds:
        axes.axvline(x[path.best.trial], color=style.CHOSEN, ls=":", label="lowest error")
    selected = view.summary.selected
    if selected is not None and selected in x.index and selected != path.best.trial:
        axes.axvline(x[selected], color=style.CHOSEN, lw=1.2, label="selected")
    held = in_words(view.held(path.best, "lam", "penalty", "solver", "l1_ratio"))
    axes.set_title(", ".join(filter(None, [path.penalty, held])))
    axes.set_ylabel("weight of the scaled term")


def _weight_axis(axes: Axes, weights: pd.DataFrame, largest_at_best: float) -> None:
    """On a linear axis, weights that explode at tiny λ would flatten all the rest."""
    low, high = min(weights.min().min(), 0), max(weights.max().max(), 0)
    if 0 < EXPLODING * largest_at_best < max(-low, high):
        linear = np.ceil(np.log10(largest_at_best))
        axes.set_yscale("symlog", linthresh=10**linear, linscale=2)
        powers = np.arange(linear, np.log10(max(-low, high)))
        ticks = 10 ** powers[:: len(powers) // 4 + 1]
        axes.set_yticks([*-ticks, 0, *ticks], [readable(tick) for tick in (*-ticks, 0, *ticks)])
        axes.set_yticks([], minor=True)
        axes.set_ylim(1.5 * low, 1.5 * high)
    elif high > low:
        axes.set_ylim(low - (high - low) / 20, high + (high - low) / 20)


def penalty_balls(view: View) -> Plot | None:
    pair = view.exhibit("pair").iloc[0]
    bowl = Bowl.of(pair)
    if not (size := float(abs(bowl.bottom).max())):
        return None
    if "second" not in pair:
        return _penalty_interval(view, bowl, pair["first"])
    angles = np.linspace(0, 2 * np.pi, 1441)
    circle = np.array([np.cos(angles), np.sin(angles)])
    balls = {"lasso: |w₁| + |w₂| ≤ t": circle / abs(circle).sum(axis=0), "ridge: ‖w‖ ≤ t": circle}
    # The largest of a few budgets t that is tight enough to zero a weight.
    for radius in size * np.array([0.55, 0.45, 0.35, 0.25, 0.15]):
        touches = [radius * ball[:, np.argmin(bowl(*(radius * ball)))] for ball in balls.values()]
        if corner := abs(touches[0]).min() < 1e-9 * radius:
            break
    finding = "The loss meets the L1 ball at a corner, where one weight is 0"
    finding = finding if corner else "Where the loss meets the L1 ball and the L2 ball"
    figure, grid = style.panels(
        2, finding, "two terms fitted alone", view.summary.label, height=3.5
    )
    centre, reach = 0.75 * bowl.bottom, 1.35 * size
    for axes, (title, ball), touch in zip(grid, balls.items(), touches, strict=True):
        x, y = np.meshgrid(*(np.linspace(c - reach, c + reach, 120) for c in centre))
        levels = bowl.least + (bowl(*touch) - bowl.least) * np.array([0.1, 0.4, 1.0])
        axes.contour(x, y, bowl(x, y), levels, colors=style.TRAIN, linewidths=[0.7, 0.7, 1.5])
        axes.plot([], [], color=style.TRAIN, label="equal loss")
        axes.fill(*(radius * ball), color=style.SERIES[0], alpha=0.3, label="allowed weights")
        axes.plot(*bowl.bottom, "+", color=style.TRAIN, ms=10, label="least squares")
        axes.plot(*touch, "o", color=style.CHOSEN, ms=7, label="penalised answer")
        _crosshair(axes)
        axes.set(title=title)
        style.labelled(axes, f"w₁: {pair['first']}", f"w₂: {pair['second']}")
    style.legend(figure, grid[0])
    return figure


def _penalty_interval(view: View, bowl: Bowl, term: str) -> Plot:
    best = bowl.bottom[0]
    finding = "With one term, the L1 and the L2 ball are the same interval"
    figure, axes = style.single(finding, view.summary.label)
    w = np.linspace(-best, 2 * best, 200)
    axes.plot(w, bowl(w, 0), color=style.TRAIN, label="loss")
    axes.axvspan(-best / 2, best / 2, color=style.SERIES[0], alpha=0.3, label="allowed")
    axes.plot(best, bowl.least, "+", color=style.TRAIN, ms=12, label="least squares")
    axes.plot(best / 2, bowl(best / 2, 0), "o", color=style.CHOSEN, ms=7, label="penalised")
    style.labelled(axes, f"weight of scaled {term}", "loss")
    style.legend(figure, axes)
    return figure


def _weights_of(view: View, trials: pd.DataFrame) -> pd.DataFrame:
    table = view.result.table("coefficients")
    table = table[table.trial.isin(trials.index)]
    return table[(table.target == view.target) & (table.term != "intercept")]


def _crosshair(axes: Axes) -> None:
    axes.axhline(0, color=style.GREY, lw=0.6)
    axes.axvline(0, color=style.GREY, lw=0.6)
