"""regkit's own code, as an MLflow model carries it. A regkit on PyPI would not be this one."""

import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from regkit.store.tracking.cache import cache_file, keep
from regkit.support.version import __version__

LOADER_MODULE = "regkit_mlflow_loader"
ARCHIVE = "code/regkit.zip"
_PACKAGE = Path(__file__).parents[2]


@cache
def code_files() -> dict[str, bytes]:
    loader = _PACKAGE / "records" / "loader.py"
    return {f"code/{LOADER_MODULE}.py": loader.read_bytes(), ARCHIVE: _archive()}


def _archive() -> bytes:
    """Compressing takes a tenth of a second, so the user's cache keeps the latest archive."""
    sources = sorted(_sources(str(_PACKAGE)), key=lambda source: source.path)
    stamps = [(s.path, s.stat().st_mtime_ns, s.stat().st_size) for s in sources]
    stamp = hashlib.sha256(repr(stamps).encode()).hexdigest().encode()
    if cached := cache_file(f"regkit-{__version__}.zip"):
        with suppress(OSError):
            content = cached.read_bytes()
            if content.endswith(stamp):  # an archive ends with its comment
                return content
    with ZipFile(stream := io.BytesIO(), "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.comment = stamp
        for source in sources:
            archive.write(source, "regkit" / Path(source).relative_to(_PACKAGE))
    keep(cached, stream.getvalue())
    return stream.getvalue()


def _sources(folder: str) -> Iterator[os.DirEntry[str]]:
    """Every tracked sweep lists them, and `Path.rglob` is several times slower."""
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.endswith(".py"):
                yield entry
            elif entry.is_dir() and entry.name != "__pycache__":
                yield from _sources(entry.path)
