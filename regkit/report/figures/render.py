"""Figures as the bytes of image files."""

import io
from typing import Any, NamedTuple

from regkit.report.figures.catalogue import KINDS, Order, describe_left_out, orders, within_limit
from regkit.results.sweep_result import SweepResult


class Picture(NamedTuple):
    """A figure as a PNG or GIF file.

    Attributes
    ----------
    name, problem
        Which figure it is, and of which problem; None for one of all the problems.
    finding, detail
        The title and the lines under it, in full.
    size
        Width and height, in pixels.
    tiles
        Boxes (left, top, width, height) in pixels, which together hold all but the heading: one
        for each panel and one for the legend, or just one if there is one panel. Each can be read
        alone on a phone.
    vector
        The name and content of its SVG or PDF file, if one was asked for. A GIF has none.
    """

    file: str
    name: str
    problem: int | None
    finding: str
    detail: str
    content: bytes
    size: tuple[int, int]
    tiles: list[tuple[int, int, int, int]]
    dpi: float
    vector: tuple[str, bytes] | None = None

    @property
    def files(self) -> list[tuple[str, bytes]]:
        return [(self.file, self.content), *([self.vector] if self.vector else [])]


def render(result: SweepResult, plot_format: str = "png") -> tuple[list[Picture], list[str]]:
    """The pictures, and notes on the figures that failed or were left out, and on fonts."""
    drawn, left_out = within_limit(orders(result))
    pictures, notes, undrawable = [], [], frozenset[str]()
    for order in drawn:
        try:
            if (figure := order.draw()) is not None:
                pictures.append(_picture(order, figure, plot_format))
                undrawable |= figure.undrawable
        except Exception as error:  # no figure is worth the report and the MLflow record
            notes.append(order.describe_failure(error))
    if left_out:
        notes.append(describe_left_out(left_out))
    if undrawable:
        from regkit.report.figures.fonts import describe_missing

        notes += describe_missing(undrawable)
    return pictures, notes


def _picture(order: Order, figure: Any, plot_format: str) -> Picture:
    def saved(suffix: str) -> tuple[str, bytes]:
        figure.save(stream := io.BytesIO(), suffix)
        return f"{order.stem}.{suffix}", stream.getvalue()

    suffix = KINDS[order.name].suffix
    file, content = saved(suffix)
    vector = saved(plot_format) if suffix == "png" and plot_format != "png" else None
    tiles = figure.arrange()
    problem = None if KINDS[order.name].across else order.views[0].summary.number
    return Picture(
        file,
        order.name,
        problem,
        figure.finding,
        figure.detail,
        content,
        figure.pixels,
        tiles,
        figure.dpi,
        vector,
    )
