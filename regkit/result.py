"""What `sweep`, `run` and `load` return."""

import warnings
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from regkit.errors import RegkitError
from regkit.report import answer
from regkit.report.figures.catalogue import orders
from regkit.search.outcome import Outcome
from regkit.search.summary import Summary
from regkit.support.lazy import lazy

if TYPE_CHECKING:
    from regkit.estimator import Regressor


class Result:
    """A sweep's tables, its selected model and its figures. Each is made when first asked for."""

    def __init__(
        self,
        outcome: Outcome,
        folder: Path | None = None,
        columns: list[str] | None = None,
        flat: bool = True,
    ) -> None:
        self.folder = folder
        self._outcome, self._columns, self._flat = outcome, columns, flat

    @property
    def trials(self) -> pd.DataFrame:
        return self._outcome.table("trials")

    @property
    def coefficients(self) -> pd.DataFrame:
        return self._outcome.table("coefficients")

    @property
    def history(self) -> pd.DataFrame:
        """Each descent's training and validation loss by epoch."""
        return self._outcome.table("history")

    @property
    def trajectory(self) -> pd.DataFrame:
        """Each descent's weights by update: w0 is the intercept."""
        return self._outcome.table("trajectory")

    @property
    def problems(self) -> list[Summary]:
        """For each problem: its finding, equations, scores and notes."""
        return self._outcome.summaries

    @lazy
    def best(self) -> "Regressor":
        if (count := self.trials.problem.nunique()) > 1:
            raise RegkitError(
                f"Each of the {count} problems has its own best. Use result.model(problem)."
            )
        return self.model(0)

    def model(self, problem: int = 0) -> "Regressor":
        """A problem's selected trial, fitted to all its training rows."""
        from regkit.estimator import Regressor

        if not (model := self._outcome.model(problem)):
            raise RegkitError(self.problems[problem].finding)
        return Regressor._of(model, self._columns, self._flat)

    def exhibit(self, name: str, problem: int = 0) -> pd.DataFrame | None:
        """The numbers behind a figure, such as learning_curve or bias_variance."""
        return self._outcome.exhibit(name, problem)

    @lazy
    def figures(self) -> dict[str, Any]:
        """matplotlib figures, by name."""
        figures = {}
        for order in orders(self._outcome):
            try:
                if figure := order.draw():
                    figures[order.stem] = figure
            except Exception as error:  # the other figures are still good
                warnings.warn(order.describe_failure(error), stacklevel=3)
        return figures

    def __repr__(self) -> str:
        return "\n".join(answer.lines(self._outcome))

    def _repr_html_(self) -> str:
        findings = (f"{f[0].family} {answer.headline(f)}".strip() for f in self._outcome.families)
        table = answer.overview(self._outcome).to_html(index=False, na_rep="", max_rows=20)
        return "".join(f"<p>{escape(finding)}</p>" for finding in findings) + table
