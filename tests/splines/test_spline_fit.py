"""The spline model's numerical core, against independent solutions and planted structure."""

import json
import pickle
import tracemalloc

import numpy as np
import pytest
from scipy.interpolate import BSpline
from scipy.optimize import minimize_scalar

from regkit.linalg.rows import Observations, Rows
from regkit.splines import SplineFit, design, fit_splines, lam_range
from regkit.splines.basis import main_terms
from regkit.splines.evidence import Ridge, tune
from regkit.splines.groups import Group, Kind, main_groups, select_terms


def as_rows(x, y, weights=None):
    return Rows.at(Observations(x, y.reshape(len(x), -1), weights, None))


def fit(x, y, categories=(), weights=None, lam=None, **options):
    [model] = fit_splines(as_rows(x, y, weights), categories, lams=[lam], **options)
    return model


def predict(model, x):
    return model.predict(x)[:, 0]


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def indicators(codes, n_levels):
    return np.eye(n_levels)[codes][:, 1:]


def effects_by_column(model):
    return {tuple(span.start for span in effect.columns): effect for effect in model.effects()}


def interactions(model):
    return {columns for columns in effects_by_column(model) if len(columns) > 1}


def additive(x):
    return np.sin(2 * x[:, 0]) + x[:, 1] ** 2 / 2 + x[:, 2]


LEVELS = [slice(3, 7)]


def mixed(n_rows=400, seed=0):
    """Three correlated numbers and a category of five levels, with two planted pairs."""
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(n_rows, 3)) + 0.5 * random.normal(size=(n_rows, 1))
    codes = random.choice(5, n_rows, p=[0.1, 0.4, 0.2, 0.2, 0.1])
    y = additive(numbers) + numbers[:, 0] * numbers[:, 1] + (codes - 2) * (1 + numbers[:, 2] / 2)
    return np.hstack([numbers, indicators(codes, 5)]), y + 0.3 * random.normal(size=n_rows)


# Against independent solutions


@pytest.mark.parametrize("lam", [1e-4, 1e-3, 1e-2])  # below the evidence's for the line
def test_a_curve_and_its_band_are_those_of_penalised_least_squares(lam):
    random = np.random.default_rng(0)
    x, weights = random.lognormal(size=80), random.uniform(0.5, 3, 80)
    y = np.sin(x) + x + 0.2 * random.normal(size=80)
    model = fit(x[:, None], y, weights=weights, lam=lam, knots=9, describe=True)
    [effect] = model.effects()

    inner = x.min() + np.ptp(x) * np.array(model.basis.features[0].knots)
    steps = np.arange(1, 4)
    first, last = np.diff(inner)[[0, -1]]
    knots = np.r_[inner[0] - first * steps[::-1], inner, inner[-1] + last * steps]
    spread = np.sqrt(np.cov(x, aweights=weights, ddof=0))

    def columns(at):
        return np.c_[at / spread, BSpline.design_matrix(at, knots, 3, extrapolate=True).toarray()]

    # The coefficients' part along the k-th singular vector of second differences costs k⁴.
    vectors = np.linalg.svd(np.diff(np.eye(11), 2, axis=0))[2][8::-1]
    slope = np.arange(11) - 5
    vectors = np.vstack([slope / np.linalg.norm(slope), vectors])
    penalty = np.eye(12)
    penalty[1:, 1:] = vectors.T * np.arange(1, 11) ** 4 @ vectors / 11
    gram = columns(x).T * weights @ columns(x)
    inverse = np.linalg.inv(gram + lam * penalty)
    coefficients = inverse @ columns(x).T @ (weights * y)
    dof, squared_error = np.trace(inverse @ gram), weights @ (y - columns(x) @ coefficients) ** 2
    centred = columns(effect.grids[0]) - np.average(columns(x), axis=0, weights=weights)
    variances = (centred @ inverse * centred).sum(axis=1) * squared_error / (80 - dof)

    np.testing.assert_allclose(predict(model, x[:, None]), columns(x) @ coefficients, atol=1e-7)
    np.testing.assert_allclose(effect.values, centred @ coefficients, atol=1e-7)
    np.testing.assert_allclose(effect.standard_errors, np.sqrt(variances), rtol=1e-6)
    np.testing.assert_allclose([*model.dof, *model.squared_errors], [dof, squared_error])


def test_the_evidence_is_the_restricted_likelihood():
    random = np.random.default_rng(1)
    terms, y = np.c_[np.ones(30), random.normal(size=(30, 41))], random.normal(size=30)
    ridge = Ridge(design.Moments(terms.T @ terms, terms.T @ y, y @ y, 30), 2)
    contrasts = np.linalg.svd(terms[:, :2])[0][:, 2:].T

    def likelihood(penalties):
        kernel = contrasts @ (np.eye(30) + terms[:, 2:] / penalties @ terms[:, 2:].T) @ contrasts.T
        noise = contrasts @ y @ np.linalg.solve(kernel, contrasts @ y) / 28
        return -np.linalg.slogdet(kernel)[1] / 2 - 14 * np.log(noise)

    for penalties in random.lognormal(2, 2, size=(3, 40)):
        assert ridge.solve(penalties).log_evidence == pytest.approx(likelihood(penalties))


def test_the_search_finds_the_penalty_with_the_most_evidence():
    random = np.random.default_rng(2)
    codes = random.integers(120, size=600)
    y = 3 * random.normal(size=120)[codes] + random.normal(size=600)
    sample = design.draw_sample(as_rows(indicators(codes, 120), y), [slice(0, 119)], None, ())
    [group] = main_groups(sample)
    moments = design.Design(sample, 0).moments
    found = tune(sample, [group], [main_terms(group.factors[0])], moments, 20).posterior
    best = minimize_scalar(lambda t: -found.ridge.solve(np.full(120, np.exp(t))).log_evidence)
    assert found.log_evidence > -best.fun - 0.2


@pytest.mark.parametrize("lam", [None, 5.0])
def test_residuals_are_orthogonal_to_unpenalized_columns_which_stay_plain(lam):
    x, y = mixed()
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = fit(x, y, LEVELS, weights, lam, unpenalized=[0, 3, 4, 5, 6], describe=True)
    correlations = np.c_[x, np.ones(len(x))].T @ (weights * (y - predict(model, x)))
    np.testing.assert_allclose(correlations[[0, 3, 4, 5, 6, 7]], 0, atol=1e-7)
    assert abs(correlations[2]) > 1e-3
    assert interactions(model) <= {(1, 2)}
    line = effects_by_column(model)[(0,)]
    slopes = np.diff(line.values) / np.diff(line.grids[0])
    np.testing.assert_allclose(slopes, slopes[0])


def test_with_only_unpenalized_columns_the_fit_is_least_squares_even_if_they_are_collinear():
    x, y = mixed()
    x = np.c_[x, x[:, 0] - x[:, 1]]
    model = fit(x, y, LEVELS, unpenalized=range(8), describe=True)
    ones = np.c_[np.ones(len(x)), x]
    np.testing.assert_allclose(predict(model, x), ones @ np.linalg.lstsq(ones, y)[0], atol=1e-9)
    assert model.dof == pytest.approx([8])
    effect = effects_by_column(model)[(2,)]
    variance = np.linalg.inv(ones[:, :8].T @ ones[:, :8])[3, 3] * model.squared_errors[0] / 392
    expected = np.sqrt(variance) * np.abs(effect.grids[0] - x[:, 2].mean())
    np.testing.assert_allclose(effect.standard_errors, expected)


# Interactions


def test_planted_pairs_are_found_and_predict_new_rows():
    model = fit(*mixed(), LEVELS, describe=True)
    x, y = mixed(2000, seed=1)
    assert interactions(model) == {(0, 1), (2, 3)}
    assert rms(predict(model, x) - y) < 0.45


@pytest.mark.parametrize("pairs", [0, 1])
def test_pairs_is_the_most_interactions(pairs):
    assert len(interactions(fit(*mixed(), LEVELS, pairs=pairs, describe=True))) == pairs


def test_a_pair_without_main_effects_is_found_among_many_features():
    random = np.random.default_rng(0)
    x = random.normal(size=(500, 60))
    y = x[:, 7] * x[:, 41] + x[:, 8:41].sum(axis=1) + 0.5 * random.normal(size=500)
    assert interactions(fit(x, y, describe=True)) == {(7, 41)}


def test_a_third_feature_may_change_a_pair():
    random = np.random.default_rng(0)
    x = random.uniform(-1, 1, size=(500, 5))
    y = x[:, 0] * x[:, 1] * (1 + x[:, 3])
    model = fit(x, y + 0.1 * random.normal(size=500), describe=True)
    assert interactions(model) == {(0, 1), (0, 1, 3)}
    assert rms(predict(model, x) - y) < 0.03


@pytest.mark.parametrize("seed", range(10))
def test_additive_data_get_no_pair(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(300, 6)) + 0.5 * random.normal(size=(300, 1))
    assert not interactions(fit(x, additive(x) + 0.5 * random.normal(size=300), describe=True))


def test_uneven_noise_is_seldom_taken_for_a_pair():
    found = 0
    for seed in range(30):
        random = np.random.default_rng(seed)
        x = random.normal(size=(500, 5))
        y = additive(x) + np.exp(x[:, 0] / 1.5) * random.normal(size=500)
        found += bool(interactions(fit(x, y, describe=True)))
    assert found <= 3


def test_many_detailed_pairs_share_the_terms():
    random = np.random.default_rng(0)
    x = random.normal(size=(3000, 8))
    y = np.sin(2 * x[:, :-1] * x[:, 1:]).sum(axis=1) + 0.5 * random.normal(size=3000)
    effects = effects_by_column(fit(x, y, describe=True))
    assert min(effects[column, column + 1].strength for column in range(7)) > 0.4


def test_a_huge_and_rough_pair_leaves_terms_for_a_modest_one():
    x = np.random.default_rng(0).normal(size=(2000, 3))
    sample = design.draw_sample(as_rows(x, x[:, 0]), [], 25, ())
    modes = [sample.main_marginals(feature)[1:] for feature in range(3)]
    huge = Group(Kind.PAIR, (0, 1), (modes[0], modes[1]), np.array([9.0, 0, 0, 0]))
    modest = Group(Kind.PAIR, (0, 2), (modes[0], modes[2]), np.array([0.0, -2, -2, 0]))
    sizes = list(map(len, select_terms(sample, [huge, modest], 2000, 300)))
    assert min(sizes) > 50


# Effects


def test_effects_add_up_to_the_prediction_and_are_strongest_first():
    x, y = mixed()
    model = fit(x, y, LEVELS, describe=True)
    effects = effects_by_column(model)
    strengths = [effect.strength for effect in model.effects()]
    assert strengths == sorted(strengths, reverse=True)
    for level, corner in enumerate([(0, 0, 0), (-1, 0, -1), (0, -1, 0), (-1, -1, -1), (0, 0, -1)]):
        position = dict(zip(range(4), [*corner, level], strict=True))
        row = np.r_[[effects[(j,)].grids[0][corner[j]] for j in range(3)], np.eye(5)[level, 1:]]
        total = sum(e.values[tuple(map(position.get, key))] for key, e in effects.items())
        assert total == pytest.approx(predict(model, row[None])[0] - y.mean())
    category = effects[(3,)]
    assert (category.columns, category.is_category) == ((range(3, 7),), (True,))
    by_row = category.values[(x[:, 3:] @ np.arange(1, 5)).astype(int)]
    assert (by_row.mean(), by_row.std()) == pytest.approx((0, category.strength), abs=1e-9)


def test_main_effects_carry_the_additive_part_of_a_product_of_correlated_features():
    random = np.random.default_rng(0)
    x = random.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 4000)
    model = fit(x, x.prod(axis=1) + 0.1 * random.normal(size=4000), describe=True)
    curve = effects_by_column(model)[(0,)]
    middle = np.abs(curve.grids[0]) < 2
    # The best additive fit to x₁x₂ at correlation ρ is ρ/(1 + ρ²)·(x₁² + x₂²), plus a constant.
    expected = 0.6 / 1.36 * (curve.grids[0][middle] ** 2 - 1)
    np.testing.assert_allclose(curve.values[middle], expected, atol=0.25)  # it rises by 1.8


def test_effects_need_describe_which_changes_no_prediction():
    x, y = mixed()
    plain = fit(x, y, LEVELS)
    np.testing.assert_array_equal(plain.predict(x), fit(x, y, LEVELS, describe=True).predict(x))
    with pytest.raises(ValueError, match="describe=True"):
        plain.effects()


# A given penalty


def test_the_range_of_lams_goes_smoothly_from_the_line_to_an_overfit():
    random = np.random.default_rng(0)
    x = random.uniform(size=(60, 1))
    y = np.sin(2 * np.pi * x[:, 0]) + 0.3 * random.normal(size=60)
    rows = as_rows(x, y)
    models = fit_splines(rows, [], lams=[np.inf, *np.geomspace(*lam_range(rows, []), 30), 0.0])
    dofs = np.array([model.dof[0] for model in models])
    assert (np.diff(dofs) > 0).all()
    assert np.diff(dofs).max() < 2.5
    assert dofs[1] < 2.05
    assert dofs[-2] > 0.9 * dofs[-1] > 18
    line = np.polyval(np.polyfit(x[:, 0], y, 1), x[:, 0])
    np.testing.assert_allclose(predict(models[1], x), line, atol=0.03)


@pytest.mark.parametrize("sample_rows", [1000, 300])
def test_a_fit_does_not_depend_on_the_other_lams(sample_rows, monkeypatch):
    monkeypatch.setattr(design, "SAMPLE_ROWS", sample_rows)
    x, y = mixed()
    lams = [3.0, None, 0.0]
    for lam, model in zip(lams, fit_splines(as_rows(x, y), LEVELS, lams=lams), strict=True):
        assert model.to_json() == fit(x, y, LEVELS, lam=lam).to_json()


@pytest.mark.parametrize("lam", [-1.0, np.nan])
def test_a_lam_that_is_no_penalty_is_refused(lam):
    with pytest.raises(ValueError, match="at least 0"):
        fit(*mixed(), LEVELS, lam=lam)


# Weights, units, targets and levels


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_units_do_not_matter(unit):
    x, y = mixed()
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    other = np.c_[(x[:, :3] + 50) * unit, x[:, 3:]]
    model, scaled = fit(x, y, LEVELS, weights), fit(other, (y - 9) * unit, LEVELS, weights / unit)
    np.testing.assert_allclose(predict(scaled, other) / unit + 9, predict(model, x), atol=1e-6)
    np.testing.assert_allclose(scaled.squared_errors, model.squared_errors * unit, rtol=1e-6)


def test_rows_of_little_weight_are_ignored():
    random = np.random.default_rng(0)
    x, is_wrong = random.uniform(-2, 2, size=(400, 3)), np.arange(400) % 4 == 0
    y = additive(x) + 0.1 * random.normal(size=400) + 20 * is_wrong
    assert rms(predict(fit(x, y, weights=np.where(is_wrong, 1e-6, 1)), x) - additive(x)) < 0.06


def test_each_target_is_fitted_as_if_alone():
    x, y = mixed()
    targets = np.c_[y, 1000 * x[:, 0] + np.random.default_rng(5).normal(size=len(y))]
    both = fit(x, targets, LEVELS, describe=True)
    for index in range(2):
        alone = fit(x, targets[:, index], LEVELS)
        np.testing.assert_allclose(both.predict(x)[:, index], predict(alone, x), atol=1e-5)
    assert both.dof[0] > 2 * both.dof[1]
    assert both.effects(1)[0].strength == pytest.approx(1000 * x[:, 0].std(), rel=1e-3)


def test_the_reference_level_is_like_any_other():
    x, y = mixed()
    other = np.c_[x[:, :3], 1 - x[:, 3:].sum(axis=1), x[:, 4:]]
    expected = predict(fit(x, y, LEVELS), x)
    np.testing.assert_allclose(predict(fit(other, y, LEVELS), other), expected, atol=1e-7)


def test_an_unseen_level_gets_the_average_of_the_levels():
    x, y = mixed()
    model = fit(x, y, LEVELS)
    shares = np.r_[1 - x[:, 3:].mean(axis=0).sum(), x[:, 3:].mean(axis=0)]
    levels = np.c_[np.tile(x[0, :3], (5, 1)), indicators(np.arange(5), 5)]
    unseen = np.r_[x[0, :3], shares[1:]]
    assert predict(model, unseen[None])[0] == pytest.approx(shares @ predict(model, levels))


def test_a_rare_level_is_shrunk_more_than_a_common_one():
    random = np.random.default_rng(0)
    codes = np.r_[0, np.repeat(np.arange(1, 20), 20)]
    y = 0.5 * random.normal(size=20)[codes] + random.normal(size=len(codes))
    y[0] = 3
    fitted = predict(fit(indicators(codes, 20), y, [slice(0, 19)]), indicators(np.arange(20), 20))
    kept = (fitted - fitted.mean()) / (np.bincount(codes, y) / np.bincount(codes) - fitted.mean())
    assert 0 < kept[0] < 0.4 < 0.7 < np.median(kept) < 1


# Beyond the training range


def test_far_from_the_training_rows_the_function_is_held():
    x, y = mixed()
    model = fit(x, y, LEVELS)
    far = np.c_[np.sign(x[:, :3]), x[:, 3:]]
    predictions = [predict(model, far * np.r_[[size] * 3, [1] * 4]) for size in (1e3, 1e12)]
    np.testing.assert_array_equal(*predictions)
    assert np.abs(predictions[0] - y.mean()).max() < 4 * np.ptp(y)


def test_a_trend_goes_on_near_the_training_rows():
    x = np.linspace(0, 1, 100)[:, None]
    y = 5 * x[:, 0] + 0.05 * np.random.default_rng(0).normal(size=100)
    assert predict(fit(x, y), np.array([[-1.0], [2.0]])) == pytest.approx([-5, 10], abs=0.5)


# Storage


def test_a_stored_fit_has_the_same_predictions_and_effects():
    x, y = mixed()
    model = fit(x, np.c_[y, -y], LEVELS, describe=True)
    text = json.dumps(model.to_json(), allow_nan=False)
    assert len(text) < 100_000
    for copy in (SplineFit.from_json(json.loads(text)), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict(2 * x), model.predict(2 * x))
        np.testing.assert_equal([copy.dof, copy.squared_errors], [model.dof, model.squared_errors])
        for ours, theirs in zip(copy.effects(1), model.effects(1), strict=True):
            np.testing.assert_equal(vars(ours), vars(theirs))


# More rows than the sample


def test_rows_outside_the_sample_are_fitted_too(monkeypatch):
    monkeypatch.setattr(design, "SAMPLE_ROWS", 300)
    x, y = mixed(6000)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    x = np.c_[x, np.arange(6000) == 7]  # varies in one row, which is not sampled
    y[7] += 10
    model = fit(x, y, LEVELS, weights)
    residuals = y - predict(model, x)
    assert model.squared_errors == pytest.approx([weights @ residuals**2])
    assert weights @ residuals == pytest.approx(0, abs=1e-6)
    assert abs(residuals[7]) < 2
    assert rms(residuals) < 0.32


def test_the_sample_does_not_fall_into_step_with_a_cycle(monkeypatch):
    monkeypatch.setattr(design, "SAMPLE_ROWS", 200)
    hours = np.arange(24 * 200.0)[:, None] % 24
    y = np.sin(hours[:, 0])
    assert rms(predict(fit(hours, y), hours) - y) < 0.01


def test_memory_does_not_grow_with_rows_times_terms(monkeypatch):
    monkeypatch.setattr(design, "SAMPLE_ROWS", 1000)
    peaks = []
    for n_rows in (20_000, 100_000):
        x, y = mixed(n_rows)
        tracemalloc.start()
        fit(x, y, LEVELS).predict(x)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


# Awkward inputs


@pytest.mark.parametrize("lam", [None, 0.0, 1.0])
@pytest.mark.parametrize("n_rows", [1, 2, 3, 5, 15])
def test_few_rows_give_a_finite_fit(n_rows, lam):
    x, y = mixed(n_rows)
    model = fit(x, y, LEVELS, lam=lam, describe=True)
    json.dumps(model.to_json(), allow_nan=False)
    assert 1 <= model.dof[0] <= n_rows + 0.01
    assert model.squared_errors[0] <= n_rows * y.var() + 1e-12
    assert np.isfinite(model.predict(mixed(50, seed=1)[0])).all()


def test_without_variation_the_fit_is_the_mean():
    x, y = mixed(50)
    np.testing.assert_allclose(fit(x, np.full(50, 0.1), LEVELS, describe=True).predict(x), 0.1)
    for constant in (np.zeros_like(x), x[:, :0]):
        model = fit(constant, y, LEVELS[: constant.shape[1]], describe=True)
        np.testing.assert_allclose(model.predict(x), y.mean())
        assert model.effects() == []


def test_constant_duplicate_and_two_valued_columns_do_no_harm():
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, size=(600, 3))
    truth = additive(x) + (x[:, 2] > 0)
    x = np.c_[x, np.full(600, 7.0), x[:, 0], x[:, 2] > 0, x[:, 2] <= 0]
    model = fit(x[:300], truth[:300] + 0.2 * random.normal(size=300), [slice(6, 7)], describe=True)
    assert rms(predict(model, x[300:]) - truth[300:]) < 0.08
    assert set(effects_by_column(model)) == {(0,), (1,), (2,), (4,), (5,), (6,)}


def test_an_exact_line_is_fitted_exactly_and_gets_no_pair():
    x = np.random.default_rng(0).normal(size=(100, 4))
    model = fit(x, x @ [1, 2, 3, 4], describe=True)
    np.testing.assert_allclose(predict(model, 2 * x), 2 * x @ [1, 2, 3, 4], atol=1e-6)
    assert not interactions(model)


def test_a_skewed_feature_with_an_outlier_is_resolved_where_its_rows_are():
    random = np.random.default_rng(0)
    x = random.lognormal(0, 2, size=(500, 1))
    x[0] = 1e9
    truth = np.log(x[:, 0])
    assert rms(predict(fit(x, truth + 0.3 * random.normal(size=500)), x) - truth) < 0.3


def test_more_columns_than_rows():
    random = np.random.default_rng(0)
    x = random.normal(size=(260, 400))
    y = x[:, :3].sum(axis=1) + 0.5 * random.normal(size=260)
    assert rms(predict(fit(x[:60], y[:60]), x[60:]) - y[60:]) < 0.6 * y.std()


def test_many_features_get_fewer_knots_than_were_asked_for():
    x = np.random.default_rng(0).normal(size=(200, 50))
    model = fit(x, additive(x), knots=10_000)
    assert sum(len(feature.knots) for feature in model.basis.features) <= design.TOTAL_KNOTS
