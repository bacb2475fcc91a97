"""A sweep's result as MLflow's runs and models."""

import getpass
import hashlib
import json
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import pandas as pd

from regkit.config.schema import SETTINGS, is_parameter
from regkit.config.values import format_exactly
from regkit.report import answer
from regkit.results.schema import setting_columns, with_integers
from regkit.results.summary import describe
from regkit.results.sweep_result import SweepResult
from regkit.store.config import Config
from regkit.store.folder import Folder
from regkit.store.models import model_file
from regkit.store.tracking.artifacts import Files, parent_files, weight_files
from regkit.store.tracking.curves import Curve, validation_curves
from regkit.store.tracking.entities import ModelRecord, RunRecord, SweepRecord
from regkit.store.tracking.names import (
    CONTENT_TAG,
    KEY_TAG,
    LONGEST_PARAM,
    LONGEST_RUN_NAME,
    LONGEST_TAG,
    PARENT,
    SELECTED,
    SWEEP_TAG,
    Metric,
    distinct_keys,
    finite,
    truncate,
)
from regkit.store.tracking.pyfunc import model_files
from regkit.support.numbers import readable
from regkit.support.text import literal_markdown

# In a sweep. Beyond it each curve is thinned but keeps its ends; history.csv has them whole.
MOST_EPOCHS_LOGGED = 25_000
_LOG_SCALED = [name for name, entry in SETTINGS.items() if entry.log_scale]
_SCORE_PREFIXES = ("train_", "val_", "test_", "nested_")
# config.yaml is written within moments of its `created`. If its time is later, it is a copy's.
_COPIED_AFTER_SECONDS = 60


def sweep_record(
    result: SweepResult, config: Config, folder: Folder, keep_ids: Callable[[list[str]], None]
) -> SweepRecord:
    """`keep_ids` is told the children's ids before the folder's files are copied."""
    trials = with_integers(result.table("trials"))
    varied = answer.varied(result)
    numeric = [name for name in varied if trials[name].dtype.kind in "if"]
    swept = _swept(trials, varied)
    charted = [name for name in swept if name in numeric]
    parts = ["val", "train"] if trials.val_rmse.notna().any() else ["train"]
    # Targets may have different units, which R² does not have.
    several_targets = any(len(summary.targets) > 1 for summary in result.summaries)
    scores = [f"{part}_{'r2' if several_targets else 'rmse'}" for part in parts]
    errors = -trials[scores[0]] if several_targets else trials[scores[0]]
    trials = trials.assign(rank=errors.where(errors < math.inf).rank(method="min"))

    def files(ids: list[str]) -> Files:
        keep_ids(ids)
        return parent_files(result, folder)

    filled = trials.dropna(axis="columns", how="all")
    cells = filled.astype(object).where(filled.notna(), None).to_numpy().tolist()
    names = list(filled.columns)
    rows = [dict(zip(names, row, strict=True)) for row in cells]
    common, milliseconds = _common_tags(config), _milliseconds(config, folder)
    share = math.ceil(milliseconds / len(rows))
    children = list(_children(result, rows, swept, numeric, common, share))
    curves = validation_curves(rows, swept, charted, scores)
    parent = _parent(result, config, folder, children, curves, common)
    return SweepRecord(
        id=config["id"],
        experiment=config["name"],
        parent=replace(parent, milliseconds=milliseconds),
        children=children,
        models=list(_models(result, config, folder, children, common)),
        datasets=_datasets(result),
        swept=swept,
        numeric=charted,
        score=scores[0],
        curves=curves,
        files=files,
    )


def _swept(trials: pd.DataFrame, varied: list[str]) -> list[str]:
    """Not those that differ only because each data set has its own, as `dataset.n` does."""
    if "dataset" not in varied:
        return varied
    within = trials.groupby("dataset")
    return [n for n in varied if is_parameter(n) or n == "dataset" or within[n].nunique().max() > 1]


def _common_tags(config: Config) -> dict[str, str]:
    tags = {SWEEP_TAG: config["id"], "mlflow.source.name": "regkit", "mlflow.source.type": "LOCAL"}
    with suppress(OSError, KeyError):
        tags["mlflow.user"] = getpass.getuser()
    if config["git"]:
        tags["mlflow.source.git.commit"] = config["git"]["commit"]
    return tags


def _milliseconds(config: Config, folder: Folder) -> int:
    """From the folder's first file to its last, whenever it is sent. 0 if that is not known."""
    with suppress(OSError, TypeError, ValueError):
        start, end = ((folder.path / n).stat().st_mtime for n in ("config.yaml", "summary.json"))
        created = datetime.fromisoformat(config["created"]).timestamp()
        if abs(start - created) < _COPIED_AFTER_SECONDS:
            return max(0, math.ceil(1000 * (end - start)))
    return 0


def _children(
    result: SweepResult,
    rows: list[dict[str, Any]],
    swept: list[str],
    numeric: list[str],
    common: dict[str, str],
    milliseconds: int,
) -> Iterator[RunRecord]:
    weights, losses = weight_files(result), _stepped_losses(result)
    settings = ["trial", "problem", *setting_columns(rows[0])]
    results = [name for name in rows[0] if name not in (*settings, "run_id")]
    keys = dict(zip(results, distinct_keys(results), strict=True))
    for row in rows:
        trial, present = row["trial"], {n: v for n, v in row.items() if v is not None}
        scores = {keys[n]: present[n] for n in results if type(present.get(n)) in (int, float)}
        # As params, numbers would sort as text.
        numbers = {name: present[name] for name in numeric if name in present}
        scores |= numbers
        scores |= {f"log10_{n}": math.log10(scores[n]) for n in _LOG_SCALED if scores.get(n)}
        words = {
            n: format_exactly(present[n]) for n in results if type(present.get(n)) in (str, bool)
        }
        # MLflow's table cuts 3.792690190732246e-08 off before its exponent.
        words |= {name: readable(value) for name, value in numbers.items() if type(value) is float}
        label = describe({name: row.get(name) for name in swept})
        yield RunRecord(
            key=str(trial),
            name=label[:LONGEST_RUN_NAME] or f"trial {trial}",
            status="FAILED" if row["status"] in ("failed", "diverged") else "FINISHED",
            params={name: _param(present[name]) for name in settings if name in present},
            metrics=finite([(k, v, 0) for k, v in scores.items()] + losses.get(trial, [])),
            tags=common | {name: truncate(word, LONGEST_TAG) for name, word in words.items()},
            files={"weights.csv": weights[trial]} if trial in weights else {},
            milliseconds=milliseconds,
        )


@lru_cache(maxsize=1024, typed=True)
def _param(value: object) -> str:
    """Most settings are the same in every trial."""
    return truncate(format_exactly(value), LONGEST_PARAM)


def _parent(
    result: SweepResult,
    config: Config,
    folder: Folder,
    children: list[RunRecord],
    curves: list[Curve],
    common: dict[str, str],
) -> RunRecord:
    first, lines = result.summaries[0], []
    for family in result.seed_groups:
        lines.append(" ".join(filter(None, [family[0].family, answer.headline(family)])))
        if len(family) == 1:
            lines += [family[0].standing, *family[0].equations, *answer.on_scores(family[0])]
    description = "\n\n".join(map(literal_markdown, filter(None, lines)))
    failed = sum(child.tags["status"] == "failed" for child in children)
    params = {"command": truncate(config["command"], LONGEST_PARAM), "trials": str(len(children))}
    tags = {
        "mlflow.note.content": truncate(description, LONGEST_TAG),
        "regkit.folder": str(folder.path.resolve()),
    }
    # Rank 0 keeps it, and so its curves, on the first page of the view.
    metrics: list[Metric] = [("rank", 0, 0), ("failed_trials", failed, 0)]
    if len(result.summaries) == 1 and first.selected is not None:
        # Under the plain names, a search for trials would find the parent too.
        winner = children[first.selected]
        for name, value in first.scores.items():
            key = SELECTED + name if name.startswith(("val", "train")) else name
            metrics.append((key, value, 0))
        settings = {SELECTED + name: value for name, value in winner.params.items()}
        # A param cannot change, and retrying a failed trial may change the winner.
        (tags if failed else params).update(settings)
        tags["winner"] = truncate(first.choice, LONGEST_TAG)
    elif len(result.summaries) > 1 and len(result.seed_groups) == 1:
        tags["winner"] = truncate(answer.headline(result.seed_groups[0]), LONGEST_TAG)
    return RunRecord(
        key=PARENT,
        name=f"{config['name']} {Path(config['folder']).name}"[:LONGEST_RUN_NAME],
        status="FINISHED",
        params=params,
        metrics=metrics + [metric for curve in curves for metric in curve.metrics],
        tags=common | tags,
    )


def _models(
    result: SweepResult,
    config: Config,
    folder: Folder,
    children: list[RunRecord],
    common: dict[str, str],
) -> Iterator[ModelRecord]:
    for number in result.models:
        source = folder.path / model_file(number, len(result.summaries))
        trial = result.summaries[number].selected
        assert trial is not None
        winner = children[trial]
        with source.open("rb") as stream:
            content = hashlib.file_digest(stream, "sha256").hexdigest()[:16]
        yield ModelRecord(
            name=source.stem,
            trial=trial,
            params=winner.params,
            metrics=[
                metric
                for metric in winner.metrics
                if metric[0].startswith(_SCORE_PREFIXES) and not metric[0].endswith("_loss")
            ],
            tags=common | {CONTENT_TAG: content, KEY_TAG: winner.key},
            files=partial(model_files, source, config["versions"]),
        )


def _datasets(result: SweepResult) -> list[dict[str, str]]:
    distinct = {(summary.dataset, summary.digest): summary for summary in result.summaries}
    return [
        {
            "name": summary.dataset[:500],
            "digest": summary.digest[:16],
            "source_type": "local",
            "source": json.dumps({"uri": summary.dataset}),
            "profile": json.dumps({"num_rows": summary.rows["used"]}),
        }
        for summary in distinct.values()
    ]


def _stepped_losses(result: SweepResult) -> dict[int, list[Metric]]:
    table, losses = result.table("history"), dict[int, list[Metric]]()
    if len(table) > MOST_EPOCHS_LOGGED:
        from_end = table.groupby("trial").cumcount(ascending=False)
        stride = math.ceil(len(table) / MOST_EPOCHS_LOGGED)
        table = table[(from_end % stride == 0) | (table.epoch == 0)]
    for name in table.columns.intersection(["train_loss", "val_loss", "stop_loss"]):
        for trial, loss, epoch in zip(
            *(table[c].tolist() for c in ("trial", name, "epoch")), strict=True
        ):
            losses.setdefault(trial, []).append((name, loss, epoch))
    return losses
