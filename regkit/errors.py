"""The one error that users see, and the wording that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class RegkitError(ValueError):
    """Input that regkit refuses. The message says what, where and what to do."""


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    """A sentence with the closest known name, if one is close."""
    spellings = {name.casefold(): name for name in known}
    close = get_close_matches(word.casefold(), spellings, n=1)
    return f"Did you mean '{spellings[close[0]]}'?" if close else None


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence with the closest known name, or else the choices."""
    names = dict.fromkeys(known)
    return did_you_mean(word, names) or f"Choose from {listing(names, most=16)}."


def listing(names: Iterable[str], most: int = 8) -> str:
    quoted = [f"'{name}'" for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def one_line(error: BaseException) -> str:
    """Someone else's exception, for use inside a message of ours."""
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]
