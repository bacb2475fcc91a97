"""The sweep's folder: the record, of which MLflow gets a copy. docs/folder.md lists its files."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from regkit.errors import RegkitError
from regkit.models.fitted import Model
from regkit.models.stored import to_json
from regkit.report.figures.render import Picture
from regkit.search.outcome import Outcome
from regkit.search.summary import Summary
from regkit.search.tables import TABLES
from regkit.store import sheets
from regkit.store.config import DamagedFile, read_config
from regkit.store.models import model_file, read_model
from regkit.support.atomic import write_atomically

_ALWAYS_WRITTEN = ("trials", "coefficients")
_ALWAYS_THERE = ("trials.csv", "summary.json", "report.html")  # once a sweep has finished


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def journal(self) -> Path:
        return self.path / ".journal"

    @property
    def has_ended(self) -> bool:
        """The journal stays until all is written, and while there is a failed trial to retry."""
        has_results = any((self.path / name).exists() for name in _ALWAYS_THERE)
        return has_results and not self.journal.exists()

    def open_finished(self) -> "Stored | None":
        """None if there is work left. Raises DamagedFile if some of it must be done again."""
        if not self.has_ended:
            return None
        stored = Stored(self.path)
        stored.check_figures()
        return None if (stored.table("trials").status == "failed").any() else stored

    def write(self, name: str, content: str | bytes) -> None:
        with write_atomically(self.path / name) as stream:
            stream.write(content.encode() if isinstance(content, str) else content)

    def write_table(self, name: str, table: pd.DataFrame) -> list[str]:
        with write_atomically(self.path / name) as stream:
            sheets.write_table(table, stream)
        return sheets.text_columns(table)

    def write_results(self, outcome: Outcome) -> None:
        text = {}
        for name in TABLES:
            if len(table := outcome.table(name)) or name in _ALWAYS_WRITTEN:
                text[f"{name}.csv"] = self.write_table(f"{name}.csv", table)
        for summary in outcome.summaries:
            if model := outcome.model(summary.number):
                name = model_file(summary.number, len(outcome.summaries))
                self.write(name, json.dumps(to_json(model), ensure_ascii=False))
        self._write_summary(outcome, text, {})

    def write_report(self, outcome: Outcome, pictures: Sequence[Picture], page: str) -> None:
        text = _read_summary(self.path)["text_columns"]
        for (name, problem), table in outcome.exhibits.items():
            if table is not None:
                file = _exhibit_file(name, problem)
                text[file] = self.write_table(file, table)
        files = {f"plots/{picture.file}": picture.content for picture in pictures}
        files["report.html"] = page.encode()
        for name, content in files.items():
            self.write(name, content)
        self._write_summary(outcome, text, {name: len(content) for name, content in files.items()})

    def _write_summary(
        self, outcome: Outcome, text: dict[str, list[str]], sizes: dict[str, int]
    ) -> None:
        saved = {
            "problems": [asdict(summary) for summary in outcome.summaries],
            "text_columns": text,
            # Lines rather than a hash, since trials.csv gains MLflow's ids later.
            "lines": {name: _count_lines(self.path / name) for name in text},
            "bytes": sizes,
        }
        self.write("summary.json", json.dumps(saved, ensure_ascii=False, indent=1))


class Stored(Outcome):
    """A sweep read from its folder. A damaged table or model is refused at once."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        read_config(path)
        self.path, self.saved = path, _read_summary(path)
        for name in TABLES:
            if f"{name}.csv" in self.saved["text_columns"]:
                self._check_table(f"{name}.csv")
        for summary in self.summaries:
            self.model(summary.number)

    def check_figures(self) -> None:
        for file in self.saved["text_columns"]:
            if file.startswith("plots/"):
                self._check_table(file)
        for file, size in ({"report.html": 1} | self.saved.get("bytes", {})).items():
            if not (path := self.path / file).is_file() or path.stat().st_size < size:
                raise DamagedFile(path, self.path)

    def model(self, problem: int) -> Model | None:
        if self.summaries[problem].selected is None:
            return None
        return read_model(self.path / model_file(problem, len(self.summaries)))

    def _table(self, name: str) -> pd.DataFrame:
        table = self._read(f"{name}.csv")
        return TABLES[name]([]) if table is None else table

    def _exhibit(self, name: str, problem: int) -> pd.DataFrame | None:
        return self._read(_exhibit_file(name, problem))

    def _summaries(self) -> list[Summary]:
        try:
            return [Summary(**problem) for problem in self.saved["problems"]]
        except TypeError:
            raise DamagedFile(self.path / "summary.json", self.path) from None

    def _read(self, file: str) -> pd.DataFrame | None:
        if (text := self.saved["text_columns"].get(file)) is None:
            return None
        self._check_table(file)
        try:
            return sheets.read_table(self.path / file, text)
        except (OSError, ValueError, KeyError):
            raise DamagedFile(self.path / file, self.path) from None

    def _check_table(self, file: str) -> None:
        lines = _count_lines(self.path / file)
        # Format 1 has no counts, so there only a cut within a line shows.
        if not lines or lines != self.saved.get("lines", {}).get(file, lines):
            raise DamagedFile(self.path / file, self.path)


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


def _count_lines(path: Path) -> int:
    """0 for a file that is missing, or ends within a line."""
    lines, block = 0, b""
    if path.is_file():
        with path.open("rb") as stream:
            for block in iter(lambda: stream.read(2**20), b""):
                lines += block.count(b"\n")
    return lines if block.endswith(b"\n") else 0


def _exhibit_file(name: str, problem: int) -> str:
    return f"plots/data/{name}_{problem}.csv"
