import numpy as np
import pytest
from numpy.testing import assert_allclose

from regkit.linalg.basis import Basis
from regkit.linalg.kinds import Indicators, Kinds
from regkit.linalg.polynomial import dense, terms_of
from regkit.linalg.rows import Observations, Rows


def basis_around(x, degree):
    return Basis.around(Rows.at(Observations(x, x[:, :1], None, Kinds(x.shape[1]))), degree, True)


@pytest.mark.parametrize(("n_features", "degree"), [(1, 6), (3, 3), (7, 5)])  # the last is sparse
def test_the_shift_gives_the_terms_about_another_point(n_features, degree):
    terms = terms_of(Kinds(n_features), degree)
    point, delta = np.random.default_rng(0).integers(-4, 5, (2, n_features)).astype(float)
    assert (terms.at(point) @ dense(terms.shift(delta)) == terms.at(point + delta)).all()


def test_controls_are_the_terms_made_of_unpenalized_features_alone():
    terms = terms_of(Kinds(4, (Indicators(2, 4),), unpenalized=(0, 2, 3)), 2)
    names = np.array(terms.names(["age", "dose", "b", "c"]))
    assert list(names[terms.controls]) == ["age", "b", "c", "age^2", "age*b", "age*c"]


def test_a_basis_brings_its_rows_near_zero_without_rounding_them():
    x = np.random.default_rng(0).uniform(size=(50, 3)) * [20, 1e-4, 0] + [2000, 1, 7]
    basis = basis_around(x, degree=2)
    u = basis.expand(x)[:, 1:4]
    assert abs(u).max() < 1.5
    assert not u[:, 2].any()
    assert (u * basis.unit + basis.anchor == x).all()


def test_plain_powers_are_the_same_function():
    random = np.random.default_rng(0)
    x, polynomial = random.normal(5, 3, (20, 1)), random.normal(size=(4, 1))
    basis = basis_around(x, degree=3)
    by_numpy = np.polynomial.polynomial.polyval(x, basis.plain(polynomial)[:, 0])
    assert_allclose(basis.evaluate(x, polynomial), by_numpy, rtol=1e-12)
