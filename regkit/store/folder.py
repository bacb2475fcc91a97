"""The sweep's folder: the record, of which MLflow gets a copy. docs/folder.md lists its files."""

import json
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import pandas as pd

from regkit.errors import one_line
from regkit.models.stored import to_json
from regkit.report.figures.render import Picture
from regkit.results.schema import SCHEMAS
from regkit.results.sweep_result import SweepResult
from regkit.store import sheets
from regkit.store.models import model_file
from regkit.support.atomic import write_atomically

EXHIBIT_FILE = re.compile(r"plots/data/(\w+)_(\d+)\.csv")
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

    def write(self, name: str, content: str | bytes) -> None:
        with write_atomically(self.path / name) as stream:
            stream.write(content.encode() if isinstance(content, str) else content)

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        with write_atomically(self.path / name) as stream:
            sheets.write_table(table, stream)

    def write_results(self, result: SweepResult) -> tuple[SweepResult, list[str]]:
        """Gives the result without the models that cannot be stored, and why they cannot."""
        for name in _tables_to_write(result):
            self.write_table(f"{name}.csv", result.table(name))
        stored, troubles = {}, []
        for number, model in result.models.items():
            name = model_file(number, len(result.summaries))
            try:
                content = json.dumps(to_json(model), ensure_ascii=False)
            except Exception as error:  # it is someone else's model, and the tables are still good
                troubles.append(f"{name} could not be made ({one_line(error)}).")
            else:
                self.write(name, content)
                stored[number] = model
        result = replace(result, models=stored)
        self._write_summary(result, {})
        return result, troubles

    def write_report(self, result: SweepResult, pictures: Sequence[Picture], page: str) -> None:
        for key, table in result.exhibits.items():
            self.write_table(_exhibit_file(*key), table)
        files = {f"plots/{name}": content for each in pictures for name, content in each.files}
        files["report.html"] = page.encode()
        for name, content in files.items():
            self.write(name, content)
        self._write_summary(result, {name: len(content) for name, content in files.items()})

    def _write_summary(self, result: SweepResult, sizes: dict[str, int]) -> None:
        tables = {f"{name}.csv": result.table(name) for name in _tables_to_write(result)}
        tables |= {_exhibit_file(*key): table for key, table in result.exhibits.items()}
        saved = {
            "problems": [asdict(summary) for summary in result.summaries],
            "models": list(result.models),
            "text_columns": {file: sheets.text_columns(table) for file, table in tables.items()},
            # Lines rather than a hash, since trials.csv gains MLflow's ids later.
            "lines": {file: count_lines(self.path / file) for file in tables},
            "bytes": sizes,
        }
        self.write("summary.json", json.dumps(saved, ensure_ascii=False, indent=1))


def _tables_to_write(result: SweepResult) -> list[str]:
    return [name for name in SCHEMAS if len(result.table(name)) or name in _ALWAYS_WRITTEN]


def count_lines(path: Path) -> int:
    """0 for a file that is missing, or ends within a line."""
    lines, block = 0, b""
    if path.is_file():
        with path.open("rb") as stream:
            for block in iter(lambda: stream.read(2**20), b""):
                lines += block.count(b"\n")
    return lines if block.endswith(b"\n") else 0


def _exhibit_file(name: str, problem: int) -> str:
    return f"plots/data/{name}_{problem}.csv"
