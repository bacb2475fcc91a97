"""Each problem's answer, for the terminal, the report and MLflow."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from regkit.analysis.methods import method_of
from regkit.analysis.problem_result import ProblemResult
from regkit.config.parameters import PARAMETERS
from regkit.config.trial import Trial
from regkit.config.values import format_value
from regkit.data.recipe import Recipe
from regkit.errors import counted
from regkit.results import wording
from regkit.results.folds_table import MOST_FOLD_ROWS, share_listed
from regkit.results.trials_table import as_cell, problem_settings
from regkit.results.verdict_words import describe_standing
from regkit.search.problem import Problem
from regkit.support.arrays import r_squared

MOST_RUNNERS_UP = 3


@dataclass(frozen=True)
class Summary:
    number: int
    label: str  # the settings that tell this problem from the others
    family: str  # the same without the seed
    description: str | None
    figures: Sequence[str]  # asked for by name
    dataset: str
    digest: str
    features: Sequence[str]
    targets: Sequence[str]
    rows: Mapping[str, int]  # read, used, train and test
    folds: int
    varied: Sequence[str]  # settings that differ among its trials
    selected: int | None
    choice: str  # the selected trial's varied settings, as NAME=VALUE
    finding: str
    equations: Sequence[str]
    scores: Mapping[str, float]
    notes: Sequence[str]
    # The columns that were used, by their type: numbers, categories or dates.
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # What a count over seeds credits with this win. Older folders have None, and credit `choice`.
    winner: str | None = None
    standing: str = ""  # against the baselines, with advice. In older folders `finding` has it.
    reason: str = ""  # why this trial
    passes_checks: bool = False  # they all ran, and none found anything
    first_target_scores: Mapping[str, float] = field(default_factory=dict)  # if there are several
    default_figures: bool = True  # those that suit it, beside `figures`


def summarise(problems: Sequence[ProblemResult]) -> list[Summary]:
    settings = [problem_settings(result.problem) for result in problems]
    differing = telling_settings(settings)
    summaries = [
        _summary(number, result, {name: own[name] for name in differing if name in own})
        for number, (result, own) in enumerate(zip(problems, settings, strict=True))
    ]
    if (share := share_listed(problems)) < 1:
        note = (
            f"The table of folds is limited to {MOST_FOLD_ROWS:,} rows, so it has only the best"
            f" {100 * share:.3g}% of the trials."
        )
        summaries[0] = replace(summaries[0], notes=[*summaries[0].notes, note])
    return summaries


def telling_settings(problems: Sequence[Mapping[Any, Any]]) -> list[str]:
    """Those that tell the problems apart, without what only comes with a study or a data set."""

    def differ(name: str, among: Sequence[Mapping[str, Any]]) -> bool:
        return len({own.get(name) for own in among}) > 1

    if len(problems) > 1 and len({own.get("experiment") for own in problems}) == len(problems):
        return ["experiment"]
    alike: dict[tuple[Any, ...], list[Mapping[str, Any]]] = {}
    for own in problems:
        alike.setdefault((own.get("experiment"), own.get("dataset")), []).append(own)
    return [
        name
        for name in dict.fromkeys(name for own in problems for name in own)
        if differ(name, problems)
        and (name in ("experiment", "dataset") or any(differ(name, own) for own in alike.values()))
    ]


def describe(settings: Mapping[str, Any]) -> str:
    present = {name: value for name, value in settings.items() if pd.notna(value)}
    return ", ".join(f"{name}={format_value(value)}" for name, value in present.items())


def wins(family: Sequence[Summary]) -> list[tuple[str, int]]:
    """How often each method or setting was selected among problems that differ only in seed."""
    winners = (s.choice if s.winner is None else s.winner for s in family)
    return Counter(filter(None, winners)).most_common()


def describe_wins(family: Sequence[Summary]) -> str:
    """The one sentence on the seeds, for the headline and for every figure. Empty if none won."""
    if not (counts := wins(family)):
        return ""
    (leader, most), *others = counts
    rest = "".join(f"; {choice} wins {count}" for choice, count in others[:MOST_RUNNERS_UP])
    if more := sum(count for _, count in others[MOST_RUNNERS_UP:]):
        rest += f"; others win {more}"
    doubt = "" if 2 * most > len(family) else "No clear winner: "
    return f"{doubt}{leader} wins {most} of {len(family)} seeds{rest}."


def _summary(number: int, result: ProblemResult, label: dict[str, Any]) -> Summary:
    problem, index, dataset = result.problem, result.selected, result.problem.dataset
    varied = _varied(problem)
    choice = "" if index is None else _choice(result.trial, varied)
    train, test = problem.shape.rows, len(problem.split.test)
    return Summary(
        number=number,
        label=describe(label),
        family=describe({name: value for name, value in label.items() if name != "seed"}),
        description=problem.case.description,
        figures=list(problem.case.figures),
        dataset=dataset.name,
        digest=dataset.digest,
        features=dataset.recipe.features,
        targets=dataset.recipe.targets,
        rows={
            "read": dataset.rows_read,
            "used": len(dataset.rows),
            "train": train,
            "test": test,
        },
        folds=problem.n_folds,
        varied=varied,
        selected=None if index is None else result.first + index,
        choice=choice,
        finding=wording.finding(result, varied),
        standing=describe_standing(result),
        passes_checks=bool(result.baselines and result.model)
        and not (result.faults or result.failures),
        first_target_scores=_first_target_scores(result),
        reason=wording.reason(result),
        equations=list(wording.equations(result, result.model)) if result.model else [],
        scores=_scores(result),
        notes=wording.notes(result),
        default_figures=problem.case.default_figures,
        columns=_columns_by_type(dataset.recipe),
        winner="" if index is None else _winner(result, varied),
    )


def _winner(result: ProblemResult, varied: Sequence[str]) -> str:
    """The method if there are several, or else the settings that every seed has in common."""
    problem = result.problem
    if len({method_of(trial) for trial in problem.trials}) > 1:
        return method_of(result.trial)
    if problem.case.validation.n_trials:  # each seed draws its own values
        return ""
    if any(trial.parameters.get("lam") == "auto" for trial in problem.case.candidates.trials):
        varied = [name for name in varied if name != "lam"]  # each seed has its own grid
    return _choice(result.trial, varied) if varied else ""


def _columns_by_type(recipe: Recipe) -> dict[str, list[str]]:
    dates = [
        *(name for name in recipe.dates if name in recipe.inputs),
        *([recipe.time] if recipe.time else []),
    ]
    found = {
        "numbers": [
            n for n in recipe.inputs if n not in recipe.categories and n not in recipe.dates
        ],
        "categories": [
            f"{name} ({counted(len(category.levels), 'level')})"
            for name, category in recipe.categories.items()
        ],
        "dates": [
            f"{name} ({'orders the rows' if name == recipe.time else 'as days since 1970'})"
            for name in dict.fromkeys(dates)
        ],
    }
    return {kind: names for kind, names in found.items() if names}


def _varied(problem: Problem) -> list[str]:
    """The parameters that differ among the trials that read them."""
    # No penalty counts as a value of its own, but only beside a family that could have had one.
    values: dict[str, set[Any]] = {}
    for trial in problem.trials:
        is_penalisable = bool(problem.family(trial).penalties)
        for name, value in trial.parameters.items():
            if is_penalisable or name not in ("penalty", "lam"):
                values.setdefault(name, set()).add(as_cell(value))
    names = dict.fromkeys([*PARAMETERS, *values])
    return [name for name in names if len(values.get(name, ())) > 1]


def _choice(trial: Trial, varied: Sequence[str]) -> str:
    names = [name for name in varied if name in trial.parameters]
    names = names or [next(n for n in ("degree", "basis", "solver") if n in trial.parameters)]
    values = ((name, trial.parameters[name]) for name in names)
    return describe({n: v if v is None and n in PARAMETERS else as_cell(v) for n, v in values})


def _scores(result: ProblemResult) -> dict[str, float]:
    if result.model is None or result.model.statistics is None:
        return {}
    fitted, scores = result.model.statistics, result.scores
    found = {
        "train_rmse": np.sqrt(scores.train[result.selected].mean()),
        "train_mae": np.nan if result.problem.everything else fitted["mae"].mean(),
        "train_r2": r_squared(scores.train[result.selected], scores.variance).mean(),
        "val_rmse": np.sqrt(scores.val[result.selected].mean()),
        **result.nested,
    }
    if test := result.test:
        found |= {"test_rmse": np.sqrt(test["mse"].mean())}
        found |= {"test_r2": test["r2"].mean(), "test_mae": test["mae"].mean()}
        error = result.test_error
        found |= {"test_rmse_lower": error.lower, "test_rmse_upper": error.upper}
    return {name: float(value) for name, value in found.items() if np.isfinite(value)}


def _first_target_scores(result: ProblemResult) -> dict[str, float]:
    scores = result.scores
    if result.selected is None or len(scores.variance) == 1:
        return {}
    found = {"train_r2": r_squared(scores.train[result.selected], scores.variance)[0]}
    found |= {"test_r2": result.test["r2"][0]} if result.test else {}
    return {name: float(value) for name, value in found.items() if np.isfinite(value)}
