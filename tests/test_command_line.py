import subprocess
import sys
from pathlib import Path

import hydra
import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import COMMAND, QUICK, ROOT, quick_run

import regkit
from regkit.config.schema import SETTINGS

HOUSES = "area,age,price\n" + "".join(
    f"{50 + 7 * i},{i * i % 11},{100 + 15 * i - i % 3}\n" for i in range(30)
)


@pytest.fixture(autouse=True)
def houses(project):
    Path("houses.csv").write_text(HOUSES)
    Path("infinite.csv").write_text(HOUSES.replace("\n64,", "\ninf,"))


def test_the_main_job_answers_and_leaves_its_folder(cli, data):
    grid = "features=[horsepower]", "degree=range(0,11)", "lam=logspace(-6,2,20)"
    code, out, error = cli("-m", f"dataset={data}/textbook/auto.csv", "target=mpg", *grid)
    (folder,) = Path("outputs/auto").iterdir()
    trials = pd.read_csv(folder / "trials.csv")
    assert (code, error, len(trials)) == (0, "", 220)
    assert trials.lam[:20].tolist() == np.logspace(-6, 2, 20).tolist()
    assert trials.selected.idxmax() == trials.val_mse.idxmin()
    for words in (
        "mpg = ",
        "*horsepower^2",
        f"Test RMSE {trials.test_rmse.max():.3g} (95% interval",
        "edge of the grid",
        str(folder),
    ):
        assert words in out
    figures = {"error_by_degree", "error_by_lam", "heatmap", "learning_curve", "fit"}
    assert {path.stem for path in folder.glob("plots/*.png")} == figures


def test_what_is_loaded_is_what_was_run():
    ran = regkit.run("solver=normal,minibatch,knn", "degree=1,2", "center=auto,true", "epochs=5")
    loaded = regkit.load(ran.folder)
    for name in ("trials", "coefficients", "history", "trajectory"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(ran, name), check_exact=True)
    assert (loaded.best.predict([[0.3]]), repr(loaded)) == (ran.best.predict([[0.3]]), repr(ran))
    assert loaded.figures.keys() == ran.figures.keys()
    assert "<table" in loaded._repr_html_()
    assert loaded.figures["fit"]._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("alpha=1", "The learning rate is 'lr'; the penalty's strength is 'lam'"),
        ("lambda=1", "'lam'"),
        ("degre=2", "Did you mean 'degree'?"),
        ("dataset=houses.csv target=prize", "no column 'prize'. Did you mean 'price'?"),
        ("dataset=houses.csv", "target=NAME"),
        ("dataset=house.csv target=price", "Did you mean 'houses.csv'?"),
        ("dataset=sin", "Did you mean 'sine'?"),
        ("dataset=infinite.csv target=price", "row 4, column 'area'"),
        ("dataset=houses.csv target=price dataset.n=5", "generated data"),
        ("dataset=houses.csv target=price features=[price]", "give the answer away"),
        ("experiment=ridg", "Did you mean 'ridge'?"),
        ("lam=-1", "lam=-1 is not a number of 0 or more"),
        ("lam=nan", "lam=nan"),
        ("degree=2.5", "whole number"),
        ("degree=range(3,3)", "empty"),
        ("degree=range(0", "not a value or a sweep"),
        ("lam=logspace(1,2)", "two exponents and a count"),
        ("solver=sdg", "Did you mean 'sgd'?"),
        ("dataset.n=4", "too few for 5 folds"),
        ("dataset=linear dataset.dimensions=50 degree=5", "3,478,761 terms"),
        ("dataset=linear dataset.n=40000 dataset.dimensions=50 degree=3", "GiB"),
        ("seed=range(0,1000) lam=logspace(-6,2,1000)", "1,000,000 trials"),
        ("hydra/launcher=ray", "n_jobs"),
        ("hydra/sweeper=optuna", "cluster"),
        ("n_jobs=1,2", "cannot be swept"),
        ("tracking_uri=ftp://x", "not an address of MLflow"),
        ("houses.csv", "dataset=FILE"),
        ("--frobnicate", "--help"),
        ("predict nowhere houses.csv", "no model.json"),
        ("rerun .", "not a sweep's folder"),
        ("ui", "no MLflow store"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(refusal, arguments, words):
    assert words in refusal(*arguments.split())
    assert not Path("outputs").exists()


def with_imports(*commands):
    """What a new process prints for these commands, and the modules that it then has."""
    script = f"import sys, regkit.cli.main as m; [*map(m.main, {commands})]; print(*sys.modules)"
    return subprocess.check_output([sys.executable, "-X", "utf8", "-c", script], encoding="utf-8")


def test_help_lists_every_setting_without_heavy_imports():
    out = with_imports(["--help"], ["degre=1"])
    assert all(f"\n  {name}" in out for name in SETTINGS)
    assert not {"numpy", "hydra"} & set(out.split())


def test_a_tracked_sweep_imports_neither_mlflow_nor_scikit_learn():
    out = with_imports(["degree=1,2"])
    assert "MLflow" in out
    assert not {"mlflow", "sklearn", "numba"} & set(out.split())


def test_greek_letters_and_hydras_flags_are_understood():
    arguments = (
        "solver=gd",
        "α=0.1,0.2",
        "-m",
        "λ=0,logspace(0,1,2)",
        "hydra/launcher=joblib",
        "+epochs=3",
    )
    trials = quick_run(*arguments).trials
    assert list(zip(trials.lam, trials.lr, strict=True)) == [
        (a, b) for a in (0, 1, 10) for b in (0.1, 0.2)
    ]


def test_a_diverging_trial_is_recorded_and_fails_the_run_only_if_all_do(cli):
    assert cli("solver=gd", "lr=0.1,1000", "output_dir=some")[0] == 0
    trials = pd.read_csv("some/trials.csv")
    assert list(trials.status) == ["ok", "diverged"]
    assert list(trials.val_mse.isna()) == [False, True]
    assert cli("solver=gd", "lr=1000,2000")[0] == 1


def test_the_answer_tells_of_centring_and_of_running_out_of_epochs(cli):
    Path("years.csv").write_text("year,y\n" + "".join(f"{2000 + i},{i * i}\n" for i in range(20)))
    out = cli("dataset=years.csv", "target=y", "degree=2", "solver=gd", "epochs=1", *QUICK)[1]
    assert "Centred 'year'" in out
    assert "selected trial is not_converged" in out


def test_each_swept_study_runs_its_own_grid_and_the_command_line_wins():
    trials = quick_run("-m", "experiment=ridge,lasso").trials
    assert trials.groupby("experiment").size().to_dict() == {"ridge": 24, "lasso": 90}
    assert list(quick_run("experiment=overfitting", "degree=2,3").trials.degree) == [2, 3]


def test_settings_equal_a_full_compose_by_hydra(cli):
    overrides = [
        "dataset=linear",
        "dataset.n=33",
        "lam=1e-3",
        "batch_size=${dataset.n}",
        "degree=2",
    ]
    ours = yaml.safe_load(cli(*overrides, "--cfg", "job")[1])
    with hydra.initialize_config_dir(str(ROOT / "conf"), version_base="1.3"):
        theirs = hydra.compose("config", [*overrides, "~solver"])
        assert (
            yaml.safe_load(cli(*overrides, "--cfg", "job")[1]) == ours
        )  # inside another Hydra program
        assert hydra.compose("config", ["~solver"]).degree == 1
    assert ours["target"] == [theirs.dataset.target]
    assert all(ours[key] == theirs[key] for key in theirs if key != "dataset")
    assert all(
        ours["dataset"][key] == theirs.dataset[key] for key in theirs.dataset if key != "target"
    )


def test_an_interpolation_follows_a_sweep():
    trials = quick_run("degree=1,2", "lam=${degree}").trials
    assert list(trials.lam) == list(trials.degree) == [1, 2]
    assert trials.selected.sum() == 1


def test_users_add_data_sets_and_studies(cli, refusal):
    for name, text in {
        "dataset/homes.yaml": "path: houses.csv\ntarget: price\nfeatures: [area]\n",
        "experiment/mine.yaml": "# @package _global_\ndefaults:\n  - override /dataset: homes\n"
        "  - override /solver: cd\ndescription: My study.\nlam: 1e-3\n"
        "hydra:\n  sweeper:\n    params:\n      degree: 1,2\n",
        "experiment/both.yaml": "hydra:\n  sweeper:\n    params:\n      dataset: sine,homes\n",
        "experiment/typo.yaml": "degre: 1\n",
    }.items():
        (path := Path("my conf", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    result = quick_run("--config-dir", "my conf", "experiment=mine")
    assert result.trials[["solver", "degree", "lam"]].to_numpy().tolist() == [
        ["cd", 1, 1e-3],
        ["cd", 2, 1e-3],
    ]
    assert set(result.coefficients.term) == {"intercept", "area", "area^2"}
    both = quick_run("--config-dir", "my conf", "experiment=both")
    assert list(both.trials.target) == ["y", "price"]
    assert "My study." in cli("studies", "--config-dir", "my conf")[1]
    assert "Did you mean 'degree'?" in refusal("--config-dir", "my conf", "experiment=typo")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_long_work_shows_a_progress_bar_on_a_terminal():
    import os
    import pty
    import termios

    from helpers import started

    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    slow = "solver=sgd", "epochs=3000", "tol=0", "dataset.n=3000", "degree=range(1,40)", "n_jobs=1"
    with started([*COMMAND, *slow, *QUICK], stderr=terminal):
        os.close(terminal)
        seen = b""
        while b"fit" not in seen:
            seen += os.read(screen, 1024)
    assert b"%|" in seen
