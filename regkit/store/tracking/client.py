"""A sweep through MLflow's client. Runs that are already there are completed, never repeated."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from regkit.store.tracking.address import Address
from regkit.store.tracking.artifacts import Files, copy_files
from regkit.store.tracking.connection import (
    CHECK_SECONDS,
    connect,
    describe_error,
    every_page,
    retry,
)
from regkit.store.tracking.entities import ModelRecord, RunRecord, SweepRecord
from regkit.store.tracking.logged_models import ModelWriter
from regkit.store.tracking.names import CONTENT_TAG, KEY_TAG, PARENT, SELECTED, SWEEP_TAG
from regkit.store.tracking.parent_run import ParentRun, deleted_experiment
from regkit.store.tracking.view import experiment_tags

REQUESTS_AT_ONCE = 4
FILES_MISSING_TAG = "regkit.files_missing"  # tells `resume` to upload them


def check(address: Address, name: str) -> None:
    with connect(address, CHECK_SECONDS) as client:
        _existing_experiment(client, name)


def latest(address: Address) -> ParentRun | None:
    with connect(address, CHECK_SECONDS) as client:
        experiments = [experiment.experiment_id for experiment in client.search_experiments()]
        parents = f"tags.`{KEY_TAG}` = '{PARENT}'"
        last = {"max_results": 1, "order_by": ["attributes.end_time DESC"]}
        runs = client.search_runs(experiments, parents, **last) if experiments else []
    return ParentRun(runs[0].info.experiment_id, runs[0].info.run_id) if runs else None


def write(address: Address, sweep: SweepRecord) -> tuple[ParentRun, str | None]:
    """The sweep's parent run, and why the store lacks some files, if it does."""
    with connect(address) as client:
        writer = _Writer(client, retry(_experiment, client, address, sweep.experiment), sweep)
        # Metrics are logged only from these threads. MLflow would credit those from the caller's
        # thread to its active LoggedModel.
        pool = ThreadPoolExecutor(1 if address.file else REQUESTS_AT_ONCE)
        try:
            parent_id = writer.begin(sweep.parent, None)
            ids = list(pool.map(lambda child: writer.write_child(child, parent_id), sweep.children))
            files = {**writer.write_models(pool, parent_id, ids), **sweep.files(ids)}
            pool.submit(writer.finish_parent, parent_id, files).result()
        except BaseException:
            pool.shutdown(cancel_futures=True)
            writer.mark_killed()
            raise
        pool.shutdown()
        writer.delete_duplicates()
    trouble = None
    if writer.upload_error:
        reason = describe_error(address, writer.upload_error)
        trouble = f"MLflow at {address} has the runs, but did not take their files: {reason}."
    return ParentRun(writer.experiment, parent_id), trouble


class _Writer:
    def __init__(self, client: Any, experiment: str, sweep: SweepRecord) -> None:
        self.client, self.experiment, self.sweep = client, experiment, sweep
        self.now = int(time.time() * 1000)
        self.start = self.now - sweep.parent.milliseconds
        self.upload_error: Exception | None = None
        self.runs: dict[str, Any] = {}  # MLflow's `info` of each, by its key
        self.found: dict[str, Any] = {}
        for run in list(self._search()):
            if self.found.setdefault(run.data.tags[KEY_TAG], run) is not run:
                client.delete_run(run.info.run_id)  # a request that was retried made two

    def begin(self, run: RunRecord, parent_id: str | None) -> str:
        tags = run.all_tags(parent_id)
        begun = self.found.get(run.key) or retry(
            self.client.create_run, self.experiment, self.start, tags, run.name
        )
        self.runs[run.key] = begun.info
        return str(begun.info.run_id)

    def write_child(self, run: RunRecord, parent_id: str) -> str:
        run_id = self.begin(run, parent_id)
        if not self._is_complete(run, parent_id):
            has_files = not run.files or self._try_upload(
                self.runs[run.key].artifact_uri, run.files
            )
            self._finish(run_id, run, parent_id, has_files)
        return run_id

    def write_models(self, pool: ThreadPoolExecutor, parent_id: str, ids: list[str]) -> Files:
        """A server from before MLflow 3 has no logged models. For it, this gives their files."""
        from mlflow.exceptions import MlflowException

        try:
            writer = ModelWriter(self.client, self.experiment, self.sweep.id, parent_id)
        except MlflowException as error:
            if error.get_http_status_code() != HTTPStatus.NOT_FOUND:
                raise
            return {
                f"{model.name}/{name}": content
                for model in self.sweep.models
                for name, content in model.files(None, parent_id).items()
            }

        def write_model(model: ModelRecord) -> str:
            stamp = self.runs[str(model.trial)].start_time
            return writer.write(model, ids[model.trial], stamp, self._try_upload)

        writer.retire_all_but(list(pool.map(write_model, self.sweep.models)))
        return {}

    def finish_parent(self, run_id: str, files: Files) -> None:
        from mlflow.entities import Dataset, DatasetInput, InputTag

        # Its trials.csv has the children's ids, so a new child changes it.
        same_children = all(child.key in self.found for child in self.sweep.children)
        if same_children and self._is_complete(self.sweep.parent, None):
            return
        context = [InputTag("mlflow.data.context", "training")]
        inputs = [DatasetInput(Dataset(**dataset), context) for dataset in self.sweep.datasets]
        retry(self.client.log_inputs, run_id, inputs)
        for key, value in experiment_tags(self.sweep, run_id, self.now).items():
            self.client.set_experiment_tag(self.experiment, key, value)
        has_files = self._upload(self.runs[PARENT].artifact_uri, files)
        self._finish(run_id, self.sweep.parent, None, has_files)

    def mark_killed(self) -> None:
        with suppress(Exception):  # the server may be what failed
            for run_id in self._running():
                self.client.set_terminated(run_id, "KILLED")

    def delete_duplicates(self) -> None:
        """Once all is written, a run that still runs was made by a request whose reply was lost."""
        for run_id in self._running():
            self.client.delete_run(run_id)

    def _running(self) -> list[str]:
        return [run.info.run_id for run in self._search(" AND attributes.status = 'RUNNING'")]

    def _is_complete(self, run: RunRecord, parent_id: str | None) -> bool:
        if not (old := self.found.get(run.key)):
            return False
        tags = old.data.tags
        found = old.info.status, tags[CONTENT_TAG], tags.get("mlflow.parentRunId")
        return found == (run.status, run.content, parent_id) and FILES_MISSING_TAG not in tags

    def _try_upload(self, location: str, files: Files) -> bool:
        """After one refusal, a thousand more uploads would each wait out their retries."""
        return not self.upload_error and self._upload(location, files)

    def _upload(self, location: str, files: Files) -> bool:
        """Artifacts have their own storage and permissions. A failure there costs no metric."""
        from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
        from mlflow.utils.uri import add_databricks_profile_info_to_artifact_uri

        # As the client's `log_artifacts` does, but without asking the server for the location.
        server = self.client.tracking_uri
        with TemporaryDirectory() as scratch:
            copy_files(files, Path(scratch))
            try:
                location = add_databricks_profile_info_to_artifact_uri(location, server)
                get_artifact_repository(location, tracking_uri=server).log_artifacts(scratch)
            except Exception as error:  # each kind of storage has its own
                self.upload_error = error
                return False
        return True

    def _finish(self, run_id: str, run: RunRecord, parent_id: str | None, has_files: bool) -> None:
        from mlflow.entities import Param, RunTag

        tags = {} if has_files else {FILES_MISSING_TAG: "true"}
        if old := self.found.get(run.key):
            tags |= run.all_tags(parent_id)
            self.client.update_run(run_id, "RUNNING")
            for tag in old.data.tags.keys() - tags.keys():
                if tag in ("reason", FILES_MISSING_TAG) or tag.startswith(SELECTED):
                    self.client.delete_tag(run_id, tag)
        params = [Param(*p) for p in run.params.items() if not old or p[0] not in old.data.params]
        run_tags = [RunTag(*tag) for tag in tags.items()]
        self.client.log_batch(run_id, self._metrics(run), params, run_tags, synchronous=True)
        end = self.runs[run.key].start_time + run.milliseconds
        self.client.set_terminated(run_id, run.status, end)

    def _metrics(self, run: RunRecord) -> list[Any]:
        """They have the run's start for a time, as MLflow ignores one that it has at that time.

        After a retry only what changed is sent, and a value that replaces another is later.
        """
        from mlflow.entities import Metric

        old, start = self.found.get(run.key), self.runs[run.key].start_time
        before = old.data.metrics if old and old.data.tags[CONTENT_TAG] != run.content else {}
        latest = {key: value for key, value, _ in run.metrics}
        # A metric cannot be removed, as it should be from a trial that is no longer selected.
        stale = [(key, float("nan"), 0) for key in before.keys() - latest.keys()]
        return [
            Metric(key, value, self.now if key in before else start, step)
            for key, value, step in run.metrics + stale
            if key not in before or before[key] != latest.get(key)
        ]

    def _search(self, more: str = "") -> Iterator[Any]:
        mine = f"tags.`{SWEEP_TAG}` = '{self.sweep.id}'{more}"
        return every_page(self.client.search_runs, [self.experiment], mine)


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
