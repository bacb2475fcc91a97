"""What `sweep`, `run` and `load` return."""

import warnings
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from regkit.errors import RegkitError
from regkit.models.delivered import Model
from regkit.report import answer
from regkit.report.figures.catalogue import exhibits_needed, orders
from regkit.results.summary import Summary
from regkit.results.sweep_result import SweepResult
from regkit.stages import Sweep
from regkit.support.lazy import lazy
from regkit.support.progress import activity

if TYPE_CHECKING:
    from regkit.estimator import Regressor


class Result:
    """A sweep's tables, its selected model and its figures. A notebook shows it as a table.

    Attributes
    ----------
    folder : Path or None
        Where the sweep was written, if it was.

    Examples
    --------
    >>> result = regkit.sweep(X, y, degree=range(10))
    >>> result.trials.sort_values("val_rmse")
    >>> result.best.coef_
    >>> result.model(trial=3).predict(X)
    >>> result.figures["error_by_degree"].savefig("curve.png")
    """

    def __init__(
        self,
        finished: SweepResult | None = None,
        sweep: Sweep | None = None,
        folder: Path | None = None,
        columns: list[str] | None = None,
        flat: bool = True,
    ) -> None:
        """Without `finished`, each of the sweep's later stages waits until it is needed."""
        source = finished or sweep
        assert source is not None
        self.folder, self._source, self._sweep = folder, source, sweep
        self._columns, self._flat = columns, flat

    @property
    def trials(self) -> pd.DataFrame:
        """A row for each trial: its settings, its status, its scores and its verdict."""
        return self._source.table("trials")

    @property
    def coefficients(self) -> pd.DataFrame:
        """A row for each trial, target and term, in the data's units and for the scaled term."""
        return self._source.table("coefficients")

    @property
    def folds(self) -> pd.DataFrame:
        """Each trial's validation error on each fold."""
        return self._source.table("folds")

    @property
    def baselines(self) -> pd.DataFrame:
        """The validation errors of the mean and of the spline model, on the trials' own folds."""
        return self._source.table("baselines")

    @property
    def methods(self) -> pd.DataFrame:
        """Each method's best trial by validation, with a test score that selects nothing."""
        return self._source.table("methods")

    @property
    def checks(self) -> pd.DataFrame:
        """What was found amiss in the data or the fit, each with its remedy."""
        return self._source.table("checks")

    @property
    def importance(self) -> pd.DataFrame:
        """How much the validation error rises when each column is shuffled."""
        return self._source.table("importance")

    @property
    def stability(self) -> pd.DataFrame:
        """For a selected lasso: the share of resamples in which each term is kept."""
        return self._source.table("stability")

    @property
    def history(self) -> pd.DataFrame:
        """Each descent's training and validation loss by epoch."""
        return self._source.table("history")

    @property
    def trajectory(self) -> pd.DataFrame:
        """Each descent's weights by update: w0 is the intercept."""
        return self._source.table("trajectory")

    @property
    def problems(self) -> list[Summary]:
        """For each problem: its finding, equations, scores, rows and notes."""
        return list(self._finished.summaries)

    @lazy
    def best(self) -> "Regressor":
        """The selected trial, fitted to all the training rows."""
        if (count := self.trials.problem.nunique()) > 1:
            raise RegkitError(
                f"Each of the {count} problems has its own best. Use result.model(problem)."
            )
        return self.model(0)

    def model(self, problem: int | None = None, *, trial: int | None = None) -> "Regressor":
        """A problem's selected trial, or any trial, fitted to the training rows.

        Under `refit` it is fitted to all the rows.

        Parameters
        ----------
        problem
            Its number, as in the `problem` column of `trials`. By default, the first.
        trial
            Its number, as in the `trial` column. A folder stores only the selected models, so a
            loaded result fits any other again, and needs the sweep's data for that.
        """
        from regkit.estimator import Regressor

        model = self._selected(problem or 0) if trial is None else self._of_trial(trial, problem)
        return Regressor._of(model, self._columns, self._flat)

    def _of_trial(self, trial: int, problem: int | None) -> Model:
        from regkit.any_trial import find_trial, model_from_folder
        from regkit.store.reading import StoredResult

        row = find_trial(self.trials, trial, problem)
        if self._sweep:
            return self._sweep.trial_model(int(row.trial))
        assert isinstance(self._source, StoredResult)
        return model_from_folder(self._source, row)

    def _selected(self, problem: int) -> Model:
        if problem not in range(count := self.trials.problem.nunique()):
            raise RegkitError(f"There is no problem {problem}. They are numbered 0 to {count - 1}.")
        if not (model := self._source.model(problem)):
            summary = self.problems[problem]
            why = summary.finding if summary.selected is None else " ".join(summary.notes[-1:])
            raise RegkitError(f"Problem {problem} has no model. {why}")
        return model

    def exhibit(self, name: str, problem: int = 0) -> pd.DataFrame | None:
        """The numbers behind a figure; None where the sweep has none.

        Parameters
        ----------
        name
            Such as `learning_curve`, `bias_variance` or `points`. A loaded result has only those
            that were drawn.
        problem
            Its number, as in the `problem` column of `trials`.
        """
        return (self._sweep or self._source).exhibit(name, problem)

    @lazy
    @activity("Drawing the figures")
    def figures(self) -> dict[str, Any]:
        """matplotlib figures, by name."""
        result, figures = self._finished, {}
        if self._sweep:
            result = self._sweep.with_exhibits(result, exhibits_needed(result))
        for order in orders(result):
            try:
                if figure := order.draw():
                    figures[order.stem] = figure
            except Exception as error:  # the other figures are still good
                warnings.warn(order.describe_failure(error), stacklevel=3)
        return figures

    @property
    def _finished(self) -> SweepResult:
        return self._source.result if isinstance(self._source, Sweep) else self._source

    def __repr__(self) -> str:
        return "\n".join(answer.lines(self._finished))

    def _repr_html_(self) -> str:
        groups = self._finished.seed_groups
        findings = (f"{group[0].family} {answer.headline(group)}".strip() for group in groups)
        table = answer.overview(self._finished).to_html(index=False, na_rep="", max_rows=20)
        return "".join(f"<p>{escape(finding)}</p>" for finding in findings) + table
