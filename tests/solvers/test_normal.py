import numpy as np
import oracle
import pytest
from numpy.testing import assert_allclose

from regkit import Regressor


@pytest.mark.parametrize("seed", range(3))
def test_the_delivered_ridge_is_exact_to_the_last_digits(seed):
    """Without the refinement these weights have about eleven."""
    random = np.random.default_rng(seed)
    x = random.uniform(1, 3, (40, 1))
    y = np.sin(3 * x[:, 0]) + random.normal(0, 0.3, 40)
    expected, _ = oracle.ridge(x, y, degree=6, lam=1e-4, scaling="none")
    model = Regressor(degree=6, lam=1e-4, scaling="none").fit(x, y)
    assert_allclose(model.coef_, expected, rtol=2e-15)
