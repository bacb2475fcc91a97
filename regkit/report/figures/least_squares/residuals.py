"""What the selected model misses."""

import pandas as pd

from regkit.report.figures import style
from regkit.report.figures.style import Plot
from regkit.report.figures.view import View
from regkit.report.figures.words import joined

# What each finding adds to "The residuals …"
_FOUND = {
    "bend": "bend",
    "slope": "slope with the prediction",
    "fan": "fan out",
    "uneven": "vary in spread",
    "heavy": "have a heavy tail",
    "light": "have light tails",
    "skewed": "have one long tail",
}
_NOT_FOUND = {"bend": "bend", "fan": "fan", "tails": "departure from Gaussian tails"}
_LINES = {  # each panel's line, and its colour
    "bend": ("trend", style.INK),
    "fan": ("mean of each fifth", style.SERIES[1]),
    "tails": ("a Gaussian", style.TRUTH),
}


def residuals(view: View) -> Plot:
    table = view.exhibit("residuals")
    first, panels = table.iloc[0], {name: table[table.panel == name] for name in _LINES}
    findings = {name: own.finding.iloc[0] for name, own in panels.items()}
    part, colour = ("validation", style.VAL) if first.are_held_out else ("training", style.TRAIN)
    drawn = int((panels["bend"].mark == "point").sum())
    figure, grid = style.panels(
        3,
        _finding(findings, first),
        view.summary.label,
        view.choice,
        f"actual − predicted {first.target}, on {first.rows:,} {part} rows"
        + (f", of which {drawn:,} are drawn" if drawn < first.rows else ""),
        "times √weight" if _is_weighted(view) and first.has_noise else "",
    )
    look = style.dot_size(drawn)
    handles = {}
    for axes, (name, own) in zip(grid, panels.items(), strict=True):
        points, line = own[own.mark == "point"], own[own.mark == "line"]
        (handles[f"{part} rows"],) = axes.plot(points.x, points.y, "o", c=colour, mew=0, **look)
        label, ink = _LINES[name]
        (handles[label],) = axes.plot(line.x, line.y, "s-" if name == "fan" else "-", c=ink, lw=1.8)
        along = own.along.fillna("").iloc[0] or f"predicted {first.target}"
        style.labelled(
            axes,
            "Gaussian quantile" if name == "tails" else along,
            "size of the residual" if name == "fan" else "residual",
        )
        axes.set_title(_panel_title(name, findings[name]))
    grid[0].axhline(0, color=style.GREY, lw=0.8)
    figure.legend(list(handles.values()), list(handles), ncols=2)
    return figure


def _finding(findings: dict[str, str], first: pd.Series) -> str:
    if "untested" in findings.values():
        if first.is_exact:
            return "The residuals are only rounding: the fit passes through these rows"
        why = "too few to test for a bend, a fan or odd tails"
        return f"The residuals, which are {why}" if first.has_noise else "The residuals"
    found = [_FOUND[word] for word in findings.values() if word != "none"]
    absent = [_NOT_FOUND[name] for name, word in findings.items() if word == "none"]
    if not found:
        return f"The residuals show no clear {joined(absent, 'or')}"
    rest = f", with no clear {joined(absent, 'or')}" if absent else ""
    return f"The residuals {joined(found, 'and')}{rest}"


def _panel_title(name: str, finding: str) -> str:
    if finding in _FOUND:
        return f"They {_FOUND[finding]}"
    if finding == "untested":
        return {"bend": "Trend", "fan": "Spread", "tails": "Tails"}[name]
    return "No clearly odd tails" if name == "tails" else f"No clear {name}"


def _is_weighted(view: View) -> bool:
    return bool(view.own.iloc[0].get("weight_kind") == "relative")
