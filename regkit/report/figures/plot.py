"""A matplotlib figure that lays itself out, and its files."""

import io
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text
from PIL import Image

from regkit.report.figures import layout, ticks
from regkit.report.figures.layout import INCH, PAD, PANEL_WIDTH, TILE_WIDTH, Tile
from regkit.report.figures.lettering import FONT, TYPE_SIZE, width, wrap

LEAST_PIXELS = 1280  # across: a projector's
_LEAST_DPI = 160  # of a grid of panels, so that each is still sharp on a phone
_KEY_WIDTH, _KEY_GAP, _COLUMN_GAP = 1.6, 0.5, 1.2  # in a legend, in ems
_SETTINGS: Any = {
    "text.parse_math": False,  # a column named 'cost $a$' is not a formula
    "text.usetex": False,
    "text.hinting": "no_hinting",  # so that a text is as wide at any resolution
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": TYPE_SIZE,
    "axes.titley": 1.0,
    "font.family": [FONT],
    "font.size": TYPE_SIZE,
    "legend.fontsize": TYPE_SIZE,
    "legend.frameon": False,
    "legend.handlelength": _KEY_WIDTH,
    "legend.handletextpad": _KEY_GAP,
    "legend.columnspacing": _COLUMN_GAP,
    "legend.labelspacing": 0.3,
    "lines.markersize": 4,
}
# matplotlib's settings are global. Two threads would each restore what the other had set.
_one_figure_at_a_time = threading.RLock()


@contextmanager
def styled() -> Iterator[None]:
    with (
        _one_figure_at_a_time,
        matplotlib.rc_context(_SETTINGS),
        warnings.catch_warnings(),
        np.errstate(all="ignore"),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


class Plot(Figure):
    """A heading, a grid of panels and a legend. They get their places when it is first saved."""

    finding = ""
    detail = ""
    axes_height = 170.0  # in points
    frames: Sequence[Callable[[], None]] = ()  # of an animation: each redraws the figure
    _heading: Sequence[Text] = ()
    _tiles: list[Tile] | None = None

    @classmethod
    def headed(cls, finding: str, detail: str, columns: int) -> "Plot":
        inches = max(TILE_WIDTH, columns * PANEL_WIDTH) / INCH
        dpi = max(LEAST_PIXELS / inches + 2 * (columns > 1), _LEAST_DPI)
        figure = cls((inches, 4), dpi=round(dpi), layout="none")
        figure.finding, figure.detail = finding, detail
        larger = (inches * INCH / TILE_WIDTH) ** 0.35  # a wide figure is shown smaller
        title = figure.suptitle(finding, ha="left", size=1.2 * TYPE_SIZE * larger, weight="bold")
        figure._heading = [title]
        if detail:
            below = figure.text(0, 0, detail, va="top", size=TYPE_SIZE * larger, color="#555555")
            figure._heading = [title, below]
        return figure

    @property
    def pixels(self) -> tuple[int, int]:
        self.arrange()
        return int(self.bbox.width), int(self.bbox.height)

    def legend(self, *args: Any, **options: Any) -> Legend:
        """Below the panels whatever `loc` says, and no wider than a tile."""
        if len(args) == 2:
            handles, labels = map(list, args)
        else:  # let matplotlib find them
            found = super().legend(*args, **options)
            found.remove()
            handles, labels = found.legend_handles, [text.get_text() for text in found.texts]
        room, key = TILE_WIDTH - 3 * PAD, (_KEY_WIDTH + _KEY_GAP) * TYPE_SIZE
        labels = [wrap(str(label), room - key) for label in labels]
        widths = np.array([key + width(label) for label in labels])
        columns = max(min(options.get("ncols", options.get("ncol", 4)), len(labels)), 1)
        while columns > 1 and _legend_width(widths, columns) > room:
            columns -= 1
        fixed = {"handles", "labels", "ncol", "fontsize", "columnspacing", "handlelength"}
        options = {name: value for name, value in options.items() if name not in fixed}
        options |= {"loc": "upper center", "ncols": columns, "borderaxespad": 0}
        return super().legend(handles, labels, **options)

    def colorbar(
        self, mappable: Any, cax: Any = None, ax: Any = None, *_: Any, **options: Any
    ) -> Any:
        """To the right of its axes (the last, if several), as a part of that panel."""
        if cax is None:
            beside = np.ravel(mappable.axes if ax is None else ax)[-1]
            cax = beside.inset_axes((1.03, 0, 0.05, 1))
        return super().colorbar(mappable, cax=cax, **options)

    def arrange(self) -> list[Tile]:
        """Lay it out, if that is still to do, and give its tiles."""
        if self._tiles is None:
            with styled():
                for axes in self.axes:
                    for part in (axes, *axes.child_axes):
                        ticks.use_plain_numbers(part.xaxis)
                        ticks.use_plain_numbers(part.yaxis)
                self._tiles = layout.arrange(self, self._heading, self.axes_height)
        return self._tiles

    def savefig(self, *args: Any, **options: Any) -> None:
        self.arrange()
        with styled():
            super().savefig(*args, **{"dpi": self.dpi} | options)

    def save(self, stream: IO[bytes], suffix: str = "png") -> None:
        def image(step: Callable[[], None] = lambda: None) -> Image.Image:
            step()
            canvas.draw()
            return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")

        self.arrange()
        canvas: Any = FigureCanvasAgg(self)
        with styled():
            if suffix == "png":
                image().save(stream, "png", compress_level=1)
            else:
                first, *rest = (
                    image(step).quantize(128, Image.Quantize.FASTOCTREE) for step in self.frames
                )
                first.save(stream, "gif", save_all=True, append_images=rest, duration=250, loop=0)

    def _repr_png_(self) -> bytes:
        self.save(stream := io.BytesIO())
        return stream.getvalue()


def _legend_width(widths: Any, columns: int) -> float:
    gaps = (columns - 1) * _COLUMN_GAP * TYPE_SIZE
    return float(sum(column.max() for column in np.array_split(widths, columns)) + gaps)
