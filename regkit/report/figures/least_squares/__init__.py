"""Figures of what one fit is: its residuals, its geometry and its folds."""

from functools import partial

from regkit.report.figures.kinds import Kind
from regkit.search.problem import Problem


def _needs_features(problem: Problem, count: int) -> str | None:
    if (found := len(problem.shape.kinds)) == count:
        return None
    wanted, example = ("one feature", "[NAME]") if count == 1 else ("two features", "[A,B]")
    return f"needs {wanted}, and this model has {found:,}. Choose with features={example}."


def _needs_columns(problem: Problem) -> str | None:
    if all("degree" in t.parameters and t.target_transform == "none" for t in problem.trials):
        return None
    return (
        "needs a line or a polynomial, fitted to the target as it is. Leave out basis, solver and"
        " target_transform; a formula such as target=log(NAME) works."
    )


def _needs_folds(problem: Problem) -> str | None:
    return None if problem.n_folds else "needs folds. Set cv=5."


KINDS = {
    "segments": Kind("least_squares.segments", ("surface",), partial(_needs_features, count=1)),
    "plane": Kind("least_squares.segments", ("surface",), partial(_needs_features, count=2)),
    "three_views": Kind("least_squares.readings", ("profile",)),
    "projection": Kind("least_squares.projection", ("projection",), _needs_columns),
    "residuals": Kind("least_squares.residuals", ("residuals",)),
    "folds": Kind("least_squares.folds", ("fold_roles",), _needs_folds),
}
