"""Which descents come first, in words. A claim is about all the trials, drawn or not."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from regkit.report.figures.view import View
from regkit.report.figures.words import joined

MOST_NAMED = 3
# Trials that differ in these minimise different losses, so they are not in one race.
OF_THE_LOSS = {"degree", "penalty", "lam", "l1_ratio", "fit_intercept", "penalize_intercept"}
OF_THE_LOSS |= {"target_transform", "basis"}


def share_a_loss(view: View) -> bool:
    varied = set(view.summary.varied)
    if view.own.lam.gt(0).any() and {"scaling", "center"} & varied:
        return False  # a penalty is on the scaled weights
    if (view.own.stop == "validation").any() and {"stop", "stop_size"} & varied:
        return False  # they step on different rows
    return not OF_THE_LOSS & varied


def leaders(scores: "pd.Series[Any]", tie: float = 1.0) -> list[int]:
    """The trials with the lowest score, or with at most `tie` times it."""
    return [int(trial) for trial in scores.index[scores <= tie * scores.min()]]


def subject(view: View, trials: Sequence[int], total: int, singular: str, plural: str) -> str:
    """Some of `total` trials with their verb: 'α=1 is', 'α=1 and α=2 are', 'All 9 trials are'."""
    if len(trials) == 1:
        return f"{view.label(trials[0])} {singular}"
    if len(trials) == total:
        return f"{'Both' if total == 2 else f'All {total:,}'} trials {plural}"
    if len(trials) > MOST_NAMED:
        return f"{len(trials):,} of {total:,} trials {plural}"
    labels = [f"({label})" if "," in label else label for label in map(view.label, trials)]
    return f"{joined(labels)} {plural}"


def diverged(view: View, trials: pd.DataFrame) -> str:
    """Empty if none of them did."""
    lost = trials.index[trials.status == "diverged"].tolist()
    return subject(view, lost, len(trials), "diverges", "diverge") if lost else ""
