"""regkit's own code, as an MLflow model carries it. No index has a regkit that is ours."""

import hashlib
import io
from contextlib import suppress
from functools import cache
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from regkit.store.tracking.cache import cache_file, keep
from regkit.support.version import __version__

LOADER_MODULE = "regkit_mlflow_loader"
_PACKAGE = Path(__file__).parents[2]


@cache
def code_files() -> dict[str, bytes]:
    loader = _PACKAGE / "records" / "loader.py"
    return {f"code/{LOADER_MODULE}.py": loader.read_bytes(), "code/regkit.zip": _archive()}


def _archive() -> bytes:
    """Compressing takes a tenth of a second, so the user's cache keeps the latest archive."""
    sources = sorted(_PACKAGE.rglob("*.py"), key=str)
    stamps = [(str(path), (stat := path.stat()).st_mtime_ns, stat.st_size) for path in sources]
    stamp = hashlib.sha256(repr(stamps).encode()).hexdigest().encode()
    if cached := cache_file(f"regkit-{__version__}.zip"):
        with suppress(OSError):
            content = cached.read_bytes()
            if content.endswith(stamp):  # an archive ends with its comment
                return content
    with ZipFile(stream := io.BytesIO(), "w", ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.comment = stamp
        for path in sources:
            archive.write(path, "regkit" / path.relative_to(_PACKAGE))
    keep(cached, stream.getvalue())
    return stream.getvalue()
