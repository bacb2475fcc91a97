"""How a setting is declared. Validation, `--help`, docstrings and tables all follow from this."""

from dataclasses import dataclass, field, fields
from typing import Any

from regkit.config.values import ANYTHING, Kind
from regkit.errors import RegkitError, did_you_mean


@dataclass(frozen=True, eq=False)
class Setting:
    """One setting, with one name on the command line, in YAML, in Python and in the results.

    Parameters
    ----------
    name
        A plugin's own setting `delta` is typed as `SOLVER.delta`.
    default
        Its value where it is not given.
    kind
        Checks a value, and says what is expected. `regkit.plugins` has the usual kinds.
    meaning
        A sentence for `--help`.
    log_scale
        Whether its values span orders of magnitude, so that charts need their logarithm.
    """

    name: str
    default: Any = None
    kind: Kind = ANYTHING
    meaning: str = ""
    log_scale: bool = False

    def validate(self, value: Any) -> Any:
        """The value in its canonical form, or an error that says what the setting takes."""
        if value is self.default:
            return value
        is_word = isinstance(value, str)
        if self.default is None and self.kind.form == "plain" and is_word and value == "none":
            return None
        try:
            return self.kind.convert(value)
        except (TypeError, ValueError, OverflowError):
            fault = f"{self.name}={value} is not {self.kind.expected}."
            hint = did_you_mean(value, self.kind.words) if is_word else None
            raise RegkitError(f"{fault} {hint}" if hint else fault) from None


def setting(default: Any, kind: Kind, meaning: str, log_scale: bool = False) -> Any:
    """Declare a field of a dataclass as a setting."""
    return field(
        default=default, metadata={"kind": kind, "meaning": meaning, "log_scale": log_scale}
    )


def settings_of(section: type, prefix: str = "") -> list[Setting]:
    """The settings that a dataclass declares. Under a prefix, `name` is the prefix itself."""

    def public_name(name: str) -> str:
        return prefix if prefix and name == "name" else f"{prefix}.{name}".removeprefix(".")

    return [Setting(public_name(f.name), f.default, **f.metadata) for f in fields(section)]
