"""Terms of centred, scaled features: the well-conditioned basis that regkit computes in."""

from dataclasses import dataclass

import numpy as np

from regkit.linalg.polynomial import Terms, terms_of
from regkit.linalg.rows import Rows, block_size
from regkit.support.arrays import Array, or_one

# Rows that place a basis. It need only be roughly centred, and a line hardly needs that.
SAMPLED_ROWS = 1024
SAMPLED_ROWS_FOR_A_LINE = 256
ANCHOR_STEPS = 256  # in a unit: an anchor of so few bits subtracts exactly
ROW_MAJOR_ABOVE = 16  # features; fewer are as quick to transpose


@dataclass(frozen=True, eq=False)
class Basis:
    """The terms of u = (x − anchor) / unit. Units are powers of two, so dividing is exact."""

    terms: Terms
    anchor: Array  # (features,)
    unit: Array  # (features,)

    @classmethod
    def around(cls, rows: Rows, degree: int, centred: bool) -> "Basis":
        """A basis in which these rows lie roughly within ±1. Indicators stay 0 and 1."""
        terms = terms_of(rows.data.kinds, degree)
        is_numeric = terms.kinds.numeric
        wanted = SAMPLED_ROWS if degree > 1 else SAMPLED_ROWS_FOR_A_LINE
        x = rows.sample(min(wanted, block_size(len(terms.kinds)))).x
        least, greatest = x.min(axis=0), x.max(axis=0)
        if not centred:
            return cls(terms, np.zeros_like(least), _power_of_two(np.maximum(-least, greatest)))
        unit = _power_of_two((greatest - least) / 2)
        mean_in_steps = x.sum(axis=0) / unit * (ANCHOR_STEPS / len(x))
        anchor = np.round(mean_in_steps) * (unit / ANCHOR_STEPS)
        anchor = np.where(least == greatest, least, anchor)  # a constant becomes exactly 0
        if degree == 1 and (abs(anchor) <= x.std(axis=0))[is_numeric].all():
            anchor[:] = 0  # nothing would be gained, and BLAS can then read the rows as they are
        return cls(terms, anchor * is_numeric, np.where(is_numeric, unit, 1.0))

    @property
    def is_plain(self) -> bool:
        """Whether the terms are the features themselves, but for their units."""
        return self.terms.degree == 1 and not self.anchor.any()

    def upto(self, degree: int) -> "Basis":
        if degree == self.terms.degree:
            return self
        return Basis(terms_of(self.terms.kinds, degree), self.anchor, self.unit)

    def expand(self, x: Array, extra_columns: int = 0) -> Array:
        """The terms of the rows x, (rows, terms), and after them columns for the caller to fill."""
        n_features = len(self.anchor)
        # Products want each term contiguous. Without any, the rows' own layout saves a transpose.
        by_row = self.terms.degree == 1 and n_features > ROW_MAJOR_ABOVE
        shape = len(x), len(self.terms) + extra_columns
        values = np.empty(shape, order="C" if by_row else "F").T  # (terms, rows)
        if self.terms.degree:
            linear = values[1 : 1 + n_features]
            np.subtract(x.T, self.anchor[:, None], out=linear)
            linear *= 1 / self.unit[:, None]
        return self.terms.fill(values).T

    def plain(self, polynomial: Array) -> Array:
        """Polynomials (terms, columns) in plain powers of the data's own units."""
        if self.anchor.any():
            polynomial = self.terms.shift(-self.anchor / self.unit) @ polynomial
        return np.asarray(polynomial / self.terms.at(self.unit)[:, None])

    def evaluate(self, x: Array, polynomial: Array) -> Array:
        """(rows, ...) values of polynomials (terms, ...), a block of rows at a time."""
        flat = polynomial.reshape(len(polynomial), -1)
        if self.is_plain:
            sums = x @ (flat[1:] / self.unit[:, None]) + flat[0]
            return np.reshape(sums, (len(x), *polynomial.shape[1:]))
        values = np.empty((len(x), flat.shape[1]))
        size = block_size(len(self.terms))
        for start in range(0, len(x), size):
            np.matmul(self.expand(x[start : start + size]), flat, out=values[start : start + size])
        return values.reshape(len(x), *polynomial.shape[1:])


def _power_of_two(size: Array) -> Array:
    """The next one above each size."""
    power: Array = np.ldexp(1.0, np.frexp(or_one(size))[1])
    return power
