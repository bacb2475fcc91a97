"""`stop=validation`: step on most of a fit's rows, and keep the weights that suit the rest best.

A solver sees only the rows that it is to fit, so a fold's held rows and the test rows play no part.
"""

from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from regkit.config.trial import Trial
from regkit.errors import RegkitError
from regkit.linalg.design import Design
from regkit.linalg.factor import Factor, reduce
from regkit.linalg.rows import Rows
from regkit.support.arrays import Array


def refuse_too_few_rows(trial: Trial, fewest_rows: int, most_rows: int) -> None:
    if trial.stop == "validation" and _count_aside(fewest_rows, trial.stop_size) == fewest_rows:
        raise RegkitError(
            f"stop=validation with stop_size={trial.stop_size:g} would set aside every row of a"
            f" fit that has {fewest_rows:,}. Lower stop_size, or add rows."
        )


def set_aside(design: Design, share: float) -> tuple[Design, Factor]:
    """The design of the rows to step on, and the factor of the others.

    The terms keep the scaling of all the rows, so the weights mean the same in both designs.
    """
    basis = design.factor.basis.upto(max(design.degree, 1))
    stepped, aside = _divide(design.rows, share, design.seed)
    factor = reduce(stepped, basis)
    scaled_terms = design.polynomial(np.eye(design.n_terms)[:, :, None])[:, :, 0]  # in `basis`
    matrix = factor.r[:, : design.n_terms] @ scaled_terms
    scaling = replace(design.scaling, rows=stepped, factor=factor, matrix=matrix)
    return Design(scaling, design.degree, design.seed), reduce(aside, basis)


def _divide(rows: Rows, share: float, seed: int) -> tuple[Rows, Rows]:
    """The last rows to be dealt are set aside: the latest in time, or else a random draw."""
    dealt, groups = rows.index, rows.data.groups
    if rows.order is not None:
        dealt = np.concatenate([rows.order[start:stop] for start, stop in rows.spans])
    if not rows.data.in_order and np.array_equal(dealt, rows.index):  # no split shuffled them
        dealt = np.random.default_rng([seed, 6]).permutation(dealt)
    cut = len(dealt) - _count_aside(len(dealt), share)
    if groups is not None:
        # Each group gathers where it first appears, and the cut moves to the nearest edge.
        _, firsts, group = np.unique(groups[dealt], return_index=True, return_inverse=True)
        dealt = dealt[np.argsort(firsts[group], kind="stable")]
        if len(edges := 1 + np.flatnonzero(np.diff(groups[dealt]))):
            cut = int(edges[np.argmin(abs(edges - cut))])
    return (
        replace(rows, order=dealt, spans=((0, cut),)),
        replace(rows, order=dealt, spans=((cut, len(dealt)),)),
    )


def _count_aside(n_rows: int, share: float) -> int:
    return max(ceil(round(n_rows * share, 9)), 1)


@dataclass
class Best:
    """The epoch so far with the least error on the rows set aside. The start is epoch 0."""

    w: Array  # (terms, targets)
    patience: int
    error: float = np.inf
    epoch: int = 0
    is_final: bool = False  # whether `patience` epochs have passed without a better one

    def follow(self, first_epoch: int, errors: Array, weights: Array) -> int | None:
        """Go through these epochs' errors and weights (terms, epochs, targets).

        Gives the index of the epoch at which patience runs out, if it does.
        """
        epochs = first_epoch + np.arange(len(errors))
        least_before = np.fmin.accumulate(np.append(self.error, errors[:-1]))
        best_epochs = np.maximum.accumulate(np.where(errors < least_before, epochs, self.epoch))
        is_impatient = epochs - best_epochs >= self.patience
        self.is_final = bool(is_impatient.any())
        last = int(is_impatient.argmax()) if self.is_final else -1
        self.epoch = int(best_epochs[last])
        if (at := self.epoch - first_epoch) >= 0:
            self.w, self.error = weights[:, at].copy(), errors[at]
        return last if self.is_final else None
