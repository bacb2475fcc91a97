"""The table with a row for each problem and baseline."""

from collections.abc import Sequence

import pandas as pd

from regkit.analysis.problem_result import ProblemResult
from regkit.results.schema import SCHEMAS, empty_table


def baselines_table(results: Sequence[ProblemResult]) -> pd.DataFrame:
    rows = [
        (number, name, result.baseline_rmse(name))
        for number, result in enumerate(results)
        for name in result.baselines
    ]
    return pd.DataFrame(rows, columns=[*SCHEMAS["baselines"]]) if rows else empty_table("baselines")
