"""The selected models as MLflow's logged models, through its client. None is made twice."""

from collections.abc import Callable, Iterator
from typing import Any

from regkit.store.tracking.artifacts import Files
from regkit.store.tracking.connection import every_page, retry
from regkit.store.tracking.entities import ModelRecord
from regkit.store.tracking.names import CONTENT_TAG, SWEEP_TAG

SUPERSEDED_TAG = "regkit.superseded"
MODEL_TYPE = "regressor"


class ModelWriter:
    def __init__(self, client: Any, experiment: str, sweep_id: str, parent_id: str) -> None:
        self.client, self.experiment = client, experiment
        self.sweep_id, self.parent_id = sweep_id, parent_id
        self.found = list(self._search())
        outputs = client.get_run(parent_id).outputs if self.found else None
        self.linked = {output.model_id for output in outputs.model_outputs} if outputs else set()

    def write(
        self, model: ModelRecord, run_id: str, stamp: int, upload: Callable[[str, Files], bool]
    ) -> str:
        """Gives its id. `run_id` is its trial's run, whose metrics have the time `stamp`."""
        from mlflow.entities import LoggedModelOutput, Metric

        earlier = [old for old in self.found if old.name == model.name]
        logged = next((old for old in earlier if self._is_same(old, model)), None) or retry(
            self.client.create_logged_model,
            *(self.experiment, model.name, self.parent_id, model.tags, model.params, MODEL_TYPE),
        )
        model_id, known = str(logged.model_id), {metric.key for metric in logged.metrics or ()}
        missing = [
            Metric(key, value, stamp, step, model_id=model_id)
            for key, value, step in model.metrics
            if key not in known
        ]
        self.client.log_batch(run_id, missing, synchronous=True)
        if model_id not in self.linked:
            # Of several with one name, MLflow registers the one at the latest step.
            output = LoggedModelOutput(model_id, len(earlier))
            retry(self.client.log_outputs, self.parent_id, [output])
        if logged.status != "READY":
            has_files = upload(logged.artifact_location, model.files(model_id, self.parent_id))
            self.client.finalize_logged_model(model_id, "READY" if has_files else "FAILED")
        return model_id

    def retire_all_but(self, current: list[str]) -> None:
        """An earlier winner may be in use, so it stays. One that never got its files does not."""
        for old in list(self._search()):
            if old.model_id in current or SUPERSEDED_TAG in old.tags:
                continue
            if old.status == "READY":
                self.client.set_logged_model_tags(old.model_id, {SUPERSEDED_TAG: "true"})
            else:
                self.client.delete_logged_model(old.model_id)

    def _is_same(self, old: Any, model: ModelRecord) -> bool:
        found = old.source_run_id, old.tags.get(CONTENT_TAG)
        return found == (self.parent_id, model.tags[CONTENT_TAG]) and SUPERSEDED_TAG not in old.tags

    def _search(self) -> Iterator[Any]:
        mine = f"tags.`{SWEEP_TAG}` = '{self.sweep_id}'"
        return every_page(self.client.search_logged_models, [self.experiment], mine)
