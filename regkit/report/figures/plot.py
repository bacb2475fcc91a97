"""A matplotlib figure that lays itself out, and its files."""

import io
import logging
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from math import ceil
from typing import IO, Any

import matplotlib
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text

from regkit.report.figures import fonts, layout
from regkit.report.figures.layout import PANEL_WIDTH, TILE_WIDTH, Grid, Tile
from regkit.report.figures.lettering import FONT, INCH, TYPE_SIZE, width, wrap
from regkit.report.figures.palette import in_palette
from regkit.report.figures.panel import PAD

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
    "svg.hashsalt": "regkit",  # or its ids would be random
}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}  # so that a rerun is identical
_FRAME_MILLISECONDS = 250
# matplotlib's settings are global. Two threads would each restore what the other had set.
_one_figure_at_a_time = threading.RLock()
_is_styled = ContextVar("is_styled", default=False)


@contextmanager
def styled() -> Iterator[None]:
    if _is_styled.get():  # copying matplotlib's settings again would only cost time
        yield
        return
    with (
        _one_figure_at_a_time,
        matplotlib.rc_context(_SETTINGS),
        warnings.catch_warnings(),
        np.errstate(all="ignore"),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # `Plot.undrawable` tells of these
        font_log = logging.getLogger("matplotlib.font_manager")
        font_log.addFilter(_is_news)
        before = _is_styled.set(True)
        try:
            yield
        finally:
            _is_styled.reset(before)
            font_log.removeFilter(_is_news)


def _is_news(record: logging.LogRecord) -> bool:
    """A fallback font often has no bold, and does well without."""
    return "font weight" not in str(record.msg)


class _Canvas(FigureCanvasAgg):
    def print_figure(self, *args: Any, **options: Any) -> Any:
        """A notebook that has used pyplot comes here directly, past `Plot.savefig`."""
        assert isinstance(self.figure, Plot)
        self.figure.arrange()
        with styled():
            return super().print_figure(*args, **options)


class Plot(Figure):
    """A heading, a grid of panels and a legend. They get their places when it is first saved."""

    finding = ""
    detail = ""
    axes_height = 170.0  # in points
    frames: Sequence[Callable[[], None]] = ()  # of an animation: each redraws the figure
    undrawable: frozenset[str] = frozenset()  # characters that no installed font has
    _families: Sequence[str] = (FONT,)
    _heading: Sequence[Text] = ()
    _tiles: list[Tile] | None = None

    @classmethod
    def headed(cls, finding: str, detail: str, columns: int) -> "Plot":
        inches = max(TILE_WIDTH, columns * PANEL_WIDTH) / INCH
        # Each column is rounded down to whole pixels.
        dpi = max(ceil((LEAST_PIXELS + columns - 1) / inches), _LEAST_DPI)
        figure = cls((inches, 4), dpi=dpi)
        figure.set_layout_engine("none")  # whatever the user's matplotlibrc says
        _Canvas(figure)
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
        labels = [wrap(label, room - key) for label in self._drawable([*map(str, labels)])]
        widths = np.array([key + width(label) for label in labels])
        columns = max(min(options.get("ncols", options.get("ncol", 4)), len(labels)), 1)
        while columns > 1 and _legend_width(widths, columns) > room:
            columns -= 1
        columns = ceil(len(labels) / ceil(len(labels) / columns)) if labels else 1  # even rows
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
                grid = layout.find_panels(self, self.axes_height)
                self._choose_fonts(grid)
                self._tiles = layout.arrange(self, self._heading, grid)
        return self._tiles

    def save(self, stream: IO[bytes], suffix: str = "png") -> None:
        """As png, svg or pdf, or its frames as gif."""

        def image(step: Callable[[], None] = lambda: None) -> Any:
            step()
            canvas.draw()
            return in_palette(canvas.buffer_rgba())

        self.arrange()
        canvas: Any = _Canvas(self)
        with styled():
            if suffix == "png":
                image().save(stream, "png", compress_level=3, dpi=(self.dpi, self.dpi))
            elif suffix == "gif":
                first, *rest = map(image, self.frames)
                timing = {"duration": _FRAME_MILLISECONDS, "loop": 0}
                first.save(stream, "gif", save_all=True, append_images=rest, **timing)
            else:
                self._savefig(stream, format=suffix, metadata=_UNDATED[suffix])

    def savefig(self, *args: Any, **options: Any) -> None:
        self._warn_of_fonts()
        self._savefig(*args, **options)

    def _savefig(self, *args: Any, **options: Any) -> None:
        # Publishers ask for Type 42, which cannot hold every kind of fallback font.
        embedding: Any = {"pdf.fonttype": 42 if len(self._families) == 1 else 3}
        with styled(), matplotlib.rc_context(embedding):
            super().savefig(*args, **options)

    def _repr_png_(self) -> bytes:
        self._warn_of_fonts()
        self.save(stream := io.BytesIO())
        return stream.getvalue()

    def _warn_of_fonts(self) -> None:
        self.arrange()
        for note in fonts.describe_missing(self.undrawable):
            warnings.warn(note, stacklevel=3)

    def _drawable(self, texts: list[str]) -> list[str]:
        """Find fonts for these texts, and spell out the characters that have none."""
        if not (lacking := fonts.lacking(texts)):
            return texts
        families, missing = fonts.fallbacks(lacking)
        self._families = list(dict.fromkeys([*self._families, *families]))
        self.undrawable |= missing
        return [fonts.spell_out(text, missing) for text in texts]

    def _choose_fonts(self, grid: Grid) -> None:
        every_ticks = [ticks for row in grid for panel in row.values() for ticks in panel.ticks]
        for ticks in every_ticks:
            ticks.labels = self._drawable(ticks.labels)
        texts = [*self.texts, *(text for legend in self.legends for text in legend.texts)]
        for axes in (part for own in self.axes for part in (own, *own.child_axes)):
            texts += [axes.title, axes.xaxis.label, axes.yaxis.label, *axes.texts]
            texts += [axes.zaxis.label] if hasattr(axes, "zaxis") else []
            texts += legend.texts if (legend := axes.get_legend()) else []
        for text, words in zip(texts, self._drawable([t.get_text() for t in texts]), strict=True):
            text.set_text(words)
        if len(self._families) > 1:
            for text in texts:
                text.set_fontfamily(self._families)
            for ticks in every_ticks:
                ticks.axis.set_tick_params(labelfontfamily=self._families)


def _legend_width(widths: Any, columns: int) -> float:
    gaps = (columns - 1) * _COLUMN_GAP * TYPE_SIZE
    return float(sum(column.max() for column in np.array_split(widths, columns)) + gaps)
