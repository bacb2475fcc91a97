"""What the selected trial predicts, over the data."""

from regkit.analysis.exhibits.fits import TRUTH
from regkit.report.figures import style
from regkit.report.figures.chart import draw
from regkit.report.figures.selection.charts import Points, curve_chart, line_of, prediction_chart
from regkit.report.figures.style import Plot
from regkit.report.figures.view import View
from regkit.report.figures.words import left_out


def fit(view: View) -> Plot | None:
    summary = view.summary
    if summary.selected is None:
        return None
    table, curves = view.exhibit("points"), view.result.exhibit("curves", summary.number)
    points = Points.of(table)
    if curves is None:
        chart = prediction_chart(view, points, table.predicted.to_numpy())
    else:
        own, truth = (curves[curves.trial == trial] for trial in (summary.selected, TRUTH))
        chart = curve_chart(view, points, line_of(own), line_of(truth) if len(truth) else None)
    rows = summary.rows["train"] + summary.rows["test"]
    sample = left_out(len(table), rows, "rows")
    figure, axes = style.single(_finding(view), summary.label, view.choice, sample)
    draw(chart, axes)
    style.legend(figure, axes)
    return figure


def _finding(view: View) -> str:
    """Of the target that is drawn, and not of all the targets together."""
    summary = view.summary
    scores = summary.first_target_scores if len(summary.targets) > 1 else summary.scores
    for key, part in (("test_r2", "test"), ("train_r2", "training")):
        if key in scores:
            return f"The fit to {view.target} has a {part} R² of {scores[key]:.3f}"
    return f"The fit to {view.target}"
