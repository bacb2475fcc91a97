"""Lasso and elastic-net paths: minimise ½‖a·w − z‖² + τ‖w‖₁ + γ/2·‖w‖², to the exact optimum.

`active_set` finds the weights and `optimality` judges them. This module chooses the columns that
they need to look at, by their correlations with the residual, c = aᵀ(z − a·w) − γw.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from regkit.config.parameters import PENALTIES
from regkit.config.trial import Trial
from regkit.linalg.design import Design
from regkit.solvers import normal
from regkit.solvers.active_set import FOLLOW_PATH
from regkit.solvers.base import Solution, Solver
from regkit.solvers.optimality import is_optimal
from regkit.solvers.penalty import l1_share, strengths_at
from regkit.support.arrays import Array, column_norms

WRONGLY_LEFT_OUT = 1 + 1e-9  # |c|/τ: just above the precision of `active_set` itself
SAME_COLUMN = 1e-10  # a relative distance that only rounding explains
SCREEN_FROM = 2**18  # entries of `a`; a smaller one fits the cache, and needs no screening
LAMS_PER_SCREENING = 8  # solved between two passes over all the columns
FEWEST_CANDIDATES = 64  # columns in a working set, beside twice the nonzero weights


def solve(design: Design, trials: Sequence[Trial]) -> Solution:
    lams = tuple([trial.lam or 0.0 for trial in trials])
    on_path, tau, gamma, off_path, ridge_gamma = _schedule(lams, l1_share(trials[0]))
    n_columns, n_targets = design.a.shape[1], design.z.shape[1]
    w = np.zeros((n_columns, len(trials), n_targets))
    status = ["ok"] * len(trials)

    if len(on_path) and design.a.size:
        # A ridge term shares the weight of equal columns evenly. The lasso alone is indifferent.
        columns = np.arange(n_columns) if gamma[0] else _distinct_columns(design.a)
        a = design.a if len(columns) == n_columns else design.a[:, columns]
        for target, z in enumerate(np.ascontiguousarray(design.z.T)):
            path, correlation = _path(a, z, tau, gamma)
            w[columns[:, None], on_path, target] = path.T
            rest = design.factor.z[design.n_factor_rows :, target]
            for index in on_path[~is_optimal(a, z, rest, path, correlation, tau, gamma)]:
                status[index] = "not_converged"
    solution = Solution.linear(design, w, status)

    if len(off_path):
        ridge = normal.ridge_path(design, ridge_gamma)
        solution.weights[:, off_path] = ridge.weights
        solution.polynomial[:, off_path] = ridge.polynomial
    return solution


@lru_cache(maxsize=16)
def _schedule(lams: tuple[float, ...], rho: float) -> tuple[Array, Array, Array, Array, Array]:
    """The trials with an L1 term, strongest first, with their τ and γ; the others, with their γ.

    Every fold and degree of a sweep asks the same.
    """
    tau, gamma = strengths_at(np.array(lams), rho)
    on_path = np.argsort(-tau, kind="stable")[: np.count_nonzero(tau)]
    off_path = np.flatnonzero(tau == 0)
    return on_path, tau[on_path], gamma[on_path], off_path, gamma[off_path]


def _path(a: Array, z: Array, tau: Array, gamma: Array) -> tuple[Array, Array]:
    """The weights w and their correlations c, each (λ, columns), for falling τ.

    When `a` is large and wide, a few λ at a time are solved on a working set of the columns
    likely to matter. One matrix product then checks them against all columns, and any λ with a
    column wrongly left out is solved again.
    """
    n_rows, n_columns = a.shape
    if a.size <= SCREEN_FROM or n_columns <= 2 * n_rows:
        by_column = np.ascontiguousarray(a.T)
        path = FOLLOW_PATH(by_column, z, tau, gamma, np.zeros(n_columns))
        return path, (z - path @ by_column) @ by_column.T - gamma[:, None] * path

    path, correlations = np.zeros((len(tau), n_columns)), np.zeros((len(tau), n_columns))
    w, correlation = np.zeros(n_columns), z @ a  # where the next λ starts from
    must_include = np.zeros(n_columns, dtype=bool)
    done = 0
    while done < len(tau):
        # 1. Solve on the working set.
        lams = slice(done, done + LAMS_PER_SCREENING)
        likeliest = _largest(abs(correlation), FEWEST_CANDIDATES + 2 * np.count_nonzero(w))
        working = np.union1d(likeliest, np.flatnonzero(must_include | (w != 0)))
        by_column = np.ascontiguousarray(a[:, working].T)
        found = FOLLOW_PATH(by_column, z, tau[lams], gamma[lams], w[working])
        path[lams] = 0
        path[lams, working] = found

        # 2. Accept each λ up to the first at which a column outside the set has |c| > τ.
        correlations[lams] = (z - found @ by_column) @ a
        outside = abs(correlations[lams]) / tau[lams, None]
        outside[:, working] = 0
        is_wrong = outside.max(axis=1) > WRONGLY_LEFT_OUT
        accepted = int(is_wrong.argmax()) if is_wrong.any() else len(is_wrong)

        # 3. The worst of those columns join the next set. Until a λ is accepted it only grows.
        if accepted:
            must_include[:] = False
        else:
            must_include[working] = True
        worst = _largest(outside.max(axis=0), len(working))
        must_include[worst[outside[:, worst].max(axis=0) > 1]] = True
        done += accepted
        latest = done - 1 if accepted else done
        w, correlation = path[latest].copy(), correlations[latest]
    return path, correlations - gamma[:, None] * path


def _largest(values: Array, how_many: int | np.intp) -> Array:
    return np.argpartition(-values, min(how_many, len(values)) - 1)[:how_many]


@lru_cache(maxsize=64)
def _direction(length: int) -> Array:
    """Irregular, and the same every time."""
    return np.asarray(np.sin(1.0 + np.arange(length) ** 2))


def _distinct_columns(a: Array) -> Array:
    """The first of each set of columns that are equal but for their sign and for rounding."""
    # Equal columns have equal projections on any direction, so sorting brings them together.
    projections, norms = abs(_direction(len(a)) @ a), column_norms(a)
    order = projections.argsort()
    is_close = (
        projections[order[1:]] - projections[order[:-1]]
        <= SAME_COLUMN * len(a) ** 0.5 * norms[order[1:]]
    )
    if not is_close.any():
        return np.arange(a.shape[1])

    # Within each run of close projections, compare the columns themselves.
    is_distinct = np.ones(a.shape[1], dtype=bool)
    edges = np.flatnonzero(np.diff(is_close, prepend=False, append=False))
    for start, stop in edges.reshape(-1, 2):
        rest = np.sort(order[start : stop + 1])
        while len(rest) > 1:
            kept, rest = a[:, rest[:1]], rest[1:]
            distance = np.minimum(column_norms(a[:, rest] - kept), column_norms(a[:, rest] + kept))
            is_distinct[rest] = distance > SAME_COLUMN * norms[rest]
            rest = rest[is_distinct[rest]]
    return np.flatnonzero(is_distinct)


def _cost(rows: int, terms: int, trials: Sequence[Trial]) -> float:
    rank = min(rows, terms)
    return 2e-9 * rank * terms * (len(trials) + min(rank, 500))


SOLVER = Solver("cd", solve, penalties=PENALTIES, cost=_cost)
