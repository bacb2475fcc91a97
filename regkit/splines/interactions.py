"""Which interactions join the model: pairs of features, and a pair with a third feature.

An interaction is judged by its log Bayes factor, the log evidence with it less that without. That
is found in three steps, each more exact than the last and for fewer candidates: `_screen` and
`_pursue` propose, and `prune` decides once the proposals have been fitted.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, log, prod

import numpy as np

from regkit.splines.basis import MAX_FACTORS, N_LINES, Numeric, main_terms, term_values
from regkit.splines.design import Design, Sample
from regkit.splines.evidence import Tuned
from regkit.splines.groups import INTERACTION_DECAY, Group, Kind, log_orders
from regkit.support.arrays import Array, or_one

# These bound the search's time, and are not sizes that a model is expected to reach.
MAX_FEATURES = 120  # those with the strongest main effects
MAX_CELLS = 400  # combinations of levels in one interaction
MAX_ORDER = 24  # of a marginal in an interaction
SCREENED_ORDER, SCREENED_MARGINALS = 8, 240  # for one numeric feature, and for all together
PARENT_PAIRS = 6  # the strongest, which may get a third feature
SHORTLIST = 16
LEADING_TERMS = 32  # which stand for an interaction until it is fitted

SCREENED_SIGNALS = (1.0, 4.0, 16.0, 64.0, 256.0, 1e3, 1e4)  # from faint to unmistakable
# The prior log odds against each factor after the first, beyond those for the number of pairs.
# They make up for tuning θ on the same rows, so that additive data rarely get a pair.
FACTOR_COST = 2.0
# Proposals are scored with the rest of the model held fixed, which understates their evidence.
PROPOSAL_DISCOUNT = 0.5


@dataclass(frozen=True, eq=False)
class _Parent:
    """A main effect or a pair, as the terms that a further feature would multiply."""

    features: tuple[int, ...]
    terms: Array
    decays: Array  # for each feature


def required_evidence(sample: Sample, rank: int, n_factors: int = 2) -> float:
    """The log Bayes factor that the interaction of this rank must reach; the first has rank 1.

    The best of m useless pairs gains about log m by chance. As in false-discovery control, the bar
    falls to log(m / rank) once others have been found.
    """
    n_pairs = comb(len(sample.basis.features) - len(sample.controls), 2)
    return log(max(n_pairs / rank, 1)) + FACTOR_COST * (n_factors - 1)


def propose(design: Design, tuned: Tuned, tried: set[frozenset[int]], most: int) -> list[Group]:
    """At most this many interactions, not yet tried, that explain the residuals."""
    sample = design.sample
    if len(sample.basis.features) - len(sample.controls) < 2:
        return []
    residuals = design.residuals(tuned.terms, tuned.posterior.weights())
    residuals /= np.sqrt(tuned.posterior.noise)
    shortlist = _screen(design, tuned, residuals, tried)
    rank = sum(group.is_interaction for group in tuned.groups) + most
    bar = PROPOSAL_DISCOUNT * required_evidence(sample, rank)
    return _pursue(design, shortlist, residuals, bar, most)


def _factor(sample: Sample, feature: int, max_order: int = MAX_ORDER) -> Array:
    """The marginals that a feature brings to an interaction.

    A numeric one brings its held line in place of its first mode, so that x₁·x₂ is one term.
    """
    span = sample.basis.spans[feature]
    indices = np.arange(span.start, span.stop)
    if isinstance(sample.basis.features[feature], Numeric):
        return np.concatenate([indices[1:N_LINES], indices[N_LINES:][1:max_order]])
    return indices


def _n_cells(sample: Sample, features: Sequence[int]) -> int:
    return prod(len(_factor(sample, feature, max_order=1)) for feature in features)


def _parents(sample: Sample, tuned: Tuned) -> list[_Parent]:
    """Single features first, and then pairs."""
    weights = tuned.posterior.standardized * tuned.posterior.spreads
    gram = tuned.posterior.ridge.gram
    strengths: dict[tuple[int, ...], float] = {}
    for group, span in zip(tuned.groups, tuned.spans, strict=True):
        strength = weights[span] @ gram[span, span] @ weights[span]
        strengths[group.features] = strengths.get(group.features, 0.0) + strength
    ranked = sorted(strengths, key=lambda features: -strengths[features])

    parents = []
    singles = [key[0] for key in ranked if len(key) == 1 and _n_cells(sample, key) <= MAX_CELLS]
    singles = sorted(singles[:MAX_FEATURES])
    for feature in singles:
        factor = _factor(sample, feature, min(SCREENED_ORDER, SCREENED_MARGINALS // len(singles)))
        parents.append(_Parent((feature,), main_terms(factor), np.array([INTERACTION_DECAY])))
    by_features = {group.features: group for group in tuned.groups}
    for features in [key for key in ranked if len(key) == 2][:PARENT_PAIRS]:
        pair = by_features[features]
        parents.append(
            _Parent(features, pair.leading_terms(sample, LEADING_TERMS), pair.theta[1:3])
        )
    return parents


def _screen(
    design: Design, tuned: Tuned, residuals: Array, tried: set[frozenset[int]]
) -> list[Group]:
    """The most promising products of a parent and a feature, each with a first guess of its θ.

    If terms were orthogonal, each would add ½(z²·v/(1 + v·d) − log(1 + v·d)) to the log evidence,
    where z = Σφr, d is the variance of z, and the residuals r have variance 1. Two matrix products
    give z and d for all candidates at once. For d, the mean of Σφ² and Σφ²r² is taken, since the
    first alone would be fooled by an outlier or by noise that grows with a feature.
    """
    sample = design.sample
    parents = _parents(sample, tuned)
    singles = [parent for parent in parents if len(parent.features) == 1]
    if len(singles) < 2:
        return []
    terms = np.vstack([parent.terms for parent in parents])
    starts = np.cumsum([0, *[len(parent.terms) for parent in parents]])
    shapes = np.concatenate(
        [
            (sample.basis.orders[parent.terms[:, : len(parent.decays)]] ** parent.decays).prod(1)
            for parent in parents
        ]
    )
    n_marginals = starts[len(singles)]

    # A ranking needs no more than single precision, which is twice as fast.
    values = term_values(sample.marginals, terms).astype(np.float32)
    scores = (residuals * design.root_weights).astype(np.float32)
    z = values @ (values[:n_marginals] * scores).T
    values *= values
    d = values @ (values[:n_marginals] * (sample.weights.astype(np.float32) + scores**2) / 2).T
    unit_variances = np.outer(shapes, shapes[:n_marginals] / len(residuals)).astype(np.float32)

    def gains_at(signal: float) -> Array:
        v = signal * unit_variances
        by_term = (z * z * v / (1 + v * d) - np.log1p(v * d)) / 2
        by_parent = np.add.reduceat(by_term, starts[:-1], axis=0)
        return np.add.reduceat(by_parent, starts[: len(singles)], axis=1)

    by_signal = np.array([gains_at(signal) for signal in SCREENED_SIGNALS])
    gains, best_signal = by_signal.max(axis=0), by_signal.argmax(axis=0)
    gains[len(singles) :] -= FACTOR_COST
    gains[np.triu_indices(len(singles))] = 0  # each pair once

    shortlist: list[Group] = []
    seen = set(tried)
    for flat_index in np.argsort(-gains, axis=None, kind="stable").tolist():
        row, column = divmod(flat_index, len(singles))
        if gains[row, column] <= 0 or len(shortlist) == SHORTLIST:
            break
        features = parents[row].features + singles[column].features
        key = frozenset(features)
        if len(key) < len(features) or key in seen or _n_cells(sample, features) > MAX_CELLS:
            continue
        seen.add(key)
        size = log(SCREENED_SIGNALS[best_signal[row, column]] / len(residuals))
        theta = np.zeros(1 + MAX_FACTORS)
        theta[: 1 + len(features)] = size, *parents[row].decays, INTERACTION_DECAY
        factors = tuple(_factor(sample, feature) for feature in features)
        kind = Kind.PAIR if len(features) == 2 else Kind.TRIPLE
        shortlist.append(Group(kind, features, factors, theta))
    return shortlist


def _pursue(
    design: Design, shortlist: list[Group], residuals: Array, bar: float, most: int
) -> list[Group]:
    """Take the best candidate, remove its fit from the residuals, and score the others again.

    Without this matching pursuit, correlated features would fill a round with one interaction in
    several guises. For terms Φ scaled by √v and A = I + ΦᵀΦ, a candidate adds
    ½(rᵀΦA⁻¹Φᵀr − log det A) to the log evidence.
    """
    candidates = {}
    for group in shortlist:
        terms = group.leading_terms(design.sample, LEADING_TERMS)
        values = design.values(terms)
        means = values @ design.root_weights / design.sample.weights.sum()
        spreads = np.exp(log_orders(design.sample, terms) @ group.theta / 2)
        gram = values @ values.T - design.sample.weights.sum() * np.outer(means, means)
        system = np.eye(len(terms)) + gram * np.outer(spreads, spreads)
        covariance = np.linalg.inv(system) * np.outer(spreads, spreads)
        cost = np.linalg.slogdet(system)[1] / 2 + FACTOR_COST * (len(group.features) - 2)
        candidates[group] = values, means, covariance, cost

    chosen: list[Group] = []
    while candidates and len(chosen) < most:
        gains, weights = {}, {}
        for group, (values, _, covariance, cost) in candidates.items():
            z = values @ residuals
            weights[group] = covariance @ z
            gains[group] = z @ weights[group] / 2 - cost
        best = max(gains, key=gains.__getitem__)
        if gains[best] < bar:
            break
        chosen.append(best)
        values, means, _, _ = candidates.pop(best)
        fitted = weights[best] @ values - (weights[best] @ means) * design.root_weights
        residuals = residuals - fitted
        candidates = {group: entry for group, entry in candidates.items() if gains[group] > 0}
    return chosen


def prune(design: Design, tuned: Tuned) -> list[Group]:
    """The groups without those interactions that lack evidence, dropped one at a time.

    A group's log Bayes factor is ½(uᵀS⁻¹u/σ² + log det S), where u and σ²·S are the posterior mean
    and covariance of its standardised weights (the Savage–Dickey ratio). To drop it is to condition
    on u = 0, which may raise the evidence for a group that it overlapped.
    """
    spans = {
        group: span
        for group, span in zip(tuned.groups, tuned.spans, strict=True)
        if group.is_interaction
    }
    if not spans:
        return tuned.groups
    inflation = _noise_inflation(design, tuned, spans)
    first = min(span.start for span in spans.values())  # interactions follow the main effects
    spans = {group: slice(span.start - first, span.stop - first) for group, span in spans.items()}
    root = tuned.posterior.root[first:, first:]
    covariance = root.T @ root
    mean = tuned.posterior.standardized[first:] / np.sqrt(tuned.posterior.noise)

    def surplus(group: Group) -> float:
        span = spans[group]
        block = covariance[span, span]
        fit = mean[span] @ np.linalg.solve(block, mean[span]) / inflation[group]
        gain = float(fit + np.linalg.slogdet(block)[1]) / 2
        return gain - required_evidence(design.sample, len(spans), len(group.features))

    while spans and surplus(weakest := min(spans, key=surplus)) < 0:
        span = spans.pop(weakest)
        regression = np.linalg.solve(covariance[span, span], covariance[span])
        mean = mean - mean[span] @ regression
        covariance = covariance - covariance[:, span] @ regression
    return [group for group in tuned.groups if not group.is_interaction or group in spans]


def _noise_inflation(design: Design, tuned: Tuned, spans: dict[Group, slice]) -> dict[Group, float]:
    """How many times σ² the noise is in the rows where each interaction acts, and at least 1.

    The evidence takes noise to be even. Where it is not, a surface can gain much by fitting the
    noisiest rows alone. This is the sandwich correction, along the fitted surface.
    """
    weights = tuned.posterior.weights()
    squares = design.residuals(tuned.terms, weights) ** 2 / tuned.posterior.noise
    n_unpenalized = len(weights) - len(tuned.posterior.spreads)
    inflation = {}
    for group, span in spans.items():
        surface = weights[n_unpenalized:][span] @ design.values(tuned.terms[n_unpenalized:][span])
        inflation[group] = max(float(surface**2 @ squares / or_one(surface @ surface)), 1.0)
    return inflation
