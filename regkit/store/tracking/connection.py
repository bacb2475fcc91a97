"""MLflow's client: quiet, quick to give up, without telemetry, and never quoting a password."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

from regkit.errors import RegkitError
from regkit.store.tracking import embedded, revision
from regkit.store.tracking.address import Address
from regkit.support.secrets import scrub

# By itself MLflow retries for minutes. These ride out a hiccup, yet report a dead server in half
# a minute. The wait is shorter for the check before a sweep, while the user is still watching.
RETRIES, CHECK_SECONDS, WRITE_SECONDS = 2, 7, 20
_SCHEMA_LOCK = 0x7265676B6974  # any number that regkits agree on
_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    # MLflow would credit every metric to the caller's model.
    "MLFLOW_ACTIVE_MODEL_ID": None,
    "_MLFLOW_ACTIVE_MODEL_ID": None,
}
# The client takes its settings only from the environment, which all threads share.
_one_client_at_a_time = threading.RLock()


@contextmanager
def connect(address: Address, timeout: int = WRITE_SECONDS) -> Iterator[Any]:
    """Whatever goes wrong inside becomes a RegkitError."""
    limits = {
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": str(RETRIES),
        "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
        "MLFLOW_HTTP_REQUEST_TIMEOUT": str(timeout),
    }
    with _one_client_at_a_time:
        unset = {name: value for name, value in limits.items() if name not in os.environ}
        try:
            with _override_environment(unset | _ENVIRONMENT):
                from mlflow import MlflowClient

                with _silence_mlflow():
                    with _guard_schema(address):
                        client = MlflowClient(address.client_uri())
                    yield client
        except RegkitError:
            raise
        except Exception as error:
            raise RegkitError(_explain(address, error)) from None


def retry(request: Callable[..., Any], *arguments: Any) -> Any:
    """For the writes that MLflow never repeats. What is made twice is deleted later."""
    from mlflow.exceptions import MlflowException

    for seconds in range(1, RETRIES + 1):
        try:
            return request(*arguments)
        except MlflowException as error:
            if error.get_http_status_code() < HTTPStatus.INTERNAL_SERVER_ERROR:
                raise
        time.sleep(seconds)
    return request(*arguments)


def every_page(search: Callable[..., Any], *arguments: Any) -> Iterator[Any]:
    token = None
    while True:
        yield from (page := search(*arguments, page_token=token))
        if not (token := page.token):
            return


def describe_error(address: Address, error: Exception) -> str:
    reason = " ".join(scrub(str(error), address.uri).split())
    if "Max retries" in reason or "timed out" in reason:
        return "the server is unreachable or does not answer"
    return reason[:300].rstrip(".")


@contextmanager
def _override_environment(changes: Mapping[str, str | None]) -> Iterator[None]:
    """None removes a variable. Other variables may change meanwhile, and are left alone."""

    def apply(values: Mapping[str, str | None]) -> None:
        for name, value in values.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    before = {name: os.environ.get(name) for name in changes}
    try:
        apply(changes)
        yield
    finally:
        apply(before)


@contextmanager
def _silence_mlflow() -> Iterator[None]:
    """Its log repeats each error with a traceback, and can quote a password."""
    logger = logging.getLogger("mlflow")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


@contextmanager
def _guard_schema(address: Address) -> Iterator[None]:
    """A new client must not migrate a database, and two must not build its tables at once."""
    if address.file:
        revision.check_file(address)  # first, so that no lock file appears beside a refused store
        with embedded.lock(address.file):
            yield
    elif address.is_database:
        from sqlalchemy import NullPool, create_engine

        is_postgres = address.uri.startswith("postgresql")
        # This also finds a dead server at once, where MLflow would retry for minutes.
        timeout = {"connect_timeout": CHECK_SECONDS} if is_postgres else {}
        engine = create_engine(address.client_uri(), poolclass=NullPool, connect_args=timeout)
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            if is_postgres:
                connection.exec_driver_sql(f"SELECT pg_advisory_lock({_SCHEMA_LOCK})")
            revision.check_server(address, connection)
            yield
    else:
        yield


def _explain(address: Address, error: Exception) -> str:
    remedy = "Check tracking_uri and the server, or set tracking_uri=none."
    if isinstance(error, ImportError):
        remedy = "Install its driver: pip install 'regkit[postgres]'"
    elif isinstance(error, sqlite3.Error):
        remedy = "Mend it, or set tracking_uri."
    return f"Cannot use MLflow at {address}: {describe_error(address, error)}. {remedy}"
