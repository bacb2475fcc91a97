"""Figures as the bytes of image files."""

import io
from typing import NamedTuple

from regkit.report.figures.catalogue import KINDS, Order, orders
from regkit.results.sweep_result import SweepResult


class Picture(NamedTuple):
    file: str
    finding: str
    content: bytes


def render(result: SweepResult) -> tuple[list[Picture], list[str]]:
    """The pictures, and a note for each figure that failed."""
    pictures, notes = [], []
    for order in orders(result):
        try:
            if picture := _render_one(order):
                pictures.append(picture)
        except Exception as error:  # no figure is worth the report and the MLflow record
            notes.append(order.describe_failure(error))
    return pictures, notes


def _render_one(order: Order) -> Picture | None:
    if (figure := order.draw()) is None:
        return None
    suffix, stream = KINDS[order.name].suffix, io.BytesIO()
    figure.save(stream, suffix)
    return Picture(f"{order.stem}.{suffix}", figure.finding, stream.getvalue())
