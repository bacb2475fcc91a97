"""Where jobs run: short work in threads, and long work on joblib's processes or on Dask."""

import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import Any, Protocol, Self

import numpy as np

from regkit.config.schema import Run
from regkit.search.problem import Problem
from regkit.support.threads import in_threads, requested_jobs, single_threaded_blas, worker_count

THREADS_PAY_FROM = 0.03  # estimated seconds in all...
LOCK_FREE_FROM = 8e-4  # ...and in one call, below which the interpreter's lock is the limit
PROCESSES_PAY_FROM = 4.0
MOST_BYTES_FOR_PROCESSES = 200e6  # larger features are shared by threads where they can be
# Sending a problem to a process takes as long as a few small fits, so short jobs travel together.
SHIPMENT_SECONDS = 0.1
FEWEST_SHIPMENTS_PER_WORKER = 8  # so that the workers finish at about the same time


class Job(Protocol):
    """A piece of work on one problem, which can run in any worker."""

    @property
    def problem(self) -> int: ...

    @property
    def seconds(self) -> float:
        """A rough estimate."""

    @property
    def thread_safe(self) -> bool: ...

    @property
    def fits(self) -> int:
        """Its share of the progress bar."""

    @property
    def calls(self) -> int:
        """How many separate calls its seconds are spread over."""

    def run(self, problem: Problem) -> Any:
        """Its outcome, in which any exception has become a failure."""

    def parts(self) -> Mapping[Any, Self]:
        """The same work in pieces that can fail apart. Pieces with one key fail together."""

    def failure(self, problem: Problem, reason: str) -> Any: ...


class WorkerDied(Exception):
    pass


def choose(problems: Sequence[Problem], jobs: Sequence[Job], run: Run) -> str | None:
    """None where the calling thread is the quickest."""
    if run.cluster and jobs:
        return "dask"
    if not jobs or run.n_jobs == 1:
        return None
    configured = _configured_backend()
    if configured == "other":
        return "joblib"
    seconds = sum(job.seconds for job in jobs)
    is_short = seconds < THREADS_PAY_FROM or len(jobs) < 2
    if is_short or configured == "sequential" or worker_count(run.n_jobs) == 1:
        return None
    thread_safe = all(job.thread_safe for job in jobs)
    largest = max(problem.dataset.observations.x.nbytes for problem in problems)
    if seconds > PROCESSES_PAY_FROM and (largest < MOST_BYTES_FOR_PROCESSES or not thread_safe):
        return "threads" if configured == "threading" else "joblib"
    calls = sum(job.calls for job in jobs)
    return "threads" if thread_safe and seconds > calls * LOCK_FREE_FROM else None


def jobs_per_shipment(jobs: Sequence[Job], run: Run) -> int:
    """How many a process gets at once. Those of one problem then share a copy of it."""
    most = len(jobs) // (FEWEST_SHIPMENTS_PER_WORKER * worker_count(run.n_jobs))
    longest = max(job.seconds for job in jobs)
    return max(most if most * longest <= SHIPMENT_SECONDS else int(SHIPMENT_SECONDS / longest), 1)


def in_parallel(
    problems: Sequence[Problem], jobs: Sequence[Job], backend: str, run: Run, per_shipment: int
) -> Iterator[tuple[int, Any]]:
    """Each job's index and outcome, as they finish."""
    if backend == "threads":
        return enumerate(in_threads(lambda j: run_job(problems[j.problem], j), jobs, run.n_jobs))
    if backend == "dask":
        from regkit.search.cluster import run_on_cluster

        return run_on_cluster(problems, jobs, str(run.cluster))
    return _run_on_joblib(problems, jobs, requested_jobs(run.n_jobs), per_shipment)


def run_job(problem: Problem, job: Job) -> Any:
    with np.errstate(all="ignore"):  # jobs look at their results instead
        return job.run(problem)


def run_job_in_worker(problem: Problem, job: Job) -> Any:
    with single_threaded_blas():
        return run_job(problem, job)


def _configured_backend() -> str:
    """The back end of the caller's `joblib.parallel_config`: loky, threading, sequential, other."""
    if "joblib" not in sys.modules:  # then nobody has configured it, and short work need not wait
        return "loky"
    from joblib.parallel import BACKENDS, get_active_backend

    active = type(get_active_backend()[0])
    return next((n for n in ("loky", "threading", "sequential") if BACKENDS[n] is active), "other")


def _run_on_joblib(
    problems: Sequence[Problem], jobs: Sequence[Job], n_jobs: int, per_shipment: int
) -> Iterator[tuple[int, Any]]:
    from concurrent.futures.process import BrokenProcessPool

    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    options: dict[str, Any] = {"mmap_mode": "c"}
    if get_active_backend()[0].supports_return_generator:
        options |= {"return_as": "generator_unordered", "batch_size": per_shipment}
    if _configured_backend() == "loky":
        options |= {"initializer": _follow_parent, "initargs": (os.getpid(),)}
    calls = (delayed(_numbered)(i, problems[job.problem], job) for i, job in enumerate(jobs))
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
            warnings.filterwarnings("ignore", module="joblib")  # of jobs that Ctrl-C cancels
            if isinstance(results, Generator):
                results.close()
        raise


def _numbered(index: int, problem: Problem, job: Job) -> tuple[int, Any]:
    return index, run_job_in_worker(problem, job)


def _follow_parent(parent: int) -> None:
    """Ctrl-C is the parent's to handle, and a worker must not outlive a parent that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
