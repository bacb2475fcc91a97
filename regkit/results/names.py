"""A trial by name, as one would say it: lasso of degree 3, λ = 1.2×10⁷."""

from collections.abc import Mapping, Sequence
from typing import Any

from regkit.analysis.methods import method_name
from regkit.config.schema import lookup
from regkit.config.values import format_value
from regkit.support.numbers import readable

SYMBOLS = {"lam": "λ", "lr": "α", "neighbors": "k", "momentum": "β"}
_IN_THE_METHOD = ("solver", "basis", "penalty", "degree", "target_transform")
ALWAYS_NAMED = (*_IN_THE_METHOD, "lam", "neighbors")  # varied or not
_TRANSFORMS = {"log": "the logarithm", "sqrt": "the square root"}


def trial_name(parameters: Mapping[str, Any], varied: Sequence[str]) -> str:
    """`parameters` has only those that the trial reads. Of the rest, the varied ones are named."""
    solver, basis, penalty = (parameters.get(key) for key in ("solver", "basis", "penalty"))
    name = method_name(solver, basis, penalty)
    if "degree" in parameters:
        degree = f"of degree {parameters['degree']:g}"
        # Another solver's loss need not be least squares.
        is_usual = name == method_name(None, None, penalty)
        name = f"{name} {degree}" if is_usual else f"{penalty or 'polynomial'} {degree} by {solver}"
    if transform := _TRANSFORMS.get(parameters.get("target_transform", "none")):
        name += f" on {transform} of the target"
    named = dict.fromkeys([*ALWAYS_NAMED, *varied])
    rest = (n for n in named if n in parameters and n not in _IN_THE_METHOD)
    settings = [equality(n, parameters[n]) for n in rest if n != "lam" or parameters[n] is not None]
    return ", ".join([name, *settings])


def equality(setting: str, value: Any) -> str:
    return f"{SYMBOLS.get(setting, setting)} = {value_in_words(setting, value)}"


def value_in_words(setting: str, value: Any) -> str:
    """A count, such as a seed or a batch's size, keeps all its digits."""
    if not isinstance(value, float):
        return format_value(value)
    is_count = value.is_integer() and lookup(setting).kind.number_type is not float
    return f"{value:.0f}" if is_count else readable(value)
