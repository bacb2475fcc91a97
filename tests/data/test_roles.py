import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import column
from numpy.testing import assert_allclose
from tables import swept

import regkit
from regkit import Regressor

X, Y = np.arange(1.0, 11), np.array([2, 5, 5, 9, 9, 13, 13, 17, 17, 21.0])


@pytest.mark.parametrize("name", ["NO", "index", "id"])
def test_a_column_is_row_numbers_only_if_it_counts_or_runs_in_order(name):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=40), "y": random.normal(size=40)})

    def features(values):
        return swept(table.assign(**{name: values}), "target=y").problems[0].features

    scattered = random.choice(500, 40, replace=False)
    assert features(scattered) == ["x", name]
    assert features(np.sort(scattered)) == features(random.permutation(40)) == ["x"]


@pytest.mark.parametrize(
    "change",
    [
        {"wood": "ash"},
        {"wood": "OAK"},
        {"id": 1},
        {"remark": "the same"},
        {"shop": [f"shop {i}" for i in range(120)]},
    ],
    ids=str,
)
def test_test_rows_decide_nothing(change):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "id": range(200),
            "remark": [f"word {i}" for i in range(200)],
            "wood": random.choice(["elm", "oak", "pine"], 200),
            "shop": random.choice(["a", "b"], 200),
            "y": random.normal(size=200),
        }
    )
    changed = pd.concat([table[:80], table[80:].assign(**change)])
    settings = "target=y", "split=blocks", "test_size=0.6", "penalty=ridge,lasso", "degree=1,2"
    before, after = swept(table, *settings), swept(changed, *settings)
    kept = [name for name in before.trials if not name.startswith("test_")]
    pd.testing.assert_frame_equal(before.trials[kept], after.trials[kept], check_exact=True)
    pd.testing.assert_frame_equal(before.coefficients, after.coefficients, check_exact=True)


def test_the_answer_and_the_report_say_what_was_read():
    table = pd.DataFrame({"id": range(10), "größe": X % 3, "k": list("ab") * 5, "y": Y})
    content = table.assign(day=pd.date_range("2020", periods=10)).to_csv(index=False)
    result = swept(content.encode("cp1252"), "target=y", "split=time", "cv=2")
    for text in (repr(result), (result.folder / "report.html").read_text("utf-8")):
        for words in (
            "Used as numbers: größe.",
            "Used as categories: k (2 levels).",
            "Used as dates: day (orders the rows).",
            "it numbers the rows",
            "Read rows.csv as Windows-1252.",
        ):
            assert words in text


@pytest.mark.parametrize("weight", [0.1, 1000])
def test_equal_weights_of_any_size_give_the_unweighted_standard_errors(weight):
    result = regkit.sweep(column(X), Y, sample_weight=np.full(10, weight), test_size=0)
    assert_allclose(result.coefficients.standard_error, [0.7204, 0.1161], atol=5e-5)
    plain = regkit.sweep(column(X), Y, test_size=0).trials
    assert_allclose(result.trials[["sigma", "aic", "bic"]], plain[["sigma", "aic", "bic"]])


def test_relative_weights_match_weighted_least_squares_and_counts_match_repeated_rows():
    weights = np.array([1, 2, 3, 1, 5, 2, 1, 1, 4, 2])
    peers = {
        "relative": sm.WLS(Y, sm.add_constant(X), weights).fit(),
        "count": sm.OLS(Y.repeat(weights), sm.add_constant(X.repeat(weights))).fit(),
    }
    for kind, peer in peers.items():
        found = Regressor(weight_kind=kind).fit(column(X), Y, weights).statistics_
        assert_allclose(found["standard_errors"], peer.bse)
        assert_allclose([found["log_likelihood"], found["bic"]], [peer.llf, peer.bic])


@pytest.mark.parametrize("seed", range(6))
def test_the_lasso_gives_equal_terms_weight_to_the_first(seed):
    random = np.random.default_rng(seed)
    a, flag = random.normal(size=50), random.choice([2.0, 5.0], 50)
    x, y = np.c_[a, a, flag], a + flag + random.normal(size=50)
    lams, settings = np.geomspace(100, 0.01, 9), {"penalty": "lasso", "degree": 2}
    table = regkit.sweep(x, y, lam=lams, test_size=0, **settings).coefficients
    for lam, (_, own) in zip(lams, table.groupby("trial"), strict=True):
        alone = Regressor(lam=lam, **settings).fit(x, y)
        assert_allclose(own.coefficient[1:], alone.coef_, atol=1e-9)
    assert not table[table.term.isin(["x1", "x0*x1", "x1^2", "x2^2"])].weight.any()
