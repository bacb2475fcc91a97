import numpy as np
import pytest
from numpy.testing import assert_allclose

from regkit.linalg import factor
from regkit.linalg.basis import Basis
from regkit.linalg.factor import merge, reduce
from regkit.linalg.kinds import Kinds
from regkit.linalg.rows import Observations, Rows


def rows_of(x, y, weights=None):
    return Rows.at(Observations(x, y, weights, Kinds(x.shape[1])))


def weighted_problem(n_rows):
    random = np.random.default_rng(0)
    x, y = random.normal(5, 2, (n_rows, 3)), random.normal(size=(n_rows, 2))
    return rows_of(x, y, random.uniform(0.5, 2, n_rows))


def gram_of(rows, basis):
    x, y, weights = rows.take()
    columns = np.c_[basis.expand(x), y]
    return columns.T @ (weights[:, None] * columns)


@pytest.mark.parametrize("n_rows", [7, 60, 30_000], ids=["wide", "by QR", "by Cholesky"])
def test_a_factor_has_the_gram_matrix_of_its_rows(n_rows):
    rows = weighted_problem(n_rows)
    basis = Basis.around(rows, degree=2, centred=True)
    matrix = reduce(rows, basis).matrix
    assert_allclose(matrix.T @ matrix, gram_of(rows, basis), atol=1e-13 * n_rows)
    assert not matrix[1:, 0].any()


@pytest.mark.parametrize("degree", [1, 3])
def test_merged_factors_stand_for_all_their_rows_at_any_lower_degree(degree):
    rows = weighted_problem(90)
    basis = Basis.around(rows, degree=3, centred=True)
    parts = [Rows(rows.data, None, (span,)) for span in [(0, 4), (4, 50), (50, 90)]]
    matrix = merge([reduce(part, basis) for part in parts], degree).matrix
    assert_allclose(matrix.T @ matrix, gram_of(rows, basis.upto(degree)), atol=1e-11)


def test_a_factor_scores_any_polynomial_as_its_rows_would():
    rows = weighted_problem(60)
    basis, (x, y, weights) = Basis.around(rows, degree=2, centred=True), rows.take()
    polynomials = np.random.default_rng(1).normal(size=(len(basis.terms), 4, 2))
    residuals = np.tensordot(basis.expand(x), polynomials, 1) - y[:, None]
    expected = np.tensordot(weights, residuals**2, 1)
    assert_allclose(reduce(rows, basis).squared_errors(polynomials), expected, rtol=1e-12)


@pytest.mark.parametrize(("gap", "by_cholesky"), [(1.0, True), (1e-6, False)])
def test_the_gram_matrix_is_used_only_where_squaring_keeps_the_digits(
    monkeypatch, gap, by_cholesky
):
    """At a gap of 1e-6 the Cholesky factorisation still succeeds, with four digits left."""
    random, truth = np.random.default_rng(0), np.arange(1.0, 11)
    x = random.normal(size=(20_000, 10))
    x[:, 1] = x[:, 0] + gap * x[:, 1]
    rows = rows_of(x, (x @ truth + random.normal(size=len(x)))[:, None])
    basis = Basis.around(rows, degree=1, centred=True)
    tried, cholesky = [], factor._cholesky
    monkeypatch.setattr(factor, "_cholesky", lambda gram: tried.append(cholesky(gram)) or tried[-1])

    found = reduce(rows, basis)

    slopes = np.linalg.lstsq(found.r, found.z)[0][1:, 0] / basis.unit
    expected = np.linalg.lstsq(np.c_[np.ones(len(x)), x], rows.data.y)[0][1:, 0]
    assert_allclose(slopes, expected, rtol=1e-8)
    assert [r is not None for r in tried] == [by_cholesky]
