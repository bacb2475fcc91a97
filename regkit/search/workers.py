"""Get every missing task done, whatever happens to the workers."""

from collections.abc import Callable, Sequence

from regkit.config.schema import Run
from regkit.search import backends
from regkit.search.ledger import MISSING, Ledger, Piece
from regkit.search.plan import Task, plan
from regkit.search.problem import Problem
from regkit.search.scoring import failure, perform
from regkit.support.progress import progress
from regkit.support.threads import single_threaded_blas, worker_count

DIED = "Its worker died, perhaps for lack of memory."

Keep = Callable[[int, list[Piece]], None]


def compute(
    problems: Sequence[Problem], ledgers: Sequence[Ledger], run: Run, keep: Keep | None = None
) -> None:
    """Fill the ledgers. `keep` sees each task's pieces as they arrive."""
    tasks = [task for n, problem in enumerate(problems) for task in plan(n, problem, ledgers[n])]

    def enter(task: Task, pieces: list[Piece]) -> None:
        for piece in pieces:
            ledgers[task.problem].enter(piece)
        if keep:
            keep(task.problem, pieces)
        advance(task.fits)

    with progress(sum(task.fits for task in tasks), "fit") as advance, single_threaded_blas():
        if backend := backends.choose(problems, tasks, run):
            for problem in problems:
                _reduce_rows(problem)
            _despite_deaths(problems, ledgers, tasks, backend, run, enter)
        else:
            for task in tasks:
                enter(task, perform(problems[task.problem], task))


def _reduce_rows(problem: Problem) -> None:
    """Once here, rather than once in every worker."""
    linear = [trial for trial in problem.trials if problem.solvers[trial.solver].linear]
    if not problem.dataset.observations.has_gaps:
        for centred in {trial.fit_intercept for trial in linear}:
            problem.pool.segments(centred)


def _despite_deaths(
    problems: Sequence[Problem],
    ledgers: Sequence[Ledger],
    tasks: list[Task],
    backend: str,
    run: Run,
    enter: Callable[[Task, list[Piece]], None],
) -> None:
    """A death takes innocent tasks with it. Only a trial that kills a worker by itself fails."""

    def unfinished(some: list[Task]) -> list[Task]:
        cells = ((task, ledgers[task.problem].status[task.batches[0][0]]) for task in some)
        return [task for task, status in cells if (status[task.folds] == MISSING).any()]

    def survives(some: list[Task]) -> bool:
        try:
            for done in backends.in_parallel(problems, some, backend, run):
                enter(*done)
        except backends.WorkerDied:
            return False
        return True

    while not survives(tasks):
        tasks = unfinished(tasks)
        for suspect in tasks[: worker_count(run.n_jobs)]:
            if survives([suspect]):
                continue
            for place in (place for batch in suspect.batches for place in batch):
                lone = suspect._replace(batches=[[place]])
                if place in ledgers[lone.problem].reasons or not survives([lone]):
                    problem = problems[lone.problem]
                    enter(lone, [failure(problem, fold, [place], DIED) for fold in lone.folds])
        tasks = unfinished(tasks)
