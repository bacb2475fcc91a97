"""`dataset=curve`: the user's own truth."""

import numpy as np
import pytest
from helpers import quick_run
from scipy import stats

from regkit.config.schema import Source
from regkit.io.generators import generate

QUIET = "tracking_uri=none", "plots=false"


def draw(n, **settings):
    table = generate(Source("curve", generator="curve", n=n, **settings), seed=1)
    return table.numbers("x"), table.numbers("y")


@pytest.mark.parametrize(
    ("truth", "function"),
    [
        ("sin(2*pi*x)", lambda x: np.sin(2 * np.pi * x)),
        ("x^2", np.square),
        ("-x^2", lambda x: -(x * x)),
        ("1+2*x", lambda x: 1 + 2 * x),
        ("abs(x)", abs),
        ("3", lambda x: np.full(len(x), 3)),
        ("0", np.zeros_like),
        ("x%1", lambda x: x % 1),  # a jump is no pole
        ("1/(0.000001+x^2)", lambda x: 1 / (1e-6 + x**2)),  # nor is a sharp peak
    ],
)
def test_without_noise_the_rows_lie_on_the_truth_and_cover_the_range(truth, function):
    x, y = draw(30, truth=truth, range=("-1", "2*pi"), noise=0.0)
    np.testing.assert_allclose(y, function(x))
    assert (np.histogram(x, 30, (-1, 2 * np.pi))[0] == 1).all()


@pytest.mark.parametrize(
    ("law", "expected"), [("gaussian", stats.norm(0, 2)), ("student", stats.t(3, 0, 2 / 3**0.5))]
)
def test_noise_is_the_standard_deviation_under_either_law(law, expected):
    assert expected.std() == pytest.approx(2)
    _, y = draw(20_000, truth="0", noise=2.0, noise_law=law)
    assert stats.kstest(y, expected.cdf).pvalue > 0.01


def test_truths_are_swept_and_the_folder_runs_again(cli):
    truths = "dataset.truth=3,0.50,1+2*x"
    arguments = "dataset=curve", truths, "dataset.range=[-1,2*pi]", "dataset.noise=0"
    result = quick_run(*arguments)
    assert list(result.trials["dataset.truth"]) == ["3", "0.50", "1+2*x"]
    np.testing.assert_allclose(result.coefficients.coefficient, [3, 0, 0.5, 0, 1, 2], atol=1e-9)
    assert cli("dataset=curve", "dataset.truth=3,0.50", "output_dir=out", *QUIET)[0] == 0
    assert cli("rerun", "out")[:2] == (0, "Reproduced 2 trials: the numbers agree.\n")


def test_a_data_set_in_yaml_has_its_own_truth(project):
    (project / "mine/dataset").mkdir(parents=True)
    text = "generator: curve\ntruth: 2.5\nrange: [-0.5, 4]\nnoise: 0\ntarget: y\n"
    (project / "mine/dataset/flat.yaml").write_text(text)
    result = quick_run("--config-dir", "mine", "dataset=flat")
    assert result.trials["dataset.range"][0] == "[-0.5,4]"
    np.testing.assert_allclose(result.coefficients.coefficient, [2.5, 0], atol=1e-9)


def test_the_truth_is_known_to_the_figures():
    curves = quick_run("dataset=curve", "dataset.truth=x^2").exhibit("curves")
    truth = curves[curves.trial == -1]
    assert len(truth) > 100
    np.testing.assert_allclose(truth.y, truth.x**2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("dataset.truth=log(x)", "not finite at x = 0,"),
        ("dataset.truth=sqrt(x-0.5)", "not finite"),
        ("dataset.truth=log(abs(x)) dataset.range=[-1,2]", "not finite at x = 0,"),
        ("dataset.truth=tan(x) dataset.range=[0,3]", "not finite at x = 1.57"),
        ("dataset.truth=tan(x) dataset.range=[0,pi/2]", "not finite at x = 1.57"),
        ("dataset.truth=sin(t)", "uses 't', but its only variable is x"),
        ("dataset.truth=e^x", "exp(x)"),
        ("dataset.truth=2x", "2*x, not 2x"),
        ("dataset.truth=sine(x)", "Did you mean 'sin'?"),
        ("dataset.range=[2,1]", "the lower one first"),
        ("dataset.range=[0,x]", "two finite numbers"),
        ("dataset.range=0,1", "two ends in brackets"),
        ("dataset.range=[0,1,2]", "two ends in brackets"),
        ("dataset.noise_law=cauchy", "gaussian, student"),
        ("dataset.dimensions=3", "the one feature x"),
        ("dataset=sine dataset.truth=x", "dataset.truth applies to dataset=curve, not to sine"),
        ("dataset=houses dataset.range=[0,1]", "dataset.range applies to dataset=curve"),
        ("dataset=a.csv target=y dataset.noise_law=student", "curve, not to a.csv"),
    ],
)
def test_a_bad_curve_is_refused(arguments, message, refusal, project):
    (project / "a.csv").write_text("x,y\n" + "".join(f"{i},{i * i}\n" for i in range(20)))
    assert message in refusal("dataset=curve", *arguments.split(), *QUIET)


def test_a_study_keeps_its_rows_and_noise_on_a_curve():
    study = "experiment=overfitting", "degree=3"
    own, curve = quick_run(*study).trials, quick_run(*study, "dataset=curve").trials
    assert curve["dataset.n"][0] == own["dataset.n"][0] != 50
    assert curve.val_rmse[0] == pytest.approx(own.val_rmse[0])
