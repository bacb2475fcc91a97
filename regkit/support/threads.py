"""Threads for array work, which releases the interpreter's lock."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
U = TypeVar("U")


def single_threaded_blas() -> AbstractContextManager[Any]:
    """Keep BLAS to one thread: workers then fit the cores, and their number changes no digit."""
    controller = _controller("scipy.linalg" in sys.modules)
    limit: AbstractContextManager[Any] = controller.limit(limits=1, user_api="blas")
    return limit


@cache
def _controller(with_scipy: bool) -> Any:
    """A controller sees only the libraries loaded before it, and SciPy brings its own BLAS."""
    return ThreadpoolController()


def worker_count(n_jobs: int) -> int:
    """What `n_jobs` means in joblib: -1 is every core, -2 all but one."""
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
