import numpy as np
import pytest
from numpy.testing import assert_allclose

from regkit.linalg.basis import Basis
from regkit.linalg.factor import reduce
from regkit.linalg.kinds import Kinds
from regkit.linalg.rows import Observations, Rows
from regkit.linalg.segments import Segments, is_near_anchor


@pytest.mark.parametrize("n_folds", [4, 200], ids=["cut at the folds", "cut evenly"])
def test_a_folds_factor_has_exactly_its_rows(n_folds):
    random = np.random.default_rng(0)
    data = Observations(random.normal(size=(200, 2)), random.normal(size=(200, 1)), None, Kinds(2))
    rows, size = Rows.at(data, random.permutation(200)), 200 // n_folds
    folds = [((0, start), (start + size, 200)) for start in range(0, 200, size)]
    basis = Basis.around(rows, degree=2, centred=True)
    segments = Segments.of(rows, folds, basis, n_jobs=1)
    for spans in folds:
        fold = Rows(data, rows.order, spans)
        x, y, _ = fold.take()
        columns, matrix = np.c_[basis.expand(x), y], segments.factor(fold, degree=2).matrix
        assert_allclose(matrix.T @ matrix, columns.T @ columns, atol=1e-11)


@pytest.mark.parametrize(
    ("distance", "degree", "is_near"), [(0.1, 8, True), (5, 1, True), (5, 8, False)]
)
def test_the_higher_the_degree_the_nearer_rows_must_be_to_the_anchor(distance, degree, is_near):
    x = np.random.default_rng(0).normal(size=(100, 1))
    around, moved = (Rows.at(Observations(x + d, x, None, Kinds(1))) for d in (0, distance))
    assert is_near_anchor(reduce(moved, Basis.around(around, degree, centred=True))) == is_near
