"""What a figure declares, so that a sweep can plan it without importing matplotlib."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from regkit.config.trial import Trial
from regkit.io.generators import has_known_truth
from regkit.report.figures.view import View
from regkit.search.problem import Problem

CURVE_SETTINGS = ("degree", "lam", "neighbors", "bandwidth", "l1_ratio")


@dataclass(frozen=True)
class Kind:
    """A figure is drawn by the function of its name in `module`.

    Attributes
    ----------
    module
        Within `regkit.report.figures`.
    needs, may_use
        The exhibits without which it is left out, and those that it shows if there are any.
    obstacle
        Why it cannot apply to a problem, if it cannot. A sweep that asks for it is then refused.
    suits
        Whether a sweep gets it unasked.
    across
        It is one figure of all the problems, and its function gets all their views.
    draw
        A plugin's function, in place of the module's.
    """

    module: str
    needs: tuple[str, ...] = ()
    obstacle: Callable[[Problem], str | None] = lambda problem: None
    suits: Callable[[View], bool] = lambda view: False
    across: bool = False
    suffix: str = "png"
    may_use: tuple[str, ...] = ()
    draw: Callable[[View], Any] | None = None


def lacks_known_truth(problem: Problem) -> str | None:
    known = has_known_truth(problem.case.source, problem.dataset.recipe)
    return None if known else "needs a known truth. Use a generated data set, such as sine."


def term_counts(problem: Problem, trials: Sequence[Trial]) -> Iterator[int]:
    return (problem.family(trial).count_terms(trial, problem.shape.kinds) for trial in trials)
