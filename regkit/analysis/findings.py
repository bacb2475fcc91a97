"""The tables that are computed once a model is delivered. None of them selects anything.

Each plans jobs, and each job gives some of its table's rows as a dict of columns, or None.
"""

from collections.abc import Callable

from regkit.analysis import checks, importance, inference, methods
from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult

FINDINGS: dict[str, Callable[[ProblemResult], list[Analysis]]] = {
    "methods": methods.plan,
    "checks": checks.plan,
    "importance": importance.plan,
    "stability": inference.plan_stability,
}
