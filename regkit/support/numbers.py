"""Numbers as a reader wants them: 62,800 and 1.2×10⁷, not 6.277e+04 and 1.18e+07."""

from math import isfinite

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
SMALLEST_PLAIN, LARGEST_PLAIN = 1e-4, 1e7  # beyond these, the zeros are hard to count


def readable(value: float, digits: int = 3) -> str:
    """To so many significant digits, without trailing zeros."""
    if not isfinite(value):
        return str(value).replace("inf", "∞")
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    rounded = float(f"{mantissa}e{exponent}") + 0.0  # adding 0 turns −0 into 0
    if rounded == 0 or SMALLEST_PLAIN <= abs(rounded) < LARGEST_PLAIN:
        return f"{rounded:,.15g}"
    power = "10" + str(int(exponent)).translate(_SUPERSCRIPTS)
    return power if float(mantissa) == 1 else f"{float(mantissa):.15g}×{power}"
