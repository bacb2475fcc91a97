"""A problem with all its fits done: the selected trial, its model and its one test score."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from regkit.linalg.basis import Basis
from regkit.linalg.polynomial import terms_of
from regkit.linalg.rows import Rows, block_size
from regkit.models.fitted import Model, fit_model
from regkit.models.fitting import Fit, Fitter, weighted_squares
from regkit.models.intervals import Residuals
from regkit.models.statistics import r_squared
from regkit.search.ledger import Ledger, Place
from regkit.search.problem import Problem
from regkit.search.scores import Scores, selected, variance_of
from regkit.search.verdicts import leaves_structure, verdicts
from regkit.support.arrays import Array
from regkit.support.lazy import lazy
from regkit.support.threads import single_threaded_blas


class Solved:
    """Trials are known by their place in the problem; `first` is the number of its first one."""

    def __init__(
        self, problem: Problem, ledger: Ledger, first: int = 0, outer: Sequence["Solved"] = ()
    ) -> None:
        self.problem, self.ledger, self.first, self.outer = problem, ledger, first, outer
        self.scores = Scores.of(problem, ledger)
        self.selected = selected(problem, self.scores)

    @lazy
    def places(self) -> dict[int, Place]:
        return self.ledger.places()

    @lazy
    def training(self) -> Rows:
        return self.problem.pool.rows(self.problem.split.whole.fitted).filled()

    @lazy
    def testing(self) -> Rows:
        rows = Rows.at(self.problem.dataset.observations, self.problem.split.test)
        return replace(rows, fill=self.training.fill)

    def fitter(self, fold: int, place: int) -> Fitter:
        problem, trial = self.problem, self.problem.trials[place]
        return Fitter(problem.pool, *problem.fold(fold), degree=trial.degree)

    def fit(self, fitter: Fitter, place: int) -> Fit:
        trial = self.problem.trials[place]
        return fitter.fit(self.problem.solvers[trial.solver], [trial])

    def predictor(self, place: int) -> Callable[[Array], Array]:
        """A trial's fit on all the training rows, as a function."""
        piece, within = self.places[place]
        if not (forms := piece.forms):
            fit = self.fit(self.fitter(self.problem.whole, place), place)
            return lambda x: fit.predict(x)[:, 0]
        terms = terms_of(self.problem.dataset.recipe.kinds, self.problem.trials[place].degree)
        basis = Basis(terms, forms["anchor"], forms["unit"])
        return partial(basis.evaluate, polynomial=forms["polynomial"][:, within])

    @lazy
    def verdicts(self) -> list[str | None]:
        place, trials = self.selected, self.problem.trials
        # Only at the top of the grid can the other trials not tell whether more capacity helps.
        probed = (
            place is not None
            and self.problem.whole > 0
            and self.problem.solvers[trials[place].solver].linear
            and trials[place].degree == self.problem.pool.degree
        )
        if place is None or not probed:
            return verdicts(self.scores, False)
        structure = leaves_structure(self.training, self.predictor(place), trials[place].degree)
        return verdicts(self.scores, structure)

    @lazy
    def test(self) -> dict[str, Array]:
        """The selected trial's scores on the test rows, by target; empty without either."""
        if self.selected is None or not len(self.problem.split.test):
            return {}
        predict, data = self.predictor(self.selected), self.testing.data
        misses = np.concatenate([predict(x) - y for x, y, _ in self.testing.blocks(2**16)])
        index = self.testing.index
        weights = np.ones(len(index)) if data.weights is None else data.weights[index]
        with np.errstate(over="ignore"):
            mse = weighted_squares(misses, weights) / weights.sum()
        return {
            "mse": mse,
            "mae": np.average(abs(misses), 0, weights),
            "r2": r_squared(mse, variance_of(data.y[index], weights)),
            "weight": weights.sum(keepdims=True),
        }

    @lazy
    def nested(self) -> dict[str, float]:
        """The error of selecting and refitting, pooled over the outer folds."""
        if not self.outer or not all(part.test for part in self.outer):
            return {}
        errors = np.array([part.test["mse"].mean() for part in self.outer])
        mse = float(np.average(errors, weights=[part.test["weight"][0] for part in self.outer]))
        spread = float(errors.std(ddof=1) / np.sqrt(len(errors)))
        return {"nested_rmse": mse**0.5, "nested_mse": mse, "nested_mse_se": spread}

    @lazy
    def model(self) -> Model | None:
        if (place := self.selected) is None:
            return None
        problem = self.problem
        with single_threaded_blas(), np.errstate(all="ignore"):
            fitter = self.fitter(problem.whole, place)
            model = fit_model(problem.dataset, fitter, problem.trials[place])
            residuals = Residuals.of(self._out_of_fold(place)) if problem.whole else None
        blocks = self.training.blocks(8 * block_size(len(problem.dataset.recipe.kinds)))
        ends = np.array([(x.min(axis=0), x.max(axis=0)) for x, _, _ in blocks])
        ranges = np.array([ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)])
        return replace(model, ranges=ranges, residuals=residuals)

    def _out_of_fold(self, place: int) -> Array:
        problem, parts = self.problem, []
        held = [problem.pool.rows(fold.held) for fold in problem.split.folds]
        if all(len(rows) == 1 for rows in held):
            weights = np.array([[rows.weight] for rows in held])
            return np.asarray(np.sqrt(self.ledger.errors[place, :-1] / weights))
        for fold in range(problem.whole):
            fitter = self.fitter(fold, place)
            fit = self.fit(fitter, place)
            parts += [y - fit.predict(x)[:, 0] for x, y, _ in fitter.held.blocks(2**16)]
        return np.concatenate(parts)
