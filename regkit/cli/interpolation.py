"""Settings that refer to others, as in batch_size=${dataset.n}."""

import re
from collections.abc import Iterator
from itertools import product
from typing import Any

from regkit.cli import compose
from regkit.cli.overrides import Values, values_of
from regkit.config.schema import SECTION_OF, SETTINGS, Run, lookup
from regkit.errors import RegkitError


def interpolated(values: Values) -> Iterator[Values]:
    """A sweep that other settings refer to becomes one grid for each of its values."""
    texts = {}
    for name, own in values.items():
        if any(_refers(name, value) for value in own):
            if len(own) > 1:
                raise RegkitError(f"{name} mixes an interpolation with a sweep. Use only one.")
            texts[name] = own[0]
    used = {name for text in texts.values() for name in re.findall(r"\$\{([\w.]+)\}", text)}
    followed = [name for name in SETTINGS if name in used and name not in texts]
    for combination in product(*(values.get(name, [lookup(name).default]) for name in followed)):
        fixed = dict(zip(followed, combination, strict=True))
        grid = values | {name: [value] for name, value in fixed.items()}
        yield grid | {name: _resolved(name, text, texts | fixed) for name, text in texts.items()}


def _refers(name: str, value: Any) -> bool:
    """Paths and column names stay as typed."""
    open_to_it = lookup(name).kind.form == "plain" or SECTION_OF.get(name) is Run
    return open_to_it and isinstance(value, str) and "${" in value


def _resolved(name: str, text: str, known: dict[str, Any]) -> list[Any]:
    context = {key: value for key, value in known.items() if "." not in key}
    if inner := {key.partition(".")[2]: value for key, value in known.items() if "." in key}:
        context["dataset"] = inner
    value = compose.resolved(text, context)
    # The environment holds only text.
    parsed = isinstance(value, str) and lookup(name).kind.form == "plain"
    return values_of(name, value) if parsed else [value]
