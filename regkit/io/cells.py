"""What one cell of text means: a gap, or a number as people write them."""

import re
import unicodedata
from typing import NamedTuple

GAPS = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "null", "nat", "?", "\\n"}
    | {"#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# In a column of words these can be levels, and so can a row of stars.
GAPS_AMONG_NUMBERS = frozenset({"none", "missing", "-", "--", "---", "–", "—", ".", "..", "..."})

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽₺₪¢]|USD|EUR|GBP|CHF|JPY)"
_DECORATED = re.compile(
    rf"(?P<before>[-+(]?) ?{_CURRENCY}? ?(?P<inner>[-+(]?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9., '’]*[0-9.])?)(?P<exponent>[eE][-+]?[0-9]+)?"
    rf" ?(?P<unit>%|{_CURRENCY})?(?P<after>[-)]?)"
)
_ACCOUNTING_ZERO = re.compile(rf"{_CURRENCY} *-|- *{_CURRENCY}")


def _digits(mark: str, other: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{other} '’]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}(?![\d,])"
    return re.compile(rf"(?:{grouped}|\d*)(?:[{mark}]\d*)?")


_POINT, _COMMA = _digits(".", ","), _digits(",", ".")
_NOT_POINT = str.maketrans("", "", ", '’")
_NOT_COMMA = str.maketrans(",", ".", ". '’")


class Number(NamedTuple):
    """A cell's value under each decimal mark; None where it cannot be read that way."""

    point: float | None
    comma: float | None
    percent: bool = False

    @property
    def mark(self) -> str | None:
        """The decimal mark that this cell proves."""
        if self.point is None or self.comma is None:
            return "comma" if self.point is None else "point"
        return None

    def under(self, mark: str | None) -> float | None:
        return self.comma if mark == "comma" else self.point


def is_gap(text: str) -> bool:
    return text.lower() in GAPS


def is_gap_among_numbers(text: str) -> bool:
    return is_gap(text) or text.lower() in GAPS_AMONG_NUMBERS or not text.strip("*")


def read_number(text: str) -> Number | None:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    if not (match := _DECORATED.fullmatch(text)):
        if text.lower().lstrip("+-") in ("inf", "infinity", "∞"):
            infinity = float("-inf" if text[0] == "-" else "inf")
            return Number(infinity, infinity)
        return Number(0.0, 0.0) if _ACCOUNTING_ZERO.fullmatch(text) else None
    signs = match["before"] + match["inner"] + match["after"]
    if signs not in ("", "+", "-", "()"):
        return None
    sign, digits, exponent = "-" * (signs in ("-", "()")), match["digits"], match["exponent"] or ""

    def under(pattern: re.Pattern[str], cleaning: dict[int, int | None]) -> float | None:
        if not pattern.fullmatch(digits) or (pattern is _COMMA and digits.count(",") > 1):
            return None
        return float(sign + digits.translate(cleaning) + exponent)

    number = Number(under(_POINT, _NOT_POINT), under(_COMMA, _NOT_COMMA), match["unit"] == "%")
    return None if number.point is None and number.comma is None else number
