"""A feature that gives the target away."""

import re
from dataclasses import replace

import numpy as np

from regkit.analysis.checks.evidence import MOST_TARGETS, Evidence, ranks
from regkit.analysis.columns import features_by_column
from regkit.errors import listing
from regkit.support.arrays import Array, column_norms, or_one

FEWEST_ROWS = 20
# Shares of the target's variance, or of that of its ranks, that one feature explains.
SUSPECT, COPY = 0.99, 0.9999
MOST_SUSPECTS = 2  # more are measurements of one thing, such as a value in successive years
MOST_FEATURES = 200  # for a regression on all of them
MOST_TYPED = 12


def check(evidence: Evidence) -> str | None:
    recipe, (x, y, _) = evidence.recipe, evidence.sample
    # A lone column is the model itself, and lagged ones are known in time by construction.
    if evidence.is_generated or recipe.lags or len(features_by_column(recipe)) < 2:
        return None
    if len(x) < FEWEST_ROWS or not evidence.numeric:
        return None
    names, features = list(evidence.numeric), list(evidence.numeric.values())
    numbers = x[:, features]
    ranked = np.column_stack([ranks(column) for column in numbers.T])
    is_known = ~np.isnan(replace(evidence.sampled, fill=None).take().x[:, features])
    gappy = np.flatnonzero(~is_known.all(axis=0) & (is_known.sum(axis=0) >= FEWEST_ROWS))
    for target, values in zip(recipe.targets[:MOST_TARGETS], y.T, strict=False):
        explained = np.maximum(_explained(numbers, values), _explained(ranked, ranks(values)))
        for j in gappy:  # its filled gaps would hide a leak
            own, known = numbers[is_known[:, j], j], values[is_known[:, j]]
            pairs = (own, known), (ranks(own), ranks(known))
            explained[j] = max(_explained(a[:, None], b)[0] for a, b in pairs)
        best = int(explained.argmax())
        rows = is_known[:, best] if best in gappy else slice(None)
        stands_out = 0 < np.count_nonzero(explained >= SUSPECT) <= MOST_SUSPECTS
        if explained[best] >= COPY or (
            stands_out and _others_add_little(x[rows], features[best], values[rows])
        ):
            leaks = [names[best]]
            finding = f"'{names[best]}' alone explains {explained[best]:.2%} of '{target}'."
        elif leaks := [names[j] for j in _summands(numbers, values)]:
            finding = f"'{target}' is an exact sum or difference of {listing(leaks)}."
        else:
            continue
        return (
            f"{finding} If that is not known before the target is, the scores are too good:"
            f" leave it out with {_features_without(evidence, leaks)}."
        )
    return None


def _explained(x: Array, y: Array) -> Array:
    """Each column's squared correlation with y."""
    x, y = x - x.mean(axis=0), y - y.mean()
    return np.asarray((y @ x / or_one(column_norms(x) * np.linalg.norm(y))) ** 2)


def _regress(x: Array, y: Array) -> tuple[Array, float]:
    """The slopes and the residual variance."""
    x, y = x - x.mean(axis=0), y - y.mean()
    lengths = or_one(column_norms(x))
    slopes = np.linalg.lstsq(x / lengths, y, rcond=None)[0] / lengths
    return slopes, float(np.sum((y - x @ slopes) ** 2) / (len(x) - x.shape[1] - 1))


def _can_regress(x: Array) -> bool:
    return bool(x.shape[1] <= min(MOST_FEATURES, len(x) // 2))


def _others_add_little(x: Array, feature: int, y: Array) -> bool:
    """Beside a true cause, however strong, other causes explain much of what it leaves."""
    return not _can_regress(x) or _regress(x, y)[1] > _regress(x[:, [feature]], y)[1] / 2


def _summands(x: Array, y: Array) -> list[int]:
    """The columns of which y is the total, if there are such and they are not all the columns."""
    if not _can_regress(x):
        return []
    slopes = _regress(x, y)[0].round()
    is_exact = np.abs(y - x @ slopes).max() < 1e-9 * y.std()
    is_total = is_exact and abs(slopes).max() == 1 and not slopes.all()
    return np.flatnonzero(slopes).tolist() if is_total else []


def _features_without(evidence: Evidence, leaks: list[str]) -> str:
    recipe = evidence.recipe
    names = (recipe.calendar.get(name, [name])[0] for name in recipe.inputs if name not in leaks)
    rest = list(dict.fromkeys(names))
    if len(rest) > MOST_TYPED:
        return "features=[...], naming the others"
    typed = (name if re.fullmatch(r"[\w.]+", name) else f'"{name}"' for name in rest)
    return f"'features=[{','.join(typed)}]'"
