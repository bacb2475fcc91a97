"""Least squares and ridge of degree 1 on hundreds of levels, without a factor of the rows.

The model and its numbers are those of a `Design`, which still solves any λ at which the normal
equations would lose too many digits. `linalg.levels` and `linalg.level_ridge` have the
mathematics.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from regkit.config.trial import Trial
from regkit.linalg.double_double import plus, residual_sums, shifted, widened
from regkit.linalg.kinds import Kinds
from regkit.linalg.level_ridge import LevelRidge, elimination_seconds, tridiagonal_seconds
from regkit.linalg.levels import LevelGram, LevelRows, block_widths, has_many_levels
from regkit.linalg.rows import Rows
from regkit.models.base import MOST_RESIDUALS_KEPT, Details, Fits, Shape
from regkit.models.folds import Fold
from regkit.models.polynomial import statistics
from regkit.models.polynomial.factors import design_of, penalty_groups, scaling_rule
from regkit.models.polynomial.fitted import Forms, Polynomial, arrays_of
from regkit.solvers.normal import ridge_path
from regkit.support.arrays import Array, variance, weighted_squares


def is_counted(trial: Trial, kinds: Kinds, rows: int) -> bool:
    """Whether this trial is fitted from counts, on so many rows."""
    is_line = trial.family == "normal" and trial.degree == 1
    return is_line and has_many_levels(kinds, rows) and scaling_rule(trial).intercept == "free"


def ridge_of(fold: Fold, trial: Trial) -> LevelRidge | None:
    """The fold's normal equations, scaled as this trial asks. None if it needs a `Design`."""
    rows = fold.rows
    if not is_counted(trial, rows.data.kinds, len(rows)) or _has_unseen_levels(rows):
        return None
    gram = fold.shared("level gram", lambda: LevelGram(rows))
    return LevelRidge(gram, gram.scaling(scaling_rule(trial))[0]) if gram.is_clear else None


def cost(trials: Sequence[Trial], shape: Shape) -> float:
    """Rough seconds to solve for these trials, and to count and score the rows."""
    first, rest = block_widths(shape.kinds)
    solving = min(len(trials) * elimination_seconds(first, rest), tridiagonal_seconds(first, rest))
    groups = len(shape.kinds.categories) + int(shape.kinds.numeric.sum())
    return solving + 2e-9 * shape.rows * groups * (groups + len(trials))


class LevelFits(Fits):
    """Trials of one scaling. They are scored on the rows, which costs little.

    Attributes
    ----------
    v
        (terms, trials, targets): the coefficients of the Gram matrix's own terms.
    is_accurate
        For each trial, whether the normal equations gave them, and not a `Design`.
    """

    def __init__(self, fold: Fold, ridge: LevelRidge, trials: Sequence[Trial]) -> None:
        self.fold, self.ridge, self.trials, self.gram = fold, ridge, trials, ridge.gram
        self.lams = np.array([trial.lam or 0.0 for trial in trials])
        _, self._origin, self.centres = self.gram.scaling(scaling_rule(trials[0]))
        self.v = ridge.solve(self.gram.z, self.lams)
        self.v[0] += self.gram.target_means
        self.is_accurate: Array = np.asarray(np.isfinite(self.v).all(axis=(0, 2)))
        self._dof_by_design = np.full(len(trials), np.nan)
        if not self.is_accurate.all():
            self._solve_by_design(np.flatnonzero(~self.is_accurate))

    @property
    def statuses(self) -> list[str]:
        return ["ok"] * len(self.trials)

    def predict(self, x: Array) -> Array:
        return self.gram.basis.evaluate(x, self.gram.polynomial(self.v))

    def training_errors(self) -> Array:
        return self._errors(self.gram.terms)

    def held_errors(self, fold: Fold) -> Array:
        if _has_unseen_levels(fold.held):
            return super().held_errors(fold)
        terms = LevelRows(fold.held, self.gram.basis, self.gram.terms.means)
        if terms.y.size * len(self.trials) > MOST_RESIDUALS_KEPT:
            return self._errors(terms)
        self.held_residuals = np.concatenate(list(self._residuals(terms)), axis=1)
        return weighted_squares(self.held_residuals, terms.weights)

    def model(self, index: int) -> Polynomial:
        forms = self._forms(self.v[:, [index]])
        return Polynomial(self.gram.basis, *Forms(*(form[:, 0] for form in forms)), self.centres)

    def details(self) -> Details:
        errors, forms = self.training_errors(), self._forms(self.v)
        dof = np.where(self.is_accurate, list(map(self.ridge.dof, self.lams)), self._dof_by_design)
        penalised = np.delete(forms.weights, [0, *self.gram.basis.terms.controls], axis=0)
        measured = statistics.by_trial(penalised, errors, dof, self.fold.rows, self.trials)
        return Details(errors, dof, measured, arrays_of(self.gram.basis, self.centres, forms))

    def delivered(self) -> Polynomial:
        """The one trial's model, with its statistics, after a step of `refinement`'s method."""
        gram, rows, (lam,) = self.gram, self.fold.rows, self.lams
        basis, v, dof = gram.basis, self.v[:, 0], self.ridge.dof(lam)
        exact = widened(gram.polynomial(v))
        correlation, errors = residual_sums(rows, basis, exact)
        gradient = correlation - np.outer(gram.offsets, correlation[0])
        gradient -= lam * self.ridge.penalty[:, None] * v
        step = self.ridge.solve(gradient, self.lams)[:, 0]
        exact = plus(exact, gram.polynomial(step))
        about_zero = shifted(basis, exact, np.zeros_like(basis.anchor))
        plain = about_zero / np.append(1, basis.unit)[:, None]
        forms = Forms(exact.sum(axis=0), plain, self._weights(v + step))

        # The errors were summed before the step, which lowered least squares' by this much.
        errors = (errors - (0 if lam else np.sum(gradient * step, axis=0))).clip(0)
        totals = gram.total * variance(gram.terms.y, gram.terms.weights)
        least_squares = None if lam else self.ridge.elimination(0.0)
        per_sigma = least_squares.errors_per_sigma() if least_squares else None
        known = statistics.of_model(errors, totals, rows, dof, per_sigma)
        return Polynomial(basis, *forms, self.centres, dof=dof, known_statistics=known)

    def _solve_by_design(self, indices: Array) -> None:
        """Fill in `v` and the degrees of freedom of these trials, from a factor of the rows."""
        basis, trials = self.gram.basis, [self.trials[i] for i in indices]
        means = basis.anchor + basis.unit * self.gram.offsets[1:]  # where B's terms are (1, 0, …)
        for group in penalty_groups(design_of(self.fold, trials[0]), trials):
            design, own = group.design, indices[group.indices]
            found = ridge_path(design, self.lams[own])
            units = basis.unit / design.basis.unit
            self.v[1:, own] = found.polynomial[1:] * units[:, None, None]
            self.v[0, own] = design.basis.evaluate(means[None], found.polynomial)[0]
            dof = statistics.degrees_of_freedom(design, found.weights, group.trials)
            self._dof_by_design[own] = dof

    def _forms(self, v: Array) -> Forms:
        return Forms(self.gram.polynomial(v), self.gram.coefficients(v), self._weights(v))

    def _weights(self, v: Array) -> Array:
        weights: Array = (v.T * self.ridge.spreads).T
        weights[0] = np.tensordot(self._origin, v, 1)
        return weights

    def _errors(self, terms: LevelRows) -> Array:
        parts = [weighted_squares(part, terms.weights) for part in self._residuals(terms)]
        return np.concatenate(parts)

    def _residuals(self, terms: LevelRows) -> Iterator[Array]:
        """(rows, trials, targets), for some trials at a time."""
        size = max(MOST_RESIDUALS_KEPT // terms.y.size, 1)
        for start in range(0, len(self.trials), size):
            v = self.v[:, start : start + size]
            yield terms.y[:, None] - terms.times(v.reshape(len(v), -1)).reshape(-1, *v.shape[1:])


def _has_unseen_levels(rows: Rows) -> bool:
    """Their indicators are fractions. Only a row outside the training rows can have one."""
    return bool(rows.data.has_unseen_level[rows.index].any())
