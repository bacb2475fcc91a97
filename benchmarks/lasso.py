"""Lasso sweeps and single paths. Peers are given terms that are already expanded and scaled."""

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
from sklearn import linear_model
from sklearn.model_selection import KFold

import regkit
from benchmarks.harness import Row, Timing, agree, curved, process, timed

PEERS = Path(__file__).with_name("peers")
ACCURATE = 1e-3  # of the threshold, for a peer's optimality conditions
PATIENCE = 20  # seconds


class Scaled(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    alphas: np.ndarray

    @classmethod
    def of(cls, terms, y, lams):
        x = np.asfortranarray((terms - terms.mean(axis=0)) / terms.std(axis=0))
        return cls(x, y - y.mean(), lams / (2 * len(y)))

    def breach(self, path) -> float:
        if len(path) < len(self.alphas):
            return np.inf
        pull = (self.y - path @ self.x.T) @ self.x / len(self.y) / self.alphas[:, None]
        return float(np.where(path == 0, abs(pull) - 1, abs(pull - np.sign(path))).max())


def coordinate_descent(problem, tolerance):
    x, y, alphas = problem
    return linear_model.lasso_path(x, y, alphas=alphas, tol=tolerance, max_iter=10**5)[1].T


def lars(problem, _):
    # In larger units, its fixed tolerances do not end the path early.
    x, y, alphas = problem.x, problem.y * 1e6, problem.alphas * 1e6
    gram = "auto" if len(x) > x.shape[1] else None
    options = {"method": "lasso", "alpha_min": alphas[-1], "max_iter": 10**5, "Gram": gram}
    knots, _, path = linear_model.lars_path(x, y, **options)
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
    solve(
        Scaled(
            np.asfortranarray(problems[0].x[:30, :2]), problems[0].y[:30], problems[0].alphas[:2]
        ),
        1e-2,
    )

    def work():
        return [solve(problem, tolerance) for problem in problems]

    # A first try in a child, which can be stopped: some peers would take minutes.
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(min(2 * best + 0.5, PATIENCE))
    child.kill()
    if child.exitcode != 0:
        raise TimeoutError
    return timed(work, warm=False)


def by_adelie(problems, tolerance, _) -> Timing:
    np.savez(
        "in.npz", **{f"{k}{i}": v for i, p in enumerate(problems) for k, v in p._asdict().items()}
    )
    process(
        os.environ["ADELIE_PYTHON"],
        PEERS / "adelie_paths.py",
        "in.npz",
        tolerance,
        "out.npz",
        timeout=PATIENCE,
    )
    found = np.load("out.npz")
    return Timing(float(found["seconds"]), [found[f"arr_{i}"] for i in range(len(problems))])


def by_glmnet(problems, tolerance, _) -> Timing:
    (problem,) = problems
    for name, values in problem._asdict().items():
        values.T.tofile(f"{name}.bin")
    seconds = process(
        "Rscript", PEERS / "glmnet_path.R", *problem.x.shape, tolerance, timeout=PATIENCE
    )
    return Timing(float(seconds), [np.fromfile("path.bin").reshape(-1, problem.x.shape[1])])


def fastest_peer(problems: list[Scaled], allowed: float) -> tuple[str, Timing]:
    """Each peer at the loosest tolerance that keeps it within `allowed` of the conditions."""
    usual, squared = [1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-10], [1e-7, 1e-9, 1e-11, 1e-13, 1e-15, 1e-17]
    peers = {"`lars_path`": (partial(here, lars), [0])}
    if "ADELIE_PYTHON" in os.environ:
        peers["adelie"] = by_adelie, squared
    if shutil.which("Rscript") and len(problems) == 1:
        peers["glmnet"] = by_glmnet, squared
    peers["`lasso_path`"] = partial(here, coordinate_descent), usual
    peers["celer"] = partial(here, by_celer), usual
    peers["skglm"] = partial(here, by_skglm), [1e-3, 1e-4]
    best = f"none is accurate in {PATIENCE} s", Timing(PATIENCE, None)
    for name, (run, tolerances) in peers.items():
        for tolerance in tolerances:
            try:
                timing = run(problems, tolerance, best[1].seconds)
            except (TimeoutError, subprocess.TimeoutExpired):
                break
            worst = max(map(Scaled.breach, problems, timing.answer))
            print(
                f"  {name} at {tolerance:g}: {timing.seconds:.3g} s, breach {worst:.1g}",
                file=sys.stderr,
            )
            if worst <= allowed and timing.seconds < best[1].seconds:
                best = name, timing
            if worst <= allowed or timing.seconds > best[1].seconds:
                break
    return best


def grid(terms, y, count, depth):
    top = 2 * abs((y - y.mean()) @ Scaled.of(terms, y, np.ones(1)).x).max()
    return np.geomspace(top, top * depth, count)


def sweeps() -> Iterator[Row]:
    for count, features, top in [(400, 1, 8), (2_000, 4, 4), (20_000, 8, 3)]:
        (x, y), degrees = curved(count, features), range(1, top + 1)
        lams = grid(regkit.polynomial_features(x, top)[:, 1:], y, 50, 1e-3)
        settings = {
            "degree": degrees,
            "penalty": "lasso",
            "lam": lams,
            "split": "blocks",
            "test_size": 0,
            "checks": False,
        }
        mine = timed(
            lambda x=x, y=y, settings=settings: regkit.sweep(x, y, **settings).trials.val_mse
        )
        folds = [
            (regkit.polynomial_features(x, d)[:, 1:], *fold)
            for d in degrees
            for fold in KFold(5).split(x)
        ]

        def prepared(folds=folds, y=y, lams=lams):
            return [Scaled.of(terms[fitted], y[fitted], lams) for terms, fitted, _ in folds]

        def scored(paths, folds=folds, y=y):
            errors = []
            for (terms, fitted, held), path in zip(folds, paths, strict=True):
                scaled = (terms[held] - terms[fitted].mean(axis=0)) / terms[fitted].std(axis=0)
                errors.append(np.mean((path @ scaled.T + y[fitted].mean() - y[held]) ** 2, axis=1))
            return np.reshape(errors, (-1, 5, 50)).mean(axis=1).ravel()

        name, best = fastest_peer(prepared(), np.inf)
        scoring = timed(partial(scored, best.answer))
        agree(mine.answer, scoring.answer, 0.02)
        theirs = timed(prepared).seconds + best.seconds + scoring.seconds
        yield Row(
            f"Lasso, {count:,} × {features}, degrees 1 to {top}", mine.seconds, name, theirs, 5
        )


def sparse_truth(rows, features):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, features)) + 0.5 * random.normal(size=(rows, 1))
    return x, x[:, :20] @ random.normal(size=20) + 2 * random.normal(size=rows)


def paths() -> Iterator[Row]:
    x, y = curved(2_000, 3)
    powers = regkit.polynomial_features(x / 4 + 1, 7)[:, 1:]
    cases = {"tall": (*sparse_truth(20_000, 500), 1e-3), "ill-conditioned": (powers, y, 1e-4)}
    cases["wide"] = *sparse_truth(500, 10_000), 1e-2
    for kind, (terms, y, depth) in cases.items():
        problem = Scaled.of(terms, y, lams := grid(terms, y, 100, depth))
        settings = {"penalty": "lasso", "lam": lams, "cv": "none", "test_size": 0}
        mine = timed(lambda p=problem, s=settings: regkit.sweep(p.x, p.y, **s).coefficients.weight)
        assert problem.breach(mine.answer.to_numpy().reshape(100, -1)[:, 1:]) < 1e-6
        name, best = fastest_peer([problem], ACCURATE)
        job = f"Lasso path, {kind}, {len(y):,} × {terms.shape[1]:,}"
        yield Row(job, mine.seconds, name, best.seconds, 2)


def rows() -> Iterator[Row]:
    yield from sweeps()
    yield from paths()
