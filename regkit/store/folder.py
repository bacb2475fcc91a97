"""The sweep's folder: the record, of which MLflow gets a copy. docs/folder.md lists its files."""

import json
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
from regkit.store.config import read_config
from regkit.store.models import model_file, read_model
from regkit.support.atomic import write_atomically

_ALWAYS_WRITTEN = ("trials", "coefficients")


@dataclass(frozen=True)
class Folder:
    path: Path

    @property
    def journal(self) -> Path:
        return self.path / ".journal"

    @property
    def finished(self) -> bool:
        """The journal stays while there is a failed trial to try again."""
        return (self.path / "report.html").exists() and not self.journal.exists()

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
        self._write_summary(outcome, text)

    def write_figures(self, outcome: Outcome, pictures: Sequence[Picture]) -> None:
        text = _summary(self.path)["text_columns"]
        for (name, problem), table in outcome.exhibits.items():
            if table is not None:
                file = _exhibit_file(name, problem)
                text[file] = self.write_table(file, table)
        for picture in pictures:
            self.write(f"plots/{picture.file}", picture.content)
        self._write_summary(outcome, text)

    def _write_summary(self, outcome: Outcome, text: dict[str, list[str]]) -> None:
        saved = {"problems": [asdict(s) for s in outcome.summaries], "text_columns": text}
        self.write("summary.json", json.dumps(saved, ensure_ascii=False, indent=1))


class Stored(Outcome):
    def __init__(self, path: Path) -> None:
        super().__init__()
        read_config(path)
        self.path, self.saved = path, _summary(path)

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
        return [Summary(**problem) for problem in self.saved["problems"]]

    def _read(self, file: str) -> pd.DataFrame | None:
        if (text := self.saved["text_columns"].get(file)) is None:
            return None
        try:
            return sheets.read_table(self.path / file, text)
        except (OSError, ValueError, KeyError) as error:
            raise RegkitError(f"Cannot read {self.path / file}: {error}.") from None


def _summary(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((path / "summary.json").read_bytes()))
    except (OSError, ValueError):
        raise RegkitError(
            f"The sweep in {path} is unfinished. Finish it with `regkit resume`."
        ) from None


def _exhibit_file(name: str, problem: int) -> str:
    return f"plots/data/{name}_{problem}.csv"
