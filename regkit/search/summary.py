"""Each problem's answer in words, for the terminal, the report and MLflow."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regkit.errors import counted, listing
from regkit.model.fitted import Model, statistics_of
from regkit.model.functions import Polynomial
from regkit.model.statistics import r_squared
from regkit.search.grid import TRIAL_SETTINGS, settings_of
from regkit.search.ledger import DIVERGED, FAILED, NOT_CONVERGED
from regkit.search.solved import Solved
from regkit.search.tables import problem_settings
from regkit.search.verdicts import remedy
from regkit.settings.values import shown

LONGEST_EQUATION = 10  # terms
MOST_EQUATIONS = 5
_NATURAL_FLOORS = {"degree": 0, "lam": 0, "neighbors": 1, "bandwidth": 0}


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
    present = {name: value for name, value in settings.items() if value == value is not None}
    return ", ".join(f"{name}={shown(value)}" for name, value in present.items())


def wins(family: Sequence[Summary]) -> list[tuple[str, int]]:
    """How often each setting was selected among problems that differ only in their seed."""
    return Counter(s.choice for s in family if s.selected is not None).most_common()


def _summary(number: int, solved: Solved, label: dict[str, Any]) -> Summary:
    problem, place, dataset = solved.problem, solved.selected, solved.problem.dataset
    varied, choice = _varied(solved), ""
    if place is not None:
        trial, solver = problem.trials[place], problem.solvers[problem.trials[place].solver]
        read = {"solver", *solver.reads, *(("penalty", "lam", "l1_ratio") if trial.penalty else ())}
        names = [name for name in varied if name in read] or [
            "degree" if solver.linear else "solver"
        ]
        choice = described({name: getattr(trial, name) for name in names})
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
            "read": len(dataset.observations.x),
            "used": len(dataset.rows),
            "train": train,
            "test": test,
        },
        folds=problem.whole,
        varied=varied,
        selected=None if place is None else solved.first + place,
        choice=choice,
        finding=_finding(solved, choice),
        equations=list(_equations(solved.model)) if solved.model else [],
        scores=_scores(solved),
        notes=[
            *dataset.notes,
            *problem.notes,
            *_on_selection(solved, varied),
            *_on_statuses(solved),
        ],
    )


def _varied(solved: Solved) -> list[str]:
    problem, trials = solved.problem, solved.problem.trials
    varied = []
    for name, values in zip(
        TRIAL_SETTINGS, zip(*map(settings_of, trials), strict=True), strict=True
    ):
        if len(set(values)) > 1:
            common = name in ("solver", "penalty", "lam", "l1_ratio")
            readers = (t for t in trials if common or name in problem.solvers[t.solver].reads)
            if len({getattr(trial, name) for trial in readers}) > 1:
                varied.append(name)
    return varied


def _finding(solved: Solved, choice: str) -> str:
    problem, place, count = solved.problem, solved.selected, len(solved.problem.trials)
    if place is None:
        if (solved.scores.status >= DIVERGED).all():
            return "No trial can be selected: each one diverged or failed."
        return "With cv=none the trials are only compared. Set cv to select one."
    if not problem.whole:
        return f"Fitted {choice}, without validation."
    error = np.sqrt(solved.scores.val[place].mean())
    why = f"has the lowest validation error of {count:,} trials"
    if problem.case.validation.select == "one_se":
        why = f"is the simplest of {count:,} trials within one standard error of the best"
    head = (
        f"{choice} {why} (RMSE {error:.4g})."
        if count > 1
        else f"{choice} has a validation RMSE of {error:.4g}."
    )
    trial, verdict = problem.trials[place], solved.verdicts[place]
    return (
        f"{head} Verdict: {verdict}. {remedy(verdict, trial, problem.solvers[trial.solver].linear)}"
    )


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


def _equations(model: Model) -> Iterator[str]:
    function, targets, terms = model.function, model.recipe.targets, model.terms
    if not isinstance(function, Polynomial):
        yield f"{listing(targets, 3)}: averaged over nearby training rows by {model.trial.solver}"
        return
    for t, target in enumerate(targets[:MOST_EQUATIONS]):
        coefficients = function.coefficients[:, t]
        live = 1 + np.flatnonzero(coefficients[1:])
        largest = np.sort(live[np.argsort(-abs(function.weights[live, t]))[:LONGEST_EQUATION]])
        text = f"{coefficients[0]:.6g}" if model.trial.fit_intercept or not len(live) else ""
        for j in largest:
            sign = "-" if coefficients[j] < 0 else "+"
            text += f" {sign} {abs(coefficients[j]):.6g}*{terms[j]}"
        if more := len(live) - len(largest):
            text += f" + ... ({counted(more, 'smaller term')})"
        yield f"{target} = {text.removeprefix(' + ').strip()}"
    if len(targets) > MOST_EQUATIONS:
        yield f"... and {counted(len(targets) - MOST_EQUATIONS, 'more target')}"


def _on_selection(solved: Solved, varied: Sequence[str]) -> Iterator[str]:
    if solved.selected is None or solved.model is None:
        return
    trial, function = solved.problem.trials[solved.selected], solved.model.function
    alike = [
        t for t in solved.problem.trials if (t.solver, t.penalty) == (trial.solver, trial.penalty)
    ]
    for name in (name for name in _NATURAL_FLOORS if name in varied):
        values, own = sorted({getattr(t, name) for t in alike}), getattr(trial, name)
        if len(values) > 1 and own != _NATURAL_FLOORS[name] and trial.degree:
            for end, way in ((values[0], "smaller"), (values[-1], "larger")):
                if own == end:
                    yield f"{name}={shown(own)} is at the edge of the grid. Try {way} values."
    if isinstance(function, Polynomial) and function.centres.any() and trial.degree:
        centred = np.array(solved.model.recipe.features)[function.centres != 0]
        yield (
            f"Centred {listing(centred, 5)} before expansion. The coefficients are still those of"
            " the raw terms."
        )
    if solved.scores.status[solved.selected] == NOT_CONVERGED:
        yield "The selected trial is not_converged, so its weights are short of the optimum."


def _on_statuses(solved: Solved) -> Iterator[str]:
    counts = Counter(solved.scores.status.tolist())
    advice = {
        NOT_CONVERGED: "ended not_converged. Raise epochs, or use the next_lr of trials.csv.",
        DIVERGED: "diverged. Use the next_lr of trials.csv, or lr=auto.",
        FAILED: f"failed. {next(iter(solved.ledger.reasons.values()), '')}",
    }
    for status, words in advice.items():
        if counts[status]:
            yield f"{counted(counts[status], 'trial')} {words}"
