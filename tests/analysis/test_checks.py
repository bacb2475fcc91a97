"""Each check speaks of its planted fault, and is silent on clean data."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression
from statsmodels.stats.outliers_influence import variance_inflation_factor

import regkit
from regkit.analysis.checks import influence
from regkit.analysis.checks.collinearity import variance_inflation

DRAWS = 40


def clean(seed, rows=200):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 3)), columns=["a", "b", "c"])
    return frame.assign(y=20 + 2 * frame.a - frame.b + random.normal(size=rows))


def noise(frame, seed):
    return np.random.default_rng([seed, 1]).normal(size=len(frame))


def with_stray(frame, seed):
    return frame.assign(b=frame.b.mask(frame.index % 20 == 3, -200))


def with_lever(frame, seed):
    return frame.assign(a=frame.a.mask(frame.index == 3, 9.5))


def with_memory(frame, seed):
    errors = noise(frame, seed)
    for row in range(1, len(errors)):
        errors[row] += 0.7 * errors[row - 1]
    return frame.assign(y=2 * frame.a + errors)


FAULTS = [
    ("leak", lambda f, seed: f.assign(copy=3 * f.y + 0.3 * noise(f, seed))),
    ("leak", lambda f, seed: f.assign(copy=np.exp(f.y / 2))),
    ("leak", lambda f, seed: f.assign(rest=f.y - f.c)),
    ("duplicates", lambda f, seed: pd.concat([f, f[: len(f) // 10]], ignore_index=True)),
    ("collinearity", lambda f, seed: f.assign(twin=f.a + 0.15 * noise(f, seed))),
    ("influence", with_stray),
    ("influence", with_lever),
    ("uneven_noise", lambda f, seed: f.assign(y=2 * f.a + np.exp(f.b / 2) * noise(f, seed))),
    ("autocorrelation", with_memory),
]


def checks(frame, target="y", **settings):
    result = regkit.sweep(frame, target, **({"test_size": 0} | settings))
    assert not [note for note in result.problems[0].notes if "could not" in note]
    return dict(zip(result.checks.check, result.checks.message, strict=True))


@pytest.mark.parametrize(("check", "plant"), FAULTS)
def test_a_planted_fault_is_found(check, plant):
    found = [check in checks(plant(clean(seed), seed)) for seed in range(DRAWS)]
    assert np.mean(found) >= 0.95


@pytest.mark.parametrize(("rows", "degree"), [(30, 1), (200, 1), (200, 3), (2000, 1)])
def test_clean_data_seldom_raises_a_check(rows, degree):
    raised = [checks(clean(seed, rows), degree=degree, test_size=0.2) for seed in range(DRAWS)]
    assert np.mean(list(map(bool, raised))) <= 0.1


@pytest.mark.parametrize(
    "settings",
    [
        {"basis": "spline"},
        {"solver": "knn"},
        {"solver": "gd"},
        {"solver": LinearRegression()},
        {"penalty": "lasso", "lam": 1},
        {"target_transform": "sqrt"},
        {"target": ["y", "c"]},
        {"sample_weight": "w", "weight_kind": "count"},
        {"groups": "g"},
        {"lags": 2, "horizon": 2, "features": ["y", "b"]},
        {"missing": "median"},
        {"cv": "none"},
        {"cv": "loo"},
    ],
    ids=str,
)
def test_checks_work_under_any_setting(settings):
    frame = clean(1).assign(w=np.arange(200) % 3 + 1, g=np.arange(200) // 10)
    frame.loc[[50, 90], "a"] = np.nan
    settings = {"features": ["a", "b"]} | settings
    assert checks(frame, **settings) == {}
    assert "-200 of 'b'" in checks(with_stray(frame, 0), **settings)["influence"]


def test_a_stray_value_is_named_by_its_row_in_the_file_and_the_remedy_works(cli):
    frame = clean(0)
    frame.loc[2, "a"], frame.loc[10, "y"] = np.nan, -200
    frame.to_csv("data.csv", index=False)
    common = "dataset=data.csv", "target=y", "test_size=0", "tracking_uri=none", "plots=false"
    out = cli(*common)[1]
    assert "Check (influence): The value -200 of 'y' in row 12 " in out  # below a header
    assert "'dataset.na_values=[-200]'" in out
    assert "Check (" not in cli(*common, "dataset.na_values=[-200]")[1]
    assert "Check (" not in cli(*common, "checks=false")[1]


def test_powers_and_formulas_of_one_column_are_not_collinearity():
    frame = clean(0).assign(a=lambda f: f.a + 50)
    assert checks(frame, degree=2) == checks(frame, features=["a", "a^2", "b"]) == {}
    assert "collinearity" not in checks(frame.assign(twin=frame.a), lam=1)


@pytest.mark.parametrize("spread", [0, 0.3, 3])
@pytest.mark.parametrize("levels", [2, 5, 12])
def test_discrete_rows_that_repeat_by_chance_are_not_duplicates(levels, spread):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.integers(0, levels, (400, 3)), columns=["a", "b", "c"])
    y = 2 * frame.a + 3 * frame.b + frame.c + np.round(spread * random.normal(size=400))
    assert "duplicates" not in checks(frame.assign(y=y))


def test_copies_that_groups_keep_together_are_not_duplicates():
    frame = pd.concat([clean(0).reset_index(names="g")] * 2, ignore_index=True)
    assert "duplicates" in checks(frame, features=["a", "b"])
    assert "duplicates" not in checks(frame, groups="g")


def test_data_without_noise_raises_nothing():
    frame = clean(0)
    assert checks(frame.assign(y=2 * frame.a - 3 * frame.b)) == {}
    for dataset in ("sine", "linear"):
        arguments = f"dataset={dataset}", "dataset.noise=0", "degree=3", "dataset.n=400"
        assert regkit.run(*arguments, "tracking_uri=none", "plots=false").checks.empty


def test_a_strong_cause_is_no_leak():
    frame = clean(0)
    assert checks(frame.assign(y=20 * frame.a + frame.b + 0.1 * noise(frame, 0))) == {}


def test_weights_that_allow_for_uneven_noise_silence_it():
    frame = clean(0, 400)
    frame = frame.assign(y=frame.a + np.exp(frame.b) * noise(frame, 0), w=np.exp(-2 * frame.b))
    assert "changes with 'b'" in checks(frame, features=["a", "b"])["uneven_noise"]
    assert checks(frame, sample_weight="w") == {}


def test_a_file_that_is_sorted_by_its_target_has_no_autocorrelation():
    assert checks(clean(0).sort_values("y", ignore_index=True), features=["b"]) == {}


def test_a_winner_at_the_edge_of_the_grid_is_told_where_to_look():
    frame = clean(0).assign(y=lambda f: f.y + f.a**3)
    assert checks(frame, degree=[2, 3])["grid_edge"] == (
        "degree=3 is at the edge of the grid. Try larger values, such as degree=4."
    )
    assert "such as lam=10." in checks(clean(0), lam=[100, 1000])["grid_edge"]
    assert "grid_edge" not in checks(frame, degree=[2, 3, 6])
    assert "grid_edge" not in checks(clean(0), degree=[1, 6])


def test_a_wild_test_row_is_named_and_decides_no_other_check():
    frame = clean(0).assign(part=np.where(np.arange(200) % 5, "train", "test"))
    frame.loc[10, "a"] = -200
    found = checks(frame, split_column="part")
    assert list(found) == ["test_gap"]
    assert "where 'a' is -200" in found["test_gap"]


@pytest.mark.parametrize("weight_kind", [None, "relative", "count"])
def test_cooks_distance_and_variance_inflation_equal_statsmodels(weight_kind, monkeypatch):
    frame = clean(0).assign(c=lambda f: f.c + f.a, w=np.arange(200) % 4 + 1 if weight_kind else 1)
    seen, original = [], influence.cooks_distances
    monkeypatch.setattr(
        influence, "cooks_distances", lambda *a: seen.append(original(*a)) or seen[0]
    )
    weighting = {"sample_weight": "w", "weight_kind": weight_kind} if weight_kind else {}
    checks(frame, features=["a", "b", "c"], **weighting)

    repeated = frame.loc[frame.index.repeat(frame.w)]
    rows, root = (repeated, 1.0) if weight_kind == "count" else (frame, frame.w**0.5)
    x = sm.add_constant(rows[["a", "b", "c"]]).mul(root, axis=0)
    expected = sm.OLS((rows.y * root).to_numpy(), x.to_numpy()).fit().get_influence()
    np.testing.assert_allclose(seen[0][0][rows.index], expected.cooks_distance[0])

    x = sm.add_constant(repeated[["a", "b", "c"]]).to_numpy()
    found = variance_inflation(frame[["a", "b", "c"]].to_numpy(), frame.w.to_numpy())
    np.testing.assert_allclose(found, [variance_inflation_factor(x, j) for j in (1, 2, 3)])


def test_a_curve_that_swings_between_its_training_rows_is_told_apart_from_a_wrong_row():
    frame = clean(0, 40).assign(part="train")
    frame["a"] = frame.a / 100 + np.arange(40) % 2 * 10
    frame.loc[0, ["a", "part"]] = 5, "test"
    message = checks(frame, features=["a"], split_column="part", degree=4)["test_gap"]
    assert "degree=1 target_transform=none strays less" in message
    frame.loc[0, "y"] = 1000
    assert "Correct that row" in checks(frame, features=["a"], split_column="part")["test_gap"]


def test_a_degree_that_max_terms_caps_is_not_at_the_edge():
    frame = clean(0).assign(y=lambda f: f.y + f.a**2)
    assert "grid_edge" not in checks(frame, degree=[1, 2, 3], max_terms=10)


def test_filled_gaps_hide_no_leak():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=["a", "b", "y"])
    table["copy"] = table.y.where(table.index % 7 > 0)
    assert "leak" in set(regkit.sweep(table, "y", missing="median").checks.check)


@pytest.mark.parametrize("select", ["min", "one_se"])
def test_no_stronger_penalty_is_asked_for_on_noise(select):
    x = np.random.default_rng(0).normal(size=(200, 4))
    result = regkit.sweep(x[:, 1:], x[:, 0], lam=[1, 1e3, 1e5], select=select)
    assert result.trials.selected[2]
    assert "grid_edge" not in set(result.checks.check)
