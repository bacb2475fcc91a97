"""Numbers that figures show and selection never uses.

Each exhibit plans jobs, and each job gives some of its table's rows as a dict of columns, or None.
"""

from collections.abc import Callable

from regkit.analysis.exhibits import capacity, descent, effects, fits, least_squares, series
from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult

EXHIBITS: dict[str, Callable[[ProblemResult], list[Analysis]]] = {
    "points": fits.plan_points,
    "curves": fits.plan_curves,
    "effects": effects.plan,
    **series.PLANS,
    **least_squares.PLANS,
    **capacity.PLANS,
    **descent.PLANS,
}
