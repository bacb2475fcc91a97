"""Installed fonts for the characters that matplotlib's own font lacks, such as Japanese."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from regkit.report.figures.lettering import is_in_font

_PLAIN_FACE = re.compile("sans|gothic|hei", re.IGNORECASE)
_PLACEHOLDERS = re.compile("last ?resort|blank", re.IGNORECASE)  # a box for every character
_MOST_EXAMPLES = 8


def lacking(texts: Iterable[str]) -> frozenset[str]:
    """The characters that need another font."""
    return frozenset(char for char in set("".join(texts)) - {"\n"} if not is_in_font(char))


@cache
def fallbacks(characters: frozenset[str]) -> tuple[list[str], frozenset[str]]:
    """A few families that have these characters, and the characters that no font has."""
    holds: dict[str, frozenset[str]] = {}
    faces: dict[str, tuple[str, str]] = {}
    for path in _installed():
        with suppress(OSError, RuntimeError):  # removed since it was listed, or not a font
            font = FT2Font(path)
            own = frozenset(char for char in characters if font.get_char_index(ord(char)))
            if own and font.scalable and not _PLACEHOLDERS.search(font.family_name):
                holds[path], faces[path] = own, (font.family_name, font.style_name)

    def merit(path: str) -> tuple[int, bool, bool]:
        family, style = faces[path]
        return len(holds[path] & characters), bool(_PLAIN_FACE.search(family)), style == "Regular"

    families = []
    while holds and holds[best := max(holds, key=merit)] & characters:
        own = holds.pop(best)
        with suppress(OSError, RuntimeError):  # matplotlib refuses fonts of bitmaps
            font_manager.fontManager.addfont(best)
            families.append(faces[best][0])
            characters -= own
    return families, characters


def _installed() -> list[str]:
    """The system is asked too, since matplotlib's list dates from its first run."""
    listed = (str(font.fname) for font in font_manager.fontManager.ttflist)
    # Its fonts for formulas keep symbols in the places of letters.
    usable = (path for path in listed if not Path(path).name.startswith(("cm", "STIXNonUni")))
    return sorted({*usable, *font_manager.findSystemFonts()})


def spell_out(text: str, characters: frozenset[str]) -> str:
    """With their code points for `characters`, which as boxes would all look alike."""
    return "".join(f"[{ord(char):04X}]" if char in characters else char for char in text)


def describe_missing(characters: frozenset[str]) -> list[str]:
    """A note, if any of them is a character that a font could draw."""
    if not (visible := sorted(char for char in characters if char.isprintable())):
        return []
    examples = "".join(visible[:_MOST_EXAMPLES]) + "…" * (len(visible) > _MOST_EXAMPLES)
    return [
        f"No installed font has the characters {examples}, so figures show their Unicode numbers,"
        f" such as {spell_out(visible[0], characters)}. Install a font that has them (on Debian"
        " and Ubuntu, fonts-noto-cjk or fonts-noto-core) and run again, or rename the columns."
    ]
