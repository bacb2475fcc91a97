"""A penalised polynomial for an exhibit to set beside the sweep's own trials."""

from regkit.config.trial import Trial
from regkit.linalg.rows import Rows
from regkit.models.base import ModelFamily
from regkit.models.folds import TrainingSet
from regkit.models.trials import candidates_of


def penalty_grid(penalty: str, degree: int, rows: Rows) -> tuple[ModelFamily, list[Trial]]:
    """The family and the trials that `penalty=... degree=... lam=auto` gives on these rows."""
    candidates = candidates_of([{"penalty": [penalty], "degree": [degree]}])
    (trial,) = candidates.trials
    family = candidates.family(trial)
    return family, family.resolve(trial, TrainingSet.of(rows, [trial], seed=0))
