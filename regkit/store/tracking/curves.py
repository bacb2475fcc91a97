"""Validation curves over all of a sweep's trials, as stepped metrics of its parent run.

MLflow's charts plot only the 100 runs that are loaded, but the whole history of one run's metric.
"""

from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from regkit.config.schema import SETTINGS, is_parameter
from regkit.config.values import format_exactly
from regkit.store.tracking.names import Metric, distinct_keys, finite
from regkit.support.arrays import Array

LOG_FROM_RATIO = 50  # of the largest error to the smallest; beyond it a linear axis hides the dip
LOG_FROM_SPAN = 1_000  # the same for the values of a setting with no declared scale

Points = dict[float, list[list[Any]]]  # at each value of a setting, the scores of each seed


@dataclass(frozen=True)
class Curve:
    x: str  # the key of the metric that holds the setting's values
    lines: list[str]  # the keys of those drawn against it
    has_log_errors: bool
    metrics: list[Metric]


def validation_curves(
    trials: list[dict[str, Any]], swept: list[str], numeric: list[str], scores: list[str]
) -> list[Curve]:
    """For each numeric setting, the `scores` of the best-ranked trial at each of its values.

    Seeds are averaged. Problems that differ otherwise, as in their data, get a curve each.
    """
    # A metric's history cannot be rewritten, so a curve that a retry will change has another name.
    failed = sum(trial["status"] == "failed" for trial in trials)
    suffix = f" without {failed} failed" if failed else ""
    ranked = sorted((trial for trial in trials if trial.get("rank")), key=itemgetter("rank"))
    found: dict[str, tuple[str, Points]] = {}
    for setting in (name for name in numeric if name != "seed"):
        apart = [n for n in swept if not is_parameter(n) and n not in (setting, "seed")]
        best: dict[tuple[int, float], dict[str, Any]] = {}
        for trial in ranked:
            if trial.get(setting) is not None:
                best.setdefault((trial["problem"], trial[setting]), trial)
        for (_, value), trial in sorted(best.items()):
            label = "".join(f" for {name} {format_exactly(trial.get(name))}" for name in apart)
            _, points = found.setdefault(f"by {setting}{suffix}{label}", (setting, {}))
            points.setdefault(value, []).append([trial.get(score) for score in scores])
    folders = distinct_keys(list(found), refused=r"[^\w .-]")
    return [
        _curve(folder, setting, points, scores)
        for folder, (setting, points) in zip(folders, found.values(), strict=True)
        if len(points) > 1
    ]


def _curve(folder: str, setting: str, points: Points, scores: list[str]) -> Curve:
    values = np.array(sorted(points), float)
    errors = np.array([np.array(points[value], float).mean(axis=0) for value in sorted(points)])
    lines = dict(zip(scores, errors.T, strict=True))
    x = setting
    if _is_logarithmic(setting, values):
        if values[0] == 0:  # it has no place on a log axis, so it is a level line
            level = {f"{name} at {setting} 0": line[0] for name, line in lines.items()}
            values, lines = values[1:], {name: line[1:] for name, line in lines.items()}
            lines |= {name: np.full(len(values), error) for name, error in level.items()}
        x, values = f"log10_{x}", np.log10(values)
    # A run's own page draws against the step, which must be a whole number.
    is_whole = (values == values.round()).all() and 0 <= values[0] <= values[-1] < 2**31
    steps = values.astype(int).tolist() if is_whole else range(len(values))
    metrics = [
        (f"{folder}/{name}", value, step)
        for name, line in ({x: values} | lines).items()
        for value, step in zip(line.tolist(), steps, strict=True)
    ]
    return Curve(
        x=f"{folder}/{x}",
        lines=[f"{folder}/{name}" for name in lines],
        has_log_errors=bool(np.nanmax(errors) > LOG_FROM_RATIO * np.nanmin(errors) > 0),
        metrics=finite(metrics),
    )


def _is_logarithmic(setting: str, values: Array) -> bool:
    positive = values[values > 0]
    if len(positive) < 2 or values[0] < 0:
        return False
    if setting in SETTINGS:
        return SETTINGS[setting].log_scale
    return bool(positive[-1] >= LOG_FROM_SPAN * positive[0])
