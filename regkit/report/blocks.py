"""The parts of an answer, which a terminal and the report each lay out in their own way."""

from collections.abc import Iterable, Iterator

Grid = list[list[str]]  # a header, and then rows
Block = str | Grid  # a sentence or a table


def as_lines(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, str):
            yield block
            continue
        widths = [max(map(len, column)) for column in zip(*block, strict=True)]
        yield from ("  ".join(map(str.rjust, row, widths)) for row in block)
