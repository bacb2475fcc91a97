"""`lam=auto`: one log grid for each penalty, from the training rows at the highest degree."""

import numpy as np

from regkit.errors import RegkitError
from regkit.linalg.design import Design
from regkit.models.folds import TrainingSet
from regkit.models.polynomial.factors import design_of, scaling_rule, top_degree
from regkit.solvers.objective import l1_share

GRID_SIZE = 30


def auto_lams(training: TrainingSet, penalty: str) -> list[float]:
    """One grid spans what any of the waiting trials needs, so that all can be compared on it."""
    waiting = [
        trial
        for trial in training.trials
        if "degree" in trial.parameters and (trial.lam, trial.penalty) == ("auto", penalty)
    ]
    degree, fold = top_degree(waiting), training.fold()
    kinds = {(scaling_rule(t), l1_share(t)): t.replace(degree=degree) for t in waiting}
    try:
        ends = [_ends(design_of(fold, trial), l1_share(trial)) for trial in kinds.values()]
    except OverflowError as error:
        raise RegkitError(f"lam=auto at degree={degree}: {error}.") from None
    largest, smallest = zip(*ends, strict=True)
    return log_grid(max(largest), min(smallest))


def log_grid(largest: float, smallest: float) -> list[float]:
    # Three digits are easy to retype. The margin keeps the rounded top above the true one.
    return [float(f"{value:.3g}") for value in np.geomspace(1.006 * largest, smallest, GRID_SIZE)]


def _ends(design: Design, rho: float) -> tuple[float, float]:
    correlation = float(abs(design.a.T @ design.z).max(initial=0))
    if not correlation:
        return 1.0, 1e-4
    if rho:
        zeroing = 2 * correlation / rho  # from this λ up, every weight is 0
        return zeroing, zeroing * (1e-3 if design.a.shape[1] > len(design.rows) else 1e-4)
    # Ridge shrinks a direction by s² / (s² + λ), so λ matters where it is near some s².
    squares = design.svd[1] ** 2
    return 10 * squares[0], max(1e-4 * squares[-1], 1e-12 * squares[0])
