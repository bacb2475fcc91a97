"""Columns that nearly repeat each other, so that least squares cannot share out their effect."""

import numpy as np

from regkit.analysis.checks.evidence import Evidence
from regkit.analysis.columns import features_by_input
from regkit.errors import listing
from regkit.models.polynomial.fitted import Polynomial
from regkit.support.arrays import EPSILON, Array, column_norms, or_one

LARGEST_INFLATION = 10  # the customary limit: a standard error 3.2 times as large
EXACT = 1e10  # an inflation that only rounding keeps finite
MOST_FEATURES = 500


def check(evidence: Evidence) -> str | None:
    # A penalty is the remedy, other models have no coefficients, and lags are alike by design.
    has_terms = isinstance(evidence.fitted.core, Polynomial) and evidence.trial.degree > 0
    if not has_terms or evidence.trial.parameters.get("lam") or evidence.recipe.lags:
        return None
    (x, _, weights), features = evidence.sample, _own_features(evidence)
    if not 1 < len(features) <= min(MOST_FEATURES, len(x) // 2):
        return None
    inflation = dict(zip(features, variance_inflation(x[:, features], weights), strict=True))
    # Among few rows, unrelated columns explain some of each other by chance.
    limit = LARGEST_INFLATION * (len(x) - 1) / (len(x) - len(features))
    found = {n: inflation[j] for n, j in evidence.numeric.items() if inflation.get(j, 0) > limit}
    if not found:
        return None
    names = sorted(found, key=lambda name: -found[name])
    largest = found[names[0]]
    how, aside = "exactly", ""
    if largest <= EXACT:
        how, aside = "almost exactly", f" (variance inflation up to {largest:,.0f})"
    return (
        f"{listing(names, 4)} can be computed {how} from the other columns{aside}. Their"
        " coefficients are unsure, and so is the prediction for a row that breaks the pattern. Use"
        " penalty=ridge with λ above 0, or leave one out with features=[...]."
    )


def variance_inflation(x: Array, weights: Array | None) -> Array:
    """1 / (1 − R²) of each column on the others: the diagonal of the inverse correlation matrix."""
    x = x - x[0]  # a constant column is then exactly 0, and its inflation too
    x = x - np.average(x, 0, weights)
    x = x if weights is None else x * np.sqrt(weights)[:, None]
    lengths = column_norms(x)
    x = x / or_one(lengths)
    values, vectors = np.linalg.eigh(x.T @ x)
    return np.asarray(vectors**2 @ (1 / np.maximum(values, EPSILON)) * (lengths > 0))


def _own_features(evidence: Evidence) -> list[int]:
    """Without formulas of columns that are there already: x^2 resembles x on purpose."""
    recipe, seen, features = evidence.recipe, set[str](), list[int]()
    inputs = features_by_input(recipe)
    for name in sorted(inputs, key=lambda name: name in recipe.derived):
        if seen.isdisjoint(sources := recipe.sources(name)):
            features += inputs[name]
        seen.update(sources)
    return features
