"""Validation curves over all of a sweep's trials, as stepped metrics of its parent run.

MLflow's charts plot only the 100 runs that are loaded, but the whole history of one run's metric.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from regkit.config.schema import SETTINGS, is_parameter
from regkit.results.summary import describe
from regkit.store.tracking.names import Metric, finite, metric_key

LOG_FROM_RATIO = 50  # of the largest error to the smallest; beyond it a linear axis hides the dip


@dataclass(frozen=True)
class Curve:
    x: str  # the key of the metric that holds the setting's values
    lines: list[str]  # the keys of those drawn against it
    has_log_errors: bool
    metrics: list[Metric]


def validation_curves(
    trials: pd.DataFrame, varied: list[str], numeric: list[str], scores: list[str]
) -> Iterator[Curve]:
    """For each numeric setting, the `scores` of the best-ranked trial at each of its values.

    Seeds are averaged. Problems that differ otherwise, as in their data, get a curve each.
    """
    # A metric's history cannot be rewritten, so a curve that a retry will change has another name.
    failed = (trials.status == "failed").sum()
    suffix = f" without {failed} failed" if failed else ""
    ranked = trials[[*dict.fromkeys(["problem", "rank", *varied, *scores])]]
    ranked = ranked[ranked["rank"].notna()].sort_values("rank", kind="stable")
    for setting in (name for name in numeric if name != "seed"):
        apart = [n for n in varied if not is_parameter(n) and n not in (setting, "seed")]
        best = ranked.dropna(subset=setting).drop_duplicates(["problem", setting])
        groups = [own for _, own in best.groupby(apart, dropna=False)] if apart else [best]
        for own in groups:
            means = own.groupby(setting)[scores].mean()
            label = describe({name: own[name].iloc[0] for name in apart}).replace("=", " ")
            folder = f"by {setting}" + (f" for {label}" if label else "") + suffix
            if len(means) > 1:
                yield _curve(metric_key(folder), setting, means)


def _curve(folder: str, setting: str, means: pd.DataFrame) -> Curve:
    values = means.index.to_numpy(float)
    lines = {str(name): means[name].to_numpy(float) for name in means}
    errors = means.to_numpy(float)
    x = metric_key(setting)
    if setting in SETTINGS and SETTINGS[setting].log_scale and (values > 0).sum() > 1:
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
