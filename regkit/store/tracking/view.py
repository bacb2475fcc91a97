"""The saved view that opens MLflow's UI on a sweep's trials, ranked and with charts."""

import json
from typing import Any

from regkit.store.tracking.runs import SweepRecord


def experiment_tags(sweep: SweepRecord, parent_id: str, now: int) -> dict[str, str]:
    logged = {key for child in sweep.children for key, _, _ in child.metrics}
    several_targets = any(key.startswith("train_rmse_") for key in logged)
    part = "val" if "val_rmse" in logged else "train"
    ranking = f"{part}_r2" if several_targets else f"{part}_rmse"
    columns = [f"{'metrics' if n in sweep.numeric else 'params'}.`{n}`" for n in sweep.varied]
    columns += [f"metrics.`{n}`" for n in ("val_rmse", "train_rmse", "val_r2") if n in logged]
    columns += ["tags.`verdict`", "tags.`selected`"]
    state = {
        "searchFilter": f"tags.`mlflow.parentRunId` = '{parent_id}'",
        "orderByKey": f"metrics.`{ranking}`",
        "orderByAsc": not several_targets,
        "selectedColumns": columns,
        "columnOrder": columns,
        "runListHidden": True,
        "runsHiddenMode": "SHOW_ALL",
        "isAccordionReordered": True,
        "compareRunSections": [
            {"uuid": "sweep", "name": "Sweep", "display": True, "isReordered": True, "columns": 2}
        ],
        "compareRunCharts": _charts(sweep, ranking, logged),
    }
    view = {"name": sweep.parent.name, "createdAt": now, "state": json.dumps(state)}
    return {
        "mlflow.experimentKind": "custom_model_development",
        f"mlflow.sharedViewState.{parent_id}": json.dumps(view),
    }


def _charts(sweep: SweepRecord, ranking: str, logged: set[str]) -> list[dict[str, Any]]:
    def axis(key: str) -> dict[str, str]:
        return {"key": key, "type": "METRIC"}

    keys = [f"log10_{n}" if f"log10_{n}" in logged else n for n in sweep.numeric[:4]]
    charts: list[dict[str, Any]] = [
        {"type": "SCATTER", "xaxis": axis(key), "yaxis": axis(ranking)} for key in keys or ["dof"]
    ]
    if len(keys) > 1:
        charts.append(
            {"type": "PARALLEL", "selectedParams": [], "selectedMetrics": [*keys, ranking]}
        )
    line = {"type": "LINE", "scaleType": "log", "xAxisKey": "step", "lineSmoothness": 0}
    charts += [line | {"metricKey": key} for key in ("train_loss", "val_loss") if key in logged]
    common = {
        "metricSectionId": "sweep",
        "deleted": False,
        "isGenerated": False,
        "runsCountToCompare": 100,
    }
    return [chart | common | {"uuid": f"chart{i}"} for i, chart in enumerate(charts)]
