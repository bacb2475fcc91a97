"""The look that all figures share."""

import io
import textwrap
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator
from PIL import Image

from regkit.support.arrays import Array

Axes = Any
# Okabe and Ito's colours, which colour-blind readers can tell apart.
TRAIN, VAL, CHOSEN, TRUTH, INK, GREY = (
    "#0072B2",
    "#D55E00",
    "#000000",
    "#009E73",
    "#222222",
    "#777777",
)
SERIES = ("#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#999933", "#882255", "#777777")
WIDTH, HEIGHT = 7.2, 4.6  # inches
SYMBOLS = {"lam": "λ", "lr": "α", "neighbors": "neighbours k"}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_SETTINGS: Any = {
    "text.parse_math": False,  # a column named 'cost $a$' is not a formula
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titley": 1.0,
    "font.size": 10,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.markersize": 4.5,
}
# matplotlib's settings are global. Two threads would each restore what the other had set.
_one_figure_at_a_time = threading.RLock()


class Plot(Figure):
    finding = ""
    frames: Sequence[Callable[[], None]] = ()  # of an animation: each redraws the figure

    def save(self, stream: IO[bytes], suffix: str = "png") -> None:
        def image(step: Callable[[], None] = lambda: None) -> Image.Image:
            step()
            canvas.draw()
            return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")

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


def single(finding: str, *details: str, legend: bool = True) -> tuple[Plot, Axes]:
    """Fixed margins, because a layout engine would draw everything twice."""
    figure = Plot((WIDTH, HEIGHT), dpi=110)
    top, bottom = _headed(figure, finding, details), 0.19 if legend else 0.12
    return figure, figure.add_axes((0.125, bottom, 0.84, top - bottom))


def panels(
    count: int, finding: str, *details: str, columns: int = 3, height: float = 3.3, **sharing: Any
) -> tuple[Plot, list[Axes]]:
    columns = min(count, columns)
    rows = -(-count // columns)
    size = min(max(3.9 * columns, WIDTH), 12), rows * height + 1.1
    figure = Plot(size, dpi=100)
    below_title = 0, 0, 1, _headed(figure, finding, details)
    figure.set_layout_engine("constrained", rect=below_title, w_pad=0.1, h_pad=0.08)
    grid = figure.subplots(rows, columns, squeeze=False, **sharing).ravel()
    for spare in grid[count:]:
        spare.remove()
    return figure, list(grid[:count])


def _headed(figure: Plot, finding: str, details: Sequence[str]) -> float:
    """Write the title and the line below it; say where the free space ends."""
    width, height = figure.get_size_inches()
    figure.finding = finding
    lines = textwrap.wrap(finding, int(9.2 * width), max_lines=2, placeholder="…")
    figure.suptitle("\n".join(lines), x=0.02, y=1 - 0.1 / height, ha="left", size=12, weight="bold")
    used = 0.16 + 0.21 * len(lines)
    if detail := "; ".join(filter(None, details)):
        wrapped = textwrap.wrap(detail, int(13.5 * width), max_lines=2, placeholder="…")
        figure.text(0.02, 1 - used / height, "\n".join(wrapped), va="top", size=9, color="#555555")
        used += 0.16 * len(wrapped)
    return float(1 - (used + 0.14) / height)


def legend(figure: Plot, axes: Axes, columns: int = 4) -> None:
    """Below the axes, where it hides nothing."""
    where: Any = "outside lower center" if figure.get_layout_engine() else "lower center"
    figure.legend(*axes.get_legend_handles_labels(), loc=where, ncols=columns, columnspacing=1.4)


def short(name: str, most: int = 40) -> str:
    return name if len(name) <= most else name[: most - 1] + "…"


def labelled(axes: Axes, x: str = "", y: str = "") -> None:
    axes.set(xlabel=short(x, 48), ylabel=short(y))


def mark(axes: Axes, x: Any, y: Any, label: str = "selected") -> None:
    axes.plot(x, y, "o", ms=12, mfc="none", mec=CHOSEN, mew=1.5, label=label, clip_on=False)


def scatter(axes: Axes, points: pd.DataFrame, x: pd.Series, y: pd.Series) -> None:
    look = {"ms": 5, "alpha": 0.9} if len(points) < 150 else {"ms": 3, "alpha": 0.5}
    test = points.is_test
    axes.plot(x[~test], y[~test], "o", color=TRAIN, mew=0, label="training rows", **look)
    if test.any():
        axes.plot(x[test], y[test], "^", color=GREY, mew=0, label="test rows", **look)


def number(value: Any, _: Any = None) -> str:
    if value == 0 or 1e-3 <= abs(value) < 1e5:
        return f"{value:.3g}" if abs(value) < 1000 else f"{value:,.0f}"
    digits, exponent = f"{value:.1e}".split("e")
    power = "10" + str(int(exponent)).translate(_SUPERSCRIPTS)
    return power if digits == "1.0" else f"{digits.removesuffix('.0')}×{power}"


def logarithmic(axes: Axes, which: str, low: float, high: float) -> None:
    """A log axis with a few plain labels."""
    axis = getattr(axes, f"{which}axis")
    axes.set(**{f"{which}scale": "log", f"{which}lim": (low, high)})
    axis.set_minor_locator(NullLocator())
    axis.set_ticks(_round_values(low, high))
    axis.set_major_formatter(FuncFormatter(number))


def error_axis(axes: Axes, errors: Any, floor: float = 0.0) -> None:
    """Logarithmic if the errors explode. Those below `floor` run off the bottom."""
    values = np.asarray(errors, dtype=float).ravel()
    values = values[np.isfinite(values)].clip(floor)
    values = values[values > 0]
    if len(values) and values.max() > 8 * values.min():
        margin = (values.max() / values.min()) ** 0.06
        logarithmic(axes, "y", values.min() / margin, values.max() * margin)


def training_line(axes: Axes, x: Any, errors: Any) -> None:
    """Drawn once the axis is set: an error below it, as of an exact fit, shows as ▼ on its edge."""
    x, errors, bottom = np.asarray(x), np.asarray(errors), axes.get_ylim()[0]
    axes.plot(x, errors, "o-", color=TRAIN, label="training", zorder=1.9)
    if axes.get_yscale() == "log" and (below := errors < bottom).any():
        axes.plot(x[below], np.full(below.sum(), bottom), "v", color=TRAIN, ms=7, clip_on=False)


def setting_axis(axes: Axes, name: str, values: Any) -> Array:
    """Label the x axis for a setting, and give its values' places. On a log axis, 0 sits apart."""
    values = np.asarray(values, dtype=float)
    positive = np.unique(values[values > 0])
    axes.set_xlabel(SYMBOLS.get(name, name))
    if name in ("degree", "l1_ratio") or not len(positive):
        distinct = np.unique(values)
        axes.set_xticks(distinct[:: -(-len(distinct) // 16)])
        return np.asarray(values)
    ticks = _round_values(positive[0], positive[-1]) if len(positive) > 7 else positive
    places, labels = list(np.log10(ticks)), [number(tick) for tick in ticks]
    zero = np.log10(positive[0]) - max(np.log10(positive[-1] / positive[0]) / 8, 0.3)
    if (values == 0).any():
        places, labels = [zero, *places], ["0", *labels]
    axes.set_xticks(places, labels)
    return np.asarray(np.where(values > 0, np.log10(values), zero))


def _round_values(low: float, high: float) -> Array:
    exponents = np.arange(np.floor(np.log10(low)), np.ceil(np.log10(high)) + 1)
    for steps in ([1], [1, 3], [1, 2, 5], [1, 2, 3, 4, 6, 8]):
        values = np.outer(10.0**exponents, steps).ravel()
        values = values[(values >= low * 0.999) & (values <= high * 1.001)]
        if len(values) >= 4:
            break
    return np.asarray(values[:: -(-len(values) // 8)] if len(values) else [low, high])
