"""Figures as the bytes of image files."""

import io
from typing import NamedTuple

from regkit.report.figures.catalogue import KINDS, Order, orders
from regkit.results.sweep_result import SweepResult


class Picture(NamedTuple):
    """A figure as a PNG or GIF file.

    Attributes
    ----------
    finding, detail
        The title and the lines under it, in full.
    size
        Width and height, in pixels.
    tiles
        Boxes (left, top, width, height) in pixels, which together hold all but the heading: one
        for each panel and one for the legend, or just one if there is one panel. Each can be read
        alone on a phone.
    """

    file: str
    finding: str
    detail: str
    content: bytes
    size: tuple[int, int]
    tiles: list[tuple[int, int, int, int]]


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
    file, content = f"{order.stem}.{suffix}", stream.getvalue()
    return Picture(file, figure.finding, figure.detail, content, figure.pixels, figure.arrange())
