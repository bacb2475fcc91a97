"""The rows that descent steps through, epoch after epoch, in bounded memory."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from regkit.linalg.design import Design
from regkit.linalg.rows import Block, block_size
from regkit.solvers.descent.objective import Objective
from regkit.solvers.descent.shuffles import Shuffles
from regkit.support.arrays import Array

KEPT_ELEMENTS = 2**25  # 256 MB; a larger Φ is expanded anew in every epoch


class Batches:
    """Each row is multiplied by the root of its weight, so the steps need know of no weights.

    Attributes
    ----------
    size, epoch_rows
        The rows stepped through in a batch and in an epoch. A full batch steps through the factor.
    per_epoch
        Batches in an epoch.
    penalty_shares
        (2,): the share of the penalty that goes with a usual batch, and with the last one.
    """

    def __init__(self, design: Design, objective: Objective, size: int, shuffle: bool) -> None:
        self.design, self.n_rows = design, len(design.rows)
        self.full_batch = size == self.n_rows
        self.per_epoch = ceil(self.n_rows / size)
        self.penalty_shares = np.array([size, self.n_rows % size or size]) / self.n_rows
        self._block_size = block_size(design.n_terms)
        self._shuffles: Shuffles | None = None
        self._kept: tuple[Array, Array] | None = None  # Φ and y
        if self.full_batch:
            # The factor has the gradient of all the rows, at a cost that does not depend on them.
            self._kept = objective.phi, objective.z
            self.size = self.epoch_rows = len(objective.phi)
            return
        self.size, self.epoch_rows = size, self.n_rows
        if shuffle:
            self._shuffles = Shuffles(design.seed)
        if self.n_rows * design.n_terms <= KEPT_ELEMENTS:
            self._kept = self._all_weighted()

    def sharpest_row(self) -> float:
        """The largest ‖φ‖² of a row, which is the curvature of that row's own loss."""
        if self.full_batch:
            return 0.0
        blocks = self.design.rows.blocks(self._block_size)
        parts = [self._kept] if self._kept else map(self._weighted, blocks)
        return max(float(np.einsum("ij,ij->i", phi, phi).max()) for phi, _ in parts)

    def next_epochs(self, n_epochs: int) -> Iterator[tuple[Array, Array, Array, int]]:
        """Φ, y, orders (epochs, rows) of their rows, and which of `n_epochs` is the first."""
        orders = np.tile(np.arange(self.epoch_rows, dtype=np.uint32), (n_epochs, 1))
        if self._shuffles:
            self._shuffles.shuffle(orders)
        if self._kept:
            yield *self._kept, orders, 0
            return
        at_once = self.size * ceil(self._block_size / self.size)  # no batch is cut in two
        for epoch, order in enumerate(orders):
            for start in range(0, self.n_rows, at_once):
                phi, y = self._weighted(self.design.rows.take(order[start : start + at_once]))
                in_turn = np.arange(len(y), dtype=np.uint32)[None]
                yield np.ascontiguousarray(phi), y, in_turn, epoch

    def _all_weighted(self) -> tuple[Array, Array]:
        phi = np.empty((self.n_rows, self.design.n_terms))
        y = np.empty((self.n_rows, self.design.z.shape[1]))
        for start in range(0, self.n_rows, self._block_size):
            part = slice(start, start + self._block_size)
            phi[part], y[part] = self._weighted(self.design.rows.take(part))
        return phi, y

    def _weighted(self, block: Block) -> tuple[Array, Array]:
        phi = self.design.terms(block.x)
        if block.weights is None:
            return phi, np.require(block.y, float, ["C", "W"])
        root = np.sqrt(block.weights)[:, None]
        return phi * root, block.y * root
