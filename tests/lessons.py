"""What the tests of the studies share."""

from itertools import combinations

from helpers import quick_run
from matplotlib.backends.backend_agg import FigureCanvasAgg

SEEDS = "seed=range(0,15)"


def study(name, *more):
    return quick_run(f"experiment={name}", *more)


def medians(result, by, of="val_mse"):
    return result.trials.groupby(by)[of].median()


def assert_tidy(figure):
    figure._repr_png_()
    renderer = FigureCanvasAgg(figure).get_renderer()
    parts = [*figure.texts, *figure.legends, *(axes for axes in figure.axes if axes.name != "3d")]
    boxes = [part.get_tightbbox(renderer).padded(-2) for part in parts]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners()), (
        figure.finding
    )
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2)), figure.finding
