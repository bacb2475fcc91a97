"""Numbers as a reader wants them: 62,800 and 1.2×10⁷, not 6.277e+04 and 1.18e+07."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import inf, isfinite

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
SMALLEST_PLAIN, LARGEST_PLAIN = 1e-4, 1e7  # beyond these, the zeros are hard to count


def readable(value: float, digits: int = 3, commas: bool = True) -> str:
    """To so many significant digits, without trailing zeros."""
    if not isfinite(value):
        return str(value).replace("inf", "∞")
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    rounded = float(f"{mantissa}e{exponent}") + 0.0  # adding 0 turns −0 into 0
    if rounded == 0 or SMALLEST_PLAIN <= abs(rounded) < LARGEST_PLAIN:
        return f"{rounded:,.15g}" if commas else f"{rounded:.15g}"
    power = "10" + str(int(exponent)).translate(_SUPERSCRIPTS)
    if abs(float(mantissa)) == 1:
        return power if value > 0 else f"-{power}"
    return f"{float(mantissa):.15g}×{power}"


def may_be_years(values: Iterable[float]) -> bool:
    """These are written without commas: 1975, not 1,975."""
    return all(1000 <= value < 3000 for value in values)


def readable_ticks(values: Sequence[float]) -> list[str]:
    """With as many digits as put each within a hundredth of a step of its place on an axis."""
    step = min((b - a for a, b in pairwise(sorted(set(values)))), default=inf)
    digits = 3
    while digits < 15 and any(abs(float(f"{v:.{digits}g}") - v) > step / 100 for v in values):
        digits += 1
    return [readable(value, digits, commas=not may_be_years(values)) for value in values]
