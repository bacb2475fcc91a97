"""Rows reduced to a factor R with RᵀR = [B y]ᵀ[B y], for the terms B of a basis."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regkit.linalg.basis import Basis
from regkit.linalg.rows import Rows, block_size
from regkit.support.arrays import Array, column_norms, or_one

# Rows × columns². Below it, NumPy's QR is done before SciPy would have been imported.
WORTH_IMPORTING_SCIPY = 2e6
# The largest condition number for Cholesky. Squared, it leaves a relative error near 1e-9.
GRAM_CONDITION = 5e3
# A block is reduced together with the triangle so far, so it should be much taller than that.
FEWEST_BLOCK_ROWS_PER_COLUMN = 4
FEWEST_GRAM_ROWS = 4096  # at once, for BLAS to reach its speed
QR_PANEL = 16  # columns that LAPACK reflects at once


@dataclass(frozen=True, eq=False)
class Factor:
    """A rotation [r z] of the rows [B y], which stands in for them in any sum of squares.

    For any coefficients v, ‖r·v − z‖ = ‖B·v − y‖. Each row counts by its weight, and n is the
    total weight.

    Only the first row has an entry under the constant term. That row is ±√n times the means, and
    the other rows describe the centred data. With more rows than columns the factor is upper
    triangular, and its leading block is the factor of a lower degree.
    """

    basis: Basis
    matrix: Array  # (at most terms + targets, terms + targets)
    triangular: bool

    @property
    def r(self) -> Array:
        return self.matrix[:, : len(self.basis.terms)]

    @property
    def z(self) -> Array:
        return self.matrix[:, len(self.basis.terms) :]

    @property
    def total_weight(self) -> float:
        return float(self.matrix[0, 0] ** 2)

    def squared_errors(self, polynomial: Array) -> Array:
        """‖B·v − y‖², (trials, targets), for polynomials v (leading terms, trials, targets)."""
        n_terms, n_trials, n_targets = polynomial.shape
        flat = polynomial.reshape(n_terms, -1)
        # A lasso on wide data uses few of its terms.
        used = flat.any(axis=1) if n_terms > 2 * len(self.matrix) else slice(None)
        fitted = self.matrix[:, :n_terms][:, used] @ flat[used]
        residual = fitted.reshape(-1, n_trials, n_targets) - self.z[:, None]
        errors: Array = np.einsum("ikt,ikt->kt", residual, residual)
        return errors

    def feature_moments(self) -> tuple[Array, Array]:
        """The mean and standard deviation of each feature, in the basis's units."""
        linear, root_n = self.matrix[:, 1 : 1 + len(self.basis.anchor)], self.matrix[0, 0]
        return linear[0] / root_n, column_norms(linear[1:]) / abs(root_n)

    def columns_upto(self, degree: int) -> Array:
        if degree == self.basis.terms.degree:
            return self.matrix
        return np.hstack([self.matrix[:, : self.basis.terms.counts[degree]], self.z])


def reduce(rows: Rows, basis: Basis) -> Factor:
    """The factor of these rows. Memory stays at one block of rows beside it."""
    n_terms, n_targets = len(basis.terms), rows.data.y.shape[1]
    width = n_terms + n_targets

    def blocks() -> Iterable[Array]:
        size = max(block_size(width), FEWEST_BLOCK_ROWS_PER_COLUMN * width)
        for x, y, weights in rows.blocks(size):
            block = basis.expand(x, extra_columns=n_targets)
            block[:, n_terms:] = y
            if weights is not None:
                block *= np.sqrt(weights)[:, None]
            yield block

    def gram() -> Array:
        if basis.is_plain and rows.data.weights is None:
            size = max(block_size(width), FEWEST_GRAM_ROWS)
            sums = sum(_plain_gram(x, y) for x, y, _ in rows.blocks(size))
            units = np.concatenate([[1], basis.unit, np.ones(n_targets)])
            return np.asarray(sums / np.outer(units, units))
        return np.asarray(sum(block.T @ block for block in blocks()))

    return _factor(basis, blocks, gram, len(rows), width)


def merge(factors: Sequence[Factor], degree: int) -> Factor:
    """The factor of all their rows together, up to `degree`: stack them, and reduce the stack."""
    if len(factors) == 1 and degree == factors[0].basis.terms.degree:
        return factors[0]
    stack = np.concatenate([factor.columns_upto(degree) for factor in factors])
    basis = factors[0].basis.upto(degree)
    return _factor(basis, lambda: [stack], lambda: stack.T @ stack, *stack.shape)


def _factor(
    basis: Basis,
    blocks: Callable[[], Iterable[Array]],
    gram: Callable[[], Array],
    height: int,
    width: int,
) -> Factor:
    """Of a (height, width) matrix, which can be read as blocks of rows or as its Gram matrix."""
    if height < width:  # no triangle would be smaller than the rows themselves
        (block,) = blocks()
        return Factor(basis, _reflect_constant(block), triangular=False)
    is_large = height * width**2 > WORTH_IMPORTING_SCIPY
    r: Any = _cholesky(gram()) if is_large else None
    if r is None:
        for block in blocks():
            stack = block if r is None else np.concatenate([r, block])
            r = _recursive_qr(stack) if is_large else np.linalg.qr(stack, mode="r")
    return Factor(basis, r, triangular=True)


def _plain_gram(x: Array, y: Array) -> Array:
    """Of [1 x y], without copying x."""
    rest = np.column_stack([np.ones(len(y)), y])
    of_rest, of_x = [0, *range(-y.shape[1], 0)], slice(1, -y.shape[1])
    gram = np.empty((x.shape[1] + rest.shape[1],) * 2)
    gram[of_x, of_x] = x.T @ x
    gram[np.ix_(of_rest, of_rest)] = rest.T @ rest
    gram[of_rest, of_x] = rest.T @ x
    gram[of_x, of_rest] = gram[of_rest, of_x].T
    return gram


def _cholesky(gram: Array) -> Array | None:
    """Far faster than QR, but it squares the condition number: None unless that is safe."""
    from scipy.linalg.lapack import dpotrf, dtrcon

    norms = or_one(np.sqrt(gram.diagonal()))
    r, failed = dpotrf((gram / np.outer(norms, norms)).T, overwrite_a=True)
    if failed:
        return None
    inverse_condition = dtrcon(r)[0]
    return r * norms if inverse_condition * GRAM_CONDITION > 1 else None


def _recursive_qr(tall: Array) -> Array:
    """On tall blocks it is twice as fast as NumPy's."""
    from scipy.linalg.lapack import dgeqrt

    packed: Array = dgeqrt(min(QR_PANEL, tall.shape[1]), tall)[0]
    return np.triu(packed[: tall.shape[1]])


def _reflect_constant(block: Array) -> Array:
    """One Householder step, in place: the constant's column gathers into the first row."""
    mirror = block[:, 0].copy()
    mirror[0] += np.copysign(np.linalg.norm(mirror), mirror[0])
    along_mirror = (mirror @ block) * (2 / (mirror @ mirror))
    size = block_size(block.shape[1])
    for start in range(0, len(block), size):
        block[start : start + size] -= mirror[start : start + size, None] * along_mirror
    block[1:, 0] = 0
    return block
