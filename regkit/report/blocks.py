"""The parts of an answer, which a terminal and the report each lay out in their own way."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

Grid = list[list[str]]  # a header, and then rows


@dataclass(frozen=True)
class Formula:
    """Lines that keep their indentation, such as equations."""

    lines: Sequence[str]


@dataclass(frozen=True)
class Bars:
    """Numbers to compare at a glance. Only the report shows them; a sentence has the gist."""

    heading: tuple[str, str]
    labels: Sequence[str]
    values: Sequence[float]


Block = str | Grid | Formula | Bars


def as_lines(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, str):
            yield block
        elif isinstance(block, Formula):
            yield from block.lines
        elif isinstance(block, list):
            widths = [max(map(len, column)) for column in zip(*block, strict=True)]
            yield from ("  ".join(map(str.rjust, row, widths)).rstrip() for row in block)
