"""Exact, reproducible and fast regression sweeps."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from regkit.support.version import __version__ as __version__

if TYPE_CHECKING:
    from regkit import textbook
    from regkit.api import compare, load, polynomial_features, sweep
    from regkit.cli.main import run
    from regkit.config.values import Interval
    from regkit.errors import RegkitError
    from regkit.estimator import Regressor
    from regkit.result import Result

__all__ = [
    "Interval",
    "RegkitError",
    "Regressor",
    "Result",
    "compare",
    "load",
    "polynomial_features",
    "run",
    "sweep",
    "textbook",
]

# Names load on first use, so that the command line never pays for scikit-learn.
_HOMES = {
    "Interval": "config.values",
    "Regressor": "estimator",
    "RegkitError": "errors",
    "Result": "result",
    "run": "cli.main",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'regkit' has no attribute {name!r}")
    if name == "textbook":
        return import_module("regkit.textbook")
    value = globals()[name] = getattr(import_module(f"regkit.{_HOMES.get(name, 'api')}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
