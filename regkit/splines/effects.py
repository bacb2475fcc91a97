"""A fitted function as a sum of effects that can be read one at a time.

Where features are correlated, an interaction's terms can mimic main effects, and the fit may put
an additive part in either. So each interaction is purified: it is regressed on the main terms of
its own features, and what those explain is moved to the main effects. The sum does not change.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from regkit.splines.basis import Basis, Category, Feature, main_terms, term_values
from regkit.splines.design import Sample
from regkit.support.arrays import Array

GRID_POINTS = {1: 101, 2: 41, 3: 21}  # along each numeric axis, by the number of features
# Purifying uses the roughness penalty k⁴, at the weight of one row. Without it, a small sample's
# accidents would be moved into the curves as wiggles. Lines and levels get this token penalty.
LINEAR_PENALTY = 1e-3
BEYOND_CHANCE = 3  # curves must explain this many times their share by chance to be moved


@dataclass(frozen=True, eq=False)
class Effect:
    """The part of the prediction that is due to one feature, or to two or three together.

    The tuples have an entry for each feature, and `values` has an axis for each.
    """

    columns: tuple[range, ...]  # of x: a numeric feature's one, or a category's indicators
    is_category: tuple[bool, ...]
    # A numeric feature's values, rising over its training range and closer where the rows are.
    # For a category, its levels' numbers: 0 for the reference, and then 1 for the first indicator.
    grids: tuple[Array, ...]
    values: Array  # in the target's units, with a mean of 0 over the fitted rows
    standard_errors: Array | None  # of `values`, given the penalties; None for an interaction
    strength: float  # the standard deviation over the fitted rows, or over their sample if many


@dataclass(frozen=True, eq=False)
class Component:
    """An effect as Σ weight·term, which is smaller to store than its grid."""

    features: tuple[int, ...]
    terms: Array
    weights: Array
    standard_errors: Array | None
    strength: float

    def on_grid(self, basis: Basis) -> Effect:
        features = [basis.features[index] for index in self.features]
        grids = tuple(_grid(feature, GRID_POINTS[len(features)]) for feature in features)
        # Along each axis, a term is one of that feature's marginals or else the constant.
        factors = []
        for index, grid in zip(self.features, grids, strict=True):
            span = basis.spans[index]
            is_own = (self.terms >= span.start) & (self.terms < span.stop)
            factors.append(
                _marginals_on_grid(basis, index, grid)[(self.terms * is_own).sum(axis=1)]
            )
        axes = "abc"[: len(features)]
        formula = f"t,{','.join('t' + axis for axis in axes)}->{axes}"
        return Effect(
            columns=tuple(feature.columns for feature in features),
            is_category=tuple(isinstance(feature, Category) for feature in features),
            grids=grids,
            values=np.einsum(formula, self.weights, *factors),
            standard_errors=self.standard_errors,
            strength=self.strength,
        )

    def to_json(self) -> dict[str, Any]:
        errors = self.standard_errors
        return {
            "features": list(self.features),
            "terms": self.terms.tolist(),
            "weights": self.weights.tolist(),
            "standard_errors": None if errors is None else errors.tolist(),
            "strength": self.strength,
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Component":
        errors = data["standard_errors"]
        return cls(
            features=tuple(data["features"]),
            terms=np.array(data["terms"]),
            weights=np.array(data["weights"]),
            standard_errors=None if errors is None else np.array(errors),
            strength=data["strength"],
        )


def decompose(
    sample: Sample, terms: Array, weights: Array, covariance_root: Array
) -> tuple[Component, ...]:
    """Split Σ weight·term into centred components, strongest first.

    The weights' covariance is RᵀR for R = `covariance_root`. Purifying is linear in the weights, so
    doing the same to each row of R gives the root of the curves' covariance.
    """
    basis = sample.basis
    owners = np.full(len(basis.orders), -1)
    for index, span in enumerate(basis.spans):
        owners[span] = index
    stacked = np.vstack([weights, covariance_root])
    is_main = terms[:, 1] == 0
    by_marginal = np.zeros((len(stacked), len(basis.orders)))
    by_marginal[:, terms[is_main, 0]] = stacked[:, is_main]

    components = []
    for key in np.unique(owners[terms[~is_main]], axis=0):
        members = (owners[terms] == key).all(axis=1)
        features = tuple(sorted(key[key >= 0].tolist()))
        mains = np.concatenate([[0], *map(sample.main_marginals, features)])
        moved = stacked[:, members] @ _regress_on_mains(sample, terms[members], mains).T
        by_marginal[:, mains] += moved
        pure_terms = np.vstack([terms[members], main_terms(mains)])
        pure_weights = np.concatenate([weights[members], -moved[0]])
        strength = _strength(sample, pure_terms, pure_weights)
        components.append(Component(features, pure_terms, pure_weights, None, strength))

    for index, feature in enumerate(basis.features):
        own = sample.main_marginals(index)
        own = own[by_marginal[:, own].any(axis=0) | (own == own[0])]
        on_grid = _marginals_on_grid(basis, index, _grid(feature, GRID_POINTS[1]))[own]
        errors = np.hypot.reduce(by_marginal[1:, own] @ on_grid, axis=0, initial=0.0)
        own_terms, own_weights = main_terms(own), by_marginal[0, own]
        strength = _strength(sample, own_terms, own_weights)
        components.append(Component((index,), own_terms, own_weights, errors, strength))
    return tuple(sorted(components, key=lambda component: -component.strength))


def _regress_on_mains(sample: Sample, terms: Array, mains: Array) -> Array:
    """(mains, terms): each term's coefficients on these marginals, of which the first is 1."""
    values = sample.marginals[mains]
    weighted = values * sample.weights
    penalties = np.maximum(sample.basis.orders[mains] ** 4 - 1, LINEAR_PENALTY)
    penalties[0] = 0
    # The first mode, which comes just before order 2, is so like the line that the two could take
    # large opposite weights.
    penalties[:-1][sample.basis.orders[mains[1:]] == 2] = 1
    system = weighted @ values.T + np.diag(penalties)
    targets = term_values(sample.marginals, terms)
    cross = weighted @ targets.T
    with_curves = np.linalg.solve(system, cross)
    is_line = sample.basis.orders[mains] == 1
    is_line[:-1] &= sample.basis.orders[mains[1:]] != 2
    lines_only = np.zeros_like(with_curves)
    lines_only[is_line] = np.linalg.solve(system[np.ix_(is_line, is_line)], cross[is_line])

    # Of independent features' product, curves explain a share of about curves / rows by chance.
    # Moving that would put wiggles into curves that have none.
    gain = np.sum((with_curves - lines_only) * cross, axis=0)
    chance = np.count_nonzero(~is_line) / len(sample.weights) * (targets**2 @ sample.weights)
    return np.where(gain > BEYOND_CHANCE * chance, with_curves, lines_only)


def _strength(sample: Sample, terms: Array, weights: Array) -> float:
    centred = weights @ term_values(sample.marginals, terms)
    return float(np.hypot.reduce(centred * np.sqrt(sample.weights / sample.weights.sum())))


def _grid(feature: Feature, n_points: int) -> Array:
    if isinstance(feature, Category):
        return np.arange(feature.n_levels)
    knots = feature.low + np.array(feature.knots) * (feature.high - feature.low)
    if len(knots) <= 2 * n_points and np.allclose(np.diff(knots), 1) and feature.low % 1 == 0:
        # It counts or flags something, and has no values between these.
        return np.asarray(np.round(knots))
    # Equally many points between each two knots, so that a skewed feature's crowded end shows.
    steps = np.linspace(0, 1, len(feature.knots))
    positions = np.interp(np.linspace(0, 1, n_points), steps, feature.knots)
    return feature.low * (1 - positions) + feature.high * positions


def _marginals_on_grid(basis: Basis, index: int, grid: Array) -> Array:
    """(marginals, grid), with the constant and this feature's marginals filled in."""
    feature = basis.features[index]
    x = np.eye(len(grid))[:, 1:] if isinstance(feature, Category) else grid[:, None]
    marginals = np.zeros((len(basis.orders), len(grid)))
    marginals[0] = 1
    basis.evaluate_feature(index, x, marginals[basis.spans[index]])
    return marginals
