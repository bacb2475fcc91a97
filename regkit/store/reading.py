"""A sweep's result, read back from its folder. A damaged table or model is refused at once."""

import json
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from regkit.errors import RegkitError
from regkit.results.schema import SCHEMAS, empty_table
from regkit.results.summary import Summary
from regkit.results.sweep_result import SweepResult
from regkit.store import sheets
from regkit.store.config import DamagedFile, read_config
from regkit.store.folder import EXHIBIT_FILE, Folder, count_lines
from regkit.store.models import read_model, read_model_data, stored_models
from regkit.support.progress import activity

K = TypeVar("K")
V = TypeVar("V")


class _ReadOnDemand(Mapping[K, V]):
    """A large table may never be looked at, and a model that is not used needs no trust."""

    def __init__(self, readers: Mapping[K, Callable[[], V]]) -> None:
        self._readers, self._read = readers, dict[K, V]()

    def __getitem__(self, key: K) -> V:
        if key not in self._read:
            self._read[key] = self._readers[key]()
        return self._read[key]

    def __contains__(self, key: object) -> bool:
        return key in self._readers

    def __iter__(self) -> Iterator[K]:
        return iter(self._readers)

    def __len__(self) -> int:
        return len(self._readers)


@dataclass(frozen=True, eq=False, kw_only=True)
class StoredResult(SweepResult):
    folder: Path
    trust: bool  # in any code that the folder names


@activity("Reading the folder")
def read_result(path: Path, trust: bool = False) -> StoredResult:
    read_config(path)
    saved = _read_summary(path)
    try:
        summaries = [Summary(**problem) for problem in saved["problems"]]
    except TypeError:
        raise DamagedFile(path / "summary.json", path) from None
    for file in (f"{name}.csv" for name in SCHEMAS if f"{name}.csv" in saved["text_columns"]):
        _check_table(path, saved, file)
    models = {number: path / name for number, name in stored_models(saved).items()}
    for file_path in models.values():
        read_model_data(file_path)

    def table(name: str) -> pd.DataFrame:
        if f"{name}.csv" not in saved["text_columns"]:
            return empty_table(name)
        found = _read_table(path, saved, f"{name}.csv")
        if "problem" in SCHEMAS[name] and "problem" not in found:  # as in format 1
            found["problem"] = table("trials").problem.to_numpy()[found.trial.to_numpy(int)]
        return found

    exhibits = filter(None, map(EXHIBIT_FILE.fullmatch, saved["text_columns"]))
    return StoredResult(
        _ReadOnDemand({name: partial(table, name) for name in SCHEMAS}),
        summaries,
        _ReadOnDemand({n: partial(read_model, file, trust) for n, file in models.items()}),
        _ReadOnDemand(
            {(m[1], int(m[2])): partial(_read_table, path, saved, m[0]) for m in exhibits}
        ),
        folder=path,
        trust=trust,
    )


def read_finished(folder: Folder, trust: bool) -> SweepResult | None:
    """None if there is work left. Raises DamagedFile if some of it must be done again."""
    if not folder.has_ended:
        return None
    result, saved = read_result(folder.path, trust), _read_summary(folder.path)
    for file in filter(EXHIBIT_FILE.fullmatch, saved["text_columns"]):
        _check_table(folder.path, saved, file)
    for file, size in ({"report.html": 1} | saved.get("bytes", {})).items():
        if not (path := folder.path / file).is_file() or path.stat().st_size < size:
            raise DamagedFile(path, folder.path)
    return None if (result.table("trials").status == "failed").any() else result


def _read_summary(folder: Path) -> dict[str, Any]:
    path = folder / "summary.json"
    if not path.exists() and not Folder(folder).has_ended:
        raise RegkitError(
            f"The sweep in {folder} is unfinished. Finish it with: regkit resume"
            f" {shlex.quote(str(folder))}"
        )
    try:
        saved = json.loads(path.read_bytes())
    except (OSError, ValueError):
        saved = None
    if not isinstance(saved, dict) or not {"problems", "text_columns"} <= saved.keys():
        raise DamagedFile(path, folder)
    return saved


def _read_table(folder: Path, saved: dict[str, Any], file: str) -> pd.DataFrame:
    _check_table(folder, saved, file)
    try:
        return sheets.read_table(folder / file, saved["text_columns"][file])
    except (OSError, ValueError, KeyError):
        raise DamagedFile(folder / file, folder) from None


def _check_table(folder: Path, saved: dict[str, Any], file: str) -> None:
    lines = count_lines(folder / file)
    # Format 1 has no counts, so there only a cut within a line shows.
    if not lines or lines != saved.get("lines", {}).get(file, lines):
        raise DamagedFile(folder / file, folder)
