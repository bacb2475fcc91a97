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

MOST_SEGMENTS = 64
THREAD_WORK = 1.5e8  # rows × terms × (terms + 50): less does not pay for a thread
WORST_LOSS = 30  # how much worse a shared basis may condition a fold than its own would


@dataclass(frozen=True, eq=False)
class Segments:
    basis: Basis
    cuts: list[int]
    factors: list[Factor]  # between each two cuts

    @classmethod
    def of(cls, rows: Rows, needed: Iterable[Spans], basis: Basis, n_jobs: int) -> "Segments":
        """Cut `rows.order` where the needed spans begin and end, and reduce each piece."""
        cuts = sorted({cut for spans in needed for span in spans for cut in span})
        length, terms = cuts[-1] - cuts[0], len(basis.terms)
        threads = int(length * terms * (terms + 50) / THREAD_WORK)
        if len(cuts) > MOST_SEGMENTS:
            # Leave-one-out: this many balances the segments merged against the rows reduced anew.
            pieces = min(MOST_SEGMENTS, 1 + int(np.sqrt(length / terms)))
        else:
            pieces = min(8, threads, length // (16 * terms)) if len(cuts) == 2 else 0
        if pieces:
            cuts = [cuts[0] + length * piece // pieces for piece in range(pieces + 1)]
        n_jobs = n_jobs if threads > 1 else 1
        views = [Rows(rows.data, rows.order, (span,)) for span in pairwise(cuts)]
        return cls(basis, cuts, list(in_threads(lambda v: reduce(v, basis), views, n_jobs)))

    def factor(self, rows: Rows, degree: int) -> Factor:
        parts: list[Factor] = []
        ends: list[tuple[int, int]] = []
        for start, stop in rows.spans:
            first, last = bisect_left(self.cuts, start), bisect_right(self.cuts, stop) - 1
            if first < last:
                parts += self.factors[first:last]
                ends += [(start, self.cuts[first]), (self.cuts[last], stop)]
            else:
                ends.append((start, stop))
        if leftover := tuple(span for span in ends if span[0] < span[1]):
            parts.append(reduce(replace(rows, spans=leftover), self.basis.upto(degree)))
        return merge(parts, degree)


def suits(factor: Factor) -> bool:
    """Whether the rows lie close enough to the anchor that their powers lose no digits."""
    mean, deviation = factor.feature_moments()
    reach = WORST_LOSS ** (1 / factor.basis.terms.degree) - 1
    return not (factor.basis.terms.kinds.numeric & (abs(mean) > reach * deviation)).any()
