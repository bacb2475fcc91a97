"""The table of each trial's validation error on each fold."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from regkit.analysis.problem_result import ProblemResult
from regkit.results.schema import empty_table

# Writing more would take longer than a large ridge sweep takes to compute.
MOST_FOLD_ROWS = 100_000


def folds_table(results: Sequence[ProblemResult]) -> pd.DataFrame:
    """Several targets' errors are averaged, as in `val_mse`. A diverged trial's are empty."""
    share, parts = share_listed(results), []
    for number, result in enumerate(results):
        problem, scores = result.problem, result.scores
        if not problem.n_folds:
            continue
        ranked = np.argsort(scores.relative(scores.val), kind="stable")
        listed = np.sort(ranked[: int(share * len(ranked))])
        errors = result.cv.errors[listed, :-1].mean(axis=2) / result.scores.held_weights
        errors[~scores.is_usable[listed]] = np.nan
        parts.append(
            {
                "problem": np.full(errors.size, number),
                "trial": np.repeat(result.first + listed, problem.n_folds),
                "fold": np.tile(np.arange(problem.n_folds), len(listed)),
                "val_mse": errors.ravel(),
            }
        )
    if not parts:
        return empty_table("folds")
    return pd.DataFrame({name: np.concatenate([p[name] for p in parts]) for name in parts[0]})


def share_listed(results: Sequence[ProblemResult]) -> float:
    """The share of each problem's trials that the table has room for. The best come first."""
    rows = sum(len(result.problem.trials) * result.problem.n_folds for result in results)
    return MOST_FOLD_ROWS / max(rows, MOST_FOLD_ROWS)
