"""`name=value` arguments. Hydra parses numbers and sweeps; paths and names are taken as typed."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from regkit.config import limits
from regkit.config.schema import SECTION_OF, Run, lookup
from regkit.errors import RegkitError
from regkit.support.secrets import redacted

Typed = dict[str, str | None]  # None removes what a study set
Values = dict[str, list[Any]]  # a setting that is not swept has one
_LOGSPACE = re.compile(r"logspace\(([^()]*)\)")
_BRACKETS = {"(": ")", "[": "]", "{": "}"}
_QUOTED = re.compile(r"""\s*('(?:\\'|[^'])*'|"(?:\\"|[^"])*")\s*(?=[,:\]})]|$)""")
_HYDRA_ALREADY = {
    "hydra/launcher": ("joblib", "basic"),
    "hydra/sweeper": ("basic",),
    "hydra.mode": ("MULTIRUN", "RUN"),
}
_HYDRA_NAMES = {
    "hydra.launcher.n_jobs": "n_jobs",
    "hydra.run.dir": "output_dir",
    "hydra.sweep.dir": "output_dir",
}


def typed_settings(arguments: Iterable[str]) -> Typed:
    """Check the names; the values are still text."""
    typed: Typed = {}
    formulas = []
    for argument in arguments:
        key, equals, text = argument.partition("=")
        name = key.strip().lstrip("+~")
        if not equals and not key.startswith("~"):
            raise RegkitError(
                f"'{redacted(argument)}' is not a command or a setting. Write NAME=VALUE, such as"
                " dataset=FILE, and quote what has spaces. `regkit --help` has more."
            )
        if name.startswith("derived."):
            formulas.append(f"{name.removeprefix('derived.')}:{text}")
            typed["derived"] = f"{{{','.join(formulas)}}}"
        elif text not in _HYDRA_ALREADY.get(name, ()):
            typed[_setting(name, text)] = None if key.startswith("~") else text
    return typed


def values_of(name: str, text: str) -> list[Any]:
    """One value, or those of a sweep. They are not checked yet."""
    entry = lookup(name)
    if not text.strip():
        raise RegkitError(f"{name}= has no value. It takes {entry.kind.expected}.")
    if entry.kind.form in ("plain", "any"):
        return _by_hydra(name, text)
    lone = SECTION_OF.get(name) is Run and name not in ("experiment", "figures", "plugins")
    if lone or (name in ("dataset", "dataset.path") and os.path.exists(text)):  # noqa: PTH110
        return [_word(text)]
    if chosen := re.fullmatch(r"choice\((.*)\)", text):
        text = chosen[1]
    # A comma before a space is punctuation, as in 'Price, USD'.
    items = _split(text, r"," if name in ("solver", "experiment") else r",(?! )")
    return [_structured(item.strip(), entry.kind.form) for item in items]


def values_in_yaml(name: str, value: Any) -> list[Any]:
    """A list is a sweep, unless it is one of names, and so is text such as range(0,10)."""
    form = lookup(name).kind.form
    if isinstance(value, str) and form == "plain" and re.fullmatch(r"[^$]*[(,][^$]*", value):
        return values_of(name, value)
    return value if isinstance(value, list) and value and form != "names" else [value]


def _setting(name: str, text: str) -> str:
    if name.startswith(("hydra/", "hydra.")) and name not in _HYDRA_NAMES:
        raise RegkitError(
            f"{name}={redacted(text)} has no effect: regkit plans and runs the sweep itself."
            " Use n_jobs for this machine's cores, or cluster for Dask."
        )
    return lookup(_HYDRA_NAMES.get(name, name)).name


def _by_hydra(name: str, text: str) -> list[Any]:
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.core.override_parser.types import QuotedString
    from hydra.errors import HydraException

    items: list[Any] = []
    # Each piece is parsed alone, so that lam=0,logspace(-3,1,5) works.
    for piece in _split(text, ","):
        if spaced := _LOGSPACE.fullmatch(piece.strip()):
            items += _logspace(name, spaced[1])
            continue
        try:
            (override,) = OverridesParser.create().parse_overrides([f"value={piece}"])
            sweeps = override.is_sweep_override()
            items += (
                islice(override.sweep_iterator(), limits.TRIALS + 1)
                if sweeps
                else [override.value()]
            )
        except (HydraException, ArithmeticError):
            raise RegkitError(
                f"{name}={text} is not a value or a sweep. Sweeps are written 1,2,3 or range(0,10)"
                " or logspace(-6,2,20)."
            ) from None
    if not items:
        raise RegkitError(f"{name}={text} is an empty sweep. A range stops before its end.")
    if any(isinstance(item, list) for item in items):
        raise RegkitError(f"{name}={text} is a list. To sweep, leave out the brackets.")
    return [item.text if isinstance(item, QuotedString) else item for item in items]


def _logspace(name: str, arguments: str) -> list[float]:
    import numpy as np

    try:
        start, stop, count = (float(part.rpartition("=")[2]) for part in arguments.split(","))
        if not (count.is_integer() and count >= 1 and max(abs(start), abs(stop)) <= 300):
            raise ValueError
    except ValueError:
        raise RegkitError(
            f"{name}=logspace({arguments}) needs two exponents and a count: logspace(-6,2,20)."
        ) from None
    return list(np.logspace(start, stop, min(int(count), limits.TRIALS + 1)).tolist())


def _structured(text: str, form: str) -> Any:
    if form == "names" and text.startswith("[") and text.endswith("]"):
        return [_word(item) for item in _split(text[1:-1], ",") if item.strip()]
    if form == "mapping" and text.startswith("{") and text.endswith("}"):
        pairs = [list(_split(item, ":")) for item in _split(text[1:-1], ",") if item.strip()]
        if all(len(pair) == 2 for pair in pairs):
            return {_word(name): _word(formula) for name, formula in pairs}
    return _word(text)


def _word(text: str) -> str | None:
    if quoted := _QUOTED.fullmatch(text):
        mark = quoted[1][0]
        return quoted[1][1:-1].replace("\\" + mark, mark)
    return None if text.strip() == "null" else text.strip()


def _split(text: str, separator: str) -> Iterator[str]:
    """At separators outside brackets and quotes. The apostrophe of it's opens no quote."""
    pattern, start, place = re.compile(separator), 0, 0
    closers: list[str] = []
    while place < len(text):
        char = text[place]
        if (not place or text[place - 1] in ",:[{(") and (quoted := _QUOTED.match(text, place)):
            place = quoted.end()
            continue
        if char == "`" and (end := text.find("`", place + 1)) > 0:
            place = end
        elif char in _BRACKETS and _BRACKETS[char] in text[place:]:
            closers.append(_BRACKETS[char])
        elif closers and char == closers[-1]:
            closers.pop()
        elif not closers and pattern.match(text, place):
            yield text[start:place]
            start = place + 1
        place += 1
    yield text[start:]
