"""Terms of centred, scaled features: the well-conditioned basis that regkit computes in."""

from dataclasses import dataclass

import numpy as np

from regkit.linalg.polynomial import Terms, terms_of
from regkit.linalg.rows import Rows, block_size
from regkit.support.arrays import Array, or_one


@dataclass(frozen=True, eq=False)
class Basis:
    """The terms of u = (x − anchor) / unit. Units are powers of two, so dividing is exact."""

    terms: Terms
    anchor: Array
    unit: Array

    @classmethod
    def around(cls, rows: Rows, degree: int, centred: bool) -> "Basis":
        """A basis in which these rows lie roughly within ±1. Indicators stay 0 and 1."""
        terms = terms_of(rows.data.kinds, degree)
        x = rows.sample(min(1024 if degree > 1 else 256, block_size(len(terms.kinds)))).x
        least, greatest = x.min(axis=0), x.max(axis=0)
        if not centred:
            return cls(terms, np.zeros_like(least), _power_of_two(np.maximum(-least, greatest)))
        unit = _power_of_two((greatest - least) / 2)
        # An anchor of few bits subtracts exactly; a constant feature becomes exactly 0.
        anchor = np.round(x.sum(axis=0) / unit * (256 / len(x))) * (unit / 256)
        anchor = np.where(least == greatest, least, anchor)
        if degree == 1 and (abs(anchor) <= x.std(axis=0))[terms.kinds.numeric].all():
            anchor[:] = 0  # nothing would be gained, and BLAS can then read the rows as they are
        return cls(terms, anchor * terms.kinds.numeric, np.where(terms.kinds.numeric, unit, 1.0))

    @property
    def is_plain(self) -> bool:
        """Whether the terms are the features themselves, but for their units."""
        return self.terms.degree == 1 and not self.anchor.any()

    def upto(self, degree: int) -> "Basis":
        if degree == self.terms.degree:
            return self
        return Basis(terms_of(self.terms.kinds, degree), self.anchor, self.unit)

    def expand(self, x: Array, spare: int = 0) -> Array:
        """(rows, terms + spare); the spare columns are the caller's to fill."""
        width = len(self.anchor)
        # Products want each term contiguous. Without any, the rows' own layout saves a transpose.
        by_row = self.terms.degree == 1 and width > 16
        values = np.empty((len(x), len(self.terms) + spare), order="C" if by_row else "F").T
        if self.terms.degree:
            linear = values[1 : 1 + width]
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
    power: Array = np.ldexp(1.0, np.frexp(or_one(size))[1])
    return power
