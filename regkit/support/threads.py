"""Threads for array work, which releases the interpreter's lock."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
U = TypeVar("U")


class _SharedLimit:
    """OpenBLAS's own pool serves the whole process, so only the last thread out lifts its limit."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limiters: dict[Any, Any] = {}  # by controller; each knows the counts before it

    def acquire(self, controller: Any) -> None:
        with self._lock:
            if controller not in self._limiters:
                shared = controller.select(threading_layer=["pthreads", "windows"])
                self._limiters[controller] = shared.limit(limits=1)
            self._holders += 1

    def release(self) -> None:
        with self._lock:
            self._holders -= 1
            while self._limiters and not self._holders:
                controller, limiter = self._limiters.popitem()  # the latest first
                limiter.restore_original_limits()
                # threadpoolctl ignores all other threads until this one has left a `with`.
                with controller.limit():
                    pass


_shared_limit = _SharedLimit()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Keep BLAS to one thread: workers then fit the cores, and their number changes no digit."""
    controller = _controller("scipy.linalg" in sys.modules)
    _shared_limit.acquire(controller)
    try:
        with controller.limit(limits=1):  # other builds have a limit for each thread
            yield
    finally:
        _shared_limit.release()


@cache
def _controller(with_scipy: bool) -> Any:
    """A controller sees only the libraries loaded before it, and SciPy brings its own BLAS."""
    return ThreadpoolController().select(user_api="blas")


def requested_jobs(n_jobs: int) -> int:
    """The default, -1, gives way to the `n_jobs` of the caller's `joblib.parallel_config`."""
    if n_jobs != -1:
        return n_jobs
    from joblib.parallel import get_active_backend

    return int(get_active_backend()[1] or -1)


def worker_count(n_jobs: int) -> int:
    """What `n_jobs` means in joblib: -1 is every core, -2 all but one."""
    n_jobs = requested_jobs(n_jobs)
    return n_jobs if n_jobs > 0 else max(_cores() + 1 + n_jobs, 1)


@cache
def _cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


def in_threads(work: Callable[[T], U], items: Sequence[T], n_jobs: int) -> Iterator[U]:
    """In order. joblib's own threads poll every 10 ms, which is as long as many jobs take."""
    if len(items) < 2 or worker_count(n_jobs) == 1:
        yield from map(work, items)
        return
    with single_threaded_blas():
        pool = ThreadPoolExecutor(worker_count(n_jobs))
        try:
            yield from pool.map(work, items)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
