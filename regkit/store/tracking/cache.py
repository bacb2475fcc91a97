"""The user's cache of what is slow to make. Everything works without it."""

import os
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from regkit.support.atomic import write_atomically


def cache_file(name: str) -> Path | None:
    with suppress(OSError, RuntimeError):  # a container may have no home
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "regkit", name)
    return None


def keep(path: Path | None, content: bytes) -> None:
    if not path:
        return
    with suppress(OSError):  # or a closed one
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")), write_atomically(path) as stream:
            stream.write(content)
