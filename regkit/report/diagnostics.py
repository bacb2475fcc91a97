from collections.abc import Iterator

from regkit.report.blocks import Block
from regkit.results.summary import Summary
from regkit.results.sweep_result import SweepResult


def on_problem(result: SweepResult, summary: Summary) -> Iterator[Block]:
    yield from ()
