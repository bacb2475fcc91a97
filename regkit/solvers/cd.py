"""Lasso and elastic-net paths: ½‖Φw + b − y‖² + τ‖w‖₁ + γ/2·‖w‖², to their exact optimum."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regkit.config.parameters import PENALTIES
from regkit.config.trial import Trial
from regkit.linalg.design import Design
from regkit.solvers import normal
from regkit.solvers.active_set import FOLLOW_PATH
from regkit.solvers.base import Solution, Solver
from regkit.solvers.objective import l1_share, strengths_at
from regkit.support.arrays import EPSILON, Array, column_norms

TOLERANCE = 1e-6  # of τ, for the optimality conditions
SAME_COLUMN = 1e-10  # a relative distance that only rounding explains
SCREEN_FROM = 2**18  # entries of the design; below it, every column is in the working set
STRIDE = 8  # λ values solved between two passes over all the columns


def solve(design: Design, trials: Sequence[Trial]) -> Solution:
    lams = np.array([trial.lam or 0.0 for trial in trials])
    tau, gamma = strengths_at(lams, l1_share(trials[0]))
    (height, width), targets = design.a.shape, design.z.shape[1]
    w, optimal = np.zeros((width, len(trials), targets)), np.ones(len(trials), dtype=bool)
    sparse = np.argsort(-tau, kind="stable")[: np.count_nonzero(tau)]
    if len(sparse) and width and height:
        # A ridge term shares the weight of equal columns evenly. The lasso alone is indifferent.
        columns = np.arange(width) if gamma.any() else _distinct_columns(design.a)
        a = design.a if len(columns) == width else design.a[:, columns]
        for target, z in enumerate(design.z.T):
            path, met = _path(a, np.ascontiguousarray(z), tau[sparse], gamma[sparse])
            w[columns[:, None], sparse, target] = path.T
            optimal[sparse] &= met
    solution = Solution.linear(design, w)
    if not tau.all():
        smooth = normal.ridge_path(design, gamma[tau == 0])
        solution.weights[:, tau == 0] = smooth.weights
        solution.polynomial[:, tau == 0] = smooth.polynomial
    return replace(solution, status=["ok" if met else "not_converged" for met in optimal])


def _distinct_columns(a: Array) -> Array:
    """The first of each set of columns that are equal but for their sign and for rounding."""
    # Equal columns have equal projections on any direction, so sorting brings them together.
    direction = np.sin(1.0 + np.arange(len(a)) ** 2)
    projections, norms = direction @ a, column_norms(a)
    order = np.argsort(abs(projections))
    is_close = np.diff(abs(projections[order])) <= SAME_COLUMN * len(a) ** 0.5 * norms[order[1:]]
    if not is_close.any():
        return np.arange(a.shape[1])
    is_distinct = np.ones(a.shape[1], dtype=bool)
    edges = np.flatnonzero(np.diff(is_close, prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2):
        rest = np.sort(order[start : stop + 1])
        while len(rest) > 1:
            first, rest = a[:, rest[:1]], rest[1:]
            distance = np.minimum(
                column_norms(a[:, rest] - first), column_norms(a[:, rest] + first)
            )
            is_distinct[rest] = distance > SAME_COLUMN * norms[rest]
            rest = rest[is_distinct[rest]]
    return np.flatnonzero(is_distinct)


def _path(a: Array, z: Array, tau: Array, gamma: Array) -> tuple[Array, Array]:
    """Weights (λ, terms) for falling τ, and whether each meets the optimality conditions.

    A few λ at a time are solved on the columns likely to matter. One matrix product then checks
    them against all columns, and any λ with a column wrongly left out is solved again.
    """
    path, gradients = np.zeros((len(tau), a.shape[1])), np.zeros((len(tau), a.shape[1]))
    screened = a.size > SCREEN_FROM and a.shape[1] > 2 * len(a)
    w, pressure, done = np.zeros(a.shape[1]), abs(z @ a), 0
    missed = np.zeros(a.shape[1], dtype=bool)
    while done < len(tau):
        part = slice(done, done + STRIDE if screened else len(tau))
        working = np.arange(len(w))
        if screened:
            likeliest = _largest(pressure, 64 + 2 * np.count_nonzero(w))
            working = np.union1d(likeliest, np.flatnonzero(missed | (w != 0)))
        columns = np.ascontiguousarray(a[:, working].T if screened else a.T)
        found = FOLLOW_PATH(columns, z, tau[part], gamma[part], w[working])
        path[part] = 0
        path[part, working] = found
        gradients[part] = (z - found @ columns) @ a
        excess = abs(gradients[part]) / tau[part, None]
        excess[:, working] = 0
        wrong = excess.max(axis=1) > 1 + 1e-9
        solved = int(wrong.argmax()) if wrong.any() else len(wrong)
        missed = missed & (not solved)
        if not solved:
            missed[working] = True
        worst = _largest(excess.max(axis=0), len(working))
        missed[worst[excess[:, worst].max(axis=0) > 1]] = True
        done += solved
        w, pressure = path[done - bool(solved)].copy(), abs(gradients[done - bool(solved)])
    return path, _optimal(a, z, path, gradients - gamma[:, None] * path, tau)


def _largest(values: Array, count: int | np.intp) -> Array:
    return np.argpartition(-values, min(count, len(values)) - 1)[:count]


def _optimal(a: Array, z: Array, path: Array, pull: Array, tau: Array) -> Array:
    breach = np.where(path == 0, abs(pull) - tau[:, None], abs(pull - tau[:, None] * np.sign(path)))
    worst = breach.max(axis=1)
    met: Array = worst <= TOLERANCE * tau
    if not met.all():
        # At tiny λ even the exact answer breaches the conditions once it is rounded.
        sizes = column_norms(a)
        met |= worst <= 10 * EPSILON * sizes.max() * (abs(path) @ sizes + np.linalg.norm(z))
    return met


def _cost(rows: int, terms: int, trials: Sequence[Trial]) -> float:
    rank = min(rows, terms)
    return 2e-9 * rank * terms * (len(trials) + min(rank, 500))


SOLVER = Solver("cd", solve, penalties=PENALTIES, cost=_cost)
