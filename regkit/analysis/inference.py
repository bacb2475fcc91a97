"""How sure the coefficients are: intervals for least squares, and resampling for the lasso."""

from functools import partial
from typing import Any

import numpy as np

from regkit.analysis.jobs import Analysis
from regkit.analysis.paired import SIGNIFICANCE
from regkit.analysis.problem_result import ProblemResult
from regkit.analysis.refits import fit_on, sample, with_share_of_lam
from regkit.linalg.rows import Rows, block_size
from regkit.models.delivered import Model
from regkit.models.folds import TrainingSet
from regkit.models.polynomial.fitted import Polynomial
from regkit.models.polynomial.robust import clustered_errors, hc3_errors, influence_of
from regkit.models.transformed import FORWARD
from regkit.search.problem import Problem
from regkit.solvers.penalty import strengths
from regkit.support.arrays import Array
from regkit.support.threads import single_threaded_blas

INTERVAL_COLUMNS = ("lower", "upper", "p_value")
MOST_RESAMPLES, FEWEST_RESAMPLES = 50, 10
MOST_RESAMPLED_ROWS = 2_000
RESAMPLING_SECONDS, SECONDS_FOR_ONE_FEATURE = 0.4, 0.03  # estimated, so that results repeat
SECONDS_PER_FIT = 0.001  # of any size


def intervals(result: ProblemResult) -> dict[str, Array]:
    """The delivered model's `lower`, `upper` and `p_value`, (terms, targets), if least squares."""
    model = result.model
    if model is None or "standard_errors" not in (table := model.fitted.coefficient_table()):
        return {}
    coefficients, errors = table["coefficients"], table["standard_errors"]
    if np.isnan(errors).all():  # the rows do not settle the coefficients, or leave no residual
        return dict.fromkeys(INTERVAL_COLUMNS, errors)
    from scipy.special import stdtr, stdtrit

    problem, rows = result.problem, result.problem.delivered_rows()
    dof = rows.sample_size - model.fitted.dof
    if problem.case.validation.errors == "robust":
        with single_threaded_blas():
            errors, dof = _robust_errors(problem, model, rows, dof)
    errors = np.where(errors > 0, errors, np.nan)  # a constant term is not estimated at all
    margin = stdtrit(dof, 1 - SIGNIFICANCE / 2) * errors
    p_values = 2 * stdtr(dof, -abs(coefficients / errors))
    return {
        "lower": coefficients - margin,
        "upper": coefficients + margin,
        "p_value": p_values,
    }


def _robust_errors(problem: Problem, model: Model, rows: Rows, dof: float) -> tuple[Array, float]:
    """With their degrees of freedom, which under `groups` are one fewer than the groups."""
    trial, core = model.trial, model.fitted.core
    fold = problem.fold(problem.full_fit, [trial])
    if problem.everything:
        fold = TrainingSet.of(rows, [trial], model.seed).fold()
    influence = influence_of(fold, trial)
    blocks = fold.rows.blocks(8 * block_size(len(rows.data.kinds)))
    forward = FORWARD.get(trial.target_transform, np.asarray)
    residuals = np.concatenate([forward(y) - core.predict(x) for x, y, _ in blocks])
    if problem.dataset.groups is None:
        return hc3_errors(influence, residuals), dof
    groups = problem.dataset.groups[rows.index]
    if (count := len(np.unique(groups))) == 1:
        return np.full((influence.n_terms, residuals.shape[1]), np.nan), dof
    errors = clustered_errors(influence, residuals, groups)
    # A group's residuals sum to 0 along a term of its own, which would then seem to have no error.
    if trial.degree and (confined := _confined_features(fold.rows, groups)):
        has_products = trial.degree > 1 or bool(model.recipe.text_factors)
        errors[slice(None) if has_products else [0, *(1 + j for j in confined)]] = np.nan
    return errors, count - 1


def _confined_features(rows: Rows, groups: Array) -> list[int]:
    """Those that are nonzero in one group only, and all of a category with such a level."""

    def is_confined(flags: Array) -> bool:
        return bool(flags.any() and np.ptp(groups[flags]) == 0)

    data = rows.data
    numeric = np.flatnonzero(data.kinds.numeric).tolist()
    found = [j for j in numeric if is_confined(data.x[rows.index, j] != 0)]
    for category, levels in zip(data.kinds.categories, data.levels, strict=True):
        pairs = np.unique(np.column_stack([levels[rows.index], groups]), axis=0)
        if (np.unique(pairs[:, 0], return_counts=True)[1] == 1).any():
            found += range(category.start, category.stop)
    return found


def plan_stability(result: ProblemResult) -> list[Analysis]:
    problem, index = result.problem, result.selected
    if index is None or result.model is None or not problem.case.validation.checks:
        return []
    trial = result.trial
    has_terms = isinstance(result.model.fitted.core, Polynomial) and trial.degree > 0
    if not (has_terms and trial.parameters.get("lam") and strengths(trial)[0]):  # the L1 part
        return []
    family, shape = problem.family(trial), problem.shape
    rows = min(shape.rows // 2, MOST_RESAMPLED_ROWS)
    factoring = 1e-10 * rows * family.count_terms(trial, shape.kinds) ** 2
    seconds = SECONDS_PER_FIT + factoring + family.cost([trial], shape._replace(rows=rows))
    if rows < 2 or FEWEST_RESAMPLES * seconds > 2 * RESAMPLING_SECONDS:
        return []
    budget = RESAMPLING_SECONDS if len(shape.kinds) > 1 else SECONDS_FOR_ONE_FEATURE
    count = int(np.clip(budget / seconds, FEWEST_RESAMPLES, MOST_RESAMPLES))
    return [result.analysis(partial(_stability, index=index, resamples=count), [index], 0)]


def _stability(problem: Problem, index: int, resamples: int) -> dict[str, Any]:
    """Stability selection: the share of random halves of the training rows that keep each term."""
    trial, recipe, rows = problem.trials[index], problem.dataset.recipe, problem.training.rows()
    random, groups = np.random.default_rng([problem.training.seed, 4]), problem.dataset.groups
    units = np.arange(len(rows))  # what is drawn: rows, or whole groups
    if groups is not None:
        units = np.unique(groups[rows.index], return_inverse=True)[1]
    count, total_weight, kept = int(units.max()) + 1, rows.weight, []
    for number in range(resamples):
        half = rows.index[(random.permutation(count) < max(count // 2, 1))[units]]
        half = sample(half, MOST_RESAMPLED_ROWS, number)
        share = Rows.at(rows.data, half).weight / total_weight
        fitted, _ = fit_on(problem, with_share_of_lam(trial, share), half)
        kept.append(fitted.coefficient_table()["weights"][1:] != 0)
    shares = np.mean(kept, axis=0)  # (terms, targets)
    terms = problem.family(trial).term_names(trial, recipe.kinds, recipe.features)[-len(shares) :]
    return {
        "target": np.repeat(recipe.targets, len(terms)),
        "term": terms * len(recipe.targets),
        "share_kept": shares.T.ravel(),
        "resamples": resamples,
    }
