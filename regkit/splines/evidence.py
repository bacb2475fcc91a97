"""Ridge regression with a penalty for each term, and the penalties that maximise the evidence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from regkit.splines.design import Moments, Sample
from regkit.splines.groups import Group, Hyperprior, Kind, hyperprior, log_orders
from regkit.support.arrays import Array
from regkit.support.lazy import lazy

# A Gram matrix is rounded at about 1e-15 of its diagonal. No penalty and no noise is taken to be
# less than this share, so a Cholesky factor always exists and rounding is never taken for signal.
RESOLUTION = 1e-11
TOLERANCE = 0.1  # a step that promises less log evidence than this changes no prediction
MAX_STEP = 3.0  # in θ; the quadratic model is not trusted further
# The fixed-point step assumes more curvature than there is, and takes twice the iterations.
CURVATURE = 0.6
SMALL_MATRIX = 32  # below this size, splitting a triangular matrix costs more than it saves


class Ridge:
    """Minimise ‖y − Ub − Φw‖² + Σ wⱼ²/vⱼ, where U holds the first `n_unpenalized` terms.

    U is projected out of Φ and y once (Frisch–Waugh–Lovell), which leaves plain ridge regression
    and makes the evidence the restricted likelihood, REML.
    """

    def __init__(self, moments: Moments, n_unpenalized: int) -> None:
        self.moments = moments
        free, rest = slice(n_unpenalized), slice(n_unpenalized, None)
        values, vectors = np.linalg.eigh(moments.gram[free, free])
        independent = values > RESOLUTION * values[-1]
        # With B = `whitener`, the columns of U·Bᵀ are orthonormal.
        self.whitener = (vectors[:, independent] / np.sqrt(values[independent])).T
        self.terms_on_free = self.whitener @ moments.gram[free, rest]
        self.y_on_free = self.whitener @ moments.cross[free]

        self.gram = moments.gram[rest, rest] - self.terms_on_free.T @ self.terms_on_free
        self.cross = moments.cross[rest] - self.y_on_free @ self.terms_on_free
        self.total = moments.total - float(self.y_on_free @ self.y_on_free)
        self.residual_dof = max(moments.n_rows - len(self.whitener), 1)
        self.least_penalty = RESOLUTION * np.maximum(moments.gram.diagonal()[rest], moments.n_rows)

    def solve(self, penalties: Array) -> "Posterior":
        """For the penalties 1/v.

        In units of each weight's prior spread, u = w/√v, the system is A·u = √v·Φᵀy with
        A = I + √v·ΦᵀΦ·√v. With σ² at its best value, the log evidence is, but for a constant,
        −½·log det A − ½·(rows − rank U)·log σ².
        """
        spreads = np.maximum(penalties, self.least_penalty) ** -0.5
        system = self.gram * spreads
        system *= spreads[:, None]
        system.flat[:: len(spreads) + 1] += 1
        root = np.linalg.cholesky(system)
        _invert_lower(root)
        whitened = root @ (spreads * self.cross)
        floor = RESOLUTION * self.moments.total or 1.0  # a constant target has no scale
        noise = max(self.total - float(whitened @ whitened), floor) / self.residual_dof
        return Posterior(
            ridge=self,
            spreads=spreads,
            root=root,
            standardized=whitened @ root,
            term_dof=np.maximum(1 - np.einsum("ij,ij->j", root, root), 0),
            noise=noise,
            log_evidence=np.log(root.diagonal()).sum() - self.residual_dof / 2 * np.log(noise),
        )


@dataclass(frozen=True, eq=False)
class Posterior:
    """A solution of `Ridge`. The fields are of the penalised terms alone."""

    ridge: Ridge
    spreads: Array  # √v
    root: Array  # lower triangular, with rootᵀ·root = A⁻¹, which is u's covariance over σ²
    standardized: Array  # u
    term_dof: Array  # each term's effective degrees of freedom, 1 − (A⁻¹)ⱼⱼ
    noise: float  # σ²
    log_evidence: float

    @property
    def dof(self) -> float:
        return len(self.ridge.whitener) + float(self.term_dof.sum())

    @property
    def energy(self) -> Array:
        """u²/σ², whose expected value is `term_dof` if the prior is right."""
        energy: Array = self.standardized**2 / self.noise
        return energy

    def weights(self) -> Array:
        """Of all terms, the unpenalised first."""
        ridge, penalized = self.ridge, self.standardized * self.spreads
        free = (ridge.y_on_free - ridge.terms_on_free @ penalized) @ ridge.whitener
        return np.concatenate([free, penalized])

    def covariance_root(self) -> Array:
        """R such that σ²·RᵀR is the covariance of `weights()`."""
        ridge, root = self.ridge, self.root * self.spreads
        passed_on = -root @ ridge.terms_on_free.T @ ridge.whitener
        zeros = np.zeros((len(ridge.whitener), len(root)))
        return np.block([[ridge.whitener, zeros], [passed_on, root]])


def _invert_lower(matrix: Array) -> None:
    """In place, by halves. NumPy has no triangular inverse, and SciPy is slow to import."""
    if len(matrix) <= SMALL_MATRIX:
        matrix[:] = np.linalg.inv(matrix.T).T  # of an upper triangle, no rows are exchanged
        return
    half = len(matrix) // 2
    top, corner, bottom = matrix[:half, :half], matrix[half:, :half], matrix[half:, half:]
    _invert_lower(top)
    _invert_lower(bottom)
    np.negative(bottom @ (corner @ top), out=corner)


@dataclass(frozen=True, eq=False)
class Tuned:
    """Groups with their best θ, and the ridge solution that these give."""

    groups: list[Group]
    terms: Array  # the unpenalised, and then each group's
    spans: list[slice]  # of each group, among the penalised terms
    posterior: Posterior


def tune(
    sample: Sample,
    groups: Sequence[Group],
    group_terms: Sequence[Array],
    moments_of: Callable[[Array], Moments],
    max_steps: int,
) -> Tuned:
    """Move each group's θ toward the maximum of the evidence times the hyperprior."""
    free = sample.unpenalized_terms()
    terms = np.concatenate([free, *group_terms])
    ridge = Ridge(moments_of(terms), len(free))
    if not groups:
        return Tuned([], terms, [], ridge.solve(np.empty(0)))
    sizes = list(map(len, group_terms))
    search = _Search(
        covariates=log_orders(sample, terms[len(free) :]),
        starts=np.cumsum([0, *sizes[:-1]]),
        owners=np.repeat(np.arange(len(groups)), sizes),
        kinds=np.array([group.kind for group in groups]),
        prior=hyperprior(len(sample.basis.features)),
    )
    thetas = np.array([group.theta for group in groups])
    thetas, posterior = _climb(search, ridge, thetas, max_steps)
    spans = list(map(slice, search.starts.tolist(), np.cumsum(sizes).tolist()))
    variances = posterior.spreads**2 * (posterior.energy + 1 - posterior.term_dof)
    tuned = [
        group.after_fit(theta, own_terms, variances[span])
        for group, theta, own_terms, span in zip(groups, thetas, group_terms, spans, strict=True)
    ]
    return Tuned(tuned, terms, spans, posterior)


def _climb(
    search: "_Search", ridge: Ridge, thetas: Array, max_steps: int
) -> tuple[Array, Posterior]:
    """Newton's method, with the steps halved whenever one fails to raise the objective."""
    posterior = ridge.solve(search.penalties(thetas))
    objective, step_length = search.objective(thetas, posterior), 1.0
    for _ in range(max_steps):
        step, promise = search.newton_step(thetas, posterior)
        if promise * step_length < TOLERANCE:
            break
        trial_thetas = thetas + step_length * step
        trial = ridge.solve(search.penalties(trial_thetas))
        if (reached := search.objective(trial_thetas, trial)) > objective:
            thetas, posterior, objective = trial_thetas, trial, reached
        else:
            step_length /= 2
    return thetas, posterior


@dataclass(frozen=True, eq=False)
class _Search:
    """The objective as a function of the thetas, (groups, 1 + MAX_FACTORS), and a step up it."""

    covariates: Array  # for each term, what its group's θ is multiplied by
    starts: Array  # each group's first term
    owners: Array  # each term's group
    kinds: Array  # each group's kind
    prior: Hyperprior

    def penalties(self, thetas: Array) -> Array:
        penalties: Array = np.exp(-(self.covariates * thetas[self.owners]).sum(axis=1))
        return penalties

    def objective(self, thetas: Array, posterior: Posterior) -> float:
        """The log evidence plus the log hyperprior, with each kind's centre at its best."""
        own, shared = self.prior.own_sd**-2, self.prior.shared_sd**-2
        counts = np.bincount(self.kinds, minlength=len(Kind))[:, None]
        centres = (own * self._by_kind(thetas) + shared * self.prior.mean) / (own * counts + shared)
        misfit = (own[self.kinds] * (thetas - centres[self.kinds]) ** 2).sum()
        misfit += (shared * (centres - self.prior.mean) ** 2).sum()
        return posterior.log_evidence - float(misfit) / 2

    def newton_step(self, thetas: Array, posterior: Posterior) -> tuple[Array, float]:
        """A step for each group, and the gain that it promises.

        The log evidence has the slope ½(uⱼ²/σ² − dofⱼ) in log vⱼ. Its curvature is modelled as
        diagonal, and such that a group with one parameter and no hyperprior would take the
        fixed-point step of MacKay and of Fellner and Schall, v ← v·‖u‖²/(σ²·dof). Each group then
        has a Gaussian likelihood for θ, with precision J and natural parameter b. Under the
        hyperprior, that is a random-effects model: solve for the kinds' centres, then the groups.
        """
        energy, dof = posterior.energy, posterior.term_dof
        ratio = (self._by_group(energy) + RESOLUTION) / (self._by_group(dof) + RESOLUTION)
        log_ratio = np.log(np.maximum(ratio, np.exp(-2 * MAX_STEP)))
        log_ratio[log_ratio == 0] = RESOLUTION
        curvature = CURVATURE * dof / 2 * (np.expm1(log_ratio) / log_ratio)[self.owners]
        z = self.covariates
        j = self._by_group(curvature[:, None, None] * z[:, :, None] * z[:, None, :])
        b = j @ thetas[:, :, None] + self._by_group(z * (energy - dof)[:, None] / 2)[:, :, None]

        own, shared = self._precisions
        covariance = np.linalg.inv(j + own)
        pooling = own @ covariance
        centres = np.linalg.solve(
            self._by_kind(pooling @ j) + shared,
            self._by_kind(pooling @ b) + shared @ self.prior.mean[:, :, None],
        )
        step = (covariance @ (b + own @ centres[self.kinds]))[:, :, 0] - thetas
        promise = float(np.einsum("gi,gij,gj->", step, j + own, step)) / 2
        return step / np.maximum(abs(step).max(axis=1, keepdims=True) / MAX_STEP, 1), promise

    @lazy
    def _precisions(self) -> tuple[Array, Array]:
        """The hyperprior's diagonal matrices: one for each group, and one for each kind."""
        identity = np.eye(self.prior.mean.shape[1])
        own, shared = self.prior.own_sd[self.kinds], self.prior.shared_sd
        return own[:, :, None] ** -2 * identity, shared[:, :, None] ** -2 * identity

    def _by_group(self, values: Array) -> Array:
        return np.add.reduceat(values, self.starts)

    def _by_kind(self, values: Array) -> Array:
        sums = np.zeros((len(self.prior.mean), *values.shape[1:]))
        np.add.at(sums, self.kinds, values)
        return sums
