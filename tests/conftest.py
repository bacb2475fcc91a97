import os
import signal

import pytest
from helpers import SHARED_DATA, require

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
