"""What every solver is and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from regkit.config.setting import Setting
from regkit.config.trial import Trial
from regkit.linalg.design import Design
from regkit.linalg.factor import Factor
from regkit.support.arrays import Array

LINEAR_SETTINGS = ("degree", "scaling", "center", "fit_intercept", "penalize_intercept")
# A trace keeps every step at first, and later ones evenly on a log axis, up to about 4e12.
ALL_KEPT_UPTO = 200
KEPT_RATIO = 1.02


@cache
def kept_counts() -> Array:
    """The epochs and updates that a trace keeps: the first 200, then one in every 2% more."""
    later = np.round(ALL_KEPT_UPTO * KEPT_RATIO ** np.arange(1, 1200)).astype(np.int64)
    return np.concatenate([np.arange(ALL_KEPT_UPTO + 1), later])


class EarlyStop(NamedTuple):
    """The two parts of a fit's rows under `stop=validation`, and the epoch that was kept."""

    stepped: Factor
    aside: Factor
    best_epoch: int


class Trace(NamedTuple):
    """One trial's weights on their way: thinned, but with the start and the end."""

    updates: Array  # how many had been made at each point
    weights: Array  # (terms, updates, targets)
    updates_per_epoch: int
    early_stop: EarlyStop | None = None


@dataclass(frozen=True)
class Solution:
    """The answer for several trials of one design, in their order.

    Attributes
    ----------
    status
        For each trial: `ok`, `not_converged` or `diverged`.
    weights
        (terms, trials, targets): w for the scaled terms, the intercept first.
    polynomial
        The same functions in the centred basis, in which they are scored and evaluated.
    traces
        A descent's weights on their way, from which its losses follow.
    losses
        For a solver that reports its own objective: its value at the start and after each epoch.
    findings
        For each trial, further columns of `trials.csv`, such as what `lr=auto` became.
    """

    status: list[str]
    weights: Array
    polynomial: Array
    traces: list[Trace] | None = None
    losses: list[Array] | None = None
    findings: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def linear(cls, design: Design, w: Array, status: list[str] | None = None) -> "Solution":
        """From weights (columns of `design.a`, trials, targets), with least squares' intercept."""
        weights = design.complete(w)
        polynomial = design.fit_free_terms(design.polynomial(weights))
        return cls(status or ["ok"] * w.shape[1], weights, polynomial)

    @classmethod
    def joined(cls, parts: Sequence["Solution"], indices: Sequence[Array]) -> "Solution":
        """One for all the trials, from those for the trials at each of `indices`."""
        if len(parts) == 1:
            return parts[0]
        order = np.argsort(np.concatenate(indices))

        def arrays(name: str) -> Array:
            return np.concatenate([getattr(part, name) for part in parts], axis=1)[:, order]

        def lists(name: str, missing: Any = None) -> list[Any]:
            if not any(getattr(part, name) for part in parts):
                return []
            padded = [getattr(part, name) or [missing] * len(part.status) for part in parts]
            items = list(chain.from_iterable(padded))
            return [items[index] for index in order]

        return cls(
            lists("status"),
            arrays("weights"),
            arrays("polynomial"),
            traces=lists("traces") or None,
            losses=lists("losses", missing=np.zeros(0)) or None,
            findings=lists("findings", missing={}),
        )


def factorisation_cost(rows: int, terms: int, trials: Sequence[Trial]) -> float:
    return 1e-9 * min(rows, terms) ** 2 * terms


@dataclass(frozen=True)
class Solver:
    """Finds a polynomial's weights from a factor of the rows, which serves for squared error only.

    For any other loss, or to see the rows themselves, use `RowSolver`.

    Parameters
    ----------
    name
        What users type as `solver=NAME`.
    solve
        Gets a `Design` and trials that differ at most in the settings named in `together`.
    reads
        The built-in settings that it reads, beside those of the penalty.
    penalties
        Those of `ridge`, `lasso` and `elastic_net` that it can minimise. It penalises every
        column of `design.a`, which has no `unpenalized` terms when λ is above 0.
    together, most_together
        The settings in which the trials of one call may differ, and how many it takes.
    takes_weights
        Whether it can honour `sample_weight`. The factor already does.
    cost
        Rough seconds for one call on (rows, terms, trials). It only steers how work is shared.
    check
        Raises RegkitError if a trial makes no sense on (fewest, most) fitted rows.
    settings
        Its own settings. `Setting("delta", 1.0)` is typed as `NAME.delta` and is `trial.delta`.
    """

    name: str
    solve: Callable[[Design, Sequence[Trial]], Solution]
    reads: tuple[str, ...] = LINEAR_SETTINGS
    penalties: tuple[str, ...] = ()
    together: tuple[str, ...] = ("lam",)
    most_together: int = 10_000
    takes_weights: bool = True
    cost: Callable[[int, int, Sequence[Trial]], float] = factorisation_cost
    check: Callable[[Trial, int, int], None] | None = None
    settings: Sequence[Setting] = ()
