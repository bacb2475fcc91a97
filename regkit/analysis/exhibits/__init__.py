"""Numbers that figures show and selection never uses.

Each exhibit plans jobs, and each job gives some of its table's rows as a dict of columns, or None.
"""

from collections.abc import Callable

from regkit.analysis.exhibits import bias_variance, effects, fits, geometry, learning, timings
from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult

EXHIBITS: dict[str, Callable[[ProblemResult], list[Analysis]]] = {
    "points": fits.plan_points,
    "curves": fits.plan_curves,
    "effects": effects.plan,
    "learning_curve": learning.plan_for_selected,
    "learning_curves": learning.plan_for_extremes,
    "planes": geometry.plan_planes,
    "pair": geometry.plan_strongest_pair,
    "profile": geometry.plan_profile,
    "bias_variance": bias_variance.plan,
    "timings": timings.plan,
}
