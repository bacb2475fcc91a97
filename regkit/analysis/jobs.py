"""An analysis as a job for the executor, so that it runs in parallel and fails alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from regkit.config.schema import Run
from regkit.errors import one_line
from regkit.search import backends
from regkit.search.executor import execute
from regkit.search.problem import Problem


class Failure(NamedTuple):
    reason: str


@dataclass(frozen=True, eq=False)
class Analysis:
    """`function` gets the problem. It must be picklable, as a `partial` of a plain function is."""

    problem: int
    function: Callable[[Problem], Any]
    seconds: float
    thread_safe: bool
    fits: int = 1
    here: bool = False  # in the calling thread, with nothing beside it

    @property
    def calls(self) -> int:
        return self.fits

    def run(self, problem: Problem) -> Any:
        try:
            return self.function(problem)
        except Exception as error:
            return Failure(one_line(error))

    def parts(self) -> dict["Analysis", "Analysis"]:
        return {self: self}

    def failure(self, problem: Problem, reason: str) -> Failure:
        return Failure(reason)


def run_analyses(problems: Sequence[Problem], analyses: Sequence[Analysis], run: Run) -> list[Any]:
    """Each one's outcome or `Failure`, in their order."""
    outcomes: dict[Analysis, Any] = {}
    if sum(analysis.seconds for analysis in analyses) < backends.PROCESSES_PAY_FROM:
        run = replace(run, cluster=None)  # sending the rows again would take longer
    execute(problems, [a for a in analyses if not a.here], run, outcomes.__setitem__)
    if local := [analysis for analysis in analyses if analysis.here]:
        execute(problems, local, Run(n_jobs=1), outcomes.__setitem__)
    return [outcomes[analysis] for analysis in analyses]
