"""Where the shipped YAML files are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
# A wheel has these folders inside the package, and a checkout has them beside it.
HOME = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent
