"""Figures of gradient descent."""

from regkit.report.figures.kinds import Kind, term_counts
from regkit.search.problem import Problem


def _two_weights(problem: Problem) -> str | None:
    descents = [trial for trial in problem.trials if "lr" in trial.parameters]
    if any(trial.target_transform != "none" for trial in descents):
        return "needs the target as it is. Set target_transform=none."
    if not descents:
        return "needs a descent. Use solver=gd, minibatch or sgd."
    if (fewest := min(term_counts(problem, descents), key=lambda terms: abs(terms - 2))) == 2:
        return None
    return (
        f"needs two weights, an intercept and a slope, and this model has {fewest:,}."
        " Choose one column with features=[NAME], at degree=1."
    )


KINDS = {
    "loss_curves": Kind("descent.losses", suits=lambda view: view.descends),
    "loss_by_update": Kind("descent.losses"),
    "steps_to_converge": Kind("descent.losses"),
    "timing": Kind("descent.losses", ("timings",), across=True),
    "trajectories": Kind("descent.surfaces", ("planes",), _two_weights),
    "loss_surface": Kind("descent.surfaces", ("planes", "points"), _two_weights),
    "descent": Kind("descent.surfaces", ("planes", "points"), _two_weights, suffix="gif"),
}
