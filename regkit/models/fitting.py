"""The one way from rows to a solver, for a lone fit and for every fold of a sweep."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from regkit.config.schema import Trial
from regkit.config.trial import Preparation, preparation
from regkit.linalg.basis import Basis
from regkit.linalg.design import Design
from regkit.linalg.factor import Factor, reduce
from regkit.linalg.kinds import average_over_levels
from regkit.linalg.rows import Observations, Rows, Spans
from regkit.linalg.scaling import Scaling, scale
from regkit.linalg.segments import Segments, suits
from regkit.solvers import Solution, Solver
from regkit.support.arrays import Array


class Fit(NamedTuple):
    design: Design
    solution: Solution

    def predict(self, x: Array) -> Array:
        """(rows, trials, targets)"""
        if smooth := self.solution.smooth:
            return average_over_levels(lambda x: smooth(x)[0], x, self.design.rows.data.kinds)
        return self.design.basis.evaluate(x, self.solution.polynomial)


@dataclass(eq=False)
class Pool:
    """Training rows, reduced once for all the fits that are `needed` up to `degree`."""

    data: Observations
    order: Array | None
    needed: Sequence[Spans]  # the first is all the training rows
    degree: int
    seed: int
    n_jobs: int = 1
    _segments: dict[bool, Segments] = field(default_factory=dict)

    def rows(self, spans: Spans) -> Rows:
        return Rows(self.data, self.order, spans)

    def segments(self, centred: bool) -> Segments:
        if centred not in self._segments:
            rows = self.rows(self.needed[0])
            basis = Basis.around(rows, max(self.degree, 1), centred)
            self._segments[centred] = Segments.of(rows, self.needed, basis, self.n_jobs)
        return self._segments[centred]

    def segments_about(self, anchor: Array) -> Segments | None:
        return next((s for s in self._segments.values() if s.basis.anchor is anchor), None)


class Fitter:
    """Fits trials up to `degree` on some rows of a pool, and scores them on others."""

    def __init__(self, pool: Pool, fitted: Spans, held: Spans = (), *, degree: int) -> None:
        self.pool, self.degree = pool, max(degree, 1)
        self.rows = pool.rows(fitted).filled()
        self.held = pool.rows(held).as_new_to(self.rows)
        self._factors: dict[tuple[bool, bool], Factor] = {}
        self._held_factors: dict[int, Factor] = {}
        self._scalings: dict[tuple[Preparation, bool], Scaling] = {}

    def fit(self, solver: Solver, trials: Sequence[Trial]) -> Fit:
        design = self.design(trials[0], solver.linear)
        return Fit(design, solver.solve(design, trials))

    def design(self, trial: Trial, linear: bool = True) -> Design:
        key = prepared, _ = preparation(trial), linear
        if key not in self._scalings:
            factor = self._factor(prepared.intercept != "none", linear)
            self._scalings[key] = scale(self.rows, factor, prepared)
        return Design(self._scalings[key], trial.degree if linear else 1, self.pool.seed)

    def held_errors(self, fit: Fit) -> Array:
        """Weighted sums of squared errors, (trials, targets)."""
        if fit.solution.smooth:
            x, y, weights = self.held.take()
            return weighted_squares(fit.predict(x) - y[:, None], weights)
        return self.held_factor(fit.design).squared_errors(fit.solution.polynomial)

    def held_factor(self, design: Design) -> Factor:
        """The held rows in the basis of this design."""
        basis = design.factor.basis
        key = id(basis.anchor)  # which the factor kept below holds on to
        if key not in self._held_factors:
            shared = None if self.held.stand_ins else self.pool.segments_about(basis.anchor)
            held = shared.factor(self.held, self.degree) if shared else reduce(self.held, basis)
            self._held_factors[key] = held
        return self._held_factors[key]

    def _factor(self, centred: bool, linear: bool) -> Factor:
        if (centred, linear) not in self._factors:
            # Filled gaps differ from fold to fold, and ties between neighbours turn on last digits.
            shared = self.pool.segments(centred) if linear and self.rows.fill is None else None
            factor = shared.factor(self.rows, self.degree) if shared else None
            whole = self.rows.spans == self.pool.needed[0]
            if factor is None or (centred and not whole and not suits(factor)):
                basis = Basis.around(self.rows, self.degree if linear else 1, centred)
                factor = reduce(self.rows, basis)
            self._factors[centred, linear] = factor
        return self._factors[centred, linear]


def fitter_of(rows: Rows, degree: int, seed: int, n_jobs: int = 1) -> Fitter:
    """For a fit that shares its rows with no other."""
    pool = Pool(rows.data, rows.order, [rows.spans], degree, seed, n_jobs)
    return Fitter(pool, rows.spans, degree=degree)


def weighted_squares(residuals: Array, weights: Array | None) -> Array:
    """Summed over the rows, which are the first axis."""
    return np.tensordot(np.ones(len(residuals)) if weights is None else weights, residuals**2, 1)
