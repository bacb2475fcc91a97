"""The tutorial runs, its text is true of its output, and its exercises have these answers."""

import re
import shlex

import nbformat
import numpy as np
import pytest
from helpers import ROOT
from nbclient import NotebookClient

import regkit

TUTORIAL = ROOT / "docs" / "tutorial.ipynb"
CLASS = "seed=range(5,10)"  # five students, the 7 of the exercises among them
QUICK = ["plots=false", "checks=false", "tracking_uri=none", "n_jobs=1"]  # none changes a score

# What the text says in words. It runs as a last cell, among the notebook's own variables.
CLAIMS = """
assert np.allclose(best, np.polyfit(X[:, 1], y, 1)[::-1])
assert list(three.trials.verdict) == ["underfit", "good", "overfit"]

assert degrees.trials.train_rmse.is_monotonic_decreasing
assert degrees.best.degree == 3
assert list(degrees.trials.query("tied").degree) == [3, 4, 5, 6, 7]
assert list(degrees.trials.query("tied and verdict == 'overfit'").degree) == [6, 7]

assert ridge.trials.weight_norm[0] > 2e6
assert list(ridge.trials.verdict) == ["overfit", "good", "underfit", "underfit"]

assert abs(w - best).max() < 0.001
assert list(rates.trials.status) == ["not_converged", "ok", "diverged"]
slow, quick, wild = (own.train_loss.to_numpy() for _, own in rates.history.groupby("trial"))
assert (np.diff(slow) < 0).all() and quick[3] < 1.05 * quick[-1] and (np.diff(wild) > 0).all()

assert (real.best.degree, real.best.lam) == (1, 0)
assert list(real.trials.tied) == [True, True, False, True]
assert "'s1', 's2', 's3'" in real.checks.message[0]
unsure = real.coefficients.query("trial == 0 and term in ['s1', 's2', 's3']")
assert list((unsure.lower < 0) & (unsure.upper > 0)) == [True] * 3
assert (real.folder / "report.html").exists()
"""


def read():
    return nbformat.read(TUTORIAL, as_version=4)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The notebook's cells after a run, and the folder that it ran in."""
    notebook, folder = read(), tmp_path_factory.mktemp("tutorial")
    notebook.cells.append(nbformat.v4.new_code_cell(CLAIMS))
    NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    return notebook.cells[:-1], folder


def test_it_is_stored_without_outputs_and_its_links_resolve():
    for cell in read().cells:
        assert not cell.get("outputs")
        for link in re.findall(r"\]\((.+?)\)", cell.source):
            assert (TUTORIAL.parent / link).exists()


def test_it_shows_its_figures_warns_of_nothing_and_writes_only_its_outputs(finished):
    cells, folder = finished
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 4
    assert not [output for output in outputs if output.get("name") == "stderr"]
    assert [path.name for path in folder.iterdir()] == ["outputs"]


def test_each_number_in_bold_is_in_the_output_above_it(finished):
    cells, _ = finished
    printed, quoted = "", []
    for cell in cells:
        if cell.cell_type == "code":
            printed += "\n".join(out.get("text") or out.data["text/plain"] for out in cell.outputs)
        elif numbers := re.findall(r"\*\*([\d.]+)\*\*", cell.source):
            assert set(numbers) <= set(re.findall(r"\d+(?:\.\d+)?", printed)), cell.source
            printed, quoted = "", quoted + numbers
    assert len(quoted) > 20


def exercise(number):
    """The code that this exercise gives."""
    pattern = rf"### {number}\. .*?```\w+\n(.*?)```"
    return re.search(pattern, read().cells[-1].source, re.DOTALL)[1]


def solve(number, *changes):
    """An exercise's command for the whole class, with some of its settings changed."""
    words = [*shlex.split(exercise(number))[1:], CLASS, *changes]
    settings = {word.partition("=")[0]: word for word in words}
    return regkit.run(*settings.values(), *QUICK)


def val_rmse(result, setting):
    """A row for each student, and a column for each value of the setting."""
    return result.trials.pivot(index="seed", columns=setting, values="val_rmse")


def test_1_two_steps_by_hand_and_the_largest_stable_rate():
    """The gradients are (−2, −5) and (1.6, 3.2). The largest eigenvalue is 16.64."""
    names = {"regkit": regkit}
    exec(exercise(1), names)
    model, x, y = names["by_hand"], [[1], [2], [3]], [1, 2, 2]
    assert np.allclose(model.history_["weights"], [[1, 0], [1.2, 0.5], [1.04, 0.18]])

    assert 0.12 < 2 / np.linalg.eigvalsh([[3, 6], [6, 14]]).max() < 0.13
    assert model.set_params(lr=0.12, epochs=500).fit(x, y).status_ != "diverged"
    with pytest.warns(UserWarning, match="diverged"):
        model.set_params(lr=0.13).fit(x, y)


def test_2_an_even_truth_needs_even_powers_and_an_odd_truth_odd_ones():
    even = val_rmse(solve(2), "degree")
    assert np.allclose(even[1], even[0], rtol=0.1)
    assert (even[2] < even[1] / 2).all()

    odd = val_rmse(solve(2, "dataset.truth=x^3"), "degree")
    assert np.allclose(odd[2], odd[1], rtol=0.1)
    assert (odd[1] < 0.7 * odd[0]).all()
    assert (odd[3] < 0.7 * odd[2]).all()


def test_3_the_class_disagrees_and_more_rows_carry_a_higher_degree():
    """Degree 3 usually wins on 15 points. On 200 it is 5, and degree 9 is no longer wild."""
    few = val_rmse(solve(3, "seed=range(0,20)"), "degree")
    assert few.idxmin(axis=1).nunique() > 1
    assert few.idxmin(axis=1).mode().item() == 3
    assert few[9].median() > 10 * few[3].median()

    many = val_rmse(solve(3, "dataset.n=200"), "degree")
    assert many.idxmin(axis=1).mode().item() == 5
    assert (many[9] < 1.1 * many[5]).all()


def test_4_a_momentum_of_08_is_quickest_and_099_is_slower_than_none():
    """With too much, the weights overshoot the bottom and swing about it."""
    result = solve(4)
    trials = result.trials.assign(steps=result.history.groupby("trial").epoch.max())
    steps = trials.pivot(index="seed", columns="momentum", values="steps")
    assert (steps.idxmin(axis=1) == 0.8).all()
    assert (steps[0.99] > steps[0]).all()


def test_5_stopping_early_helps_only_while_rows_are_few():
    """With many rows there is little overfitting to prevent, and the rows set aside are lost."""
    result = solve(5, "seed=6,7,8")
    assert result.trials.best_epoch.max() < 50
    few = val_rmse(result, "stop")
    assert (few.validation < few.gradient).all()
    assert (few.validation / few.gradient).median() < 0.9

    many = val_rmse(solve(5, "dataset.n=2000", "seed=7"), "stop")
    assert np.allclose(many.validation, many.gradient, rtol=0.03)


def test_6_everyone_keeps_bmi_bp_s3_and_s5():
    """The others come and go. `s4` is dropped though it is related: others say the same."""
    result = solve(6, "seed=range(0,10)")
    selected = result.coefficients.merge(result.trials.query("selected")[["trial"]])
    kept = [set(own.term) for _, own in selected.query("coefficient != 0").groupby("trial")]
    assert set.intersection(*kept) == {"intercept", "bmi", "bp", "s3", "s5"}
    assert set.union(*kept) > set.intersection(*kept)
    assert "s4" not in set.union(*kept)
    alone = regkit.run("dataset=diabetes", "features=[s4]", *QUICK)
    assert alone.trials.val_r2[0] > 0.1
