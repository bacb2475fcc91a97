"""Fitting words into a width: measuring, wrapping and shortening. Lengths are in points."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from os.path import commonprefix

from matplotlib.font_manager import FontProperties, findfont
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

FONT = "DejaVu Sans"  # matplotlib ships it, so figures look the same everywhere
INCH = 72
TYPE_SIZE = 10.0  # of the smallest label
_LINE = 1.22  # in ems, from one line of type to the next
_OTHER_FONTS_WIDTH = 1.05  # in ems: a generous guess, since CJK characters are 1
_EM_SPACE = 0x2003
# A line may end after a space, an underscore or a slash, but not within "λ = 0".
_PIECES = re.compile(r"(?: = |[^ _/])+[ _/]*|[ _/]+")


def width(text: str, size: float = TYPE_SIZE, bold: bool = False) -> float:
    """Of its longest line. Adding up characters is far quicker than laying the text out."""
    return size * max(sum(_advance(char, bold) for char in line) for line in text.split("\n"))


def height(text: str, size: float = TYPE_SIZE) -> float:
    return _LINE * size * (text.count("\n") + 1) if text else 0.0


def width_of(text: Text) -> float:
    return width(text.get_text(), *_type_of(text))


def height_of(text: Text) -> float:
    return height(text.get_text(), float(text.get_fontsize()))


def wrap_in_place(text: Text, room: float) -> None:
    text.set_text(wrap(text.get_text(), room, *_type_of(text)))


def _type_of(text: Text) -> tuple[float, bool]:
    return float(text.get_fontsize()), text.get_fontweight() == "bold"


@cache
def is_in_font(char: str) -> bool:
    return bool(_font(bold=False).get_char_index(ord(char)))


@cache
def _advance(char: str, bold: bool) -> float:
    """In ems."""
    if not is_in_font(char):
        return _OTHER_FONTS_WIDTH
    font = _font(bold)
    font.set_size(100, INCH)
    # Older matplotlibs stretch glyphs sideways, so the measure is a character of exactly one em.
    return font.load_char(ord(char)).linearHoriAdvance / font.load_char(_EM_SPACE).linearHoriAdvance


@cache
def _font(bold: bool) -> FT2Font:
    return FT2Font(findfont(FontProperties(family=FONT, weight="bold" if bold else "normal")))


def wrap(text: str, room: float, size: float = TYPE_SIZE, bold: bool = False) -> str:
    """Break lines between words, and within a word only if it is wider than a line."""
    if width(text, size, bold) <= room:
        return text
    lines = []
    for paragraph in text.split("\n"):
        line = ""
        for piece in _PIECES.findall(paragraph):
            fits_a_line = width(piece.rstrip(), size, bold) <= room
            for part in [piece] if fits_a_line else piece:
                if line.strip() and width((line + part).rstrip(), size, bold) > room:
                    lines.append(line.rstrip())
                    line = ""
                line += part
        lines.append(line)
    return "\n".join(lines)


def short(name: str, most: int = 40) -> str:
    """Without its middle, since names tend to differ at their ends. See also `shorten_all`."""
    if len(name) <= most:
        return name
    tail = (most - 1) // 2
    return f"{name[: most - 1 - tail]}…{name[len(name) - tail :]}"


def shorten_all(names: Iterable[str], most: int = 40) -> list[str]:
    """Like `short`, but different names stay different, even if that takes more characters."""
    names = list(names)
    alike: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        alike.setdefault(short(name, most), []).append(name)
    labels: dict[str, str] = {}
    for label, group in alike.items():
        labels |= _told_apart(group, most) if len(group) > 1 else {group[0]: label}
    uses = Counter(labels.values())
    return [labels[name] if uses[labels[name]] == 1 else name for name in names]


def _told_apart(names: list[str], most: int) -> dict[str, str]:
    """Each name's start, and the stretch from the word where they begin to differ."""
    shared = commonprefix(names)  # noqa: RUF071 (these are not paths)
    word = re.search(r"[^\W_]{0,8}$", shared)
    start, head = word.start() if word else len(shared), most // 3
    if start <= head + 1:
        start = head = 0
    for length in range(max(most - head - 2, 1), max(map(len, names)) + 2):
        labels = [
            (f"{name[:head]}…" if start else "")
            + name[start : start + length]
            + ("…" if len(name) > start + length else "")
            for name in names
        ]
        if len(set(labels)) == len(names):
            break
    return dict(zip(names, labels, strict=True))
