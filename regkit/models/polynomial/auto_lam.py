"""`lam=auto`: one log grid for each penalty, from the training rows at the highest degree."""

import numpy as np

from regkit.config.trial import Trial
from regkit.errors import RegkitError
from regkit.linalg.controls import partial_out
from regkit.models.folds import Fold, TrainingSet
from regkit.models.polynomial.factors import design_of, scaling_rule, top_degree
from regkit.models.polynomial.many_levels import ridge_of
from regkit.solvers.penalty import l1_share

GRID_SIZE = 30
# Under L1, the smallest λ as a share of the largest. With more terms than rows, the fit
# interpolates sooner.
L1_RANGE = 1e-4
L1_RANGE_WHEN_WIDE = 1e-3
# Ridge shrinks a direction by s² / (s² + λ), so λ matters where it is near some s².
RIDGE_TOP = 10  # times the largest s²: every direction has lost nine tenths
RIDGE_BOTTOM = 1e-4  # times the smallest: none has lost anything that shows
RIDGE_RANGE = 1e-12  # times the largest, at least, or the grid would be too coarse


def auto_lams(training: TrainingSet, penalty: str) -> list[float]:
    """One grid spans what any of the waiting trials needs, so that all can be compared on it."""
    waiting = [
        trial
        for trial in training.trials
        if "degree" in trial.parameters and (trial.lam, trial.penalty) == ("auto", penalty)
    ]
    degree, fold = top_degree(waiting), training.fold()
    distinct = {(scaling_rule(t), l1_share(t)): t.replace(degree=degree) for t in waiting}
    try:
        ends = [_ends(fold, trial) for trial in distinct.values()]
    except OverflowError as error:
        raise RegkitError(f"lam=auto at degree={degree}: {error}.") from None
    largest, smallest = zip(*ends, strict=True)
    return log_grid(max(largest), min(smallest))


def log_grid(largest: float, smallest: float) -> list[float]:
    # Three digits are easy to retype. The margin keeps the rounded top above the true one.
    return [float(f"{value:.3g}") for value in np.geomspace(1.006 * largest, smallest, GRID_SIZE)]


def _ends(fold: Fold, trial: Trial) -> tuple[float, float]:
    """The largest and the smallest λ worth trying."""
    if ridge := ridge_of(fold, trial):  # among many levels, their counts spare a factor
        explains_something = ridge.gram.z[ridge.gram.varies][1:].any()
        if explains_something and (ends := ridge.extreme_squares()):
            return _ridge_ends(*ends)
    design = partial_out(design_of(fold, trial))
    correlation = float(abs(design.a.T @ design.z).max(initial=0))
    if not correlation:  # every λ gives the same fit
        return 1.0, 1e-4
    if rho := l1_share(trial):
        zeroing = 2 * correlation / rho  # from this λ up, every weight is 0
        is_wide = design.a.shape[1] > len(design.rows)
        return zeroing, zeroing * (L1_RANGE_WHEN_WIDE if is_wide else L1_RANGE)
    squares = design.svd[1] ** 2
    return _ridge_ends(squares[0], squares[-1])


def _ridge_ends(largest: float, smallest: float) -> tuple[float, float]:
    """From the extremes of s²."""
    return RIDGE_TOP * largest, max(RIDGE_BOTTOM * smallest, RIDGE_RANGE * largest)
