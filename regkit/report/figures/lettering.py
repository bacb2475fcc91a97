"""Fitting words into a width: measuring, wrapping and shortening. Lengths are in points."""

import re
from collections.abc import Iterable
from functools import cache
from itertools import combinations
from os.path import commonprefix

from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ft2font import LoadFlags

FONT = "DejaVu Sans"  # matplotlib ships it, so figures look the same everywhere
TYPE_SIZE = 10.0  # of the smallest label
_OTHER_FONTS_WIDTH = 1.05  # in ems: a generous guess, since CJK characters are 1
_PIECES = re.compile(r"[^ _/]*[ _/]+|[^ _/]+")  # a line may end after any of these


def width(text: str, size: float = TYPE_SIZE, bold: bool = False) -> float:
    """Of its longest line. Adding up characters is far quicker than laying the text out."""
    return size * max(sum(_advance(char, bold) for char in line) for line in text.split("\n"))


@cache
def _advance(char: str, bold: bool) -> float:
    font = get_font(findfont(FontProperties([FONT], weight="bold" if bold else "normal")))
    if not font.get_char_index(ord(char)):
        return _OTHER_FONTS_WIDTH
    font.set_size(100, 72)
    return float(font.load_char(ord(char), LoadFlags.NO_HINTING).linearHoriAdvance / 2**16 / 100)


def wrap(text: str, room: float, size: float = TYPE_SIZE, bold: bool = False) -> str:
    """Break lines between words, and within a word only if it is wider than a line."""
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
    for first, second in combinations(labels, 2) if len(set(labels.values())) < len(labels) else ():
        if labels[first] == labels[second]:
            labels |= {first: first, second: second}
    return [labels[name] for name in names]


def _told_apart(names: list[str], most: int) -> dict[str, str]:
    """Each name's start, and the stretch from the word where they begin to differ."""
    shared = commonprefix(names)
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
