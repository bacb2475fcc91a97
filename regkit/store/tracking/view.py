"""The saved views of MLflow's UI: a sweep's trials, ranked and with charts, and all the sweeps."""

import json
from typing import Any

from regkit.store.tracking.curves import Curve
from regkit.store.tracking.entities import RunRecord, SweepRecord
from regkit.store.tracking.names import KEY_TAG, PARENT, SELECTED, SWEEP_TAG

SWEEPS_VIEW = "regkit-sweeps"
RUNS_LOADED = 100  # by the UI, until the user asks for more
LONGEST_VIEW = 5_000  # the most characters in an experiment's tag, in MLflow 3.10
MOST_CURVES, MOST_SCATTER_CHARTS = 6, 4  # so that they fit in that tag
# A cell shows a number unrounded, and below this with an exponent, which a narrow cell cuts off.
EXPONENT_BELOW, WHOLE_NUMBER_PIXELS = 1e-6, 190
STATUS_PIXELS = 115  # for "not_converged"

Json = dict[str, Any]


def experiment_tags(sweep: SweepRecord, parent_id: str, now: int) -> dict[str, str]:
    def view(name: str, state: Json) -> str:
        compact = json.dumps(state, separators=(",", ":"))
        return json.dumps({"name": name, "createdAt": now, "state": compact})

    for curves in range(MOST_CURVES, -1, -1):
        trials = view(sweep.parent.name, _trials_table(sweep) | _charts(sweep, curves))
        if len(trials) <= LONGEST_VIEW:
            break
    return {
        "mlflow.experimentKind": "custom_model_development",
        f"mlflow.sharedViewState.{parent_id}": trials,
        f"mlflow.sharedViewState.{SWEEPS_VIEW}": view("All sweeps, ranked", _sweeps_table(sweep)),
    }


def _trials_table(sweep: SweepRecord) -> Json:
    tagged = {name for child in sweep.children for name in child.tags}

    def setting(name: str) -> str:
        kind = "params" if name not in sweep.numeric else "tags" if name in tagged else "metrics"
        return f"{kind}.`{name}`"

    logged = _logged(sweep.children)
    others = [n for n in ("train_rmse", "val_rmse", "val_r2") if n in logged and n != sweep.score]
    # The score and status come first, to be on a small screen. A run's name has its settings.
    columns = [f"metrics.`{sweep.score}`", "tags.`status`", *map(setting, sweep.swept)]
    columns += ["tags.`verdict`", "tags.`selected`", *(f"metrics.`{n}`" for n in others)]
    mine = f"tags.`{SWEEP_TAG}` = '{sweep.id}'"
    table = _table(mine, "rank", [*columns, "metrics.`rank`"], sweep.children)
    table["columnWidths"]["tags.`status`"] = STATUS_PIXELS
    return table


def _sweeps_table(sweep: SweepRecord) -> Json:
    score = f"{SELECTED}val_rmse"
    columns = [f"metrics.`{score}`", "tags.`winner`", "metrics.`test_rmse`"]
    columns += [f"params.`{SELECTED}dataset`", f"params.`{SELECTED}target`", "params.`trials`"]
    table = _table(f"tags.`{KEY_TAG}` = '{PARENT}'", score, columns, [sweep.parent])
    table["columnWidths"] |= {columns[0]: WHOLE_NUMBER_PIXELS, columns[1]: WHOLE_NUMBER_PIXELS}
    return table


def _table(search: str, order: str, columns: list[str], runs: list[RunRecord]) -> Json:
    tiny = {
        f"metrics.`{key}`"
        for run in runs
        for key, value, _ in run.metrics
        if 0 < abs(value) < EXPONENT_BELOW
    }
    return {
        "searchFilter": search,
        "orderByKey": f"metrics.`{order}`",
        "orderByAsc": True,
        "selectedColumns": columns,
        "columnOrder": columns,
        "columnWidths": {name: WHOLE_NUMBER_PIXELS for name in columns if name in tiny},
    }


def _charts(sweep: SweepRecord, most_curves: int) -> Json:
    """A section's name says what its charts leave out."""
    curves, count = sweep.curves[:most_curves], len(sweep.children)
    whole = f"Best trial at each value, of all {count:,}"
    if len(curves) < len(sweep.curves):
        whole += f". The parent run has {len(sweep.curves) - len(curves):,} more curves"
    loaded = "Each trial" if count < RUNS_LOADED else f"Only the loaded trials, not all {count:,}"
    sections = {whole: list(map(_curve_chart, curves)), loaded: _trial_charts(sweep)}
    filled = [(name, charts) for name, charts in sections.items() if charts]
    common = {"deleted": False, "isGenerated": False}
    return {
        "runListHidden": True,
        "runsHiddenMode": "SHOW_ALL",
        "isAccordionReordered": True,
        "compareRunSections": [
            {"uuid": f"s{i}", "name": name, "display": True, "isReordered": True, "columns": 2}
            for i, (name, _) in enumerate(filled)
        ],
        "compareRunCharts": [
            chart | common | {"uuid": f"c{i}-{j}", "metricSectionId": f"s{i}"}
            for i, (_, charts) in enumerate(filled)
            for j, chart in enumerate(charts)
        ],
    }


def _curve_chart(curve: Curve) -> Json:
    return _line(curve.lines[0], curve.has_log_errors) | {
        "selectedMetricKeys": curve.lines,
        "xAxisKey": "metric",
        "selectedXAxisMetricKey": curve.x,
        "useGlobalXaxisKey": False,
    }


def _trial_charts(sweep: SweepRecord) -> list[Json]:
    def axis(key: str) -> dict[str, str]:
        return {"key": key, "type": "METRIC"}

    logged = _logged(sweep.children)
    keys = [
        f"log10_{n}" if f"log10_{n}" in logged else n for n in sweep.numeric[:MOST_SCATTER_CHARTS]
    ]
    charts: list[Json] = [
        {"type": "SCATTER", "xaxis": axis(key), "yaxis": axis(sweep.score)} for key in keys
    ]
    if len(keys) > 1:
        parallel = {"selectedParams": [], "selectedMetrics": [*keys, sweep.score]}
        charts.append({"type": "PARALLEL"} | parallel)
    if not keys:
        charts.append({"type": "BAR", "metricKey": sweep.score})
    charts += [_line(key, is_log=True) for key in ("train_loss", "val_loss") if key in logged]
    return [chart | {"runsCountToCompare": RUNS_LOADED} for chart in charts]


def _line(key: str, is_log: bool) -> Json:
    scale = "log" if is_log else "linear"
    line = {"type": "LINE", "xAxisKey": "step", "lineSmoothness": 0}
    return line | {"metricKey": key, "scaleType": scale}


def _logged(runs: list[RunRecord]) -> set[str]:
    return {key for run in runs for key, _, _ in run.metrics}
