"""The contract for a solver that needs the rows themselves, as for a loss other than squares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from regkit.config.setting import Setting
from regkit.config.trial import Trial
from regkit.linalg.design import Design
from regkit.solvers.base import Solution, Solver
from regkit.support.arrays import Array


@dataclass(frozen=True, eq=False)
class ScaledRows:
    """One fit's rows, for one target. The arrays are read-only.

    Attributes
    ----------
    x
        (rows, terms): the scaled polynomial terms Φ, without a column of ones.
    y
        (rows,)
    weights
        (rows,): all 1 unless `sample_weight` is set.
    seed
        The sweep's seed, for anything random.
    penalised
        (terms,): whether a penalty may reach each column of x. All may, but for `unpenalized`.
    """

    x: Array
    y: Array
    weights: Array
    seed: int
    penalised: Array


@dataclass(frozen=True, eq=False)
class RowSolution:
    """The model x @ w + intercept, which regkit keeps exactly as it is given.

    Attributes
    ----------
    w
        (terms,)
    losses
        The objective per row, at the start and after each epoch, for the loss curves.
    converged
        False marks the trial `not_converged`.
    """

    w: ArrayLike
    intercept: float = 0.0
    losses: Sequence[float] = ()
    converged: bool = True


def RowSolver(  # it stands beside Solver, and is used like it
    name: str,
    solve: Callable[[ScaledRows, Trial], RowSolution],
    settings: Sequence[Setting] = (),
    penalties: Sequence[str] = (),
    takes_weights: bool = False,
) -> Solver:
    """A solver that gets the rows, and gives one trial's weights and intercept for one target.

    Parameters
    ----------
    name
        What users type as `solver=NAME`.
    solve
        Called for each trial, fold and target.
    settings
        Its own settings. `Setting("delta", 1.0)` is typed as `NAME.delta` and is `trial.delta`.
    penalties
        Those that it honours. It then reads `trial.penalty` and `trial.lam`, and must penalise
        only the columns that `rows.penalised` marks.
    takes_weights
        Whether it honours the rows' weights. If not, `sample_weight` is refused.
    """
    return Solver(
        name,
        partial(_solve_each, solve),
        reads=("degree", "scaling", "center"),
        penalties=tuple(penalties),
        takes_weights=takes_weights,
        cost=lambda rows, terms, trials: 1e-7 * rows * terms * len(trials),
        settings=settings,
    )


def _solve_each(
    solve: Callable[[ScaledRows, Trial], RowSolution], design: Design, trials: Sequence[Trial]
) -> Solution:
    x, y, row_weights = design.rows.take()
    terms = design.terms(x)[:, 1:]
    row_weights = np.ones(len(x)) if row_weights is None else row_weights
    terms, y, row_weights = (_read_only(array) for array in (terms, y, row_weights))
    penalised = _read_only(design.penalised[1:])
    by_target = [ScaledRows(terms, own, row_weights, design.seed, penalised) for own in y.T]
    weights, status, losses = np.zeros((design.n_terms, len(trials), y.shape[1])), [], []
    for i, trial in enumerate(trials):
        answers = [solve(rows, trial) for rows in by_target]
        for target, answer in enumerate(answers):
            if not isinstance(answer, RowSolution):
                raise TypeError(f"solve must return a RowSolution, not a {type(answer).__name__}")
            if np.shape(answer.w) != terms.shape[1:]:
                raise ValueError(f"w has the shape {np.shape(answer.w)}, not {terms.shape[1:]}")
            weights[:, i, target] = np.append(answer.intercept, answer.w)
        if not np.isfinite(weights[:, i]).all():
            status.append("diverged")
        else:
            status.append("ok" if all(answer.converged for answer in answers) else "not_converged")
        losses.append(_summed([np.asarray(answer.losses, dtype=float) for answer in answers]))
    return Solution(status, weights, design.polynomial(weights), losses=losses)


def _read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def _summed(histories: list[Array]) -> Array:
    """Over the targets. One that stopped sooner stays where it stopped."""
    if not all(map(len, histories)):
        return np.zeros(0)
    longest = max(map(len, histories))
    return np.asarray(np.sum([np.pad(h, (0, longest - len(h)), "edge") for h in histories], axis=0))
