import numpy as np
import pytest

from regkit.analysis.effects import Axis
from regkit.support.numbers import readable, readable_ticks


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (62_770, "62,800"),
        (1.18e7, "1.18×10⁷"),
        (9_999_999, "10⁷"),
        (-1e7, "-10⁷"),
        (3.79269e-8, "3.79×10⁻⁸"),
        (0.0001, "0.0001"),
        (0.1 + 0.2, "0.3"),
        (-0.0, "0"),
        (-np.inf, "-∞"),
        (np.nan, "nan"),
        (np.finfo(float).max, "1.8×10³⁰⁸"),
    ],
)
def test_a_number_is_readable(value, text):
    assert readable(value) == text


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([-0.1, 0, 0.1 + 0.2], ["-0.1", "0", "0.3"]),
        ([100_000.25, 100_000.5], ["100,000.25", "100,000.5"]),
        ([1995, 2000, 2005], ["1995", "2000", "2005"]),
        ([0, 2000, 4000], ["0", "2,000", "4,000"]),
        ([1e-12, 1e-6, 1], ["10⁻¹²", "10⁻⁶", "1"]),
        ([1 / 3], ["0.333"]),
        ([], []),
    ],
)
def test_ticks_have_the_digits_that_tell_them_apart(values, labels):
    assert readable_ticks(values) == labels


def test_an_effects_years_have_no_commas_and_its_prices_do():
    assert Axis("year", range(1), np.array([1952.0, 2007.0])).describe(1) == "2007"
    assert Axis("price", range(1), np.array([900.0, 5200.0])).describe(1) == "5,200"
