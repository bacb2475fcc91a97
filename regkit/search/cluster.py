"""joblib's Dask back end, connected to the user's scheduler."""

import asyncio
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from regkit.errors import RegkitError
from regkit.search.problem import Problem
from regkit.support.secrets import redacted

try:
    from distributed import Client, KilledWorker
    from joblib._dask import DaskDistributedBackend
except ImportError:
    raise RegkitError("cluster needs Dask. Install it with: pip install 'regkit[dask]'") from None

CONNECT_SECONDS = 5
WORKER_SECONDS = 600  # a batch system can take minutes to start the first worker
LOSSES = (KilledWorker, CancelledError, asyncio.CancelledError)


@dataclass(frozen=True, eq=False)
class Shipment:
    """All the problems as one object, which travels to each worker once."""

    problems: Sequence[Problem]


class _Backend(DaskDistributedBackend):  # type: ignore[misc]
    def effective_n_jobs(self, n_jobs: int) -> int:
        """With one, joblib would run the tasks here and not on the worker."""
        return max(int(super().effective_n_jobs(n_jobs)), 2)

    async def _collect(self) -> None:
        """joblib 1.6 never hears of a task that Dask gave up on, and waits for ever."""
        while self._continue:
            async for future, result in self.waiting_futures:
                self._results.pop(future)
                self._callbacks.pop(future)(result[1] if future.status == "error" else result)
            await asyncio.sleep(0.01)


@contextmanager
def backend(address: str, shipment: Shipment) -> Iterator[Any]:
    with connect(address) as client:
        try:
            client.wait_for_workers(1, WORKER_SECONDS)
            yield _Backend(client=client, scatter=[shipment])
        except (OSError, TimeoutError) as error:
            raise RegkitError(
                f"Lost the cluster at {redacted(address)} or its workers ({error}). Start them,"
                " and resume the sweep."
            ) from None


def connect(address: str) -> Any:
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise RegkitError(
            f"No Dask scheduler answers at cluster={redacted(address)}. Check the address, or"
            " start one with `dask scheduler`."
        ) from None
