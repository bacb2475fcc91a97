"""What is damaged is named and made again, and what fails takes nothing else with it."""

import os
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from helpers import COMMAND, ROOT, client, files_in, hinted_command, quick_run, runs_of

import regkit
from regkit.analysis.exhibits import EXHIBITS
from regkit.report.figures import style
from regkit.report.figures.selection import fit

SWEEP = ("degree=1,2,3", "output_dir=sweep")
DAMAGES = {
    "missing": Path.unlink,
    "empty": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-7]),
    "cut at a line": lambda path: path.write_bytes(
        b"".join(path.read_bytes().splitlines(keepends=True)[:-1])
    ),
}


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("file", ["model.json", "trials.csv", "coefficients.csv", "summary.json"])
def test_a_damaged_file_is_named_and_rebuilt(cli, refusal, file, damage):
    regkit.run(*SWEEP, "plots=false")
    before = files_in("sweep")
    DAMAGES[damage](Path("sweep", file))
    with pytest.raises(regkit.RegkitError, match=file):
        regkit.load("sweep")
    error = refusal("rerun", "sweep")
    assert file in error
    if file == "model.json":
        Path("new.csv").write_text("x\n0.5\n")
        assert refusal("predict", "sweep", "new.csv") == error
    code, _, error = cli(*hinted_command(error))
    assert (code, file in error) == (0, True)
    assert files_in("sweep") == before


def test_resume_rebuilds_figures_and_the_report(cli):
    regkit.run(*SWEEP, "tracking_uri=none")
    before = files_in("sweep")
    for file in ("report.html", "plots/fit.png", "plots/data/points_0.csv"):
        DAMAGES["cut"](Path("sweep", file))
        assert file in cli("resume", "sweep")[2]
        assert files_in("sweep") == before


def test_a_missing_model_of_several_is_named(refusal):
    quick_run(*SWEEP, "seed=0,1")
    Path("sweep/model_1.json").unlink()
    assert "model_1.json is missing" in refusal("predict", "sweep", "new.csv", "--problem", 1)


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_config_is_named(refusal, damage):
    quick_run(*SWEEP)
    DAMAGES[damage](Path("sweep/config.yaml"))
    for command in ("rerun", "resume"):
        assert f"{Path('sweep/config.yaml')} is " in refusal(command, "sweep")


def test_a_cut_table_of_format_1_is_named():
    folder = Path(shutil.copytree(ROOT / "tests" / "stored" / "format_1", "sweep"))
    DAMAGES["cut"](folder / "trials.csv")
    with pytest.raises(regkit.RegkitError, match=r"trials\.csv is damaged"):
        regkit.load(folder)


def test_resume_leaves_a_whole_folder_of_format_1_as_it_is(cli):
    before = files_in(shutil.copytree(ROOT / "tests" / "stored" / "format_1", "sweep"))
    assert cli("resume", "sweep")[::2] == (0, "")
    assert before.items() <= files_in("sweep").items()


def interrupt_before_the_report(cli, monkeypatch, *settings):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("regkit.store.folder.Folder.write_results", interrupt)
        assert cli(*SWEEP, *settings, "plots=false", "tracking_uri=none")[0] == 130


def test_a_damaged_journal_is_named_and_changes_no_number(cli, monkeypatch):
    interrupt_before_the_report(cli, monkeypatch)
    lines = Path("sweep/.journal").read_bytes()
    Path("sweep/.journal").write_bytes(lines.replace(b'"<f8"', b'">f8"', 1) + b"\n5\n[1")
    code, _, error = cli("resume", "sweep")
    assert (code, ".journal had 3 unreadable lines" in error) == (0, True)
    pd.testing.assert_frame_equal(regkit.load("sweep").trials, quick_run(SWEEP[0]).trials)


def test_a_journal_without_its_config_is_not_taken_for_another_sweeps(cli, monkeypatch):
    interrupt_before_the_report(cli, monkeypatch, "seed=7")
    Path("sweep/config.yaml").unlink()
    pd.testing.assert_frame_equal(quick_run(*SWEEP).trials, quick_run(SWEEP[0]).trials)


def test_failed_trials_are_tried_again_without_the_journal(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("regkit.models.polynomial.family.PolynomialFits.__init__", lambda *_: 1 / 0)
        assert set(quick_run(*SWEEP).trials.status) == {"failed"}
    Path("sweep/.journal").unlink()
    assert cli("resume", "sweep")[0] == 0
    assert set(regkit.load("sweep").trials.status) == {"ok"}


@pytest.mark.parametrize("stage", ["numbers", "drawing", "saving"])
def test_a_failing_figure_is_the_only_loss(cli, monkeypatch, stage):
    save, lost = style.Plot.save, "learning_curve" if stage == "numbers" else "fit"
    if stage == "numbers":
        monkeypatch.setitem(EXHIBITS, lost, lambda result: [result.analysis(lambda _: 1 / 0, [])])
    elif stage == "drawing":
        monkeypatch.setattr(fit, lost, lambda view: 1 / 0)
    else:
        monkeypatch.setattr(
            style.Plot, "save", lambda plot, *to: 1 / 0 if "R²" in plot.finding else save(plot, *to)
        )
    code, _, error = cli(*SWEEP)
    note = f"The figure {lost} could not be drawn (ZeroDivisionError: division by zero)."
    assert (code, error) == (0, f"warning: {note}\n")
    assert note in Path("sweep/report.html").read_text("utf-8")
    others = {"error_by_degree", "fit", "learning_curve"} - {lost}
    assert {path.stem for path in Path("sweep/plots").glob("*.png")} == others
    assert len(runs_of(client(), "sine")[1]) == 3
    if stage != "saving":
        with pytest.warns(UserWarning, match=f"The figure {lost} could not"):
            assert set(quick_run(SWEEP[0]).figures) == others


def test_a_read_only_install_with_no_home_runs_a_lasso(project):
    """Permissions do not bind root, so a file stands where each cache's folder would go."""
    for folder in ("regkit", "conf", "experiments"):
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / folder, Path("install", folder), ignore=ignored)
    for package in list(Path("install").rglob("__init__.py")):
        package.with_name("__pycache__").touch()
    Path("file").touch()
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "NUMBA_", "MPL"))}
    env = kept | {"HOME": str(project / "file" / "home"), "PYTHONPATH": str(project / "install")}
    command = [*COMMAND, "penalty=lasso", "degree=5", "output_dir=sweep"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert (done.returncode, "warning:" in done.stderr) == (0, False), done.stderr
    assert set(regkit.load("sweep").trials.status) == {"ok"}
    assert Path("sweep/mlflow.json").exists()
