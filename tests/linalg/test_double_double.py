from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose

from regkit.linalg import double_double
from regkit.linalg.basis import Basis
from regkit.linalg.kinds import Kinds
from regkit.linalg.polynomial import terms_of
from regkit.linalg.rows import Observations, Rows

CUBIC = Basis(terms_of(Kinds(1), 3), anchor=np.array([0.3]), unit=np.array([2.0]))
as_fractions = np.vectorize(Fraction, otypes=[object])


@pytest.fixture(params=["interpreted", "compiled"], autouse=True)
def both_ways(request, monkeypatch):
    def chosen(kernel, steps):
        return kernel.interpreted if request.param == "interpreted" else kernel

    monkeypatch.setattr(double_double, "_cheapest", chosen)


def test_sums_that_cancel_in_float64_keep_their_digits():
    """At a least-squares solution, Bᵀr is nothing but the solution's rounding errors."""
    random = np.random.default_rng(0)
    x, y = random.normal(size=(2, 70, 1))
    weights = random.uniform(0.5, 2, 70)
    root = np.sqrt(weights)[:, None]
    polynomial = np.linalg.lstsq(root * CUBIC.expand(x), root * y)[0]
    rows = Rows.at(Observations(x, y, weights, Kinds(1)))

    correlation, errors = double_double.residual_sums(
        rows, CUBIC, double_double.widened(polynomial)
    )

    terms = ((as_fractions(x) - Fraction(0.3)) / 2) ** np.arange(4).astype(object)
    residuals = as_fractions(y) - terms @ as_fractions(polynomial)
    weighted = as_fractions(weights)[:, None] * residuals
    assert_allclose(correlation, (terms.T @ weighted).astype(float), rtol=1e-12)
    assert_allclose(errors, float((residuals * weighted).sum()), rtol=1e-15)


def test_a_polynomial_is_rounded_only_after_it_has_moved():
    """(u − 1000)³ about a point near its root, where nine digits cancel."""
    polynomial = double_double.widened(np.array([[-1e9], [3e6], [-3e3], [1]]))
    found = double_double.shifted(CUBIC, polynomial, np.array([2001.7]))[:, 0]
    d = (Fraction(2001.7) - Fraction(0.3)) / 2 - 1000
    assert found.tolist() == [float(d**3), float(3 * d**2), float(3 * d), 1]
