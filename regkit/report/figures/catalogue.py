"""Which figures there are, what each needs, and which suit a sweep."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple

from regkit.errors import RegkitError, counted, listing, one_line, suggestion
from regkit.report.figures import capacity, descent, least_squares, selection, series
from regkit.report.figures.kinds import CURVE_SETTINGS, Kind
from regkit.report.figures.view import View
from regkit.results.sweep_result import SweepResult
from regkit.search.problem import Problem

# Unasked, a folder gets the figures of its first problems, and of more while they fit the limit.
ALWAYS_DRAWN_PROBLEMS = 6
MOST_FIGURES = 40  # about 2 s of drawing, and 2 MB of the report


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

        figure, axes = style.single(self.title, view.summary.label)
        self.draw(view, axes)
        return figure


KINDS = selection.KINDS | series.KINDS | least_squares.KINDS | capacity.KINDS | descent.KINDS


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
    """Every figure that is asked for or that suits the result, problem by problem."""
    views = [View(result, family) for family in result.seed_groups]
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


def within_limit(every: Sequence[Order]) -> tuple[list[Order], list[Order]]:
    """Those that a folder gets, and the rest. A problem gets all of its own figures or none."""
    unasked: dict[int, list[Order]] = {}
    for order in every:
        summary = order.views[0].summary
        if not KINDS[order.name].across and order.name not in summary.figures:
            unasked.setdefault(summary.number, []).append(order)
    count, left_out = 0, []
    for index, own in enumerate(unasked.values()):
        count += len(own)
        if index >= ALWAYS_DRAWN_PROBLEMS and count > MOST_FIGURES:
            left_out += own
    stems = {order.stem for order in left_out}
    return [order for order in every if order.stem not in stems], left_out


def describe_left_out(left_out: Sequence[Order]) -> str:
    problems = list(dict.fromkeys(order.views[0].summary.family for order in left_out))
    names = ",".join(dict.fromkeys(order.name for order in left_out))
    which = listing(problems, 3)
    return (
        f"To keep the report small, figures of the last {counted(len(problems), 'problem')} are"
        f" left out: {which}. Add 'figures=[{names}]' to draw them, or take them from"
        " regkit.load(FOLDER).figures in Python."
    )


def _suited(view: View) -> list[str]:
    if not view.summary.default_figures:
        return []
    return [name for name, kind in KINDS.items() if kind.suits(view)]
