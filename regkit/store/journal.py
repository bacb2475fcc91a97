"""Finished work, a line for each task, so that an interrupted sweep computes only the rest."""

import base64
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from regkit.search.ledger import Piece
from regkit.support.version import __version__


def append(path: Path, problem: int, pieces: list[Piece]) -> None:
    kept = [vars(piece) for piece in pieces if not piece.reason]  # failures are tried again
    line = json.dumps([__version__, problem, kept], default=_encode_array)
    with path.open("a", encoding="ascii") as stream:
        stream.write("\n" + line)  # first, since the line before may be torn


def entries(path: Path) -> Iterator[tuple[int, Piece]]:
    if not path.exists():
        return
    with path.open("rb") as stream:
        for line in stream:
            try:
                version, problem, pieces = json.loads(line, object_hook=_decode_array)
            except ValueError:
                continue
            if version == __version__:
                yield from ((problem, Piece(**piece)) for piece in pieces)


def _encode_array(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    content = base64.b64encode(value.tobytes()).decode()
    return {"base64": content, "dtype": value.dtype.str, "shape": value.shape}


def _decode_array(saved: dict[str, Any]) -> Any:
    if "base64" not in saved:
        return saved
    return np.frombuffer(base64.b64decode(saved["base64"]), saved["dtype"]).reshape(saved["shape"])
