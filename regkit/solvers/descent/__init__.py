"""Gradient descent: one algorithm, with batches of all, some or one of the rows."""

from collections.abc import Sequence

from regkit.config.parameters import PENALTIES
from regkit.config.trial import Trial
from regkit.solvers.base import LINEAR_SETTINGS, Solver
from regkit.solvers.descent.course import batch_rows, most_epochs
from regkit.solvers.descent.epochs import solve

_OWN = ("lr", "epochs", "tol", "stop", "schedule", "decay", "init", "reduction")


def _cost(rows: int, terms: int, trials: Sequence[Trial]) -> float:
    whole = batch_rows(trials[0], rows) == rows
    # With a tolerance, most trials stop long before their last epoch.
    epochs = max(most_epochs(t, whole, rows) / (1 if t.tol == 0 else 10) for t in trials)
    return 1e-9 * epochs * (terms if whole else rows) * (30 + terms * (1 + len(trials) / 3))


def _variant(name: str, *batch_settings: str) -> Solver:
    reads = (*LINEAR_SETTINGS, *_OWN, *batch_settings)
    together = (*_OWN, "penalty", "lam", "l1_ratio")
    return Solver(name, solve, reads, PENALTIES, together, most_together=64, cost=_cost)


SOLVERS = (
    _variant("gd"),
    _variant("minibatch", "batch_size", "shuffle"),
    _variant("sgd", "shuffle"),
)
