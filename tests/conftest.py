import getpass
import os
import shutil
import signal
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest
from helpers import FLOORS, ROOT, SECRET, SHARED_DATA, free_port, require, started, wait_until

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.pop("MLFLOW_TRACKING_URI", None)
# A background job ignores Ctrl-C, and so would the sweeps that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Every test works in an empty folder of its own."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def data():
    require(SHARED_DATA.is_dir(), "the reference data is not in ../shared/data")
    return SHARED_DATA


@pytest.fixture
def cli(capfd):
    """The command line in this process: gives the exit code, standard output and standard error."""
    from regkit.cli.main import main

    def call(*arguments):
        capfd.readouterr()
        code = main([str(argument) for argument in arguments])
        return (code, *capfd.readouterr())

    return call


@pytest.fixture
def refusal(cli):
    """The one line of error that these arguments must give."""

    def call(*arguments):
        code, out, error = cli(*arguments)
        assert (code, out) == (2, "")
        assert error.startswith("error: ")
        assert error.count("\n") == 1
        return error

    return call


@pytest.fixture(scope="session")
def postgres():
    """Gives the address of a new database each time it is called."""
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    require(programs and find_spec("psycopg"), "PostgreSQL is not installed")
    user = "postgres" if getpass.getuser() == "root" else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as home:
        if user:
            shutil.chown(home, user)
        port, options = free_port(), {"user": user, "cwd": home}
        create = [
            programs[-1] / "initdb",
            "-D",
            "data",
            "-U",
            "regkit",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        subprocess.run(create, check=True, capture_output=True, **options)
        where = ["-h", "127.0.0.1", "-p", str(port)]
        with started(
            [programs[-1] / "postgres", "-D", "data", "-F", "-k", home, *where], **options
        ):
            wait_until(
                lambda: not subprocess.run([programs[-1] / "pg_isready", "-q", *where]).returncode
            )

            def database(name):
                subprocess.run(
                    [programs[-1] / "createdb", "-U", "regkit", *where, name], check=True
                )
                return f"postgresql://regkit:{SECRET}@127.0.0.1:{port}/{name}"

            yield database


@pytest.fixture(scope="session")
def on_floors():
    """Runs Python in the environment that has the oldest versions allowed, MLflow's among them."""
    require(FLOORS.exists(), "there is no .venv-floors; .ci/run makes it")

    def call(*arguments):
        done = subprocess.run(
            [FLOORS, *map(str, arguments)],
            env=os.environ | {"PYTHONPATH": str(ROOT)},
            capture_output=True,
            text=True,
        )
        return done.returncode, done.stdout, done.stderr

    return call
