"""Where tasks run: short work in threads, and long work on joblib's processes or on Dask."""

import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Generator, Iterator, Sequence
from typing import Any

from regkit.config.schema import Run
from regkit.errors import RegkitError
from regkit.search.ledger import Piece
from regkit.search.plan import Task
from regkit.search.problem import Problem
from regkit.search.scoring import perform
from regkit.support.threads import in_threads, requested_jobs, single_threaded_blas, worker_count

THREADS_PAY_FROM = 0.03  # estimated seconds in all...
LOCK_FREE_FROM = 8e-4  # ...and in one call, below which the interpreter's lock is the limit
PROCESSES_PAY_FROM = 4.0
MOST_BYTES_FOR_PROCESSES = 200e6
_ONE_BY_ONE = {"return_as": "generator_unordered", "batch_size": 1}

Done = tuple[Task, list[Piece]]


class WorkerDied(Exception):
    pass


def choose(problems: Sequence[Problem], tasks: list[Task], run: Run) -> str | None:
    """None where the calling thread is the quickest."""
    if run.cluster and tasks:
        return "dask"
    if not tasks or run.n_jobs == 1:
        return None
    configured = _configured_backend()
    if configured == "other":
        return "joblib"
    seconds = sum(task.seconds for task in tasks)
    is_short = seconds < THREADS_PAY_FROM or len(tasks) < 2
    if is_short or configured == "sequential" or worker_count(run.n_jobs) == 1:
        return None
    largest = max(problem.dataset.observations.x.nbytes for problem in problems)
    if seconds > PROCESSES_PAY_FROM and largest < MOST_BYTES_FOR_PROCESSES:
        return "threads" if configured == "threading" else "joblib"
    calls = sum(len(task.folds) * len(task.batches) for task in tasks)
    return "threads" if seconds > calls * LOCK_FREE_FROM else None


def _configured_backend() -> str:
    """The back end of the caller's `joblib.parallel_config`: loky, threading, sequential, other."""
    if "joblib" not in sys.modules:  # then nobody has configured it, and short work need not wait
        return "loky"
    from joblib.parallel import BACKENDS, get_active_backend

    active = type(get_active_backend()[0])
    return next((n for n in ("loky", "threading", "sequential") if BACKENDS[n] is active), "other")


def in_parallel(
    problems: Sequence[Problem], tasks: list[Task], backend: str, run: Run
) -> Iterator[Done]:
    if backend == "threads":
        results = in_threads(lambda task: perform(problems[task.problem], task), tasks, run.n_jobs)
        return zip(tasks, results, strict=True)
    if backend == "dask":
        return _on_cluster(problems, tasks, str(run.cluster))
    return _on_joblib(problems, tasks, requested_jobs(run.n_jobs))


def _on_joblib(problems: Sequence[Problem], tasks: list[Task], n_jobs: int) -> Iterator[Done]:
    from joblib import Parallel, delayed
    from joblib.externals.loky import BrokenProcessPool
    from joblib.parallel import get_active_backend

    options: dict[str, Any] = {"mmap_mode": "c"}
    if get_active_backend()[0].supports_return_generator:
        options |= _ONE_BY_ONE
    if _configured_backend() == "loky":
        options |= {"initializer": _follow_parent, "initargs": (os.getpid(),)}
    calls = (delayed(_in_process)(problems[task.problem], task) for task in tasks)
    results = None
    try:
        results = Parallel(n_jobs, **options)(calls)
        # `yield from` would close the results before the filter below is in place.
        for done in results:  # noqa: UP028
            yield done
    except BrokenProcessPool as error:
        raise WorkerDied from error
    except GeneratorExit:
        # Filters are global, so this one lasts no longer than it must.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="joblib")  # of tasks that Ctrl-C cancels
            if isinstance(results, Generator):
                results.close()
        raise


def _on_cluster(problems: Sequence[Problem], tasks: list[Task], address: str) -> Iterator[Done]:
    from joblib import Parallel, delayed

    from regkit.search import cluster

    shipment = cluster.Shipment(problems)
    calls = (delayed(_shipped)(shipment, task) for task in tasks)
    with cluster.backend(address, shipment) as backend:
        try:
            yield from Parallel(-1, backend, **_ONE_BY_ONE)(calls)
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
