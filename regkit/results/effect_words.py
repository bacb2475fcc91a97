"""A spline's strongest effects in words, where a polynomial has its equation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from regkit.analysis.effects import BAND, NamedEffect, is_clear
from regkit.errors import counted, listing
from regkit.models.delivered import Model
from regkit.support.arrays import Array
from regkit.support.numbers import readable

MOST_EFFECTS = 6
WIGGLE = 0.1  # of a curve's height: turning back by less does not change its direction
UNSURE = 3  # times a curve's median standard error
UNCLEAR = "has no clear effect"


def describe_effects(target: str, effects: Sequence[NamedEffect], model: Model) -> Iterator[str]:
    if not effects:
        yield f"{target} is predicted by its mean."
        return
    is_log = model.trial.target_transform == "log"
    yield f"{target} is a sum of effects. The strongest, each with the others held fixed:"
    described = [(effect.name, describe_effect(effect, is_log)) for effect in effects]
    clear = [(name, words) for name, words in described if words != UNCLEAR]
    for name, words in clear[:MOST_EFFECTS]:
        yield f"  {name}: {words}"
    if (more := len(clear) - MOST_EFFECTS) > 0:
        yield f"  ... and {counted(more, 'weaker effect')}"
    if unclear := [name for name, words in described if words == UNCLEAR]:
        yield f"  No clear effect, once the others are known: {listing(unclear, MOST_EFFECTS)}"


def describe_effect(effect: NamedEffect, is_log: bool = False) -> str:
    """An effect on a logarithm is told as the factor that it puts on the target itself."""

    def by(difference: float) -> str:
        if not is_log:
            return f"by {readable(difference)}"
        if difference < np.log(2):
            return f"by {readable(100 * np.expm1(difference), 2)}%"
        return f"{readable(np.exp(min(difference, 700)))}-fold"

    if len(effect.axes) > 1:
        return f"act together, which typically shifts it {by(effect.strength)}"
    (axis,), values = effect.axes, effect.values
    errors = np.zeros(len(values)) if effect.standard_errors is None else effect.standard_errors
    if not is_clear(values, errors):
        return UNCLEAR
    if axis.levels is None:
        known = _without_unsure_ends(values, errors)
        axis, values = replace(axis, grid=axis.grid[known]), values[known]
    high, low = int(values.argmax()), int(values.argmin())
    if axis.levels is not None:
        return (
            f"{axis.describe(high)} is above {axis.describe(low)} {by(values[high] - values[low])}"
        )
    span = f"between {axis.describe(0)} and {axis.describe(-1)}"
    for sign, verb in ((1, "rises"), (-1, "falls")):
        path = sign * values
        if (np.maximum.accumulate(path) - path).max() <= WIGGLE * np.ptp(values):
            change = path[-1] - path[0]
            if is_log and sign < 0 and change < np.log(2):
                return f"falls by {readable(-100 * np.expm1(-change), 2)}% {span}"
            return f"{verb} {by(change)} {span}"
    ends = f"highest near {axis.describe(high)} and lowest near {axis.describe(low)}"
    return f"is {ends}, which differ {by(values[high] - values[low])}"


def _without_unsure_ends(values: Array, errors: Array) -> slice:
    """Where few rows lie a curve can run far off, and the words should not quote it there."""
    is_sure = (errors <= UNSURE * np.median(errors)) | (2 * BAND * errors < abs(values))
    first, last = np.flatnonzero(is_sure)[[0, -1]]
    return slice(first, last + 1) if last > first else slice(None)
