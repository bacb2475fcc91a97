from collections.abc import Sequence

import pandas as pd

from regkit.analysis.problem_result import ProblemResult
from regkit.results.schema import empty_table


def folds_table(results: Sequence[ProblemResult]) -> pd.DataFrame:
    return empty_table("folds")
