"""What the selected model misses."""

from statistics import NormalDist

import numpy as np

from regkit.report.figures import style
from regkit.report.figures.style import Plot
from regkit.report.figures.view import View


def residuals(view: View) -> Plot | None:
    if view.summary.selected is None:
        return None
    points = view.exhibit("points")
    misses = points.actual - points.predicted
    ranked = np.sort(misses[~points.is_test])
    normal = np.array([NormalDist().inv_cdf((i + 0.5) / len(ranked)) for i in range(len(ranked))])
    agreement = np.corrcoef(normal, ranked)[0, 1] if ranked.std() else 0.0
    finding = f"The residuals {'are close to' if agreement > 0.98 else 'depart from'} a Gaussian"
    detail = f"correlation with its quantiles {agreement:.3f}"
    figure, (left, right) = style.panels(2, finding, view.summary.label, detail)
    style.scatter(left, points, points.predicted, misses)
    left.axhline(0, color=style.INK, lw=1)
    style.labelled(left, f"predicted {view.target}", "actual − predicted")
    right.plot(normal, ranked, ".", color=style.TRAIN)
    right.plot(normal, ranked.mean() + ranked.std() * normal, color=style.INK, lw=1)
    style.labelled(right, "Gaussian quantile", "training residual")
    style.legend(figure, left)
    return figure
