"""MLflow's client: quiet, quick to give up, without telemetry, and never quoting a password."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from regkit.errors import RegkitError
from regkit.store.tracking import embedded
from regkit.store.tracking.address import Address
from regkit.support.secrets import scrub

CONNECT_SECONDS = 4
_SCHEMA_LOCK = 0x7265676B6974  # any number that regkits agree on
_QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}


@contextmanager
def connect(address: Address, patient: bool = True) -> Iterator[Any]:
    """Whatever goes wrong inside becomes a RegkitError."""
    limits = {
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2" if patient else "0",
        "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
        "MLFLOW_HTTP_REQUEST_TIMEOUT": "20" if patient else str(CONNECT_SECONDS),
    }
    before, level = dict(os.environ), logging.root.manager.disable
    os.environ.update(limits | before | _QUIET)
    logging.disable(logging.CRITICAL)
    try:
        from mlflow import MlflowClient

        with _alone(address):
            client = MlflowClient(address.uri)
        yield client
    except RegkitError:
        raise
    except Exception as error:
        raise RegkitError(_explain(address, error)) from None
    finally:
        logging.disable(level)
        for name in limits | _QUIET:
            os.environ.pop(name)
        os.environ.update(before)


@contextmanager
def _alone(address: Address) -> Iterator[None]:
    """Two clients that build or migrate a database's tables at once break it."""
    with ExitStack() as stack:
        if address.file:
            stack.enter_context(embedded.lock(address.file))
        elif address.uri.startswith("postgresql"):
            from sqlalchemy import NullPool, create_engine, text

            # This also finds a dead server at once, where MLflow would retry for minutes.
            timeout = {"connect_timeout": CONNECT_SECONDS}
            engine = create_engine(address.uri, poolclass=NullPool, connect_args=timeout)
            connection = stack.enter_context(
                engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            )
            connection.execute(text(f"SELECT pg_advisory_lock({_SCHEMA_LOCK})"))
        yield


def _explain(address: Address, error: Exception) -> str:
    reason = " ".join(scrub(str(error), address.uri).split())
    remedy = "Check tracking_uri and the server, or set tracking_uri=none."
    if isinstance(error, ImportError):
        remedy = "Install its driver: pip install 'regkit[postgres]'"
    elif "db upgrade" in reason or "locate revision" in reason:
        reason = "its tables are those of another MLflow version"
        remedy = (
            "Back it up and run `mlflow db upgrade URI`, or upgrade MLflow if the store is newer."
        )
    elif "Max retries" in reason or "timed out" in reason:
        reason = "the server is unreachable or does not answer"
    return f"Cannot use MLflow at {address}: {reason[:300].rstrip('.')}. {remedy}"
