"""What holds for every solver of polynomials, given a design directly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from regkit.config.trial import Trial
from regkit.linalg.basis import Basis
from regkit.linalg.design import Design
from regkit.linalg.factor import reduce
from regkit.linalg.kinds import Kinds
from regkit.linalg.rows import Observations, Rows
from regkit.linalg.scaling import ScalingRule, scale
from regkit.models.polynomial.family import PolynomialFamily
from regkit.solvers import REGISTRY, Solution

L1_SHARES = {"ridge": 0, "lasso": 1, "elastic_net": 0.5}
CASES = [(name, penalty) for name, solver in REGISTRY.items() for penalty in solver.penalties]
# Orthogonal columns of mean 0 and variance 1, on which every penalty has a closed form.
X = np.tile([[1.0, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]], (25, 1))
SLOPES = np.array([[3.0, 1], [-2, 0], [0.05, -4]])


def design_of(x, y):
    rows = Rows.at(Observations(x, y, None, Kinds(x.shape[1])))
    factor = reduce(rows, Basis.around(rows, degree=1, centred=True))
    return Design(scale(rows, factor, ScalingRule("standard")), degree=1, seed=0)


def solve(name, design, penalty, lams):
    defaults = {s.name: s.default for s in PolynomialFamily(REGISTRY[name]).parameters}
    shared = defaults | {"solver": name, "penalty": penalty, "l1_ratio": 0.5}
    return REGISTRY[name].solve(design, [Trial(name, shared | {"lam": lam}) for lam in lams])


@pytest.mark.parametrize(("name", "penalty"), CASES)
def test_orthogonal_terms_are_thresholded_and_shrunk_in_the_trials_order(name, penalty):
    lams, rho, n = [20, 0, 60], L1_SHARES[penalty], len(X)
    solution = solve(name, design_of(X, 7 + X @ SLOPES), penalty, lams)
    tolerance = 0.02 if "lr" in REGISTRY[name].reads else 1e-13
    for index, lam in enumerate(lams):
        shrunk = np.maximum(n * abs(SLOPES) - lam * rho / 2, 0) / (n + lam * (1 - rho))
        expected = np.r_[[[7, 7]], np.sign(SLOPES) * shrunk]
        assert_allclose(solution.weights[:, index], expected, atol=tolerance)


@pytest.mark.parametrize(("name", "penalty"), CASES)
def test_the_weights_and_the_polynomial_are_one_function_and_a_constant_gets_no_weight(
    name, penalty
):
    x = np.c_[X * [1, 10, 0.1] + [0, 500, 2], np.full(len(X), 3.0)]
    design = design_of(x, X @ SLOPES + 1)
    solution = solve(name, design, penalty, [5])
    by_weights = np.tensordot(design.terms(x), solution.weights, 1)
    assert_allclose(design.basis.evaluate(x, solution.polynomial), by_weights, atol=1e-12)
    assert not solution.weights[-1].any()


def test_joined_solutions_return_to_the_order_of_their_trials():
    def part(values, **more):
        array = np.reshape(values, (1, -1, 1))
        return Solution([str(value) for value in values], array, -array, **more)

    parts = part([1, 2], findings=[{"k": 1}, {"k": 2}]), part([0], losses=[np.ones(3)])
    joined = Solution.joined(parts, [np.array([1, 2]), np.array([0])])
    assert joined.status == ["0", "1", "2"]
    assert joined.weights.ravel().tolist() == (-joined.polynomial).ravel().tolist() == [0, 1, 2]
    assert joined.findings == [{}, {"k": 1}, {"k": 2}]
    assert [len(losses) for losses in joined.losses] == [3, 0, 0]
    assert joined.traces is None
