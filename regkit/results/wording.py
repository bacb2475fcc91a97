"""A problem's finding, equations and notes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import ceil, log10

import numpy as np

from regkit.analysis.effects import fitted_targets, spline_effects
from regkit.analysis.exhibits.effects import LONGEST_EQUATION
from regkit.analysis.problem_result import ProblemResult
from regkit.data.splits import way_of
from regkit.errors import counted, listing
from regkit.models.base import Status
from regkit.models.delivered import Model
from regkit.models.neighbors import Neighborhood
from regkit.models.polynomial.fitted import Polynomial
from regkit.models.spline import Spline
from regkit.models.transformed import Retransformed
from regkit.results.effect_words import describe_effects
from regkit.results.names import trial_name
from regkit.results.verdict_words import describe_verdict
from regkit.support.arrays import Array, or_one
from regkit.support.numbers import readable

FEWEST_DIGITS, MOST_DIGITS = 6, 17
FAITHFUL = 0.01  # of the predictions' spread: at worst, a printed equation is off by this much
SAMPLED_ROWS = 100
LEVEL = 1e-5  # errors this near are those of one fit, reached in different ways
MOST_EQUATIONS = 5


def finding(result: ProblemResult, varied: Sequence[str]) -> str:
    """The answer in a line or two: which model, how good, and the verdict."""
    problem, index = result.problem, result.selected
    if index is None:
        if not result.scores.is_usable.any():
            return "No trial can be selected: each one diverged or failed."
        return "With cv=none the trials are only compared. Set cv to select one."
    name = trial_name(result.trial.parameters, varied)
    if not problem.n_folds:
        return f"Fitted: {name}, without validation."
    role = "Fitted" if len(problem.trials) == 1 else "Selected" if result.is_simplified else "Best"
    errors = result.scores.relative(result.scores.val)
    if role == "Best" and (equals := np.isclose(errors, errors[index], LEVEL, 0).sum() - 1):
        role += f", level with {counted(int(equals), 'other trial')}"
    error = f"Validation RMSE {readable(np.sqrt(result.scores.val[index].mean()))}"
    if (targets := len(problem.dataset.recipe.targets)) > 1:
        error += f" over the {targets:,} targets together"
    if result.baselines:
        error += f", against {readable(result.baseline_rmse('mean'))} for the mean"
    return f"{role}: {name}. {error}. {describe_verdict(result)}".strip()


def reason(result: ProblemResult) -> str:
    """Why this trial, where there was a choice."""
    problem, index, count = result.problem, result.selected, len(result.problem.trials)
    if index is None or count == 1 or not problem.n_folds:
        return ""
    why = f"has the lowest validation error of {count:,} trials"
    # Without degrees of freedom no trial is the simpler, and the lowest error decides.
    if problem.case.validation.select == "one_se" and np.isfinite(result.scores.dof[index]):
        why = f"is the simplest of {count:,} trials within one standard error of the best"
    return f"Trial {result.first + index} {why}."


def equations(result: ProblemResult, model: Model) -> Iterator[str]:
    fitted, targets = model.fitted.core, fitted_targets(model)
    if isinstance(fitted, Spline):
        for t, target in enumerate(targets[:MOST_EQUATIONS]):
            yield from describe_effects(target, spline_effects(model, t), model)
    elif isinstance(fitted, Polynomial):
        yield from _polynomial_equations(result, model, fitted)
    else:
        how = "averaged over nearby training rows" if isinstance(fitted, Neighborhood) else "fitted"
        yield f"{listing(targets, 3)}: {how} by {model.trial.family}"
        return
    if len(targets) > MOST_EQUATIONS:
        yield f"... and {counted(len(targets) - MOST_EQUATIONS, 'more target')}"


def _polynomial_equations(result: ProblemResult, model: Model, fitted: Polynomial) -> Iterator[str]:
    targets = fitted_targets(model)
    terms = fitted.basis.terms.names(model.recipe.features)
    digits = _digits_needed(fitted, result.problem.delivered_rows().filled().sample(SAMPLED_ROWS).x)
    for t, target in enumerate(targets[:MOST_EQUATIONS]):
        own = fitted.coefficients[:, t], fitted.weights[:, t]
        yield f"{target} = {_sum_of_terms(terms, *own, digits[t])}"
    if result.effects:
        yield from describe_effects(targets[0], result.effects, model)


def _digits_needed(fitted: Polynomial, x: Array) -> list[int]:
    """For each target, so that the printed equation predicts as the model does at these rows.

    Rounding to d digits moves a prediction by up to 5·10⁻ᵈ · Σ|coefficient · term|. That sum dwarfs
    the prediction where terms cancel, as the powers of a year do.
    """
    sizes = fitted.basis.terms.at(abs(x).max(axis=0)) @ abs(fitted.coefficients)
    spread = fitted.predict(x).std(axis=0)
    ratios = np.where(spread > 0, 5 * sizes / or_one(FAITHFUL * spread), 1)
    return [max(ceil(log10(ratio)), FEWEST_DIGITS) for ratio in np.nan_to_num(ratios).clip(1)]


def _sum_of_terms(terms: Sequence[str], coefficients: Array, weights: Array, digits: int) -> str:
    used = 1 + np.flatnonzero(coefficients[1:])
    if len(used) > LONGEST_EQUATION:
        # A polynomial's terms cancel each other, so that a few of them are no approximation.
        sizes = abs(weights)
        leading = used[np.argsort(-sizes[used])[:5]]
        largest = ", ".join(terms[j] for j in leading if sizes[j] > 1e-6 * sizes[leading[0]])
        return (
            f"a sum of {len(used):,} terms, which coefficients.csv lists. The largest weights are"
            f" those of {largest}."
        )
    if digits > MOST_DIGITS:
        return (
            f"a sum of {len(used):,} terms, which cancel beyond the digits that could be printed."
            " coefficients.csv lists them, but only regkit predict gives the model's values."
        )
    text = f"{coefficients[0]:.{digits}g}" if coefficients[0] or not len(used) else ""
    for j in used.tolist():
        text += (
            f" {'-' if coefficients[j] < 0 else '+'} {abs(coefficients[j]):.{digits}g}*{terms[j]}"
        )
    return text.removeprefix(" + ").strip()


def notes(result: ProblemResult) -> list[str]:
    of_input = *result.problem.dataset.notes, *result.problem.notes
    return [*of_input, *_on_selection(result), *_on_statuses(result), *result.failures]


def _on_selection(result: ProblemResult) -> Iterator[str]:
    if result.selected is None or result.model is None:
        return
    trial, fitted = result.trial, result.model.fitted.core
    degree = trial.parameters.get("degree")
    if isinstance(fitted, Polynomial) and fitted.centres.any() and degree:
        centred = np.array(result.model.recipe.features)[fitted.centres != 0]
        yield (
            f"Centred {listing(centred, 5)} before expansion. The coefficients are still those of"
            " the raw terms."
        )
    if isinstance(wrapped := result.model.fitted, Retransformed):
        way = f"exp(fit) × {np.exp(wrapped.smearing[0]):.4g}"
        way = way if wrapped.transform == "log" else f"fit² + {wrapped.smearing[0]:.4g}"
        target = result.model.recipe.targets[0]
        yield f"Scores and predictions are of {target} itself, as {way}, so that they are unbiased."
    if result.problem.everything:
        count = len(result.problem.dataset.rows)
        yield (
            f"The model above was refitted to all {count:,} rows. Its scores are from before, when"
            " it was fitted to the training rows alone."
        )
    yield from _on_surprises(result, result.model)
    if result.scores.status[result.selected] == Status.not_converged:
        yield "The selected trial is not_converged, so its weights are short of the optimum."


def _on_surprises(result: ProblemResult, model: Model) -> Iterator[str]:
    """Where a setting does something other than one might expect."""
    problem, recipe = result.problem, model.recipe
    if not result.scores.variance.any():
        yield f"{listing(recipe.targets)} is the same in every training row."
    if recipe.unpenalized and isinstance(model.fitted.core, Spline):
        yield f"Among splines, unpenalized makes a straight line of {listing(recipe.unpenalized)}."
    if recipe.calendar and way_of(problem.dataset, problem.case.validation) == "shuffle":
        yield "The scores are for dates among those fitted. To score a forecast, set split=time."


def _on_statuses(result: ProblemResult) -> Iterator[str]:
    counts = Counter(result.scores.status.tolist())
    descends = any("lr" in trial.parameters for trial in result.problem.trials)
    longer, slower = "Allow it more iterations.", "Check its settings."
    if descends:
        longer = "Raise epochs, or use the next_lr of trials.csv."
        stuck = np.flatnonzero(result.scores.status == Status.not_converged)
        if any(result.problem.trials[i].parameters.get("scaling") == "none" for i in stuck):
            longer = "Unscaled features can make descent crawl at any rate. Set scaling=standard."
        slower = "Use the next_lr of trials.csv, or lr=auto."
    reasons = list(dict.fromkeys(result.cv.reasons.values())) or [""]
    others = " (trials.csv has the other reasons)" if len(reasons) > 1 else ""
    advice = {
        Status.not_converged: f"ended not_converged. {longer}",
        Status.diverged: f"diverged. {slower}",
        Status.failed: f"failed. {reasons[0]}{others}",
    }
    for status, words in advice.items():
        if counts[status]:
            yield f"{counted(counts[status], 'trial')} {words}"
