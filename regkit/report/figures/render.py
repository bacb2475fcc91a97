"""Figures as the bytes of image files."""

import io
from collections.abc import Sequence
from typing import NamedTuple

from regkit.report.figures.catalogue import KINDS, Order


class Picture(NamedTuple):
    file: str
    finding: str
    content: bytes


def render(orders: Sequence[Order]) -> list[Picture]:
    return [picture for order in orders if (picture := _picture(order))]


def _picture(order: Order) -> Picture | None:
    if (figure := order.draw()) is None:
        return None
    suffix, stream = KINDS[order.name].suffix, io.BytesIO()
    figure.save(stream, suffix)
    return Picture(f"{order.stem}.{suffix}", figure.finding, stream.getvalue())
