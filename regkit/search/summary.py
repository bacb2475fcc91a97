"""Each problem's answer, for the terminal, the report and MLflow."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from regkit.config.schema import Trial
from regkit.config.values import shown
from regkit.data.recipe import Recipe
from regkit.errors import counted
from regkit.models.fitted import statistics_of
from regkit.models.statistics import r_squared
from regkit.search import wording
from regkit.search.grid import by_setting, read_by
from regkit.search.problem import Problem
from regkit.search.solved import Solved
from regkit.search.trials_table import problem_settings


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
    choice: str  # the selected trial's varied settings
    finding: str
    equations: Sequence[str]
    scores: Mapping[str, float]
    notes: Sequence[str]
    # The columns that were used, by their type: numbers, categories or dates.
    columns: Mapping[str, Sequence[str]] = field(default_factory=dict)


def summaries(problems: Sequence[Solved]) -> list[Summary]:
    settings = [problem_settings(solved.problem) for solved in problems]
    names = dict.fromkeys(name for own in settings for name in own)
    differing = [name for name in names if len({own.get(name) for own in settings}) > 1]
    if len({own.get("experiment") for own in settings}) == len(problems) > 1:
        differing = ["experiment"]
    return [
        _summary(number, solved, {name: own[name] for name in differing if name in own})
        for number, (solved, own) in enumerate(zip(problems, settings, strict=True))
    ]


def described(settings: Mapping[str, Any]) -> str:
    present = {name: value for name, value in settings.items() if pd.notna(value)}
    return ", ".join(f"{name}={shown(value)}" for name, value in present.items())


def wins(family: Sequence[Summary]) -> list[tuple[str, int]]:
    """How often each setting was selected among problems that differ only in their seed."""
    return Counter(s.choice for s in family if s.selected is not None).most_common()


def _summary(number: int, solved: Solved, label: dict[str, Any]) -> Summary:
    problem, place, dataset = solved.problem, solved.selected, solved.problem.dataset
    varied = _varied(problem)
    choice = "" if place is None else _choice(problem, problem.trials[place], varied)
    train, test = problem.rows, len(problem.split.test)
    return Summary(
        number=number,
        label=described(label),
        family=described({name: value for name, value in label.items() if name != "seed"}),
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
        folds=problem.whole,
        varied=varied,
        selected=None if place is None else solved.first + place,
        choice=choice,
        finding=wording.finding(solved, choice),
        equations=list(wording.equations(solved.model)) if solved.model else [],
        scores=_scores(solved),
        notes=wording.notes(solved, varied),
        columns=_columns_by_type(dataset.recipe),
    )


def _columns_by_type(recipe: Recipe) -> dict[str, list[str]]:
    dates = [*recipe.dates, *([recipe.time] if recipe.time else [])]
    found = {
        "numbers": [n for n in recipe.inputs if n not in recipe.categories and n not in dates],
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
    """The settings that differ among the trials that read them, and those of the penalty."""
    varied = []
    for name, values in by_setting(problem.trials).items():
        if len(set(values)) > 1:
            readers = {n for n, s in problem.solvers.items() if name in read_by(s, "elastic_net")}
            if len({getattr(t, name) for t in problem.trials if t.solver in readers}) > 1:
                varied.append(name)
    return varied


def _choice(problem: Problem, trial: Trial, varied: Sequence[str]) -> str:
    solver = problem.solvers[trial.solver]
    names = [name for name in varied if name in read_by(solver, trial.penalty)]
    names = names or ["degree" if solver.linear else "solver"]
    return described({name: getattr(trial, name) for name in names})


def _scores(solved: Solved) -> dict[str, float]:
    if solved.model is None or solved.selected is None:
        return {}
    fitted, scores = statistics_of(solved.model), solved.scores
    found = {
        "train_rmse": np.sqrt(scores.train[solved.selected].mean()),
        "train_mae": fitted["mae"].mean(),
        "train_r2": r_squared(scores.train[solved.selected], scores.variance).mean(),
        "val_rmse": np.sqrt(scores.val[solved.selected].mean()),
        **solved.nested,
    }
    if test := solved.test:
        found |= {"test_rmse": np.sqrt(test["mse"].mean())}
        found |= {"test_r2": test["r2"].mean(), "test_mae": test["mae"].mean()}
    return {name: float(value) for name, value in found.items() if np.isfinite(value)}
