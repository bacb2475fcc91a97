"""The user's own function behind `dataset=curve`, checked on its whole range."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from regkit.config.schema import Source
from regkit.data.formulas import Formula
from regkit.errors import RegkitError
from regkit.support.arrays import Array
from regkit.support.numbers import readable

GRID = 1001  # points; each closer look narrows the range 500-fold
CLOSER_LOOKS = 7  # enough to reach neighbouring floats
# Within a billionth of its range, a function falls a thousandfold from its peak only at a pole.
POLE_WIDTH, POLE_FALL = 1e-9, 1e3


@dataclass(frozen=True)
class Truth:
    formula: Formula
    low: float
    high: float

    @staticmethod
    def of(source: Source) -> "Truth":
        text = "sin(2*pi*x)" if source.truth is None else source.truth
        return _checked_truth(text, source.range or ("0", "1"))

    def at(self, x: Array) -> Array:
        """The true values, which are all finite."""
        y = np.broadcast_to(self.formula.evaluate(lambda _: x, may_be_constant=True), x.shape)
        if not np.isfinite(y).all():
            raise self.not_finite(x[~np.isfinite(y)][0])
        return y

    def not_finite(self, x: float) -> RegkitError:
        return RegkitError(
            f"dataset.truth={self.formula.text} is not finite at x = {readable(x)}, and x runs from"
            f" {readable(self.low)} to {readable(self.high)}. Change the formula, or set"
            " dataset.range=[LOW,HIGH] to where it is finite."
        )


@lru_cache(maxsize=16)  # bias_variance draws hundreds of samples from one truth
def _checked_truth(text: str, ends: tuple[str, str]) -> Truth:
    formula = Formula("dataset.truth", text)
    if others := [name for name in formula.columns if name != "x"]:
        hint = "Write e^x as exp(x)." if others[0] == "e" else "Write it as in 1 + 2*x^2 + sin(x)."
        raise RegkitError(
            f"dataset.truth={text} uses '{others[0]}', but its only variable is x. {hint}"
        )
    low, high = map(_end, ends)
    if not (low < high and np.isfinite(high - low)):
        raise RegkitError(
            f"dataset.range=[{','.join(ends)}] needs two finite numbers, the lower one first, such"
            " as [-1,1] or [0,2*pi]."
        )
    truth = Truth(formula, low, high)
    _refuse_poles(truth)
    return truth


def _end(text: str) -> float:
    formula = Formula("dataset.range", text)
    return float(formula.evaluate(lambda _: np.asarray(np.nan), may_be_constant=True))


def _refuse_poles(truth: Truth) -> None:
    """A sample would miss the pole of 1/x or tan(x), so close in on the largest value."""
    truth.at(np.clip([0.0], truth.low, truth.high))  # no grid is sure to hit 0 exactly
    low, high = truth.low, truth.high
    for _ in range(CLOSER_LOOKS):
        x = np.linspace(low, high, GRID)
        size = abs(truth.at(x))
        peak = int(size.argmax())
        low, high = x[max(peak - 1, 0)], x[min(peak + 1, GRID - 1)]
    beside = x[peak] + POLE_WIDTH * (truth.high - truth.low) * np.array([-1, 1])
    beside = beside[(truth.low <= beside) & (beside <= truth.high)]
    if size[peak] / POLE_FALL > abs(truth.at(beside)).max():
        raise truth.not_finite(x[peak])
