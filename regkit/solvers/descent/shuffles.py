"""NumPy's own permutations, several times as fast, since on few terms they rival SGD's steps."""

import numpy as np

from regkit.support.arrays import Array
from regkit.support.compiled import Kernel

DRAWN_AT_ONCE = 2**12  # 64-bit numbers, few enough to stay in the cache


class Shuffles:
    """The orders that `default_rng(seed).permutation(n)` gives, one call after another."""

    def __init__(self, seed: int) -> None:
        self._bits = np.random.default_rng(seed).bit_generator
        self._draws = np.zeros(0, np.uint32)  # drawn, and not used yet

    def shuffle(self, orders: Array) -> None:
        """Each row of (epochs, rows), in place."""
        epoch, index = 0, orders.shape[1] - 1
        while epoch < len(orders):
            if not len(self._draws):
                self._draws = np.asarray(self._bits.random_raw(DRAWN_AT_ONCE)).view(np.uint32)
            epoch, index, used = _SWAP(orders, epoch, index, self._draws)
            self._draws = self._draws[used:]


def _swap(orders: Array, epoch: int, index: int, draws: Array) -> tuple[int, int, int]:
    """Fisher and Yates: from the end down, swap each entry with a random one up to it.

    A draw's low bits name that one. If they name a later one, NumPy draws again; here the entry
    swaps with itself and stays, which spares the processor a branch that it cannot predict.
    Gives the epoch and the index that were reached, and how many draws that took.
    """
    used = 0
    while used < len(draws) and epoch < len(orders):
        order, mask = orders[epoch], 0
        while mask < index:
            mask = 2 * mask + 1
        while index > mask // 2 and used < len(draws):
            drawn = draws[np.uint64(used)] & mask
            here, other = np.uint64(index), np.uint64(min(drawn, index))
            order[here], order[other] = order[other], order[here]
            index -= drawn <= index
            used += 1
        if index == 0:
            epoch, index = epoch + 1, len(order) - 1
    return epoch, index, used


_SWAP = Kernel(_swap)
