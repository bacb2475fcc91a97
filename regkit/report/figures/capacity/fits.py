"""Fitted functions side by side: of several trials, or on more and more rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from regkit.analysis.exhibits.fits import TRUTH
from regkit.report.figures import style
from regkit.report.figures.chart import Chart, draw
from regkit.report.figures.selection.charts import Points, curve_chart, line_of, prediction_chart
from regkit.report.figures.style import Axes, Plot
from regkit.report.figures.view import View
from regkit.report.figures.words import first_target, joined, sentence
from regkit.support.numbers import readable

MOST_PANELS = 12  # over all the problems
MOST_NAMED = 2  # in a title, for each fault; more are counted
# In standard deviations of the truth:
VISIBLE = 0.15  # a fit that is any nearer runs together with the truth
FAINTEST_NOISE = 0.01  # less is only the error of interpolating the truth
CLEARLY = 4 / 3  # one RMSE over another, for the eye to tell them apart
WILD = 10  # times the lowest validation RMSE
STIFF, BENT, UNSTABLE = "too stiff", "bent to the noise", "wild on unseen rows"
FAULTS = {
    STIFF: (f"is {STIFF}", f"are {STIFF}"),
    "underfit": ("underfits", "underfit"),
    BENT: (f"is {BENT}", f"are {BENT}"),
    UNSTABLE: (f"is {UNSTABLE}", f"are {UNSTABLE}"),
    "overfit": ("overfits", "overfit"),
}
VERDICT_WORDS = {"no_signal": "no better than the mean"}


class Panel(NamedTuple):
    view: View
    trial: int
    name: str
    judgement: str
    measure: str

    @property
    def is_selected(self) -> bool:
        return self.trial == self.view.summary.selected and len(self.view.own) > 1


def fits(views: Sequence[View]) -> Plot | None:
    if not (every := [panel for view in views for panel in _panels(view)]):
        return None
    shown, first = every[:MOST_PANELS], views[0]
    count = sum(len(view.own) for view in views)
    knows_truth = any(len(_truth(view)) for view in views)
    details = [
        first.summary.label if len(views) == 1 else "",
        f"{len(shown)} of the {count:,} trials" if len(shown) < count else "",
        "with the RMSE to the training rows and to the truth" * knows_truth,
        first_target(first),
    ]
    figure, grid = _grid(len(shown), _finding(shown, len(views)), details)
    for axes, panel in zip(grid, shown, strict=True):
        view, table = panel.view, _fits_table(panel.view)
        own = table[table.trial == panel.trial]
        if "y" in own:
            draw(_curve_chart(view, Points.of(view.exhibit("points")), own, _truth(view)), axes)
        else:
            points = Points.of(own.assign(x=np.nan))
            draw(prediction_chart(view, points, own.predicted.to_numpy()), axes)
        remarks = ", ".join(filter(None, [panel.judgement, "selected" * panel.is_selected]))
        heading = ": ".join(filter(None, [panel.name, remarks]))
        _title(axes, heading, panel.measure, bold=panel.is_selected)
    style.legend(figure, *grid)
    return figure


def fits_by_rows(view: View) -> Plot:
    table = view.exhibit("fits_by_rows")
    truth, table = table[table.trial == TRUTH], table[table.trial != TRUTH]
    cells = list(table.groupby(["trial", "rows"], sort=False))
    errors = table.groupby(["trial", "rows"], sort=False).val_rmse.first()
    changes = [
        f"from {readable(own.iloc[0], 2)} to {readable(own.iloc[-1], 2)} for {view.label(trial)}"
        for trial, own in errors.groupby("trial", sort=False)
    ]
    finding = (
        f"From {table.rows.min():,.0f} rows to {table.rows.max():,.0f}, one fold's RMSE goes"
        f" {joined(changes)}"
    )
    which = "the least and the most flexible trial" if len(view.own) > 2 else ""
    details = [view.summary.label, which, "subsets of one fold's rows", first_target(view)]
    figure, grid = _grid(len(cells), finding, details, columns=table.rows.nunique())
    for axes, (_, cell) in zip(grid, cells, strict=True):
        rows, line = cell[cell.part != "curve"], cell[cell.part == "curve"]
        points = Points.of(rows.assign(is_test=rows.part == "held"))._replace(held_as="validation")
        if len(line):
            draw(_curve_chart(view, points, line, truth), axes)
        else:
            draw(prediction_chart(view, points, rows.y.to_numpy()), axes)
        heading = f"{view.label(cell.trial.iloc[0])}, {cell.rows.iloc[0]:,.0f} rows"
        _title(axes, heading, f"validation RMSE {readable(cell.val_rmse.iloc[0], 2)}")
    style.legend(figure, *grid)
    return figure


def _fits_table(view: View) -> pd.DataFrame:
    """Curves if there is one feature, and otherwise predictions."""
    tables = (view.result.exhibit(name, view.summary.number) for name in ("curves", "predictions"))
    return next((table for table in tables if table is not None), pd.DataFrame({"trial": []}))


def _truth(view: View) -> pd.DataFrame:
    table = _fits_table(view)
    return table[table.trial == TRUTH]


def _panels(view: View) -> list[Panel]:
    """Each solver's fits, from stiff to flexible."""
    trials = view.own[view.own.trial.isin(_fits_table(view).trial)]
    if not len(trials):
        return []
    trials = trials.assign(turn=pd.factorize(trials.solver)[0])
    trials = trials.sort_values(["turn", "train_rmse"], ascending=[True, False])
    judge = _against_truth if len(_truth(view)) else _by_validation
    return [
        Panel(view, trial, ", ".join(filter(None, [view.summary.family, view.label(trial)])), *said)
        for trial, said in judge(view, trials).items()
    ]


def _by_validation(view: View, trials: pd.DataFrame) -> dict[int, tuple[str, str]]:
    """Each trial's verdict, and its errors."""
    found = {}
    for trial in trials.trial:
        row, verdict = trials.loc[trial], view.verdict(trial)
        errors = f"training RMSE {readable(row.train_rmse)}"
        if view.summary.folds:
            errors = f"validation RMSE {readable(row.val_rmse)}"
        found[trial] = VERDICT_WORDS.get(verdict, verdict), errors
    return found


def _against_truth(view: View, trials: pd.DataFrame) -> dict[int, tuple[str, str]]:
    """Each trial's fault, if the eye can see one, and its distance from the truth.

    A verdict speaks of the folds' fits, which may swing wildly where the drawn fit does not. So
    the drawn curve is judged. If it is far from the truth and yet nearer to the training rows than
    the truth is, it has followed their noise. If it is farther from them, it could not bend enough.
    A curve that looks tame can still be wild in its folds, and then it is called so.
    """
    curves, truth, points = _fits_table(view), _truth(view), view.exhibit("points")
    rows = points[~points.is_test]

    def distance(line: pd.DataFrame, x: pd.Series, y: pd.Series) -> float:
        return float(np.sqrt(np.mean((np.interp(x, line.x, line.y) - y) ** 2)))

    lines = {trial: curves[curves.trial == trial] for trial in trials.trial}
    distances = {trial: distance(truth, line.x, line.y) for trial, line in lines.items()}
    noise, nearest = distance(truth, rows.x, rows.actual), min(distances.values())
    spread, found = truth.y.std(), {}
    for trial, far in distances.items():
        train, fault = trials.train_rmse[trial], ""
        follows_noise = noise > max(CLEARLY * train, FAINTEST_NOISE * spread)
        # A curve that errs far more between the rows than at them is wild, and not stiff.
        misses_rows = train > max(noise, far / 2)
        # Every fit is somewhat off: it counts beyond the noise, or at twice the nearest fit's miss.
        if far > max(VISIBLE * spread, min(noise, 2 * nearest)) and misses_rows:
            fault = STIFF
        elif far > max(VISIBLE * spread, CLEARLY * nearest) and follows_noise:
            fault = BENT
        elif (
            trials.val_rmse[trial] > WILD * trials.val_rmse.min()
            and view.verdict(trial) == "overfit"
        ):
            fault = UNSTABLE
        found[trial] = fault, f"{readable(train, 2)} to rows, {readable(far, 2)} to truth"
    return found


def _finding(panels: Sequence[Panel], problems: int) -> str:
    clauses = []
    for fault, (singular, plural) in FAULTS.items():
        if not (names := [panel.name for panel in panels if panel.judgement == fault]):
            continue
        is_counted = len(names) > MOST_NAMED or problems > 1
        subject = f"{len(names)} of these fits" if is_counted else joined(names)
        clauses.append(f"{subject} {plural if len(names) > 1 else singular}")
    if problems == 1:
        clauses += [f"validation selects {panel.name}" for panel in panels if panel.is_selected]
    return sentence("; ".join(clauses)) or "The fits, side by side"


def _grid(
    count: int, finding: str, details: Sequence[str], columns: int | None = None
) -> tuple[Plot, list[Axes]]:
    columns = columns or (2 if count == 4 else 3)
    return style.panels(count, finding, *details, columns=columns, height=2.6)


def _title(axes: Axes, heading: str, measure: str, bold: bool = False) -> None:
    axes.set_title(f"{heading}\n{measure}", weight="bold" if bold else "normal")


def _curve_chart(view: View, points: Points, line: pd.DataFrame, truth: pd.DataFrame) -> Chart:
    return curve_chart(view, points, line_of(line), line_of(truth) if len(truth) else None)
