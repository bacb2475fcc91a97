"""What the tests of the studies share."""

import io
from itertools import combinations

import numpy as np
import pytest
from helpers import quick_run
from matplotlib.text import Text
from matplotlib.transforms import Bbox
from PIL import Image

SEEDS = "seed=range(0,15)"
PROJECTOR, PHONE, SMALLEST_TYPE = 1280, 360, 10  # pixels


def study(name, *more):
    return quick_run(f"experiment={name}", *more)


def medians(result, by, of="val_mse"):
    return result.trials.groupby(by)[of].median()


def drawn(figure):
    """Its pixels, and each text with its box, as matplotlib really draws them."""
    texts, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            texts[text] = text.get_window_extent(renderer).frozen()

    figure.arrange()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", record)
        figure.save(stream := io.BytesIO())
    return np.array(Image.open(stream).convert("RGB")), texts


def assert_tidy(figure):
    """Nothing is clipped or overlaps, and each tile can be read alone on a phone."""
    pixels, texts = drawn(figure)
    (height, width, _), tiles, name = pixels.shape, figure.arrange(), figure.finding
    assert (width, height) == figure.pixels
    assert width >= PROJECTOR, name
    boxes = [Bbox.from_bounds(x, height - y - high, wide, high) for x, y, wide, high in tiles]
    assert all(_holds(figure.bbox, box) for box in boxes), name
    assert not any(a.padded(-1).overlaps(b) for a, b in combinations(boxes, 2)), name

    heading = Bbox.from_extents(0, max(box.y1 for box in boxes), width, height)
    for text, box in texts.items():
        homes = [heading] if text in figure.texts else boxes
        home = next((home for home in homes if _holds(home, box)), None)
        assert home is not None, f"{name}: {text.get_text()!r} is cut"
        if home is not heading:
            on_phone = text.get_fontsize() * figure.dpi / 72 * PHONE / home.width
            assert on_phone > SMALLEST_TYPE - 1e-6, f"{name}: {text.get_text()!r} is too small"

    # A box has air around its letters, and a slanted text's box is far larger than they are.
    air = figure.dpi / 72
    upright = [(t, box.padded(-air)) for t, box in texts.items() if t.get_rotation() % 90 == 0]
    for (first, a), (second, b) in combinations(upright, 2):
        assert not a.overlaps(b), f"{name}: {first.get_text()!r} overlaps {second.get_text()!r}"

    ink = (pixels != 255).any(axis=2)
    ink[: min(top for _, top, _, _ in tiles)] = False
    for left, top, wide, high in tiles:
        ink[top : top + high, left + 1 : left + wide - 1] = False
    assert not ink.any(), f"{name}: something is drawn across or outside the tiles"


def _holds(outer, inner):
    return all(outer.padded(1).contains(*corner) for corner in inner.corners())
