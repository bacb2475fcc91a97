"""Fit the spline model, with penalties that the evidence chooses or with one that is given."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from math import isqrt

import numpy as np

from regkit.linalg.rows import Rows
from regkit.splines.basis import main_terms
from regkit.splines.design import Design, Moments, Sample, draw_sample, moments_of_all_rows
from regkit.splines.effects import decompose
from regkit.splines.evidence import Posterior, Ridge, Tuned, tune
from regkit.splines.groups import Group, main_groups, select_terms
from regkit.splines.interactions import propose, prune
from regkit.splines.model import SplineFit, TargetFit
from regkit.support.arrays import Array

# Budgets of curve and interaction terms. A step of the search takes time in their cube.
SEARCH_TERMS, FINAL_TERMS = 500, 700
TERMS_PER_ROW, FEWEST_TERMS = 2, 200  # few rows cannot tell many more terms apart
# A Gram matrix takes rows × terms² operations, and this many take a few seconds.
GRAM_OPERATIONS, FEWEST_TERMS_FOR_MANY_ROWS = 7e10, 250

ROUNDS, PROPOSALS_PER_ROUND = 3, 8
# The search need not converge while groups still change, as each stage goes on from the last.
FIRST_STEPS, ROUND_STEPS, FINAL_STEPS = 4, 2, 3
# The thetas start far from their best where there is little noise, and few terms make steps cheap.
SMALL_MODEL_TERMS, SMALL_MODEL_STEPS = 200, 20

ROUGHNESS_POWER = 4  # ∫f″² of a wave grows with this power of its frequency
LAM_MARGIN = 100  # a penalty this many times a term's sum of squares leaves 1% of its weight


def fit_splines(
    rows: Rows,
    categories: Sequence[slice],
    *,
    lams: Sequence[float | None],
    knots: int | None = None,
    pairs: int | None = None,
    unpenalized: Collection[int] = (),
    describe: bool = False,
) -> list[SplineFit]:
    """Fit a curve for each feature, and a surface for each interaction that the evidence supports.

    Parameters
    ----------
    rows : at least one, with their gaps filled
    categories : for each text column, the columns of x that indicate all but its reference level
    lams : one fit is made for each, and none depends on the others
        None takes each group's penalty from the evidence. A number λ ≥ 0 minimises
        Σ weight·residual² + λ·Σ (k₁k₂k₃)⁴·w², where the k are the orders of a term's marginals.
        Lines and levels have no roughness. Their penalty is that which the evidence gives them in
        a model without curves, or λ if that is less. The evidence chooses the interactions.
    knots : the most for one curve, its ends included, so that 2 is a line; None is automatic
    pairs : the most interactions, whether pairs or triples; None is automatic, and 0 is additive
    unpenalized : columns of x that enter as plain lines or indicators, and join no interaction
    describe : whether to prepare `SplineFit.effects`, which changes no prediction
    """
    if any(lam is not None and not lam >= 0 for lam in lams):
        raise ValueError(f"each lam must be None or at least 0, not {list(lams)}")
    sample = draw_sample(rows, categories, knots, unpenalized)
    by_target = [
        _fit_target(sample, target, lams, pairs, describe) for target in range(sample.y.shape[1])
    ]
    return [SplineFit(sample.basis, tuple(fits[lam] for fits in by_target)) for lam in lams]


def lam_range(
    rows: Rows,
    categories: Sequence[slice],
    *,
    knots: int | None = None,
    unpenalized: Collection[int] = (),
) -> tuple[float, float]:
    """The largest and smallest λ of a useful grid: from about the line to about no penalty."""
    sample = draw_sample(rows, categories, knots, unpenalized)
    total_weight = sample.weight_unit * len(rows)  # which is about each term's sum of squares
    roughest = float(sample.basis.orders.max()) ** ROUGHNESS_POWER
    return LAM_MARGIN * total_weight, total_weight / roughest / LAM_MARGIN


def _fit_target(
    sample: Sample, target: int, lams: Sequence[float | None], pairs: int | None, describe: bool
) -> dict[float | None, TargetFit]:
    design = Design(sample, target)
    # Every call does the same work on the sample, so that a fit's rounding is the same in all.
    tuned = _search(design, pairs)
    moments_of: Callable[[Array], Moments] = design.moments
    if not sample.is_complete:
        moments_of = partial(moments_of_all_rows, sample, target)
    finish = partial(_finish, design, target, describe)

    fits: dict[float | None, TargetFit] = {}
    if None in lams:
        final = tuned
        if not sample.is_complete:
            final = _refit(
                sample, tuned.groups, moments_of, len(sample.rows), FINAL_TERMS, FINAL_STEPS
            )
        fits[None] = finish(final.terms, final.posterior)
    if numbers := [lam for lam in lams if lam is not None]:
        terms, roughness, ceilings = _shared_penalty(design, tuned)
        ridge = Ridge(moments_of(terms), len(terms) - len(roughness))
        for lam in numbers:
            penalties = np.minimum(lam / sample.weight_unit, ceilings) * roughness
            fits[lam] = finish(terms, ridge.solve(penalties))
    return fits


def _search(design: Design, pairs: int | None) -> Tuned:
    """Fit the main effects on the sample, and then add interactions in rounds."""
    sample = design.sample
    refit = partial(_refit, sample, moments_of=design.moments, n_rows=len(design.y))
    tuned = refit(main_groups(sample), budget=SEARCH_TERMS, steps=FIRST_STEPS)
    groups = tuned.groups
    tried: set[frozenset[int]] = set()
    for _ in range(max(ROUNDS, -(-(pairs or 0) // PROPOSALS_PER_ROUND))):
        room = PROPOSALS_PER_ROUND
        if pairs is not None:
            room = min(room, pairs - sum(group.is_interaction for group in groups))
        if room <= 0 or not (proposals := propose(design, tuned, tried, room)):
            break
        tried.update(frozenset(group.features) for group in proposals)
        tuned = refit(groups + proposals, budget=SEARCH_TERMS, steps=ROUND_STEPS)
        groups = prune(design, tuned)
        if not any(group in groups for group in tuned.groups[-len(proposals) :]):
            break
    return refit(groups, budget=FINAL_TERMS, steps=FINAL_STEPS)


def _refit(
    sample: Sample,
    groups: Sequence[Group],
    moments_of: Callable[[Array], Moments],
    n_rows: int,
    budget: int,
    steps: int,
) -> Tuned:
    """Choose the groups' terms by their present thetas, and then tune those."""
    affordable = max(isqrt(int(GRAM_OPERATIONS / n_rows)), FEWEST_TERMS_FOR_MANY_ROWS)
    budget = min(budget, affordable, max(TERMS_PER_ROW * n_rows, FEWEST_TERMS))
    group_terms = select_terms(sample, groups, n_rows, budget)
    if sum(map(len, group_terms)) <= SMALL_MODEL_TERMS:
        steps = SMALL_MODEL_STEPS
    return tune(sample, groups, group_terms, moments_of, steps)


def _shared_penalty(design: Design, tuned: Tuned) -> tuple[Array, Array, Array]:
    """The terms for a given λ, and for the penalised ones their roughness and their largest λ."""
    sample = design.sample
    mains = main_groups(sample)
    linear = [group for group in mains if group.is_linear]
    line = _refit(sample, linear, design.moments, len(design.y), 0, SMALL_MODEL_STEPS)
    curves = [main_terms(group.factors[0]) for group in mains if not group.is_linear]
    interactions = tuned.terms[tuned.terms[:, 1] > 0]
    terms = np.vstack([line.terms, *curves, interactions])

    n_unpenalized = len(sample.unpenalized_terms())
    roughness = sample.basis.orders[terms[n_unpenalized:]].prod(axis=1) ** ROUGHNESS_POWER
    ceilings = np.full(len(roughness), 1e100)  # as good as infinite, and its products are finite
    ceilings[: len(line.posterior.spreads)] = line.posterior.spreads**-2
    return terms, roughness, ceilings


def _finish(
    design: Design, target: int, describe: bool, terms: Array, posterior: Posterior
) -> TargetFit:
    """Return to the units of the target and of the row weights."""
    sample, weights = design.sample, posterior.weights()
    moments = posterior.ridge.moments
    if sample.is_complete:  # then the residuals are at hand, and are exact even for a perfect fit
        squared_error = float(np.square(design.residuals(terms, weights)).sum())
    else:
        explained = float(weights @ (2 * moments.cross - moments.gram @ weights))
        squared_error = max(moments.total - explained, 0.0)

    scale = float(sample.y_scales[target])
    weights *= scale
    weights[0] += sample.y_centres[target]
    components = None
    if describe:
        sigma = scale * np.sqrt(squared_error / max(moments.n_rows - posterior.dof, 1))
        components = decompose(sample, terms, weights, sigma * posterior.covariance_root())
    squared_error *= scale * scale * sample.weight_unit
    return TargetFit(terms, weights, posterior.dof, squared_error, components)
