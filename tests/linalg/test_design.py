import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures, StandardScaler

from regkit.linalg.basis import Basis
from regkit.linalg.controls import partial_out
from regkit.linalg.design import Design
from regkit.linalg.factor import reduce
from regkit.linalg.kinds import Kinds
from regkit.linalg.rows import Observations, Rows
from regkit.linalg.scaling import ScalingRule, scale

SCALERS = {
    "standard": StandardScaler(),
    "minmax": MinMaxScaler(),
    "none": StandardScaler(with_mean=False, with_std=False),
}


def design_of(x, y, degree, scaling="standard", unpenalized=()):
    """Cut from the factor of a higher degree, as in a sweep."""
    rows = Rows.at(Observations(x, y, None, Kinds(x.shape[1], unpenalized=unpenalized)))
    factor = reduce(rows, Basis.around(rows, degree + 1, centred=True))
    return Design(scale(rows, factor, ScalingRule(scaling, center=False)), degree, seed=0)


def problem(n_rows):
    random = np.random.default_rng(0)
    return random.normal(2, 1, (n_rows, 3)), random.normal(size=(n_rows, 2))


@pytest.mark.parametrize("unpenalized", [(), (1,)])
@pytest.mark.parametrize("scaling", SCALERS)
@pytest.mark.parametrize("n_rows", [8, 50])
def test_a_and_z_stand_for_what_the_free_terms_leave_unexplained(n_rows, scaling, unpenalized):
    x, y = problem(n_rows)
    design = partial_out(design_of(x, y, 2, scaling, unpenalized))
    phi = SCALERS[scaling].fit_transform(PolynomialFeatures(2, include_bias=False).fit_transform(x))
    assert_allclose(design.terms(x)[:, 1:], phi, atol=1e-13)

    controls = [1, 6] if unpenalized else []  # x1 and x1²
    free, penalised = np.c_[np.ones(n_rows), phi[:, controls]], np.delete(phi, controls, axis=1)
    rest = penalised - free @ np.linalg.lstsq(free, penalised)[0]
    assert_allclose(design.a.T @ design.a, rest.T @ rest, atol=1e-10)
    assert_allclose(design.a.T @ design.z, rest.T @ y, atol=1e-10)
    assert design.free_dof == free.shape[1]


def test_a_term_that_is_constant_only_by_cancellation_is_left_out():
    exclusive = np.eye(3)[np.arange(30) % 3, :2]
    design = design_of(exclusive, problem(30)[1], degree=2)
    assert list(design.columns) == [1, 2, 3, 5]  # all but x0*x1


def test_a_term_that_the_controls_explain_is_left_out():
    x, y = problem(30)
    x = np.c_[x, x[:, 0] - 3 * x[:, 1]]
    assert list(partial_out(design_of(x, y, 1, unpenalized=(0, 1))).columns) == [3]


def test_raw_powers_that_look_dependent_keep_their_rank():
    years = np.arange(2000.0, 2030)[:, None]
    design = design_of(years, np.sin(years), degree=8)
    assert np.linalg.matrix_rank(design.a) < design.rank == 8


def test_the_whitener_gives_the_hat_matrix():
    x, y = problem(30)
    x[:, 2] = x[:, 0] + x[:, 1]
    design, terms = design_of(x, y, degree=2), PolynomialFeatures(2).fit_transform(x[:, :2])
    whitened = design.basis.expand(x) @ design.whitener
    assert not design.has_unique_solution
    assert_allclose(whitened @ whitened.T, terms @ np.linalg.pinv(terms), atol=1e-12)
