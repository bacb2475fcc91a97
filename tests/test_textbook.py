"""The lecture's functions, and the engine held to them."""

import doctest
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, all_coefficients
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from sklearn.linear_model import Ridge

import regkit
from regkit import RegkitError, Regressor, textbook
from regkit.textbook import gradient, loss, normal_equation, predict, update

_random = np.random.default_rng(0)
x = _random.normal(size=(12, 2)) * [1, 3] + [2, 0]
y = 1 + x @ [2, -1] + _random.normal(size=12)
X, W = np.c_[np.ones(12), x], np.array([0.5, -1, 2])
BLACKBOARD = {"scaling": "none", "penalize_intercept": True}


def test_the_docstrings_examples_hold():
    assert tuple(doctest.testmod(textbook)) == (0, 5)


def test_it_is_an_attribute_of_the_package():
    subprocess.run([sys.executable, "-c", "import regkit; regkit.textbook.loss"], check=True)


@pytest.mark.parametrize("lam", [0, 3])
def test_the_gradient_is_the_losss_slope_and_the_normal_equation_its_minimum(lam):
    slope = approx_fprime(W, lambda w: loss(X, y, w, lam))
    assert_allclose(gradient(X, y, W, lam), slope, rtol=1e-5)
    assert_allclose(normal_equation(X, y, lam), Ridge(lam, fit_intercept=False).fit(X, y).coef_)


@pytest.mark.parametrize("lam", [0, 3])
def test_the_engine_solves_the_normal_equation(lam):
    model = Regressor(lam=lam, **BLACKBOARD).fit(x, y)
    assert_allclose(all_coefficients(model), normal_equation(X, y, lam), rtol=1e-12)
    assert_allclose(model.predict(x), predict(X, normal_equation(X, y, lam)), rtol=1e-12)


@pytest.mark.parametrize("reduction", ["sum", "mean"])
@pytest.mark.parametrize(("lam", "momentum"), [(0, 0), (3, 0), (3, 0.8)])
def test_the_engine_takes_each_step_and_records_each_loss(lam, momentum, reduction):
    path = [W, W]
    for _ in range(30):
        grad = gradient(X, y, path[-1], lam) / (12 if reduction == "mean" else 1)
        path.append(update(path[-1], grad, 0.004) + momentum * (path[-1] - path[-2]))
    settings = {"lam": lam, "momentum": momentum, "reduction": reduction, **BLACKBOARD}
    result = regkit.sweep(
        x, y, solver="gd", init=W, lr=0.004, epochs=30, tol=0, test_size=0, cv="none", **settings
    )
    assert_allclose(result.trajectory[["w0", "w1", "w2"]], path[1:], atol=1e-12)
    assert_allclose(12 * result.history.train_loss, [loss(X, y, w, lam) for w in path[1:]])


def test_sgd_without_shuffling_steps_through_the_rows_in_order():
    w = W
    for row in range(12):
        w = update(w, gradient(X[[row]], y[row], w), 0.01)
    settings = {"init": W, "lr": 0.01, "epochs": 1, "tol": 0, "shuffle": False, **BLACKBOARD}
    assert_allclose(all_coefficients(Regressor(solver="sgd", **settings).fit(x, y)), w)


def test_the_manuals_command_takes_the_steps_of_its_table(cli):
    Path("points.csv").write_text("x,y\n1,1\n2,2\n3,2\n")
    (command,) = re.findall(r"```console\n(.*)", (ROOT / "docs/textbook.md").read_text("utf-8"))
    quickly = "output_dir=out", "plots=false", "tracking_uri=none"
    assert cli(*shlex.split(command)[1:], *quickly)[0] == 0
    steps = pd.read_csv("out/trajectory.csv")[["w0", "w1"]]
    assert_allclose(steps, [[0, 1], [-0.1, 0.7], [0.01, 0.88]])


def _with_other_labels(values):
    return pd.Series(values, index=range(len(values))[::-1])


@pytest.mark.parametrize("table", [np.ndarray.tolist, pd.DataFrame])
@pytest.mark.parametrize(
    "form", [list, lambda v: v[:, None], lambda v: v[None], pd.DataFrame, _with_other_labels]
)
def test_lists_columns_and_frames_give_the_same_numbers(table, form):
    assert loss(table(X), form(y), W, 2) == pytest.approx(loss(X, y, W, 2))
    for ours, expected in [
        (predict(table(X), form(W)), X @ W),
        (gradient(table(X), form(y), form(W), 2), gradient(X, y, W, 2)),
        (update(form(W), W, 2), -W),
        (update(W, form(W), 2), -W),
        (normal_equation(table(X), form(y)), normal_equation(X, y)),
    ]:
        assert_allclose(ours, expected, strict=True)


def test_whole_numbers_do_not_overflow():
    assert loss([[4_000_000_000]], [0], [1]) == 8e18


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: predict(x, W), "column of ones"),
        (lambda: predict(y, y), "a row for each example"),
        (lambda: loss(X, y[:1], W), "y has 1 number, but X has 12 rows"),
        (lambda: loss(X, y.reshape(6, 2), W), "one row or one column"),
        (lambda: loss(X, y * np.nan, W), "gap"),
        (lambda: gradient(X, y, W, lam=[1, 2, 3]), "one number"),
        (lambda: update(W, loss(X, y, W), 0.1), "grad has 1 number, but w has 3"),
        (lambda: update(W, W, -0.1), "0 or more"),
        (lambda: normal_equation([["a", 1]], [1]), "only numbers"),
        (lambda: normal_equation(np.c_[X, x @ [0.1, 0.7]], y), "no usable inverse"),
    ],
)
def test_a_slip_is_named(call, message):
    with pytest.raises(RegkitError, match=message):
        call()
