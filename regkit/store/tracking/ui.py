"""MLflow's UI on loopback, with one worker and none of its background jobs."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPConnection
from tempfile import TemporaryFile

from regkit.errors import RegkitError
from regkit.store.tracking import client, direct, embedded
from regkit.store.tracking.address import Address
from regkit.support.secrets import scrub

HOST, USUAL_PORT = "127.0.0.1", 5000
_LIGHT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_MODEL_CATALOG_URI": "",
}


def serve(address: Address, port: int | None, announce: Callable[[str], None]) -> None:
    """Give `announce` the link to the latest sweep, and serve until interrupted."""

    def link(server: str) -> str:
        return latest.link(server) if latest else server

    if address.file and not embedded.exists(address.file):
        raise RegkitError(
            f"There is no MLflow store at {address}. Run a sweep here first, or give tracking_uri."
        )
    latest = client.latest(address)  # refuses a store that the server would migrate
    if not address.is_database:
        announce(link(str(address)))
        return
    if address.file and direct.can_write(address.file, "Default"):
        embedded.follow_move(address.file)
    port = _free_port(port)
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--host",
        HOST,
        "--port",
        str(port),
        "--workers",
        "1",
    ]
    # In the environment, a password stays out of the list of processes.
    store = dict.fromkeys(["MLFLOW_BACKEND_STORE_URI", "MLFLOW_TRACKING_URI"], address.client_uri())
    with (
        TemporaryFile("w+") as log,
        subprocess.Popen(
            command, env=os.environ | _LIGHT | store, stdout=log, stderr=log
        ) as server,
    ):
        try:
            while server.poll() is None and not _is_healthy(port):
                time.sleep(0.1)
            if server.poll() is None:
                announce(link(f"http://{HOST}:{port}"))
            # MLflow imports polars if it is there, after which Ctrl-C no longer ends a `wait()`.
            while server.poll() is None:
                time.sleep(0.2)
            log.seek(0)
            last = scrub(log.read().strip().rpartition("\n")[2], address.uri)
            raise RegkitError(f"MLflow's server stopped: {last}")
        finally:
            server.terminate()


def _free_port(wanted: int | None) -> int:
    for port in [USUAL_PORT, 0] if wanted is None else [wanted]:
        with suppress(OSError, OverflowError), socket.create_server((HOST, port)) as probe:
            return int(probe.getsockname()[1])
    raise RegkitError(f"Port {wanted} is not free. Choose another with --port.")


def _is_healthy(port: int) -> bool:
    connection = HTTPConnection(HOST, port, timeout=5)
    try:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()
