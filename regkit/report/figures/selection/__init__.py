"""Figures of why a trial was selected, and of what it predicts."""

from collections.abc import Sequence
from functools import partial

from regkit.report.figures.kinds import CURVE_SETTINGS, Kind
from regkit.report.figures.view import View


def _varies(view: View, names: Sequence[str]) -> bool:
    return set(names) <= set(view.summary.varied)


def _has_rivals(view: View) -> bool:
    return bool(set(view.summary.varied) - set(CURVE_SETTINGS))


def _selects_splines(view: View) -> bool:
    trials = view.own
    return "basis" in trials and bool((trials.basis[trials.selected] == "spline").any())


def _has_methods_over_seeds(view: View) -> bool:
    return len(view.family) > 1 and view.result.table("methods").method.nunique() > 1


KINDS = {
    **{
        f"error_by_{name}": Kind("selection.errors", suits=partial(_varies, names=[name]))
        for name in CURVE_SETTINGS
    },
    "heatmap": Kind("selection.errors", suits=partial(_varies, names=["degree", "lam"])),
    "rivals": Kind("selection.errors", suits=_has_rivals),
    "wins": Kind("selection.errors", suits=lambda view: len(view.family) > 1 and len(view.own) > 1),
    "methods": Kind("methods", suits=_has_methods_over_seeds, across=True),
    "effects": Kind("effects", ("effects",), suits=_selects_splines),
    "fit": Kind("selection.fit", ("points",), suits=lambda view: True, may_use=("curves",)),
}
