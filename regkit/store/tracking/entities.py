"""What both writers take: a parent run, a child for each trial, and the selected models."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field

from regkit.store.tracking.artifacts import Files
from regkit.store.tracking.curves import Curve
from regkit.store.tracking.names import CONTENT_TAG, KEY_TAG, Metric


@dataclass(frozen=True)
class RunRecord:
    key: str
    name: str
    status: str
    params: dict[str, str]
    metrics: list[Metric]
    tags: dict[str, str]
    files: Files = field(default_factory=dict)
    milliseconds: int = 0

    @property
    def content(self) -> str:
        """Changes when a retry changes the run."""
        results = self.status, self.metrics, self.tags.get("selected"), self.tags.get("verdict")
        return hashlib.sha256(repr(results).encode()).hexdigest()[:16]

    def all_tags(self, parent_id: str | None) -> dict[str, str]:
        own = {KEY_TAG: self.key, CONTENT_TAG: self.content, "mlflow.runName": self.name}
        return self.tags | own | ({"mlflow.parentRunId": parent_id} if parent_id else {})


@dataclass(frozen=True)
class ModelRecord:
    name: str  # as in runs:/PARENT/NAME
    trial: int  # MLflow keeps a model's metrics under a run, and this trial's has the same ones
    params: dict[str, str]
    metrics: list[Metric]
    tags: dict[str, str]
    files: Callable[[str | None, str], Files]  # given its own id and the parent's


@dataclass(frozen=True)
class SweepRecord:
    id: str
    experiment: str
    parent: RunRecord
    children: list[RunRecord]
    models: list[ModelRecord]
    datasets: list[dict[str, str]]
    swept: list[str]
    numeric: list[str]  # the swept settings that are also metrics
    score: str  # the metric that ranks the trials
    curves: list[Curve]
    # The parent's files, which hold the children's ids.
    files: Callable[[list[str]], Files]
