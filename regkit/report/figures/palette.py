"""A drawing in 256 colours. As a PNG, that takes a third of the bytes and of the time."""

from typing import Any

import numpy as np
from PIL import Image

_EXACT_COLOURS = 160  # the rest of the palette is for the blends at the edges of lines and letters
_FLAT_RUN = 4  # pixels of one colour in a row, which no edge has


def in_palette(rgba: Any) -> Image.Image:
    """The colours that cover most are kept exactly, and the others nearly.

    A figure is mostly long runs of one colour, so the work is done on runs and not on pixels.
    """
    pixels = np.asarray(rgba).view(np.uint32).ravel()
    starts = np.concatenate([[0], np.flatnonzero(pixels[1:] != pixels[:-1]) + 1])
    colours, lengths = pixels[starts], np.diff(starts, append=len(pixels))

    is_flat = lengths >= _FLAT_RUN
    flat, which = np.unique(colours[is_flat], return_inverse=True)
    areas = np.bincount(which, lengths[is_flat])
    exact = np.sort(flat[np.argsort(-areas, kind="stable")[:_EXACT_COLOURS]])
    indices = np.searchsorted(exact, colours).clip(max=len(exact) - 1)
    palette = _channels(exact).tobytes()

    if (is_blend := exact[indices] != colours).any():
        blends = Image.fromarray(_channels(colours[is_blend])[None])
        blends = blends.quantize(256 - len(exact), Image.Quantize.FASTOCTREE)
        indices[is_blend] = np.asarray(blends)[0].astype(int) + len(exact)
        palette += bytes(blends.getpalette() or [])

    image = Image.fromarray(np.repeat(indices.astype(np.uint8), lengths).reshape(rgba.shape[:2]))
    image.putpalette(palette[: 3 * 256])
    return image


def _channels(colours: Any) -> Any:
    """(colours, 3): red, green and blue."""
    return np.ascontiguousarray(colours.view(np.uint8).reshape(-1, 4)[:, :3])
