"""The kinds of value that settings take. Each checks a value and gives its canonical form."""

import codecs
import math
import os
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any


@dataclass(frozen=True)
class Kind:
    expected: str
    convert: Callable[[Any], Any]  # raises ValueError or TypeError on a bad value
    form: str = "plain"  # or any, text, name, names, mapping: how the command line spells it
    words: tuple[str, ...] = ()
    number_type: type | None = None  # int or float, if it takes numbers
    takes_vector: bool = False  # a list of numbers is then one value, and not a sweep

    def is_vector(self, values: Iterable[Any]) -> bool:
        return self.takes_vector and all(isinstance(value, Real) for value in values)

    def otherwise(self, *words: str) -> "Kind":
        """This kind, or one of a few words."""

        def convert(value: Any) -> Any:
            return value if isinstance(value, str) and value in words else self.convert(value)

        expected = f"{self.expected}, or {', '.join(words)}"
        return replace(self, expected=expected, convert=convert, words=words)


@dataclass(frozen=True)
class Interval:
    """A range from which `n_trials` values of a setting are drawn, as Hydra's `interval(...)`.

    Parameters
    ----------
    low, high
        Its ends.
    log
        Draw evenly in the logarithm, as for a penalty.
    integer
        Draw whole numbers, both ends included.

    Examples
    --------
    >>> regkit.sweep(X, y, lam=regkit.Interval(1e-4, 100, log=True), n_trials=20)
    """

    low: float
    high: float
    log: bool = False
    integer: bool = False

    def __str__(self) -> str:
        text = f"interval({self.low:g},{self.high:g})"
        text = f"int({text})" if self.integer else text
        return f"tag(log,{text})" if self.log else text

    def as_plain_data(self) -> dict[str, Any]:
        return {"interval": [self.low, self.high], "log": self.log, "integer": self.integer}


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError


def number(expected: str, allowed: Callable[[float], bool]) -> Kind:
    def convert(value: Any) -> float:
        _require(isinstance(value, float | Real) and not isinstance(value, bool))
        _require(math.isfinite(value) and allowed(value))
        return float(value)

    return Kind(expected, convert, number_type=float)


def integer(least: int, most: float = math.inf) -> Kind:
    def convert(value: Any) -> int:
        _require(isinstance(value, int | Real) and not isinstance(value, bool))
        _require(math.isfinite(value) and value == int(value) and least <= value <= most)
        return int(value)

    bounds = f"of {least} or more" if most == math.inf else f"from {least} to {most}"
    return Kind(f"a whole number {bounds}", convert, number_type=int)


def choice(*words: str) -> Kind:
    def convert(value: Any) -> str:
        _require(value in words)
        return str(value)

    return Kind(f"one of {', '.join(words)}", convert, words=words)


def _flag(value: Any) -> bool:
    _require(value in (True, False) and not isinstance(value, float))
    return bool(value)


def _text(value: Any) -> str:
    _require(isinstance(value, str | Integral | os.PathLike) and not isinstance(value, bool))
    return str(value)


def _names(value: Any) -> tuple[str, ...]:
    _require(not isinstance(value, Mapping))
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(dict.fromkeys(map(_text, value if several else [value])))


def _marks(value: Any) -> tuple[str, ...]:
    several = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    return _names([str(v) if isinstance(v, float) else v for v in (value if several else [value])])


def _vector(value: Any) -> tuple[float, ...]:
    if isinstance(value, str):  # as trials.csv has it
        _require(value.startswith("[") and value.endswith("]"))
        value = map(float, value[1:-1].split(","))
    _require(not isinstance(value, Mapping | Set))
    vector = tuple(map(_FINITE.convert, value))
    _require(len(vector) > 0)
    return vector


def _encoding(value: Any) -> str:
    try:
        "".encode(value)  # which refuses codecs that are not for text, such as base64
        return codecs.lookup(value).name
    except LookupError:
        raise ValueError from None


def _formulas(value: Any) -> tuple[tuple[str, str], ...]:
    return tuple((_text(name), _text(formula)) for name, formula in dict(value).items())


def _folds(value: Any) -> Any:
    return value if hasattr(value, "get_n_splits") else integer(2).convert(value)


def _outer_folds(value: Any) -> int | None:
    if isinstance(value, bool):
        return 5 if value else None
    return int(integer(2).convert(value))


def _jobs(value: Any) -> int:
    _require(value != 0)
    return int(integer(-1024, 1024).convert(value))


def format_exactly(value: Any) -> str:
    """A checked value as the command line takes it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple) and value and all(isinstance(v, float) for v in value):
        return f"[{','.join(str(v).removesuffix('.0') for v in value)}]"
    if not isinstance(value, tuple) or not all(isinstance(v, str | tuple) for v in value):
        return " ".join(str(value).split("\n"))
    if value and isinstance(value[0], tuple):
        return "{" + ",".join(f"{name}:'{formula}'" for name, formula in value) + "}"
    return value[0] if len(value) == 1 else f"[{','.join(value)}]"


def as_plain_data(value: Any) -> Any:
    """A checked value as YAML holds it."""
    if hasattr(value, "as_plain_data"):
        return value.as_plain_data()
    if isinstance(value, tuple):
        return dict(value) if value and isinstance(value[0], tuple) else list(value)
    return value


def format_value(value: Any) -> str:
    """The same for reading, with few digits."""
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e6 else f"{value:.3g}"
    return format_exactly(value)


ANYTHING = Kind("a value", lambda value: value, "any")
FLAG = Kind("true or false", _flag)
TEXT = Kind("text", _text, "text")
COLUMN = Kind("a column's name", _text, "name")
NAMES = Kind("a name or a list of names", _names, "names")
MARKS = Kind("a list of marks such as [-200,':']", _marks, "names")
ENCODING = Kind("the name of an encoding, such as cp1251 or shift_jis", _encoding, "name")
FORMULAS = Kind("a mapping such as {area:'frontage*depth'}", _formulas, "mapping")
FOLDS = Kind("a number of folds from 2 up", _folds).otherwise("loo", "holdout", "none", "auto")
OUTER_FOLDS = Kind("a number of folds from 2 up, or true", _outer_folds)
JOBS = Kind("a number of workers, or -1 for every core", _jobs)
POSITIVE = number("a number above 0", lambda value: value > 0)
NON_NEGATIVE = number("a number of 0 or more", lambda value: value >= 0)
SHARE = number("a share from 0 up to, but not, 1", lambda value: 0 <= value < 1)
PART = number("a share above 0 and below 1", lambda value: 0 < value < 1)
_FINITE = number("a number", lambda value: True)
WEIGHTS = Kind("a list of weights such as [0,1.5]", _vector, takes_vector=True)
RATIO = number("a number from 0 to 1", lambda value: 0 <= value <= 1)
