"""Importing the users' code: plugins and class paths. No folder or stored model does so unasked."""

import importlib
import importlib.util
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from regkit.errors import RegkitError, one_line

TRUSTED_PACKAGES = ("sklearn", "regkit")


def load_plugin(name: str) -> str:
    """Import a Python file or a module, once. Gives the name that finds it from any folder."""
    path = Path(name).expanduser()
    is_file = name.endswith(".py")
    if is_file and not path.is_file():
        raise RegkitError(f"plugins: there is no file {name}. Check the path.")
    try:
        module = _import_file(path.resolve()) if is_file else _import_module(name)
    except RegkitError:
        raise
    except Exception as error:
        raise RegkitError(f"The plugin {name} cannot be imported ({one_line(error)}).") from None
    return origin_of(module)


def origin_of(module: ModuleType) -> str:
    """What `load_plugin` takes to import this module again."""
    is_script = _is_users_own(module) and "." not in module.__name__
    return (
        str(module.__file__) if is_script and not hasattr(module, "__path__") else module.__name__
    )


def import_class(path: str) -> Any:
    module, _, name = path.rpartition(".")
    try:
        return getattr(_import_module(module), name)
    except Exception as error:
        raise RegkitError(
            f"{path} cannot be imported ({one_line(error)}). Give a class as package.module.Class,"
            " and install its package or put its file in the working folder."
        ) from None


def refuse_untrusted(paths: Iterable[str], source: str) -> None:
    """`paths` are what a folder or a stored model would have imported."""
    if path := untrusted(paths):
        raise RegkitError(
            f"{source} names {path}, which would run code that is neither regkit's nor"
            " scikit-learn's. If you trust it, add --trust (in Python, trust=True; for an"
            " MLflow model, set REGKIT_TRUST=true)."
        )


def untrusted(paths: Iterable[str]) -> str | None:
    """The first, if there is any."""
    return next((path for path in paths if not _is_trusted(path)), None)


def class_paths_in(value: Any, key: str = "") -> Iterator[str]:
    """Every `_target_` in these settings, and every class path given as a solver."""
    if isinstance(value, Mapping):
        for own_key, own in value.items():
            yield from class_paths_in(own, str(own_key))
    elif isinstance(value, list | tuple):
        for own in value:
            yield from class_paths_in(own, key)
    elif key.endswith("_target_") or (key.endswith("solver") and "." in str(value)):
        yield str(value)


def _is_trusted(path: str) -> bool:
    """Only those packages' own classes: a function could do anything, as could their imports."""
    if path.partition(".")[0] not in TRUSTED_PACKAGES or path.endswith(".py") or "__" in path:
        return False
    found = import_class(path)
    return isinstance(found, type) and found.__module__.partition(".")[0] in TRUSTED_PACKAGES


def _import_module(name: str) -> ModuleType:
    # As with `python -m`, a module can lie in the working folder. It shadows nothing installed.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    importlib.invalidate_caches()
    return _send_by_value(importlib.import_module(name))


def _import_file(path: Path) -> ModuleType:
    known = sys.modules.get(path.stem)
    if known and Path(getattr(known, "__file__", None) or "").resolve() == path:
        return _send_by_value(known)
    if known and not _is_users_own(known):
        raise RegkitError(f"The plugin {path} has the name of another module. Rename the file.")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec and spec.loader  # noqa: PT018  # as for any .py file
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for the files beside it
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[path.stem]
        raise
    return _send_by_value(module)


def _send_by_value(module: ModuleType) -> ModuleType:
    """Workers may lack the user's file, so they get its code along with their tasks."""
    if _is_users_own(module):
        import cloudpickle

        cloudpickle.register_pickle_by_value(module)
    return module


def _is_users_own(module: ModuleType) -> bool:
    """As opposed to installed."""
    file = getattr(module, "__file__", None)
    if not file or module.__name__.partition(".")[0] in TRUSTED_PACKAGES:
        return False
    path = Path(file).resolve()
    is_installed = {"site-packages", "dist-packages"} & set(path.parts)
    return not is_installed and not path.is_relative_to(
        Path(sysconfig.get_path("stdlib")).resolve()
    )
