"""The explorer's data: all that report/web/explorer.js needs to show any trial at once.

Every number is computed here. The browser only looks them up and draws them.
"""

from base64 import b64encode
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from regkit.analysis.jobs import Failure
from regkit.analysis.replay import Replay, Replays
from regkit.config.schema import is_parameter
from regkit.errors import one_line
from regkit.report import answer
from regkit.report.figures.view import View
from regkit.results.names import ALWAYS_NAMED, SYMBOLS, trial_name, value_in_words
from regkit.results.sweep_result import SweepResult
from regkit.support.arrays import Array, or_one
from regkit.support.numbers import readable

if TYPE_CHECKING:
    from regkit.report.figures.chart import Chart
    from regkit.report.figures.scales import Axis

MOST_TRIALS = 2_000
MOST_COEFFICIENTS = 150_000  # of all the trials together, which keeps the page under 3 MB
MOST_PROBLEMS = 12  # with charts
STEPS_PER_AXIS = 8192  # a place on an axis is sent as a 16-bit count of these; chart.js agrees
Json = dict[str, Any]


def problems_with_charts(result: SweepResult) -> list[int]:
    """The first seed of each kind of problem, then the second, and so on."""
    by_seed = [(seed, s.number) for group in result.seed_groups for seed, s in enumerate(group)]
    return [number for _, number in sorted(by_seed)[:MOST_PROBLEMS]]


def explorer_data(result: SweepResult, listed: Array, replays: Replays | None) -> Json:
    """`listed` are the trials of the page's table, best first. Without replays, no charts."""
    table = result.table("trials")
    trials = table.iloc[listed]
    varied = answer.varied(result)
    charts, troubles = {}, {}
    for number, replay in (replays or {}).items():
        if isinstance(replay, Failure):
            troubles[number] = replay.reason
            continue
        try:
            with np.errstate(all="ignore"):
                charts[number] = _problem(View(result, [result.summaries[number]]), replay)
        except Exception as error:  # no chart is worth the report and the MLflow record
            troubles[number] = one_line(error)
    return {
        "trials": listed.tolist(),
        "start": int(np.argmax(trials.problem == trials.problem.min())),  # the one described
        "problems": trials.problem.tolist(),
        "names": _names(trials, varied),
        "controls": [_control(name, trials[name]) for name in varied],
        "coefficients": _coefficients(result, listed),
        "charts": charts,
        "troubles": troubles,
        "hasPlots": replays is not None,
    }


def _names(trials: pd.DataFrame, varied: list[str]) -> list[str]:
    names = [n for n in dict.fromkeys([*ALWAYS_NAMED, *varied]) if n in trials and is_parameter(n)]
    rows = zip(*(trials[name].tolist() for name in names), strict=True)
    return [
        trial_name({n: v for n, v in zip(names, row, strict=True) if not pd.isna(v)}, varied)
        for row in rows
    ]


def _control(name: str, column: pd.Series) -> Json:
    """`choices` has each trial's index among the values, or −1 where the setting does not apply."""
    is_numeric = _is_numeric(column)
    choices, values = pd.factorize(column, sort=is_numeric)
    return {
        "name": name,
        "label": f"{SYMBOLS[name]} ({name})" if name in SYMBOLS else name,
        "isNumeric": is_numeric,
        "ofProblem": not is_parameter(name),
        "values": [value_in_words(name, value) for value in values.tolist()],
        "choices": choices.tolist(),
    }


def _is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def _coefficients(result: SweepResult, listed: Array) -> Json:
    """Trials with the same terms share one list of their names. `omitted` ones did not fit."""
    table = result.table("coefficients")
    starts, stops = (np.searchsorted(table.trial, listed, side) for side in ("left", "right"))
    is_sent = np.cumsum(stops - starts) <= max(MOST_COEFFICIENTS, stops[0] - starts[0])
    spans = [
        (t, a, b) for t, a, b in zip(listed[is_sent].tolist(), starts, stops, strict=False) if b > a
    ]
    sent = table.iloc[np.concatenate([np.arange(0), *(np.arange(a, b) for _, a, b in spans)])]
    has_targets = any(len(summary.targets) > 1 for summary in result.summaries)
    codes, names = pd.factorize(sent.target + ": " + sent.term if has_targets else sent.term)
    weights = np.where(sent.term == "intercept", 0, sent.weight)

    term_lists: dict[bytes, int] = {}
    places, start = {}, 0
    for trial, first, last in spans:
        own = slice(start, start + last - first)
        places[trial] = [int(start), term_lists.setdefault(codes[own].tobytes(), len(term_lists))]
        weights[own], start = _of_the_largest(weights[own]), own.stop
    return {
        "places": places,
        "terms": [names[np.frombuffer(own, codes.dtype)].tolist() for own in term_lists],
        "values": _pack_numbers(sent.coefficient.to_numpy()),
        "sizes": _pack_shares(weights),
        "omitted": listed[~is_sent & (stops > starts)].tolist(),
    }


def _of_the_largest(weights: Array) -> Array:
    return np.asarray(weights / or_one(abs(weights).max(axis=-1, keepdims=True)))


def _problem(view: View, replay: Replay) -> Json:
    from regkit.report.figures.selection import charts

    points = charts.Points(replay.x, replay.actual, np.zeros(len(replay.x), bool))
    if replay.grid is None:
        fit = charts.prediction_chart(view, points, replay.actual)
    else:
        fit = charts.curve_chart(view, points, (replay.grid, replay.grid), replay.truth)
    history = view.result.table("history")
    plays = {}
    for trial, frames in replay.frames.items():
        own = history[history.trial == trial]
        loss = charts.loss_chart(own, view.own.loc[trial].get("best_epoch", np.nan))
        x = loss.marks[0].x[np.searchsorted(own.epoch, frames.epochs)]
        plays[trial] = {
            "epochs": frames.epochs.tolist(),
            "losses": [readable(value, 4) for value in frames.losses],
            "chart": _chart("Loss by epoch", loss),
            "x": _pack_shares(loss.x.shares(x)),
            "y": _pack_shares(loss.y.shares(frames.losses)),
            "predictions": _pack_shares(fit.y.shares(frames.predictions)),
            "values": _pack_numbers(frames.coefficients),
            "sizes": _pack_shares(_of_the_largest(frames.weights)),
        }
    return {
        "fit": _chart("The fit to the training rows", fit),
        "fitted": list(replay.predictions),
        "predictions": _pack_shares(fit.y.shares(list(replay.predictions.values()))),
        "errors": list(_error_charts(view)),
        "plays": plays,
    }


def _error_charts(view: View) -> Iterator[Json]:
    from regkit.report.figures.selection import charts

    trials = view.trials
    numeric = [name for name in view.summary.varied if _is_numeric(trials[name])]
    for name in numeric:
        if (own := trials.dropna(subset=name))[view.ranking].notna().any():
            yield _chart(f"Error by {SYMBOLS.get(name, name)}", charts.error_chart(view, own, name))
    if {"degree", "lam"} <= set(numeric):
        # Each penalty has its own λ, and one map of them all would be mostly gaps.
        cells = trials.dropna(subset=["degree", "lam"])
        kinds = [name for name in ("penalty", "target_transform") if name in view.summary.varied]
        for own in [own for _, own in cells.groupby(kinds)] if kinds else [cells]:
            if own[view.ranking].notna().any() and own.lam.nunique() < len(own):
                yield _chart("Error by degree and λ", charts.heat_chart(view, own))


def _chart(title: str, chart: "Chart") -> Json:
    """Every place is a share of its axis, so that the browser needs no scales."""

    def places(x: Array, y: Array) -> Json:
        return {"x": _pack_shares(chart.x.shares(x)), "y": _pack_shares(chart.y.shares(y))}

    marks = []
    for mark in chart.marks:
        own = {n: getattr(mark, n) for n in ("shape", "label", "colour", "marker", "scope")}
        if mark.value is not None:
            is_share = mark.shape == "cells"
            own["value"] = _pack_shares(mark.value if is_share else chart.y.shares(mark.value))
        marks.append(own | places(mark.x, mark.y))
    found = {"title": title, "x": _axis(chart.x), "y": _axis(chart.y), "marks": marks}
    if spots := chart.spots:
        own = {"trials": spots.trials.tolist(), "slices": spots.slices.tolist()}
        found["spots"] = own | places(spots.x, spots.y)
    if chart.scale:
        found |= {"scale": _axis(chart.scale), "colours": list(chart.colours)}
    return found


def _axis(axis: "Axis") -> Json:
    ticks = axis.shares(axis.ticks).round(5).tolist()
    return {
        "label": axis.label,
        "ticks": ticks,
        "texts": list(axis.texts),
        "span": axis.high - axis.low,
    }


def _pack_shares(shares: Array) -> str:
    """16 bits each. The lowest value stands for a gap."""
    steps = np.nan_to_num(np.clip(shares * STEPS_PER_AXIS, -32767, 32767), nan=-32768)
    return b64encode(steps.round().astype("<i2").tobytes()).decode()


def _pack_numbers(numbers: Array) -> str:
    """The upper half of each float64: six digits, and the whole range, which float32 lacks."""
    bits = np.ascontiguousarray(numbers, dtype=float).view(np.uint64)
    return b64encode(((bits + np.uint64(2**31)) >> np.uint64(32)).astype("<u4").tobytes()).decode()
