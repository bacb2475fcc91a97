"""Hydra composes the user's files, and every key in them is used or refused."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import hydra
import pytest
import yaml
from helpers import COMMAND, EVERY_SOLVER, QUICK, ROOT, quick_run

import regkit
from regkit import solvers, workflow
from regkit.config.solver_choice import Target
from regkit.config.values import Interval
from regkit.io.generators import GENERATORS
from regkit.models.registry import FAMILIES

HOUSES = "area,age,price\n" + "".join(
    f"{50 + 7 * i},{i * i % 11},{100 + 15 * i - i % 3}\n" for i in range(30)
)
MINE = ("--config-dir", "mine")
GLOBAL = "# @package _global_\n"
SVR = {"_target_": "sklearn.svm.SVR", "C": 3}
PLUGIN = """
import numpy as np
from regkit.plugins import POSITIVE, Draw, Generator, RowSolution, RowSolver, Setting, register

def draw(source, n, random):
    x = random.uniform(size=n)
    return Draw(x, 2 * x)

register(Generator("ramp", draw, target="height"))
register(RowSolver("damped", None, settings=[Setting("delta", 1.0, POSITIVE)]))
"""


@pytest.fixture(autouse=True)
def mine(project, monkeypatch):
    """A folder for the user's files. What they import and register is forgotten afterwards."""
    Path("mine").mkdir()
    Path("houses.csv").write_text(HOUSES)
    monkeypatch.setattr(sys, "path", list(sys.path))
    registries = [(own, dict(own)) for own in (GENERATORS, FAMILIES, solvers.REGISTRY)]
    yield
    for registry, before in registries:
        registry.clear()
        registry.update(before)
    for name in ("additions", "shrunk"):
        sys.modules.pop(name, None)


def write(name, text):
    path = Path("mine", name if "." in name else f"{name}.yaml")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def request(*arguments):
    """What the command line hands to the core."""

    class Handed(Exception):
        pass

    def stop(request):
        raise Handed(request)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(workflow, "execute", stop)
        with pytest.raises(Handed) as caught:
            regkit.run(*arguments, *MINE)
    return caught.value.args[0]


def grids(names, *arguments):
    return [[grid.get(name) for name in names.split()] for grid in request(*arguments).grids]


def test_a_study_extends_another_and_chooses_the_joblib_launcher():
    write("experiment/base", "defaults: [ridge]\ndegree: 4\nhydra: {launcher: {n_jobs: 1}}")
    write(
        "experiment/child",
        "defaults:\n- base\n- override /hydra/launcher: joblib\n- override /dataset: linear\n"
        "- override /hydra/job_logging: disabled\n"
        "cv: 3\nhydra: {run: {dir: here}, job: {chdir: false}, sweeper: {params: {seed: '1,2'}}}",
    )
    found = request("experiment=child")
    (grid,) = found.grids
    assert (found.run.n_jobs, found.run.output_dir, len(grid["lam"])) == (1, "here", 24)
    names = "dataset", "dataset.n", "degree", "cv", "seed"
    assert [grid[name] for name in names] == [["linear"], [15], [4], [3], [1, 2]]


def test_self_first_lets_the_included_study_win():
    write("experiment/late", "defaults: [_self_, ridge]\ndegree: 2\nseed: 3")
    assert grids("degree seed", "experiment=late") == [[[9], [3]]]


@pytest.mark.parametrize(
    "choice",
    [
        "defaults: [{override /dataset: homes}]",
        "defaults: [{dataset: homes}]",
        "defaults: [/dataset/homes]",
        "dataset: homes",
        "dataset: {name: homes}",
    ],
)
def test_a_study_names_its_data_and_drops_what_it_says_of_them_on_other_data(choice):
    write("dataset/homes.yml", "\ufeffpath: houses.csv\ntarget: price\nfeatures: [area]")
    write("experiment/s", f"{choice}\nfeatures: [age]\ndataset.header: true\ncv: 3")
    names = "dataset target features dataset.header cv"
    assert grids(names, "experiment=s") == [[["homes"], [("price",)], [("age",)], [True], [3]]]
    assert grids(names, "experiment=s", "dataset=linear") == [
        [["linear"], [("y",)], None, None, [3]]
    ]


def test_a_data_set_extends_another():
    write("dataset/big", "defaults: [linear]\nn: 999")
    assert grids("dataset.generator dataset.n", "dataset=big") == [[["linear"], [999]]]


@pytest.mark.parametrize("directive", ["", GLOBAL])
def test_a_solvers_file_applies_to_its_own_trials_only(directive):
    write("solver/gd", f"{directive}lr: 0.1")
    write("solver/fast", f"{directive}solver: sgd\nlr: 0.2")
    trials = quick_run(*MINE, "solver=gd,minibatch,fast", "epochs=2").trials
    assert list(trials.solver) == ["gd", "minibatch", "sgd"]
    assert trials.lr[0] == 0.1 != trials.lr[1] != trials.lr[2] == 0.2
    assert trials.selected.sum() == 1
    assert grids("lr", "solver=gd", "solver.lr=0.3") == [[[0.3]]]
    assert grids("lr", "experiment=loss_surface") == [[[0.15]]]
    assert grids("lr", "experiment=feature_scaling") == [[[0.1]]]


@pytest.mark.parametrize(
    "text",
    [
        "_target_: sklearn.svm.SVR\nC: 3",
        "# @package solver\n_target_: sklearn.svm.SVR\nC: 3",
        GLOBAL + "_target_: sklearn.svm.SVR\nC: ${degree}",
        GLOBAL + "solver:\n  _target_: sklearn.svm.SVR\n  C: 3",
        "defaults: [plain]\nC: 3",
    ],
)
def test_a_target_file_is_read_however_it_is_packaged(text):
    write("solver/plain", "_target_: sklearn.svm.SVR\nC: 1")
    write("solver/svr", text)
    assert grids("solver", "solver=knn,svr", "degree=3") == [[["knn", Target("svr", SVR)]]]


def test_a_target_names_a_module_in_the_config_dir_and_is_found_again():
    write("shrunk.py", "from sklearn.linear_model import Ridge\nclass Shrunk(Ridge): pass")
    write(
        "solver/pipe",
        "_target_: sklearn.pipeline.Pipeline\nsteps:\n- [last, {_target_: shrunk.Shrunk}]",
    )
    result = quick_run(*MINE, "solver=pipe", "pipe.last.alpha=0.1,1000", "n_jobs=1")
    assert result.trials.train_rmse[0] < result.trials.train_rmse[1]
    again = [*COMMAND, "rerun", result.folder, "--trust", "n_jobs=1"]
    assert "Reproduced 2 trials" in subprocess.check_output(again, text=True)


def test_a_solvers_file_has_its_own_sweep_which_a_study_can_replace():
    write("solver/svr", yaml.dump(SVR) + "hydra: {sweeper: {params: {solver.C: '1,10'}}}")
    write("experiment/s", "solver: knn,svr\nsvr.C: 5")
    assert grids("svr.C", "solver=knn,svr") == [[None], [[1, 10]]]
    assert grids("solver svr.C", "experiment=s") == [[["knn", Target("svr", SVR)], [5]]]


def test_shipped_solvers_have_files_and_share_one_grid():
    assert {path.stem for path in (ROOT / "conf" / "solver").iterdir()} >= {*EVERY_SOLVER, "auto"}
    every = sorted([*EVERY_SOLVER, "auto", "boosting", "forest"])
    assert grids("solver", "solver=glob(*)") == [[every]]
    assert grids("solver", "solver=sgd,glob(k*,exclude=knn),a.B") == [[["sgd", "kernel", "a.B"]]]


def test_a_released_folder_still_matches_its_command(cli):
    shutil.copytree(ROOT / "tests" / "stored" / "format_1", "sweep")
    command = yaml.safe_load(Path("sweep/config.yaml").read_text())["command"].split()[1:]
    assert cli(*command)[::2] == (0, "")


@pytest.mark.parametrize(
    ("arguments", "count"),
    [
        ("solver=normal,gd,knn,boosting degree=1,2 dataset=linear", 1),
        ("experiment=neighbors", 1),
        ("experiment=ridge dataset=linear", 1),
        ("experiment=ridge dataset=houses.csv,sine", 2),
        ("solver=fast,knn dataset=sine,linear seed=1,2 lam=${seed}", 2),
    ],
)
def test_hydra_composes_once_for_each_combination_of_files(monkeypatch, arguments, count):
    write("solver/fast", "solver: gd\nlr: 0.1")
    calls, compose = [], hydra.compose
    monkeypatch.setattr(hydra, "compose", lambda *a, **k: calls.append(a) or compose(*a, **k))
    request(*arguments.split())
    assert len(calls) == count


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("2,4", [2, 4]),
        ("1,1.0,1,null,sqrt,'5'", [1, 1.0, None, "sqrt", "5"]),
        ("[32,32]", [[32, 32]]),
        ("[8],[8,8]", [[8], [8, 8]]),
        ("choice(['a b'],{k:'v'})", [["a b"], {"k": "v"}]),
        ("interval(1,5)", [Interval(1.0, 5.0)]),
        ("0,tag(log,interval(0.1,10))", [0, Interval(0.1, 10.0, log=True)]),
        ("int(interval(1,5))", [Interval(1.0, 5.0, integer=True)]),
        ("tag(log,int(interval(1,5)))", [Interval(1.0, 5.0, True, True)]),
    ],
)
def test_own_parameters_follow_hydras_grammar_and_are_printed_so(cli, typed, values):
    arguments = "solver=sklearn.svm.SVR", f"solver.p={typed}"
    assert repr(grids("SVR.p", *arguments)) == repr([[values]])
    write("experiment/printed", cli(*arguments, "--cfg", "job")[1])
    assert repr(grids("SVR.p", "experiment=printed")) == repr([[values]])


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("boosting.max_depth: 3", [3]),
        ("boosting: {max_depth: 3}", [3]),
        ("solver: {max_depth: 3}", [3]),
        ("boosting.max_depth: [3, 3]", [[3, 3]]),
        ("boosting.max_depth: 2,4", [2, 4]),
        ("hydra: {sweeper: {params: {boosting.max_depth: 'range(2,4)'}}}", [2, 3]),
    ],
)
def test_own_parameters_in_yaml(text, values):
    write("experiment/s", f"defaults: [{{override /solver: boosting}}]\n{text}")
    assert grids("solver boosting.max_depth", "experiment=s") == [[["boosting"], values]]
    assert grids("boosting.max_depth", "experiment=s", "~boosting.max_depth") == [[None]]


def test_printed_settings_are_a_study_with_the_same_targets_and_intervals(cli):
    write("solver/svr", yaml.dump(SVR))
    arguments = "dataset=houses.csv", "solver=normal,svr", "lam=tag(log,interval(0.1,10))"
    printed = cli(*MINE, *arguments, "--cfg", "job")[1]
    assert "lam: tag(log,interval(0.1,10))\n" in printed
    assert yaml.safe_load(printed)["svr"] == SVR
    Path("mine/solver/svr.yaml").unlink()
    write("experiment/printed", printed)
    assert grids("solver lam dataset.path", "experiment=printed") == [
        [
            ["normal", Target("svr", SVR)],
            [Interval(0.1, 10, log=True)],
            [str(Path("houses.csv").absolute())],
        ]
    ]


def test_yaml_is_interpolated_and_what_is_typed_is_not(monkeypatch):
    Path("data").mkdir()
    Path("data/x.csv").write_text(HOUSES)
    monkeypatch.setenv("DATA", str(Path("data").absolute()))
    monkeypatch.setenv("RATE", "0.5")
    path = [str(Path("data/x.csv").absolute())]
    write("dataset/env", "path: ${oc.env:DATA}/x.csv\ntarget: price\nfeatures: ['\\${a}']")
    assert grids("dataset.path features", "dataset=env") == [[path, [("${a}",)]]]
    write(
        "experiment/s",
        "dataset: ${hydra:runtime.cwd}/data/x.csv\nlr: ${oc.env:RATE}\nlam: ${lr}\n"
        "description: About ${target}",
    )
    assert grids("dataset.path lam target description", "experiment=s", "target=${seed}") == [
        [path, [0.5], [("${seed}",)], ["About ${seed}"]]
    ]
    typed = "${oc.env:DATA}/x.csv"
    assert grids("dataset.path", f"dataset={typed}") == [[[str(Path(typed).absolute())]]]


def test_formulas_reach_the_core_as_typed():
    features = ("educ", "exper^2", "female*married", "log(a)")
    arguments = "target=log(wage)", f"features=[{','.join(features)}]"
    assert grids("target features", *arguments) == [[[("log(wage)",)], [features]]]


def test_a_later_layer_gives_what_is_required():
    write("experiment/s", "defaults: [{override /dataset: '???'}]\nlam: ???")
    write("solver/svr", "_target_: sklearn.svm.SVR\nC: ???")
    arguments = "experiment=s", "lam=2", "dataset=houses.csv", "solver=svr", "svr.C=3,4"
    assert grids("lam solver svr.C", *arguments) == [[[2], [Target("svr", SVR)], [3, 4]]]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("lam: ???", "lam is ??? in a YAML file"),
        ("dataset: {n: '???'}", "Add dataset.n=VALUE"),
        ("dataset: ???", "Add dataset=VALUE"),
        ("hydra: {sweeper: {params: {lam: '???'}}}", "Add lam=VALUE"),
        ("solver: {_target_: sklearn.svm.SVR, C: '???'}", "Add SVR.C=VALUE"),
        ("svr: {_target_: sklearn.svm.SVR}", "nothing runs it. Add solver=svr"),
        ("degre: 1", "s.yaml: 'degre' is not a setting"),
        ("dataset: {rows: 5}", "'dataset.rows' is not a setting"),
        ("boostin: {max_depth: 5}", "boostin.max_depth is for a solver that"),
        ("hydra: {job: {chdir: true}}", "hydra.job.chdir=True has no effect"),
        ("hydra: {sweeper: {n_trials: 5}}", "hydra.sweeper.n_trials=5 has no effect"),
        ("hydra: {sweeper: {params: [1]}}", "needs lines such as"),
        ("hydra: {run: {dir: a}, sweep: {dir: b}}", "Keep one"),
        ("hydra: {sweeper: {params: {experiment: 'a,b'}}}", "cannot sweep experiment"),
        ("defaults: [{override /hydra/launcher: ray}]", "n_jobs"),
        ("defaults: [{override /hydra/job_logging: stdout}]", "has no effect"),
        ("defaults: [ridg]", "Did you mean 'ridge'?"),
        ("defaults: [s]", "includes its own file"),
        ("defaults: ridge", "needs a list"),
        ("defaults: [3]", "cannot compose"),
        ("grids: {degree: 1}", "list of mappings"),
        ("grids: [{degre: 1}]", "Did you mean 'degree'?"),
        ("lam: ${lr}\nlr: ${lam}", "lam refers to lr refers to lam"),
        ("lam: ${nothing}", "Cannot resolve lam=${nothing}"),
        ("dataset: ${oc.env:REGKIT_UNSET}/x.csv", "REGKIT_UNSET"),
        ("plugins: nowhere.py", "no file nowhere.py"),
        ("- 1", "setting: value"),
        ("lam: [1", "not readable as YAML"),
    ],
)
def test_a_bad_study_gets_one_line_and_leaves_nothing(refusal, text, words):
    write("experiment/s", text)
    assert words in refusal(*MINE, "experiment=s")
    assert not Path("outputs").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("degree=range(0,5,0)", "step of 0"),
        ("lam=range(0,5,0.0)", "step of 0"),
        ("neighbors=1,3,5", "Add solver=knn"),
        ("solver=knn,boosting solver.max_depth=2", "as in boosting.max_depth"),
        ("solver=glob(z*)", "matches none"),
        ("solver=gd", "Did you mean 'lr'?"),
        ("lam=tag(lg,interval(1,2))", "only log"),
        ("lam=interval(1,2) lr=${lam}", "no single value"),
        ("hydra.job.name=x", "Remove it"),
        ("--config-name nothing", "no nothing.yaml"),
        ("solver=nameless", "nameless.yaml needs a _target_"),
        ("solver=namless", "Did you mean 'nameless'?"),
        ("experiment=", "has no value"),
        ("auto", "needs a file"),
        ("auto target=price", "needs a file"),
        ("auto houses.csv dataset=sine", "sets dataset itself"),
        ("-sc install=tcsh", "bash, zsh or fish"),
    ],
)
def test_bad_arguments_get_one_line_and_leave_nothing(refusal, arguments, words):
    write("solver/gd", "lrr: 0.1")
    write("solver/nameless", "lr: 0.1")
    assert words in refusal(*arguments.split(), *MINE)
    assert not Path("outputs").exists()


def test_run_refuses_to_print_the_settings():
    with pytest.raises(regkit.RegkitError, match="cannot take --cfg job"):
        regkit.run("--cfg", "job")
    assert not Path("outputs").exists()


@pytest.mark.parametrize(
    "text",
    [
        "dataset: linear\nlr: 0.5\nseed: 3",
        "defaults: [_self_, {dataset: linear}]\nlr: 0.5\nseed: 3",
        "defaults: [_self_, config, {override dataset: linear}]\nseed: 3",
        "defaults: [_self_, {override dataset: linear}]\nseed: 3",
        "defaults: [_self_, {experiment: lasso}]\nseed: 3",
    ],
)
def test_a_primary_config_of_the_users_own(text):
    write("start", text)
    write("solver/fast", "solver: gd\nlr: 0.1")
    assert grids("dataset seed", "--config-name", "start") == [[["linear"], [3]]]
    arguments = "-cn", "start.yaml", "experiment=ridge", "solver=fast"
    assert grids("dataset degree lr seed", *arguments) == [[["sine"], [9], [0.1], [3]]]


def test_config_path_replaces_the_primary_config_and_config_dir_does_not(refusal):
    write("config", "defaults: [{dataset: '???'}, {experiment: ridge}, _self_]\ndegree: 2")
    assert grids("experiment degree") == [[[None], [1]]]
    assert grids("experiment degree", "--config-path", "mine") == [[["ridge"], [2]]]
    assert "You must specify 'dataset'" in refusal("--config-path", "mine", "experiment=none")


def test_groups_of_the_users_own_are_swept_and_follow_interpolated_defaults():
    write("validation/strict", GLOBAL + "cv: 10")
    write("validation/loose", GLOBAL + "cv: 2")
    assert grids("cv", "+validation=strict,loose") == [[[10]], [[2]]]
    write("tuned/gd", GLOBAL + "epochs: 7")
    write("start", "defaults: [config, {optional tuned: '${solver}'}]")
    assert grids("solver epochs", "-cn", "start", "solver=sgd,gd") == [
        [["sgd"], None],
        [["gd"], [7]],
    ]


def test_alternative_grids_compete_in_one_problem_under_the_command_line():
    write(
        "experiment/s",
        "scaling: minmax\ngrids:\n- degree: 1,2\n- {solver: knn, neighbors: [3, 4], scaling: none}",
    )
    trials = quick_run(*MINE, "experiment=s").trials
    assert list(zip(trials.solver, trials.scaling, strict=True)) == [
        *[("normal", "minmax")] * 2,
        *[("knn", "none")] * 2,
    ]
    assert trials.selected.sum() == 1
    trials = quick_run(*MINE, "experiment=s", "scaling=standard", "neighbors=9").trials
    assert list(trials.scaling) == ["standard"] * 3


def test_a_typed_solver_replaces_a_studys_with_its_parameters():
    write("experiment/s", "solver: boosting\nboosting.max_depth: 2\nforst.max_depth: 2")
    names = "boosting.max_depth forst.max_depth"
    assert grids(names, "experiment=s", "solver=knn") == [[None, [2]]]


def test_auto_is_short_for_the_study_on_a_file(cli):
    write("experiment/auto", "grids: [{degree: '1,2'}, {solver: knn}]")
    trials = regkit.run("auto", "houses.csv", "target=price", *MINE, *QUICK).trials
    assert list(trials.solver) == ["normal", "normal", "knn"]
    short = cli("auto", *MINE, "houses.csv", "target=price", "--cfg", "job")
    assert short == cli(*MINE, "experiment=auto", "dataset=houses.csv", "target=price", "-c", "job")
    assert "regkit auto FILE" in cli("--help")[1]


@pytest.mark.parametrize(
    ("file", "study", "typed"),
    [
        ("additions.py", "", "plugins=mine/additions.py"),
        ("additions.py", "", "plugins=[additions]"),
        ("additions.py", "plugins: additions.py", "seed=0"),
        ("experiment/additions.py", "plugins: [additions.py]", "seed=0"),
    ],
)
def test_plugins_are_loaded_before_their_names_are_needed(file, study, typed):
    write(file, PLUGIN)
    write("experiment/s", f"defaults: [{{override /solver: damped}}]\n{study}")
    write("solver/soft", "solver: damped\ndelta: 2")
    found = request("experiment=s", typed, "dataset=ramp")
    assert found.run.plugins == (str(Path("mine", file).resolve()),)
    names = "dataset.generator", "target", "solver"
    assert [found.grids[0][name] for name in names] == [["ramp"], [("height",)], ["damped"]]
    assert grids("solver damped.delta", "solver=soft") == [[["damped"], [2]]]


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("regkit experiment=ri", "experiment=ridge"),
        ("regkit solver=normal,k", "solver=normal,kernel solver=normal,knn"),
        ("regkit --config-dir mine solver=f", "solver=fast solver=forest"),
        ("regkit dataset=hou", "dataset=houses dataset=houses.csv"),
        ("regkit penalty=", "penalty=elastic_net penalty=lasso penalty=ridge"),
        ("regkit pre", "predict"),
        ("regkit degree=1 ban", "bandwidth="),
        ("regkit predict ", ""),
    ],
)
def test_tab_completion(cli, monkeypatch, line, offers):
    write("solver/fast", "solver: gd")
    monkeypatch.setenv("COMP_LINE", line)
    assert cli("-sc", "query=bash") == (0, f"{offers}\n", "")


@pytest.mark.skipif(sys.platform == "win32", reason="needs bash")
def test_bash_completes_through_the_installed_script():
    script = """
        eval "$(regkit -sc install=bash)"
        complete -p regkit
        COMP_LINE='regkit experiment=overf' COMP_CWORD=1 hydra_bash_completion
        echo "${COMPREPLY[@]}"
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    out = subprocess.check_output(
        ["bash", "-c", script], env=os.environ | {"PATH": path}, text=True
    )
    assert out.endswith("-F hydra_bash_completion regkit\nexperiment=overfitting\n")
