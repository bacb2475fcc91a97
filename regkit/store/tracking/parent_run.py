"""Where a sweep is in MLflow."""

from typing import NamedTuple

from regkit.errors import RegkitError


class ParentRun(NamedTuple):
    experiment_id: str
    run_id: str

    def link(self, server: str) -> str:
        """To the sweep's trials, in its saved view."""
        query = f"workflowType=machine_learning&viewStateShareKey={self.run_id}"
        return f"{server.rstrip('/')}/#/experiments/{self.experiment_id}/runs?{query}"


def deleted_experiment(name: str, number: object) -> RegkitError:
    return RegkitError(
        f"The MLflow experiment '{name}' is deleted, and keeps its name. Choose another with"
        f" name=NEW, or restore it: mlflow experiments restore --experiment-id {number}"
    )
