"""One pass over the rows gives the factor of any fold: merge the segments that it covers."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from regkit.linalg.basis import Basis
from regkit.linalg.factor import Factor, merge, reduce
from regkit.linalg.rows import Rows, Spans
from regkit.support.threads import in_threads

MOST_SEGMENTS = 64  # each keeps a factor in memory
THREAD_WORK = 1.5e8  # rows × terms × (terms + 50): less does not pay for a thread
# A lone fit is cut up only for threads, into pieces so tall that merging them costs little.
MOST_PIECES_FOR_THREADS = 8
FEWEST_ROWS_PER_TERM = 16
WORST_LOSS = 30  # how much worse a shared basis may condition a fold than its own would


@dataclass(frozen=True, eq=False)
class Segments:
    """The training rows in consecutive pieces, each reduced in the same basis."""

    basis: Basis
    cuts: list[int]  # positions in the rows' order
    factors: list[Factor]  # between each two cuts

    @classmethod
    def of(cls, rows: Rows, needed: Iterable[Spans], basis: Basis, n_jobs: int) -> "Segments":
        """Cut `rows.order` where the needed spans begin and end, and reduce each piece.

        The cuts do not depend on `n_jobs`, so neither does any digit.
        """
        cuts = sorted({cut for spans in needed for span in spans for cut in span})
        n_rows, n_terms = cuts[-1] - cuts[0], len(basis.terms)
        useful_threads = int(n_rows * n_terms * (n_terms + 50) / THREAD_WORK)
        n_even = 0  # even pieces to cut instead
        if len(cuts) > MOST_SEGMENTS:
            # Leave-one-out: this many balances the segments merged against the rows reduced anew.
            n_even = min(MOST_SEGMENTS, 1 + int(np.sqrt(n_rows / n_terms)))
        elif len(cuts) == 2:
            tall_pieces = n_rows // (FEWEST_ROWS_PER_TERM * n_terms)
            n_even = min(MOST_PIECES_FOR_THREADS, useful_threads, tall_pieces)
        if n_even:
            cuts = [cuts[0] + n_rows * piece // n_even for piece in range(n_even + 1)]
        n_jobs = n_jobs if useful_threads > 1 else 1
        pieces = [Rows(rows.data, rows.order, (span,)) for span in pairwise(cuts)]
        factors = in_threads(lambda piece: reduce(piece, basis), pieces, n_jobs)
        return cls(basis, cuts, list(factors))

    def factor(self, rows: Rows, degree: int) -> Factor:
        """Of these rows: the segments that lie within them, merged with the rows left over."""
        parts: list[Factor] = []
        ends: list[tuple[int, int]] = []
        for start, stop in rows.spans:
            first_cut = bisect_left(self.cuts, start)
            last_cut = bisect_right(self.cuts, stop) - 1
            if first_cut < last_cut:
                parts += self.factors[first_cut:last_cut]
                ends += [(start, self.cuts[first_cut]), (self.cuts[last_cut], stop)]
            else:
                ends.append((start, stop))
        if leftover := tuple((start, stop) for start, stop in ends if start < stop):
            parts.append(reduce(replace(rows, spans=leftover), self.basis.upto(degree)))
        return merge(parts, degree)


def is_near_anchor(factor: Factor) -> bool:
    """Whether the factor's rows lie close enough to its anchor that their powers keep their digits.

    Powers about a point d standard deviations from the mean are about (1 + d)^degree times worse
    conditioned than powers about the mean.
    """
    terms = factor.basis.terms
    mean, deviation = factor.feature_moments()
    farthest = WORST_LOSS ** (1 / terms.degree) - 1
    return not (terms.kinds.numeric & (abs(mean) > farthest * deviation)).any()
