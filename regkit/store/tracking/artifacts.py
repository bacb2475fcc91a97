"""The files that go with a sweep's runs."""

import csv
import io
import shutil
from collections.abc import Mapping
from functools import cache
from itertools import groupby
from pathlib import Path

from regkit.results.schema import SCHEMAS
from regkit.results.sweep_result import SweepResult
from regkit.store.folder import Folder
from regkit.store.models import model_file
from regkit.support.text import inert

Files = Mapping[str, bytes | Path]


def parent_files(result: SweepResult, folder: Folder) -> Files:
    """Only what is named here leaves the folder, which may also hold the user's own rows."""
    names = ["config.yaml", "summary.json", "report.html", *(f"{name}.csv" for name in SCHEMAS)]
    names += [model_file(number, len(result.summaries)) for number in result.models]
    paths = [*(folder.path / name for name in names), *folder.path.glob("plots/[!.]*.*")]
    return {path.relative_to(folder.path).as_posix(): path for path in paths if path.exists()}


def weight_files(result: SweepResult) -> dict[int, bytes]:
    table, files = result.table("coefficients"), {}
    names = ["target", "term", "coefficient", "weight"]
    columns = [table[name].tolist() for name in ("trial", *names)]
    text_of = cache(inert)  # every trial has much the same terms
    for trial, rows in groupby(zip(*columns, strict=True), key=lambda row: row[0]):
        lines = [
            names,
            *((text_of(target), text_of(term), *rest) for _, target, term, *rest in rows),
        ]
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


def try_hard_link(source: Path, path: Path) -> bool:
    """Some file systems have no hard links, and others only so many to a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.hardlink_to(source)
    except OSError:
        return False
    return True
