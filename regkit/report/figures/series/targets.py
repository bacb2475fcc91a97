"""The error of each target, such as each step ahead."""

import numpy as np

from regkit.report.figures import style
from regkit.report.figures.style import Plot
from regkit.report.figures.view import View
from regkit.report.figures.words import TIE, joined
from regkit.support.arrays import Array
from regkit.support.numbers import readable

MOST_NAMES, MOST_IN_TITLE = 12, 3


def error_by_target(view: View) -> Plot | None:
    """Of the selected trial. Over several seeds, the medians of each seed's selected trial."""
    targets, trials = list(view.summary.targets), view.result.table("trials")
    selected = trials[trials.trial.isin([summary.selected for summary in view.family])]
    if selected.empty or len(targets) < 2:
        return None
    parts = {"train": "training"} | ({"val": "validation"} if view.summary.folds else {})
    errors = {
        name: np.median(selected[[f"{part}_rmse_{t}" for t in targets]].to_numpy(float), axis=0)
        for part, name in parts.items()
    }
    part, horizon = parts[view.ranking], int(view.own.iloc[0].dropna().get("horizon", 1))
    are_steps = horizon == len(targets)
    every = 1 if are_steps else -(-len(targets) // MOST_NAMES)
    figure, axes = style.single(
        _by_step(errors[part], part) if are_steps else _by_name(errors[part], part, targets),
        view.summary.family,
        f"medians of {len(selected)} seeds" if len(selected) > 1 else view.choice,
        f"one target in {every} is named" if every > 1 else "",
    )
    places, line = 1 + np.arange(len(targets)), "-" if are_steps else ""
    marks = {"training": ("o", style.TRAIN), "validation": ("s", style.VAL)}
    for name, values in errors.items():
        axes.plot(places, values, marks[name][0] + line, color=marks[name][1], label=name)
    axes.set_xlim(0.5, len(targets) + 0.5)
    if are_steps:
        axes.locator_params(axis="x", integer=True)
        style.labelled(axes, "steps ahead", f"RMSE of {view.target.removesuffix('+1')}")
    else:
        axes.set_xticks(places[::every], style.shorten_all(targets, 30)[::every])
        style.labelled(axes, "target", "RMSE, in each target's units")
    style.error_axis(axes, list(errors.values()))
    if not are_steps and axes.get_yscale() == "linear":
        axes.set_ylim(0, 1.1 * np.nanmax(list(errors.values())) or 1)
    style.legend(figure, axes)
    return figure


def _by_step(errors: Array, part: str) -> str:
    least, most = readable(errors.min()), readable(errors.max())
    if errors.max() <= TIE * errors.min():
        values = least if least == most else f"{least} to {most}"
        return f"The {part} RMSE is about the same at every step ahead: {values}"
    if (np.diff(errors) > 0).all():
        return f"The {part} RMSE grows with each step ahead, from {least} to {most}"
    return (
        f"The {part} RMSE is lowest at step {errors.argmin() + 1} ({least}) and highest at step"
        f" {errors.argmax() + 1} ({most})"
    )


def _by_name(errors: Array, part: str, targets: list[str]) -> str:
    """Targets have units of their own, so none is called easier than another."""
    if len(targets) > MOST_IN_TITLE:
        return f"The {part} RMSE of each of the {len(targets):,} targets"
    names = style.shorten_all(targets, 24)
    each = [f"{readable(error)} for {name}" for error, name in zip(errors, names, strict=True)]
    return f"The {part} RMSE is {joined(each)}"
