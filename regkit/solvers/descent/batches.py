"""The rows that descent steps through, epoch after epoch, in bounded memory."""

from collections.abc import Iterator

import numpy as np

from regkit.linalg.design import Design
from regkit.linalg.rows import Block, block_size
from regkit.solvers.descent.landscape import Landscape
from regkit.support.arrays import Array

KEPT_ELEMENTS = 2**23  # a larger Φ is expanded anew in every epoch


class Batches:
    def __init__(self, design: Design, landscape: Landscape, size: int, shuffle: bool) -> None:
        self.design, self.rows = design, len(design.rows)
        self.whole = size == self.rows
        self.per_epoch = -(-self.rows // size)
        self.shares = np.array([size, self.rows % size or size]) / self.rows  # of the penalty
        self._random = np.random.default_rng(design.seed) if shuffle and not self.whole else None
        self._kept: tuple[Array, Array] | None = None
        if self.whole:
            # The factor has the gradient of all the rows, at a cost that does not depend on them.
            self._kept = landscape.phi, landscape.z
        elif self.rows * design.count <= KEPT_ELEMENTS:
            self._kept = (
                np.empty((self.rows, design.count)),
                np.empty((self.rows, design.z.shape[1])),
            )
            step = block_size(design.count)
            for start in range(0, self.rows, step):
                part = slice(start, start + step)
                self._kept[0][part], self._kept[1][part] = self._weighted(design.rows.take(part))
        self.size = len(landscape.phi) if self.whole else size
        self.epoch_rows = self.size if self.whole else self.rows

    def sharpest_row(self) -> float:
        if self.whole:
            return 0.0
        blocks = self.design.rows.blocks(block_size(self.design.count))
        parts = [self._kept] if self._kept else map(self._weighted, blocks)
        return max(float(np.einsum("ij,ij->i", phi, phi).max()) for phi, _ in parts)

    def next_epochs(self, count: int) -> Iterator[tuple[Array, Array, Array, slice]]:
        """Φ, y, orders (epochs, rows) of their rows, and which of the `count` epochs those are."""
        orders = np.tile(np.arange(self.epoch_rows), (count, 1))
        if self._random:
            self._random.permuted(orders, axis=1, out=orders)
        if self._kept:
            yield *self._kept, orders, slice(0, count)
            return
        step = self.size * -(-block_size(self.design.count) // self.size)
        for epoch, order in enumerate(orders):
            for start in range(0, self.rows, step):
                phi, y = self._weighted(self.design.rows.take(order[start : start + step]))
                in_turn = np.arange(len(y))[None]
                yield np.ascontiguousarray(phi), y, in_turn, slice(epoch, epoch + 1)

    def _weighted(self, block: Block) -> tuple[Array, Array]:
        phi = self.design.terms(block.x)
        if block.weights is None:
            return phi, np.require(block.y, float, ["C", "W"])
        root = np.sqrt(block.weights)[:, None]
        return phi * root, block.y * root
