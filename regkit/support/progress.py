"""One line on the terminal that says what long work is doing, and is erased when it ends.

Work names itself with `activity`, and counts its steps with `progress`. A thread draws the line, so
its clock runs through one long fit or a compile. Where standard error is no terminal, nothing runs.
"""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TextIO

DELAY = 1.2  # seconds; shorter work shows nothing
DELAY_AFTER_OUTPUT = 1.0  # output that went down a pipe has then reached the screen too
INTERVAL = 0.2  # between two drawings
USUAL_WIDTH = 80


@dataclass(eq=False)
class _Step:
    label: str | None  # None takes that of the step around it
    total: int = 0
    unit: str = ""
    done: int = 0
    began: float = field(default_factory=time.monotonic)

    def advance(self, count: int) -> None:
        self.done += count


class _Line:
    """Shows the innermost step. Sweeps in several threads share it, as they share the terminal."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._steps: list[_Step] = []
        self._terminal: TextIO = sys.stderr
        self._ended = threading.Event()
        self._shown_from = 0.0
        self.printed_at = -DELAY_AFTER_OUTPUT
        self._length = 0  # of the text on the screen

    def begin(self, step: _Step, seconds: float) -> None:
        with self.lock:
            if not self._steps:
                self._terminal, self._ended = sys.stderr, threading.Event()
                self._shown_from = step.began + DELAY
                threading.Thread(target=self._keep_drawing, args=[self._ended], daemon=True).start()
            self._steps.append(step)
            # Compiled code may hold the interpreter's lock throughout, and so stop the thread.
            if seconds > DELAY:
                self._shown_from = step.began
            self._draw()

    def end(self, step: _Step) -> None:
        with self.lock:
            self._steps = [other for other in self._steps if other is not step]
            if not self._steps:
                self._ended.set()
                self.erase()

    def erase(self) -> None:
        if self._length:
            self._write(f"\r{' ' * self._length}\r")
            self._length = 0

    def _keep_drawing(self, ended: threading.Event) -> None:
        while not ended.wait(INTERVAL):
            with self.lock:
                self._draw()

    def _draw(self) -> None:
        earliest = max(self._shown_from, self.printed_at + DELAY_AFTER_OUTPUT)
        if not self._steps or time.monotonic() < earliest:
            return
        # A line that reached the last column would wrap, and could not be erased.
        width = self._columns() - 1
        text = self._text(width).ljust(self._length)[:width]
        self._length = len(text)
        self._write(f"\r{text}")

    def _text(self, width: int) -> str:
        step, now = self._steps[-1], time.monotonic()
        label = next((own.label for own in reversed(self._steps) if own.label), "Working")
        # A file's name may hold control characters, or some that fill two columns.
        label = "".join(c if c.isprintable() and c < "\u1100" else "?" for c in label)
        if step.total < 2:
            minutes, seconds = divmod(int(now - self._steps[0].began), 60)
            clock = f" [{minutes:02}:{seconds:02}]"
            return label[: max(width - len(clock), 0)] + clock
        from tqdm import tqdm

        is_ascii = not self._terminal.encoding.lower().startswith("utf")
        return tqdm.format_meter(
            step.done, step.total, now - step.began, width, label, is_ascii, step.unit
        )

    def _columns(self) -> int:
        with suppress(OSError, ValueError):
            return os.get_terminal_size(self._terminal.fileno()).columns or USUAL_WIDTH
        return USUAL_WIDTH

    def _write(self, text: str) -> None:
        with suppress(OSError, ValueError):  # the work matters more than a terminal that is gone
            self._terminal.write(text)
            self._terminal.flush()


_line = _Line()


@contextmanager
def activity(label: str) -> Iterator[None]:
    """Name the work in this block, or in the function that this decorates."""
    with _shown(_Step(label)):
        yield


@contextmanager
def progress(total: int, unit: str, seconds: float = 0) -> Iterator[Callable[[int], object]]:
    """Gives a function to call with each count done. Work of many `seconds` shows at once."""
    with _shown(step := _Step(None, total, unit), seconds):
        yield step.advance


@contextmanager
def printing() -> Iterator[None]:
    """Keep the line off the screen while this block prints."""
    with _line.lock:
        _line.erase()
        try:
            yield
        finally:
            _line.printed_at = time.monotonic()


def _is_worker() -> bool:
    """A worker process has its parent's terminal, and must leave the line to the parent."""
    from multiprocessing import current_process

    return current_process().name != "MainProcess"


@contextmanager
def _shown(step: _Step, seconds: float = 0) -> Iterator[None]:
    if not (sys.stderr and sys.stderr.isatty()) or _is_worker():
        yield
        return
    try:
        _line.begin(step, seconds)
        yield
    finally:
        _line.end(step)
