"""The typed schema. Validation, `--help`, `trials.csv` and `Regressor` all follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from regkit.config import values as kinds
from regkit.config.values import Kind, choice, whole
from regkit.errors import RegkitError, suggestion

T = TypeVar("T")


def setting(default: Any, kind: Kind, meaning: str) -> Any:
    return field(default=default, metadata={"kind": kind, "meaning": meaning})


@dataclass(frozen=True)
class Source:
    """Where the rows come from"""

    name: str = setting("sine", kinds.TEXT, "A name from conf/dataset/, or a file's path.")
    path: str | None = setting(None, kinds.TEXT, "The file behind a named data set.")
    generator: str | None = setting(None, kinds.TEXT, "The generator behind a named data set.")
    n: int | None = setting(None, whole(1), "Rows to generate.")
    noise: float | None = setting(None, kinds.NON_NEGATIVE, "The noise's standard deviation.")
    dimensions: int | None = setting(None, whole(1), "Features of the linear generator.")
    informative: int | None = setting(None, whole(0), "How many of those affect the target.")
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


@dataclass(frozen=True)
class Columns:
    """Which columns play which part"""

    target: tuple[str, ...] | None = setting(None, kinds.NAMES, "The column(s) to predict.")
    features: tuple[str, ...] | None = setting(
        None, kinds.NAMES, "The columns to predict from; by default, all without another part."
    )
    categorical: tuple[str, ...] | None = setting(
        None, kinds.NAMES, "Features to read as categories whatever they hold."
    )
    derived: tuple[tuple[str, str], ...] | None = setting(
        None, kinds.FORMULAS, "New columns from arithmetic: {area:'frontage*depth'}."
    )
    lags: int | None = setting(None, whole(1), "Predict from this many past values of a series.")
    horizon: int = setting(1, whole(1), "How many next values to predict under lags.")
    time_column: str | None = setting(
        None, kinds.COLUMN, "Orders the rows under lags and split=time; by default, the dates."
    )
    max_terms: int | None = setting(
        None, whole(2), "Lower any degree that would make more terms than this."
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
    cv: Any = setting(5, kinds.FOLDS, "Folds, or loo, holdout, none.")
    split: str = setting(
        "auto",
        choice("auto", "shuffle", "blocks", "time"),
        "How rows are dealt out; auto is time under lags, else shuffle.",
    )
    nested: int | None = setting(
        None, kinds.OUTER_FOLDS, "Outer folds that score the whole selection."
    )
    select: str = setting("min", choice("min", "one_se"), "The rule that picks a trial.")
    seed: int = setting(0, whole(0, 2**63 - 1), "Fixes generated data, splits and shuffles.")


@dataclass(eq=False)
class Trial:
    """The model"""

    solver: str = setting(
        "auto", kinds.TEXT, "normal, cd, gd, minibatch, sgd, knn, kernel; auto is normal or cd."
    )
    degree: int = setting(1, whole(0, 60), "Polynomial degree; 0 is the intercept alone.")
    penalty: str | None = setting(
        None, choice("ridge", "lasso", "elastic_net"), "The penalty; alone, it means lam=auto."
    )
    lam: Any = setting(
        None, kinds.NON_NEGATIVE.otherwise("auto"), "The penalty's strength λ; alone, it is ridge."
    )
    l1_ratio: float = setting(0.5, kinds.RATIO, "The elastic net's share ρ of L1.")
    scaling: str = setting(
        "standard", choice("standard", "minmax", "none"), "How each term is scaled."
    )
    center: bool | str = setting(
        "auto", kinds.FLAG.otherwise("auto"), "Subtract a feature's mean before expansion."
    )
    fit_intercept: bool = setting(True, kinds.FLAG, "Fit an intercept.")
    penalize_intercept: bool = setting(False, kinds.FLAG, "Penalise the intercept too.")
    lr: Any = setting("auto", kinds.POSITIVE.otherwise("auto"), "Descent's learning rate α.")
    batch_size: int = setting(32, whole(1), "Rows in a mini-batch.")
    epochs: Any = setting("auto", whole(1).otherwise("auto"), "The most passes over the rows.")
    tol: Any = setting(
        "auto", kinds.NON_NEGATIVE.otherwise("auto"), "Stop below this; 0 runs every epoch."
    )
    stop: str = setting(
        "gradient", choice("gradient", "weights"), "What tol bounds: its norm, or their change."
    )
    schedule: str = setting(
        "auto",
        choice("auto", "constant", "inverse", "inverse_sqrt", "exponential"),
        "How the rate falls by epoch.",
    )
    decay: Any = setting("auto", kinds.NON_NEGATIVE.otherwise("auto"), "How fast it falls.")
    init: str = setting("zeros", choice("zeros", "random"), "Descent's starting weights.")
    reduction: str = setting("mean", choice("mean", "sum"), "A batch's mean or summed gradient.")
    shuffle: bool = setting(True, kinds.FLAG, "Reshuffle the rows every epoch.")
    neighbors: int = setting(5, whole(1), "The k of k nearest neighbours.")
    metric: str = setting(
        "euclidean", choice("euclidean", "manhattan", "chebyshev"), "Distance, for knn and kernel."
    )
    weighting: str = setting("uniform", choice("uniform", "distance"), "Weights of the neighbours.")
    bandwidth: float = setting(0.5, kinds.POSITIVE, "The kernel's width, in scaled units.")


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
    n_jobs: int = setting(-1, kinds.JOBS, "Workers; -1 is every core.")
    cluster: str | None = setting(None, kinds.TEXT, "A Dask scheduler's address.")


@dataclass(frozen=True)
class Setting:
    name: str
    section: type
    attribute: str
    default: Any
    kind: Kind
    meaning: str


def _public_name(section: type, attribute: str) -> str:
    if section is not Source:
        return attribute
    return "dataset" if attribute == "name" else f"dataset.{attribute}"


SECTIONS: dict[type, list[Setting]] = {
    section: [
        Setting(_public_name(section, f.name), section, f.name, f.default, **f.metadata)
        for f in fields(section)
    ]
    for section in (Source, Columns, Validation, Trial, Run)
}
SETTINGS = {entry.name: entry for entries in SECTIONS.values() for entry in entries}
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
    if found := SETTINGS.get(ALIASES.get(name, name)):
        return found
    meant = f"dataset.{name}" if f"dataset.{name}" in SETTINGS else name
    hint = _OTHER_TOOLS.get(name) or suggestion(meant, SETTINGS)
    hint = hint if not hint.startswith("Choose") else "`regkit --help` lists them."
    raise RegkitError(f"'{name}' is not a setting. {hint}")


def checked(name: str, value: Any) -> Any:
    """A setting's value in canonical form, or an error that says what it takes."""
    entry = lookup(name)
    if value is entry.default:
        return value
    if entry.default is None and entry.kind.form == "plain" and str(value) == "none":
        return None
    try:
        return entry.kind.convert(value)
    except (TypeError, ValueError, OverflowError):
        hint = suggestion(value, entry.kind.words) if isinstance(value, str) else ""
        hint = f" {hint}" if hint.startswith("Did") else ""
        raise RegkitError(f"{name}={value} is not {entry.kind.expected}.{hint}") from None


def section_of(section: type[T], values: Mapping[str, Any]) -> T:
    """One section of the schema, filled from checked values."""
    return section(**{s.attribute: values[s.name] for s in SECTIONS[section] if s.name in values})


def named_values(section: Any) -> dict[str, Any]:
    return {entry.name: getattr(section, entry.attribute) for entry in SECTIONS[type(section)]}
