"""The public API's lists of parameters, written from the settings' own declarations."""

import inspect
import textwrap
from collections.abc import Callable, Iterable
from typing import TypeVar

from regkit.config.schema import SETTINGS

T = TypeVar("T")


def documents(names: Iterable[str]) -> Callable[[T], T]:
    """Put these settings where the docstring has a line `{settings}`."""

    def decorate(documented: T) -> T:
        if documented.__doc__:  # `python -OO` strips them
            listed = "".join(map(_describe, names))
            documented.__doc__ = inspect.cleandoc(documented.__doc__).replace(
                "{settings}\n", listed
            )
        return documented

    return decorate


def _describe(name: str) -> str:
    entry = SETTINGS[name]
    meaning = textwrap.fill(entry.meaning, 92, initial_indent="    ", subsequent_indent="    ")
    return f"{name} : {entry.kind.expected}, default {entry.default!r}\n{meaning}\n"
