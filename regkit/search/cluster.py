"""Jobs on the user's Dask cluster."""

from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

import cloudpickle

from regkit.errors import RegkitError, one_line
from regkit.search.backends import Job, WorkerDied, run_job_in_worker
from regkit.search.problem import Problem
from regkit.support.secrets import redacted

try:
    from distributed import Client, KilledWorker, as_completed
except ImportError:
    raise RegkitError("cluster needs Dask. Install it with: pip install 'regkit[dask]'") from None

CONNECT_SECONDS = 5
WORKER_SECONDS = 600  # a batch system can take minutes to start the first worker


def connect(address: str) -> Any:
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise RegkitError(
            f"No Dask scheduler answers at cluster={redacted(address)}. Check the address, or"
            " start one with `dask scheduler`."
        ) from None


def run_on_cluster(
    problems: Sequence[Problem], jobs: Sequence[Job], address: str
) -> Iterator[tuple[int, Any]]:
    """The problems travel to each worker once.

    They are packed here, since Dask would only name a plugin's classes, which workers may lack.
    """
    with connect(address) as client:
        try:
            client.wait_for_workers(1, WORKER_SECONDS)
            packed = client.scatter(cloudpickle.dumps(problems), broadcast=True, hash=False)
            shared = client.submit(cloudpickle.loads, packed, pure=False)
            futures = {
                client.submit(_run, shared, cloudpickle.dumps(job), pure=False): index
                for index, job in enumerate(jobs)
            }
            for future in as_completed(futures, loop=client.loop):
                yield futures.pop(future), future.result()
        except (KilledWorker, CancelledError) as error:
            raise WorkerDied from error
        except (OSError, TimeoutError) as error:
            raise RegkitError(
                f"Lost the cluster at {redacted(address)} or its workers ({error}). Start them,"
                " and resume the sweep."
            ) from None
        except (ImportError, AttributeError, TypeError) as error:
            raise RegkitError(
                f"The cluster's workers cannot run the tasks ({one_line(error)}). Install the same"
                " versions of Python and regkit there."
            ) from None


def _run(problems: Sequence[Problem], packed_job: bytes) -> Any:
    job = cloudpickle.loads(packed_job)
    return run_job_in_worker(problems[job.problem], job)
