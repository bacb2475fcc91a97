"""The selected trial: its one score on the test rows, and the model that the user gets."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from regkit.analysis.calibration import with_intervals
from regkit.analysis.generalisation import ErrorEstimate, clusters_of_test_rows, estimate_rmse
from regkit.analysis.jobs import Analysis, Failure
from regkit.analysis.problem_result import ProblemResult
from regkit.analysis.refits import fit_fold
from regkit.linalg.rows import Rows, block_size
from regkit.models.base import ROWS_PREDICTED_AT_ONCE, FittedModel, predict
from regkit.models.delivered import Model
from regkit.models.folds import TrainingSet
from regkit.search.problem import Problem
from regkit.support.arrays import Array, r_squared, variance, weighted_squares

MOST_RESIDUAL_JOBS = 10
FAILED = "The selected trial failed afterwards: "


class Evaluation(NamedTuple):
    fitted: FittedModel
    test: dict[str, Array]
    test_error: ErrorEstimate


class _OutOfFold(NamedTuple):
    residuals: list[Array]  # fold after fold
    signed: bool  # otherwise only their sizes are known


def plan_evaluation(result: ProblemResult) -> list[Analysis]:
    if (index := result.selected) is None:
        return []
    known = result.restore(index)
    job = partial(evaluate, index=index, known=known)
    return [result.analysis(job, [index], fits=0 if known else 1)]


def with_evaluation(result: ProblemResult, outcomes: Sequence[Any]) -> ProblemResult:
    if not outcomes:
        return result
    if isinstance(found := outcomes[0], Failure):
        return replace(result, failures=[FAILED + found.reason])
    return replace(result, scored=found.fitted, test=found.test, test_error=found.test_error)


def nested_scores(outer: Sequence[ProblemResult]) -> dict[str, float]:
    """The error of selecting and refitting, pooled over the outer folds."""
    if not outer or not all(part.test for part in outer):
        return {}
    errors = np.array([part.test["mse"].mean() for part in outer])
    mse = float(np.average(errors, weights=[part.test["weight"][0] for part in outer]))
    spread = float(errors.std(ddof=1) / np.sqrt(len(errors)))
    return {"nested_rmse": mse**0.5, "nested_mse": mse, "nested_mse_se": spread}


def plan_delivery(result: ProblemResult) -> list[Analysis]:
    """The model itself, and then the out-of-fold residuals that its intervals come from."""
    if (index := result.selected) is None or result.scored is None:
        return []
    jobs = [result.analysis(partial(_deliver, index=index, scored=result.scored), [index])]
    n_folds, is_known = result.problem.n_folds, _known_residuals(result) is not None
    if n_folds and not is_known:
        for folds in np.array_split(np.arange(n_folds), min(n_folds, MOST_RESIDUAL_JOBS)):
            job = partial(_held_residuals, index=index, folds=folds.tolist())
            jobs.append(result.analysis(job, [index], fits=len(folds)))
    return jobs


def with_delivery(result: ProblemResult, outcomes: Sequence[Any]) -> ProblemResult:
    if not outcomes:
        return result
    if failure := next((each for each in outcomes if isinstance(each, Failure)), None):
        return replace(result, failures=[FAILED + failure.reason])
    model, *residuals = outcomes
    known = _OutOfFold(residuals, signed=True) if residuals else _known_residuals(result)
    if known and result.scored:
        pooled = np.concatenate(known.residuals)
        model = with_intervals(model, result.problem, result.scored, pooled, known.signed)
    return replace(result, model=model)


def refit(problem: Problem, index: int) -> FittedModel:
    """A trial's fit on all the training rows."""
    trial = problem.trials[index]
    return fit_fold(problem, trial, problem.fold(problem.full_fit, [trial]))


def predict_with(fitted: FittedModel, problem: Problem, x: Array) -> Array:
    return predict(fitted, x, problem.shape.kinds, len(problem.dataset.recipe.targets))


def training_and_test_rows(problem: Problem) -> tuple[Rows, Rows]:
    """Both with the training rows' medians in their gaps."""
    training = problem.training.rows().filled()
    return training, replace(Rows.at(training.data, problem.split.test), fill=training.fill)


def evaluate(problem: Problem, index: int, known: FittedModel | None) -> Evaluation:
    """A trial's fit on the training rows, unless it is `known`, and its scores on the test rows."""
    fitted = known or refit(problem, index)
    _, test = training_and_test_rows(problem)
    if not len(test):
        return Evaluation(fitted, {}, ErrorEstimate())
    blocks = test.blocks(ROWS_PREDICTED_AT_ONCE)
    residuals = np.concatenate([predict_with(fitted, problem, x) - y for x, y, _ in blocks])
    weights = np.ones(len(test)) if test.data.weights is None else test.data.weights[test.index]
    mse = weighted_squares(residuals, weights) / weights.sum()
    scores = {
        "mse": mse,
        "mae": np.average(abs(residuals), 0, weights),
        "r2": r_squared(mse, variance(test.data.y[test.index], weights)),
        "weight": weights.sum(keepdims=True),
    }
    error = estimate_rmse((residuals**2).mean(axis=1), weights, clusters_of_test_rows(problem))
    # To the last digit that of `trials`, which sums in another order.
    return Evaluation(fitted, scores, error._replace(rmse=float(np.sqrt(mse.mean()))))


def _deliver(problem: Problem, index: int, scored: FittedModel) -> Model:
    trial, dataset = problem.trials[index], problem.everything or problem.dataset
    family, fold = problem.family(trial), problem.fold(problem.full_fit, [trial])
    if problem.everything:
        training = problem.training
        fold = TrainingSet.of(
            problem.delivered_rows(), [trial], training.seed, training.n_jobs
        ).fold()
    fitted = family.deliver(fold, trial, None if problem.everything else scored)
    if problem.everything and fitted.status == "diverged":
        raise ArithmeticError("it diverged when it was refitted to all the rows")
    solver = problem.case.candidates.choices[trial.family]
    model = Model.of(fitted, trial, solver, dataset, fold).with_statistics(fold.rows)
    blocks = fold.rows.blocks(8 * block_size(len(problem.shape.kinds)))
    ends = np.array([(x.min(axis=0), x.max(axis=0)) for x, _, _ in blocks])
    return replace(model, ranges=np.array([ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)]))


def _held_residuals(problem: Problem, index: int, folds: list[int]) -> Array:
    trial, parts = problem.trials[index], []
    for number in folds:
        fold = problem.fold(number, [trial])
        fits = problem.family(trial).fit_together(fold, [trial])
        parts += [y - fits.predict(x)[:, 0] for x, y, _ in fold.held.blocks(ROWS_PREDICTED_AT_ONCE)]
    return np.concatenate(parts)


def _known_residuals(result: ProblemResult) -> _OutOfFold | None:
    """The selected trial's out-of-fold residuals, or their sizes, if they need no more fits."""
    problem, index = result.problem, result.selected
    if index is None or not problem.n_folds:
        return None
    if len(kept := result.cv.residuals.get(index, {})) == problem.n_folds:
        return _OutOfFold([kept[fold] for fold in range(problem.n_folds)], signed=True)
    held = [problem.training.rows(fold.held) for fold in problem.split.folds]
    if any(len(rows) > 1 for rows in held):
        return None
    # Each fold's error is one row's squared residual.
    sizes = np.sqrt(result.cv.errors[index, :-1] / [[rows.weight] for rows in held])
    return _OutOfFold([sizes], signed=False)
