"""Users' text stays text."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable


def tidy(text: str) -> str:
    """Without padding, and with one spelling for each accented letter."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\ufeff", "").strip("\0").split())


def repeated_names(names: Iterable[str]) -> frozenset[str]:
    return frozenset(name for name, count in Counter(names).items() if count > 1)


def inert(cell: str) -> str:
    """A spreadsheet shows what follows an apostrophe as it is."""
    return "'" + cell if cell.startswith(("=", "+", "-", "@", "\t", "\r", "'")) else cell


def literal_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>&|~$#!])", r"\\\1", text)


def file_name(text: str) -> str:
    return re.sub(r"[^\w.+ -]", "_", text)[:60].strip(". ") or "sweep"
