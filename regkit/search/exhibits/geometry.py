"""The loss as a surface over one or two weights, for the first target."""

from typing import Any

import numpy as np

from regkit.config.trial import strengths
from regkit.linalg.design import Design
from regkit.models.statistics import likelihood
from regkit.search.solved import Solved
from regkit.support.arrays import Array, column_norms, or_one

MOST_COSINES = 6


def planes(solved: Solved) -> dict[str, Any] | None:
    """For each descent over an intercept and a slope: J/n, and Φ = (x − shift) × gain."""
    problem, rows = solved.problem, []
    for place, (piece, _) in sorted(solved.places.items()):
        trial = problem.trials[place]
        if piece.histories and problem.terms(trial) == 2:
            design = _design(solved, place)
            at_zero, at_one = design.terms(np.array([[0.0], [1.0]]))[:, 1]
            tau, gamma = np.array(strengths(trial)) / design.factor.total_weight
            row = {"trial": solved.first + place, "at_zero": at_zero, "gain": at_one - at_zero}
            quadratic = _quadratic(design, design.scaling.matrix[:, :2], design.factor.z[:, 0])
            rows.append(row | quadratic | {"tau": tau, "gamma": gamma})
    return {name: [row[name] for row in rows] for name in rows[0]} if rows else None


def strongest_pair(solved: Solved) -> dict[str, Any] | None:
    """The loss of the first and second term to enter a forward selection, alone."""
    linear = [place for place, (piece, _) in solved.places.items() if piece.forms]
    if not linear:
        return None
    design = _design(solved, max(linear, key=lambda place: solved.problem.trials[place].degree))
    a, z = design.a, design.z[:, 0]
    if a.shape[1] < 2:
        return None
    unit = a / or_one(column_norms(a))
    first = int(np.argmax(abs(z @ unit)))
    rest = z - unit[:, first] * (unit[:, first] @ z)
    second = int(np.argmax(abs(rest @ unit) - (np.arange(a.shape[1]) == first)))
    names = np.array(_names(solved, design))[design.columns]
    row = {"first": str(names[first]), "second": str(names[second])}
    return {k: [v] for k, v in (row | _quadratic(design, a[:, [first, second]], z)).items()}


def profile(solved: Solved) -> dict[str, Any] | None:
    """Loss, likelihood and the residual's angles as the largest weight leaves its best value."""
    if solved.selected is None or not solved.places[solved.selected].piece.forms:
        return None
    design, (piece, within) = _design(solved, solved.selected), solved.places[solved.selected]
    w, phi = piece.forms["weights"][:, within, 0], design.scaling.matrix[:, : design.count]
    if not w[1:].any():
        return None
    term, weight = 1 + int(np.argmax(abs(w[1:]))), design.factor.total_weight
    residual = design.factor.z[:, 0] - phi @ w
    steps = np.linspace(-1, 1, 81) * np.linalg.norm(residual) / np.linalg.norm(phi[:, term]) / 2
    residuals = residual[:, None] - phi[:, [term]] * steps
    errors, names = column_norms(residuals) ** 2, np.array(_names(solved, design), dtype=object)
    cosines = phi.T @ residuals / np.outer(or_one(column_norms(phi)), or_one(np.sqrt(errors)))
    shown = [term, *(j for j in range(design.count) if j != term)][:MOST_COSINES]
    columns = {
        "weight": w[term] + steps,
        "loss": errors / (2 * weight),
        "log_likelihood": likelihood(errors, design.rows, 0)["log_likelihood"],
    }
    tiled = {name: np.tile(values, len(shown)) for name, values in columns.items()}
    return tiled | {"term": np.repeat(names[shown], len(steps)), "cosine": cosines[shown].ravel()}


def _design(solved: Solved, place: int) -> Design:
    return solved.fitter(solved.problem.whole, place).design(solved.problem.trials[place])


def _names(solved: Solved, design: Design) -> list[str]:
    return design.basis.terms.names(solved.problem.dataset.recipe.features)


def _quadratic(design: Design, a: Array, z: Array) -> dict[str, Any]:
    """‖aw − z‖²/2n = ½wᵀHw − gᵀw + c"""
    weight = design.factor.total_weight
    ((h00, h01), (_, h11)), (g0, g1) = a.T @ a / weight, z @ a / weight
    return {"h00": h00, "h01": h01, "h11": h11, "g0": g0, "g1": g1, "c": z @ z / weight / 2}
