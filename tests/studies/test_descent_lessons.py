"""The lessons on gradient descent, from their numbers."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from helpers import all_coefficients, quick_run
from lessons import SEEDS, assert_tidy, study
from numpy.testing import assert_allclose
from PIL import Image
from sklearn.linear_model import Ridge
from sklearn.preprocessing import scale

import regkit
from regkit.report.figures.descent.costs import cheaper, fastest
from regkit.support.numbers import readable

FIVE = range(5)
PARABOLA = (
    "In 4 steps on one weight, α=0.1 covers 34% of the way; α=0.5 covers 94% of the way;"
    " α=2.5 ends 5.06 times as far off"
)


def title(result, figure):
    return result.figures[figure].finding


def line(axes, label):
    (found,) = (line for line in axes.lines if line.get_label() == label)
    return found.get_xydata()


def walks_to(intercept, slope):
    return (
        f"Descent walks to the line of least loss, with intercept {readable(intercept)} and slope"
        f" {readable(slope)}"
    )


def test_learning_rate():
    trials = study("learning_rate").trials
    assert list(trials.diagnosis) == ["too_small"] * 3 + ["good"] * 3 + ["too_large"]
    assert trials.status.iloc[-1] == "diverged"


def test_batch_size():
    result = study("batch_size", SEEDS)
    rises = result.history.groupby("trial").train_loss.diff().clip(lower=0)
    assert rises.groupby(result.history.trial % 4).sum().diff().dropna().gt(0).all()
    first = result.history.query("epoch == 1").train_loss.to_numpy().reshape(-1, 4)
    assert (first[:, 0] > first[:, 2]).all()


def test_schedules():
    result, least = (
        study("schedules", SEEDS),
        study("schedules", SEEDS, "solver=normal", "figures=[]").trials.train_rmse,
    )
    excess = (
        result.trials.pivot(index="seed", columns="schedule", values="train_rmse")
        .sub(least, axis=0)
        .median()
    )
    assert excess.constant > 30 * max(excess.inverse, excess.exponential)


def test_loss_surface():
    result = regkit.run("experiment=loss_surface", "tracking_uri=none")
    assert result.history.train_loss.is_monotonic_decreasing
    assert_allclose(
        result.best.coef_,
        study("loss_surface", "solver=normal", "figures=[]").best.coef_,
        rtol=1e-5,
    )
    assert Image.open(result.folder / "plots" / "descent.gif").n_frames > 8


def test_feature_scaling():
    result = study("feature_scaling")
    unscaled, scaled = result.history.groupby("trial").epoch.max()
    assert unscaled > 100 * scaled
    assert result.trials.val_mse[0] == pytest.approx(result.trials.val_mse[1], rel=1e-4)


def test_normal_vs_gd():
    errors = study("normal_vs_gd").trials.pivot(
        index="dataset.dimensions", columns="solver", values="val_mse"
    )
    assert len(errors) == 5
    assert_allclose(errors.gd, errors.normal, rtol=1e-3)


def test_the_normal_equation_is_cheaper_with_few_features_and_descent_with_many():
    for seed in FIVE:
        result = study("normal_vs_gd", f"seed={seed}", "dataset.dimensions=2,128", "cv=2")
        few, many = (result.exhibit("costs", problem).iloc[0] for problem in (0, 1))
        assert (many.rows, many.terms, many.arrived) == (1600, 129, True)
        assert many.normal_operations == pytest.approx(1600 * 129 * 131 + 2 * 129**3 / 3)
        assert many.step_operations == 4 * 1600 * 129
        assert few.steps * few.step_operations > few.normal_operations
        saving = many.normal_operations / (many.steps * many.step_operations)
        assert saving > 2
        found = title(result, "solver_cost")
        assert "with 3 weights the normal equation is" in found
        assert found.endswith(f"with 129 weights descent is {readable(saving, 2)} times cheaper")


# Each lesson's claim and title, on five seeds


@pytest.mark.parametrize("seed", FIVE)
def test_a_small_rate_crawls_and_a_large_one_diverges(seed):
    result = study("learning_rate", f"seed={seed}")
    # A standardised weight has the curvature 1, so 4 steps leave |1 − α|⁴ of the way.
    assert title(result, "parabola") == PARABOLA
    assert title(result, "loss_curves").startswith("α=1 is first within 5%")
    assert title(result, "loss_curves").endswith("; α=2.5 diverges")


@pytest.mark.parametrize("seed", FIVE)
def test_the_full_batch_goes_straight_but_is_last_by_epoch(seed):
    result = study("batch_size", f"seed={seed}")
    assert title(result, "trajectories") == "gd takes the straightest path"
    losses = result.history.pivot(index="epoch", columns="trial", values="train_loss")
    arrivals = (losses <= 1.05 * losses.min().min()).idxmax()
    assert arrivals[0] > 10 * arrivals.min()
    assert title(result, "loss_curves").endswith(f"at epoch {arrivals.min()}")
    assert not re.search(r"\bgd", title(result, "loss_curves"))


@pytest.mark.parametrize("seed", FIVE)
def test_a_constant_rate_ends_furthest_from_the_minimum(seed):
    result = study("schedules", f"seed={seed}")
    assert "schedule=exponential" in title(result, "trajectories")
    assert "constant" not in title(result, "trajectories")
    assert title(result, "excess_loss").startswith("schedule=constant ends")


@pytest.mark.parametrize("seed", FIVE)
def test_descent_ends_at_the_printed_coefficients(seed):
    result = study("loss_surface", f"seed={seed}")
    assert title(result, "loss_surface") == walks_to(*all_coefficients(result.best))
    assert "if the intercept goes first" in title(result, "update_order")


@pytest.mark.parametrize("seed", FIVE)
def test_unscaled_features_zigzag(seed):
    result = study("feature_scaling", f"seed={seed}", "cv=2")
    assert list(result.figures) == ["valley", "steps_to_converge"]  # and no false "truth"
    left, right = result.figures["valley"].axes
    assert (left.get_xlabel(), left.get_ylabel()) == ("weight of area", "weight of age")
    raw, scaled = line(left, "steps"), line(right, "steps")
    turns = np.diff(raw[:, 0])
    assert (turns[1:] * turns[:-1] < 0).all()
    assert len(raw) > 3 * len(scaled)
    assert title(result, "valley").endswith(f"and {len(scaled) - 1} when scaled")
    assert title(result, "steps_to_converge").startswith("scaling=standard converges in")


@pytest.mark.parametrize("seed", FIVE)
def test_momentum_crosses_the_valley_faster(seed):
    result = study("momentum", f"seed={seed}")
    plain, good, heavy = result.history.groupby("trial").epoch.max()
    assert plain > 5 * good
    assert heavy > 2 * good
    assert title(result, "trajectories").startswith("momentum=0.8 is 99% of the way after")
    assert title(result, "steps_to_converge") == (
        f"momentum=0.8 converges in {good} updates; momentum=0 takes {plain:,}"
    )


@pytest.mark.parametrize("seed", FIVE)
def test_the_validation_loss_turns_up_and_stopping_rivals_ridge(seed):
    result = study("early_stopping", f"seed={seed}", "checks=false")
    history = result.history.query("trial == 1").set_index("epoch")
    kept, ridge = history.stop_loss.idxmin(), result.exhibit("ridge_rival").stop_loss.min()
    least, last = history.stop_loss[kept], history.stop_loss.iloc[-1]
    assert (history.train_loss.diff().dropna() < 1e-12).all()
    assert last > 1.2 * least
    assert least == pytest.approx(ridge, rel=0.15)
    assert result.trials.val_mse[1] < result.trials.val_mse[0]
    assert title(result, "early_stopping") == (
        f"The validation loss falls to {readable(least)} at epoch {kept}, then rises to"
        f" {readable(last)}; ridge's least is {readable(ridge)}"
    )
    assert_allclose(line(result.figures["early_stopping"].axes[0], "kept"), [[kept + 1, least]])


# Real files, against numbers computed here


class File(NamedTuple):
    arguments: tuple[str, ...]
    x: np.ndarray
    y: np.ndarray

    @property
    def raw(self):
        return np.column_stack([np.ones(len(self.y)), self.x])

    @property
    def scaled(self):
        return np.column_stack([np.ones(len(self.y)), scale(self.x)])


def real(data, name, target, *features):
    path = data / "textbook" / f"{name}.csv"
    table = pd.read_csv(path)
    columns = f"target={target}", f"features=[{','.join(features)}]"
    arguments = f"dataset={path}", *columns, "test_size=0", "cv=2", "checks=false"
    return File(arguments, table[list(features)].to_numpy(float), table[target].to_numpy(float))


@pytest.fixture(params=["food_truck profit population", "prostate lpsa lcavol"])
def one_feature(request, data):
    return real(data, *request.param.split())


@pytest.fixture(params=["prostate lpsa lcavol age", "auto mpg cylinders acceleration"])
def two_features(request, data):
    return real(data, *request.param.split())


def descend(x, y, rate, steps, momentum=0.0):
    """The weights after 0, 1, … steps on the mean loss."""
    path = [np.zeros(x.shape[1])] * 2
    for _ in range(steps):
        step = rate * x.T @ (x @ path[-1] - y) / len(y)
        path.append(path[-1] - step + momentum * (path[-1] - path[-2]))
    return np.array(path[1:])


def losses_of(x, y, path):
    return np.mean((path @ x.T - y) ** 2, axis=-1) / 2


def curvatures(x):
    return np.linalg.eigvalsh(x.T @ x / len(x))


def test_learning_rate_looks_at_all_twelve_rates(two_features):
    x, y = two_features.scaled, two_features.y
    rates = [0.0001, 0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.8, 2.5, 3]
    result = study("learning_rate", *two_features.arguments, f"lr={','.join(map(str, rates))}")
    losses = np.array([losses_of(x, y, descend(x, y, rate, 200)) for rate in rates[:10]])
    epoch, winner = np.argwhere(1.05 * losses.min() >= losses.T)[0]
    assert rates[winner] == 0.8
    assert title(result, "loss_curves") == (
        f"α=0.8 is first within 5% of the lowest loss, at epoch {epoch}; α=2.5 and α=3 diverge"
    )
    assert result.figures["loss_curves"].detail == "8 of 12 trials are drawn"
    assert title(result, "parabola") == PARABOLA
    assert result.figures["parabola"].detail.endswith(f"α={readable(2 / curvatures(x)[-1])}")

    # The steps lie on the loss of the rows, and the tangent has its slope.
    axes, best = result.figures["parabola"].axes[0], np.linalg.lstsq(x, y, rcond=None)[0]
    steps = line(axes, "steps")
    weights = np.tile(best, (len(steps), 1))
    weights[:, 1] = steps[:, 0]
    assert_allclose(steps[:, 1], losses_of(x, y, weights))
    run, rise = np.diff(line(axes, "tangent at the start"), axis=0)[0]
    assert rise / run == pytest.approx(x[:, 1] @ (x @ weights[0] - y) / len(y))


def test_batch_size_on_a_file(one_feature):
    result, x, y = study("batch_size", *one_feature.arguments), one_feature.scaled, one_feature.y
    assert title(result, "trajectories") == "gd takes the straightest path"
    drawn = line(result.figures["trajectories"].axes[0], "path")
    assert_allclose(drawn @ one_feature.raw.T, descend(x, y, 0.05, 80) @ x.T, atol=1e-9)


def test_schedules_on_a_file(one_feature):
    result, x, y = study("schedules", *one_feature.arguments), one_feature.scaled, one_feature.y
    least = losses_of(x, y, np.linalg.lstsq(x, y, rcond=None)[0])
    late = result.trajectory.query(f"update >= {0.8 * 60 * len(y)}")
    constant, _, exponential = (
        readable(np.mean(losses_of(x, y, own[["w0", "w1"]].to_numpy()) - least), 2)
        for _, own in late.groupby("trial")
    )
    assert title(result, "excess_loss") == (
        f"schedule=constant ends {constant} above the least loss;"
        f" schedule=exponential ends {exponential} above"
    )


def test_loss_surface_is_drawn_in_the_units_of_the_file(one_feature):
    result, (x, y) = study("loss_surface", *one_feature.arguments), one_feature[1:]
    best, surface = np.polyfit(x[:, 0], y, 1)[::-1], result.figures["loss_surface"]
    assert surface.finding == walks_to(*best)
    (flat,) = (axes for axes in surface.axes if axes.get_ylabel().startswith("slope on"))
    assert_allclose(line(flat, "minimum")[0], best)
    assert_allclose(line(flat, "path")[-1], best, rtol=1e-4)

    together = 0.6 * x[:, 0] @ y / np.sum(x**2)
    in_turn = 0.6 * x[:, 0] @ (y - 0.6 * y.mean()) / np.sum(x**2)
    assert title(result, "update_order") == (
        f"The first step sets the slope to {readable(together)}, but to {readable(in_turn)} if"
        " the intercept goes first"
    )


def test_feature_scaling_on_a_file(two_features):
    result, y, steps = study("feature_scaling", *two_features.arguments), two_features.y, []
    for x in (scale(two_features.x, with_std=False), scale(two_features.x)):
        best = np.linalg.lstsq(x, y, rcond=None)[0]
        away = np.linalg.norm(descend(x, y, 2 / curvatures(x).sum(), 300) - best, axis=1)
        steps.append(np.argmax(away <= 0.01 * away[0]))
    assert title(result, "valley") == (
        f"Descent needs {steps[0]} steps in the data's units, and {steps[1]} when scaled"
    )


def test_momentum_on_a_file(one_feature):
    result, x, y = study("momentum", *one_feature.arguments), one_feature.raw, one_feature.y
    best, errors = np.linalg.lstsq(x, y, rcond=None)[0], np.sqrt(np.diag(np.linalg.inv(x.T @ x)))
    said = re.findall(
        r"momentum=([\d.]+)(?=.*?(?:after|needs) ([\d,]+))", title(result, "trajectories")
    )
    assert len(said) == 3
    for momentum, updates in said:
        path = descend(x, y, 1 / curvatures(x)[-1], 3000, float(momentum))
        away = np.linalg.norm((path - best) / errors, axis=1)
        arrival = np.flatnonzero(away > 0.01 * away[0])[-1] + 1
        assert int(updates.replace(",", "")) == pytest.approx(arrival, rel=0.021)  # thinned


def test_early_stopping_on_a_file(two_features):
    # In the order of time, the rows that are set aside are the last ones.
    result = study("early_stopping", *two_features.arguments, "split=time", "lr=0.3")
    x, y, cut = two_features.scaled, two_features.y, int(0.7 * len(two_features.y))
    losses = losses_of(x[cut:], y[cut:], descend(x[:cut], y[:cut], 0.3, 1000))
    table = result.exhibit("ridge_rival")
    fits = (Ridge(lam).fit(x[:cut, 1:], y[:cut]) for lam in table.lam)
    ridge = losses_of(x[cut:], y[cut:], np.array([all_coefficients(fit) for fit in fits]))
    assert_allclose(table.stop_loss, ridge)
    found = title(result, "early_stopping")
    assert found.endswith(f"{readable(losses[-1])}; ridge's least is {readable(ridge.min())}")
    assert ("rises" in found) == (losses[-1] > 1.02 * losses.min())


def test_the_costs_of_a_file(two_features):
    with pytest.raises(regkit.RegkitError, match="generated data"):
        study("normal_vs_gd", *two_features.arguments)
    result = only("solver_cost", *two_features.arguments)
    x, y = two_features.scaled, two_features.y
    losses = losses_of(x, y, descend(x, y, 1 / curvatures(x)[-1], 200))
    steps = np.argmax(losses <= 1.0001 * losses[-1])
    ratio = readable(steps * 12 * len(y) / (15 * len(y) + 18), 2)
    assert title(result, "solver_cost").endswith(f"the normal equation is {ratio} times cheaper")


# Where a title must claim less


def only(figure, *arguments):
    lean = "default_figures=false", "checks=false", "cv=2"
    solver = [] if any(a.startswith("solver=") for a in arguments) else ["solver=gd"]
    unset = [a for a in lean if a not in arguments]
    return quick_run(*solver, *unset, f"figures=[{figure}]", *arguments)


@pytest.mark.parametrize(
    ("figure", "arguments", "expected"),
    [
        ("loss_curves", "lr=3,5", "Both trials diverge"),
        ("loss_curves", "lam=0.1,10", "The training loss by epoch"),
        ("loss_curves", "stop=gradient,validation", "The training loss by epoch"),
        ("loss_curves", "lr=0.00001,0.00002 epochs=5", "The training loss by epoch"),
        ("loss_curves", "schedule=constant,inverse", "Both trials tie for first within 5%"),
        ("trajectories", "lr=3,5", "Both trials diverge"),
        ("trajectories", "lam=0.1,10", "The path of each descent"),
        ("trajectories", "lr=0.001,0.002 epochs=5", "No trial reaches the minimum"),
        (
            "trajectories",
            "solver=gd,minibatch batch_size=99",
            "Both trials tie for the straightest",
        ),
        ("trajectories", "solver=sgd lr=0.05,0.051 epochs=20", "Both trials tie in ending nearest"),
        ("excess_loss", "solver=sgd lr=0.05,0.051 epochs=20", "The loss above its least"),
        ("steps_to_converge", "lr=0.1,0.5 tol=0 epochs=5", "The updates that each trial took"),
        ("steps_to_converge", "lr=0.001,3 epochs=5", "No trial converges"),
        ("loss_surface", "lr=3", "Descent diverges"),
        ("loss_surface", "lr=0.01 epochs=5", "Descent ends at intercept"),
        ("parabola", "lr=2 epochs=5", "In 4 steps on one weight, α=2 gets no nearer"),
        ("parabola", "lr=0.0125 reduction=sum", "In 4 steps on one weight, α=0.0125 covers 94%"),
        (
            "early_stopping",
            "stop=validation lr=0.01 epochs=20",
            "The validation loss ends at about",
        ),
        ("early_stopping", "stop=validation lr=30", "Descent diverges"),
    ],
)
def test_a_title_claims_no_more_than_the_numbers_show(figure, arguments, expected):
    assert title(only(figure, *arguments.split()), figure).startswith(expected)


def test_the_winner_among_hundreds_of_trials_is_named_and_drawn():
    rates = ",".join(map(str, [*np.geomspace(1e-4, 0.5, 150), 1, *np.linspace(2.1, 9, 149)]))
    figure = only("loss_curves", f"lr={rates}", "epochs=20").figures["loss_curves"]
    assert figure.finding == (
        "α=1 is first within 5% of the lowest loss, at epoch 1; 149 of 300 trials diverge"
    )
    assert "α=1: good" in figure.axes[0].get_legend_handles_labels()[1]


def test_a_centred_feature_of_unit_spread_leaves_nothing_to_gain():
    x = np.tile([-1.0, 1.0], 10)
    pd.DataFrame({"x": x, "y": 2 + 3 * x + np.arange(20) / 20}).to_csv("even.csv", index=False)
    result = only("update_order,valley", "dataset=even.csv", "target=y", "test_size=0")
    assert title(result, "update_order").endswith("in either order")
    assert title(result, "valley") == "Descent needs 1 step, scaled or not"


@pytest.mark.parametrize(
    "penalty", ["lam=20", "lam=20 penalize_intercept=true", "lam=5 penalty=lasso"]
)
def test_the_minimum_is_that_of_the_penalised_loss(penalty):
    result = only("loss_surface", *penalty.split())
    assert title(result, "loss_surface") == walks_to(*all_coefficients(result.best))


@pytest.mark.parametrize(
    ("steps", "arrived", "expected"),
    [
        (30, True, "the normal equation is 3 times cheaper"),
        (30, False, "the normal equation is over 3 times cheaper"),
        (11, True, "the two cost about the same"),
        (2, True, "descent is 5 times cheaper"),
        (2, False, "descent has not arrived after 2 steps"),
    ],
)
def test_the_cheaper_method_is_told_from_operations(steps, arrived, expected):
    costs = {"normal_operations": 10, "step_operations": 1, "steps": steps, "arrived": arrived}
    table = pd.DataFrame({"terms": [9], **costs})
    assert cheaper(table) == f"In operations, with 9 weights {expected}"
    assert cheaper(pd.concat([table, table])) == "The cost of the normal equation and of descent"


def test_near_times_are_called_a_tie():
    table = pd.DataFrame({"width": 512, "label": ["gd", "normal"], "seconds": [0.0471, 0.0504]})
    assert "about the same time" in fastest(table)
    assert fastest(table.assign(seconds=[0.1, 0.05])).endswith("normal takes 50 ms and gd 100 ms")
    assert_tidy(only("timing", "solver=normal,gd").figures["timing"])


@pytest.mark.parametrize(
    ("figure", "arguments", "reason"),
    [
        ("valley", "dataset=houses", r"features=\[A,B\]"),
        ("trajectories", "stop=validation", "stop=gradient"),
        ("trajectories", "penalty=lasso lam=1 penalize_intercept=true", "L1 penalty"),
        ("early_stopping", "lr=0.1", "stop=validation"),
        ("parabola", "solver=normal", "needs a descent"),
    ],
)
def test_a_figure_that_cannot_apply_is_refused(figure, arguments, reason):
    with pytest.raises(regkit.RegkitError, match=reason):
        only(figure, *arguments.split())


def test_a_singular_normal_equation_is_not_timed():
    result = only("solver_cost", "dataset=linear", "dataset.n=20", "dataset.dimensions=30")
    with pytest.raises(regkit.RegkitError, match="singular"):
        result.exhibit("costs")


@pytest.mark.parametrize("exhibit", ["planes", "valley"])
def test_a_constant_feature_has_no_surface(exhibit):
    result = regkit.sweep(np.ones((20, 1)), np.arange(20.0), solver="gd")
    with pytest.raises(regkit.RegkitError, match="feature is constant"):
        result.exhibit(exhibit)
