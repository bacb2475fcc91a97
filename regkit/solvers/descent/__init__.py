"""Gradient descent: one algorithm, with batches of all, some or one of the rows.

- `epochs`: the solver, which runs trials side by side and stops each in turn. Start here.
- `state`: where one trial stands, its history, and whether it diverged.
- `schedule`: a trial's rates, and the verdict on them.
- `objective`: the loss and its gradient, from the factor.
- `batches`: the rows of each epoch, in the order that `shuffles` gives.
- `early_stopping`: the rows that `stop=validation` sets aside, and its best epoch.
- `steps`: the update rule, compiled for packs of trials.
"""

from collections.abc import Sequence

from regkit.config.parameters import PENALTIES
from regkit.config.trial import Trial
from regkit.solvers.base import LINEAR_SETTINGS, Solver
from regkit.solvers.descent.early_stopping import refuse_too_few_rows
from regkit.solvers.descent.epochs import ROW_OVERHEAD, solve
from regkit.solvers.descent.schedule import batch_rows, most_epochs

_DESCENT_SETTINGS = (
    *("lr", "momentum", "schedule", "decay", "init", "reduction"),
    *("epochs", "tol", "stop", "stop_size", "patience"),
)


def _cost(rows: int, terms: int, trials: Sequence[Trial]) -> float:
    """A rough guess at the seconds, by which the workers are chosen."""
    full_batch = batch_rows(trials[0], rows) == rows
    # With a tolerance, most trials stop long before their last epoch.
    epochs = max(most_epochs(t, full_batch, rows) / (1 if t.tol == 0 else 10) for t in trials)
    epoch_rows = terms if full_batch else rows  # a full batch steps through the factor
    nanoseconds_per_row = ROW_OVERHEAD + terms * (1 + len(trials) / 3)  # packs share the work
    return 1e-9 * epochs * epoch_rows * nanoseconds_per_row


def _variant(name: str, *batch_settings: str) -> Solver:
    reads = (*LINEAR_SETTINGS, *_DESCENT_SETTINGS, *batch_settings)
    together = (*_DESCENT_SETTINGS, "penalty", "lam", "l1_ratio")
    return Solver(
        name,
        solve,
        reads,
        PENALTIES,
        together,
        most_together=64,  # the widest pack of `steps`
        cost=_cost,
        check=refuse_too_few_rows,
    )


SOLVERS = (
    _variant("gd"),
    _variant("minibatch", "batch_size", "shuffle"),
    _variant("sgd", "shuffle"),
)
