from regkit.analysis.jobs import Analysis
from regkit.analysis.problem_result import ProblemResult


def plan(result: ProblemResult) -> list[Analysis]:
    return []
