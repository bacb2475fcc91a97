"""Run the tasks: short work here or in threads, and long work on joblib's processes or on Dask."""

import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any

from regkit.errors import RegkitError
from regkit.search.ledger import MISSING, Ledger, Piece
from regkit.search.plan import Task, plan
from regkit.search.problem import Problem
from regkit.search.scoring import failure, perform
from regkit.settings.schema import Run
from regkit.support.threads import in_threads, single_threaded_blas, worker_count

THREADS_PAY_FROM = 0.03  # estimated seconds in all...
LOCK_FREE_FROM = 8e-4  # ...and in one call, below which the interpreter's lock is the limit
PROCESSES_PAY_FROM = 4.0
MOST_BYTES_FOR_PROCESSES = 200e6
_ONE_BY_ONE = {"return_as": "generator_unordered", "batch_size": 1}

Done = tuple[Task, list[Piece]]
Keep = Callable[[int, list[Piece]], None]


class WorkerDied(Exception):
    pass


def compute(
    problems: Sequence[Problem], ledgers: Sequence[Ledger], run: Run, keep: Keep | None = None
) -> None:
    """Fill the ledgers. `keep` sees each task's pieces as they arrive."""
    tasks = [
        task
        for n, pair in enumerate(zip(problems, ledgers, strict=True))
        for task in plan(n, *pair)
    ]
    advance = _progress(sum(task.fits for task in tasks))

    def enter(task: Task, pieces: list[Piece]) -> None:
        for piece in pieces:
            ledgers[task.problem].enter(piece)
        if keep:
            keep(task.problem, pieces)
        advance.send(task.fits)

    with closing(advance), single_threaded_blas():
        next(advance)
        if backend := _backend(problems, tasks, run):
            for problem in problems:
                _reduce_rows(problem)
            _despite_deaths(problems, ledgers, tasks, backend, run, enter)
        else:
            for task in tasks:
                enter(task, perform(problems[task.problem], task))


def _backend(problems: Sequence[Problem], tasks: list[Task], run: Run) -> str | None:
    if run.cluster and tasks:
        return "dask"
    seconds = sum(task.seconds for task in tasks)
    if seconds < THREADS_PAY_FROM or len(tasks) < 2 or worker_count(run.n_jobs) == 1:
        return None
    largest = max(problem.dataset.observations.x.nbytes for problem in problems)
    if seconds > PROCESSES_PAY_FROM and largest < MOST_BYTES_FOR_PROCESSES:
        return "processes"
    calls = sum(len(task.folds) * len(task.batches) for task in tasks)
    return "threads" if seconds > calls * LOCK_FREE_FROM else None


def _reduce_rows(problem: Problem) -> None:
    """Once here, rather than once in every worker."""
    if not problem.dataset.observations.has_gaps:
        for centred in {
            t.fit_intercept for t in problem.trials if problem.solvers[t.solver].linear
        }:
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
            for done in _in_parallel(problems, some, backend, run):
                enter(*done)
        except WorkerDied:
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
                    reason = "Its worker died, perhaps for lack of memory."
                    enter(
                        lone,
                        [failure(problems[lone.problem], f, [place], reason) for f in lone.folds],
                    )
        tasks = unfinished(tasks)


def _in_parallel(
    problems: Sequence[Problem], tasks: list[Task], backend: str, run: Run
) -> Iterator[Done]:
    if backend == "threads":
        results = in_threads(lambda task: perform(problems[task.problem], task), tasks, run.n_jobs)
        return zip(tasks, results, strict=True)
    if backend == "dask":
        return _on_cluster(problems, tasks, str(run.cluster))
    return _in_processes(problems, tasks, run.n_jobs)


def _in_processes(problems: Sequence[Problem], tasks: list[Task], n_jobs: int) -> Iterator[Done]:
    from joblib import Parallel, delayed
    from joblib.externals.loky import BrokenProcessPool

    setup = {"initializer": _follow_parent, "initargs": (os.getpid(),), "mmap_mode": "c"}
    calls = (delayed(_in_process)(problems[task.problem], task) for task in tasks)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="joblib")  # of tasks that Ctrl-C cancels
            yield from Parallel(n_jobs, "loky", **_ONE_BY_ONE, **setup)(calls)
    except BrokenProcessPool as error:
        raise WorkerDied from error


def _on_cluster(problems: Sequence[Problem], tasks: list[Task], address: str) -> Iterator[Done]:
    from joblib import Parallel, delayed

    from regkit.search import cluster

    shipment = cluster.Shipment(problems)
    with cluster.backend(address, shipment) as backend:
        try:
            yield from Parallel(-1, backend, **_ONE_BY_ONE)(
                delayed(_shipped)(shipment, t) for t in tasks
            )
        except cluster.LOSSES as error:
            raise WorkerDied from error
        except (ImportError, AttributeError, TypeError) as error:
            raise RegkitError(
                f"The cluster's workers cannot run the tasks ({error}). Install the same versions"
                " of Python and regkit there."
            ) from None


def _in_process(problem: Problem, task: Task) -> Done:
    with single_threaded_blas():
        return task, perform(problem, task)


def _shipped(shipment: Any, task: Task) -> Done:
    return _in_process(shipment.problems[task.problem], task)


def _follow_parent(parent: int) -> None:
    """Ctrl-C is the parent's to handle, and a worker must not outlive a parent that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _progress(total: int) -> Any:
    """Send it counts of fits. It draws a bar on a terminal, once the work has proved long."""
    if not (sys.stderr and sys.stderr.isatty()):
        while True:
            yield
    from tqdm import tqdm

    with tqdm(total=total, unit="fit", delay=1, leave=False) as bar:
        while True:
            bar.update((yield))
