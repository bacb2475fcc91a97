"""A sweep as MLflow runs: a parent, and a child for each trial. Both writers take these."""

import getpass
import hashlib
import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from regkit.config.schema import SETTINGS
from regkit.config.values import format_exactly
from regkit.report import answer
from regkit.results.schema import setting_columns, with_integers
from regkit.results.summary import describe
from regkit.results.sweep_result import SweepResult
from regkit.store.config import Config
from regkit.store.folder import Folder
from regkit.store.tracking.artifacts import Files, parent_files, weight_files
from regkit.support.text import literal_markdown

SWEEP_TAG, KEY_TAG, CONTENT_TAG = "regkit.sweep", "regkit.trial", "regkit.content"
PARENT = "all"  # its key; a child's is its trial's number
LONGEST_PARAM, LONGEST_TAG = 6_000, 8_000

_LOG_SCALED = [name for name, entry in SETTINGS.items() if entry.log_scale]

Metric = tuple[str, float, int]  # key, value, step


@dataclass(frozen=True)
class RunRecord:
    key: str
    name: str
    status: str
    params: dict[str, str]
    metrics: list[Metric]
    tags: dict[str, str]
    files: Files = field(default_factory=dict)

    @property
    def content(self) -> str:
        """Changes when a retry changes the run."""
        results = self.status, self.metrics, self.tags.get("selected"), self.tags.get("verdict")
        return hashlib.sha256(repr(results).encode()).hexdigest()[:16]

    def all_tags(self, parent_id: str | None) -> dict[str, str]:
        own = {KEY_TAG: self.key, CONTENT_TAG: self.content, "mlflow.runName": self.name}
        return self.tags | own | ({"mlflow.parentRunId": parent_id} if parent_id else {})


@dataclass(frozen=True)
class SweepRecord:
    id: str
    experiment: str
    parent: RunRecord
    children: list[RunRecord]
    datasets: list[dict[str, str]]
    varied: list[str]
    numeric: list[str]  # the varied settings that are also metrics
    # The parent's files, which hold the children's ids.
    files: Callable[[list[str]], Files]


def sweep_record(
    result: SweepResult, config: Config, folder: Folder, keep_ids: Callable[[list[str]], None]
) -> SweepRecord:
    """`keep_ids` is told the children's ids before the folder's files are copied."""
    trials = with_integers(result.table("trials"))
    settings = ["trial", "problem", *setting_columns(trials.columns)]
    varied = answer.varied(result)
    numeric = [name for name in varied if trials[name].dtype.kind in "if"]
    common = {
        SWEEP_TAG: config["id"],
        "mlflow.source.name": "regkit",
        "mlflow.source.type": "LOCAL",
    }
    with suppress(OSError, KeyError):
        common["mlflow.user"] = getpass.getuser()
    if config["git"]:
        common["mlflow.source.git.commit"] = config["git"]["commit"]

    def files(ids: list[str]) -> Files:
        keep_ids(ids)
        return parent_files(result, config, folder)

    filled = trials.dropna(axis="columns", how="all")
    cells = filled.astype(object).where(filled.notna(), None).to_numpy().tolist()
    names = list(filled.columns)
    rows = [dict(zip(names, row, strict=True)) for row in cells]
    children = list(_children(result, rows, settings, varied, numeric, common))
    parent = _parent(result, config, folder, children, common)
    datasets = {
        (s.dataset, s.digest): {
            "name": s.dataset[:500],
            "digest": s.digest[:16],
            "source_type": "local",
            "source": json.dumps({"uri": s.dataset}),
            "profile": json.dumps({"num_rows": s.rows["used"]}),
        }
        for s in result.summaries
    }
    return SweepRecord(
        config["id"],
        config["name"],
        parent,
        children,
        list(datasets.values()),
        varied,
        numeric,
        files,
    )


def _children(
    result: SweepResult,
    rows: list[dict[str, Any]],
    settings: list[str],
    varied: list[str],
    numeric: list[str],
    common: dict[str, str],
) -> Iterator[RunRecord]:
    weights, losses = weight_files(result), _stepped_losses(result)
    results = [name for name in rows[0] if name not in (*settings, "run_id")]
    keys = _metric_keys(results)
    for row in rows:
        trial, present = row["trial"], {n: v for n, v in row.items() if v is not None}
        scores = {keys[n]: present[n] for n in results if type(present.get(n)) in (int, float)}
        # As params, numbers would sort as text.
        scores |= {name: present[name] for name in numeric if name in present}
        scores |= {f"log10_{n}": math.log10(scores[n]) for n in _LOG_SCALED if scores.get(n)}
        words = {
            n: format_exactly(present[n]) for n in results if type(present.get(n)) in (str, bool)
        }
        yield RunRecord(
            key=str(trial),
            name=describe({name: row.get(name) for name in varied})[:200] or f"trial {trial}",
            status="FAILED" if row["status"] == "failed" else "FINISHED",
            params={
                n: _truncate(format_exactly(present[n]), LONGEST_PARAM)
                for n in settings
                if n in present
            },
            metrics=_finite([(k, v, 0) for k, v in scores.items()] + losses.get(trial, [])),
            tags=common | {name: _truncate(word, LONGEST_TAG) for name, word in words.items()},
            files={"weights.csv": weights[trial]} if trial in weights else {},
        )


def _parent(
    result: SweepResult,
    config: Config,
    folder: Folder,
    children: list[RunRecord],
    common: dict[str, str],
) -> RunRecord:
    first, lines = result.summaries[0], []
    for family in result.seed_groups:
        lines.append(" ".join(filter(None, [family[0].family, answer.headline(family)])))
        if len(family) == 1:
            lines += [*family[0].equations, *answer.on_scores(family[0])]
    description = "\n\n".join(map(literal_markdown, lines))
    # Under val_rmse, the parent would rank among its own trials.
    scores = first.scores.items() if len(result.summaries) == 1 else []
    metrics = [(f"selected_{n}" if n.startswith(("val", "train")) else n, v, 0) for n, v in scores]
    failed = sum(child.status == "FAILED" for child in children)
    return RunRecord(
        key=PARENT,
        name=f"{config['name']} {Path(config['folder']).name}"[:200],
        status="FINISHED",
        params={
            "command": _truncate(config["command"], LONGEST_PARAM),
            "trials": str(len(children)),
        },
        metrics=[*metrics, ("failed_trials", failed, 0)],
        tags=common
        | {
            "mlflow.note.content": _truncate(description, LONGEST_TAG),
            "regkit.folder": str(folder.path.resolve()),
        },
    )


def _stepped_losses(result: SweepResult) -> dict[int, list[Metric]]:
    table, losses = result.table("history"), dict[int, list[Metric]]()
    for name in ("train_loss", "val_loss"):
        for trial, loss, epoch in zip(
            *(table[c].tolist() for c in ("trial", name, "epoch")), strict=True
        ):
            losses.setdefault(trial, []).append((name, loss, epoch))
    return losses


def _metric_keys(names: list[str]) -> dict[str, str]:
    """MLflow refuses most punctuation in a key, and a target's name can have any."""
    keys: dict[str, str] = {}
    for number, name in enumerate(names):
        key = re.sub(r"[^\w -]", "_", name)[:200]
        keys[name] = (
            key if key == name or key not in (*names, *keys.values()) else f"{key}_{number}"
        )
    return keys


def _finite(metrics: list[Metric]) -> list[Metric]:
    return [(key, float(value), step) for key, value, step in metrics if math.isfinite(value)]


def _truncate(text: str, most: int) -> str:
    ending = "… (config.yaml in the parent run has it all)"
    return text if len(text) <= most else text[: most - len(ending)] + ending
