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


def _lacks_polynomial(problem: Problem) -> str | None:
    if any(trial.parameters.get("degree") for trial in problem.trials):
        return None
    return "needs a polynomial for penalty_or_rows. Add one, or choose other figures=[...]."


def _lacks_knn(problem: Problem) -> str | None:
    if any(trial.family == "knn" for trial in problem.trials):
        return None
    return "needs k-NN for irrelevant_features. Add knn to solver, or choose other figures=[...]."


def _has_lasso_path(view: View) -> bool:
    is_sparse = view.own.penalty.isin(["lasso", "elastic_net"])
    return "lam" in view.summary.varied and bool(is_sparse.any())


KINDS = {
    "fits": Kind("capacity.fits", ("points",), across=True, may_use=("curves", "predictions")),
    "fits_by_rows": Kind("capacity.fits", ("fits_by_rows",)),
    "learning_curve": Kind("capacity.learning", ("learning_curve",), suits=lambda view: True),
    "learning_curves": Kind("capacity.learning", ("learning_curves",)),
    "penalty_or_rows": Kind("capacity.learning", ("penalty_or_rows",), _lacks_polynomial),
    "bias_variance": Kind("capacity.variance", ("bias_variance",), lacks_known_truth),
    "many_fits": Kind("capacity.variance", ("many_fits", "bias_variance"), lacks_known_truth),
    "double_descent": Kind("capacity.dimensions", (), _terms_pass_rows),
    "irrelevant_features": Kind("capacity.dimensions", ("irrelevant_features",), _lacks_knn),
    "weights": Kind("capacity.weights"),
    "paths": Kind("capacity.weights", suits=_has_lasso_path, may_use=("controls",)),
    "penalty_balls": Kind("capacity.weights", ("pair",)),
}
