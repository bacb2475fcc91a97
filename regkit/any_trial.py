"""Any trial's model from a sweep's folder, which stores only the selected ones."""

import shlex
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from regkit.errors import RegkitError
from regkit.models.delivered import Model
from regkit.search.grid import Case, cases_of
from regkit.search.problem import Problem, prepare_problems
from regkit.stages import Sweep
from regkit.store.config import Config, data_that_changed, read_config, restore_request
from regkit.store.reading import StoredResult
from regkit.support.progress import activity

# A fit is the one that was scored if its errors agree to the digits that are shown. No more can
# be asked: at degree 40, rounding alone moves them by 10⁻⁴.
RELATIVE = 1e-3
OF_TARGET = 1e-9  # of the target's standard deviation: a smaller error is rounding noise


def find_trial(trials: pd.DataFrame, trial: Any, problem: int | None) -> "pd.Series[Any]":
    """Its row. Refuses a trial that has no model, or is not of the problem that was named too."""
    if isinstance(trial, bool) or not isinstance(trial, Real):
        raise RegkitError(f"trial takes one trial's number, not a {type(trial).__name__}.")
    if (found := trials[trials.trial == trial]).empty:
        raise RegkitError(f"There is no trial {trial}. They are numbered 0 to {len(trials) - 1}.")
    row = found.iloc[0]
    if problem not in (None, row.problem):
        raise RegkitError(
            f"Trial {row.trial} is of problem {row.problem}, not {problem}. Give only the trial."
        )
    if row.status in ("diverged", "failed"):
        reason = f" ({row['reason']})" if isinstance(row.get("reason"), str) else ""
        raise RegkitError(
            f"Trial {row.trial} {row.status}{reason}, so it has no model. Choose a trial whose"
            " status is ok."
        )
    return row


def model_from_folder(stored: StoredResult, row: "pd.Series[Any]") -> Model:
    """The model of this row of `trials`: the stored one, or else a fit of that trial alone."""
    if row.selected and (model := stored.model(row.problem)):
        return model
    with activity(f"Fitting trial {row.trial} again"):
        config = read_config(stored.folder)
        request = restore_request(config, stored.folder, stored.trust)
        case = cases_of(request.grids, strict=False)[row.problem]
        problem = _prepare_again(case, request.run.n_jobs, config, row)

        trials = stored.table("trials")
        numbers = trials.trial[trials.problem == row.problem]
        if len(problem.trials) == len(numbers):
            sweep = Sweep([problem.with_only(row.trial - numbers.min())], request.run)
            if _is_same_fit(row, again := sweep.table("trials").iloc[0], problem):
                return sweep.trial_model(0)
            if again.status == "failed":
                raise RegkitError(f"Trial {row.trial} failed this time ({again['reason']}).")
    raise RegkitError(
        f"Trial {row.trial} does not come out as it did, so it would not be the model that was"
        " scored. Run the sweep anew, or see what differs with: regkit rerun"
        f" {shlex.quote(str(stored.folder))}"
    )


def _prepare_again(case: Case, n_jobs: int, config: Config, row: "pd.Series[Any]") -> Problem:
    """The sweep's own rows and split, without the work that only judges a selection."""
    case = replace(case, validation=replace(case.validation, nested=None, checks=False))
    why = f"Trial {row.trial} is not stored, so it must be fitted again to the sweep's data."
    try:
        (problem,) = prepare_problems([case], n_jobs)
    except RegkitError as error:
        if case.source.path and not Path(case.source.path).exists():
            raise RegkitError(f"{why} That was {case.source.path}. Put it back.") from None
        raise RegkitError(f"{why} {error}") from None
    if changed := data_that_changed(config, {row.problem: problem}):
        raise RegkitError(f"{why} {changed} Put it back as it was, or run the sweep anew.")
    return problem


def _is_same_fit(then: "pd.Series[Any]", now: "pd.Series[Any]", problem: Problem) -> bool:
    rows, names = problem.training.rows(), ["train_rmse", "val_rmse"]
    noise = OF_TARGET * rows.data.y[rows.index].std()
    old, new = then[names].to_numpy(float), now[names].to_numpy(float)
    # Neighbours on the grid of lam=auto score alike, and a release may lay that grid otherwise.
    has_same_lam = then.lam == now.lam or (pd.isna(then.lam) and pd.isna(now.lam))
    return bool(has_same_lam and np.allclose(old, new, rtol=RELATIVE, atol=noise, equal_nan=True))
