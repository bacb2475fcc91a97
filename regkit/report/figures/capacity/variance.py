"""Bias and variance, seen in the fits to many draws of the rows and summed up as errors."""

import pandas as pd

from regkit.analysis.exhibits.capacity.bias_variance import DRAWS
from regkit.report.figures import style
from regkit.report.figures.kinds import CURVE_SETTINGS
from regkit.report.figures.style import Axes, Plot
from regkit.report.figures.view import View, in_words
from regkit.report.figures.words import joined, sentence
from regkit.support.numbers import readable

HEADROOM = 4  # times the least error: a taller axis would flatten the U
BIAS, VARIANCE = style.SERIES[4], style.SERIES[1]


def bias_variance(view: View) -> Plot | None:
    parts = view.trials.join(view.exhibit("bias_variance").set_index("trial"), how="inner")
    parts["total"] = parts.bias2 + parts.variance + parts.noise
    # Each setting is shown where the others regularise least, so that its own effect is seen.
    lines, anchors = {}, {}
    for name in (name for name in CURVE_SETTINGS if name in view.summary.varied):
        if len(readers := parts.dropna(subset=name)):
            anchors[name] = readers.iloc[readers.dof.fillna(0).argmax()]
            line = parts.reindex(view.around(anchors[name], name).index).dropna(subset="total")
            if len(line) > 1:
                lines[name] = line
    if not lines:
        return None
    held = {name: in_words(view.held(anchors[name], name)) for name in lines}
    bests = [
        f"at {in_words({name: line[name].iloc[line.total.argmin()]})}"
        + (f" (with {held[name]})" if held[name] else "")
        for name, line in lines.items()
    ]
    finding = f"Bias and variance sum to the least error {joined(bests)}"
    figure, grid = style.panels(len(lines), finding, view.summary.label, _draws(view), height=3.8)
    for axes, (name, line) in zip(grid, lines.items(), strict=True):
        _decomposition(axes, name, line)
        style.labelled(axes, axes.get_xlabel(), f"mean squared error of {view.target}")
        axes.set_title(held[name] and f"with {held[name]}")
    style.legend(figure, *grid, columns=6)
    return figure


def _decomposition(axes: Axes, name: str, line: pd.DataFrame) -> None:
    x = style.setting_axis(axes, name, line[name])
    axes.plot(x, line.bias2, "o-", color=BIAS, label="bias²")
    axes.plot(x, line.variance, "D-", color=VARIANCE, label="variance")
    axes.plot(x, line.noise, ":", color=style.GREY, label="noise")
    axes.plot(x, line.total, "s-", color=style.VAL, lw=2.5, label="their sum")
    style.mark(axes, x[line.total.argmin()], line.total.min(), "least")
    # With little noise the least error is near 0, and the axis should still hold half the trials.
    top = 1.05 * min(line.total.max(), max(HEADROOM * line.total.min(), line.total.median())) or 1
    axes.set_ylim(-0.02 * top, top)
    if (above := (line.total > top).to_numpy()).any():
        look = {"color": style.VAL, "ms": 8, "clip_on": False, "label": "off the scale"}
        axes.plot(x[above], [top] * above.sum(), "^", **look)


def many_fits(view: View) -> Plot:
    table, parts = view.exhibit("many_fits"), view.exhibit("bias_variance").set_index("trial")
    parts, draws = parts.loc[table.trial.unique()], table.filter(like="fit_").columns
    details = [
        view.summary.label,
        f"{len(parts)} of the {len(view.own):,} trials" if len(parts) < len(view.own) else "",
        f"{len(draws)} of {_draws(view)}",
    ]
    columns = 2 if len(parts) == 4 else 3
    finding = _what_errs(view, parts)
    figure, grid = style.panels(len(parts), finding, *details, columns=columns, height=2.6)
    margin = 0.6 * (table.truth.max() - table.truth.min()) or 1
    has_curves = "x" in table
    for axes, (trial, own) in zip(grid, table.groupby("trial", sort=False), strict=True):
        own = own if has_curves else own.sort_values("truth")
        x, mark = (own.x, "-") if has_curves else (own.truth, ".")
        each = axes.plot(x, own[draws], mark, color=VARIANCE, lw=0.9, ms=2, alpha=0.55)
        each[0].set_label("one draw's fit")
        axes.plot(x, own["mean"], mark, color=BIAS, lw=2.4, label="mean fit")
        axes.plot(x, own.truth, "--", color=style.TRUTH, lw=2, label="truth")
        axes.set_ylim(table.truth.min() - margin, table.truth.max() + margin)
        bias2, variance = (readable(parts[part][trial], 2) for part in ("bias2", "variance"))
        axes.set_title(f"{view.label(trial)}\nbias² {bias2}, variance {variance}")
        if has_curves:
            style.labelled(axes, view.summary.features[0], view.target)
        else:
            style.labelled(axes, f"true {view.target}", f"predicted {view.target}")
    style.legend(figure, grid[0])
    return figure


def _what_errs(view: View, parts: pd.DataFrame) -> str:
    """Of the stiffest and the most flexible trial, each only if that part is most of its error."""
    stiff, flexible, clauses = parts.iloc[0], parts.iloc[-1], []
    if stiff.bias2 > 2 * stiff.variance:
        clauses.append(f"at {view.label(stiff.name)} the fits miss the truth alike (bias)")
    if flexible.variance > 2 * flexible.bias2:
        scatter = "they scatter around it" if clauses else "the fits scatter around the truth"
        clauses.append(f"at {view.label(flexible.name)} {scatter} (variance)")
    return sentence("; ".join(clauses)) or "Fits to many draws of the rows"


def _draws(view: View) -> str:
    return f"{DRAWS} fresh draws of {view.summary.rows['train']:,} rows"
