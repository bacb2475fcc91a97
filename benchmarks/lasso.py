"""Lasso sweeps and single paths, against the quickest harness that each peer allows.

In a sweep the peers expand the terms once, and one Gram matrix for each block of rows gives every
fold's scaling, every degree's problem and its validation error. Peers that need rows get a
Cholesky factor in their place. A single path starts from terms that are already scaled.
"""

import multiprocessing
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import celer
import numpy as np
import skglm
from sklearn import config_context, linear_model
from sklearn.preprocessing import PolynomialFeatures

import regkit
from benchmarks.harness import Row, Timing, curved, once, process, timed

PEERS = Path(__file__).with_name("peers")
ACCURATE = 1e-3  # of the threshold, for a peer's optimality conditions
SAME_ERROR = 0.02  # in a sweep, a peer's validation errors need only be this close to regkit's
PATIENCE = 12  # seconds for a peer's process, which first has to start
HOPELESS = 2  # times the leader's: a peer that takes longer on its first try gets no other
FOLDS = 5


class Scaled(NamedTuple):
    """Minimise ‖x·w − y‖² / (2·rows) + alpha·‖w‖₁, for each alpha."""

    x: np.ndarray
    y: np.ndarray
    alphas: np.ndarray

    @classmethod
    def of(cls, terms, y, lams):
        x = np.asfortranarray((terms - terms.mean(axis=0)) / terms.std(axis=0))
        return cls(x, y - y.mean(), lams / (2 * len(y)))

    def kkt_violation(self, path) -> float:
        if len(path) < len(self.alphas):
            return np.inf
        residuals = self.y - path @ self.x.T
        correlation = residuals @ self.x / len(self.y) / self.alphas[:, None]
        at_zero, elsewhere = abs(correlation) - 1, abs(correlation - np.sign(path))
        return float(np.where(path == 0, at_zero, elsewhere).max())


def coordinate_descent(problem, tolerance):
    x, y, alphas = problem
    gram = {"precompute": x.T @ x, "Xy": y @ x} if len(x) > x.shape[1] else {"precompute": False}
    options = {"alphas": alphas, "tol": tolerance, "max_iter": 10**5, "check_input": False}
    with config_context(skip_parameter_validation=True):
        return linear_model.lasso_path(x, y, **options, **gram)[1].T


def lars(problem, _):
    # In larger units, its fixed tolerances do not end the path early.
    x, y, alphas = problem.x, problem.y * 1e6, problem.alphas * 1e6
    options = {"method": "lasso", "alpha_min": alphas[-1], "max_iter": 10**5}
    with config_context(skip_parameter_validation=True):
        if len(x) > x.shape[1]:
            found = linear_model.lars_path_gram(
                y @ x, x.T @ x, n_samples=len(x), copy_Gram=False, **options
            )
        else:
            found = linear_model.lars_path(x, y, **options)
    knots, _, path = found
    path[abs(path) < 1e-12 * abs(path).max()] = 0  # what rounding leaves of a dropped weight
    after = np.searchsorted(-knots, -alphas).clip(1, len(knots) - 1)
    share = ((knots[after - 1] - alphas) / (knots[after - 1] - knots[after])).clip(0, 1)
    return (path[:, after - 1] * (1 - share) + path[:, after] * share).T / 1e6


def by_celer(problem, tolerance):
    x, y, alphas = problem
    return celer.celer_path(x, y, "lasso", alphas=alphas, tol=tolerance, prune=True)[1].T


def by_skglm(problem, tolerance):
    x, y, alphas = problem
    model = skglm.Lasso(tol=tolerance * alphas[-1], fit_intercept=False)
    return model.path(x, y, alphas)[1].T


def here(solve: Callable, problems, tolerance, best) -> Timing:
    def work():
        return [solve(problem, tolerance) for problem in problems]

    x, y, alphas = problems[-1]
    solve(Scaled(np.asfortranarray(x[:30, :2]), y[:30], alphas[:2]), 1e-2)  # compiles
    if best == np.inf:
        return timed(work)
    # A first try in a child, which can be stopped: some peers would take minutes.
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(HOPELESS * best + 0.2)
    child.kill()
    if child.exitcode != 0:
        raise TimeoutError
    first = once(work)
    return first if first.seconds > HOPELESS * best else timed(work, warm=False)


def by_adelie(problems, tolerance, best) -> Timing:
    np.savez(
        "in.npz", **{f"{k}{i}": v for i, p in enumerate(problems) for k, v in p._asdict().items()}
    )
    process(
        os.environ["ADELIE_PYTHON"],
        PEERS / "adelie_paths.py",
        "in.npz",
        tolerance,
        "out.npz",
        HOPELESS * best,
        timeout=PATIENCE,
    )
    found = np.load("out.npz")
    return Timing(float(found["seconds"]), [found[f"arr_{i}"] for i in range(len(problems))])


def by_glmnet(problems, tolerance, best) -> Timing:
    (problem,) = problems
    for name, values in problem._asdict().items():
        values.T.tofile(f"{name}.bin")
    arguments = *problem.x.shape, tolerance, HOPELESS * best
    seconds = process("Rscript", PEERS / "glmnet_path.R", *arguments, timeout=PATIENCE)
    return Timing(float(seconds), [np.fromfile("path.bin").reshape(-1, problem.x.shape[1])])


def fastest_peer(problems: list[Scaled], is_accurate: Callable) -> tuple[str, Timing]:
    """Each peer at the loosest tolerance at which its paths are accurate, until it falls behind."""
    usual, squared = [1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-10], [1e-7, 1e-9, 1e-11, 1e-13, 1e-15, 1e-17]
    peers = {"`lars_path`": (partial(here, lars), [0])}
    if shutil.which("Rscript") and len(problems) == 1:
        peers["glmnet"] = by_glmnet, squared
    if "ADELIE_PYTHON" in os.environ:
        peers["adelie"] = by_adelie, squared
    peers["`lasso_path`"] = partial(here, coordinate_descent), usual
    peers["celer"] = partial(here, by_celer), usual
    peers["skglm"] = partial(here, by_skglm), [1e-3, 1e-4]
    leader, best = "", Timing(np.inf, None)
    for name, (run, tolerances) in peers.items():
        for tolerance in tolerances:
            try:
                timing = run(problems, tolerance, best.seconds)
            except (TimeoutError, subprocess.TimeoutExpired):
                print(f"  {name} at {tolerance:g}: stopped, far behind", file=sys.stderr)
                break
            accurate = is_accurate(timing.answer)
            remark = "" if accurate else ", inaccurate"
            print(f"  {name} at {tolerance:g}: {timing.seconds:.3g} s{remark}", file=sys.stderr)
            if accurate and timing.seconds < best.seconds:
                leader, best = name, timing
            if accurate or timing.seconds > best.seconds:
                break
    assert leader, "no peer is accurate"
    return leader, best


def grid(terms, y, count, depth):
    top = 2 * abs((y - y.mean()) @ Scaled.of(terms, y, np.ones(1)).x).max()
    return np.geomspace(top, top * depth, count)


class Folds(NamedTuple):
    """The problems of a sweep, degree by degree, and what scores their paths."""

    problems: list[Scaled]
    held: np.ndarray  # (folds, terms + 1, terms + 1): mean products of the held rows' [y, terms]

    @classmethod
    def of(cls, x, y, top, lams):
        # 1. The Gram matrix of [1, y, terms] for each block. A fold's is the total less its own.
        expansion = PolynomialFeatures(top, order="F")
        with config_context(assume_finite=True):
            terms = expansion.fit_transform(x)
        blocks = np.array_split(np.insert(terms, 1, y, axis=1), FOLDS)
        held = np.array([block.T @ block for block in blocks])
        fitted = held.sum(axis=0) - held

        # 2. Centre both by the fitted rows' means, and scale the terms by their deviations.
        count = fitted[:, :1, 0]
        mean = fitted[:, 0, 1:] / count
        deviation = np.sqrt(fitted.diagonal(0, 1, 2)[:, 1:] / count - mean**2)
        deviation[:, 0] = 1
        held, fitted = (_scaled(gram, mean, deviation) for gram in (held, fitted))

        # 3. The terms' Cholesky factor stands in for the rows, and its corner for a lower degree.
        # With y last, the factor has one more row than terms, which holds the residual.
        factors = np.linalg.cholesky(np.roll(fitted, -1, axis=(1, 2))).swapaxes(1, 2)
        problems = []
        for size in np.bincount(expansion.powers_.sum(axis=1))[1:].cumsum():
            for factor, rows in zip(factors, count[:, 0], strict=True):
                target = np.append(factor[:size, -1], np.linalg.norm(factor[size:, -1]))
                alphas = lams / (2 * rows * (size + 1))  # the factor is of mean products
                problems.append(
                    Scaled(np.asfortranarray(factor[: size + 1, :size]), target, alphas)
                )
        return cls(problems, held)

    def validation_errors(self, paths) -> np.ndarray:
        """For each degree and λ: the mean of (terms·w − y)², as a quadratic form in [−1, w]."""
        weights = np.zeros((len(paths), len(paths[0]), self.held.shape[1]))
        weights[:, :, 0] = -1
        for padded, path in zip(weights, paths, strict=True):
            padded[:, 1 : 1 + path.shape[1]] = path
        weights = weights.reshape(-1, FOLDS, *weights.shape[1:])
        return (weights @ self.held * weights).sum(axis=3).mean(axis=1).ravel()


def _scaled(gram, mean, deviation):
    """From sums of products of [1, v] to mean products of (v − mean) / deviation, for each fold."""
    products = gram / gram[:, :1, :1]
    own_mean = products[:, 0, 1:]
    centred = products[:, 1:, 1:] - _outer(own_mean) + _outer(own_mean - mean)
    return centred / _outer(deviation)


def _outer(vectors):
    return vectors[:, :, None] * vectors[:, None]


def sweep_rows(count, features, top, target) -> Iterator[Row]:
    x, y = curved(count, features)
    lams = grid(regkit.polynomial_features(x, top)[:, 1:], y, 50, 1e-3)
    settings = {"degree": range(1, top + 1), "penalty": "lasso", "lam": lams}
    settings |= {"split": "blocks", "test_size": 0}
    mine = timed(lambda: regkit.sweep(x, y, **settings, checks=False).trials.val_mse)
    checked = timed(lambda: regkit.sweep(x, y, **settings).trials.val_mse)

    setup = timed(lambda: Folds.of(x, y, top, lams))
    folds = setup.answer
    name, best = fastest_peer(
        folds.problems,
        lambda paths: np.allclose(folds.validation_errors(paths), mine.answer, rtol=SAME_ERROR),
    )
    scoring = timed(lambda: folds.validation_errors(best.answer))
    theirs = setup.seconds + best.seconds + scoring.seconds
    print(f"  the peers' harness: {theirs - best.seconds:.3g} s", file=sys.stderr)
    job = f"Lasso, {count:,} × {features}, degrees 1 to {top}"
    yield Row(f"{job}, `checks=false`", mine.seconds, name, theirs, target)
    yield Row(job, checked.seconds, name, theirs)


def sparse_truth(rows, features):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, features)) + 0.5 * random.normal(size=(rows, 1))
    return x, x[:, :20] @ random.normal(size=20) + 2 * random.normal(size=rows)


def path_row(kind, terms, y, depth, target) -> Row:
    lams = grid(terms, y, 100, depth)
    problem = Scaled.of(terms, y, lams)
    settings = {"penalty": "lasso", "lam": lams, "cv": "none", "test_size": 0}
    mine = timed(lambda: regkit.sweep(problem.x, problem.y, **settings).coefficients.weight)
    assert problem.kkt_violation(mine.answer.to_numpy().reshape(100, -1)[:, 1:]) < 1e-6
    name, best = fastest_peer([problem], lambda paths: problem.kkt_violation(*paths) <= ACCURATE)
    job = f"Lasso path, {kind}, {len(y):,} × {terms.shape[1]:,}"
    return Row(job, mine.seconds, name, best.seconds, target)


def rows() -> Iterator[Row]:
    yield from sweep_rows(400, 1, 8, target=3)
    yield from sweep_rows(2_000, 4, 4, target=None)
    yield from sweep_rows(20_000, 8, 3, target=None)
    yield path_row("tall", *sparse_truth(20_000, 500), 1e-3, target=1.5)
    x, y = curved(2_000, 3)
    powers = regkit.polynomial_features(x / 4 + 1, 7)[:, 1:]
    yield path_row("ill-conditioned", powers, y, 1e-4, target=1.5)
    yield path_row("wide", *sparse_truth(500, 10_000), 1e-2, target=2)
