"""The files that go with a sweep's runs."""

import csv
import io
import shutil
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path

from regkit.search.outcome import Outcome
from regkit.search.tables import TABLES
from regkit.store.config import Config
from regkit.store.folder import Folder
from regkit.store.models import model_file
from regkit.store.tracking.pyfunc import model_files
from regkit.support.text import inert

Files = Mapping[str, bytes | Path]


def parent_files(outcome: Outcome, config: Config, folder: Folder) -> Files:
    names = ["config.yaml", "summary.json", "report.html", *(f"{name}.csv" for name in TABLES)]
    paths = [*(folder.path / name for name in names), *folder.path.glob("plots/[!.]*.*")]
    files: dict[str, bytes | Path] = {
        path.relative_to(folder.path).as_posix(): path for path in paths if path.exists()
    }
    for summary in outcome.summaries:
        if model := outcome.model(summary.number):
            source = folder.path / model_file(summary.number, len(outcome.summaries))
            files[source.name] = source
            parts = model_files(model, source, config["versions"])
            files |= {f"{source.stem}/{name}": content for name, content in parts.items()}
    return files


def weight_files(outcome: Outcome) -> dict[int, bytes]:
    table, files = outcome.table("coefficients"), {}
    names = ["target", "term", "coefficient", "weight"]
    columns = [table[name].tolist() for name in ("trial", *names)]
    for trial, rows in groupby(zip(*columns, strict=True), key=lambda row: row[0]):
        lines = [names, *((inert(target), inert(term), *rest) for _, target, term, *rest in rows)]
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(lines)
        files[trial] = text.getvalue().encode()
    return files


def copy_files(files: Files, folder: Path) -> None:
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            path.write_bytes(content)
        else:
            shutil.copyfile(content, path)
