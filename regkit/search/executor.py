"""Get every job done, whatever happens to the workers. All of a sweep's fits pass through here."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

from regkit.config.schema import Run
from regkit.config.trial import Trial
from regkit.models.base import ModelFamily
from regkit.search import backends
from regkit.search.backends import Job
from regkit.search.cv_results import CVResults, FoldResult
from regkit.search.plan import plan_tasks
from regkit.search.problem import Problem
from regkit.search.tasks import Task
from regkit.support.progress import progress
from regkit.support.threads import single_threaded_blas, worker_count

DIED = "Its worker died, perhaps for lack of memory."

J = TypeVar("J", bound=Job)
Checkpoint = Callable[[int, list[FoldResult]], None]


def cross_validate(
    problems: Sequence[Problem],
    run: Run,
    known: Iterable[tuple[int, FoldResult]] = (),
    checkpoint: Checkpoint | None = None,
) -> list[CVResults]:
    """Compute what `known` lacks. `checkpoint` sees each task's results as they arrive."""
    results = [CVResults(problem) for problem in problems]
    for number, result in known:
        results[number].add(result)
    tasks = [task for n, p in enumerate(problems) for task in plan_tasks(n, p, results[n])]

    def keep(task: Task, outcome: list[FoldResult]) -> None:
        for result in outcome:
            results[task.problem].add(result)
        if checkpoint:
            checkpoint(task.problem, outcome)

    execute(problems, tasks, run, keep)
    return results


def execute(
    problems: Sequence[Problem], jobs: Sequence[J], run: Run, keep: Callable[[J, Any], None]
) -> None:
    """Give `keep` each job with its outcome, in any order."""
    if not jobs:
        return
    fits, longest = sum(job.fits for job in jobs), max(job.seconds for job in jobs)
    with progress(fits, "fit", longest) as advance, single_threaded_blas():

        def finish(job: J, outcome: Any) -> None:
            keep(job, outcome)
            advance(job.fits)

        if backend := backends.choose(problems, jobs, run):
            for number in {job.problem for job in jobs}:
                _prepare_shared_work(problems[number])
            _execute_despite_deaths(problems, list(jobs), backend, run, finish)
        else:
            for job in jobs:
                finish(job, backends.run_job(problems[job.problem], job))


def _prepare_shared_work(problem: Problem) -> None:
    """Once here, rather than once in every worker."""
    by_family: dict[ModelFamily, list[Trial]] = {}
    for trial in problem.trials:
        by_family.setdefault(problem.family(trial), []).append(trial)
    for family, trials in by_family.items():
        family.prepare(problem.training, trials)


def _execute_despite_deaths(
    problems: Sequence[Problem],
    waiting: list[J],
    backend: str,
    run: Run,
    finish: Callable[[J, Any], None],
) -> None:
    """A death takes innocent jobs with it. Only a trial that kills a worker by itself fails."""
    deadly: set[Hashable] = set()

    def attempt(jobs: list[J]) -> list[J]:
        """Gives those that a death left undone."""
        undone = dict(enumerate(jobs))
        try:
            for index, outcome in backends.in_parallel(problems, jobs, backend, run):
                finish(undone.pop(index), outcome)
        except backends.WorkerDied:
            pass
        return list(undone.values())

    while waiting := attempt(waiting):
        running = worker_count(run.n_jobs)  # the earliest undone jobs were on the workers
        suspects, waiting = waiting[:running], waiting[running:]
        for suspect in (job for job in suspects if attempt([job])):
            for key, part in suspect.parts().items():
                if key in deadly or attempt([part]):
                    deadly.add(key)
                    finish(part, part.failure(problems[part.problem], DIED))
        if not waiting:
            break
