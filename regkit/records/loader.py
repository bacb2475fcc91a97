"""Copied into each MLflow model, beside regkit.zip. An installed regkit is used if there is one."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any


def _load_pyfunc(path: str) -> Any:
    found = find_spec("regkit")
    if found is None or found.origin is None:  # a mere folder of that name has no origin
        sys.path.append(str(Path(__file__).with_name("regkit.zip")))
    from regkit.records.tracking.pyfunc import _load_pyfunc as load

    return load(path)
