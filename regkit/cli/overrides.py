"""`name=value` arguments. Hydra parses numbers and sweeps; paths and names are taken as typed."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import Any

from regkit.config import limits
from regkit.config.schema import SECTION_OF, SETTINGS, Run, lookup
from regkit.config.values import Interval
from regkit.errors import RegkitError, listing
from regkit.support.secrets import redacted

Typed = dict[str, str | None]  # None removes what a study set
Values = dict[str, list[Any]]  # a setting that is not swept has one
_LOGSPACE = re.compile(r"logspace\(([^()]*)\)")
_BRACKETS = {"(": ")", "[": "]", "{": "}"}
_QUOTED = re.compile(r"""\s*('(?:\\'|[^'])*'|"(?:\\"|[^"])*")\s*(?=[,:\]})]|$)""")
# Settings of Hydra's, with the values that ask for what regkit does anyway.
_HYDRA_ALREADY = {
    "hydra/launcher": ("joblib", "basic"),
    "hydra/sweeper": ("basic",),
    "hydra/job_logging": ("none", "disabled"),
    "hydra/hydra_logging": ("none", "disabled"),
    "hydra.mode": ("multirun", "run", "null"),
    "hydra.job.chdir": ("false", "null"),
    "hydra.output_subdir": ("null",),
    "hydra.verbose": ("false",),
}
HYDRA_NAMES = {
    "hydra.launcher.n_jobs": "n_jobs",
    "hydra.run.dir": "output_dir",
    "hydra.sweep.dir": "output_dir",
}


def parse_arguments(arguments: Iterable[str], groups: Collection[str] = ()) -> Typed:
    """Check the names; the values are still text. `groups` are the user's own config groups."""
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
        elif name.startswith(("hydra/", "hydra.")) and name not in HYDRA_NAMES:
            check_hydra_setting(name, text)
        elif name in groups and name not in SETTINGS:
            # Hydra needs the + to add a group that no defaults list has.
            typed["+" * key.startswith("+") + name] = None if key.startswith("~") else text
        else:
            typed[lookup(HYDRA_NAMES.get(name, name)).name] = None if key.startswith("~") else text
    return typed


def check_hydra_setting(name: str, value: Any) -> None:
    """Refuse a setting of Hydra's that would otherwise be ignored."""
    text = "null" if value is None else str(value)
    if text.lower() in _HYDRA_ALREADY.get(name, ()):
        return
    if name.startswith(("hydra/launcher", "hydra/sweeper", "hydra.launcher", "hydra.sweeper")):
        remedy = "Use n_jobs for this machine's cores, or cluster for Dask."
    else:
        remedy = "Use --config-dir." if name == "hydra.searchpath" else "Remove it."
    raise RegkitError(
        f"{name}={redacted(text)} has no effect: regkit plans and runs the sweep itself. {remedy}"
    )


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
    """Text such as range(0,10) is a sweep. So is a list, unless the setting can take a list."""
    kind = lookup(name).kind
    if isinstance(value, list) and kind.is_vector(value):
        return [value]
    form = kind.form
    can_be_swept = form in ("plain", "any") or name == "solver"
    if isinstance(value, str) and can_be_swept and re.fullmatch(r"[^$]*[(,][^$]*", value):
        return values_of(name, value)
    return value if isinstance(value, list) and value and form not in ("names", "any") else [value]


def expand_globs(group: str, choices: list[str], known: list[str]) -> list[str]:
    """With the options that match in place of each glob(*) or glob(*,exclude=s*)."""
    from hydra.errors import HydraException

    expanded = []
    for choice in choices:
        if not re.fullmatch(r"glob\(.*\)", choice):
            expanded.append(choice)
            continue
        try:
            matches = _parse(choice).value().filter(known)
        except (HydraException, TypeError):
            raise RegkitError(f"{group}={choice} is not a glob such as glob(s*).") from None
        if not matches:
            raise RegkitError(f"{group}={choice} matches none of {listing(known, most=16)}.")
        expanded += matches
    return list(dict.fromkeys(expanded))


def _parse(text: str) -> Any:
    from hydra.core.override_parser.overrides_parser import OverridesParser

    return OverridesParser.create().parse_overrides([f"value={text}"])[0]


def _by_hydra(name: str, text: str) -> list[Any]:
    from hydra.errors import HydraException

    items: list[Any] = []
    # Each piece is parsed alone, so that lam=0,logspace(-3,1,5) works.
    for piece in _split(text, ","):
        if spaced := _LOGSPACE.fullmatch(piece.strip()):
            items += _logspace(name, spaced[1])
            continue
        try:
            override = _parse(piece)
            if override.is_interval_sweep():
                items.append(_interval(name, override.value()))
            elif override.is_sweep_override():
                items += map(_unquote, islice(override.sweep_iterator(), limits.TRIALS + 1))
            else:
                items.append(override.value())
        except RegkitError:
            raise
        except (HydraException, ArithmeticError, ValueError):
            if re.search(r"range\([^(),]*,[^(),]*,\s*(step\s*=\s*)?-?0(\.0*)?\s*\)", piece):
                raise RegkitError(f"{name}={text} has a step of 0. Give another step.") from None
            raise RegkitError(
                f"{name}={text} is not a value or a sweep. Sweeps are written 1,2,3 or range(0,10)"
                " or logspace(-6,2,20)."
            ) from None
    if not items:
        raise RegkitError(f"{name}={text} is an empty sweep. A range stops before its end.")
    kind = lookup(name).kind
    if kind.is_vector(items):
        raise RegkitError(f"{name}={text} needs brackets: '{name}=[{text}]'.")
    lists = (item for item in items if isinstance(item, list))
    if kind.form != "any" and not all(map(kind.is_vector, lists)):
        raise RegkitError(f"{name}={text} is a list. To sweep, leave out the brackets.")
    return items


def _interval(name: str, sweep: Any) -> Interval:
    if unknown := sweep.tags - {"log"}:
        raise RegkitError(f"{name} has the tag {listing(unknown)}. An interval takes only log.")
    is_integer = isinstance(sweep.start, int)  # Hydra makes the ends floats, unless under int(...)
    return Interval(float(sweep.start), float(sweep.end), "log" in sweep.tags, is_integer)


def _unquote(item: Any) -> Any:
    from hydra.core.override_parser.types import QuotedString

    if isinstance(item, list):
        return [_unquote(own) for own in item]
    if isinstance(item, dict):
        return {key: _unquote(own) for key, own in item.items()}
    return item.text if isinstance(item, QuotedString) else item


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
    pattern, start, index = re.compile(separator), 0, 0
    closers: list[str] = []
    while index < len(text):
        char = text[index]
        if (not index or text[index - 1] in ",:[{(") and (quoted := _QUOTED.match(text, index)):
            index = quoted.end()
            continue
        if char == "`" and (end := text.find("`", index + 1)) > 0:
            index = end
        elif char in _BRACKETS and _BRACKETS[char] in text[index:]:
            closers.append(_BRACKETS[char])
        elif closers and char == closers[-1]:
            closers.pop()
        elif not closers and pattern.match(text, index):
            yield text[start:index]
            start = index + 1
        index += 1
    yield text[start:]
