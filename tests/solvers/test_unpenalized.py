"""`unpenalized`: no penalty reaches a term made of those features alone."""

import numpy as np
import oracle
import pandas as pd
import pytest
from helpers import all_coefficients
from numpy.testing import assert_allclose, assert_array_equal

import regkit
from regkit import Regressor
from regkit.solvers import REGISTRY, RowSolution, RowSolver, Solution, Solver

ALL_ROWS = {"cv": "none", "test_size": 0}
BLOCKS = {"test_size": 0, "split": "blocks", "cv": 3}
L1_SHARES = {"ridge": 0, "lasso": 1, "elastic_net": 0.5}
BUILT_IN = [(name, penalty) for name, solver in REGISTRY.items() for penalty in solver.penalties]

# The features, the degree, and the features that are controls.
SHAPES = {
    "plain": (lambda r, n: r.normal(size=(n, 3)), 2, [0, 2]),
    "years": (lambda r, n: np.c_[2000 + r.uniform(0, 20, n), r.normal(size=n)], 4, [0]),
    "ill-conditioned": (lambda r, n: 8 + r.normal(size=(n, 2)), 5, [0]),
    "constant control": (lambda r, n: np.c_[r.normal(size=(n, 2)), np.full(n, 7.0)], 2, [1, 2]),
    "collinear controls": (
        lambda r, n: np.c_[r.integers(-9, 9, (n, 1)) * [1, 2] + [30, 5], 30 + r.normal(size=n)],
        4,
        [0, 1],
    ),
    "a sum of controls": (
        lambda r, n: r.integers(-9, 9, (n, 3)) @ [[1.0, 0, 0, 1], [0, 1, 0, 2], [0, 0, 1, 0]],
        1,
        [0, 1],
    ),
    "only controls": (lambda r, n: r.normal(size=(n, 2)), 3, [0, 1]),
    "wide": (lambda r, n: r.normal(size=(n // 2, 5)), 2, [0, 1]),
    "more controls than rows": (lambda r, n: r.normal(size=(n // 3, 5)), 2, [0, 1, 2, 3]),
}


def named(features):
    return [f"x{feature}" for feature in features]


def shaped(shape):
    random, (draw, degree, controls) = np.random.default_rng(0), SHAPES[shape]
    x = draw(random, 36)
    y = np.sin((x - x.mean(axis=0)) / (x.std(axis=0) + 1e-9)).sum(axis=1)
    return x, y + random.normal(0, 0.3, len(x)), degree, controls


def confounded(n_rows=200):
    """The control x0 drives both the other features and the target."""
    random = np.random.default_rng(0)
    x = random.normal(size=(n_rows, 3))
    x[:, 1:] += 0.5 * x[:, :1]
    return x, 2 + x @ [3, -2, 1] + random.normal(size=n_rows)


def standardised_terms(x, degree):
    terms = regkit.polynomial_features(x, degree)[:, 1:]
    return (terms - terms.mean(axis=0)) / np.where(np.ptp(terms, axis=0), terms.std(axis=0), 1)


def kkt_violation(phi, y, w, lam, rho, penalised):
    """Relative to the largest correlation at w = 0."""
    correlation = phi.T @ (y - y.mean() - phi @ w) - lam * (1 - rho) * penalised * w
    tau = lam * rho / 2 * penalised
    violation = np.where(w == 0, abs(correlation) - tau, abs(correlation - tau * np.sign(w)))
    return violation.max() / abs(phi.T @ y).max()


def weights_by_trial(result):
    return result.coefficients.weight.to_numpy().reshape(len(result.trials), -1)[:, 1:]


@pytest.mark.parametrize("scaling", ["standard", "minmax", "none"])
@pytest.mark.parametrize("shape", SHAPES)
def test_ridge_matches_mpmath_on_every_fold(shape, scaling):
    x, y, degree, controls = shaped(shape)
    settings = {"degree": degree, "scaling": scaling, "unpenalized": named(controls)}
    result = regkit.sweep(x, y, lam=[1e-11, 2], **settings, **BLOCKS)
    penalised = oracle.is_penalised(x.shape[1], degree, controls)
    new = x + np.random.default_rng(1).normal(0, 0.1, x.shape)  # off any collinear plane
    for trial, found in zip(result.trials.itertuples(), weights_by_trial(result), strict=True):

        def fit(x, y, lam=trial.lam):
            return oracle.ridge(x, y, degree, lam, scaling, unpenalized=controls)

        weights, function = fit(x, y)
        assert_allclose(found, weights, atol=1e-8 * np.linalg.norm(weights))
        assert trial.weight_norm == pytest.approx(np.linalg.norm(weights[penalised]), rel=1e-8)
        expected = oracle.val_mse(x, y, 3, lambda x, y: fit(x, y)[1])
        assert trial.val_mse == pytest.approx(expected, rel=1e-8)
        delivered = Regressor(lam=trial.lam, **settings).fit(x, y)
        assert_allclose(delivered.predict(new), function(new), rtol=1e-8, atol=1e-9)


def test_the_delivered_ridge_is_exact_to_the_last_digits():
    random = np.random.default_rng(0)
    x, y = random.uniform(1, 3, (60, 2)), random.normal(size=60)
    expected, _ = oracle.ridge(x, y, degree=4, lam=1e-4, scaling="none", unpenalized=[0])
    model = Regressor(degree=4, lam=1e-4, scaling="none", unpenalized=["x0"]).fit(x, y)
    assert_allclose(model.coef_, expected, rtol=2e-15)


def test_raw_powers_of_a_control_too_alike_to_refine_are_delivered_as_solved():
    random = np.random.default_rng(0)
    x, y = 2000 + random.uniform(0, 20, (40, 1)), random.normal(size=40)
    model = Regressor(degree=8, lam=1, center=False, unpenalized=["x"]).fit(x, y)
    assert_allclose(model.predict(x), oracle.ridge(x, y, degree=8, lam=0)[1](x), atol=1e-9)


def test_a_control_that_is_constant_by_cancellation_gets_exactly_no_weight():
    x, y = confounded(30)
    x[:, :2] = np.eye(3)[np.arange(30) % 3, :2]
    result = regkit.sweep(x, y, degree=2, lam=[1, 2], unpenalized=["x0", "x1"], **ALL_ROWS)
    assert list(result.coefficients.query("weight == 0").term) == ["x0*x1", "x0*x1"]


@pytest.mark.parametrize("penalty", L1_SHARES)
@pytest.mark.parametrize("shape", SHAPES)
def test_the_automatic_path_meets_the_optimality_conditions(shape, penalty):
    x, y, degree, controls = shaped(shape)
    x -= np.round(x.mean(axis=0) / 1000) * 1000  # float64 could not check raw powers of years
    settings = {"degree": degree, "center": False, "unpenalized": named(controls)}
    result = regkit.sweep(x, y, penalty=penalty, **settings, **ALL_ROWS)
    phi, path = standardised_terms(x, degree), weights_by_trial(result)
    penalised = oracle.is_penalised(x.shape[1], degree, controls)
    assert set(result.trials.status) == {"ok"}
    for lam, w in zip(result.trials.lam, path, strict=True):
        assert kkt_violation(phi, y, w, lam, L1_SHARES[penalty], penalised) < 1e-9
    assert_array_equal(result.trials.nonzero, np.count_nonzero(path[:, penalised], axis=1))


def test_the_lassos_grid_starts_where_the_first_penalised_weight_enters():
    trials = regkit.sweep(*confounded(), penalty="lasso", unpenalized=["x0"], **ALL_ROWS).trials
    assert trials.nonzero[0] == 0 < trials.nonzero[1]
    assert trials.dof[0] == 2


@pytest.mark.parametrize("lam", [50, 5000])
@pytest.mark.parametrize(("solver", "penalty"), BUILT_IN)
def test_every_solver_meets_the_optimality_conditions(solver, penalty, lam):
    x, y = confounded()
    settings = {"solver": solver, "penalty": penalty, "lam": lam, "unpenalized": ["x0"]}
    result = regkit.sweep(x, y, **settings, **ALL_ROWS)
    (w,), penalised = weights_by_trial(result), np.array([False, True, True])
    violation = kkt_violation(standardised_terms(x, 1), y, w, lam, L1_SHARES[penalty], penalised)
    assert violation < (1e-2 if "lr" in REGISTRY[solver].reads else 1e-13)


def test_a_descents_loss_has_no_penalty_on_the_controls():
    x, y = confounded()
    model = Regressor(solver="gd", penalty="elastic_net", lam=50, unpenalized=["x0"]).fit(x, y)
    w = (model.coef_ * x.std(axis=0))[1:]
    objective = np.sum((model.predict(x) - y) ** 2) / 2 + 50 / 4 * np.sum(abs(w) + w**2)
    assert model.status_ == "ok"
    assert model.history_["train_loss"][-1] == pytest.approx(objective / len(y), rel=1e-10)


@pytest.mark.parametrize("penalty", L1_SHARES)
def test_dof_counts_each_independent_control_in_full(penalty):
    (x, y), step = confounded(20), 1e-5
    x = np.c_[x, 2 * x[:, 0]]
    model = Regressor(penalty=penalty, lam=10, unpenalized=["x0", "x3"])
    fitted, dof = model.fit(x, y).predict(x), model.statistics_["dof"]
    nudged = np.array([model.fit(x, y + step * unit).predict(x) for unit in np.eye(len(y))])
    assert dof == pytest.approx(np.trace(nudged - fitted) / step, rel=1e-5)


@pytest.mark.parametrize("settings", [{"fit_intercept": False}, {"penalize_intercept": True}])
def test_a_control_does_not_free_the_intercept(settings):
    random = np.random.default_rng(0)
    x, y = random.normal(3, 1, (30, 2)), random.normal(5, 1, 30)
    listed = slice(1 if "fit_intercept" in settings else 0, None)
    terms = regkit.polynomial_features(x, 2)[:, listed]
    phi = terms / np.sqrt(np.mean(terms**2, axis=0))
    penalty = 4 * np.diag([1, 0, 1, 0, 1, 1][listed])
    expected = phi @ np.linalg.solve(phi.T @ phi + penalty, phi.T @ y)
    settings = {"degree": 2, "lam": 4, "unpenalized": ["x0"], **settings}
    assert_allclose(Regressor(**settings).fit(x, y).predict(x), expected, rtol=1e-11)
    scored = regkit.sweep(x, y, **settings, **ALL_ROWS).trials.train_rmse[0]
    assert scored == pytest.approx(np.sqrt(np.mean((expected - y) ** 2)), rel=1e-11)


def test_a_text_control_gives_each_level_its_own_mean_under_weights_and_for_each_target():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"x": random.normal(size=60), "site": list("abc") * 20})
    y, weights = random.normal(size=(60, 2)), random.uniform(0.5, 2, 60)
    model = Regressor(penalty="lasso", lam=1e6, unpenalized=["site"]).fit(frame, y, weights)
    means = [np.average(y[level::3], 0, weights[level::3]) for level in range(3)]
    assert_allclose(model.predict(frame), np.tile(means, (20, 1)), atol=1e-13)


@pytest.mark.parametrize("solver", REGISTRY)
def test_least_squares_is_unchanged_even_where_the_rows_do_not_settle_it(solver):
    x, y, degree, controls = shaped("wide")
    settings = {"solver": solver, "degree": degree, "lam": 0, "epochs": 20, **BLOCKS}
    plain = regkit.sweep(x, y, **settings)
    controlled = regkit.sweep(x, y, unpenalized=named(controls), **settings)
    pd.testing.assert_frame_equal(controlled.coefficients, plain.coefficients, check_exact=True)
    scores = ["val_mse", "dof"]
    pd.testing.assert_frame_equal(controlled.trials[scores], plain.trials[scores], check_exact=True)


@pytest.mark.parametrize(("solver", "penalty"), BUILT_IN)
def test_a_trial_scores_the_same_alone_and_in_a_sweep(solver, penalty):
    x, y = confounded(45)
    x = np.c_[x, 2 * x[:, 0] + 1]
    settings = {"solver": solver, "penalty": penalty, "unpenalized": ["x0", "x3"], "epochs": 20}
    swept = regkit.sweep(x, y, degree=[1, 2], lam=[3, 9, 0, 1], **settings, **BLOCKS)
    assert len(swept.trials) == 8
    scores = ["val_mse", "train_rmse", "dof", "weight_norm", "nonzero"]
    for _, trial in swept.trials.iterrows():
        alone = regkit.sweep(x, y, degree=trial.degree, lam=trial.lam, **settings, **BLOCKS)
        assert list(alone.trials.loc[0, scores]) == pytest.approx(list(trial[scores]), rel=1e-8)
        if "lr" in REGISTRY[solver].reads:
            losses = swept.history[swept.history.trial == trial.trial].train_loss
            assert_allclose(losses, alone.history.train_loss, rtol=1e-8)
            assert trial.lr == pytest.approx(alone.trials.lr[0])


def ridge_on_the_factor(design, trials):
    gram, correlation = design.a.T @ design.a, design.a.T @ design.z
    w = [np.linalg.solve(gram + trial.lam * np.eye(len(gram)), correlation) for trial in trials]
    return Solution.linear(design, np.stack(w, axis=1))


def ridge_on_the_rows(rows, trial):
    gram = rows.x.T @ rows.x + trial.lam * np.diag(rows.penalised)
    return RowSolution(np.linalg.solve(gram, rows.x.T @ rows.y), rows.y.mean())


@pytest.mark.parametrize(
    "plugin",
    [
        Solver("own", ridge_on_the_factor, penalties=("ridge",)),
        RowSolver("own", ridge_on_the_rows, penalties=("ridge",)),
    ],
    ids=["factor", "rows"],
)
@pytest.mark.parametrize("shape", ["plain", "only controls", "wide"])
def test_a_plugin_leaves_the_controls_alone(monkeypatch, shape, plugin):
    monkeypatch.setitem(REGISTRY, "own", plugin)
    x, y, degree, controls = shaped(shape)
    model = Regressor(solver="own", degree=degree, lam=5, unpenalized=named(controls)).fit(x, y)
    _, function = oracle.ridge(x, y, degree, 5, unpenalized=controls)
    assert_allclose(model.predict(x + 0.5), function(x + 0.5), rtol=1e-10)


def test_many_terms_find_their_controls_through_a_sparse_change_of_basis():
    random = np.random.default_rng(0)
    x, y = random.normal(3, 1, (40, 500)), random.normal(size=40)
    model = Regressor(lam=30, unpenalized=["x7", "x499"]).fit(x, y)
    phi, penalised = standardised_terms(x, 1), oracle.is_penalised(500, 1, [7, 499])
    w = all_coefficients(model)[1:] * x.std(axis=0)
    assert kkt_violation(phi, y, w, 30, 0, penalised) < 1e-12
