"""The data beside the fitted functions, for the first target."""

from typing import Any

import numpy as np

from regkit.io.generators import has_known_truth, noiseless
from regkit.linalg.rows import Block
from regkit.search.ledger import DIVERGED
from regkit.search.solved import Solved
from regkit.support.arrays import Array, evenly_spread

MOST_POINTS = 1_500  # of the training rows, and again of the test rows
MOST_CURVES = 10
CURVE_POINTS = 200
TRUTH = -1  # in place of a trial's number


def points(solved: Solved) -> dict[str, Any]:
    parts = _samples(solved)
    x, y = np.concatenate([p.x for p in parts]), np.concatenate([p.y for p in parts])
    place = solved.selected
    return {
        "is_test": np.arange(len(x)) >= len(parts[0].x),
        "x": x[:, 0],
        "actual": y[:, 0],
        "predicted": np.nan if place is None else solved.predictor(place)(x)[:, 0],
    }


def curves(solved: Solved) -> dict[str, Any] | None:
    """Of a problem with one feature: the selected trial and a spread of those most like it."""
    problem = solved.problem
    if len(problem.dataset.recipe.features) > 1 or not (places := _spread_of_trials(solved)):
        return None
    seen = np.concatenate([part.x for part in _samples(solved)])
    grid = np.linspace(seen.min(), seen.max(), CURVE_POINTS)
    lines: dict[int, tuple[Array, Array]] = {
        solved.first + place: (grid, solved.predictor(place)(grid[:, None])[:, 0])
        for place in places
    }
    if has_known_truth(problem.case.source, problem.dataset.recipe):
        x, y = noiseless(problem.case.source, problem.dataset.recipe, CURVE_POINTS, seed=0)
        order = np.argsort(x[:, 0])
        lines[TRUTH] = x[order, 0], y[order, 0]
    xs, ys = zip(*lines.values(), strict=True)
    return {"trial": np.repeat(list(lines), CURVE_POINTS), "x": np.hstack(xs), "y": np.hstack(ys)}


def _samples(solved: Solved) -> list[Block]:
    return [rows.sample(MOST_POINTS) for rows in (solved.training, solved.testing) if len(rows)]


def _spread_of_trials(solved: Solved) -> list[int]:
    trials, scores = solved.problem.trials, solved.scores
    usable = np.flatnonzero(scores.status < DIVERGED).tolist()
    if len(usable) <= MOST_CURVES:
        return list(usable)
    errors = scores.relative(scores.val if solved.problem.whole else scores.train)
    by_solver: dict[str, dict[Any, int]] = {}
    degrees_vary = len({trials[p].degree for p in usable if solved.places[p].piece.forms}) > 1
    for place in sorted(usable, key=lambda place: -errors[place]):
        trial = trials[place]
        key = trial.degree if degrees_vary and solved.places[place].piece.forms else place
        by_solver.setdefault(trial.solver, {})[key] = place  # the best of a degree comes last
    chosen = set()
    for best in by_solver.values():
        places = sorted(best.values())
        picks = evenly_spread(len(places), max(MOST_CURVES // len(by_solver), 1))
        top = solved.selected if solved.selected in places else min(places, key=errors.item)
        picks[np.argmin(abs(picks - places.index(top)))] = places.index(top)
        chosen |= {places[pick] for pick in picks}
    return sorted(chosen if solved.selected is None else chosen | {solved.selected})
