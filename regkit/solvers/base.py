"""What every solver is and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from regkit.config.schema import Trial
from regkit.linalg.design import Design
from regkit.support.arrays import Array

STATUSES = ("ok", "not_converged", "diverged", "failed")  # from best to worst
PENALTIES = ("ridge", "lasso", "elastic_net")
LINEAR_SETTINGS = ("degree", "scaling", "center", "fit_intercept", "penalize_intercept")


@cache
def kept_counts() -> Array:
    """The epochs and updates that a trace keeps: the first 200, then one in every 2% more."""
    later = np.round(200 * 1.02 ** np.arange(1, 1200)).astype(np.int64)
    return np.concatenate([np.arange(201), later])


class Trace(NamedTuple):
    """One trial's weights on their way: thinned, but with the start and the end."""

    updates: Array
    weights: Array  # (terms, updates, targets)
    updates_per_epoch: int


@dataclass(frozen=True)
class Solution:
    """The result for several trials of one design, in their order.

    A linear solver gives `weights` and `polynomial`. One that averages nearby rows gives
    `smooth`, which maps rows to their predictions (rows, trials, targets) and to the share
    (rows, trials) that the nearest fitted row has in each.
    """

    status: list[str]
    weights: Array = field(default_factory=lambda: np.zeros(0))
    polynomial: Array = field(default_factory=lambda: np.zeros(0))
    smooth: Callable[[Array], tuple[Array, Array]] | None = None
    traces: list[Trace] | None = None
    findings: list[dict[str, Any]] = field(default_factory=list)  # such as what `auto` became

    @classmethod
    def linear(cls, design: Design, w: Array, status: list[str] | None = None) -> "Solution":
        """From weights (columns of `design.a`, trials, targets)."""
        weights = design.complete(w)
        polynomial = design.anchored(design.polynomial(weights))
        return cls(status or ["ok"] * w.shape[1], weights, polynomial)


def factorisation_cost(rows: int, terms: int, trials: Sequence[Trial]) -> float:
    return 1e-9 * min(rows, terms) ** 2 * terms


@dataclass(frozen=True)
class Solver:
    """`solve` gets trials that differ at most in the settings named in `together`."""

    name: str
    solve: Callable[[Design, Sequence[Trial]], Solution]
    reads: tuple[str, ...] = LINEAR_SETTINGS  # besides the penalty's settings
    penalties: tuple[str, ...] = ()
    together: tuple[str, ...] = ("lam",)
    most_together: int = 10_000
    takes_weights: bool = True
    # Rough seconds for one call on (rows, terms, trials); it only steers how work is shared out.
    cost: Callable[[int, int, Sequence[Trial]], float] = factorisation_cost
    # Raises RegkitError if the trial makes no sense on (fewest, most) fitted rows.
    check: Callable[[Trial, int, int], None] | None = None

    @property
    def linear(self) -> bool:
        return "degree" in self.reads
