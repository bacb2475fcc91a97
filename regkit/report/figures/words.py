"""What the figures' titles share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from regkit.report.figures.view import View

_PLAIN_WORDS = ("degree ", "bandwidth ", "validation ", "from ", "at ")
TIE = 1.05  # errors within this ratio are called alike, as they are by the verdicts


def sentence(text: str) -> str:
    """Only these first words take a capital, as a symbol or a user's name must keep its case."""
    return text[0].upper() + text[1:] if text.startswith(_PLAIN_WORDS) else text


def joined(phrases: Sequence[str], last: str = "and") -> str:
    """a, b and c"""
    return f" {last} ".join(filter(None, [", ".join(phrases[:-1]), *phrases[-1:]]))


def clauses(*parts: str) -> str:
    """Those that are not empty, with semicolons between them."""
    return "; ".join(filter(None, parts))


def left_out(drawn: int, total: int, things: str = "trials") -> str:
    return f"{drawn:,} of {total:,} {things} are drawn" if drawn < total else ""


def holds_from(places: pd.Series, holds: pd.Series) -> int | None:
    """The first place from which something holds to the end, or None if it fails there."""
    to_the_end = np.logical_and.accumulate(holds.to_numpy()[::-1])[::-1]
    return int(places.iloc[to_the_end.argmax()]) if to_the_end.any() else None


def rmse_name(view: View) -> str:
    """Exhibits pool several targets in their own units, which `view.error_name` does not."""
    return "RMSE over the targets" if len(view.summary.targets) > 1 else view.error_name


def first_target(view: View) -> str:
    """For the line under a title."""
    count = len(view.summary.targets)
    return f"the first of {count} targets" if count > 1 else ""
