from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult


def plan_stability(result: ProblemResult) -> list[Analysis]:
    return []
