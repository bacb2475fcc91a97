"""Which figures there are, what each needs, and which suit a sweep."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple

from regkit.config.trial import Trial
from regkit.errors import RegkitError, one_line, suggestion
from regkit.io.generators import has_known_truth
from regkit.report.figures.view import View
from regkit.results.sweep_result import SweepResult
from regkit.search.problem import Problem

MOST_FAMILIES = 6
CURVE_SETTINGS = ("degree", "lam", "neighbors", "bandwidth", "l1_ratio")


def _known_truth(problem: Problem) -> str | None:
    known = has_known_truth(problem.case.source, problem.dataset.recipe)
    return None if known else "needs a known truth. Use a generated data set, such as sine."


def _term_counts(problem: Problem, trials: Sequence[Trial]) -> Iterator[int]:
    return (problem.family(trial).count_terms(trial, problem.shape.kinds) for trial in trials)


def _two_weights(problem: Problem) -> str | None:
    descents = [trial for trial in problem.trials if "lr" in trial.parameters]
    if any(trial.target_transform != "none" for trial in descents):
        return "needs the target as it is. Set target_transform=none."
    if not descents:
        return "needs a descent. Use solver=gd, minibatch or sgd."
    if (fewest := min(_term_counts(problem, descents), key=lambda terms: abs(terms - 2))) == 2:
        return None
    return (
        f"needs two weights, an intercept and a slope, and this model has {fewest:,}."
        " Choose one column with features=[NAME], at degree=1."
    )


def _terms_pass_rows(problem: Problem) -> str | None:
    terms = max(_term_counts(problem, problem.trials))
    if terms > problem.shape.rows and problem.n_folds:
        return None
    return (
        f"needs validation and more terms than rows, and has {terms:,} terms for"
        f" {problem.shape.rows:,} rows. Raise degree, or use fewer rows."
    )


@dataclass(frozen=True)
class Kind:
    module: str
    needs: tuple[str, ...] = ()  # exhibits, without which it is left out
    obstacle: Callable[[Problem], str | None] = lambda problem: None
    across: bool = False  # one figure of all the problems
    suffix: str = "png"
    may_use: tuple[str, ...] = ()  # exhibits that it shows if there are any
    draw: Callable[[View], Any] | None = None  # a plugin's; the others are found in their module


@dataclass(frozen=True)
class Figure:
    """A plugin's figure, which `figures=[NAME]` asks for.

    Parameters
    ----------
    name, title
        The name is also that of its file.
    draw
        Draws on the matplotlib axes that it is given. Its `view` has `trials` (a DataFrame),
        `summary`, `model` and `exhibit(name)`.
    exhibits
        Those that it needs, such as `points`, with the actual and the predicted values.
    """

    name: str
    title: str
    draw: Callable[[View, Any], object]
    exhibits: Sequence[str] = ()

    @property
    def kind(self) -> Kind:
        return Kind("style", tuple(self.exhibits), draw=self._plot)

    def _plot(self, view: View) -> Any:
        from regkit.report.figures import style

        figure, axes = style.single(self.title, view.summary.label, legend=False)
        self.draw(view, axes)
        return figure


KINDS = {
    **{f"error_by_{name}": Kind("errors") for name in CURVE_SETTINGS},
    "heatmap": Kind("errors"),
    "error_by_target": Kind("errors"),
    "rivals": Kind("errors"),
    "wins": Kind("errors"),
    "methods": Kind("methods", across=True),
    "fit": Kind("fits", ("points",), may_use=("curves",)),
    "fits": Kind("fits", ("points", "curves"), across=True),
    "effects": Kind("effects", ("effects",)),
    "residuals": Kind("fits", ("points",)),
    "learning_curve": Kind("capacity", ("learning_curve",)),
    "learning_curves": Kind("capacity", ("learning_curves",)),
    "bias_variance": Kind("capacity", ("bias_variance",), _known_truth),
    "double_descent": Kind("capacity", (), _terms_pass_rows),
    "weights": Kind("weights"),
    "paths": Kind("weights"),
    "penalty_balls": Kind("weights", ("pair",)),
    "three_views": Kind("weights", ("profile",)),
    "loss_curves": Kind("losses"),
    "loss_by_update": Kind("losses"),
    "steps_to_converge": Kind("losses"),
    "timing": Kind("losses", ("timings",), across=True),
    "trajectories": Kind("surfaces", ("planes",), _two_weights),
    "loss_surface": Kind("surfaces", ("planes", "points"), _two_weights),
    "descent": Kind("surfaces", ("planes", "points"), _two_weights, suffix="gif"),
}


class Order(NamedTuple):
    """One figure to draw."""

    stem: str
    name: str
    views: list[View]

    @property
    def exhibits(self) -> list[tuple[str, int]]:
        names = *KINDS[self.name].needs, *KINDS[self.name].may_use
        return [(name, view.summary.number) for view in self.views for name in names]

    def draw(self) -> Any:
        """A `style.Plot`, or None if the trials leave nothing to show."""
        kind, result = KINDS[self.name], self.views[0].result
        for key in self.exhibits:
            if key in result.exhibit_failures:
                raise RegkitError(result.exhibit_failures[key])
        views = [
            view
            for view in self.views
            if all((name, view.summary.number) in result.exhibits for name in kind.needs)
        ]
        if not views:
            return None
        from regkit.report.figures.style import styled

        module = import_module(f"regkit.report.figures.{kind.module}")
        with styled():
            if kind.draw:
                return kind.draw(views[0])
            if (setting := self.name.removeprefix("error_by_")) in CURVE_SETTINGS:
                return module.error_by(views[0], setting)
            return getattr(module, self.name)(views if kind.across else views[0])

    def describe_failure(self, error: Exception) -> str:
        reason = str(error) if isinstance(error, RegkitError) else one_line(error)
        return f"The figure {self.stem} could not be drawn ({reason})."


def refuse_unfit(problems: Sequence[Problem]) -> None:
    for problem in problems:
        for name in problem.case.figures:
            if name not in KINDS:
                raise RegkitError(f"There is no figure '{name}'. {suggestion(name, KINDS)}")
            if why := KINDS[name].obstacle(problem):
                study = problem.case.experiment
                subject = f"The study {study}" if study else f"figures=[{name}]"
                raise RegkitError(f"{subject} cannot apply to {problem.dataset.name}: it {why}")


def exhibits_needed(result: SweepResult) -> list[tuple[str, int]]:
    """By name and problem, for the figures that suit this result."""
    return [key for order in orders(result) for key in order.exhibits]


def orders(result: SweepResult) -> list[Order]:
    views = [View(result, family) for family in result.seed_groups[:MOST_FAMILIES]]
    found: dict[str, Order] = {}
    for view in views:
        number = view.summary.number
        for name in (*view.summary.figures, *_suited(view)):
            kind = KINDS[name]
            stem = name if kind.across or len(views) == 1 else f"{name}_{number}"
            order = found.setdefault(stem, Order(stem, name, []))
            if view not in order.views:
                order.views.append(view)
    return list(found.values())


def _suited(view: View) -> Iterator[str]:
    summary, trials = view.summary, view.own
    if len(view.result.seed_groups) > 3 and summary.figures:
        return  # a study across many problems has its own figures for that
    curves = [name for name in CURVE_SETTINGS if name in summary.varied]
    yield from (f"error_by_{name}" for name in curves)
    descends = trials.trial.isin(view.result.table("history").trial).any()
    wanted = {
        "heatmap": {"degree", "lam"} <= set(curves),
        "rivals": bool(set(summary.varied) - set(curves)) and not (descends and summary.figures),
        "wins": len(view.family) > 1 and len(trials) > 1,
        "methods": len(view.family) > 1 and view.result.table("methods").method.nunique() > 1,
        "paths": "lam" in curves and trials.penalty.isin(["lasso", "elastic_net"]).any(),
        "loss_curves": descends,
        "error_by_target": len(summary.targets) > 1,
        "effects": "basis" in trials and (trials.basis[trials.selected] == "spline").any(),
        "fit": True,
        "learning_curve": not descends or not summary.figures,
    }
    yield from (name for name, suits in wanted.items() if suits)
