"""A problem's finding, equations and notes."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from regkit.config.values import shown
from regkit.errors import counted, listing
from regkit.models.fitted import Model
from regkit.models.functions import Polynomial
from regkit.search.ledger import DIVERGED, FAILED, NOT_CONVERGED
from regkit.search.solved import Solved
from regkit.search.verdicts import remedy

LONGEST_EQUATION = 10  # terms
MOST_EQUATIONS = 5
_NATURAL_FLOORS = {"degree": 0, "lam": 0, "neighbors": 1, "bandwidth": 0}


def finding(solved: Solved, choice: str) -> str:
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


def equations(model: Model) -> Iterator[str]:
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


def notes(solved: Solved, varied: Sequence[str]) -> list[str]:
    of_input = *solved.problem.dataset.notes, *solved.problem.notes
    return [*of_input, *_on_selection(solved, varied), *_on_statuses(solved)]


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
