"""The selected trial's verdict in words: how it stands against the baselines, and what to do."""

from collections.abc import Iterator

import numpy as np

from regkit.analysis.problem_result import ProblemResult
from regkit.analysis.verdicts import FEWEST_ROWS, all_errors, is_clearly_worse
from regkit.config.values import format_value
from regkit.support.numbers import readable

FEW_ROWS = 20  # below this, an error must be about twice another to be clearly worse
LEVEL_WITH_SPLINE = 1.025  # times its RMSE: a change that comes this near is advice enough
BASELINE_NAMES = {
    "mean": "the mean",
    "spline": "the spline model",
    "last_value": "the last value",
    "seasonal": "last season's value",
}
_DOUBTS = {
    "leak": "a feature may leak the target",
    "duplicates": "rows repeat across the folds",
    "test_gap": "the test error is far higher",
}


def describe_verdict(result: ProblemResult) -> str:
    """Empty where there is none."""
    if result.selected is None or not (verdict := result.verdicts[result.selected]):
        return ""
    doubts = [words for check, words in _DOUBTS.items() if check in result.faults]
    if verdict == "good" and doubts:
        return f"Verdict: good by validation, but {' and '.join(doubts)}."
    return f"Verdict: {verdict}."


def describe_standing(result: ProblemResult) -> str:
    """Empty without baselines."""
    return " ".join(_sentences(result)) if result.baselines and result.selected is not None else ""


def _sentences(result: ProblemResult) -> Iterator[str]:
    assert result.selected is not None
    errors, verdict = all_errors(result), result.verdicts[result.selected]
    if verdict is None:
        yield f"There are too few rows for a verdict, which needs {FEWEST_ROWS} to validate on."
        return
    own, baselines = errors[[result.selected]], errors[len(result.problem.trials) :]
    wins, losses = is_clearly_worse(baselines, own), is_clearly_worse(own, baselines)
    leads = np.zeros(len(wins), bool)
    leads[0] = verdict == "good" and not wins[0]  # a signal needs less evidence than a win
    names = np.array(list(result.baselines))
    # The selected trial can be a baseline itself.
    is_other = ~np.isclose(baselines.pooled, own.pooled, rtol=1e-9, atol=0)
    is_other[0] = True
    described = np.array(
        [
            f"{BASELINE_NAMES[name]} ({_score(result, result.baseline_rmse(name), error)})"
            for name, error in zip(names, baselines.pooled, strict=True)
        ]
    )
    standing = [
        f"{words} {' and '.join(described[holds])}"
        for words, holds in (
            ("beats", wins),
            ("is a little ahead of", leads),
            ("is not told apart from", ~wins & ~leads & ~losses & is_other),
            ("loses to", losses),
        )
        if holds.any()
    ]
    subject = "It" if _has_one_target(result) else f"At R² {1 - own.pooled[0]:.3f} it"
    yield f"{subject} {', and '.join(standing)}."

    best = result.verdicts[int(np.nanargmin(errors.pooled[: len(result.problem.trials)]))]
    if result.is_simplified and best == "good" and verdict != "good":
        yield "That is the price of the simplicity that select=one_se asks for."
    elif verdict == "no_signal":
        yield "It needs other features, or more rows."
    elif verdict in ("underfit", "overfit"):
        yardstick = baselines[[int(baselines.pooled.argmin())]]
        rivals = names[losses & ~is_clearly_worse(baselines, yardstick)].tolist()
        yield from _remedy(result, verdict, rivals)
    if verdict in ("good", "no_signal") and errors.n_rows < FEW_ROWS:
        yield f"But {errors.n_rows:.0f} rows are too few to tell any but large differences."


def _remedy(result: ProblemResult, verdict: str, rivals: list[str]) -> Iterator[str]:
    """`rivals` are the best baselines, if the selected trial loses to them."""
    change, lam = result.advice, result.trial.parameters.get("lam") or 0
    if change and result.is_simplified and change.name == "lam" and change.value < lam:
        change = None  # less shrinkage is what one_se was asked to avoid
    if change:
        score = _score(result, change.rmse, change.relative_error)
        unit = "RMSE " if _has_one_target(result) else ""
        yield f"Try {change.name}={format_value(change.value)} ({unit}{score})."
    if "spline" in rivals and not (
        change and change.rmse < LEVEL_WITH_SPLINE * result.baseline_rmse("spline")
    ):
        yield f"{'Better still, use' if change else 'Try'} basis=spline as the only model setting."
    elif "last_value" in rivals and not change:
        yield "Use the last value itself, or a plain line on few lags, which can copy it."
    elif "seasonal" in rivals and not change:
        yield "Raise lags to a whole season."
    elif not change:
        yield f"Try a {'more flexible' if verdict == 'underfit' else 'simpler'} model."
    if verdict == "overfit":
        yield "More rows would help too."


def _has_one_target(result: ProblemResult) -> bool:
    return len(result.scores.variance) == 1


def _score(result: ProblemResult, rmse: float, relative_error: float) -> str:
    """The RMSE of several targets depends on their units, so that it could rank them otherwise."""
    return readable(rmse) if _has_one_target(result) else f"R² {1 - relative_error:.3f}"
