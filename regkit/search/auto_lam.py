"""`lam=auto`: one log grid for each penalty, from the training rows at the highest degree."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regkit.config.schema import Trial
from regkit.config.trial import l1_share, preparation
from regkit.errors import RegkitError
from regkit.linalg.design import Design
from regkit.models.fitting import Fitter, Pool
from regkit.support.threads import single_threaded_blas

GRID_SIZE = 30


def with_auto_lams(trials: list[Trial], pool: Pool) -> list[Trial]:
    waiting = [trial for trial in trials if trial.lam == "auto"]
    if not waiting:
        return trials
    fitter = Fitter(pool, pool.needed[0], degree=pool.degree)
    try:
        with single_threaded_blas(), np.errstate(all="ignore"):
            grids = {
                penalty: _grid([trial for trial in waiting if trial.penalty == penalty], fitter)
                for penalty in {trial.penalty for trial in waiting}
            }
    except OverflowError as error:
        raise RegkitError(f"lam=auto at degree={pool.degree}: {error}.") from None
    return [
        replace(trial, lam=lam)
        for trial in trials
        for lam in (grids[trial.penalty] if trial.lam == "auto" else [trial.lam])
    ]


def _grid(trials: Sequence[Trial], fitter: Fitter) -> list[float]:
    degree = max(1, *(trial.degree for trial in trials))
    kinds = {(preparation(t), l1_share(t)): replace(t, degree=degree) for t in trials}
    tops, bottoms = zip(
        *(_ends(fitter.design(t), l1_share(t)) for t in kinds.values()), strict=True
    )
    # Three digits are easy to retype. The margin keeps the rounded top above the true one.
    values = np.geomspace(1.006 * max(tops), min(bottoms), GRID_SIZE)
    return [float(f"{value:.3g}") for value in values]


def _ends(design: Design, rho: float) -> tuple[float, float]:
    pull = float(abs(design.a.T @ design.z).max(initial=0))
    if not pull:
        return 1.0, 1e-4
    if rho:
        zeroing = 2 * pull / rho
        return zeroing, zeroing * (1e-3 if design.a.shape[1] > len(design.rows) else 1e-4)
    squares = design.svd[1] ** 2
    return 10 * squares[0], max(1e-4 * squares[-1], 1e-12 * squares[0])
