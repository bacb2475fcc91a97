"""Figures of gradient descent."""

from regkit.config.trial import Trial
from regkit.report.figures.kinds import Kind, term_counts
from regkit.search.problem import Problem
from regkit.solvers.penalty import strengths


def _descents(problem: Problem) -> list[Trial]:
    return [trial for trial in problem.trials if "lr" in trial.parameters]


def _a_descent(problem: Problem) -> str | None:
    if any(trial.target_transform != "none" for trial in _descents(problem)):
        return "needs the target as it is. Set target_transform=none."
    return None if _descents(problem) else "needs a descent. Use solver=gd, minibatch or sgd."


def _two_weights(problem: Problem) -> str | None:
    if why := _a_descent(problem):
        return why
    for trial in _descents(problem):
        if trial.stop == "validation":
            return "needs descent to step on all the training rows. Set stop=gradient."
        if trial.penalize_intercept and strengths(trial)[0]:
            return "cannot draw an L1 penalty on the intercept. Set penalize_intercept=false."
    nearest = min(term_counts(problem, _descents(problem)), key=lambda terms: abs(terms - 2))
    if nearest == 2:
        return None
    return (
        f"needs two weights, an intercept and a slope, and this model has {nearest:,}."
        " Choose one column with features=[NAME], at degree=1."
    )


def _two_features(problem: Problem) -> str | None:
    if (count := len(problem.shape.kinds)) > 2:
        return (
            f"draws two weights, and the data has {count:,} features."
            " Choose two columns of numbers with features=[A,B]."
        )
    return _a_descent(problem)


def _stops_early(problem: Problem) -> str | None:
    if any(trial.stop == "validation" for trial in _descents(problem)):
        return _a_descent(problem)
    return "needs a descent that stops early. Set solver=gd and stop=validation."


KINDS = {
    "loss_curves": Kind("descent.losses", suits=lambda view: view.descends),
    "loss_by_update": Kind("descent.losses"),
    "steps_to_converge": Kind("descent.losses"),
    "timing": Kind("descent.costs", ("timings",), across=True),
    "solver_cost": Kind("descent.costs", ("costs",), _a_descent, across=True),
    "trajectories": Kind("descent.surfaces", ("planes",), _two_weights),
    "excess_loss": Kind("descent.surfaces", ("planes",), _two_weights),
    "loss_surface": Kind("descent.surfaces", ("planes", "points"), _two_weights),
    "descent": Kind("descent.surfaces", ("planes", "points"), _two_weights, suffix="gif"),
    "parabola": Kind("descent.blackboard", ("parabola",), _a_descent),
    "update_order": Kind("descent.blackboard", ("planes",), _two_weights),
    "valley": Kind("descent.blackboard", ("valley",), _two_features),
    "early_stopping": Kind("descent.stopping", ("ridge_rival",), _stops_early),
}
