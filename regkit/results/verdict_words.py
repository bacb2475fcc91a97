"""The selected trial's verdict in words: how it stands against the baselines, and what to do."""

from collections.abc import Iterator

import numpy as np

from regkit.analysis.problem_result import ProblemResult
from regkit.analysis.verdicts import FEWEST_ROWS, all_errors, is_clearly_worse
from regkit.config.values import format_value

FEW_ROWS = 20  # below this, an error must be about twice another to be clearly worse
_NAMES = {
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
    """Empty without baselines."""
    return " ".join(_sentences(result)) if result.baselines else ""


def _sentences(result: ProblemResult) -> Iterator[str]:
    assert result.selected is not None
    errors, verdict = all_errors(result), result.verdicts[result.selected]
    if verdict is None:
        yield f"There are too few rows for a verdict, which needs {FEWEST_ROWS} to validate on."
        return
    own, baselines = errors[[result.selected]], errors[len(result.problem.trials) :]
    wins, losses = is_clearly_worse(baselines, own), is_clearly_worse(own, baselines)
    wins[0] |= verdict == "good"  # the mean has a test of its own
    names = np.array(list(result.baselines))
    is_other = baselines.pooled != own.pooled  # the selected trial can be a baseline itself
    is_other[0] = True
    standing = [
        f"{words} {' and '.join(_with_rmse(result, name) for name in names[holds])}"
        for words, holds in (
            ("beats", wins),
            ("is not told apart from", ~wins & ~losses & is_other),
            ("loses to", losses),
        )
        if holds.any()
    ]
    doubts = [words for check, words in _DOUBTS.items() if check in result.faults]
    if verdict == "good" and doubts:
        verdict = f"good by validation, but {' and '.join(doubts)}"
    yield f"Verdict: {verdict}. It {', and '.join(standing)}."
    if verdict == "no_signal":
        yield "It needs other features, or more rows."
    elif verdict in ("underfit", "overfit"):
        yield from _remedy(result, verdict, names[losses].tolist())
    if verdict in ("good", "no_signal") and errors.n_rows < FEW_ROWS:
        yield f"But {errors.n_rows:.0f} rows are too few to tell any but large differences."


def _remedy(result: ProblemResult, verdict: str, better: list[str]) -> Iterator[str]:
    scores, change = result.scores, result.advice
    error = scores.relative(scores.val)
    is_simplified = error[result.selected] > np.nanmin(error)
    if is_simplified and result.verdicts[int(np.nanargmin(error))] in ("good", "no_signal"):
        yield "That is the price of the simplicity that select=one_se asks for."
        return
    lam = result.trial.parameters.get("lam")
    if change and is_simplified and change.name == "lam" and change.value < (lam or 0):
        change = None  # less shrinkage is what one_se was asked to avoid
    if change:
        yield f"Try {change.name}={format_value(change.value)} (RMSE {change.rmse:.4g})."
    if "spline" in better and not (change and change.rmse < 1.025 * result.baseline_rmse("spline")):
        yield f"{'Better still, use' if change else 'Try'} basis=spline as the only model setting."
    elif "seasonal" in better and not change:
        yield "Raise lags to a whole season."
    elif not change and verdict == "underfit":
        yield "Try a more flexible model."
    elif not change:
        yield "Try a simpler model."
    if verdict == "overfit":
        yield "More rows would help too."


def _with_rmse(result: ProblemResult, name: str) -> str:
    return f"{_NAMES[name]} ({result.baseline_rmse(name):.4g})"
