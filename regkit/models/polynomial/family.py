"""The polynomial family: one instance for each linear solver."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regkit.config import limits
from regkit.config.parameters import built_in
from regkit.config.trial import Trial
from regkit.errors import RegkitError, counted
from regkit.linalg.basis import Basis
from regkit.linalg.design import Design
from regkit.linalg.kinds import Kinds
from regkit.linalg.levels import has_many_levels
from regkit.linalg.polynomial import count_terms, terms_of
from regkit.linalg.segments import MOST_SEGMENTS
from regkit.models.base import Details, Fits, FittedModel, History, ModelFamily, Shape, Status
from regkit.models.folds import Fold, TrainingSet
from regkit.models.polynomial import history, leave_one_out, many_levels, statistics
from regkit.models.polynomial.auto_lam import auto_lams
from regkit.models.polynomial.factors import (
    design_of,
    has_intercept,
    held_factor,
    penalty_groups,
    segments_of,
    top_degree,
    training_degree,
)
from regkit.models.polynomial.fitted import Forms, Polynomial, arrays_of
from regkit.models.polynomial.refinement import forms_of, refine
from regkit.models.polynomial.statistics import is_least_squares
from regkit.solvers import Solution, Solver
from regkit.solvers.descent.epochs import refuse_wrong_length
from regkit.support.arrays import Array
from regkit.support.threads import single_threaded_blas

WORKING_COPIES = 10  # of a factor: scaled, balanced and decomposed, on two workers


def _listed_terms(trial: Trial) -> slice:
    """Arrays here always have the intercept's term. Tables list it only if it is fitted."""
    return slice(0 if has_intercept(trial) else 1, None)


class PolynomialFits(Fits):
    """Trials of one degree and scaling. They are scored on factors, without touching a row."""

    def __init__(self, fold: Fold, solver: Solver, trials: Sequence[Trial]) -> None:
        self.fold, self.trials = fold, trials
        self.design = design_of(fold, trials[0])
        has_controls = bool(fold.rows.data.kinds.unpenalized)
        self._groups = penalty_groups(self.design, trials) if has_controls else []
        if self._groups:
            solutions = [solver.solve(group.design, group.trials) for group in self._groups]
            self.solution = Solution.joined(solutions, [group.indices for group in self._groups])
        else:
            self.solution = solver.solve(self.design, trials)

    @property
    def statuses(self) -> list[str]:
        return self.solution.status

    def predict(self, x: Array) -> Array:
        return self.design.basis.evaluate(x, self.solution.polynomial)

    def training_errors(self) -> Array:
        return self.design.factor.squared_errors(self.solution.polynomial)

    def held_errors(self, fold: Fold) -> Array:
        return held_factor(fold, self.design).squared_errors(self.solution.polynomial)

    def held_errors_by_epoch(self) -> list[Array]:
        return [
            history.held_errors_by_epoch(self.design, held_factor(self.fold, self.design), trace)
            for trace in self.solution.traces or ()
        ]

    def model(self, index: int) -> Polynomial:
        solution = self.solution
        return Polynomial(
            self.design.basis,
            *forms_of(self.design, solution, index),
            centres=self.design.raw.anchor,
            status=solution.status[index],
            findings=solution.findings[index] if solution.findings else {},
            history=self._history(index),
        )

    def degrees_of_freedom(self) -> Array:
        weights = self.solution.weights
        if not self._groups:
            return statistics.degrees_of_freedom(self.design, weights, self.trials)
        dof = np.empty(len(self.trials))
        for design, trials, indices in self._groups:
            dof[indices] = statistics.degrees_of_freedom(design, weights[:, indices], trials)
        return dof

    @property
    def solved_design(self) -> Design:
        """The one that the solver got, if there is only one trial."""
        return self._groups[0].design if self._groups else self.design

    def details(self) -> Details:
        design, solution, errors = self.design, self.solution, self.training_errors()
        dof = self.degrees_of_freedom()
        penalised = design.penalised_part(solution.weights)
        measured = statistics.by_trial(penalised, errors, dof, design.rows, self.trials)
        forms = Forms(solution.polynomial, design.coefficients(solution.weights), solution.weights)
        first_listed = _listed_terms(self.trials[0]).start
        arrays = arrays_of(design.basis, design.raw.anchor, forms, first_listed)
        histories = []
        if solution.traces or solution.losses:
            histories = [history.thin(self._history(i)) for i in range(len(self.trials))]
        return Details(errors, dof, measured, arrays, solution.findings, histories)

    def _history(self, index: int) -> History | None:
        if traces := self.solution.traces:
            return history.history_of(self.design, self.trials[index], traces[index])
        losses = self.solution.losses
        return history.history_of_losses(losses[index]) if losses else None


class PolynomialFamily(ModelFamily):
    def __init__(self, solver: Solver) -> None:
        self.solver, self.name, self.penalties = solver, solver.name, solver.penalties
        always = ("degree", "scaling", "center")
        self.parameters = (*built_in(*dict.fromkeys([*always, *solver.reads])), *solver.settings)
        self.together, self.most_together = solver.together, solver.most_together
        self.takes_weights = solver.takes_weights
        self.thread_safe = getattr(solver.solve, "__module__", "").startswith("regkit.solvers")

    def fit_together(self, fold: Fold, trials: Sequence[Trial]) -> Fits:
        if ridge := many_levels.ridge_of(fold, trials[0]):
            return many_levels.LevelFits(fold, ridge, trials)
        return PolynomialFits(fold, self.solver, trials)

    def deliver(self, fold: Fold, trial: Trial, scored: FittedModel | None = None) -> Polynomial:
        """With its statistics and its whole history; from `normal`, exact to the last digit."""
        try:
            if ridge := many_levels.ridge_of(fold, trial):
                counted_fits = many_levels.LevelFits(fold, ridge, [trial])
                if counted_fits.is_accurate[0]:
                    return counted_fits.delivered()
            fits = PolynomialFits(fold, self.solver, [trial])
        except OverflowError as error:
            raise RegkitError(f"degree={trial.degree}: {error}.") from None
        design, model, errors = fits.solved_design, fits.model(0), fits.training_errors()[0]
        if Status[model.status] >= Status.diverged:
            return model
        if self.name == "normal":
            forms, exact_errors = refine(design, fits.solution, trial.lam or 0.0)
            model = replace(model, **forms._asdict())
            errors = errors if exact_errors is None else exact_errors
        (dof,) = fits.degrees_of_freedom()
        per_sigma = statistics.errors_per_sigma(design) if is_least_squares(trial) else None
        totals = statistics.total_squares(design)
        known = statistics.of_model(errors, totals, design.rows, dof, per_sigma)
        return replace(model, dof=dof, known_statistics=known)

    def restore(self, details: Details, index: int, trial: Trial, kinds: Kinds) -> Polynomial:
        anchor, unit, centres = details.arrays["frame"]
        polynomial = np.ascontiguousarray(details.arrays["polynomial"][index].T)
        coefficients, weights = np.zeros((2, *polynomial.shape))  # 0 for a missing intercept
        coefficients[_listed_terms(trial)] = details.arrays["coefficients"][index].T
        weights[_listed_terms(trial)] = details.arrays["weights"][index].T
        basis = Basis(terms_of(kinds, trial.degree), anchor, unit)
        return Polynomial(basis, polynomial, coefficients, weights, centres)

    def adapt(self, trial: Trial, shape: Shape) -> Trial:
        degree, most = trial.degree, shape.max_terms
        while most and degree > 1 and count_terms(shape.kinds, degree) > most:
            degree -= 1
        return trial if degree == trial.degree else trial.replace(degree=degree)

    def check(self, trials: Sequence[Trial], shape: Shape) -> None:
        for trial in trials:
            shifts_nothing = trial.parameters.get("penalize_intercept") or not has_intercept(trial)
            if trial.center is True and shifts_nothing:
                raise RegkitError(
                    "center=true needs an intercept that is fitted and not penalised."
                )
            if isinstance(trial.parameters.get("init"), tuple):
                refuse_wrong_length(trial, count_terms(shape.kinds, trial.degree))
            if self.solver.check:
                self.solver.check(trial, shape.fewest_rows, shape.rows)
        refuse_too_many_terms(top_degree(trials), shape)

    def resolve(self, trial: Trial, training: TrainingSet) -> list[Trial]:
        if trial.lam != "auto":
            return [trial]
        with single_threaded_blas():
            lams = training.shared(
                ("lams", trial.penalty), lambda: auto_lams(training, trial.penalty)
            )
        return [trial.replace(lam=lam) for lam in lams]

    def cost(self, trials: Sequence[Trial], shape: Shape) -> float:
        if many_levels.is_counted(trials[0], shape.kinds, shape.rows):
            return many_levels.cost(trials, shape)
        return self.solver.cost(shape.rows, self.count_terms(trials[0], shape.kinds), trials)

    def setup_cost(self, training: TrainingSet, shape: Shape) -> float:
        if not self._needing_factors(training, training.trials):
            return 0.0
        terms = count_terms(shape.kinds, training_degree(training))
        reduced = shape.rows if training.data.has_gaps else min(4 * terms, shape.rows)
        return 1e-10 * reduced * terms**2

    def prepare(self, training: TrainingSet, trials: Sequence[Trial]) -> None:
        if not training.data.has_gaps:
            for centred in set(map(has_intercept, self._needing_factors(training, trials))):
                segments_of(training, centred)

    def _needing_factors(self, training: TrainingSet, trials: Sequence[Trial]) -> Sequence[Trial]:
        kinds, rows = training.data.kinds, len(training.rows())
        if not has_many_levels(kinds, rows):
            return trials
        own = (trial for trial in trials if trial.family == self.name)
        return [trial for trial in own if not many_levels.is_counted(trial, kinds, rows)]

    def leave_one_out_shortcuts(self, training: TrainingSet, trials: Sequence[Trial]) -> list[bool]:
        if self.name != "normal":
            return [False] * len(trials)
        return leave_one_out.has_shortcut(training.fold(), trials)

    def leave_one_out_together(self, fold: Fold, trials: Sequence[Trial], rows: Array) -> Array:
        return leave_one_out.residuals(fold, trials, rows)

    def count_terms(self, trial: Trial, kinds: Kinds) -> int:
        return count_terms(kinds, trial.degree)

    def term_names(self, trial: Trial, kinds: Kinds, features: Sequence[str]) -> list[str]:
        return terms_of(kinds, trial.degree).names(features)[_listed_terms(trial)]

    def complexity(self, trial: Trial) -> tuple[float, ...]:
        return trial.degree, -(trial.lam or 0)


def refuse_too_many_terms(degree: int, shape: Shape) -> None:
    terms, rows = count_terms(shape.kinds, degree), shape.rows
    cause = f"degree={degree} on {counted(len(shape.kinds), 'feature')} makes {terms:,} terms"
    remedy = "Lower degree or choose features=[...]."
    if terms > limits.TERMS:
        raise RegkitError(f"{cause}; the limit is {limits.TERMS:,}. {remedy}")
    segments = min(max(shape.folds, 8), MOST_SEGMENTS)
    memory = 8 * terms * (min(rows, segments * terms) + WORKING_COPIES * min(rows, terms))
    if memory > limits.MEMORY_BYTES:
        raise RegkitError(
            f"{cause}, which on {rows:,} rows take about {memory >> 30} GiB; the limit is"
            f" {limits.MEMORY_BYTES >> 30} GiB. {remedy}"
        )
