"""Figures of too little capacity, too much, and the penalties and rows that cure it."""

from regkit.report.figures.kinds import Kind, lacks_known_truth, term_counts
from regkit.report.figures.view import View
from regkit.search.problem import Problem


def _terms_pass_rows(problem: Problem) -> str | None:
    terms = max(term_counts(problem, problem.trials))
    if terms > problem.shape.rows and problem.n_folds:
        return None
    return (
        f"needs validation and more terms than rows, and has {terms:,} terms for"
        f" {problem.shape.rows:,} rows. Raise degree, or use fewer rows."
    )


def _has_lasso_path(view: View) -> bool:
    is_sparse = view.own.penalty.isin(["lasso", "elastic_net"])
    return "lam" in view.summary.varied and bool(is_sparse.any())


KINDS = {
    "fits": Kind("capacity.fits", ("points", "curves"), across=True),
    "learning_curve": Kind("capacity.curves", ("learning_curve",), suits=lambda view: True),
    "learning_curves": Kind("capacity.curves", ("learning_curves",)),
    "bias_variance": Kind("capacity.curves", ("bias_variance",), lacks_known_truth),
    "double_descent": Kind("capacity.curves", (), _terms_pass_rows),
    "weights": Kind("capacity.weights"),
    "paths": Kind("capacity.weights", suits=_has_lasso_path),
    "penalty_balls": Kind("capacity.weights", ("pair",)),
}
