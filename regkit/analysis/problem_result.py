"""All that is known of one problem. Each stage of a sweep adds to it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from regkit.analysis.effects import NamedEffect
from regkit.analysis.generalisation import ErrorEstimate
from regkit.analysis.jobs import Analysis
from regkit.config.trial import Trial
from regkit.models.base import FittedModel
from regkit.models.delivered import Model
from regkit.search.cv_results import CVResults, Refit
from regkit.search.plan import cost
from regkit.search.problem import Problem
from regkit.search.selection import Scores
from regkit.support.arrays import Array
from regkit.support.lazy import lazy


class Change(NamedTuple):
    """Another value for one of the selected trial's settings, with its validation error."""

    name: str
    value: Any
    relative_error: float
    rmse: float


@dataclass(frozen=True, eq=False)
class ProblemResult:
    """Trials are known by their index in the problem.

    Attributes
    ----------
    number
        Of the problem among all that the executor has, those of nested validation included.
    first
        The sweep's number for the problem's first trial.
    scored
        The selected trial's fit on all the training rows.
    test
        Its scores on the test rows, by target; empty without either.
    test_error
        Its test RMSE over all the targets, with an interval.
    nested
        The scores of nested validation, if it was asked for.
    verdicts
        Each trial's, or None.
    baselines
        By name, (folds, targets): weighted sums of squared errors on the held rows.
    advice
        The change that helps most, if the selected trial underfits or overfits.
    faults
        The names of the checks that found something.
    model
        The same fit as the user gets it.
    effects
        The model's, where they take the place of its equation.
    failures
        What could not be computed after the selection, and why.
    """

    problem: Problem
    number: int
    cv: CVResults
    scores: Scores
    selected: int | None
    first: int = 0
    scored: FittedModel | None = None
    test: Mapping[str, Array] = field(default_factory=dict)
    test_error: ErrorEstimate = field(default_factory=ErrorEstimate)
    nested: Mapping[str, float] = field(default_factory=dict)
    verdicts: Sequence[str | None] = ()
    baselines: Mapping[str, Array] = field(default_factory=dict)
    advice: Change | None = None
    faults: Sequence[str] = ()
    model: Model | None = None
    effects: Sequence[NamedEffect] = ()
    failures: Sequence[str] = ()

    @property
    def trial(self) -> Trial:
        """The selected one."""
        assert self.selected is not None
        return self.problem.trials[self.selected]

    @property
    def is_simplified(self) -> bool:
        """Whether `select=one_se` preferred the selected trial to one with a lower error."""
        if self.problem.case.validation.select != "one_se":
            return False
        errors = self.scores.relative(self.scores.val)
        return bool(errors[self.selected] > np.nanmin(errors))

    @property
    def ranking_errors(self) -> Array:
        """Each trial's 1 − R² on the validation rows, or without folds on the training rows."""
        return self.scores.relative(self.scores.val if self.problem.n_folds else self.scores.train)

    def baseline_rmse(self, name: str) -> float:
        return float((self.baselines[name].sum(axis=0).mean() / self.scores.held_weight) ** 0.5)

    @lazy
    def refits(self) -> dict[int, Refit]:
        return self.cv.refits_by_trial()

    def restore(self, index: int) -> FittedModel | None:
        """A trial's fit on all the training rows, if it can be had without fitting it again."""
        if index == self.selected and self.scored:
            return self.scored
        trial, (details, position, _) = self.problem.trials[index], self.cv.refit_of(index)
        return self.problem.family(trial).restore(
            details, position, trial, self.problem.shape.kinds
        )

    def analysis(
        self, function: Callable[[Problem], Any], indices: Sequence[int], fits: float = 1
    ) -> Analysis:
        """A job that costs about as much as fitting each of these trials so many times."""
        problem = self.problem
        seconds = fits * sum(cost(problem, [index]) for index in indices)
        thread_safe = all(problem.family(problem.trials[index]).thread_safe for index in indices)
        return Analysis(
            self.number, function, seconds, thread_safe, max(int(fits * len(indices)), 1)
        )
