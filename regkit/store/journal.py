"""Finished work, a line for each task, so that an interrupted sweep computes only the rest."""

import base64
import json
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from regkit.search.cv_results import FoldResult
from regkit.support.version import __version__


def append(path: Path, problem: int, results: list[FoldResult]) -> None:
    kept = [result.as_dict() for result in results if not result.reason]  # failures are tried again
    line = json.dumps([__version__, problem, kept], default=_encode_array).encode()
    with path.open("ab") as stream:
        # The line break comes first, since the line before may be torn.
        stream.write(b"\n%b %b" % (_checksum(line), line))


def read(path: Path) -> tuple[list[tuple[int, FoldResult]], int]:
    """Each problem's number with a result, and how many lines are of no use."""
    entries, unusable = list[tuple[int, FoldResult]](), 0
    if path.exists():
        with path.open("rb") as stream:
            for line in filter(None, map(bytes.strip, stream)):
                checksum, _, content = line.partition(b" ")
                if checksum != _checksum(content):
                    unusable += 1
                    continue
                version, problem, results = json.loads(content, object_hook=_decode_array)
                if version == __version__:
                    entries += [(problem, FoldResult.from_dict(result)) for result in results]
    return entries, unusable


def _checksum(line: bytes) -> bytes:
    return b"%08x" % zlib.crc32(line)


def _encode_array(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    content = base64.b64encode(value.tobytes()).decode()
    return {"base64": content, "dtype": value.dtype.str, "shape": value.shape}


def _decode_array(saved: dict[str, Any]) -> Any:
    if "base64" not in saved:
        return saved
    return np.frombuffer(base64.b64decode(saved["base64"]), saved["dtype"]).reshape(saved["shape"])
