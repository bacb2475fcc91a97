"""Groups of terms that share a prior, and the choice of the terms that are worth computing.

A ridge penalty of 1/v on a weight is the prior w ~ N(0, σ²·v), where σ² is the noise's variance.
For the product of marginals whose orders are k₁, k₂ and k₃,

    log v = θ₀ + θ₁·log k₁ + θ₂·log k₂ + θ₃·log k₃,

with one θ for each group. So θ₀ is the group's size, and the others are its smoothness along each
feature: −4 is a cubic smoothing spline, and −2 is as rough as a random walk.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import lru_cache, reduce

import numpy as np

from regkit.splines.basis import MAX_FACTORS, Numeric, main_terms
from regkit.splines.design import Sample
from regkit.support.arrays import Array

# A term's signal is its prior variance over the variance of its least-squares weight, and ridge
# keeps signal / (1 + signal) of that weight. A term that would keep under 2% is left out.
MIN_SIGNAL = 0.02
MIN_VARIANCE = 2e-6  # of a term, over σ²: with many rows, less can be detected but does not matter
CHEAP_TERMS = 60  # so few cost nothing, and are kept whatever their signal
# Where terms compete for a budget, one group must not starve the others, which could then never
# show that they need more. So a part of the budget is shared equally, and terms that have not been
# fitted are ranked as if they fell off with their order at least this fast.
EQUAL_SHARE, SLOWEST_DECAY = 0.4, -0.5
TIE = 1 + 1e-9  # signals within this factor differ by rounding alone

CURVE_DECAY, INTERACTION_DECAY = -2.5, -3.5  # the smoothness that is expected before any data


class Kind(IntEnum):
    LINE = 0
    LEVELS = 1
    CURVE = 2
    PAIR = 3
    TRIPLE = 4


@dataclass(frozen=True, eq=False)
class Group:
    """The products of one marginal from each of `factors`."""

    kind: Kind
    features: tuple[int, ...]
    factors: tuple[Array, ...]  # for each feature, indices of some of its marginals
    theta: Array  # (1 + MAX_FACTORS,)
    # For each product, the posterior mean of w²/σ² when it was last fitted, or else NaN.
    fitted_variances: Array | float = np.nan

    @property
    def is_linear(self) -> bool:
        return self.kind in (Kind.LINE, Kind.LEVELS)

    @property
    def is_interaction(self) -> bool:
        return len(self.features) > 1

    def signals(self, sample: Sample, n_rows: int) -> Array:
        """Of each product, by its prior; an axis for each feature."""
        variances = self._variances(sample, self.theta[1:])
        signals: Array = variances * self._sums_of_squares(sample, n_rows)
        return signals

    def expected_signals(self, sample: Sample, n_rows: int) -> Array:
        """Like `signals`, but by the posterior for the products that have been fitted."""
        prior = self._variances(sample, np.minimum(self.theta[1:], SLOWEST_DECAY))
        variances = np.where(np.isnan(self.fitted_variances), prior, self.fitted_variances)
        signals: Array = variances * self._sums_of_squares(sample, n_rows)
        return signals

    def after_fit(self, theta: Array, terms: Array, variances: Array) -> "Group":
        known = np.full([len(factor) for factor in self.factors], self.fitted_variances)
        known[tuple(map(np.searchsorted, self.factors, terms.T))] = variances
        return replace(self, theta=theta, fitted_variances=known)

    def terms(self, chosen: Array) -> Array:
        """The products where a mask with the shape of `signals` is true."""
        terms = np.zeros((np.count_nonzero(chosen), MAX_FACTORS), dtype=int)
        for axis, positions in enumerate(chosen.nonzero()):
            terms[:, axis] = self.factors[axis][positions]
        return terms

    def leading_terms(self, sample: Sample, count: int) -> Array:
        """About `count` terms with the most signal. Tied levels of a category stay together."""
        return self.terms(_leading(self.signals(sample, len(sample.y)), count, MIN_SIGNAL))

    def _variances(self, sample: Sample, decays: Array) -> Array:
        orders = [sample.basis.orders[factor] for factor in self.factors]
        variances: Array = np.exp(self.theta[0]) * _outer(map(np.power, orders, decays))
        return variances

    def _sums_of_squares(self, sample: Sample, n_rows: int) -> Array:
        """As if the features were independent."""
        return n_rows * _outer(sample.mean_squares[factor] for factor in self.factors)


@dataclass(frozen=True, eq=False)
class Hyperprior:
    """θ ~ N(μ, own_sd²) for each group, about a centre μ ~ N(mean, shared_sd²) for its kind.

    So groups of one kind borrow strength: where most curves are straight, a doubtful one is taken
    to be straight too. Each array is (kinds, 1 + MAX_FACTORS).
    """

    mean: Array
    shared_sd: Array
    own_sd: Array


@lru_cache
def hyperprior(n_features: int) -> Hyperprior:
    """Before any data, all lines together have half the variance of the noise.

    Curves are expected to be smaller, pairs smaller again, and triples smallest. These are vague
    beliefs: one standard deviation of a kind's variance is a factor of 20.
    """
    line = np.log(0.5 / max(n_features, 1))
    decay = INTERACTION_DECAY
    mean = np.array(
        [
            [line, 0, 0, 0],
            [line, 0, 0, 0],
            [line - 1.5, CURVE_DECAY, 0, 0],
            [line - 2.5, decay, decay, 0],
            [line - 3.5, decay, decay, decay],
        ]
    )
    shared_sd = np.tile([3.0, 0.7, 0.7, 0.7], (len(Kind), 1))
    own_sd = np.tile([1.25, 0.7, 0.7, 0.7], (len(Kind), 1))
    own_sd[Kind.LEVELS, 0] = 2.0  # categories are less alike than standardised numbers
    return Hyperprior(mean, shared_sd, own_sd)


def main_groups(sample: Sample) -> list[Group]:
    """A line and a curve for each numeric feature, and the levels of each category."""
    start = hyperprior(len(sample.basis.features)).mean
    groups = []
    for index, feature in enumerate(sample.basis.features):
        if index in sample.controls:
            continue
        marginals = sample.main_marginals(index)
        if isinstance(feature, Numeric) or len(marginals) == 1:
            parts = {Kind.LINE: marginals[:1], Kind.CURVE: marginals[1:]}
        else:
            parts = {Kind.LEVELS: marginals}
        groups += [
            Group(kind, (index,), (part,), start[kind]) for kind, part in parts.items() if len(part)
        ]
    return groups


def select_terms(sample: Sample, groups: Sequence[Group], n_rows: int, budget: int) -> list[Array]:
    """Each group's terms: all lines and levels, and of the rest about `budget` with most signal.

    This is how the evidence sets a group's size. As its θ grows, more of its terms are computed.
    """
    priors = {group: group.signals(sample, n_rows) for group in groups if not group.is_linear}
    least = max(MIN_SIGNAL, MIN_VARIANCE * n_rows)
    least = min(least, _nth_largest(priors.values(), CHEAP_TERMS))
    share = max(int(EQUAL_SHARE * budget / max(len(priors), 1)), 1)
    granted = {group: _leading(prior, share, least) for group, prior in priors.items()}

    bids = {
        group: group.expected_signals(sample, n_rows) * (prior * TIE >= least) * ~granted[group]
        for group, prior in priors.items()
    }
    room = max(budget - sum(map(np.count_nonzero, granted.values())), 0)
    cutoff = TIE * _nth_largest(bids.values(), room + 1)
    return [
        main_terms(group.factors[0])
        if group.is_linear
        else group.terms(granted[group] | (bids[group] > cutoff))
        for group in groups
    ]


def log_orders(sample: Sample, terms: Array) -> Array:
    """(terms, 1 + MAX_FACTORS), whose product with θ is log v."""
    covariates = np.ones((len(terms), 1 + MAX_FACTORS))
    covariates[:, 1:] = np.log(sample.basis.orders[terms])
    return covariates


def _leading(signals: Array, count: int, least: float) -> Array:
    """A mask of the `count` largest that reach `least`, with ties, and always of the largest."""
    mask: Array = signals * TIE >= min(max(_nth_largest([signals], count), least), signals.max())
    return mask


def _nth_largest(arrays: Iterable[Array], n: int) -> float:
    """Or 0 if there are fewer."""
    values = np.concatenate([np.empty(0), *[array.ravel() for array in arrays]])
    return float(np.partition(values, -n)[-n]) if len(values) >= n else 0.0


def _outer(vectors: Iterable[Array]) -> Array:
    product: Array = reduce(np.multiply.outer, vectors)
    return product
