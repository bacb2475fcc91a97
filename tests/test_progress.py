"""What a real pseudo-terminal shows of long work."""

import os
import re
import select
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import COMMAND, QUICK, quick_run, started

from regkit.cli.main import main
from regkit.support import progress

pty, termios = pytest.importorskip("pty"), pytest.importorskip("termios")
COLUMNS = 60
SLOW = """
import time
from sklearn.linear_model import Ridge

class Slow(Ridge):
    def fit(self, X, y):
        time.sleep(600)
"""
NESTED = """
from joblib import Parallel, delayed
from regkit.support.progress import activity, progress

def work(label):
    with activity(label), progress(1, "fit", seconds=60):
        pass

Parallel(2)([delayed(work)("in a worker")])
work("in the parent")
"""


@pytest.fixture
def terminal():
    """Its two ends: the screen, and what a program writes to."""
    screen, device = pty.openpty()
    termios.tcsetwinsize(device, (24, COLUMNS))
    with os.fdopen(device, "w", encoding="utf-8", buffering=1) as stream:
        yield screen, stream
    os.close(screen)


@pytest.fixture
def on_terminal(terminal, monkeypatch):
    """Runs a command in this process, as if all work were long. Gives all that it wrote."""
    screen, stream = terminal
    monkeypatch.setattr(progress, "DELAY", 0)
    monkeypatch.setattr(progress, "DELAY_AFTER_OUTPUT", 0)

    def call(*arguments):
        with ThreadPoolExecutor(1) as pool, monkeypatch.context() as patch:
            written = pool.submit(read_until, screen, "\0")
            patch.setattr(sys, "stdout", stream)
            patch.setattr(sys, "stderr", stream)
            try:
                assert main(arguments) == 0
            finally:
                print("\0", end="", file=stream, flush=True)
        return written.result().removesuffix("\0")

    return call


def read_until(screen, pattern, seconds=120):
    seen, deadline = b"", time.monotonic() + seconds
    while not re.search(pattern, seen.decode(errors="ignore")):
        assert select.select([screen], [], [], max(deadline - time.monotonic(), 0))[0], seen
        seen += os.read(screen, 4096)
    return seen.decode()


def left_on_screen(written):
    """A carriage return goes back to the first column, and what follows overwrites."""
    lines = []
    for line in written.split("\n"):
        shown = ""
        for part in line.split("\r"):
            shown = part + shown[len(part) :]
        lines.append(shown.rstrip())
    return lines


def test_every_stage_shows_and_only_the_answer_stays(on_terminal, cli):
    Path("rows.csv").write_text("x,y\n" + "".join(f"{i},{i * i % 17}\n" for i in range(40)))
    written = on_terminal("dataset=rows.csv", "target=y", "degree=1,2", "output_dir=out")
    stages = [
        "Reading rows.csv",
        "Fitting:",
        "baselines",
        "Checking",
        "Drawing",
        "Sending to MLflow",
    ]
    assert re.search(".*".join(stages), written, re.DOTALL)
    assert max(map(len, re.findall(r"\r([^\r\n]+)(?=\r[^\n])", written))) < COLUMNS

    for arguments, stage in [
        (("resume", "out"), "Sending to MLflow"),
        (("rerun", "out"), "Fitting:"),
        (("predict", "out", "rows.csv", "--trial", "1", "--interval", "0.8"), "Predicting"),
    ]:
        again, (_, out, error) = on_terminal(*arguments), cli(*arguments)
        assert stage in again
        assert left_on_screen(again) == left_on_screen(error + out)
        if arguments[0] == "resume":
            assert left_on_screen(written) == left_on_screen(out)


def test_short_work_shows_nothing(terminal, monkeypatch):
    screen, stream = terminal
    quick_run()  # for its imports
    monkeypatch.setattr(sys, "stderr", stream)
    quick_run("checks=false")
    print("end", file=stream)
    assert read_until(screen, "end\r\n") == "end\r\n"


def test_a_pipe_gets_nothing_however_long_the_work(cli, monkeypatch):
    monkeypatch.setattr(progress, "DELAY", 0)
    code, out, error = cli(*QUICK)
    assert (code, error) == (0, "")
    assert "\r" not in out


def test_work_that_is_known_to_be_long_shows_before_it_can_block_the_thread(terminal, monkeypatch):
    screen, stream = terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "DELAY_AFTER_OUTPUT", 0)
    with progress.activity("Reading 表\n" + "x" * 99), progress.progress(1, "fit", seconds=60):
        print("|", file=stream)
    assert re.match(r"\rReading \?\?x{41} \[00:00\]\|", read_until(screen, "\n"))


def test_a_worker_process_leaves_the_line_to_its_parent(terminal):
    screen, stream = terminal
    Path("nested.py").write_text(NESTED)
    subprocess.run([sys.executable, "nested.py"], stderr=stream, check=True)
    assert "in a worker" not in read_until(screen, "in the parent")


def test_the_clock_runs_through_one_long_fit_and_ctrl_c_erases_it(terminal):
    screen, stream = terminal
    Path("slow.py").write_text(SLOW)
    command = [*COMMAND, "solver=slow.Slow", "n_jobs=1", *QUICK]
    with started(command, stderr=stream, stdout=subprocess.PIPE) as process:
        written = read_until(screen, r"Fitting: +0%[^\r]*\[00:02")
        process.send_signal(signal.SIGINT)
        written += read_until(screen, "Interrupted.*\n")
        assert process.stdout.read() == ""
    assert left_on_screen(written)[0] == ""
