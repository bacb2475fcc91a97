"""Every setting but the models' parameters, and the look-up of any setting by its name."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeVar

from regkit.config import values as kinds
from regkit.config.parameters import PARAMETER_SECTIONS, PARAMETERS
from regkit.config.setting import Setting, setting, settings_of
from regkit.config.values import Interval, choice, integer
from regkit.errors import RegkitError, did_you_mean

T = TypeVar("T")


def _formula(value: Any) -> str:
    """YAML reads a constant formula, such as 3, as a number."""
    if isinstance(value, bool) or not isinstance(value, str | Real):
        raise TypeError
    return str(value).strip()


def _ends(value: Any) -> tuple[str, str]:
    """They stay text, since an end may be a formula such as 2*pi."""
    if not isinstance(value, list | tuple):
        raise TypeError
    low, high = map(_formula, value)
    return low, high


_TRUTH = kinds.Kind("a formula in x, such as sin(2*pi*x)", _formula, "name")
_RANGE = kinds.Kind("two ends in brackets, such as [-1,1] or [0,2*pi]", _ends, "names")


@dataclass(frozen=True)
class Source:
    """Where the rows come from"""

    name: str = setting("sine", kinds.TEXT, "A name from conf/dataset/, or a file's path.")
    path: str | None = setting(None, kinds.TEXT, "The file behind a named data set.")
    generator: str | None = setting(None, kinds.TEXT, "The generator behind a named data set.")
    n: int | None = setting(None, integer(1), "Rows to generate.")
    noise: float | None = setting(None, kinds.NON_NEGATIVE, "The noise's standard deviation.")
    dimensions: int | None = setting(None, integer(1), "Features of the linear generator.")
    informative: int | None = setting(None, integer(0), "How many of those affect the target.")
    truth: str | None = setting(None, _TRUTH, "The formula in x behind dataset=curve.")
    range: tuple[str, str] | None = setting(None, _RANGE, "Where its x lies, such as [0,2*pi].")
    noise_law: str | None = setting(
        None, choice("gaussian", "student"), "The law of its noise; student has heavy tails."
    )
    decimal: str | None = setting(None, choice("point", "comma"), "The file's decimal mark.")
    header: bool | None = setting(None, kinds.FLAG, "Whether the file has a row of names.")
    sheet: str | None = setting(None, kinds.TEXT, "The workbook's sheet.")
    encoding: str | None = setting(
        None, kinds.ENCODING, "The file's encoding, if not UTF-8, UTF-16 or Windows-1252."
    )
    na_values: tuple[str, ...] | None = setting(
        None, kinds.MARKS, "Further marks of a missing value, such as [-200,':']."
    )
    day_first: bool | None = setting(None, kinds.FLAG, "Whether 01/02/2024 is in February.")

    def __post_init__(self) -> None:
        is_curve = (self.generator or self.name) == "curve" and not self.path
        for name in ("truth", "range", "noise_law"):
            if getattr(self, name) is not None and not is_curve:
                raise RegkitError(
                    f"dataset.{name} applies to dataset=curve, not to {self.name}. Set"
                    f" dataset=curve, or leave dataset.{name} out."
                )


@dataclass(frozen=True)
class Columns:
    """Which columns play which part"""

    target: tuple[str, ...] | None = setting(
        None, kinds.NAMES, "The column(s) to predict, or a formula such as log(wage)."
    )
    features: tuple[str, ...] | None = setting(
        None,
        kinds.NAMES,
        "Columns or formulas to predict from; by default, every column with no other role.",
    )
    categorical: tuple[str, ...] | None = setting(
        None, kinds.NAMES, "Features to read as categories whatever they hold."
    )
    unpenalized: tuple[str, ...] | None = setting(
        None, kinds.NAMES, "Features whose own terms no penalty reaches, such as controls."
    )
    derived: tuple[tuple[str, str], ...] | None = setting(
        None, kinds.FORMULAS, "New columns from arithmetic: {area:'frontage*depth'}."
    )
    dates: str = setting(
        "skip", choice("skip", "calendar"), "calendar makes a date a trend, a weekday and a season."
    )
    lags: int | None = setting(None, integer(1), "Predict from this many past values of a series.")
    horizon: int = setting(1, integer(1), "How many next values to predict under lags.")
    time_column: str | None = setting(
        None, kinds.COLUMN, "Orders the rows under lags and split=time; by default, the dates."
    )
    max_terms: Any = setting(
        None,
        integer(2).otherwise("auto"),
        "Lower any degree that would make more terms than this; auto suits the number of rows.",
    )
    missing: str = setting("drop", choice("drop", "median"), "What to do with gaps in features.")
    sample_weight: str | None = setting(None, kinds.COLUMN, "A column of row weights.")
    weight_kind: str = setting(
        "relative",
        choice("relative", "count"),
        "For standard errors: weights of any scale, or counts of repeated rows.",
    )
    groups: str | None = setting(None, kinds.COLUMN, "A column whose groups stay together.")
    split_column: str | None = setting(None, kinds.COLUMN, "A column of train, val and test.")


@dataclass(frozen=True)
class Validation:
    """How trials are validated and selected"""

    test_size: float = setting(0.2, kinds.SHARE, "The share of rows held out for one final score.")
    cv: Any = setting(
        5, kinds.FOLDS, "Folds, or loo, holdout, none; auto suits the number of rows."
    )
    split: str = setting(
        "auto",
        choice("auto", "shuffle", "blocks", "time"),
        "How rows are dealt out; auto is time under lags, else shuffle.",
    )
    nested: int | None = setting(
        None, kinds.OUTER_FOLDS, "Outer folds that score the whole selection."
    )
    select: str = setting("min", choice("min", "one_se"), "The rule that picks a trial.")
    refit: bool = setting(False, kinds.FLAG, "After the test score, fit the model to all the rows.")
    checks: bool = setting(True, kinds.FLAG, "Baselines, verdicts, checks and importance.")
    errors: str = setting(
        "robust",
        choice("robust", "classical"),
        "Behind confidence intervals and p-values; robust is HC3, or clustered under groups.",
    )
    n_trials: int | None = setting(
        None, integer(1), "How many values to draw where a setting is an interval(...)."
    )
    seed: int = setting(0, integer(0, 2**63 - 1), "Fixes generated data, splits and shuffles.")


@dataclass(frozen=True)
class Run:
    """The run as a whole"""

    experiment: str | None = setting(None, kinds.TEXT, "A study; `regkit studies` lists them.")
    description: str | None = setting(None, kinds.TEXT, "What the sweep is meant to show.")
    name: str | None = setting(
        None, kinds.TEXT, "The MLflow experiment; by default the study's or data set's name."
    )
    output_dir: str | None = setting(None, kinds.TEXT, "The folder; by default outputs/NAME/TIME.")
    tracking_uri: str | None = setting(
        None, kinds.TEXT, "Else MLFLOW_TRACKING_URI, else sqlite:///outputs/mlflow.db; none is off."
    )
    plots: bool = setting(True, kinds.FLAG, "Draw figures.")
    figures: tuple[str, ...] = setting((), kinds.NAMES, "Figures beyond those that suit the sweep.")
    default_figures: bool = setting(
        True, kinds.FLAG, "Draw the figures that suit the sweep; most studies draw only their own."
    )
    plot_format: str = setting(
        "png", choice("png", "svg", "pdf"), "svg or pdf writes a vector file beside each PNG."
    )
    plugins: tuple[str, ...] = setting(
        (), kinds.NAMES, "Python files or modules that register solvers, generators or figures."
    )
    n_jobs: int = setting(-1, kinds.JOBS, "Workers; -1 is every core.")
    cluster: str | None = setting(None, kinds.TEXT, "A Dask scheduler's address.")


SECTIONS: dict[type, list[Setting]] = {
    Source: settings_of(Source, prefix="dataset"),
    Columns: settings_of(Columns),
    Validation: settings_of(Validation),
    **PARAMETER_SECTIONS,
    Run: settings_of(Run),
}
SETTINGS = {entry.name: entry for entries in SECTIONS.values() for entry in entries}
SECTION_OF = {entry.name: section for section, entries in SECTIONS.items() for entry in entries}
# Those that change the rows or their split. Trials compete only where these are equal.
PROBLEM_SETTINGS = [n for n in SETTINGS if SECTION_OF[n] in (Source, Columns, Validation)]
# Of the run's settings, those in which two studies of one sweep may differ.
OF_ONE_STUDY = ("experiment", "description", "figures", "default_figures")
ALIASES = {"α": "lr", "λ": "lam"}
_OTHER_TOOLS = {
    "alpha": "The learning rate is 'lr'; the penalty's strength is 'lam'.",
    "lambda": "The penalty's strength is 'lam'.",
    "learning_rate": "The learning rate is 'lr'.",
    "k": "k-NN's k is 'neighbors'; the number of folds is 'cv'.",
    "max_iter": "Did you mean 'epochs'?",
    "random_state": "Did you mean 'seed'?",
}


def lookup(name: str) -> Setting:
    """For a solver's own parameter, `NAME.PARAM`, only its solver can say more."""
    if found := SETTINGS.get(ALIASES.get(name, name)):
        return found
    if is_own_parameter(name):
        return Setting(name)
    meant = f"dataset.{name}" if f"dataset.{name}" in SETTINGS else name
    hint = _OTHER_TOOLS.get(name) or did_you_mean(meant, SETTINGS) or "`regkit --help` lists them."
    raise RegkitError(f"'{name}' is not a setting. {hint}")


def is_own_parameter(name: str) -> bool:
    solver, _, parameter = name.partition(".")
    return bool(solver and parameter) and solver not in ("dataset", "derived", "hydra")


def is_parameter(name: str) -> bool:
    """Whether the setting belongs to a trial, and not to its problem or to the run."""
    return name in PARAMETERS or is_own_parameter(name)


def validate(name: str, value: Any) -> Any:
    """A setting's value in its canonical form, or an error that says what it takes."""
    entry = lookup(name)
    if isinstance(value, Mapping) and value.keys() == {"interval", "log", "integer"}:
        low, high = value["interval"]
        value = Interval(low, high, value["log"], value["integer"])
    if not isinstance(value, Interval):
        return entry.validate(value)
    if not is_parameter(entry.name):
        raise RegkitError(f"{name} cannot be an interval; only a model's parameters can.")
    if not (value.low < value.high and value.high - value.low < 1e300) or (
        value.log and value.low <= 0
    ):
        raise RegkitError(f"{name}={value} needs finite, rising ends, above 0 on a log scale.")
    return value


def section_of(section: type[T], values: Mapping[str, Any]) -> T:
    """One section of the schema, filled from validated values."""
    return section(**{a: values[n] for n, a in _attributes(section).items() if n in values})


def named_values(section: Any) -> dict[str, Any]:
    return {name: getattr(section, a) for name, a in _attributes(type(section)).items()}


def _attributes(section: type) -> dict[str, str]:
    """The field behind each setting's name."""
    pairs = zip(SECTIONS[section], section.__annotations__, strict=True)
    return {entry.name: attribute for entry, attribute in pairs}
