"""A sweep through MLflow's client. Runs that are already there are completed, never repeated."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from regkit.store.tracking.address import Address
from regkit.store.tracking.artifacts import Files, copy_files
from regkit.store.tracking.connection import connect
from regkit.store.tracking.parent_run import ParentRun, deleted_experiment
from regkit.store.tracking.runs import (
    CONTENT_TAG,
    KEY_TAG,
    PARENT,
    SWEEP_TAG,
    RunRecord,
    SweepRecord,
)
from regkit.store.tracking.view import experiment_tags

REQUESTS_AT_ONCE = 4


def check(address: Address, name: str) -> None:
    with connect(address, patient=False) as client:
        _existing_experiment(client, name)


def latest(address: Address) -> ParentRun | None:
    with connect(address, patient=False) as client:
        experiments = [experiment.experiment_id for experiment in client.search_experiments()]
        parents = f"tags.`{KEY_TAG}` = '{PARENT}'"
        runs = client.search_runs(experiments, parents, max_results=1) if experiments else []
    return ParentRun(runs[0].info.experiment_id, runs[0].info.run_id) if runs else None


def write(address: Address, sweep: SweepRecord) -> ParentRun:
    with connect(address) as client:
        writer = _Writer(client, _experiment(client, address, sweep.experiment), sweep)
        pool = ThreadPoolExecutor(1 if address.file else REQUESTS_AT_ONCE)
        try:
            parent_id = writer.begin(sweep.parent, None)
            ids = list(pool.map(lambda child: writer.write_child(child, parent_id), sweep.children))
            writer.finish_parent(parent_id, sweep.files(ids))
        except KeyboardInterrupt:
            pool.shutdown(cancel_futures=True)
            writer.mark_killed()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
    return ParentRun(writer.experiment, parent_id)


class _Writer:
    def __init__(self, client: Any, experiment: str, sweep: SweepRecord) -> None:
        self.client, self.experiment, self.sweep = client, experiment, sweep
        self.now = int(time.time() * 1000)
        self.found: dict[str, Any] = {}
        for run in list(self._search()):
            if self.found.setdefault(run.data.tags[KEY_TAG], run) is not run:
                client.delete_run(run.info.run_id)  # a request that was retried made two

    def begin(self, run: RunRecord, parent_id: str | None) -> str:
        if old := self.found.get(run.key):
            return str(old.info.run_id)
        tags = run.all_tags(parent_id)
        return str(self.client.create_run(self.experiment, self.now, tags, run.name).info.run_id)

    def write_child(self, run: RunRecord, parent_id: str) -> str:
        run_id = self.begin(run, parent_id)
        if not self._is_complete(run):
            self._finish(run_id, run, run.files, parent_id)
        return run_id

    def finish_parent(self, run_id: str, files: Files) -> None:
        from mlflow.entities import Dataset, DatasetInput, InputTag

        if self._is_complete(self.sweep.parent):
            return
        context = [InputTag("mlflow.data.context", "training")]
        self.client.log_inputs(
            run_id, [DatasetInput(Dataset(**d), context) for d in self.sweep.datasets]
        )
        for key, value in experiment_tags(self.sweep, run_id, self.now).items():
            self.client.set_experiment_tag(self.experiment, key, value)
        self._finish(run_id, self.sweep.parent, files, None)

    def mark_killed(self) -> None:
        with suppress(Exception):
            for run in list(self._search(" AND attributes.status = 'RUNNING'")):
                self.client.set_terminated(run.info.run_id, "KILLED")

    def _is_complete(self, run: RunRecord) -> bool:
        old = self.found.get(run.key)
        return bool(
            old and (old.info.status, old.data.tags[CONTENT_TAG]) == (run.status, run.content)
        )

    def _finish(self, run_id: str, run: RunRecord, files: Files, parent_id: str | None) -> None:
        from mlflow.entities import Metric, Param, RunTag

        metrics, stamp, tags = run.metrics, self.now, []
        if old := self.found.get(run.key):
            tags = [RunTag(*tag) for tag in run.all_tags(parent_id).items()]
            if old.data.tags[CONTENT_TAG] == run.content:
                stamp = old.info.start_time  # MLflow ignores a metric that it already has
            self.client.update_run(run_id, "RUNNING")
            # A metric cannot be removed, as it should be from a trial that is no longer selected.
            stale = old.data.metrics.keys() - {key for key, _, _ in metrics}
            metrics = metrics + [(key, float("nan"), 0) for key in stale]
            if "reason" in old.data.tags and "reason" not in run.tags:
                self.client.delete_tag(run_id, "reason")
        if files:
            with TemporaryDirectory() as scratch:
                copy_files(files, Path(scratch))
                self.client.log_artifacts(run_id, scratch)
        params = [Param(*p) for p in run.params.items() if not old or p[0] not in old.data.params]
        logged = [Metric(key, value, stamp, step) for key, value, step in metrics]
        self.client.log_batch(run_id, logged, params, tags, synchronous=True)
        self.client.set_terminated(run_id, run.status)

    def _search(self, more: str = "") -> Iterator[Any]:
        mine, token = f"tags.`{SWEEP_TAG}` = '{self.sweep.id}'{more}", None
        while True:
            yield from (page := self.client.search_runs([self.experiment], mine, page_token=token))
            if not (token := page.token):
                return


def _existing_experiment(client: Any, name: str) -> str | None:
    experiment = client.get_experiment_by_name(name)
    if experiment and experiment.lifecycle_stage != "active":
        raise deleted_experiment(name, experiment.experiment_id)
    return str(experiment.experiment_id) if experiment else None


def _experiment(client: Any, address: Address, name: str) -> str:
    from mlflow.exceptions import MlflowException

    try:
        known = _existing_experiment(client, name)
        return known or str(client.create_experiment(name, address.artifact_location(name)))
    except MlflowException:
        if made_meanwhile := _existing_experiment(client, name):
            return made_meanwhile
        raise
